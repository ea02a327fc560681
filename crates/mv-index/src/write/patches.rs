//! Writing deletions and new metadata beside the segments that they are about.

use std::collections::btree_map::Entry;
use std::sync::Arc;

use crate::Result;
use crate::constants::upkeep::{MERGE_RATIO, QUICK_FOLD_BYTES};
use crate::filter::Indexer;
use crate::part::{Part, Patch};
use crate::storage::folder::Folder;
use crate::storage::frame::FrameWriter;
use crate::storage::name::Kind;
use crate::storage::patch::Edits;

/// What a patch's frame adds to its edits, about.
const FRAME_BYTES: usize = 512;

/// Writes one patch that stands for some of a part's `patches` and then `newest`.
pub(crate) fn write_folded(
    part: &Part,
    patches: &[Arc<Patch>],
    mut newest: Edits,
    out: &mut FrameWriter,
) -> Result<()> {
    for Patch { contents, .. } in patches.iter().rev().map(|patch| &**patch) {
        newest.deleted.extend(contents.deleted());
        for (doc, place) in contents.updated().iter().zip(0..).filter(|(doc, _)| part.is_live(**doc)) {
            if let Entry::Vacant(entry) = newest.metadata.entry(*doc) {
                entry.insert(contents.metadata(place)?.to_vec());
            }
        }
    }
    newest.deleted.sort_unstable();
    newest.deleted.dedup();
    let mut columns = Indexer::default();
    newest.metadata.iter().for_each(|(doc, json)| columns.add(*doc, json));
    newest.write(&columns.finish(), out)
}

/// Writes a part's unwritten edits as a patch, which takes in the latest ones while those are not much larger.
pub(crate) fn write_edits(part: &mut Part, folder: &Folder, last_file: &mut u32) -> Result<()> {
    if part.unwritten.is_empty() {
        return Ok(());
    }
    let edits = std::mem::take(&mut part.unwritten);
    let mut bytes = edits.bytes() + FRAME_BYTES;
    let most = QUICK_FOLD_BYTES + MERGE_RATIO * edits.bytes();
    let taken_in = part.patches.iter().rev().take_while(|patch| {
        let is_small = patch.bytes() <= MERGE_RATIO * bytes;
        bytes += patch.bytes();
        is_small && bytes <= most
    });
    let kept = part.patches.len() - taken_in.count();
    let file = folder.write(Kind::Patch, last_file, |out| write_folded(part, &part.patches[kept..], edits, out))?;
    part.patches.truncate(kept);
    part.patches.push(Patch::open(folder, file, &part.segment)?);
    Ok(())
}
