//! All that needs the feature `text`. A build without it has `missing.rs` in this file's place.

mod add;
mod files;
mod search;
mod sync;

use std::path::Path;
use std::sync::Arc;

pub use add::add;
use anyhow::{Context, Result};
pub use files::{is_files, read_files};
pub use mv_index::text::delete;
use mv_index::text::{Model, TextIndex, load_model};
use mv_index::{Error, Index, IndexOptions};
pub use search::{Questions, best_texts, search};
pub use sync::sync;

use crate::progress::Bar;
use crate::target::Target;

/// The index with the model that is given, or else with its own.
fn open(index: &Index, model: Option<&Path>, bar: &Bar) -> mv_index::Result<TextIndex> {
    match model {
        Some(model) => TextIndex::with_model(index.clone(), load_model(model, &bar.progress())?),
        None => TextIndex::open(index.clone(), &bar.progress()).map_err(|error| match error {
            Error::Invalid(problem) => Error::Invalid(format!("{problem} (--model)")),
            other => other,
        }),
    }
}

/// The model that is given, or else the target's own.
fn model_for(target: &Target, model: Option<&Path>) -> Result<Arc<Model>> {
    if let Some(model) = model {
        return Ok(load_model(model, &target.bar.progress())?);
    }
    let index = target.existing()?.context("a new index of texts needs --model, such as colbert-ir/colbertv2.0")?;
    Ok(open(&index, None, target.bar)?.model().clone())
}

/// The settings of a new index for this model.
fn options_for(model: &Model) -> IndexOptions {
    let mut options = IndexOptions::new(model.dim());
    options.model = Some(model.name().to_owned());
    options
}
