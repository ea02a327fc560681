//! Encoding questions.

use std::ops::Deref;
use std::time::Instant;

use super::{EncodedText, Per, TextHit, TextIndex, encode_queries, search, truncation_note};
use crate::metrics::Latency;
use crate::{Progress, Result, SearchOptions};

const TIMED_QUESTIONS: usize = 25;

/// A question with its vectors. A blank one has none, and finds nothing. One that is too long for the model has those
/// of its start, and is [`truncated`](EncodedText::truncated).
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub(super) text: String,
    encoded: EncodedText,
}

impl Question {
    /// As it was asked.
    pub fn text(&self) -> &str {
        &self.text
    }
}

impl Deref for Question {
    type Target = EncodedText;

    fn deref(&self) -> &EncodedText {
        &self.encoded
    }
}

impl TextIndex {
    /// The best passages or texts for a question, best first. A subset lists the ids of texts.
    pub fn search(&self, question: &Question, options: &SearchOptions, per: Per) -> Result<Vec<TextHit>> {
        Ok(search(&self.index, &[&question.vectors], options, per)?.remove(0))
    }

    /// Encodes a question.
    pub fn encode_query(&self, question: &str) -> Result<Question> {
        Ok(self.encode_queries(&[question], &Progress::default())?.remove(0))
    }

    /// Encodes many questions, on all cores.
    pub fn encode_queries(&self, texts: &[impl AsRef<str> + Sync], progress: &Progress) -> Result<Vec<Question>> {
        let encodings = texts.iter().zip(encode_queries(&self.model, texts, progress)?);
        Ok(encodings.map(|(text, encoded)| Question { text: text.as_ref().to_owned(), encoded }).collect())
    }

    /// How long encoding one question takes, from a few of these.
    pub fn encoding_latency(&self, questions: &[Question]) -> Result<Latency> {
        let time = |question: &Question| {
            let start = Instant::now();
            self.encode_query(&question.text).map(|_| start.elapsed().as_secs_f64() * 1e3)
        };
        let timed = questions.iter().step_by(questions.len().div_ceil(TIMED_QUESTIONS).max(1));
        timed.map(time).collect::<Result<_>>().map(Latency::of)
    }

    /// What to tell the user if some of these questions were too long for the model.
    pub fn truncation_note(&self, questions: &[Question]) -> Option<String> {
        truncation_note(&self.model, questions.iter().map(|question| &question.encoded))
    }
}
