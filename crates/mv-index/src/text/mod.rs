//! Texts in and passages out, through a ColBERT checkpoint. It needs the feature `text`.
//!
//! Each passage is one document of the index. A text's first passage has the text's id, and later ones have that id,
//! the control character U+001F and their number. Their metadata holds the text's own fields, and [`TEXT_FIELD`] and
//! [`SOURCE_FIELD`]; for a text from a file also [`FILE_FIELD`]. [`sync`] keeps an index in step with a folder.
//! [`encode_documents`], [`encode_queries`] and [`rerank`] need no index.
//!
//! ```no_run
//! use mv_index::text::{Length, Per, Text, TextIndex, load_model};
//! use mv_index::{IndexOptions, Progress, SearchOptions};
//!
//! let progress = Progress::default();
//! let model = load_model("colbert-ir/colbertv2.0", &progress)?;
//! let options = IndexOptions::new(model.dim());
//! let texts = TextIndex::create("notes", model, options)?;
//! texts.add([Text::new("bread", "Bread rises when yeast turns sugar into gas.")], Length::default(), &progress)?;
//!
//! let query = texts.encode_query("why does dough rise?")?;
//! for hit in texts.search(&query, &SearchOptions::top(3), Per::Text)? {
//!     println!("{}: {} {:?}", hit.id, hit.text, texts.highlights(&query, &hit)?);
//! }
//! # Ok::<(), mv_index::Error>(())
//! ```

mod add;
mod encoder;
mod files;
mod length;
mod marks;
mod model;
mod question;
mod rerank;

use std::path::Path;
use std::sync::Arc;

pub use add::{Added, Text};
pub use encoder::{encode_documents, encode_queries, truncation_note};
pub use files::{Folder, Reason, Selection, Skipped, SyncOptions, Synced, sync};
pub use length::Length;
pub use model::{load_model, load_model_with};
pub use mv_encode::{Cache, Encoding as EncodedText, LoadOptions, Model, Precision};
pub use question::Question;
pub use rerank::{Ranked, rerank};

pub use crate::passages::{Location, Marks, Per, TextHit, best_texts, delete, passage_ids, search};
pub use crate::{FILE_FIELD, SOURCE_FIELD, TEXT_FIELD};
use crate::{Index, IndexOptions, Progress, Result};

/// An index, and the model that makes its vectors. Clones share both.
#[derive(Clone, Debug)]
pub struct TextIndex {
    index: Index,
    model: Arc<Model>,
    pool_factor: usize,
}

impl TextIndex {
    /// Makes an empty index that remembers the model: see [`IndexOptions::for_model`].
    pub fn create(path: impl AsRef<Path>, model: Arc<Model>, options: IndexOptions) -> Result<Self> {
        Ok(Self { index: Index::create(path, options.for_model(&model))?, model, pool_factor: 1 })
    }

    /// Loads the model that the index remembers.
    pub fn open(index: Index, progress: &Progress) -> Result<Self> {
        Self::open_with(index, &LoadOptions::default(), progress)
    }

    /// Like [`TextIndex::open`], with options. Any precision suits any index.
    pub fn open_with(index: Index, options: &LoadOptions, progress: &Progress) -> Result<Self> {
        let model = load_model_with(index.options()?.model_to_load()?, options, progress)?;
        Self::with_model(index, model)
    }

    /// Uses a loaded model. If the index remembers one, it must have the same [identity](Model::identity).
    pub fn with_model(index: Index, model: Arc<Model>) -> Result<Self> {
        index.options()?.require_model(&model)?;
        Ok(Self { index, model, pool_factor: 1 })
    }

    /// The same, but [pooling](crate::pooling) each passage that it adds to about one vector in `factor`.
    pub fn with_pool_factor(self, factor: usize) -> Self {
        Self { pool_factor: factor, ..self }
    }

    /// The same on [`Index::pinned`].
    pub fn pinned(&self) -> Result<Self> {
        Ok(Self { index: self.index.pinned()?, ..self.clone() })
    }

    /// The index, whose documents are the passages.
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// The model.
    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }
}
