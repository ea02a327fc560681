//! The [keys](super::keys) of a field, as the rest of the crate sees them.

use std::sync::Arc;

use super::column::Column;
use super::keys::Key;

/// One field of one file.
pub(crate) struct FieldKeys(pub(super) Arc<Column>);

impl FieldKeys {
    /// Whether no document has a value.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.keys().is_none()
    }

    /// None unless the document holds a text, a number or a boolean there.
    #[inline]
    pub(crate) fn key(&self, doc: u32) -> Option<Key> {
        self.0.keys()?.key(doc)
    }

    pub(crate) fn holders(&self, key: Key) -> &[u32] {
        self.0.keys().map_or(&[], |keys| keys.holders(key))
    }
}
