//! Parquet, through Arrow's reader, which knows the types that the writer had: tensors, times, decimals.

mod cells;
mod vectors;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anyhow::{Context, Result, bail};
use arrow_array::RecordBatch;
use arrow_schema::Field;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::basic::LogicalType;
use serde_json::Value;
use vectors::VectorColumn;

use crate::documents::{Document, Documents, Summary, same_dim};
use crate::file::{self, Place, Stream, listed, shown};
use crate::names;
use crate::options::Options;
use crate::record::{Fields, Record, Row};

/// About how many bytes of rows are decoded at a time.
const BATCH_BYTES: usize = 4 << 20;
const MAX_BATCH_ROWS: usize = 1024;

type Builder = ParquetRecordBatchReaderBuilder<std::fs::File>;

fn builder(path: &Path) -> Result<Builder> {
    match Builder::try_new(file::open(path)?) {
        Err(error) if error.to_string().contains("Utf8Error") => {
            bail!("its column types hold pickled data, as Ray 2.49 to 2.54 wrote; write it again with a later Ray")
        }
        builder => Ok(builder?),
    }
}

/// A file's rows, one at a time.
struct Rows {
    batches: ParquetRecordBatchReader,
    batch: Option<RecordBatch>,
    /// The next row of `batch`.
    next: usize,
    position: u64,
    uuids: Vec<String>,
    vectors: Option<String>,
}

impl Rows {
    /// Reads the column of `vectors`, and those that make sense as metadata.
    fn open(builder: Builder, vectors: Option<&str>, options: &Options) -> Result<Rows> {
        let is_read = |field: &Field| {
            let name = field.name();
            let is_key = Some(&**name) == vectors || names::is_id(name, options) || names::is_text(name, options);
            is_key || !cells::holds_raw_bytes(field.data_type()) && !vectors::holds_matrices(field)
        };
        let fields = builder.schema().fields().clone();
        let left_out: Vec<&str> = fields.iter().filter(|field| !is_read(field)).map(|field| &**field.name()).collect();
        if !left_out.is_empty() {
            options.notes.add(format!("columns of raw bytes or other vectors are left out: {}", listed(&left_out)));
        }
        let roots = (0..fields.len()).filter(|at| is_read(&fields[*at]));
        let projection = ProjectionMask::roots(builder.parquet_schema(), roots);
        let leaves = builder.parquet_schema().columns().iter();
        let uuids = leaves.filter(|leaf| leaf.logical_type_ref() == Some(&LogicalType::Uuid));
        let uuids = uuids.map(|leaf| leaf.path().parts()[0].clone()).collect();
        let groups = builder.metadata().row_groups().iter();
        let row_bytes = groups.map(|group| group.total_byte_size() / group.num_rows().max(1)).max().unwrap_or(0);
        let batch_rows = (BATCH_BYTES / row_bytes.max(1) as usize).clamp(1, MAX_BATCH_ROWS);
        let batches = builder.with_projection(projection).with_batch_size(batch_rows).build()?;
        Ok(Rows { batches, batch: None, next: 0, position: 0, uuids, vectors: vectors.map(str::to_owned) })
    }

    /// Gives `read` the next row's batch, its place in that, and its fields but for the vectors.
    fn with_next<T>(&mut self, read: impl FnOnce(&RecordBatch, usize, Fields) -> Result<T>) -> Result<Option<T>> {
        self.position += 1;
        let place = self.place();
        let next = guarded(|| {
            while self.batch.as_ref().is_none_or(|batch| self.next == batch.num_rows()) {
                let Some(batch) = self.batches.next().transpose()? else { return Ok(None) };
                self.batch = Some(batch);
                self.next = 0;
            }
            let Some(batch) = &self.batch else { return Ok(None) };
            let row = self.next;
            self.next += 1;
            read(batch, row, self.fields(batch, row)?).map(Some)
        });
        next.context(place)
    }

    fn place(&self) -> Place {
        Place::Row(self.position)
    }

    fn fields(&self, batch: &RecordBatch, row: usize) -> Result<Fields> {
        let mut fields = Fields::new();
        for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            let name = field.name();
            if Some(name) == self.vectors.as_ref() {
                continue;
            }
            let uuid = if self.uuids.contains(name) { cells::uuid(column, row) } else { None };
            let value = uuid.map_or_else(|| cells::value(column, row), |uuid| Ok(Value::String(uuid)));
            fields.insert(name.clone(), value.with_context(|| format!("column {}", shown(name)))?);
        }
        Ok(fields)
    }
}

pub(crate) fn read_rows(path: &Path, options: &Options) -> Result<Stream<Row>> {
    let mut rows = guarded(|| Rows::open(builder(path)?, None, options))?;
    Ok(Box::new(std::iter::from_fn(move || {
        let fields = rows.with_next(|_, _, fields| Ok(fields)).transpose()?;
        Some(fields.map(|fields| Row { place: rows.place(), fields }))
    })))
}

/// One document for each row.
pub(crate) struct ParquetDocuments {
    rows: Rows,
    column: VectorColumn,
    options: Options,
    documents: usize,
    dim: Option<usize>,
}

impl ParquetDocuments {
    pub fn open(path: &Path, options: &Options) -> Result<ParquetDocuments> {
        guarded(|| {
            let builder = builder(path)?;
            let column = VectorColumn::find(builder.schema(), options)?;
            Ok(ParquetDocuments {
                documents: builder.metadata().file_metadata().num_rows().try_into()?,
                rows: Rows::open(builder, Some(&column.name), options)?,
                column,
                options: options.clone(),
                dim: None,
            })
        })
    }
}

impl Documents for ParquetDocuments {
    fn summary(&self) -> Summary {
        Summary { documents: Some(self.documents), dim: None, layout: self.column.layout() }
    }

    fn append_next(&mut self, vectors: &mut Vec<f32>) -> Result<Option<Document>> {
        self.rows.with_next(|batch, row, fields| {
            let dims = self.column.append(batch, row, vectors)?;
            dims.iter().try_for_each(|dim| same_dim(&mut self.dim, *dim))?;
            Ok(Document::of_record(dims.len(), self.dim, Record::new(fields, &self.options)?))
        })
    }
}

/// The `parquet` crate asserts on some damaged files and unusual schemas.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read))
        .ok()
        .context("the file is damaged, or has a column type that cannot be read")?
}
