//! Encoding without an index: on all cores, with progress, and for texts of any length.

use std::ops::Range;

use super::{EncodedText, Length, Model};
use crate::{Progress, Result, Stage, in_pool};

/// Under a second of BERT's work for one thread, so that progress shows and a cancellation is heard.
const BYTES_PER_THREAD: usize = 12_000;
/// What a text costs beyond its bytes: its markers, and a query's expansion.
const BYTES_PER_TEXT: usize = 100;

/// Counts texts until they are enough to encode together.
pub(super) struct Load {
    bytes: usize,
    full_bytes: usize,
}

impl Load {
    pub fn new() -> Self {
        Self { bytes: 0, full_bytes: BYTES_PER_THREAD * in_pool(rayon::current_num_threads) }
    }

    /// Says whether this text completes a batch, after which the count starts again.
    pub fn is_filled_by(&mut self, text: &str) -> bool {
        self.bytes += text.len() + BYTES_PER_TEXT;
        let is_full = self.bytes >= self.full_bytes;
        if is_full {
            self.bytes = 0;
        }
        is_full
    }
}

/// One passage of one of several texts.
pub(super) struct Passage {
    /// The text's place among the texts.
    pub text: usize,
    /// Its own place among that text's passages.
    pub number: usize,
    pub bytes: Range<usize>,
}

/// Hands each passage of each text to `take`, in order. Only one batch's vectors are held at a time.
pub(super) fn for_each_passage(
    model: &Model,
    texts: &[impl AsRef<str>],
    length: Length,
    progress: &Progress,
    mut take: impl FnMut(&Passage, EncodedText) -> Result<()>,
) -> Result<()> {
    let mut passages = Vec::new();
    for (position, text) in texts.iter().enumerate() {
        let ranges = length.split(model, text.as_ref())?.into_iter().enumerate();
        passages.extend(ranges.map(|(number, bytes)| Passage { text: position, number, bytes }));
    }
    let words = |passage: &Passage| &texts[passage.text].as_ref()[passage.bytes.clone()];
    let mut load = Load::new();
    for batch in passages.split_inclusive(|passage| load.is_filled_by(words(passage))) {
        progress.report(Stage::Embedding, batch[0].text, texts.len())?;
        let encodings = length.encode(model, &batch.iter().map(words).collect::<Vec<_>>())?;
        batch.iter().zip(encodings).try_for_each(|(passage, encoding)| take(passage, encoding))?;
    }
    Ok(())
}

/// The vectors of each document. Those of a long one's passages follow each other, so that nothing of it is lost.
pub fn encode_documents(
    model: &Model,
    texts: &[impl AsRef<str>],
    length: Length,
    progress: &Progress,
) -> Result<Vec<Vec<f32>>> {
    let mut documents = vec![Vec::new(); texts.len()];
    for_each_passage(model, texts, length, progress, |passage, encoding| {
        documents[passage.text].extend(encoding.vectors);
        Ok(())
    })?;
    Ok(documents)
}

/// The vectors of each query. A blank one has none. One that is too long for the model has those of its start, and is
/// [`truncated`](EncodedText::truncated).
pub fn encode_queries(
    model: &Model,
    texts: &[impl AsRef<str> + Sync],
    progress: &Progress,
) -> Result<Vec<EncodedText>> {
    let mut encodings = Vec::with_capacity(texts.len());
    let mut load = Load::new();
    for batch in texts.split_inclusive(|text| load.is_filled_by(text.as_ref())) {
        progress.report(Stage::Embedding, encodings.len(), texts.len())?;
        encodings.extend(in_pool(|| model.encode_queries_truncated(batch))?);
    }
    Ok(encodings)
}

/// What to tell the user if some of these queries were too long for the model.
pub fn truncation_note<'a>(model: &Model, queries: impl ExactSizeIterator<Item = &'a EncodedText>) -> Option<String> {
    let (all, limit) = (queries.len(), model.max_tokens());
    let cut = queries.filter(|query| query.truncated).count();
    (cut > 0).then(|| format!("{cut} of {all} queries had to be cut at the model's {limit} tokens"))
}

/// The markers of a passage without words are near every query. Turned around, the first is far from all.
pub(super) fn bury_if_wordless(encoding: &mut EncodedText, dim: usize) {
    if encoding.spans.iter().all(Option::is_none) {
        encoding.vectors = encoding.vectors.iter().take(dim).map(|x| -x).collect();
    }
}
