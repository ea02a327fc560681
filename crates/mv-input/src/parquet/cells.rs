//! Arrow's values as JSON: numbers as numbers, times as ISO 8601 text, and bytes as text or hexadecimal.

use anyhow::{Context, Result, bail};
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, NaiveDateTime, TimeDelta};
use serde_json::{Map, Number, Value};

use crate::time::{moment_text, time_text};

/// The type of a list's items, in any of Arrow's kinds of list.
pub(super) fn item_type(list: &DataType) -> Option<&DataType> {
    use DataType::{FixedSizeList, LargeList, LargeListView, List, ListView};
    match list {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) => {
            Some(item.data_type())
        }
        _ => None,
    }
}

/// The items of one list; nothing if the array is not of lists.
pub(super) fn items(lists: &dyn Array, row: usize) -> Option<ArrayRef> {
    Some(match lists.data_type() {
        DataType::List(_) => lists.as_list::<i32>().value(row),
        DataType::LargeList(_) => lists.as_list::<i64>().value(row),
        DataType::ListView(_) => lists.as_list_view::<i32>().value(row),
        DataType::LargeListView(_) => lists.as_list_view::<i64>().value(row),
        DataType::FixedSizeList(..) => lists.as_fixed_size_list().value(row),
        _ => return None,
    })
}

/// Such as images, alone or within a structure.
pub(super) fn holds_raw_bytes(data: &DataType) -> bool {
    match data {
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => true,
        DataType::Struct(fields) => fields.iter().any(|field| holds_raw_bytes(field.data_type())),
        _ => item_type(data).is_some_and(holds_raw_bytes),
    }
}

pub(super) fn uuid(array: &dyn Array, row: usize) -> Option<String> {
    let bytes = array.as_fixed_size_binary_opt().filter(|array| array.is_valid(row))?.value(row);
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| bytes.get(group).map(hexadecimal));
    Some(groups.into_iter().collect::<Option<Vec<_>>>()?.join("-"))
}

pub(super) fn value(array: &dyn Array, row: usize) -> Result<Value> {
    if array.is_null(row) {
        return Ok(Value::Null);
    }
    if let Some(items) = items(array, row) {
        return (0..items.len()).map(|at| value(&items, at)).collect();
    }
    Ok(match array.data_type() {
        DataType::Null => Value::Null,
        DataType::Boolean => array.as_boolean().value(row).into(),
        DataType::Int8 => native::<Int8Type>(array, row).into(),
        DataType::Int16 => native::<Int16Type>(array, row).into(),
        DataType::Int32 => native::<Int32Type>(array, row).into(),
        DataType::Int64 => native::<Int64Type>(array, row).into(),
        DataType::UInt8 => native::<UInt8Type>(array, row).into(),
        DataType::UInt16 => native::<UInt16Type>(array, row).into(),
        DataType::UInt32 => native::<UInt32Type>(array, row).into(),
        DataType::UInt64 => native::<UInt64Type>(array, row).into(),
        DataType::Float16 => float(native::<Float16Type>(array, row).into()),
        // By way of its shortest digits, so that 0.1 equals the 0.1 of a filter.
        DataType::Float32 => float(native::<Float32Type>(array, row).to_string().parse()?),
        DataType::Float64 => float(native::<Float64Type>(array, row)),
        DataType::Decimal32(..) => decimal::<Decimal32Type>(array, row),
        DataType::Decimal64(..) => decimal::<Decimal64Type>(array, row),
        DataType::Decimal128(..) => decimal::<Decimal128Type>(array, row),
        DataType::Decimal256(..) => decimal::<Decimal256Type>(array, row),
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::LargeUtf8 => array.as_string::<i64>().value(row).into(),
        DataType::Utf8View => array.as_string_view().value(row).into(),
        DataType::Binary => bytes_text(array.as_binary::<i32>().value(row)),
        DataType::LargeBinary => bytes_text(array.as_binary::<i64>().value(row)),
        DataType::BinaryView => bytes_text(array.as_binary_view().value(row)),
        DataType::FixedSizeBinary(_) => bytes_text(array.as_fixed_size_binary().value(row)),
        DataType::Date32 | DataType::Date64 => moment(array, row)?.date().to_string().into(),
        DataType::Time32(_) | DataType::Time64(_) => time_text(moment(array, row)?.time()).into(),
        DataType::Timestamp(_, None) => moment_text(moment(array, row)?).into(),
        // Arrow holds these in UTC, where they sort as their instants do.
        DataType::Timestamp(_, Some(_)) => format!("{}+00:00", moment_text(moment(array, row)?)).into(),
        DataType::Duration(_) => float(span(array, row).context("the duration is out of range")?.as_seconds_f64()),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let key = value(dictionary.keys(), row)?.as_u64().context("a dictionary's key is negative")?;
            value(dictionary.values(), key as usize)?
        }
        DataType::Struct(fields) => {
            let columns = fields.iter().zip(array.as_struct().columns());
            let entries = columns.map(|(field, column)| Ok((field.name().clone(), value(column, row)?)));
            Value::Object(entries.collect::<Result<_>>()?)
        }
        DataType::Map(..) => {
            let (entries, mut object) = (array.as_map().value(row), Map::new());
            for at in 0..entries.len() {
                let key = value(entries.column(0), at)?;
                let key = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
                object.insert(key, value(entries.column(1), at)?);
            }
            Value::Object(object)
        }
        other => bail!("values of the type {other} cannot be read"),
    })
}

fn native<T: ArrowPrimitiveType>(array: &dyn Array, row: usize) -> T::Native {
    array.as_primitive::<T>().value(row)
}

/// As in JSON files, NaN is null and infinity is text.
fn float(number: f64) -> Value {
    match number {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ => number.into(),
    }
}

/// An integer beyond 64 bits is kept as text.
fn decimal<T: DecimalType>(array: &dyn Array, row: usize) -> Value {
    let digits = array.as_primitive::<T>().value_as_string(row);
    let number = digits.parse().ok().filter(|number: &Number| !number.is_f64() || digits.contains('.'));
    number.map_or(Value::String(digits), Value::Number)
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn bytes_text(bytes: &[u8]) -> Value {
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains(|c: char| c.is_control() && !c.is_whitespace()));
    text.map_or_else(|| hexadecimal(bytes), str::to_owned).into()
}

fn moment(array: &dyn Array, row: usize) -> Result<NaiveDateTime> {
    let moment = span(array, row).and_then(|span| DateTime::UNIX_EPOCH.naive_utc().checked_add_signed(span));
    moment.context("the time is out of range")
}

/// A duration; or the time since 1970, or since midnight.
fn span(array: &dyn Array, row: usize) -> Option<TimeDelta> {
    let data = array.slice(row, 1).to_data();
    let count = match array.data_type().primitive_width()? {
        4 => i64::from(data.buffer::<i32>(0)[0]),
        _ => data.buffer::<i64>(0)[0],
    };
    let unit = match array.data_type() {
        DataType::Date32 => return TimeDelta::try_days(count),
        DataType::Timestamp(unit, _) | DataType::Time32(unit) | DataType::Time64(unit) | DataType::Duration(unit) => {
            unit
        }
        _ => &TimeUnit::Millisecond,
    };
    match unit {
        TimeUnit::Second => TimeDelta::try_seconds(count),
        TimeUnit::Millisecond => TimeDelta::try_milliseconds(count),
        TimeUnit::Microsecond => Some(TimeDelta::microseconds(count)),
        TimeUnit::Nanosecond => Some(TimeDelta::nanoseconds(count)),
    }
}
