//! What `eval` found, as text or JSON.

use std::io::Write;

use anyhow::{Context, Result};
use indicatif::DecimalBytes;
use mv_index::Info;
use mv_index::metrics::{Latency, Point, Quality};
use serde_json::{Value, json};

use super::labels::Comparison;
use crate::terminal::{self, Format, effort, field};

pub struct Report {
    /// In order of effort.
    pub points: Vec<Point>,
    pub quality: Option<Comparison>,
    /// Of one text query.
    pub encoding: Option<Latency>,
    pub info: Info,
}

impl Report {
    pub fn chosen(&self) -> Result<&Point> {
        self.points.iter().find(|point| point.is_chosen).context("the chosen effort was not measured")
    }

    pub fn size(&self) -> String {
        let Info { documents, vectors, bytes, .. } = self.info;
        let each = bytes as f64 / vectors.max(1) as f64;
        format!("{documents} documents, {vectors} vectors, {} ({each:.0} bytes per vector)", DecimalBytes(bytes))
    }

    pub fn print(&self, out: &mut dyn Write, format: Format) -> Result<()> {
        let Point { recall, latency, .. } = self.chosen()?;
        if format == Format::Json {
            let Info { documents, vectors, bytes, .. } = self.info;
            let report = json!({
                "recall": recall.to_json(),
                "latency_ms": latency,
                "encode_ms": self.encoding,
                "quality": self.quality,
                "index": {"documents": documents, "vectors": vectors, "bytes": bytes},
                "points": self.points.iter().map(point_json).collect::<Value>(),
            });
            return terminal::json(out, &report);
        }
        field(out, "index", self.size())?;
        terminal::recall(out, recall)?;
        field(out, "latency, ms", spread(latency))?;
        if let Some(encoding) = &self.encoding {
            field(out, "encoding, ms", format_args!("{}; not part of the latency", spread(encoding)))?;
        }
        if let Some(quality) = &self.quality {
            print_quality(out, quality, recall.k)?;
        }
        if self.points.len() > 1 {
            writeln!(out, "\n{:<16} {:>9} {:>10} {:>10}", "effort", "recall", "median ms", "p95 ms")?;
            for Point { recall, latency, is_default, .. } in &self.points {
                let figures = format!("{:>9.3} {:>10.3} {:>10.3}", recall.recall, latency.p50, latency.p95);
                field(out, &effort(recall.ef), figures + if *is_default { "  default" } else { "" })?;
            }
        }
        Ok(())
    }
}

fn point_json(point: &Point) -> Value {
    let mut json = point.recall.to_json();
    json["latency_ms"] = json!(point.latency);
    json["default"] = point.is_default.into();
    json
}

fn spread(Latency { mean, p50, p95, p99, .. }: &Latency) -> String {
    format!("median {p50:.3}, mean {mean:.3}, p95 {p95:.3}, p99 {p99:.3}")
}

fn print_quality(out: &mut dyn Write, quality: &Comparison, k: usize) -> Result<()> {
    let Comparison { search, exact, hybrid, exact_from } = quality;
    field(out, "labelled", format_args!("{} queries; exact search is on {exact_from}", search.queries))?;
    let measures = |quality: &Quality| [quality.ndcg, quality.mrr, quality.success];
    for (at, name) in ["nDCG", "MRR", "Success"].into_iter().enumerate() {
        let (search, exact) = (measures(search)[at], measures(exact)[at]);
        let hybrid = hybrid.as_ref().map(|hybrid| format!("; hybrid {:.4}", measures(hybrid)[at])).unwrap_or_default();
        field(out, &format!("{name}@{k}"), format_args!("{search:.4} (exact search {exact:.4}){hybrid}"))?;
    }
    Ok(())
}
