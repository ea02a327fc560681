//! Joins vectors, ids and metadata into batches.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::array::{self, Companions};
use crate::documents::{Document, Documents, Layout, Summary};
use crate::file::{Place, within};
use crate::json_vectors::JsonVectors;
use crate::lists::{read_doclens, read_ids};
use crate::metadata::Metadata;
use crate::options::Options;
use crate::record::Record;
use crate::repeats::SeenIds;
use crate::rows::Format;

const BATCH_VALUES: usize = 1 << 21;
const BATCH_DOCUMENTS: usize = 1 << 14;

/// The files that hold a set of documents, or of queries.
///
/// Vectors and metadata are streamed; ids and lengths are held in memory. An archive's `doclens`, `ids` and
/// `attention_mask` arrays are used, as are the id and other fields of a JSON line or Parquet row.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// A `.npy`, `.npz`, `.safetensors`, `.parquet`, `.jsonl` or `.fvecs` file.
    pub vectors: PathBuf,
    /// How many vectors each document has: `.npy` or text.
    pub doclens: Option<PathBuf>,
    /// Which rows count, as a `.npy` array with the vectors' shape but for their last axis. Zero drops a row.
    pub mask: Option<PathBuf>,
    /// One id per document: text or `.npy`. They replace any in the vectors' file.
    pub ids: Option<PathBuf>,
    /// JSON, a table or Parquet. Its fields are added to any in the vectors' file. If both sides have ids, rows are
    /// joined by id and every document needs one; otherwise by position, and an id column gives the documents theirs.
    pub metadata: Option<PathBuf>,
    /// How to read them.
    pub options: Options,
}

/// Consecutive whole documents. Values are as in the file: non-finite numbers and empty documents are passed on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    /// In every batch or in none.
    pub ids: Option<Vec<String>>,
    /// Row after row, each of `dim` values.
    pub vectors: Vec<f32>,
    /// How many rows each document has.
    pub doclens: Vec<usize>,
    /// Zero only while no vector has been seen and the format does not say.
    pub dim: usize,
    /// One object per document, unless all would be empty.
    pub metadata: Option<Vec<Value>>,
}

impl Source {
    /// Starts a pass over the documents. Counts are compared here if the format knows them, else at the end.
    pub fn open(&self) -> Result<Reader> {
        let companions = Companions {
            doclens: self.doclens.as_deref().map(read_doclens).transpose()?,
            mask: self.mask.as_deref().map(|path| within(path, || array::open_npy(path)?.into_mask())).transpose()?,
        };
        let documents = within(&self.vectors, || self.open_vectors(companions))?;
        let reader = Reader {
            source: self.clone(),
            documents,
            ids: self.ids.as_deref().map(read_ids).transpose()?,
            metadata: self.metadata.as_deref().map(|path| Metadata::open(path, &self.options)).transpose()?,
            seen: SeenIds::new(self.options.repeats),
            has_ids: None,
            position: 0,
            finished: false,
        };
        if let Some(documents) = reader.summary().documents {
            reader.check_ids(documents)?;
        }
        Ok(reader)
    }

    fn open_vectors(&self, companions: Companions) -> Result<Box<dyn Documents>> {
        let Source { vectors: path, options, .. } = self;
        if let Some(documents) = array::open(path, companions, options)? {
            return Ok(Box::new(documents));
        }
        let documents: Box<dyn Documents> = match Format::of(path)? {
            Format::Json => Box::new(JsonVectors::open(path, options)?),
            #[cfg(feature = "parquet")]
            Format::Parquet => Box::new(crate::parquet::ParquetDocuments::open(path, options)?),
            _ => bail!("unknown format; expected .npy, .npz, .safetensors, .parquet, .jsonl, .json or .fvecs"),
        };
        let is_alone = self.doclens.is_none() && self.mask.is_none();
        ensure!(is_alone, "this format has one document per record, so it takes no doclens or mask");
        Ok(documents)
    }
}

/// One pass over a [`Source`], in batches of about 8 MB. It ends at the first error.
pub struct Reader {
    source: Source,
    documents: Box<dyn Documents>,
    ids: Option<Vec<String>>,
    metadata: Option<Metadata>,
    seen: SeenIds,
    has_ids: Option<bool>,
    position: usize,
    finished: bool,
}

impl Reader {
    /// The totals of the whole pass, as far as the format knows them.
    pub fn summary(&self) -> Summary {
        self.documents.summary()
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let mut batch = Batch::default();
        let (mut ids, mut metadata) = (Vec::new(), Vec::new());
        // With room for the document that crosses the line.
        batch.vectors.reserve(BATCH_VALUES + BATCH_VALUES / 8);
        while batch.vectors.len() < BATCH_VALUES && batch.doclens.len() < BATCH_DOCUMENTS {
            let start = batch.vectors.len();
            let Some(document) = self.next_document(&mut batch.vectors)? else {
                self.finished = true;
                self.check_counts(self.position)?;
                break;
            };
            let record = self.join(document.record)?;
            batch.dim = document.dim.unwrap_or(0);
            let kept = document.mask.map(|mask| keep_rows(&mut batch.vectors, start, batch.dim, &mask));
            batch.doclens.push(kept.unwrap_or(document.rows));
            self.check_id(&record, &batch.vectors[start..])?;
            ids.extend(record.id);
            metadata.push(record.fields);
        }
        batch.ids = (!ids.is_empty()).then_some(ids);
        if metadata.iter().any(|fields| !fields.is_empty()) {
            batch.metadata = Some(metadata.into_iter().map(Value::Object).collect());
        }
        Ok((!batch.doclens.is_empty()).then_some(batch))
    }

    fn next_document(&mut self, vectors: &mut Vec<f32>) -> Result<Option<Document>> {
        let document = within(&self.source.vectors, || self.documents.append_next(vectors))?;
        self.position += usize::from(document.is_some());
        Ok(document)
    }

    fn join(&mut self, mut record: Record) -> Result<Record> {
        let index = self.position - 1;
        if let Some(ids) = &self.ids {
            let Some(id) = ids.get(index) else { return self.ran_short() };
            record.id = Some(id.clone());
        }
        if let Some(metadata) = &mut self.metadata
            && !metadata.add_to(&mut record, index)?
        {
            return self.ran_short();
        }
        Ok(record)
    }

    fn check_id(&mut self, record: &Record, vectors: &[f32]) -> Result<()> {
        let has_id = record.id.is_some();
        within(&self.source.vectors, || {
            let (this, first) = if has_id { ("an", "none") } else { ("no", "one") };
            let consistent = *self.has_ids.get_or_insert(has_id) == has_id;
            ensure!(consistent, "document {} has {this} id, but the first has {first}", self.position);
            record.require_named_id(&self.source.options)?;
            self.seen.check(record, bytemuck::cast_slice(vectors), Place::Row(self.position as u64))
        })
    }

    /// Counts the remaining documents, so that the error can give both numbers.
    fn ran_short(&mut self) -> Result<Record> {
        let known = self.summary().documents;
        while known.is_none() && self.next_document(&mut Vec::new())?.is_some() {}
        self.check_counts(known.unwrap_or(self.position)).err().map(Err).context("an input changed while being read")?
    }

    fn check_counts(&self, documents: usize) -> Result<()> {
        self.check_ids(documents)?;
        let rows = self.metadata.as_ref().and_then(Metadata::rows_joined_by_position);
        self.check_count(&self.source.metadata, rows, "rows of metadata", documents)
    }

    fn check_ids(&self, documents: usize) -> Result<()> {
        self.check_count(&self.source.ids, self.ids.as_ref().map(Vec::len), "ids", documents)
    }

    fn check_count(&self, path: &Option<PathBuf>, count: Option<usize>, what: &str, documents: usize) -> Result<()> {
        let (Some(path), Some(count)) = (path, count.filter(|&count| count != documents)) else { return Ok(()) };
        let hint = match self.summary().layout {
            Layout::OneRowEach => " (without doclens, each row is a document)",
            _ => "",
        };
        within(path, || bail!("{count} {what}, but {} has {documents} documents{hint}", self.source.vectors.display()))
    }
}

/// Drops the masked ones of the rows from `start` on, and counts the others.
fn keep_rows(vectors: &mut Vec<f32>, start: usize, dim: usize, mask: &[bool]) -> usize {
    let mut kept = 0;
    for row in (0..mask.len()).filter(|row| mask[*row]) {
        let from = start + row * dim;
        vectors.copy_within(from..from + dim, start + kept * dim);
        kept += 1;
    }
    vectors.truncate(start + kept * dim);
    kept
}

impl Iterator for Reader {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        if self.finished {
            return None;
        }
        self.next_batch().inspect_err(|_| self.finished = true).transpose()
    }
}
