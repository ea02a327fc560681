//! The fields of the metadata in a segment or a patch, indexed for filters.

use serde::{Deserialize, Serialize};

use super::frame::{Frame, FrameWriter};
use super::list::{List, sealed, unsealed, write_list};
use crate::Result;

const DIRECTORY: &str = "column-names";
const COLUMNS: &str = "columns";

/// One field. Documents are listed in rising order, each as its distance from the one before.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct ColumnData {
    /// The documents where it is neither missing nor null.
    pub(crate) present: Vec<u32>,
    /// Its distinct values in rising order, each with the documents that hold it.
    pub(crate) values: Vec<(ValueData, Vec<u32>)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ValueData {
    Bool(bool),
    /// The nearest float, and what rounding an integer to it left over.
    Number(f64, i32),
    Text(Box<str>),
}

/// What a file knows of a field.
pub(crate) enum Found {
    Column(ColumnData),
    /// No document has it.
    Nowhere,
    /// Only the documents' JSON tells.
    NotIndexed,
}

#[derive(Default, Serialize, Deserialize)]
struct Names {
    /// The keys that lead to each field, in the order of the columns.
    paths: Vec<Vec<String>>,
    is_complete: bool,
}

/// The columns of a file that is to be written.
#[derive(Default)]
pub(crate) struct NewColumns {
    names: Names,
    /// Empty for a field that is not indexed.
    columns: Vec<Vec<u8>>,
}

impl NewColumns {
    pub(crate) fn push(&mut self, path: Vec<String>, column: Option<&ColumnData>) {
        let encode = |column| sealed(postcard::to_stdvec(column).expect("plain data serializes"));
        self.names.paths.push(path);
        self.columns.push(column.map(encode).unwrap_or_default());
    }

    /// Says that the documents have no other fields.
    pub(crate) fn set_complete(&mut self) {
        self.names.is_complete = true;
    }

    pub(crate) fn write(&self, out: &mut FrameWriter) -> Result<()> {
        out.array(DIRECTORY, &postcard::to_stdvec(&self.names).expect("plain data serializes"))?;
        write_list(out, COLUMNS, &self.columns)
    }
}

pub(crate) fn find_column(frame: &Frame, path: &[String]) -> Result<Found> {
    if frame.version == 1 {
        return Ok(Found::NotIndexed);
    }
    let names: Names = postcard::from_bytes(frame.checked(DIRECTORY)?).map_err(|error| frame.damaged(error))?;
    let Some(at) = names.paths.iter().position(|other| other == path) else {
        return Ok(if names.is_complete { Found::Nowhere } else { Found::NotIndexed });
    };
    let bytes = List::find(frame, COLUMNS, names.paths.len()).view(frame).get(at as u32);
    if bytes.is_empty() {
        return Ok(Found::NotIndexed);
    }
    let _ahead = frame.read_ahead_for(bytes.len());
    let column = unsealed(bytes).and_then(|bytes| postcard::from_bytes(bytes).ok());
    column.map(Found::Column).ok_or_else(|| frame.damaged(format_args!("its column {path:?} is unreadable")))
}
