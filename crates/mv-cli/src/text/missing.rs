//! Takes the place of `mod.rs` in a build without the feature `text`. Such a build cannot tell which passages belong
//! together, so it neither changes nor searches an index of texts.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail};
use mv_index::metrics::Latency;
use mv_index::{Hit, Index, SearchOptions, Writer};
use mv_input::Options;
use serde_json::Value;

use crate::commands::add::{Adding, TextFiles};
use crate::commands::{encode, rerank, sync};
use crate::model::ModelChoice;
use crate::progress::Bar;
use crate::results::Row;

const MISSING: &str = "this build has no text support; build with the feature `text`";

pub fn require_support(index: &Index) -> Result<()> {
    index.options()?.model.map_or(Ok(()), |_| bail!(MISSING))
}

pub fn add(_: &Adding, _: &Path, _: &TextFiles, _: &Options) -> Result<(Index, String)> {
    bail!(MISSING)
}

pub fn sync(_: &sync::Args, _: &mut dyn Write) -> Result<()> {
    bail!(MISSING)
}

pub fn encode(_: &encode::Args, _: &mut dyn Write) -> Result<()> {
    bail!(MISSING)
}

pub fn rerank(_: &rerank::Args) -> Result<Vec<Row>> {
    bail!(MISSING)
}

pub fn is_files(path: &Path) -> bool {
    path.is_dir()
}

pub fn read_files(_: &Path, _: Option<&Index>) -> Result<Vec<(String, String)>> {
    bail!(MISSING)
}

pub fn delete(writer: &mut Writer, id: &str) -> mv_index::Result<bool> {
    writer.delete(id)
}

pub fn search(index: &Index, queries: &[&[f32]], options: &SearchOptions, _per_text: bool) -> Result<Vec<Vec<Row>>> {
    require_support(index)?;
    Ok(index.search_batch(queries, options)?.into_iter().map(|hits| hits.into_iter().map(row).collect()).collect())
}

pub fn best_texts(_: &Index, _: &[f32], found: Vec<Hit>, options: &SearchOptions) -> Result<Vec<Row>> {
    Ok(found.into_iter().take(options.k).map(row).collect())
}

fn row(Hit { id, score, normalized_score, metadata, .. }: Hit) -> Row {
    let metadata = if let Some(Value::Object(fields)) = metadata { fields } else { Default::default() };
    Row { id, score, normalized_score, metadata, passage: None }
}

pub enum Questions {}

impl Questions {
    pub fn encode(_: &Index, _: ModelChoice, _: &[String], _: &Bar) -> Result<Self> {
        bail!(MISSING)
    }

    pub fn vectors(&self) -> Vec<&[f32]> {
        match *self {}
    }

    pub fn latency(&self) -> Result<Latency> {
        match *self {}
    }

    pub fn mark(&self, _: &mut [Vec<Row>]) -> Result<()> {
        match *self {}
    }
}
