//! Takes the place of `mod.rs` in a build without the feature `text`. Such a build cannot tell which passages belong
//! together, so it neither changes nor searches an index of texts.

use std::path::Path;

use anyhow::{Result, bail};
use mv_index::{Hit, Index, SearchOptions, Writer};
use serde_json::Value;

use crate::commands::add::TextFiles;
use crate::progress::Bar;
use crate::results::Row;
use crate::target::Target;

const MISSING: &str = "this build has no text support; build with the feature `text`";

pub fn require_support(index: &Index) -> Result<()> {
    index.options()?.model.map_or(Ok(()), |_| bail!(MISSING))
}

pub fn add(_: &Target, _: &Path, _: &TextFiles, _: u64) -> Result<(Index, String)> {
    bail!(MISSING)
}

pub fn delete(writer: &mut Writer, id: &str) -> mv_index::Result<bool> {
    writer.delete(id)
}

pub fn search(index: &Index, queries: &[&[f32]], options: &SearchOptions, _per_text: bool) -> Result<Vec<Vec<Row>>> {
    require_support(index)?;
    let row = |Hit { id, score, normalized_score, metadata, .. }| {
        let metadata = if let Some(Value::Object(fields)) = metadata { fields } else { Default::default() };
        Row { id, score, normalized_score, metadata, passage: None }
    };
    Ok(index.search_batch(queries, options)?.into_iter().map(|hits| hits.into_iter().map(row).collect()).collect())
}

pub enum Questions {}

impl Questions {
    pub fn encode(_: &Index, _: Option<&Path>, _: &[String], _: &Bar) -> Result<Self> {
        bail!(MISSING)
    }

    pub fn vectors(&self) -> Vec<&[f32]> {
        match *self {}
    }

    pub fn mark(&self, _: &mut [Vec<Row>]) -> Result<()> {
        match *self {}
    }
}
