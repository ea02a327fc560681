//! From a text's id to all its passages.

use super::passages_of;
use crate::{Index, Result, Which, Writer};

/// The ids of a text's passages, in order; none if there is no such text.
pub fn passage_ids(index: &Index, id: &str) -> Result<Vec<String>> {
    let snapshot = index.snapshot()?;
    let passages = passages_of(id, |id| snapshot.locate(id))?;
    Ok(passages.iter().map(|(_, record)| record.id.to_owned()).collect())
}

/// Deletes every passage of a text, or a document that was added as vectors, and says whether there was one.
pub fn delete(writer: &mut Writer, id: &str) -> Result<bool> {
    Ok(writer.delete_where(Which::Ids(&[id]))? > 0)
}
