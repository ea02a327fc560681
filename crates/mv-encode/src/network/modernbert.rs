//! ModernBERT: rotary positions, a norm on each layer's input, a gated GELU, and layers that see only nearby tokens.

use std::num::NonZeroUsize;

use serde::Deserialize;
use serde_json::Value;

use super::attention::Attention;
use super::layers::{Common, Layers};
use super::norm::Scope;
use super::{Block, Network};
use crate::checkpoint::{Checkpoint, require_settings};
use crate::{Error, Result};

/// Transformers 5 writes `layer_types` and `rope_parameters`; earlier versions write the fields after them.
#[derive(Deserialize)]
#[serde(default)]
pub(super) struct Settings {
    norm_eps: f32,
    /// The whole window's width.
    local_attention: usize,
    layer_types: Option<Vec<LayerType>>,
    rope_parameters: Option<Ropes>,
    global_attn_every_n_layers: NonZeroUsize,
    global_rope_theta: f32,
    local_rope_theta: Option<f32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            norm_eps: 1e-5,
            local_attention: 128,
            layer_types: None,
            rope_parameters: None,
            global_attn_every_n_layers: NonZeroUsize::new(3).expect("it is not zero"),
            global_rope_theta: 160_000.0,
            local_rope_theta: Some(10_000.0),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LayerType {
    FullAttention,
    SlidingAttention,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ropes {
    full_attention: Rope,
    sliding_attention: Rope,
}

#[derive(Deserialize)]
struct Rope {
    rope_theta: f32,
}

impl Settings {
    pub fn load(checkpoint: &Checkpoint, json: &Value) -> Result<Self> {
        require_settings(json, [("hidden_activation", "gelu".into()), ("rope_scaling", Value::Null)])?;
        for kind in ["full_attention", "sliding_attention"] {
            require_settings(&json["rope_parameters"][kind], [("rope_type", "default".into())])?;
        }
        checkpoint.json("config.json")
    }

    pub fn network(&self, common: &Common, mut layers: Layers) -> Result<Network> {
        let (width, inner) = (layers.width, common.intermediate_size.get());
        if !common.head_size().is_multiple_of(2) {
            return Err(Error::Unsupported("its heads have an odd size".into()));
        }
        let mut blocks = Vec::new();
        for index in 0..common.num_hidden_layers.get() {
            let block = format!("layers.{index}");
            let attention_norm = match index {
                0 => layers.norm("embeddings.norm", self.norm_eps, Scope::Stream)?,
                _ => layers.norm(&format!("{block}.attn_norm"), self.norm_eps, Scope::Branch)?,
            };
            blocks.push(Block {
                attention_norm,
                query_key_value: layers.linear(&block, &["attn.Wqkv"], width, 3 * width)?,
                attention: self.attention(common, index)?,
                attention_output: layers.linear(&block, &["attn.Wo"], width, width)?,
                feed_forward_norm: layers.norm(&format!("{block}.mlp_norm"), self.norm_eps, Scope::Branch)?,
                expand: layers.linear(&block, &["mlp.Wi"], width, inner.saturating_mul(2))?,
                contract: layers.linear(&block, &["mlp.Wo"], inner, width)?,
            });
        }
        let final_norm = layers.norm("final_norm", self.norm_eps, Scope::Stream)?;
        let words = layers.table("tok", common.vocab_size)?;
        Ok(Network { width, words: layers.plan.copy(words), positions: None, blocks, final_norm })
    }

    fn attention(&self, common: &Common, layer: usize) -> Result<Attention> {
        let kind = match &self.layer_types {
            Some(kinds) => *kinds.get(layer).ok_or_else(|| Error::Unsupported("its layer_types are too few".into()))?,
            None if layer % self.global_attn_every_n_layers == 0 => LayerType::FullAttention,
            None => LayerType::SlidingAttention,
        };
        let base = match (kind, &self.rope_parameters) {
            (LayerType::FullAttention, Some(ropes)) => ropes.full_attention.rope_theta,
            (LayerType::SlidingAttention, Some(ropes)) => ropes.sliding_attention.rope_theta,
            (LayerType::FullAttention, None) => self.global_rope_theta,
            (LayerType::SlidingAttention, None) => self.local_rope_theta.unwrap_or(self.global_rope_theta),
        };
        Ok(Attention {
            heads: common.num_attention_heads.get(),
            head_size: common.head_size(),
            reach: matches!(kind, LayerType::SlidingAttention).then_some(self.local_attention / 2),
            rotary_base: Some(base),
        })
    }
}
