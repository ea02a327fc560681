//! Texts in and passages out, through a ColBERT checkpoint. It needs the feature `text`.
//!
//! Each passage is one document of the index. A text's first passage has the text's id, and later ones have that id,
//! the control character U+001F and their number. Their metadata holds the text's own fields, and [`TEXT_FIELD`] and
//! [`SOURCE_FIELD`]; for a text from a file also [`FILE_FIELD`]. [`sync`] keeps an index in step with a folder.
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
mod files;
mod ids;
mod marks;
mod question;
mod search;

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

pub use add::{Added, Length, Text};
pub use files::{Folder, Reason, Selection, Skipped, SyncOptions, Synced, sync};
pub use ids::{delete, passage_ids};
pub use marks::{Location, Marks};
pub use mv_encode::{Encoding as EncodedText, Model};
pub use question::Question;
pub use search::{Per, TextHit, complete, search};

use crate::error::require;
use crate::{Error, Index, IndexOptions, Progress, Result, Stage};

/// The metadata field that holds a passage's text.
pub const TEXT_FIELD: &str = "_text";
/// The metadata field that holds the id of the text that a passage is from.
pub const SOURCE_FIELD: &str = "_text_id";
/// The metadata field that says which file a passage is from, and where in it.
pub const FILE_FIELD: &str = "_text_file";

/// Loads a checkpoint from a folder or from the hub, and reports downloads as [`Stage::Downloading`].
pub fn load_model(name_or_folder: impl AsRef<Path>, progress: &Progress) -> Result<Arc<Model>> {
    let report = |download: mv_encode::Download| {
        let reported =
            progress.report(Stage::Downloading, download.received as usize, download.total.unwrap_or(0) as usize);
        if reported.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    match Model::load_with_progress(name_or_folder, report) {
        Err(mv_encode::Error::Cancelled) => Err(Error::Cancelled),
        loaded => Ok(Arc::new(loaded?)),
    }
}

/// An index, and the model that makes its vectors. Clones share both.
#[derive(Clone, Debug)]
pub struct TextIndex {
    index: Index,
    model: Arc<Model>,
    pool_factor: usize,
}

impl TextIndex {
    /// Makes an empty index that remembers the model, whose dimension and name replace those in `options`.
    pub fn create(path: impl AsRef<Path>, model: Arc<Model>, options: IndexOptions) -> Result<Self> {
        let options = IndexOptions { dim: model.dim(), model: Some(model.name().to_owned()), ..options };
        Ok(Self { index: Index::create(path, options)?, model, pool_factor: 1 })
    }

    /// Loads the model that the index remembers.
    pub fn open(index: Index, progress: &Progress) -> Result<Self> {
        let unnamed = "the index was built from vectors, so it takes no text unless you give the model that made them";
        let name = index.options()?.model.ok_or_else(|| Error::Invalid(unnamed.into()))?;
        require!(!has_moved(&name), "the index's model is no longer at {name:?}; give its new folder as the model");
        Self::with_model(index, load_model(name, progress)?)
    }

    /// Uses a loaded model. It must be the one that the index remembers, unless there is none or its folder has moved.
    pub fn with_model(index: Index, model: Arc<Model>) -> Result<Self> {
        if let Some(name) = index.options()?.model {
            require!(name == model.name() || has_moved(&name), "the index's model is {name:?}, not {:?}", model.name());
        }
        require!(
            model.dim() == index.dim(),
            "the model makes vectors of dimension {}, but the index has dimension {}",
            model.dim(),
            index.dim()
        );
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

fn has_moved(model: &str) -> bool {
    Path::new(model).is_absolute() && !Path::new(model).exists()
}
