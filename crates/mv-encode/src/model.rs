use std::ops::{ControlFlow, Range};
use std::path::Path;

use rayon::prelude::*;

use crate::bert::{Bert, Config, Sequence};
use crate::checkpoint::{Checkpoint, Download};
use crate::layers::Linear;
use crate::recipe::{Frame, Layout, Recipe};
use crate::tokenizer::{Token, Tokenizer, Word};
use crate::weights::Weights;
use crate::{Error, Result, passages};

/// Room for the markers and for the longest run of tokens that one character can become.
const MIN_TOKENS: usize = 8;
/// Enough rows to pay for reading the weights, and few enough for the activations to stay in the cache.
const BATCH_TOKENS: usize = 512;

/// One text's vectors.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Encoding {
    /// Rows of [`Model::dim`] numbers, each of unit length.
    pub vectors: Vec<f32>,
    /// For each row, the bytes of the text that it stands for; `None` for a marker or a query's `[MASK]`.
    pub spans: Vec<Option<Range<usize>>>,
    /// Whether the end of the text was left out, by a call that truncates.
    pub truncated: bool,
}

/// A ColBERT checkpoint, ready to encode. It can be shared between threads.
///
/// Encoding runs on the current Rayon pool: inside `ThreadPool::install`, the global pool is never started.
/// Every length in tokens includes the markers.
pub struct Model {
    name: String,
    tokenizer: Tokenizer,
    recipe: Recipe,
    bert: Bert,
    projections: Vec<Linear>,
}

impl Model {
    /// Loads a folder or, if there is none of that name, `owner/model` or `owner/model@revision` from the hub.
    pub fn load(name_or_folder: impl AsRef<Path>) -> Result<Self> {
        Self::load_with_progress(name_or_folder, |_| ControlFlow::Continue(()))
    }

    /// Like [`Model::load`], and reports downloads to `progress`, which can break to cancel them.
    pub fn load_with_progress(
        name_or_folder: impl AsRef<Path>,
        progress: impl Fn(Download) -> ControlFlow<()>,
    ) -> Result<Self> {
        // The small files come first, so that most refusals cost no large download.
        let checkpoint = Checkpoint::open(name_or_folder.as_ref(), &progress)?;
        let config = Config::load(&checkpoint)?;
        let max_tokens = config.max_position_embeddings;
        if max_tokens < MIN_TOKENS {
            return Err(Error::Unsupported(format!("it reads only {max_tokens} tokens")));
        }
        let layout = Layout::detect(&checkpoint)?;
        let tokenizer = Tokenizer::load(&checkpoint, config.vocab_size)?;
        let recipe = Recipe::load(&checkpoint, &layout, &tokenizer, max_tokens)?;
        let weights = Weights::open(checkpoint.require("model.safetensors")?)?;
        let projections = layout.projections(&checkpoint, &weights, config.hidden_size.get())?;
        let bert = Bert::load(&config, &weights)?;
        Ok(Self { name: checkpoint.name, tokenizer, recipe, bert, projections })
    }

    /// A name that loads this same model again: an absolute folder, or `owner/model@commit`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of dimensions of each vector.
    pub fn dim(&self) -> usize {
        self.projections[self.projections.len() - 1].outputs()
    }

    /// The most tokens that one text can have.
    pub fn max_tokens(&self) -> usize {
        self.bert.max_tokens()
    }

    /// The document length that the model was trained for (180 unless it says), and so a good one for [`Model::split`].
    pub fn passage_tokens(&self) -> usize {
        self.recipe.document_length.max(MIN_TOKENS)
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
        Ok(passages::split(&self.tokenizer, text, self.check_length(max_tokens)? - self.recipe.document.markers()))
    }

    /// For each row that [`Model::encode_documents`] would give, the bytes of the whole word that it is part of; `None`
    /// for a marker. This only tokenizes, so it is quick.
    pub fn document_words(&self, text: &str) -> Vec<Option<Range<usize>>> {
        let frame = &self.recipe.document;
        let widened =
            |Word { span, tokens }| tokens.into_iter().map(move |token| Token { span: Some(span.clone()), ..token });
        let tokens = self.tokenizer.words(text).flat_map(widened).collect();
        frame.wrap(tokens).tokens.into_iter().filter(|token| frame.keeps(token)).map(|token| token.span).collect()
    }

    fn check_length(&self, given: usize) -> Result<usize> {
        let (min, max) = (MIN_TOKENS, self.max_tokens());
        if (min..=max).contains(&given) { Ok(given) } else { Err(Error::Length { given, min, max }) }
    }

    fn encode(&self, texts: &[impl AsRef<str>], frame: &Frame, cut_at: Option<usize>) -> Result<Vec<Encoding>> {
        let limit = cut_at.unwrap_or(self.max_tokens());
        let (mut sequences, mut truncated) = (Vec::new(), Vec::new());
        for (index, text) in texts.iter().enumerate() {
            let mut rest = self.tokenizer.words(text.as_ref()).flat_map(|word| word.tokens);
            sequences.push(frame.wrap(rest.by_ref().take(limit - frame.markers()).collect()));
            let is_longer = rest.next().is_some();
            if is_longer && cut_at.is_none() {
                return Err(Error::TooLong { index, tokens: limit + 1 + rest.count(), limit });
            }
            truncated.push(is_longer);
        }
        let mut encodings = Vec::with_capacity(texts.len());
        // One batch per thread at a time bounds the memory. A thread that finishes early helps with the others'.
        for round in batches(&sequences).chunks(rayon::current_num_threads()) {
            let done: Vec<_> = round.par_iter().map(|batch| self.encode_batch(batch, frame)).collect::<Result<_>>()?;
            encodings.extend(done.into_iter().flatten());
        }
        encodings.iter_mut().zip(truncated).for_each(|(encoding, truncated)| encoding.truncated = truncated);
        Ok(encodings)
    }

    fn encode_batch(&self, batch: &[Sequence], frame: &Frame) -> Result<Vec<Encoding>> {
        let mut rows = self.bert.forward(batch);
        for projection in &self.projections {
            projection.apply(&std::mem::take(&mut rows), &mut rows);
        }
        let mut rows = rows.chunks_exact(self.dim());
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
