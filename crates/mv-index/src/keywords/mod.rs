//! Keyword search by BM25, alone or together with vectors. It needs no model, only documents with texts.
//!
//! ```
//! use mv_index::{Document, Index, IndexOptions, Keywords, SearchOptions};
//!
//! # let folder = tempfile::tempdir()?;
//! let index = Index::create(folder.path(), IndexOptions::new(2))?;
//! index.add([
//!     Document::new("pump", vec![1.0, 0.0]).with_text("The pump stops with error E4012.")?,
//!     Document::new("valve", vec![0.0, 1.0]).with_text("The valve leaks.")?,
//! ])?;
//!
//! let options = SearchOptions { keywords: Some(Keywords::new("e4012")), ..SearchOptions::top(10) };
//! let by_words = index.search(&[], &options)?;
//! assert_eq!((by_words.len(), by_words[0].text()), (1, Some("The pump stops with error E4012.")));
//! let by_both = index.search(&[0.0, 1.0], &options)?;
//! assert_eq!((by_both.len(), &*by_both[0].id), (2, "pump"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod asked;
mod bm25;
mod calls;
mod inverted;
mod statistics;
mod words;

pub use asked::highlights;
pub(crate) use bm25::{Bm25, Lookup};
pub(crate) use calls::require_one_each;
pub(crate) use inverted::{Inverted, Inverter};
pub use statistics::KeywordStatistics;
#[cfg(feature = "text")]
pub(crate) use words::{Side, folded_words};

use crate::Result;
use crate::error::require;
use crate::limits::{MAX_KEYWORD_BYTES, MAX_MAGNITUDE};

/// The words of a search; see [`SearchOptions::keywords`](crate::SearchOptions::keywords).
#[derive(Clone, Copy, Debug)]
pub struct Keywords<'a> {
    /// Any text. A document matches if it holds one of its words.
    pub text: &'a str,
    /// How much BM25 counts where USim counts 1, each in standard deviations over all documents.
    pub weight: f32,
    /// In place of the index's own, where it is one of several shards.
    pub statistics: Option<&'a KeywordStatistics>,
}

impl<'a> Keywords<'a> {
    /// Rankings are about as good from half of this to twice as much.
    pub const DEFAULT_WEIGHT: f32 = 0.1;

    /// With the default weight.
    pub fn new(text: &'a str) -> Self {
        Self { text, weight: Self::DEFAULT_WEIGHT, statistics: None }
    }

    /// Refuses what a search would, for a caller that wants to know sooner.
    pub fn validate(&self) -> Result<()> {
        let (bytes, weight) = (self.text.len(), self.weight);
        require!(bytes <= MAX_KEYWORD_BYTES, "the keywords take {bytes} bytes, and the limit is {MAX_KEYWORD_BYTES}");
        require!(
            (0.0..=MAX_MAGNITUDE).contains(&weight),
            "the keywords' weight must be from 0 to {MAX_MAGNITUDE:e}, not {weight}"
        );
        Ok(())
    }
}
