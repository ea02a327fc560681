//! Recall and latency of searches.

use std::time::Instant;

use anyhow::{Result, ensure};
use mv_index::metrics::Latency;
use mv_index::{Filter, Index, SearchOptions, Strategy};

use crate::data::{BUCKETS, Data};
use crate::table::figure;
use crate::truth::{Task, Truth};

const MAX_EF: usize = 8192;

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub recall: f64,
    /// The mean time of a search.
    pub ms: f64,
}

/// Queries whose answers are known, to put to any index of the same documents.
pub struct Workload<'a> {
    queries: Vec<&'a [f32]>,
    task: Task,
    truth: Truth,
    filter: Option<Filter>,
    pub strategy: Strategy,
}

impl<'a> Workload<'a> {
    pub fn new(data: &'a Data, task: Task) -> Result<Self> {
        let filter =
            (task.buckets < BUCKETS).then(|| Filter::parse("bucket < ?", &[task.buckets.into()])).transpose()?;
        let truth = Truth::new(data, task)?;
        Ok(Self { queries: data.query_slices(), task, truth, filter, strategy: Strategy::default() })
    }

    /// The same for an index that holds only the documents that pass the filter.
    pub fn unfiltered(self) -> Self {
        Self { filter: None, ..self }
    }

    fn options(&self, ef: Option<usize>) -> SearchOptions<'_> {
        let (filter, gamma, strategy) = (self.filter.as_ref(), self.task.gamma, self.strategy);
        SearchOptions { ef, filter, gamma, strategy, ..SearchOptions::top(self.task.k) }
    }

    /// The recall at `ef`, or at the default effort.
    pub fn recall(&self, index: &Index, ef: Option<usize>) -> Result<f64> {
        let found = index.search_batch(&self.queries, &self.options(ef))?;
        ensure!(found.iter().any(|hits| !hits.is_empty()), "nothing was found; was --index built by this program?");
        Ok(self.truth.recall(&found))
    }

    fn ms(&self, index: &Index, queries: &[&[f32]], options: &SearchOptions) -> Result<f64> {
        on_threads(1, || Ok(Latency::measure(index, queries, options)?.mean))
    }

    /// Finding the recall also brings the index into memory before it is timed.
    pub fn point(&self, index: &Index, ef: Option<usize>) -> Result<Point> {
        Ok(Point { recall: self.recall(index, ef)?, ms: self.ms(index, &self.queries, &self.options(ef))? })
    }

    /// The time of a scan of all stored codes, from a few queries.
    pub fn scan_ms(&self, index: &Index) -> Result<f64> {
        self.ms(index, &self.queries[..self.queries.len().min(4)], &SearchOptions { exact: true, ..self.options(None) })
    }

    /// The latency at each of these rising recalls, or none where no `ef` reaches it.
    ///
    /// It raises `ef` in steps, and times only the two steps that straddle a recall.
    pub fn ms_at<const N: usize>(&self, index: &Index, targets: [f64; N]) -> Result<[Option<f64>; N]> {
        let mut times = [None; N];
        let mut steps: Vec<(usize, f64)> = Vec::new();
        let timed = |(ef, recall): (usize, f64)| -> Result<Point> {
            Ok(Point { recall, ms: self.ms(index, &self.queries, &self.options(Some(ef)))? })
        };
        for ef in std::iter::successors(Some(self.task.k), |ef| Some(ef * 7 / 5 + 1)).take_while(|ef| *ef <= MAX_EF) {
            let recall = self.recall(index, Some(ef))?;
            for (time, target) in times.iter_mut().zip(targets) {
                if time.is_none() && recall >= target {
                    *time =
                        Some(interpolate(steps.last().copied().map(timed).transpose()?, timed((ef, recall))?, target));
                }
            }
            let levelled_off = steps.iter().nth_back(3).is_some_and(|(_, earlier)| recall < earlier + 0.001);
            if levelled_off || times.iter().all(Option::is_some) {
                break;
            }
            steps.push((ef, recall));
        }
        Ok(times)
    }
}

/// The time at `recall` on the line between two points, and never more than that of the better one.
fn interpolate(below: Option<Point>, above: Point, recall: f64) -> f64 {
    let on_line =
        |below: Point| below.ms + (above.ms - below.ms) * (recall - below.recall) / (above.recall - below.recall);
    below.map_or(above.ms, on_line).min(above.ms)
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(work)
}

/// The cells for the mean, the median and the largest.
pub fn spread(mut times: Vec<f64>) -> String {
    times.sort_by(f64::total_cmp);
    let mean = times.iter().sum::<f64>() / times.len() as f64;
    [mean, times[times.len() / 2], times[times.len() - 1]].map(figure).join(" | ")
}

/// How many milliseconds `work` takes.
pub fn time<T>(work: impl FnOnce() -> mv_index::Result<T>) -> Result<f64> {
    let start = Instant::now();
    let _outcome = work()?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

#[test]
fn latency_is_interpolated_and_never_extrapolated() {
    let (below, above) = (Point { recall: 0.5, ms: 1.0 }, Point { recall: 1.0, ms: 3.0 });
    assert_eq!(interpolate(Some(below), above, 0.75), 2.0);
    assert_eq!(interpolate(None, above, 0.75), 3.0);
    assert_eq!(interpolate(Some(Point { ms: 5.0, ..below }), above, 0.75), 3.0);
}
