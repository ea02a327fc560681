//! BERT: learned positions, and a norm after each layer, which is the same as one before the next.

use std::num::NonZeroUsize;

use serde::Deserialize;
use serde_json::Value;

use super::attention::Attention;
use super::layers::{Common, Layers};
use super::norm::Scope;
use super::strips::add_to;
use super::{Block, Network};
use crate::Result;
use crate::checkpoint::{Checkpoint, require_settings};
use crate::prepared::Array;

const DEFAULT_EPSILON: f32 = 1e-12;
const QUERY_KEY_VALUE: [&str; 3] = ["attention.self.query", "attention.self.key", "attention.self.value"];

#[derive(Deserialize)]
pub(super) struct Settings {
    type_vocab_size: NonZeroUsize,
    layer_norm_eps: Option<f32>,
}

impl Settings {
    pub fn load(checkpoint: &Checkpoint, json: &Value) -> Result<Self> {
        require_settings(json, [("hidden_act", "gelu".into()), ("position_embedding_type", "absolute".into())])?;
        checkpoint.json("config.json")
    }

    pub fn network(&self, common: &Common, mut layers: Layers) -> Result<Network> {
        let (width, inner) = (layers.width, common.intermediate_size.get());
        let epsilon = self.layer_norm_eps.unwrap_or(DEFAULT_EPSILON);
        let heads = common.num_attention_heads.get();
        let attention = Attention { heads, head_size: common.head_size(), reach: None, rotary_base: None };
        let mut last_norm = layers.norm("embeddings.LayerNorm", epsilon, Scope::Stream)?;
        let mut blocks = Vec::new();
        for index in 0..common.num_hidden_layers.get() {
            let block = format!("encoder.layer.{index}");
            blocks.push(Block {
                attention_norm: last_norm,
                query_key_value: layers.linear(&block, &QUERY_KEY_VALUE, width, width)?,
                attention,
                attention_output: layers.linear(&block, &["attention.output.dense"], width, width)?,
                feed_forward_norm: layers.norm(
                    &format!("{block}.attention.output.LayerNorm"),
                    epsilon,
                    Scope::Stream,
                )?,
                expand: layers.linear(&block, &["intermediate.dense"], width, inner)?,
                contract: layers.linear(&block, &["output.dense"], inner, width)?,
            });
            last_norm = layers.norm(&format!("{block}.output.LayerNorm"), epsilon, Scope::Stream)?;
        }
        let positions = Some(self.positions(common, &mut layers)?);
        let words = layers.table("word", common.vocab_size)?;
        Ok(Network { width, words: layers.plan.copy(words), positions, blocks, final_norm: last_norm })
    }

    fn positions(&self, common: &Common, layers: &mut Layers) -> Result<Array> {
        let width = layers.width;
        let segments = layers.table("token_type", self.type_vocab_size.get())?;
        let positions = layers.table("position", common.max_position_embeddings)?;
        Ok(layers.plan.array(positions.len(), move |out| {
            let mut rows = vec![0.0; segments.len()];
            segments.read_into(&mut rows)?;
            positions.read_into(out)?;
            for row in out.chunks_exact_mut(width) {
                add_to(row, &rows[..width]);
            }
            Ok(())
        }))
    }
}
