use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use indicatif::DecimalBytes;
use mv_index::{Index, Info};

use crate::terminal::{self, Format, field};

/// What the table shows just as the JSON has it.
const PLAIN_FIELDS: &str = "documents vectors deleted dim metric mode preset encoder target_recall model seed segments \
    upkeep_due centroids format_version simd";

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
        let fields = info.to_json();
        if self.format == Format::Json {
            return terminal::json(out, &fields);
        }
        for name in PLAIN_FIELDS.split(' ').filter(|name| !fields[name].is_null()) {
            let value = &fields[name];
            field(out, &name.replace('_', " "), value.as_str().map_or_else(|| value.to_string(), str::to_owned))?;
        }
        for (name, count) in &info.encoders {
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
    Ok(field(out, "holds for", format_args!("{}, at {} documents", calibration.source, calibration.documents))?)
}
