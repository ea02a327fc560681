//! Loading a model, and telling whether it is an index's own.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use super::{LoadOptions, Model};
use crate::error::require;
use crate::{Error, IndexOptions, Progress, Result, Stage};

/// Indexes of release 0.1.0 have only a name. Nearly all have this one, whose identity is known.
const COLBERT_V2: (&str, &str) =
    ("colbert-ir/colbertv2.0@c1e84128e85ef755c096a95bdb06b47793b13acf", "3c722e3e101b75b2156b0eb0ca73cbf7");

/// Loads a checkpoint from a folder or from the hub, and reports downloads as [`Stage::Downloading`].
pub fn load_model(name_or_folder: impl AsRef<Path>, progress: &Progress) -> Result<Arc<Model>> {
    load_model_with(name_or_folder, &LoadOptions::default(), progress)
}

/// Like [`load_model`], with options.
pub fn load_model_with(
    name_or_folder: impl AsRef<Path>,
    options: &LoadOptions,
    progress: &Progress,
) -> Result<Arc<Model>> {
    let report = |download: mv_encode::Download| {
        let reported =
            progress.report(Stage::Downloading, download.received as usize, download.total.unwrap_or(0) as usize);
        if reported.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    match Model::load_with(name_or_folder, options, report) {
        Err(mv_encode::Error::Cancelled) => Err(Error::Cancelled),
        loaded => Ok(Arc::new(loaded?)),
    }
}

impl IndexOptions {
    /// The same, with this model's dimension, name and identity.
    pub fn for_model(self, model: &Model) -> Self {
        let (name, identity) = (model.name().to_owned(), model.identity().to_owned());
        Self { dim: model.dim(), model: Some(name), model_identity: Some(identity), ..self }
    }

    /// Where the index's model is loaded from.
    pub(super) fn model_to_load(&self) -> Result<&str> {
        let unnamed = "the index was built from vectors, so it takes no text unless you give the model that made them";
        let name = self.model.as_deref().ok_or_else(|| Error::Invalid(unnamed.into()))?;
        require!(!has_moved(name), "the index's model is no longer at {name:?}; give its new folder as the model");
        Ok(name)
    }

    pub(super) fn require_model(&self, model: &Model) -> Result<()> {
        if let Some(name) = &self.model {
            let known = (name == COLBERT_V2.0).then_some(COLBERT_V2.1);
            match self.model_identity.as_deref().or(known) {
                Some(identity) => require!(
                    identity == model.identity(),
                    "{:?} has other weights or settings than {name:?} had when the index was made; give that model",
                    model.name()
                ),
                None => require!(
                    name == model.name() || has_moved(name),
                    "the index's model is {name:?}, not {:?}",
                    model.name()
                ),
            }
        }
        require!(
            model.dim() == self.dim,
            "the model makes vectors of dimension {}, but the index has dimension {}",
            model.dim(),
            self.dim
        );
        Ok(())
    }
}

fn has_moved(model: &str) -> bool {
    Path::new(model).is_absolute() && !Path::new(model).exists()
}
