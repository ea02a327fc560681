//! The types of the library's JSON reports, which the command line and Python give too.

use std::collections::BTreeMap;

use mv_index::{Index, SearchReport};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Fields;
use crate::problem::Result;
use crate::store::public_name;

fn typed<T: DeserializeOwned>(report: Value) -> T {
    serde_json::from_value(report).expect("the library's report has these fields")
}

/// An index's settings, counts and calibrated recall.
#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct IndexInfo {
    dim: usize,
    metric: String,
    mode: String,
    preset: String,
    /// The stored codes, if they were chosen by hand.
    encoder: Option<String>,
    target_recall: f64,
    seed: u64,
    model: Option<String>,
    /// Each passage of a text counts.
    documents: usize,
    vectors: usize,
    /// Deleted or replaced documents whose space is not reclaimed yet.
    deleted: usize,
    segments: usize,
    upkeep_due: bool,
    /// The size of its files.
    bytes: u64,
    /// How many vectors each kind of code stores.
    encoders: BTreeMap<String, usize>,
    /// What calibration measured. It is empty for a small index, whose every search is exact.
    recall: Vec<Recall>,
    /// Whether that was with real queries.
    tuned: bool,
    #[serde(flatten)]
    others: Fields,
}

impl IndexInfo {
    pub fn of(index: &Index) -> Result<Self> {
        let info: Self = typed(index.info()?.to_json());
        Ok(Self { model: info.model.as_deref().map(public_name).map(String::from), ..info })
    }
}

/// A measured recall.
#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct Recall {
    /// The mean share of the true best `k` that was found.
    recall: f64,
    /// Its 95% confidence interval.
    interval: [f64; 2],
    k: usize,
    /// Null for a scan.
    ef: Option<usize>,
    /// How many queries it is the mean of.
    queries: usize,
    /// Where the true best came from: `exact`, `reranked` or `simulated`.
    reference: String,
}

impl From<mv_index::Recall> for Recall {
    fn from(recall: mv_index::Recall) -> Self {
        typed(recall.to_json())
    }
}

/// What a search did, and how many documents each stage worked on.
#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct Report {
    /// `settled` by its evidence, `scanned` every document, or `out_of_time`.
    outcome: String,
    rounds: usize,
    ef: usize,
    /// The share of a scan's hits that it reckons to have missed.
    expected_misses: Option<f64>,
    entered: usize,
    estimated: usize,
    refined: usize,
    rescored: usize,
}

impl From<SearchReport> for Report {
    fn from(report: SearchReport) -> Self {
        typed(report.to_json())
    }
}
