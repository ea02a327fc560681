//! BERT's forward pass. Several texts go through it stacked into one matrix, without padding: only attention
//! needs to know where one ends.

use std::num::NonZeroUsize;

use rayon::prelude::*;
use rten_gemm::GemmInputB;
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Softmax};
use serde::Deserialize;

use crate::checkpoint::Checkpoint;
use crate::layers::{LayerNorm, Linear, add_to, multiply};
use crate::tokenizer::Token;
use crate::weights::Weights;
use crate::{Error, Result};

/// One text, as the model reads it.
pub(crate) struct Sequence {
    pub tokens: Vec<Token>,
    /// Every token attends to the first this many.
    pub attended: usize,
}

#[derive(Deserialize)]
pub(crate) struct Config {
    pub hidden_size: NonZeroUsize,
    pub vocab_size: usize,
    pub max_position_embeddings: usize,
    type_vocab_size: NonZeroUsize,
    intermediate_size: NonZeroUsize,
    num_attention_heads: NonZeroUsize,
    num_hidden_layers: usize,
    layer_norm_eps: Option<f32>,
}

impl Config {
    pub fn load(checkpoint: &Checkpoint) -> Result<Self> {
        // Other architectures have other fields, so they are told apart before the fields are read.
        let json: serde_json::Value = checkpoint.json("config.json")?;
        let supported: [(_, serde_json::Value); 4] = [
            ("model_type", "bert".into()),
            ("hidden_act", "gelu".into()),
            ("position_embedding_type", "absolute".into()),
            ("is_decoder", false.into()),
        ];
        for (key, expected) in supported {
            if json[key] != expected && (key == "model_type" || !json[key].is_null()) {
                return Err(Error::Unsupported(format!("its {key} is {}, not {expected}", json[key])));
            }
        }
        let config: Self = checkpoint.json("config.json")?;
        let (width, heads) = (config.hidden_size.get(), config.num_attention_heads.get());
        if !width.is_multiple_of(heads) {
            return Err(Error::Unsupported(format!("its hidden_size {width} does not divide into {heads} heads")));
        }
        Ok(config)
    }
}

pub(crate) struct Bert {
    width: usize,
    heads: usize,
    words: Vec<f32>,
    /// Includes the first segment's embedding, which every token gets.
    positions: Vec<f32>,
    norm: LayerNorm,
    blocks: Vec<Block>,
}

struct Block {
    query_key_value: [Linear; 3],
    attention_output: Linear,
    attention_norm: LayerNorm,
    expand: Linear,
    contract: Linear,
    output_norm: LayerNorm,
}

impl Bert {
    pub fn load(config: &Config, weights: &Weights) -> Result<Self> {
        let (width, inner) = (config.hidden_size.get(), config.intermediate_size.get());
        let root = if weights.shape("bert.embeddings.word_embeddings.weight").is_some() { "bert." } else { "" };
        let table = |name, rows| weights.tensor(&format!("{root}embeddings.{name}_embeddings.weight"), &[rows, width]);
        let epsilon = config.layer_norm_eps.unwrap_or(1e-12);
        let norm = |name: &str| LayerNorm::load(weights, &format!("{root}{name}"), width, epsilon);
        let block = |index| {
            let block = format!("encoder.layer.{index}");
            let linear =
                |name, inputs, outputs| Linear::load(weights, &format!("{root}{block}.{name}"), inputs, outputs);
            let [query, key, value] = ["attention.self.query", "attention.self.key", "attention.self.value"]
                .map(|name| linear(name, width, width));
            Ok(Block {
                query_key_value: [query?, key?, value?],
                attention_output: linear("attention.output.dense", width, width)?,
                attention_norm: norm(&format!("{block}.attention.output"))?,
                expand: linear("intermediate.dense", width, inner)?,
                contract: linear("output.dense", inner, width)?,
                output_norm: norm(&format!("{block}.output"))?,
            })
        };
        let segments = table("token_type", config.type_vocab_size.get())?;
        let mut positions = table("position", config.max_position_embeddings)?;
        positions.chunks_exact_mut(width).for_each(|row| add_to(row, &segments[..width]));
        Ok(Self {
            width,
            heads: config.num_attention_heads.get(),
            words: table("word", config.vocab_size)?,
            positions,
            norm: norm("embeddings")?,
            blocks: (0..config.num_hidden_layers).map(block).collect::<Result<_>>()?,
        })
    }

    pub fn max_tokens(&self) -> usize {
        self.positions.len() / self.width
    }

    /// The last hidden state: one row for each token of each sequence.
    pub fn forward(&self, batch: &[Sequence]) -> Vec<f32> {
        let mut hidden = self.embed(batch);
        let mut context = vec![0.0; hidden.len()];
        let mut projected: [Vec<f32>; 3] = Default::default();
        let mut expanded = Vec::new();
        for block in &self.blocks {
            block.query_key_value.iter().zip(&mut projected).for_each(|(layer, out)| layer.apply(&hidden, out));
            let mut start = 0;
            for sequence in batch {
                let rows = start..start + sequence.tokens.len() * self.width;
                start = rows.end;
                self.attend(projected.each_ref().map(|all| &all[rows.clone()]), sequence.attended, &mut context[rows]);
            }
            block.attention_output.add(&context, &mut hidden);
            block.attention_norm.apply(&mut hidden);
            block.expand.apply(&hidden, &mut expanded);
            expanded.par_chunks_mut(1 << 15).for_each(|values| Gelu {}.map_mut(values));
            block.contract.add(&expanded, &mut hidden);
            block.output_norm.apply(&mut hidden);
        }
        hidden
    }

    fn embed(&self, batch: &[Sequence]) -> Vec<f32> {
        let mut hidden = Vec::new();
        for sequence in batch {
            for (token, position) in sequence.tokens.iter().zip(self.positions.chunks_exact(self.width)) {
                let word = &self.words[token.id as usize * self.width..][..self.width];
                hidden.extend(word.iter().zip(position).map(|(word, position)| word + position));
            }
        }
        self.norm.apply(&mut hidden);
        hidden
    }

    /// Multi-head attention within one sequence.
    fn attend(&self, [queries, keys, values]: [&[f32]; 3], attended: usize, context: &mut [f32]) {
        let (tokens, size) = (context.len() / self.width, self.width / self.heads);
        let mut by_head = vec![0.0; context.len()];
        by_head.par_chunks_mut(tokens * size).enumerate().for_each_init(
            || vec![0.0; tokens * attended],
            |scores, (head, out)| {
                let [queries, keys, values] =
                    [(queries, tokens), (keys, attended), (values, attended)].map(|(all, rows)| {
                        Matrix::from_slice_with_strides([rows, size], &all[head * size..], [self.width, 1])
                            .expect("a head's columns lie within the rows")
                    });
                multiply(scores, queries, GemmInputB::Unpacked(keys.transposed()), (size as f32).sqrt().recip(), 0.0);
                for row in scores.chunks_exact_mut(attended) {
                    Softmax::new_mut(row).dispatch();
                }
                multiply(
                    out,
                    Matrix::from_data([tokens, attended], &scores[..]),
                    GemmInputB::Unpacked(values),
                    1.0,
                    0.0,
                );
            },
        );
        for (index, row) in by_head.chunks_exact(size).enumerate() {
            let (head, token) = (index / tokens, index % tokens);
            context[token * self.width + head * size..][..size].copy_from_slice(row);
        }
    }
}
