//! The words of a passage that a question matched.

use std::ops::Range;

use super::{Length, Marks, Question, TextHit, TextIndex};
use crate::keywords::{Side, folded_words};
use crate::passages::marks::Word;
use crate::passages::passage_id;
use crate::similarity_map::unpadded_rows;
use crate::{Error, Metric, Result};

/// Every query word has a best match, however poor. Below this cosine it is not worth showing.
const MATCH_COSINE: f32 = 0.5;

/// The passage's word that a token of the question, which starts at `token`, matched best.
struct Pairing {
    token: usize,
    word: Range<usize>,
    is_close: bool,
}

impl TextIndex {
    /// [`Marks::highlights`] alone.
    pub fn highlights(&self, question: &Question, hit: &TextHit) -> Result<Vec<Range<usize>>> {
        Ok(self.marks(question, hit)?.highlights)
    }

    /// Where the passage has a word of the question, that is marked. Otherwise the word that the model matched is.
    pub fn marks(&self, question: &Question, hit: &TextHit) -> Result<Marks> {
        let pairings = self.pairings(question, hit)?;
        let held = folded_words(&hit.text, Side::Document);
        let mut words = Vec::new();
        for (place, asked) in folded_words(&question.text, Side::Query) {
            let own: Vec<&Pairing> = pairings.iter().filter(|pairing| place.contains(&pairing.token)).collect();
            let distance =
                |range: &Range<usize>| own.iter().map(|pairing| pairing.word.start.abs_diff(range.start)).min();
            let occurrences = held.iter().filter(|(_, word)| *word == asked).map(|(range, _)| range.clone());
            match occurrences.min_by_key(distance) {
                Some(range) => words.push(Word { range, is_exact: true }),
                None => {
                    let close = own.iter().filter(|pairing| pairing.is_close);
                    words.extend(close.map(|pairing| Word { range: pairing.word.clone(), is_exact: false }));
                }
            }
        }
        Ok(Marks::around(hit, words))
    }

    fn pairings(&self, question: &Question, hit: &TextHit) -> Result<Vec<Pairing>> {
        let matches = match self.index.explain(&question.vectors, &passage_id(&hit.id, hit.passage)) {
            // Another writer has deleted it since the search.
            Err(Error::UnknownId(_)) => return Ok(Vec::new()),
            matches => matches?,
        };
        let least = if self.index.options()?.metric == Metric::L2 { 2.0 * (MATCH_COSINE - 1.0) } else { MATCH_COSINE };
        let words = self.words_of_rows(hit)?;
        let pairings = matches.iter().zip(&question.spans).filter_map(|(found, token)| {
            let word = words.get(found.position)?.clone()?;
            Some(Pairing { token: token.as_ref()?.start, word, is_close: found.score >= least })
        });
        Ok(pairings.collect())
    }

    /// The word of the text that each of the document's rows stands for.
    ///
    /// Ready-made vectors may be of other tokens, or of none. They count if they are as many as the model would make of
    /// the text, whole or in passages.
    fn words_of_rows(&self, hit: &TextHit) -> Result<Vec<Option<Range<usize>>>> {
        let whole = self.model.document_words(&hit.text);
        if hit.is_passage {
            return Ok(whole);
        }
        let snapshot = self.index.snapshot()?;
        let Some(address) = snapshot.find(&hit.id)? else { return Ok(Vec::new()) };
        let rows = unpadded_rows(&snapshot.record(address)?, snapshot.stored(address)?.rows());
        if rows == whole.len() {
            return Ok(whole);
        }
        let mut words = Vec::new();
        for passage in Length::Split.split(&self.model, &hit.text)? {
            let moved = |word: Range<usize>| passage.start + word.start..passage.start + word.end;
            words.extend(self.model.document_words(&hit.text[passage.clone()]).into_iter().map(|word| word.map(moved)));
        }
        Ok(if rows == words.len() { words } else { Vec::new() })
    }
}
