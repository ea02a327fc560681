//! Splitting, encoding and writing texts.

use serde_json::{Map, Value};

use super::ids::{SEPARATOR, delete, passage_id};
use super::{SOURCE_FIELD, TEXT_FIELD, TextIndex};
use crate::error::require;
use crate::{Error, Progress, Result, Stage, Writer, in_pool};

/// About a second of BERT's work for one thread, so that progress shows and a cancellation is heard.
const BATCH_BYTES_PER_THREAD: usize = 2400;

/// A text to add.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    /// Adding an id again replaces all of the earlier text's passages.
    pub id: String,
    /// Of any length.
    pub text: String,
    /// Fields that each of its passages gets.
    pub metadata: Map<String, Value>,
}

impl Text {
    /// A text without metadata.
    pub fn new(id: impl Into<String>, text: impl Into<String>) -> Self {
        Self { id: id.into(), text: text.into(), metadata: Map::new() }
    }

    fn check(&self) -> Result<()> {
        let id = &self.id;
        require!(!id.contains(SEPARATOR), "the id {id:?} holds U+001F, which is kept for the ids of passages");
        for field in [TEXT_FIELD, SOURCE_FIELD] {
            require!(!self.metadata.contains_key(field), "text {id:?}: the field {field:?} is reserved; rename it");
        }
        Ok(())
    }
}

/// What becomes of a long text. Lengths are in tokens, the model's markers included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Length {
    /// It is split into passages of the length that the model was trained for.
    #[default]
    Split,
    /// It is split into passages of at most this length.
    SplitAt(usize),
    /// Only this much of its start is kept, as published benchmarks do.
    Truncate(usize),
}

/// What a call added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Added {
    /// Texts.
    pub texts: usize,
    /// Their passages.
    pub passages: usize,
    /// Texts that took the place of one with the same id.
    pub replaced: usize,
    /// Texts whose end [`Length::Truncate`] left out.
    pub truncated: usize,
}

/// A passage that waits for its batch to fill.
struct Pending {
    number: usize,
    passage: Text,
}

impl TextIndex {
    /// Adds texts, replacing any with the same ids: all or nothing, durable on return, and in bounded memory.
    pub fn add(&self, texts: impl IntoIterator<Item = Text>, length: Length, progress: &Progress) -> Result<Added> {
        let mut writer = self.index.writer(progress.clone())?;
        let added = self.add_to(&mut writer, texts.into_iter().map(Ok::<_, Error>), length, progress)?;
        writer.commit().map(|()| added)
    }

    /// Deletes texts with all their passages, all or nothing, and says how many there were.
    pub fn delete(&self, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<usize> {
        let mut writer = self.index.writer(Progress::default())?;
        let deleted = ids.into_iter().map(|id| delete(&mut writer, id.as_ref()).map(usize::from)).sum::<Result<_>>()?;
        writer.commit().map(|()| deleted)
    }

    /// Like [`TextIndex::add`], from a source that can fail and as part of the caller's transaction. After an error
    /// the writer may hold part of a text, so drop it.
    ///
    /// [`Stage::Embedding`] counts texts, and takes its total from the iterator's size hint.
    pub fn add_to<E: From<Error>>(
        &self,
        writer: &mut Writer,
        texts: impl Iterator<Item = Result<Text, E>>,
        length: Length,
        progress: &Progress,
    ) -> Result<Added, E> {
        let (total, batch_bytes) = (texts.size_hint().0, BATCH_BYTES_PER_THREAD * in_pool(rayon::current_num_threads));
        let (mut added, mut batch, mut bytes) = (Added::default(), Vec::new(), 0);
        progress.report(Stage::Embedding, 0, total)?;
        for text in texts {
            let text = text?;
            text.check()?;
            for (number, passage) in self.passages(&text.text, length)?.into_iter().enumerate() {
                bytes += passage.len() + 1;
                let passage = Text { id: text.id.clone(), text: passage.to_owned(), metadata: text.metadata.clone() };
                batch.push(Pending { number, passage });
                if bytes >= batch_bytes {
                    self.write_batch(writer, std::mem::take(&mut batch), length, &mut added)?;
                    progress.report(Stage::Embedding, added.texts, total)?;
                    bytes = 0;
                }
            }
        }
        self.write_batch(writer, batch, length, &mut added)?;
        progress.report(Stage::Embedding, added.texts, total)?;
        Ok(added)
    }

    fn passages<'a>(&self, text: &'a str, length: Length) -> Result<Vec<&'a str>> {
        let tokens = match length {
            Length::Split => self.model.passage_tokens(),
            Length::SplitAt(tokens) => tokens,
            Length::Truncate(_) => return Ok(vec![text]),
        };
        Ok(self.model.split(text, tokens)?.into_iter().map(|range| &text[range]).collect())
    }

    fn write_batch(&self, writer: &mut Writer, batch: Vec<Pending>, length: Length, added: &mut Added) -> Result<()> {
        let texts: Vec<&str> = batch.iter().map(|pending| pending.passage.text.as_str()).collect();
        let encodings = in_pool(|| match length {
            Length::Truncate(tokens) => self.model.encode_documents_truncated(&texts, tokens),
            _ => self.model.encode_documents(&texts),
        })?;
        for (Pending { number, passage }, encoding) in batch.into_iter().zip(encodings) {
            let Text { id, mut text, mut metadata } = passage;
            if number == 0 {
                added.texts += 1;
                added.replaced += usize::from(delete(writer, &id)?);
            }
            if encoding.truncated {
                // The stored text must tokenize into the stored rows, or the wrong words would be marked.
                text.truncate(encoding.spans.iter().flatten().last().map_or(0, |span| span.end));
                added.truncated += 1;
            }
            metadata.insert(TEXT_FIELD.into(), text.into());
            metadata.insert(SOURCE_FIELD.into(), id.as_str().into());
            writer.add(&passage_id(&id, number), &encoding.vectors, Some(&metadata.into()))?;
            added.passages += 1;
        }
        Ok(())
    }
}
