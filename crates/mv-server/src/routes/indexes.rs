//! Making, describing and removing indexes.

use mv_index::limits::MAX_DIM;
use mv_index::{Error, Index, IndexOptions, parse_mode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::http::Nothing;
use crate::problem::{Cause, Result, require};
use crate::wire::{self, IndexInfo};

#[derive(Serialize, JsonSchema)]
pub struct Indexes {
    /// Their names, in order.
    indexes: Vec<String>,
}

pub fn list(call: &Call, _: Nothing) -> Result<Indexes> {
    Ok(Indexes { indexes: call.state.catalog.all()?.into_iter().map(|(name, _)| name).collect() })
}

/// The settings of a new index. It needs `dim` or `model`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewIndex {
    /// The vectors' dimension.
    #[schemars(range(min = 1, max = MAX_DIM))]
    #[serde(default, deserialize_with = "wire::whole")]
    dim: Option<usize>,
    /// One of the server's models, which then encodes the index's texts and questions.
    model: Option<String>,
    /// How vectors compare. The default is `dot`.
    #[schemars(extend("enum" = ["dot", "cosine", "l2", null]))]
    metric: Option<String>,
    /// Whether queries meet the stored codes raw, as by default, or encoded too.
    #[schemars(extend("enum" = ["asymmetric", "symmetric", null]))]
    mode: Option<String>,
    /// These keep a recall of 0.90, 0.95 and 0.99. The default is `balanced`.
    #[schemars(extend("enum" = ["compact", "balanced", "precise", null]))]
    preset: Option<String>,
    /// The stored codes, such as `f16` or `sq8`, in place of the preset's choice.
    encoder: Option<String>,
    /// The recall to keep, in place of the preset's.
    target_recall: Option<f64>,
    /// The same documents and seed give the same index.
    #[serde(default, deserialize_with = "wire::whole")]
    seed: Option<u64>,
}

pub fn create(call: &Call, new: NewIndex) -> Result<IndexInfo> {
    let path = call.state.catalog.path(call.name()?);
    let mut options = match (&new.model, new.dim) {
        (None, None) => return Err(Cause::Invalid.because("give the vectors' dimension as dim, or a model")),
        (None, Some(dim)) => IndexOptions::new(dim),
        (Some(name), given) => {
            let model = call.state.models.named(Some(name))?;
            let dim = given.unwrap_or(model.dim());
            require!(dim == model.dim(), Invalid, "dim is {dim}, but the model's is {}", model.dim());
            IndexOptions::new(dim).for_model(&model)
        }
    };
    options.metric = new.metric.map_or(Ok(options.metric), |name| name.parse())?;
    options.mode = new.mode.map_or(Ok(options.mode), |name| parse_mode(&name))?;
    options.preset = new.preset.map_or(Ok(options.preset), |name| name.parse())?;
    options.encoder = new.encoder.map(|name| name.parse()).transpose().map_err(Error::from)?;
    options.target_recall = new.target_recall.map(|recall| recall as f32);
    options.seed = new.seed.unwrap_or(options.seed);
    Index::create(path, options)?;
    info(call, Nothing {})
}

pub fn info(call: &Call, _: Nothing) -> Result<IndexInfo> {
    IndexInfo::of(&call.served()?.index)
}

pub fn delete(call: &Call, _: Nothing) -> Result<Nothing> {
    call.state.catalog.remove(call.name()?).map(|()| Nothing {})
}
