//! Finds rows that share an id but differ, of which an index would keep only the last.

use std::collections::HashMap;

use anyhow::Result;
use twox_hash::XxHash3_128;

use crate::file::{Place, shown};
use crate::options::{Choice, Repeats};
use crate::record::Record;

/// Holds hashes only, so its size does not depend on that of the rows.
pub(crate) struct SeenIds {
    repeats: Repeats,
    by_id: HashMap<u128, (u128, Place)>,
}

impl SeenIds {
    pub fn new(repeats: Repeats) -> SeenIds {
        SeenIds { repeats, by_id: HashMap::new() }
    }

    /// `body` is what the row has beside its fields.
    pub fn check(&mut self, record: &Record, body: &[u8], place: Place) -> Result<()> {
        let (Some(id), Repeats::Refuse) = (&record.id, self.repeats) else { return Ok(()) };
        let fields = XxHash3_128::oneshot(&serde_json::to_vec(&record.fields)?);
        let content = XxHash3_128::oneshot_with_seed(fields as u64, body);
        let (earlier, first) = *self.by_id.entry(XxHash3_128::oneshot(id.as_bytes())).or_insert((content, place));
        if earlier == content {
            return Ok(());
        }
        Err(Choice::Repeats.needed(format!("{first} and {place} differ, but both have the id {}", shown(id))))
    }
}
