use std::ops::Range;

use rayon::prelude::*;

use crate::network::{Head, Network};
use crate::passages::Splitter;
use crate::prepared::Prepared;
use crate::recipe::{Extent, Frame, Recipe};
use crate::tokenizer::{Sequence, Tokenizer};
use crate::{Error, Precision, Result};

/// Enough rows to pay for reading the weights, and few enough for the activations to stay in the cache.
const BATCH_TOKENS: usize = 128;

/// One text's vectors.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Encoding {
    /// Rows of [`Model::dim`] numbers, each of unit length.
    pub vectors: Vec<f32>,
    /// For each row, the bytes of the text that it stands for; `None` for a marker, a prompt's token, white space or
    /// a query's `[MASK]`.
    pub spans: Vec<Option<Range<usize>>>,
    /// Whether the end of the text was left out, by a call that truncates.
    pub truncated: bool,
}

/// A ColBERT checkpoint, ready to encode. It can be shared between threads.
///
/// Encoding runs on the current Rayon pool: inside `ThreadPool::install`, the global pool is never started.
/// Every length in tokens includes the markers.
pub struct Model {
    pub(crate) name: String,
    pub(crate) identity: String,
    pub(crate) precision: Precision,
    pub(crate) dim: usize,
    pub(crate) max_tokens: usize,
    pub(crate) tokenizer: Tokenizer,
    pub(crate) recipe: Recipe,
    pub(crate) network: Network,
    pub(crate) head: Head,
    pub(crate) prepared: Prepared,
}

impl Model {
    /// A name that loads this same model again: an absolute folder, or `owner/model@commit`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A hash of its weights, vocabulary and settings: the same wherever its files lie, at any precision, and in
    /// every release. It tells models apart, and is no defence against a forged one.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// The numbers that it computes with.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// The number of dimensions of each vector.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The most tokens that one text can have.
    pub fn max_tokens(&self) -> usize {
        self.max_tokens
    }

    /// The document length that the model was trained for (180 unless it says), and so a good one for [`Model::split`].
    pub fn passage_tokens(&self) -> usize {
        self.recipe.document_length.max(self.recipe.min_tokens())
    }

    /// Encodes queries. A short one is filled to the model's query length, usually 32; a longer one is kept whole,
    /// or refused past [`Model::max_tokens`]. A blank one has no vectors.
    pub fn encode_queries(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Encoding>> {
        self.encode_queries_cut_at(texts, None)
    }

    /// Like [`Model::encode_queries`], but of a query past [`Model::max_tokens`] it keeps the start.
    pub fn encode_queries_truncated(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Encoding>> {
        self.encode_queries_cut_at(texts, Some(self.max_tokens()))
    }

    fn encode_queries_cut_at(&self, texts: &[impl AsRef<str>], cut_at: Option<usize>) -> Result<Vec<Encoding>> {
        let mut encodings = self.encode(texts, &self.recipe.query, cut_at)?;
        for blank in encodings.iter_mut().filter(|encoding| encoding.spans.iter().all(Option::is_none)) {
            *blank = Encoding::default();
        }
        Ok(encodings)
    }

    /// Encodes whole documents, and refuses any past [`Model::max_tokens`]: pass those through [`Model::split`].
    /// Punctuation gets no vectors. The markers do, so even a blank document has some.
    pub fn encode_documents(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Encoding>> {
        self.encode(texts, &self.recipe.document, None)
    }

    /// Encodes only the first `max_tokens` of each document, as published benchmarks do.
    pub fn encode_documents_truncated(&self, texts: &[impl AsRef<str>], max_tokens: usize) -> Result<Vec<Encoding>> {
        self.encode(texts, &self.recipe.document, Some(self.check_length(max_tokens)?))
    }

    /// Splits a document into passages of at most `max_tokens`, given as byte ranges in order. There is at least one,
    /// and only white space lies outside them. They end at a paragraph, a sentence, a line or a word, by preference.
    pub fn split(&self, text: &str, max_tokens: usize) -> Result<Vec<Range<usize>>> {
        let length = self.check_length(max_tokens)?;
        Ok(Splitter { tokenizer: &self.tokenizer, frame: &self.recipe.document, length }.split(text))
    }

    /// For each row that [`Model::encode_documents`] would give, the bytes of the whole word that it is part of; `None`
    /// for a marker. This only tokenizes, so it is quick.
    pub fn document_words(&self, text: &str) -> Vec<Option<Range<usize>>> {
        let frame = &self.recipe.document;
        let tokens = frame.prompted(text).tokens(&self.tokenizer, Extent::Word).collect();
        frame.wrap(tokens).tokens.into_iter().filter(|token| frame.keeps(token)).map(|token| token.span).collect()
    }

    fn check_length(&self, given: usize) -> Result<usize> {
        let (min, max) = (self.recipe.min_tokens(), self.max_tokens());
        if (min..=max).contains(&given) { Ok(given) } else { Err(Error::Length { given, min, max }) }
    }

    fn encode(&self, texts: &[impl AsRef<str>], frame: &Frame, cut_at: Option<usize>) -> Result<Vec<Encoding>> {
        let limit = cut_at.unwrap_or(self.max_tokens());
        let (mut sequences, mut truncated) = (Vec::new(), Vec::new());
        for (index, text) in texts.iter().enumerate() {
            let prompted = frame.prompted(text.as_ref());
            let mut rest = prompted.tokens(&self.tokenizer, Extent::Token);
            sequences.push(frame.wrap(rest.by_ref().take(frame.room(limit)).collect()));
            let is_longer = rest.next().is_some();
            if is_longer && cut_at.is_none() {
                return Err(Error::TooLong { index, tokens: limit + 1 + rest.count(), limit });
            }
            truncated.push(is_longer);
        }
        // A thread that finds no batch left helps with the others'.
        let batches = batches(&sequences).into_par_iter().with_max_len(1);
        let done: Vec<_> = batches.map(|batch| self.encode_batch(batch, frame)).collect::<Result<_>>()?;
        let mut encodings: Vec<_> = done.into_iter().flatten().collect();
        encodings.iter_mut().zip(truncated).for_each(|(encoding, truncated)| encoding.truncated = truncated);
        Ok(encodings)
    }

    fn encode_batch(&self, batch: &[Sequence], frame: &Frame) -> Result<Vec<Encoding>> {
        let rows = self.network.forward(&self.head, &self.prepared, batch);
        let mut rows = rows.chunks_exact(self.head.outputs()).map(|row| &row[..self.dim]);
        let collect = |sequence: &Sequence| {
            let mut encoding = Encoding::default();
            encoding.vectors.reserve_exact(sequence.tokens.len() * self.dim());
            for (token, row) in sequence.tokens.iter().zip(&mut rows).filter(|(token, _)| frame.keeps(token)) {
                let length = row.iter().map(|x| x * x).sum::<f32>().sqrt();
                if !length.is_normal() {
                    return Err(Error::BadVector);
                }
                encoding.vectors.extend(row.iter().map(|x| x / length));
                encoding.spans.push(token.span.clone());
            }
            Ok(encoding)
        };
        batch.iter().map(collect).collect()
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Model").field("name", &self.name).field("dim", &self.dim()).finish_non_exhaustive()
    }
}

fn batches(sequences: &[Sequence]) -> Vec<&[Sequence]> {
    let mut tokens = 0;
    let fills_batch = |sequence: &Sequence| {
        tokens += sequence.tokens.len();
        let full = tokens >= BATCH_TOKENS;
        if full {
            tokens = 0;
        }
        full
    };
    sequences.split_inclusive(fills_batch).collect()
}
