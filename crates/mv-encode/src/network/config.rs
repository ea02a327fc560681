//! Reads `config.json`, and finds the layers that it describes among the weights.

use serde_json::Value;

use super::layers::{Common, Layers};
use super::{Network, Precision, bert, modernbert};
use crate::checkpoint::{Checkpoint, require_settings};
use crate::identity::Identity;
use crate::prepared::Plan;
use crate::weights::Weights;
use crate::{Error, Result};

const FILE: &str = "config.json";

pub(crate) struct Config {
    pub common: Common,
    architecture: Architecture,
}

enum Architecture {
    Bert(bert::Settings),
    ModernBert(modernbert::Settings),
}

impl Config {
    pub fn load(checkpoint: &Checkpoint) -> Result<Self> {
        // Other architectures have other fields, so they are told apart before the fields are read.
        let json: Value = checkpoint.json(FILE)?;
        let architecture = match json["model_type"].as_str() {
            Some("bert") => Architecture::Bert(bert::Settings::load(checkpoint, &json)?),
            Some("modernbert") => Architecture::ModernBert(modernbert::Settings::load(checkpoint, &json)?),
            _ => return Err(Error::Unsupported(format!("its model_type is {}", json["model_type"]))),
        };
        require_settings(&json, [("is_decoder", false.into()), ("is_causal", false.into())])?;
        let common: Common = checkpoint.json(FILE)?;
        let (width, heads) = (common.hidden_size.get(), common.num_attention_heads.get());
        if !width.is_multiple_of(heads) {
            return Err(Error::Unsupported(format!("its hidden_size {width} does not divide into {heads} heads")));
        }
        Ok(Self { common, architecture })
    }

    /// The quickest that keeps the vectors.
    pub fn default_precision(&self) -> Precision {
        match self.architecture {
            Architecture::Bert(_) => Precision::Int8,
            // It turns a few tokens into attention sinks, and errors of 1% in any earlier layer change which.
            Architecture::ModernBert(_) if cfg!(target_arch = "x86_64") => Precision::Int16,
            // Arm multiplies 16-bit integers no faster than floats.
            Architecture::ModernBert(_) => Precision::F32,
        }
    }

    pub fn plan(&self, plan: &mut Plan, weights: &Weights, precision: Precision) -> Result<Network> {
        let holds_encoder = |root: &&str| weights.has_any(&format!("{root}embeddings."));
        let root = ["bert.", "model."].into_iter().find(holds_encoder).unwrap_or_default();
        let layers = Layers { plan, weights, root, precision, width: self.common.hidden_size.get() };
        match &self.architecture {
            Architecture::Bert(settings) => settings.network(&self.common, layers),
            Architecture::ModernBert(settings) => settings.network(&self.common, layers),
        }
    }
}

impl Network {
    /// Adds the settings that the weights do not imply.
    pub fn identify(&self, identity: &mut Identity) {
        identity.list(self.blocks.iter().flat_map(|block| {
            let attention = block.attention;
            let base = attention.rotary_base.map_or(0, f32::to_bits);
            [attention.heads as u64, attention.reach.map_or(0, |reach| reach as u64 + 1), base.into()]
        }));
    }
}
