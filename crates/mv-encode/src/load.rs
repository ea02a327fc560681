//! Loading a model.

use std::ops::ControlFlow;
use std::path::Path;

use crate::checkpoint::{Checkpoint, Download, Progress};
use crate::identity::Identity;
use crate::network::{Config, Head};
use crate::prepared::{Plan, Prepared};
use crate::recipe::{Layout, Recipe};
use crate::tokenizer::Tokenizer;
use crate::weights::Weights;
use crate::{Cache, Error, Model, Precision, Result};

/// How a model is loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoadOptions {
    /// The numbers that it computes with; `None` for the quickest that keeps its vectors.
    pub precision: Option<Precision>,
    /// Where its prepared weights are kept.
    pub cache: Cache,
}

impl From<Precision> for LoadOptions {
    fn from(precision: Precision) -> Self {
        Self { precision: Some(precision), ..Self::default() }
    }
}

impl Model {
    /// Loads a folder or, if there is none of that name, `owner/model` or `owner/model@revision` from the hub.
    pub fn load(name_or_folder: impl AsRef<Path>) -> Result<Self> {
        Self::load_with_progress(name_or_folder, |_| ControlFlow::Continue(()))
    }

    /// Like [`Model::load`], and reports downloads to `progress`, which can break to cancel them.
    pub fn load_with_progress(
        name_or_folder: impl AsRef<Path>,
        progress: impl Fn(Download) -> ControlFlow<()>,
    ) -> Result<Self> {
        Self::load_with(name_or_folder, &LoadOptions::default(), progress)
    }

    /// Like [`Model::load_with_progress`], with options.
    pub fn load_with(
        name_or_folder: impl AsRef<Path>,
        options: &LoadOptions,
        progress: impl Fn(Download) -> ControlFlow<()>,
    ) -> Result<Self> {
        Self::from_checkpoint(open(name_or_folder.as_ref(), &progress)?, options)
    }

    pub(crate) fn from_checkpoint(checkpoint: Checkpoint, options: &LoadOptions) -> Result<Self> {
        // The small files come first, so that most refusals cost no large download.
        let config = Config::load(&checkpoint)?;
        let max_tokens = config.common.max_position_embeddings;
        let layout = Layout::detect(&checkpoint)?;
        let tokenizer = Tokenizer::load(&checkpoint, &config, || layout.lowers_case(&checkpoint))?;
        let recipe = Recipe::load(&checkpoint, &layout, &tokenizer, max_tokens)?;
        if max_tokens < recipe.min_tokens() {
            return Err(Error::Unsupported(format!("it reads only {max_tokens} tokens")));
        }

        let weights = Weights::open(checkpoint.require("model.safetensors")?)?;
        let projections = layout.projections(&checkpoint, &weights)?;
        let precision = options.precision.unwrap_or(config.default_precision());
        let mut plan = Plan::default();
        let head = Head::plan(&mut plan, &projections, config.common.hidden_size.get(), precision)?;
        let network = config.plan(&mut plan, &weights, precision)?;
        let mut files = vec![weights];
        files.extend(projections.into_iter().map(|projection| projection.weights));
        files.dedup_by(|a, b| a.path() == b.path());
        let (prepared, digests) = prepare(&plan, &files, precision, &options.cache)?;

        let dim = head.outputs().min(recipe.most_dimensions);
        let mut identity = Identity::default();
        identity.bytes(digests.as_bytes());
        identity.list([dim as u64]);
        network.identify(&mut identity);
        head.identify(&mut identity);
        tokenizer.identify(&mut identity);
        recipe.identify(&mut identity);
        let (name, identity) = (checkpoint.name, identity.finish());
        Ok(Self { name, identity, precision, dim, max_tokens, tokenizer, recipe, network, head, prepared })
    }
}

#[cfg_attr(not(feature = "hub"), expect(unused_variables))]
fn open<'a>(name_or_folder: &Path, progress: Progress<'a>) -> Result<Checkpoint<'a>> {
    if name_or_folder.is_dir() {
        return Checkpoint::in_folder(name_or_folder);
    }
    #[cfg(feature = "hub")]
    if !name_or_folder.exists() {
        let hub = crate::hub::Hub::from_variables(crate::checkpoint::variable);
        return Ok(hub.snapshot(&name_or_folder.to_string_lossy(), progress)?.into_checkpoint(progress));
    }
    Err(Error::NotFound(format!("{} is not a model's folder", name_or_folder.display())))
}

/// Carries out the plan, or finds it done. Also gives the files' digests.
fn prepare(plan: &Plan, files: &[Weights], precision: Precision, cache: &Cache) -> Result<(Prepared, String)> {
    let build = || {
        let prepared = plan.build()?;
        files.iter().try_for_each(Weights::require_unchanged).map(|()| prepared)
    };
    let Some(cache) = cache.folder(plan.bytes()) else {
        let digests = files.iter().map(Weights::digest).collect::<Result<_>>()?;
        return Ok((build()?, digests));
    };
    let digests: String = files.iter().map(|file| cache.digest(file)).collect::<Result<_>>()?;
    Ok((cache.block(&plan.key(&digests, precision), plan.bytes(), build)?, digests))
}
