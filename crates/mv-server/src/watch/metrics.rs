//! Metrics for Prometheus.

use std::sync::atomic::AtomicU64;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::{Auditor, Record};
use crate::store::{Catalog, Served};

const DURATION_BOUNDS: [f64; 16] =
    [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, 600.0];

type Labels<T, const N: usize> = [(&'static str, T); N];
type Gauges = Family<Labels<String, 1>, Gauge<f64, AtomicU64>>;
type IndexGauge = (&'static str, &'static str, fn(&Served) -> Option<f64>);

const INDEX_GAUGES: [IndexGauge; 5] = [
    ("documents", "Documents in the index, each passage counted", |served| Some(served.index.len().ok()? as f64)),
    ("index_bytes", "The size of the index's files", |served| Some(served.index.info().ok()?.bytes as f64)),
    ("target_recall", "The recall that default searches should keep", |served| {
        Some(served.index.options().ok()?.recall_to_keep().into())
    }),
    ("live_recall", "Mean recall of the latest searches that were checked", |served| {
        Some(served.live.estimate()?.recall.into())
    }),
    ("live_recall_searches", "How many searches that is the mean of", |served| {
        Some(served.live.estimate().map_or(0.0, |estimate| estimate.searches as f64))
    }),
];

pub(crate) struct Metrics {
    requests: Family<Labels<String, 2>, Counter>,
    durations: Family<Labels<&'static str, 1>, Histogram>,
    count_calls: Box<dyn Fn() -> Vec<(String, usize)> + Send + Sync>,
}

/// Metrics as text.
pub(crate) struct Exposition(pub String);

impl Metrics {
    pub fn new(count_calls: impl Fn() -> Vec<(String, usize)> + Send + Sync + 'static) -> Self {
        Self {
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(DURATION_BOUNDS)),
            count_calls: Box::new(count_calls),
        }
    }

    pub fn count(&self, record: &Record) {
        let labels = [("operation", record.operation.to_owned()), ("status", record.status.to_string())];
        self.requests.get_or_create(&labels).inc();
        let seconds = record.started.elapsed().as_secs_f64();
        self.durations.get_or_create(&[("operation", record.operation)]).observe(seconds);
    }

    /// Gauges are read now, so a deleted index leaves none behind.
    pub fn expose(&self, catalog: &Catalog, auditor: Option<&Auditor>) -> Exposition {
        let mut registry = Registry::with_prefix("mvsearch");
        registry.register("requests", "Requests that have ended", self.requests.clone());
        registry.register("request_duration_seconds", "From a request's headers to its answer", self.durations.clone());

        let calls = Gauges::default();
        for (lane, count) in (self.count_calls)() {
            calls.get_or_create(&[("lane", lane)]).set(count as f64);
        }
        registry.register("calls", "Calls that are waiting or running", calls);

        let indexes = catalog.opened();
        for (metric, help, read) in INDEX_GAUGES {
            let gauges = Gauges::default();
            for (name, value) in indexes.iter().filter_map(|(name, served)| Some((name, read(served)?))) {
                // No name holds a character that a label would have to escape.
                gauges.get_or_create(&[("index", name.clone())]).set(value);
            }
            registry.register(metric, help, gauges);
        }
        if let Some(auditor) = auditor {
            registry.register("audit_cpu_seconds", "CPU time spent on checking searches", auditor.cpu_seconds.clone());
        }
        let process_seconds = Counter::<f64>::default();
        process_seconds.inc_by(cpu_time::ProcessTime::now().as_duration().as_secs_f64());
        registry.register("cpu_seconds", "CPU time of the whole server", process_seconds);

        let mut text = String::new();
        encode(&mut text, &registry).expect("a string takes any text");
        Exposition(text)
    }
}
