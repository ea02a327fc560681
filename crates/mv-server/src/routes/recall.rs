//! Measuring recall, and tuning for it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::asked::Asked;
use crate::call::Call;
use crate::http::Nothing;
use crate::limits::{MAX_K, MAX_QUERIES};
use crate::problem::{Result, require};
use crate::store::Served;
use crate::wire::{self, IndexInfo, List, Query, Recall, slices};

/// An effort that is chosen from fewer real queries than this is no better than calibration's own.
const LEAST_SAMPLE_TO_TUNE: usize = 50;

#[derive(Serialize, JsonSchema)]
pub struct LiveRecall {
    /// The mean share of their true best hits that the latest checked searches found; null before the first check.
    recall: Option<f32>,
    /// Its 95% confidence interval.
    interval: Option<[f32; 2]>,
    /// How many searches it is the mean of.
    searches: usize,
    target_recall: f32,
    /// How many real queries are held in memory, for tuning.
    sample: usize,
}

pub fn live(call: &Call, _: Nothing) -> Result<LiveRecall> {
    let served = call.served()?;
    let estimate = served.live.estimate();
    Ok(LiveRecall {
        recall: estimate.map(|estimate| estimate.recall),
        interval: estimate.map(|estimate| estimate.interval.into()),
        searches: estimate.map_or(0, |estimate| estimate.searches),
        target_recall: served.index.options()?.recall_to_keep(),
        sample: served.live.sample_size(),
    })
}

type Queries = Option<List<Query, MAX_QUERIES>>;

/// The queries that are given, or else the sample, which must have at least `least`.
fn queries(call: &Call, served: &Served, given: Queries, model: Option<&str>, least: usize) -> Result<Vec<Vec<f32>>> {
    let Some(given) = given else {
        let (sample, held) = (served.live.sample(), served.live.sample_size());
        require!(held >= least, TooFewQueries, "{held} real queries are held, and this needs {least}; or send queries");
        return Ok(sample);
    };
    given.0.into_iter().map(|query| Ok(Asked::new(call, &served.index, query, model)?.vectors().to_vec())).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Measurement {
    /// The default is the sample of real queries.
    queries: Queries,
    /// The default is 10.
    #[schemars(range(min = 1, max = MAX_K))]
    #[serde(default, deserialize_with = "wire::whole")]
    k: Option<usize>,
    /// The effort to measure, in place of the default.
    #[serde(default, deserialize_with = "wire::whole")]
    ef: Option<usize>,
    /// One of the server's models, for text queries to an index that has none of its own.
    model: Option<String>,
}

pub fn measure(call: &Call, measurement: Measurement) -> Result<Recall> {
    let (served, k) = (call.served()?, wire::k(measurement.k)?);
    let queries = queries(call, &served, measurement.queries, measurement.model.as_deref(), 1)?;
    Ok(served.index.measure_recall(&slices(&queries), k, measurement.ef, &call.progress)?.into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tuning {
    /// The default is the sample of real queries. The index keeps their vectors in its files.
    queries: Queries,
    /// The recall to keep from now on.
    target_recall: Option<f64>,
    /// One of the server's models, for text queries to an index that has none of its own.
    model: Option<String>,
}

pub fn tune(call: &Call, tuning: Tuning) -> Result<IndexInfo> {
    let served = call.served()?;
    let queries = queries(call, &served, tuning.queries, tuning.model.as_deref(), LEAST_SAMPLE_TO_TUNE)?;
    let target_recall = tuning.target_recall.map(|recall| recall as f32);
    call.write(|_, writer| Ok(writer.tune(&slices(&queries), target_recall)?))?;
    served.live.forget_checks();
    IndexInfo::of(&served.index)
}
