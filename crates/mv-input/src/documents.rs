//! What each format of vectors gives the reader.

use anyhow::{Result, ensure};

use crate::record::Record;

/// The note for vectors of this type, which is how packed bits are saved too.
pub(crate) const UNSIGNED_BYTES: &str = "uint8 vectors are read as the numbers 0 to 255; if they are packed bits, save \
    np.unpackbits(vectors, axis=-1).astype(np.int8) * 2 - 1";

/// How the vectors were divided into documents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// The input gives each document's length, and there is no padding.
    #[default]
    Exact,
    /// A 3-D array without lengths: all-zero rows may be padding, and are still there.
    Padded,
    /// A 2-D array without lengths: each row was taken as a document.
    OneRowEach,
}

/// What is known before the vectors are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// How many documents the batches will hold.
    pub documents: Option<usize>,
    /// The vectors' dimension.
    pub dim: Option<usize>,
    /// How the vectors are divided.
    pub layout: Layout,
}

pub(crate) struct Document {
    pub rows: usize,
    pub dim: Option<usize>,
    /// Which of the rows count.
    pub mask: Option<Vec<bool>>,
    pub record: Record,
}

impl Document {
    /// A document of a format with fields, one of which may be its mask.
    pub fn of_record(rows: usize, dim: Option<usize>, mut record: Record) -> Document {
        Document { rows, dim, mask: record.take_mask(rows), record }
    }
}

/// One format's documents, in order.
pub(crate) trait Documents: Send {
    fn summary(&self) -> Summary;
    /// Appends the next document's rows to `vectors`.
    fn append_next(&mut self, vectors: &mut Vec<f32>) -> Result<Option<Document>>;
}

/// Lets the first vector settle `dim`, and holds the others to it.
pub(crate) fn same_dim(dim: &mut Option<usize>, found: usize) -> Result<()> {
    ensure!(found > 0, "a vector has no dimensions");
    let expected = *dim.get_or_insert(found);
    ensure!(found == expected, "a vector has {found} dimensions, but earlier ones have {expected}");
    Ok(())
}

pub(crate) fn length(value: f64) -> Result<usize> {
    ensure!(
        value == f64::from(value as u32),
        "{value} is not a length: expected a whole number from 0 to {}",
        u32::MAX
    );
    Ok(value as usize)
}
