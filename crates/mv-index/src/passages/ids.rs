//! From a text's id to its passages' ids, and back.

use super::passage_id;
use crate::{Index, Result, Writer};

/// Passages are numbered without gaps, so the first that is not `found` is the end.
fn probe(id: &str, mut found: impl FnMut(&str) -> Result<bool>) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for passage in (0..).map(|passage| passage_id(id, passage)) {
        if !found(&passage)? {
            break;
        }
        ids.push(passage);
    }
    Ok(ids)
}

/// The ids of a text's passages, in order; none if there is no such text.
pub fn passage_ids(index: &Index, id: &str) -> Result<Vec<String>> {
    probe(id, |passage| index.contains(passage))
}

/// Deletes every passage of a text, or a document that was added as vectors, and says whether there was one.
pub fn delete(writer: &mut Writer, id: &str) -> Result<bool> {
    Ok(!probe(id, |passage| writer.delete(passage))?.is_empty())
}
