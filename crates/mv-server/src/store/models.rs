//! The models that the operator offers, and those that the folder's indexes were made with. Each is loaded once.

use std::path::Path;
use std::sync::{Arc, Mutex};

use mv_index::text::{LoadOptions, Model, TextIndex, load_model_with};
use mv_index::{Error, Index, IndexOptions, Progress};

use crate::config::last_part;
use crate::problem::{Cause, Problem, Result, require};
use crate::system::lock;
use crate::{Config, OfferedModel, StartError};

pub(crate) struct Models {
    offered: Vec<(OfferedModel, Arc<Model>)>,
    /// No request can name these.
    of_indexes: Mutex<Vec<Arc<Model>>>,
    loading: Mutex<()>,
    options: LoadOptions,
}

/// The name that an index keeps for its model, without a path.
pub(crate) fn public_name(model: &str) -> &str {
    if Path::new(model).is_absolute() { last_part(model) } else { model }
}

fn is_model_of(options: &IndexOptions, model: &Model) -> bool {
    match &options.model_identity {
        Some(identity) => identity == model.identity(),
        None => options.model.as_deref() == Some(model.name()),
    }
}

fn unavailable(options: &IndexOptions, error: Error) -> Problem {
    if matches!(error, Error::Cancelled) {
        return Problem::timed_out();
    }
    let name = public_name(options.model.as_deref().unwrap_or_default());
    let message = format!("the index's model {name:?} cannot be loaded; the server's log says why");
    Problem { detail: Some(error.to_string()), ..Cause::ModelUnavailable.because(message) }
}

impl Models {
    pub fn load(config: &Config, progress: &Progress) -> Result<Self, StartError> {
        let mut offered: Vec<(OfferedModel, Arc<Model>)> = Vec::new();
        for offer in &config.models {
            if offered.iter().any(|(other, _)| other.name == offer.name) {
                let name = &offer.name;
                return Err(StartError::Refused(format!("two models are called {name:?}; give one as NAME=MODEL")));
            }
            let model = match offered.iter().find(|(other, _)| other.source == offer.source) {
                Some((_, loaded)) => loaded.clone(),
                None => load_model_with(&offer.source, &config.load_options, progress)?,
            };
            offered.push((offer.clone(), model));
        }
        Ok(Self {
            offered,
            of_indexes: Mutex::default(),
            loading: Mutex::default(),
            options: config.load_options.clone(),
        })
    }

    pub fn offered(&self) -> impl Iterator<Item = (&str, &Arc<Model>)> {
        self.offered.iter().map(|(offer, model)| (offer.name.as_str(), model))
    }

    /// The offered model of this name, or else the first. The name is only compared, never opened.
    pub fn named(&self, name: Option<&str>) -> Result<Arc<Model>> {
        require!(!self.offered.is_empty(), UnknownModel, "the server offers no model; its operator can add --model");
        let is_meant = |offer: &OfferedModel| name.is_none_or(|name| name == offer.name || name == offer.source);
        let found = self.offered.iter().find(|(offer, _)| is_meant(offer));
        found.map(|(_, model)| model.clone()).ok_or_else(|| {
            let names: Vec<&str> = self.offered().map(|(name, _)| name).collect();
            Cause::UnknownModel.because(format!("the server offers only the models {names:?}"))
        })
    }

    /// The index with its own model, or with the offered one of this name.
    pub fn text_index(&self, index: &Index, name: Option<&str>, progress: &Progress) -> Result<TextIndex> {
        let options = index.options()?;
        let model = match (name, &options.model) {
            (Some(_), _) => self.named(name)?,
            (None, Some(_)) => self.own(index, &options, progress)?,
            (None, None) => {
                let advice = "the index has no model; send vectors, or name the one that made them as `model`";
                return Err(Cause::Invalid.because(advice));
            }
        };
        TextIndex::with_model(index.clone(), model).map_err(|error| match error {
            // The library's message names the models' folders.
            Error::Invalid(_) => Cause::Invalid.because("that model is not the one that made the index's vectors"),
            other => other.into(),
        })
    }

    fn own(&self, index: &Index, options: &IndexOptions, progress: &Progress) -> Result<Arc<Model>> {
        let loaded = || {
            let of_indexes = lock(&self.of_indexes);
            let mut all = self.offered.iter().map(|(_, model)| model).chain(&*of_indexes);
            all.find(|model| is_model_of(options, model)).cloned()
        };
        if let Some(model) = loaded() {
            return Ok(model);
        }
        let _turn = lock(&self.loading);
        if let Some(model) = loaded() {
            return Ok(model);
        }
        let texts = TextIndex::open_with(index.clone(), &self.options, progress)
            .map_err(|error| unavailable(options, error))?;
        lock(&self.of_indexes).push(texts.model().clone());
        Ok(texts.model().clone())
    }
}
