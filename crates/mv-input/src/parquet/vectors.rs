//! A column of vectors: lists of numbers, lists of those, or the tensors of Arrow and of Ray Data.

use anyhow::{Context, Result, bail, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use serde_json::Value;

use super::cells::{self, item_type, items};
use crate::documents::{Layout, UNSIGNED_BYTES};
use crate::file::shown;
use crate::names;
use crate::options::Options;

/// Where a row's shape is.
enum Shape {
    /// In the nesting of its lists.
    Nested,
    /// In the column's type, while the row is one flat list.
    Fixed(Vec<usize>),
    /// In the row, which is a structure of `data` and `shape`.
    Variable,
}

pub(super) struct VectorColumn {
    pub name: String,
    shape: Shape,
    /// Whether a tensor's two axes are stored in the other order.
    is_transposed: bool,
}

/// The type of a column's numbers, and how many lists lie around them.
fn numbers_in(data: &DataType) -> Option<(&DataType, usize)> {
    if let DataType::Struct(fields) = data {
        fields.find("shape")?;
        return numbers_in(fields.find("data")?.1.data_type()).map(|(numbers, depth)| (numbers, depth + 1));
    }
    match item_type(data) {
        Some(item) => numbers_in(item).map(|(numbers, depth)| (numbers, depth + 1)),
        None => (data.is_floating() || data.is_integer()).then_some((data, 0)),
    }
}

fn is_tensor(field: &Field) -> bool {
    field.extension_type_name().is_some_and(|name| name.contains("tensor"))
}

/// Whether each row holds several vectors, which would swamp its metadata.
pub(super) fn holds_matrices(field: &Field) -> bool {
    numbers_in(field.data_type())
        .is_some_and(|(numbers, depth)| numbers.is_floating() && (depth > 1 || is_tensor(field)))
}

impl VectorColumn {
    /// Lists of integers count only where there are none of floats, or by name.
    pub fn find(schema: &Schema, options: &Options) -> Result<VectorColumn> {
        let (mut floats, mut all) = (Vec::new(), Vec::new());
        for field in schema.fields() {
            if let Some((numbers, 1..)) = numbers_in(field.data_type()) {
                floats.extend(numbers.is_floating().then_some(field.name().as_str()));
                all.push(field.name().as_str());
            }
        }
        let name = names::vectors(&all, options).or_else(|error| names::vectors(&floats, options).or(Err(error)))?;
        let field = schema.field_with_name(name)?;
        if matches!(numbers_in(field.data_type()), Some((DataType::UInt8, _))) {
            options.notes.add(UNSIGNED_BYTES.to_owned());
        }
        VectorColumn::of(field).with_context(|| format!("column {}", shown(name)))
    }

    fn of(field: &Field) -> Result<VectorColumn> {
        let about: Value = field.extension_type_metadata().and_then(|json| json.parse().ok()).unwrap_or_default();
        let shape = match field.data_type() {
            DataType::Struct(_) => Shape::Variable,
            // Arrow gives an object with the shape in it, and Ray the shape alone.
            _ if is_tensor(field) => Shape::Fixed(extents(about.get("shape").unwrap_or(&about))?),
            _ => Shape::Nested,
        };
        let order = about.get("permutation").filter(|order| !order.is_null()).map(extents).transpose()?;
        let is_transposed = order.as_deref() == Some(&[1, 0]);
        ensure!(is_transposed || order.is_none_or(|order| order.is_sorted()), "the tensors' axes are permuted");
        Ok(VectorColumn { name: field.name().clone(), shape, is_transposed })
    }

    pub fn layout(&self) -> Layout {
        match &self.shape {
            Shape::Fixed(extents) if extents.len() > 1 => Layout::Padded,
            _ => Layout::Exact,
        }
    }

    /// Appends one row's vectors, and gives the dimension of each.
    pub fn append(&self, batch: &RecordBatch, row: usize, out: &mut Vec<f32>) -> Result<Vec<usize>> {
        let column = batch.column_by_name(&self.name).context("the column of vectors is missing")?;
        let mut dims = Vec::new();
        if column.is_null(row) {
            return Ok(dims);
        }
        let (values, shape) = match &self.shape {
            Shape::Nested => return append_nested(&list_at(column, row)?, out, &mut dims).map(|()| dims),
            Shape::Fixed(shape) => (list_at(column, row)?, shape.clone()),
            Shape::Variable => {
                let part = |name| column.as_struct().column_by_name(name).context("a part of the tensor is missing");
                (list_at(part("data")?, row)?, extents(&cells::value(part("shape")?, row)?)?)
            }
        };
        let count = shape.iter().try_fold(1usize, |count, extent| count.checked_mul(*extent));
        ensure!(count == Some(values.len()), "a tensor of the shape {shape:?} has {} numbers", values.len());
        let start = out.len();
        append_numbers(&values, out)?;
        let dim = match shape[..] {
            _ if values.is_empty() => return Ok(dims),
            [dim, rows] if self.is_transposed => {
                let stored = out.split_off(start);
                (0..rows).for_each(|row| out.extend(stored[row..].iter().step_by(rows)));
                dim
            }
            [.., dim] => dim,
            [] => 1,
        };
        Ok(vec![dim; values.len() / dim])
    }
}

fn extents(json: &Value) -> Result<Vec<usize>> {
    serde_json::from_value(json.clone()).ok().context("the tensors' shape cannot be read; write them as lists of lists")
}

fn list_at(lists: &dyn Array, row: usize) -> Result<ArrayRef> {
    items(lists, row).filter(|_| lists.is_valid(row)).context("the vectors contain a null")
}

/// `list` is one vector's numbers, or a list of such lists.
fn append_nested(list: &dyn Array, out: &mut Vec<f32>, dims: &mut Vec<usize>) -> Result<()> {
    if item_type(list.data_type()).is_none() {
        dims.extend((!list.is_empty()).then_some(list.len()));
        return append_numbers(list, out);
    }
    (0..list.len()).try_for_each(|at| append_nested(&list_at(list, at)?, out, dims))
}

fn append_numbers(numbers: &dyn Array, out: &mut Vec<f32>) -> Result<()> {
    fn extend<T: ArrowPrimitiveType>(numbers: &dyn Array, out: &mut Vec<f32>, convert: impl Fn(T::Native) -> f32) {
        out.extend(numbers.as_primitive::<T>().values().iter().map(|number| convert(*number)));
    }
    ensure!(numbers.null_count() == 0, "the vectors contain a null");
    match numbers.data_type() {
        DataType::Float16 => extend::<Float16Type>(numbers, out, f32::from),
        DataType::Float32 => extend::<Float32Type>(numbers, out, f32::from),
        DataType::Float64 => extend::<Float64Type>(numbers, out, |number| number as f32),
        DataType::Int8 => extend::<Int8Type>(numbers, out, f32::from),
        DataType::UInt8 => extend::<UInt8Type>(numbers, out, f32::from),
        DataType::Int16 => extend::<Int16Type>(numbers, out, f32::from),
        DataType::Int32 => extend::<Int32Type>(numbers, out, |number| number as f32),
        DataType::Int64 => extend::<Int64Type>(numbers, out, |number| number as f32),
        other => bail!("vectors of the type {other} cannot be read"),
    }
    Ok(())
}
