//! Wider codes for documents that have a close rival, such as the versions of one text.
//!
//! Codes are never made again, so this is decided as each document is encoded, before its rivals have cost any recall.

use super::draft::Draft;
use super::entry::Entry;
use super::steps::Site;
use crate::calibrate::{code_misses, rival_distances, tolerable_error};
use crate::constants::calibration::{WIDENING_SLACK, WIDER_ENCODINGS};
use crate::model::{Codec, Stored};
use crate::{Encoding, Result};

/// The encodings that a codec of the `current` one may be widened to, if `held` does not have them yet.
fn missing_encodings(current: Encoding, held: &[Encoding]) -> impl Iterator<Item = Encoding> {
    let wider = WIDER_ENCODINGS.iter().position(|encoding| *encoding == current).map_or(0, |at| at + 1);
    WIDER_ENCODINGS.into_iter().skip(wider).filter(|encoding| !held.contains(encoding))
}

impl Draft {
    /// Stores those wider codecs that the current one lacks.
    pub(crate) fn add_wider_codecs(&mut self) -> Result<()> {
        let snapshot = self.snapshot.clone();
        let Some(current) = snapshot.codec().filter(|_| snapshot.options().encoder.is_none()) else { return Ok(()) };
        let held: Vec<Encoding> = snapshot.wider_codecs().map(|(_, codec)| codec.encoder.encoding()).collect();
        for encoding in missing_encodings(current.encoder.encoding(), &held) {
            if let Some(wider) = current.widened(encoding, self.snapshot.next_rotation_seed())? {
                self.add_codec(wider)?;
            }
        }
        Ok(())
    }
}

/// Gives the narrowest codec that its rivals allow to each of the sorted `entries` that is about to be encoded.
pub(crate) fn widen(site: &Site, entries: &mut [Entry]) -> Result<()> {
    let snapshot = site.snapshot;
    let mut wider: Vec<(u32, &Codec)> = snapshot.wider_codecs().collect();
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

#[test]
fn only_wider_codecs_are_fitted_and_each_only_once() {
    let missing = |current, held| missing_encodings(current, held).collect::<Vec<_>>();
    assert_eq!(missing(Encoding::RaBitQ(4), &[]), WIDER_ENCODINGS);
    assert_eq!(missing(Encoding::RaBitQ(4), &[Encoding::RaBitQ(8)]), [Encoding::F16]);
    assert_eq!(missing(Encoding::RaBitQ(8), &[]), [Encoding::F16]);
    assert_eq!(missing(Encoding::F16, &[]), []);
}
