//! What a step is prepared with.

use crate::snapshot::Snapshot;
use crate::storage::folder::{Folder, Prepared};
use crate::storage::frame::FrameWriter;
use crate::storage::lock::Role;
use crate::storage::name::Kind;
use crate::{Progress, Result};

pub(crate) struct Site<'a> {
    pub(crate) folder: &'a Folder,
    /// Whose lock is held.
    pub(crate) role: Role,
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) progress: &'a Progress,
}

impl Site<'_> {
    pub(super) fn write(&self, kind: Kind, fill: impl FnOnce(&mut FrameWriter) -> Result<()>) -> Result<Prepared> {
        self.folder.prepare(self.role, kind, fill)
    }
}
