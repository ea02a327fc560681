//! The columns of one segment, loaded on first use.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::FieldPath;
use super::column::Column;
use crate::limits::MAX_FILTER_FIELDS;

/// A thread-safe cache of one segment's columns. It keeps the [`MAX_FILTER_FIELDS`] most recently used.
#[derive(Debug, Default)]
pub struct Columns {
    /// Least recently used first.
    slots: Mutex<Vec<Arc<Slot>>>,
}

#[derive(Debug)]
struct Slot {
    path: FieldPath,
    docs: usize,
    column: OnceLock<Arc<Column>>,
}

impl Columns {
    pub(super) fn get(&self, path: &[String], docs: usize, load: impl FnOnce() -> Column) -> Arc<Column> {
        // Loaded outside the lock, so that only searches on the same field wait.
        self.slot(path, docs).column.get_or_init(|| Arc::new(load())).clone()
    }

    fn slot(&self, path: &[String], docs: usize) -> Arc<Slot> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = match slots.iter().rposition(|slot| slot.path == path && slot.docs == docs) {
            Some(position) => slots.remove(position),
            None => Arc::new(Slot { path: path.to_vec(), docs, column: OnceLock::new() }),
        };
        if slots.len() == MAX_FILTER_FIELDS {
            slots.remove(0);
        }
        slots.push(slot.clone());
        slot
    }
}
