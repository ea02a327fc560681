//! All that needs the feature `text`. A build without it has `missing.rs` in this file's place.

mod add;
mod encode;
mod files;
mod npz;
mod search;
mod sync;

use std::sync::Arc;

pub use add::add;
use anyhow::{Context, Result};
pub use encode::{encode, rerank};
pub use files::{is_files, read_files};
use mv_index::text::{self, Length, LoadOptions, Model, TextIndex, load_model_with};
use mv_index::{Error, Index, IndexOptions};
pub use search::Questions;
pub use sync::sync;

use crate::model::{ModelChoice, Precision};
use crate::progress::Bar;
use crate::target::Target;

/// The index with the model that is given, or else with its own.
fn open(index: &Index, choice: ModelChoice, bar: &Bar) -> mv_index::Result<TextIndex> {
    let options = load_options(choice.precision);
    match choice.name {
        Some(name) => TextIndex::with_model(index.clone(), load_model_with(name, &options, &bar.progress())?),
        None => TextIndex::open_with(index.clone(), &options, &bar.progress()).map_err(|error| match error {
            Error::Invalid(problem) => Error::Invalid(format!("{problem} (--model)")),
            other => other,
        }),
    }
}

/// The model that is given, or else the target's own.
fn model_for(target: &Target, choice: ModelChoice) -> Result<Arc<Model>> {
    if let Some(name) = choice.name {
        return Ok(load_model_with(name, &load_options(choice.precision), &target.bar.progress())?);
    }
    let index = target.existing()?.context("a new index of texts needs --model, such as colbert-ir/colbertv2.0")?;
    Ok(open(&index, choice, target.bar)?.model().clone())
}

/// The settings of a new index for this model.
fn options_for(model: &Model) -> IndexOptions {
    IndexOptions::new(model.dim()).for_model(model)
}

pub fn load_options(precision: Option<Precision>) -> LoadOptions {
    let precision = precision.map(|precision| match precision {
        Precision::Int8 => text::Precision::Int8,
        Precision::Int16 => text::Precision::Int16,
        Precision::F32 => text::Precision::F32,
    });
    LoadOptions { precision, ..LoadOptions::default() }
}

fn length(passage_tokens: Option<usize>, truncate: Option<usize>) -> Length {
    truncate.map(Length::Truncate).or(passage_tokens.map(Length::SplitAt)).unwrap_or_default()
}
