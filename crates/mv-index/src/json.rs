//! Reports as JSON, with the names that the command line and Python share.

use serde_json::{Map, Value, json};

use crate::{Info, Outcome, QuerySource, Recall, SearchReport};

fn name(choice: impl std::fmt::Debug) -> String {
    format!("{choice:?}").to_lowercase()
}

/// The f64 that prints as this f32 does: 0.95, not 0.949999988079071.
fn decimal(value: f32) -> Option<f64> {
    value.to_string().parse().ok()
}

impl Recall {
    /// An object with its fields.
    pub fn to_json(&self) -> Value {
        json!({
            "recall": decimal(self.recall),
            "interval": [decimal(self.interval.0), decimal(self.interval.1)],
            "k": self.k,
            "ef": self.ef,
            "queries": self.queries,
            "reference": name(self.reference),
        })
    }
}

impl SearchReport {
    /// An object with its fields.
    pub fn to_json(&self) -> Value {
        json!({
            "outcome": match self.outcome {
                Outcome::Settled => "settled",
                Outcome::Scanned => "scanned",
                Outcome::OutOfTime => "out_of_time",
            },
            "rounds": self.rounds,
            "ef": self.ef,
            "expected_misses": decimal(self.expected_misses),
            "entered": self.entered,
            "estimated": self.estimated,
            "refined": self.refined,
            "rescored": self.rescored,
        })
    }
}

impl Info {
    /// One flat object of settings and counts, with the calibration as `recall` and `tuned`.
    pub fn to_json(&self) -> Value {
        let Self { options, calibration, .. } = self;
        let encoders: Map<_, _> = self.encoders.iter().map(|(kind, count)| (kind.to_string(), json!(count))).collect();
        json!({
            "dim": options.dim,
            "metric": name(options.metric),
            "mode": name(options.mode),
            "preset": name(options.preset),
            "encoder": options.encoder.map(|encoder| encoder.to_string()),
            "target_recall": decimal(options.recall_to_keep()),
            "seed": options.seed,
            "model": options.model,
            "format_version": self.format_version,
            "documents": self.documents,
            "vectors": self.vectors,
            "deleted": self.deleted,
            "segments": self.segments,
            "upkeep_due": self.upkeep_due,
            "bytes": self.bytes,
            "encoders": encoders,
            "centroids": self.centroids,
            "recall": calibration.iter().flat_map(|measured| &measured.points).map(Recall::to_json).collect::<Value>(),
            "recall_holds_for": calibration.as_ref().map(|measured| measured.source.to_string()),
            "tuned": calibration.as_ref().is_some_and(|measured| measured.source == QuerySource::User),
            "simd": self.simd,
        })
    }
}
