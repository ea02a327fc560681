//! Questions, with the model that encoded them.

use anyhow::Result;
use mv_index::Index;
use mv_index::metrics::Latency;
use mv_index::text::{Marks, Question, TextHit, TextIndex};

use crate::model::ModelChoice;
use crate::progress::Bar;
use crate::terminal::tell;

pub struct Questions {
    index: TextIndex,
    encoded: Vec<Question>,
}

impl Questions {
    pub fn encode(index: &Index, model: ModelChoice, texts: &[String], bar: &Bar) -> Result<Self> {
        let index = super::open(index, model, bar)?;
        let encoded = index.encode_queries(texts, &bar.progress())?;
        if let Some(note) = index.truncation_note(&encoded) {
            tell(format_args!("note: {note}"));
        }
        Ok(Self { encoded, index })
    }

    pub fn vectors(&self) -> Vec<&[f32]> {
        self.encoded.iter().map(|question| &question.vectors[..]).collect()
    }

    pub fn latency(&self) -> Result<Latency> {
        Ok(self.index.encoding_latency(&self.encoded)?)
    }

    pub fn texts(&self) -> Vec<&str> {
        self.encoded.iter().map(Question::text).collect()
    }

    /// For a hit of the question at this position.
    pub fn marks(&self, at: usize, hit: &TextHit) -> Result<Marks> {
        Ok(self.index.marks(&self.encoded[at], hit)?)
    }
}
