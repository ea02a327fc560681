//! Writing a segment's patches as one.

use super::site::Site;
use crate::Result;
use crate::part::Patch;
use crate::snapshot::Snapshot;
use crate::storage::folder::Prepared;
use crate::storage::name::Kind;
use crate::storage::patch::Edits;
use crate::write::draft::Draft;
use crate::write::patches::write_folded;

pub(crate) struct Folded {
    part: usize,
    patch: Prepared,
}

impl Folded {
    pub(super) fn prepare(site: &Site, at: usize) -> Result<Self> {
        let part = &site.snapshot.parts[at];
        let patch = site.write(Kind::Patch, |out| write_folded(part, &part.patches, Edits::default(), out))?;
        Ok(Self { part: at, patch })
    }

    pub(super) fn install(self, before: &Snapshot, draft: &mut Draft) -> Result<()> {
        let then = &before.parts[self.part];
        let Snapshot { parts, state, .. } = &mut draft.snapshot;
        let Some(now) = parts.iter_mut().find(|part| part.segment.file == then.segment.file) else { return Ok(()) };
        let file = draft.folder.enlist(self.patch, &mut state.last_file)?;
        // A later patch may have taken in some of the folded ones, and so repeats their edits.
        let folded = then.patch_files();
        now.patches.retain(|patch| !folded.contains(&patch.file));
        now.patches.insert(0, Patch::open(&draft.folder, file, &now.segment)?);
        Ok(())
    }
}
