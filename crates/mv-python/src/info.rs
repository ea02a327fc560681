//! Descriptions of an index, in the shapes of `mv_index._results`.

use mv_index::{Info, QuerySource, Recall};
use serde_json::{Map, Value, json};

fn name(choice: impl std::fmt::Debug) -> String {
    format!("{choice:?}").to_lowercase()
}

/// The f64 that prints as this f32 does: 0.95, not 0.949999988079071.
fn decimal(value: f32) -> Option<f64> {
    value.to_string().parse().ok()
}

pub(crate) fn recall_json(measured: &Recall) -> Value {
    json!({
        "recall": decimal(measured.recall),
        "interval": [decimal(measured.interval.0), decimal(measured.interval.1)],
        "k": measured.k,
        "ef": measured.ef,
        "queries": measured.queries,
        "reference": name(measured.reference),
    })
}

pub(crate) fn info_json(info: &Info) -> Value {
    let Info { options, calibration, .. } = info;
    json!({
        "dim": options.dim,
        "metric": name(options.metric),
        "mode": name(options.mode),
        "preset": name(options.preset),
        "encoder": options.encoder.map(|encoder| encoder.to_string()),
        "target_recall": decimal(options.recall_to_keep()),
        "seed": options.seed,
        "model": options.model,
        "format_version": info.format_version,
        "documents": info.documents,
        "vectors": info.vectors,
        "deleted": info.deleted,
        "segments": info.segments,
        "bytes": info.bytes,
        "encoders": info.encoders.iter().map(|(kind, count)| (kind.to_string(), json!(count))).collect::<Map<_, _>>(),
        "centroids": info.centroids,
        "recall": calibration.iter().flat_map(|measured| &measured.points).map(recall_json).collect::<Vec<_>>(),
        "tuned": calibration.as_ref().is_some_and(|measured| measured.source == QuerySource::User),
        "simd": info.simd,
    })
}
