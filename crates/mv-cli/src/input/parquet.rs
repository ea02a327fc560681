//! Parquet with one document per row: a list of vectors, or one vector. The other columns give the id and metadata.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use half::f16;
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{DataType, FixedLenByteArray};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::reader::RowIter;
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type};

use super::file;
use super::reader::{Document, Documents, Summary, same_dim};
use super::record::{Record, vectors_name};

pub(super) struct ParquetDocuments {
    file: SerializedFileReader<std::fs::File>,
    /// The vectors' leaf column, read directly: the row interface would box every number.
    column: usize,
    depth: i16,
    group: Option<ColumnReader>,
    next_group: usize,
    others: RowIter<'static>,
    documents: usize,
    position: usize,
    dim: Option<usize>,
}

impl ParquetDocuments {
    pub fn open(path: &Path, key: Option<&str>) -> Result<ParquetDocuments> {
        guarded(|| {
            let file = SerializedFileReader::new(file::open(path)?)?;
            let schema = file.metadata().file_metadata().schema_descr();
            let name_of = |leaf: &usize| schema.get_column_root(*leaf).name();
            let lists: Vec<_> = (0..schema.num_columns()).filter(|&leaf| is_float_list(&schema.column(leaf))).collect();
            let name = vectors_name(key, &lists.iter().map(name_of).collect::<Vec<_>>())?;
            let [column] = (0..schema.num_columns()).filter(|leaf| name_of(leaf) == name).collect::<Vec<_>>()[..]
            else {
                bail!("column {} is a struct, not a list of numbers", file::shown(&name));
            };
            let others = RowIter::from_file_into(Box::new(SerializedFileReader::new(file::open(path)?)?));
            Ok(ParquetDocuments {
                others: others.project(Some(metadata_columns(schema, column)?))?,
                depth: schema.column(column).max_rep_level(),
                documents: file.metadata().file_metadata().num_rows().try_into()?,
                file,
                column,
                group: None,
                next_group: 0,
                position: 0,
                dim: None,
            })
        })
    }

    fn read_row(&mut self, vectors: &mut Vec<f32>) -> Result<Document> {
        let start = vectors.len();
        let levels = self.read_values(vectors)?;
        let values = vectors.len() - start;
        let mut rows = 0;
        // A null or empty list has one level and no value.
        if values > 0 || levels.len() > 1 {
            ensure!(values == levels.len(), "the vectors contain a null or an empty vector");
            for vector in levels.chunk_by(|_, &level| level == self.depth) {
                same_dim(&mut self.dim, vector.len())?;
                rows += 1;
            }
        }
        let cells = self.others.next().context("the file ends early")??.into_columns();
        let record = Record::new(cells.into_iter().map(|(name, cell)| (name, cell.to_json_value())).collect())?;
        Ok(Document { rows, dim: self.dim, record })
    }

    /// Appends one row's numbers, and returns their repetition levels.
    fn read_values(&mut self, vectors: &mut Vec<f32>) -> Result<Vec<i16>> {
        let half =
            |bytes: &FixedLenByteArray| bytes.data().try_into().map_or(f32::NAN, |b| f16::from_le_bytes(b).into());
        loop {
            let levels = match &mut self.group {
                Some(ColumnReader::FloatColumnReader(reader)) => read_record(reader, vectors, |value| *value)?,
                Some(ColumnReader::DoubleColumnReader(reader)) => read_record(reader, vectors, |value| *value as f32)?,
                Some(ColumnReader::FixedLenByteArrayColumnReader(reader)) => read_record(reader, vectors, half)?,
                _ => Vec::new(),
            };
            if !levels.is_empty() {
                return Ok(levels);
            }
            ensure!(self.next_group < self.file.num_row_groups(), "the file ends early");
            self.group = Some(self.file.get_row_group(self.next_group)?.get_column_reader(self.column)?);
            self.next_group += 1;
        }
    }
}

impl Documents for ParquetDocuments {
    fn summary(&self) -> Summary {
        Summary { documents: Some(self.documents), ..Summary::default() }
    }

    fn append_next(&mut self, vectors: &mut Vec<f32>) -> Result<Option<Document>> {
        if self.position == self.documents {
            return Ok(None);
        }
        self.position += 1;
        guarded(|| self.read_row(vectors)).map(Some).with_context(|| format!("row {}", self.position))
    }
}

fn read_record<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    vectors: &mut Vec<f32>,
    convert: impl Fn(&T::T) -> f32,
) -> Result<Vec<i16>> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    reader.read_records(1, Some(&mut Vec::new()), Some(&mut levels), &mut values)?;
    vectors.extend(values.iter().map(convert));
    Ok(levels)
}

fn is_float_list(leaf: &ColumnDescriptor) -> bool {
    let float = matches!(leaf.physical_type(), Physical::FLOAT | Physical::DOUBLE)
        || leaf.logical_type_ref() == Some(&LogicalType::Float16);
    float && matches!(leaf.max_rep_level(), 1 | 2)
}

/// Every column but the vectors, other lists of vectors, and raw bytes such as images.
fn metadata_columns(schema: &SchemaDescriptor, vectors: usize) -> Result<Type> {
    let mut roots: Vec<_> = schema.root_schema().get_fields().iter().map(Some).collect();
    for (index, leaf) in schema.columns().iter().enumerate() {
        let raw = leaf.physical_type() == Physical::BYTE_ARRAY && leaf.converted_type() == ConvertedType::NONE;
        if index == vectors || raw || (is_float_list(leaf) && leaf.max_rep_level() == 2) {
            roots[schema.get_column_root_idx(index)] = None;
        }
    }
    Ok(Type::group_type_builder(schema.name())
        .with_fields(roots.into_iter().flatten().map(Arc::clone).collect())
        .build()?)
}

/// The `parquet` crate asserts on some damaged files and unusual schemas.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read))
        .ok()
        .context("the file is damaged, or has a column type that cannot be read")?
}
