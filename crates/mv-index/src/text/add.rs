//! Splitting, encoding and writing texts.

use serde_json::{Map, Value};

use super::encoder::{Load, bury_if_wordless};
use super::{EncodedText, Length, SOURCE_FIELD, TEXT_FIELD, TextIndex};
use crate::error::require;
use crate::passages::{RESERVED_FIELDS, SEPARATOR, delete, passage_id};
use crate::pooling::Pooled;
use crate::{Error, Progress, Result, Stage, Which, Writer};

/// A text to add.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    /// Adding an id again replaces all of the earlier text's passages.
    pub id: String,
    /// Of any length. A blank one is kept, and matches nothing.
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
        for field in RESERVED_FIELDS {
            require!(!self.metadata.contains_key(field), "text {id:?}: the field {field:?} is reserved; rename it");
        }
        Ok(())
    }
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

impl TextIndex {
    /// Adds texts, replacing any with the same ids: all or nothing, durable on return, and in bounded memory.
    pub fn add(&self, texts: impl IntoIterator<Item = Text>, length: Length, progress: &Progress) -> Result<Added> {
        let mut writer = self.index.writer(progress.clone())?;
        let added = self.add_to(&mut writer, texts.into_iter().map(Ok::<_, Error>), length, progress)?;
        writer.commit().map(|()| added)
    }

    /// Deletes texts with all their passages, all or nothing, and says how many there were.
    pub fn delete(&self, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<usize> {
        let ids: Vec<_> = ids.into_iter().collect();
        self.index.delete_where(Which::Ids(&ids.iter().map(AsRef::as_ref).collect::<Vec<_>>()))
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
        let mut batch = Batch::new(self, length, texts.size_hint().0, progress)?;
        for text in texts {
            let text = text?;
            text.check()?;
            batch.push(writer, &text.id, &text.text, |_| text.metadata.clone())?;
        }
        batch.write(writer)?;
        Ok(batch.added)
    }
}

/// Passages that wait until there are enough to encode together.
pub(super) struct Batch<'a> {
    texts: &'a TextIndex,
    pub length: Length,
    /// How many texts are to come in all; zero if that is unknown.
    total: usize,
    progress: &'a Progress,
    pending: Vec<Pending>,
    load: Load,
    pub added: Added,
}

struct Pending {
    number: usize,
    passage: Text,
}

impl<'a> Batch<'a> {
    pub fn new(texts: &'a TextIndex, length: Length, total: usize, progress: &'a Progress) -> Result<Self> {
        progress.report(Stage::Embedding, 0, total)?;
        Ok(Self { texts, length, total, progress, pending: Vec::new(), load: Load::new(), added: Added::default() })
    }

    /// `fields_at` gives the metadata of the passage that starts at this byte. It is called in order.
    pub fn push(
        &mut self,
        writer: &mut Writer,
        id: &str,
        text: &str,
        mut fields_at: impl FnMut(usize) -> Map<String, Value>,
    ) -> Result<()> {
        for (number, range) in self.length.split(&self.texts.model, text)?.into_iter().enumerate() {
            let metadata = fields_at(range.start);
            let passage = &text[range];
            self.pending.push(Pending { number, passage: Text { id: id.into(), text: passage.into(), metadata } });
            if self.load.is_filled_by(passage) {
                self.write(writer)?;
            }
        }
        Ok(())
    }

    /// Encodes and writes all that is waiting.
    pub fn write(&mut self, writer: &mut Writer) -> Result<()> {
        let encodings = self.encode()?;
        let pooled = self.pool(&encodings)?;
        for ((Pending { number, passage }, encoding), vectors) in self.pending.drain(..).zip(&encodings).zip(pooled) {
            let Text { id, mut text, mut metadata } = passage;
            if number == 0 {
                self.added.texts += 1;
                self.added.replaced += usize::from(delete(writer, &id)?);
            }
            if encoding.truncated {
                // The stored text must tokenize into the stored rows, or the wrong words would be marked.
                text.truncate(encoding.spans.iter().flatten().last().map_or(0, |span| span.end));
                self.added.truncated += 1;
            }
            metadata.insert(TEXT_FIELD.into(), text.into());
            metadata.insert(SOURCE_FIELD.into(), id.as_str().into());
            writer.add_pooled(&passage_id(&id, number), &vectors, Some(&metadata.into()))?;
            self.added.passages += 1;
        }
        self.progress.report(Stage::Embedding, self.added.texts, self.total)
    }

    fn encode(&self) -> Result<Vec<EncodedText>> {
        let model = &self.texts.model;
        let texts: Vec<&str> = self.pending.iter().map(|pending| pending.passage.text.as_str()).collect();
        let mut encodings = self.length.encode(model, &texts)?;
        encodings.iter_mut().for_each(|encoding| bury_if_wordless(encoding, model.dim()));
        Ok(encodings)
    }

    fn pool<'e>(&self, encodings: &'e [EncodedText]) -> Result<Vec<Pooled<'e>>> {
        let TextIndex { index, model, pool_factor } = self.texts;
        let named = self.pending.iter().zip(encodings);
        let documents: Vec<_> = named.map(|(pending, encoding)| (&*pending.passage.id, &*encoding.vectors)).collect();
        Pooled::all(&documents, model.dim(), index.options()?.metric, *pool_factor)
    }
}
