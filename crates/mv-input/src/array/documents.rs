//! Divides an array's rows into documents.

use anyhow::{Result, bail, ensure};

use super::companions::{Companions, Mask};
use super::element::Kind;
use super::stored::Array;
use super::values::Values;
use crate::documents::{Document, Documents, Layout, Summary, UNSIGNED_BYTES};
use crate::options::Options;
use crate::record::Record;

/// The most numbers (vectors times dimensions) that one document may have.
const MAX_DOCUMENT_VALUES: usize = 1 << 30;

pub(crate) struct ArrayDocuments {
    values: Values,
    summary: Summary,
    dim: usize,
    /// The rows stored for every document, unless `doclens` alone says.
    slot: Option<usize>,
    doclens: Option<Vec<usize>>,
    mask: Option<std::vec::IntoIter<bool>>,
    ids: std::vec::IntoIter<String>,
    has_named_ids: bool,
    position: usize,
}

impl ArrayDocuments {
    pub(super) fn new(array: Array, companions: Companions, options: &Options) -> Result<ArrayDocuments> {
        let Companions { mut doclens, mask } = companions;
        if array.element.kind == Kind::Unsigned && array.element.bytes == 1 {
            options.notes.add(UNSIGNED_BYTES.to_owned());
        }
        let (documents, slot, dim, mut layout) = match (&array.shape[..], &doclens) {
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
        ensure!(dim > 0, "the vectors have 0 dimensions");
        ensure!(slot != Some(0), "the shape {:?} leaves no room for vectors", array.shape);
        let longest = slot.or(doclens.iter().flatten().max().copied()).unwrap_or(0);
        let fits = longest.max(1) <= MAX_DOCUMENT_VALUES / dim;
        ensure!(fits, "a document of {longest} x {dim} values is over the limit of {MAX_DOCUMENT_VALUES}");
        if let Some(Mask { shape, .. }) = &mask {
            let rows = &array.shape[..array.shape.len() - 1];
            let fits = shape == rows || shape.strip_suffix(&[1]) == Some(rows);
            ensure!(fits, "the mask has the shape {shape:?}, but the vectors have {:?}", array.shape);
            if array.shape.len() == 3 {
                // The mask says which side the padding is on, which lengths cannot.
                doclens = None;
                layout = Layout::Exact;
            }
        }
        Ok(ArrayDocuments {
            values: Values::new(array)?,
            summary: Summary { documents: Some(documents), dim: Some(dim), layout },
            dim,
            slot,
            doclens,
            mask: mask.map(|mask| mask.keeps.into_iter()),
            ids: Default::default(),
            has_named_ids: false,
            position: 0,
        })
    }

    /// `are_named` if they come from the array that the options name.
    pub(super) fn set_ids(&mut self, ids: Vec<String>, are_named: bool) -> Result<()> {
        let documents = self.summary.documents.unwrap_or(0);
        ensure!(ids.len() == documents, "{documents} documents, but {} ids", ids.len());
        self.ids = ids.into_iter();
        self.has_named_ids = are_named;
        Ok(())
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
        let mask = self.mask.as_mut().map(|mask| mask.take(rows).collect());
        let record = Record { id: self.ids.next(), has_named_id: self.has_named_ids, ..Record::default() };
        Ok(Some(Document { rows, dim: Some(self.dim), mask, record }))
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
