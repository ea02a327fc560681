//! Wider codes for documents that have a close rival, such as the versions of one text.
//!
//! Codes are never made again, so this is decided as each document is encoded, before its rivals have cost any recall.

use super::draft::Draft;
use super::entry::Entry;
use super::steps::Site;
use crate::Result;
use crate::calibrate::{code_misses, rival_distances, tolerable_error};
use crate::constants::calibration::{WIDENING_SLACK, WIDER_ENCODINGS};
use crate::model::Codec;
use crate::snapshot::{Snapshot, Stored};

/// The codecs that may take the current one's place for one document, with their numbers.
pub(crate) fn wider_codecs(snapshot: &Snapshot) -> impl Iterator<Item = (u32, &Codec)> {
    let current = snapshot.codec().filter(|_| snapshot.options().encoder.is_none());
    let all = snapshot.codecs.iter().map(|(file, codec)| (file.number, &**codec));
    all.filter(move |(_, codec)| current.is_some_and(|current| codec.refines(current)))
}

impl Draft {
    /// Stores those wider codecs that the current one lacks.
    pub(crate) fn add_wider_codecs(&mut self) -> Result<()> {
        for encoding in WIDER_ENCODINGS {
            let snapshot = &self.snapshot;
            let is_wanted = snapshot.options().encoder.is_none()
                && wider_codecs(snapshot).all(|(_, codec)| codec.encoder.encoding() != encoding);
            let Some(current) = snapshot.codec().filter(|_| is_wanted) else { continue };
            if let Some(wider) = current.widened(encoding, snapshot.next_rotation_seed())? {
                self.add_codec(wider)?;
            }
        }
        Ok(())
    }
}

/// Gives the narrowest codec that its rivals allow to each of the sorted `entries` that is about to be encoded.
pub(crate) fn widen(site: &Site, entries: &mut [Entry]) -> Result<()> {
    let snapshot = site.snapshot;
    let mut wider: Vec<(u32, &Codec)> = wider_codecs(snapshot).collect();
    wider.sort_by(|(_, a), (_, b)| b.error().total_cmp(&a.error()));
    let Some((current, &widest)) = snapshot.codec().zip(wider.last()) else { return Ok(()) };
    let Some(space) = &current.space else { return Ok(()) };
    let mut entries: Vec<&mut Entry> =
        entries.iter_mut().filter(|entry| entry.is_raw() && entry.encode_with.is_some()).collect();
    let documents: Vec<Stored> = entries.iter().map(|entry| entry.stored).collect();
    let distances = rival_distances(snapshot, &documents, space, site.progress)?;
    for (entry, distance) in entries.iter_mut().zip(distances) {
        let Some(distance) = distance else { continue };
        let tolerable = WIDENING_SLACK * tolerable_error(distance / space.scale, code_misses(snapshot.options()));
        if current.error() > tolerable {
            let (number, _) = wider.iter().find(|(_, codec)| codec.error() <= tolerable).unwrap_or(&widest);
            entry.encode_with = Some(*number);
        }
    }
    Ok(())
}
