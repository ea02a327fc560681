//! The formats that hold records with named fields.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::file::{Stream, inner_extension};
use crate::json::{Item, parse_json, read_items};
use crate::lines::first_line;
use crate::options::Options;
use crate::record::{Fields, Row};
use crate::table::Table;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Json,
    #[cfg(feature = "parquet")]
    Parquet,
    Csv,
    Tsv,
    Txt,
    Unknown,
}

impl Format {
    pub fn of(path: &Path) -> Result<Format> {
        Ok(match inner_extension(path).as_str() {
            "jsonl" | "ndjson" | "json" => Format::Json,
            #[cfg(feature = "parquet")]
            "parquet" | "pq" => Format::Parquet,
            #[cfg(not(feature = "parquet"))]
            "parquet" | "pq" => bail!("this build has no Parquet support; build with the feature `parquet`"),
            "csv" => Format::Csv,
            "tsv" | "tab" => Format::Tsv,
            "txt" => Format::Txt,
            // The shards of MS MARCO v2 have names such as `msmarco_passage_00.gz`.
            "" if first_line(path)?.starts_with('{') => Format::Json,
            "xlsx" | "xls" | "ods" => bail!("spreadsheets are not read; save the sheet as CSV"),
            _ => Format::Unknown,
        })
    }
}

/// Any file that is neither JSON nor Parquet is taken as a table with a header.
pub(crate) fn read_rows(path: &Path, options: &Options) -> Result<Stream<Row>> {
    match Format::of(path)? {
        Format::Json => Ok(Box::new(read_items(path)?.map(|item| json_row(item?)))),
        #[cfg(feature = "parquet")]
        Format::Parquet => crate::parquet::read_rows(path, options),
        _ => Table::open(path, options)?.into_rows(options),
    }
}

/// A row that has only a text.
pub(crate) fn bare_text(text: String) -> Fields {
    Fields::from_iter([("text".to_owned(), Value::String(text))])
}

fn json_row(Item { place, json }: Item) -> Result<Row> {
    let fields = if json.starts_with('"') { parse_json(&json).map(bare_text) } else { parse_json(&json) };
    Ok(Row { place, fields: fields.context(place)? })
}
