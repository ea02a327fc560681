use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use indicatif::DecimalBytes;
use mv_index::{Index, Info};
use serde_json::{Map, Value, json};

use crate::terminal::{self, Format, field};

#[derive(clap::Args)]
pub struct Args {
    /// The index's folder
    index: PathBuf,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let info = Index::open(&self.index)?.info()?;
        let options = &info.options;
        let encoders: Map<_, _> = info.encoders.iter().map(|(name, count)| (name.to_string(), json!(count))).collect();
        let mut fields = vec![
            ("documents", json!(info.documents)),
            ("vectors", json!(info.vectors)),
            ("deleted", json!(info.deleted)),
            ("dim", json!(options.dim)),
            ("metric", json!(options.metric.to_string())),
            ("mode", json!(format!("{:?}", options.mode).to_lowercase())),
            ("preset", json!(options.preset.to_string())),
            // By way of text, since widening an f32 shows 0.95 as 0.949999988.
            ("target_recall", options.recall_to_keep().to_string().parse()?),
            ("model", json!(options.model)),
            ("seed", json!(options.seed)),
            ("segments", json!(info.segments)),
            ("centroids", json!(info.centroids)),
            ("format_version", json!(info.format_version)),
            ("simd", json!(info.simd)),
        ];
        if self.format == Format::Json {
            fields.extend([("bytes", json!(info.bytes)), ("encoders", encoders.into())]);
            fields.push(("calibration", json!(info.calibration)));
            return terminal::json(out, &Value::from_iter(fields));
        }
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            field(out, &name.replace('_', " "), value.as_str().map_or_else(|| value.to_string(), str::to_owned))?;
        }
        for (name, count) in encoders {
            field(out, "codes", format_args!("{name} for {count} vectors"))?;
        }
        let each = info.bytes as f64 / info.vectors.max(1) as f64;
        field(out, "size", format_args!("{}, {each:.1} bytes per vector", DecimalBytes(info.bytes)))?;
        calibration(out, &info)
    }
}

pub fn calibration(out: &mut dyn Write, info: &Info) -> Result<()> {
    let Some(calibration) = &info.calibration else {
        return Ok(field(out, "recall", "not measured: the index is small, so every search scores all of it")?);
    };
    calibration.points.iter().try_for_each(|point| terminal::recall(out, point))?;
    Ok(field(out, "measured with", format_args!("{}, at {} documents", calibration.source, calibration.documents))?)
}
