//! Ranking plain texts for a question, without an index.

use super::encoder::{bury_if_wordless, for_each_passage};
use super::{EncodedText, Length, Model, TextHit};
use crate::similarity::maxsim;
use crate::{Progress, Result};

/// A text that [`rerank`] scored.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ranked {
    /// Its place among the texts that were given, from 0.
    pub position: usize,
    /// Its best passage, with the position for an id.
    pub hit: TextHit,
}

/// All the texts, best first, by the exact MaxSim of each one's best passage with a query from
/// [`encode_queries`](super::encode_queries). Texts that score the same keep their order; for a blank query all score
/// zero.
pub fn rerank(
    model: &Model,
    query: &EncodedText,
    texts: &[impl AsRef<str>],
    length: Length,
    progress: &Progress,
) -> Result<Vec<Ranked>> {
    let mut ranked: Vec<Ranked> = Vec::with_capacity(texts.len());
    for_each_passage(model, texts, length, progress, |passage, mut encoding| {
        bury_if_wordless(&mut encoding, model.dim());
        let score = match query.vectors[..] {
            [] => 0.0,
            _ => maxsim(&query.vectors, &[&encoding.vectors], model.dim())?[0],
        };
        if ranked.get(passage.text).is_some_and(|best| best.hit.score >= score) {
            return Ok(());
        }
        let hit = TextHit {
            id: passage.text.to_string(),
            passage: passage.number,
            text: texts[passage.text].as_ref()[passage.bytes.clone()].to_owned(),
            score,
            normalized_score: score / query.spans.len().max(1) as f32,
            metadata: serde_json::Map::new(),
            origin: None,
            is_passage: true,
        };
        ranked.truncate(passage.text);
        ranked.push(Ranked { position: passage.text, hit });
        Ok(())
    })?;
    ranked.sort_by(|a, b| b.hit.score.total_cmp(&a.hit.score));
    Ok(ranked)
}
