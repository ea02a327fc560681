//! Divides an array's rows into documents.

use anyhow::{Result, bail, ensure};
use mv_index::limits::MAX_DIM;

use super::Array;
use super::values::Values;
use crate::input::MAX_DOCUMENT_VALUES;
use crate::input::reader::{Document, Documents, Layout, Summary};
use crate::input::record::Record;

pub(in crate::input) struct ArrayDocuments {
    values: Values,
    summary: Summary,
    dim: usize,
    /// The rows stored for every document, unless `doclens` alone says.
    slot: Option<usize>,
    doclens: Option<Vec<usize>>,
    ids: std::vec::IntoIter<String>,
    position: usize,
}

impl ArrayDocuments {
    pub(super) fn new(array: Array, doclens: Option<Vec<usize>>, ids: Option<Vec<String>>) -> Result<ArrayDocuments> {
        ensure!(array.element.is_float(), "vectors must be f16, bf16, f32 or f64, not {:?} values", array.element.kind);
        let (documents, slot, dim, layout) = match (&array.shape[..], &doclens) {
            (&[rows, dim], None) => (rows, Some(1), dim, Layout::OneRowEach),
            (&[rows, dim], Some(doclens)) => {
                let total = doclens.iter().sum::<usize>();
                ensure!(total == rows, "the doclens sum to {total}, but the array has {rows} rows");
                (doclens.len(), None, dim, Layout::Exact)
            }
            (&[documents, slot, dim], None) => (documents, Some(slot), dim, Layout::Padded),
            (&[documents, slot, dim], Some(doclens)) => {
                ensure!(
                    doclens.len() == documents,
                    "{} doclens, but the array has {documents} documents",
                    doclens.len()
                );
                if let Some((rows, document)) = doclens.iter().zip(1u64..).find(|(rows, _)| **rows > slot) {
                    bail!("the doclens give document {document} {rows} rows, but the array has only {slot} for each");
                }
                (documents, Some(slot), dim, Layout::Exact)
            }
            (shape, _) => bail!("expected the shape (rows, dim) or (documents, rows, dim), but found {shape:?}"),
        };
        ensure!((1..=MAX_DIM).contains(&dim), "the vectors have {dim} dimensions; expected 1 to {MAX_DIM}");
        ensure!(slot != Some(0), "the shape {:?} leaves no room for vectors", array.shape);
        let longest = slot.or(doclens.iter().flatten().max().copied()).unwrap_or(0);
        let fits = longest <= MAX_DOCUMENT_VALUES / dim;
        ensure!(fits, "a document of {longest} x {dim} values is over the limit of {MAX_DOCUMENT_VALUES}");
        if let Some(ids) = &ids {
            ensure!(ids.len() == documents, "{documents} documents, but {} ids", ids.len());
        }
        let summary = Summary { documents: Some(documents), dim: Some(dim), layout };
        let ids = ids.unwrap_or_default().into_iter();
        Ok(ArrayDocuments { values: Values::new(array)?, summary, dim, slot, doclens, ids, position: 0 })
    }
}

impl Documents for ArrayDocuments {
    fn summary(&self) -> Summary {
        self.summary
    }

    fn append_next(&mut self, vectors: &mut Vec<f32>) -> Result<Option<Document>> {
        if Some(self.position) == self.summary.documents {
            return Ok(None);
        }
        let rows = self.doclens.as_ref().map(|doclens| doclens[self.position]).or(self.slot).unwrap_or(0);
        let start = vectors.len();
        self.values.append(self.slot.unwrap_or(rows) * self.dim, vectors)?;
        drop_padding(vectors, start, rows * self.dim);
        self.position += 1;
        Ok(Some(Document { rows, dim: Some(self.dim), record: Record { id: self.ids.next(), ..Record::default() } }))
    }
}

/// Keeps `kept` values from `start` on: the first ones, unless only the front of the slot is zeros.
fn drop_padding(vectors: &mut Vec<f32>, start: usize, kept: usize) {
    let slot = &mut vectors[start..];
    let padding = slot.len() - kept;
    let zeros = |values: &[f32]| values.iter().all(|&value| value == 0.0);
    if zeros(&slot[..padding]) && !zeros(&slot[kept..]) {
        slot.copy_within(padding.., 0);
    }
    vectors.truncate(start + kept);
}
