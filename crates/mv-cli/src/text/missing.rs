//! Takes the place of `mod.rs` in a build without the feature `text`.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail};
use mv_index::Index;
use mv_index::metrics::Latency;
use mv_index::passages::{Marks, TextHit};
use mv_input::Options;

use crate::commands::{encode, rerank, sync};
use crate::documents::TextFiles;
use crate::model::ModelChoice;
use crate::progress::Bar;
use crate::target::Adding;

const MISSING: &str = "this build has no text support; build with the feature `text`";

pub fn add(_: &Adding, _: &Path, _: &TextFiles, _: &Options) -> Result<(Index, String)> {
    bail!(MISSING)
}

pub fn sync(_: &sync::Args, _: &mut dyn Write) -> Result<()> {
    bail!(MISSING)
}

pub fn encode(_: &encode::Args, _: &mut dyn Write) -> Result<()> {
    bail!(MISSING)
}

pub fn rerank(_: &rerank::Args, _: &mut dyn Write) -> Result<()> {
    bail!(MISSING)
}

pub fn is_files(path: &Path) -> bool {
    path.is_dir()
}

pub fn read_files(_: &Path, _: Option<&Index>) -> Result<Vec<(String, String)>> {
    bail!(MISSING)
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

    pub fn texts(&self) -> Vec<&str> {
        match *self {}
    }

    pub fn marks(&self, _: usize, _: &TextHit) -> Result<Marks> {
        match *self {}
    }
}
