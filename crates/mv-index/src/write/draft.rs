//! The next version of an index, while it is being made.

use std::sync::Arc;

use super::policy::{self, Size};
use super::rewrite::{Entry, Rewrite};
use super::staging::Staged;
use super::train::{Trainer, sample_size, spread_vectors};
use crate::calibrate::{Originals, Trial, calibrate};
use crate::search::Query;
use crate::snapshot::{Address, Part, Snapshot, Stored};
use crate::storage::folder::Folder;
use crate::storage::manifest::{FileRef, Kind, Upkeep};
use crate::storage::segment::Segment;
use crate::{Progress, Result};

/// New documents are judged on this many of their vectors.
const FIT_PROBES: usize = 512;

pub(crate) struct Draft {
    pub(crate) folder: Folder,
    pub(crate) snapshot: Snapshot,
    pub(crate) progress: Progress,
}

fn size_of(entries: &[Entry]) -> Size {
    Size { documents: entries.len(), vectors: entries.iter().map(|entry| entry.stored.rows()).sum() }
}

fn probe_vectors(entries: &[Entry]) -> Vec<f32> {
    spread_vectors(&entries.iter().take(FIT_PROBES).map(|entry| entry.stored).collect::<Vec<_>>(), FIT_PROBES)
}

impl Draft {
    pub(crate) fn write_value(&mut self, kind: Kind, value: &impl serde::Serialize) -> Result<FileRef> {
        self.folder.write(kind, &mut self.snapshot.state.last_file, |out| out.value(value))
    }

    fn size(&self) -> Size {
        Size { documents: self.snapshot.documents(), vectors: self.snapshot.vectors() }
    }

    fn codec_fits(&self, vectors: &[f32]) -> bool {
        self.snapshot.codecs.last().is_some_and(|(_, codec)| codec.fits(vectors))
    }

    fn note_misfit(&mut self, added: Size, probes: &[f32], codec_fits: bool) {
        if let Some(router) = self.snapshot.router() {
            let misfit = if codec_fits { router.misfit(probes) } else { 1.0 };
            let total = &mut self.snapshot.state.upkeep.misfit_vectors;
            *total = (*total + f64::from(misfit) * added.vectors as f64).max(0.0);
        }
    }

    /// Encodes staged documents in the middle of a long write, and leaves routing them to its end.
    pub(crate) fn set_aside(&mut self, staged: &Staged) -> Result<()> {
        let raw = self.snapshot.raw.clone();
        let entries = staged.entries(&raw, self.snapshot.options().seed);
        let (added, probes) = (size_of(&entries), probe_vectors(&entries));
        let mut fits = self.codec_fits(&probes);
        self.note_misfit(added, &probes, fits);
        if !fits && !added.stays_raw() {
            self.train(&entries, &[], false)?;
            fits = true;
        }
        self.rewrite(entries, &vec![false; self.snapshot.parts.len()], Encode::added_if(fits), false)
    }

    /// Brings the draft to a state that can be committed.
    pub(crate) fn finish(&mut self, staged: &Staged, compacting: bool, must_calibrate: bool) -> Result<()> {
        let raw = self.snapshot.raw.clone();
        let entries = staged.entries(&raw, self.snapshot.options().seed);
        let (added, probes) = (size_of(&entries), probe_vectors(&entries));
        let (total, fits) = (added.plus(self.size()), self.codec_fits(&probes));
        self.snapshot.parts.retain(|part| part.documents > 0);
        if total.documents == 0 {
            (self.snapshot.router, self.snapshot.codecs, self.snapshot.state.calibration) = (None, Vec::new(), None);
            return Ok(());
        }
        if added.documents > 0 {
            self.note_misfit(added, &probes, fits);
        }

        let trains = match self.snapshot.router() {
            None => !total.stays_raw(),
            Some(router) if router.routes_points && total.vectors > total.documents => true,
            Some(_) => {
                !total.stays_raw() && policy::needs_training(&self.snapshot.state.upkeep, total.vectors, compacting)
            }
        };
        if trains {
            let known = self.snapshot.clone();
            self.train(&entries, &sample_of(&known, total)?, true)?;
            self.snapshot.state.upkeep = Upkeep { vectors_at_training: total.vectors, ..Upkeep::default() };
        }
        let router = self.snapshot.router.as_ref().map(|(file, _)| file.number);
        let is_tidy = |parts: &[Part]| added.documents == 0 && matches!(parts, [only] if only.live.is_none());
        let mut chosen = policy::parts_to_merge(&self.snapshot.parts, added);
        for (chosen, part) in chosen.iter_mut().zip(&self.snapshot.parts) {
            *chosen |= part.segment.summary.router != router || compacting && !is_tidy(&self.snapshot.parts);
        }
        self.rewrite(entries, &chosen, if trains { Encode::AllRaw } else { Encode::added_if(fits) }, true)?;
        self.drop_unused_codecs();

        let state = &self.snapshot.state;
        let is_stale = state.calibration.is_none() || policy::needs_calibration(&state.upkeep, total.vectors);
        if router.is_some() && (trains || is_stale || must_calibrate) {
            self.calibrate(&staged.originals())?;
        }
        Ok(())
    }

    fn drop_unused_codecs(&mut self) {
        let Snapshot { codecs, parts, .. } = &mut self.snapshot;
        let current = codecs.last().map(|(file, _)| file.number);
        let is_used =
            |number| parts.iter().flat_map(|part| &part.segment.summary.codecs).any(|(used, _)| *used == number);
        codecs.retain(|(file, _)| Some(file.number) == current || is_used(file.number));
    }

    /// Trains on `added`, and on `known`, a sample of the documents in segments.
    fn train(&mut self, added: &[Entry], known: &[Entry], with_router: bool) -> Result<()> {
        let size = if with_router { size_of(added).plus(self.size()) } else { size_of(added) };
        let share = sample_share(size, self.snapshot.options().dim);
        let mut sample: Vec<Entry> =
            added.iter().take((added.len() as f64 * share).ceil() as usize).chain(known).copied().collect();
        Entry::sort(&mut sample);
        let sample: Vec<Stored> = sample.into_iter().map(|entry| entry.stored).collect();
        let mut trainer = Trainer::new(&self.folder, &self.snapshot, &sample, size, &self.progress)?;
        let (router, codec) = (with_router.then(|| trainer.router()).transpose()?, trainer.codec()?);
        if let Some(router) = router {
            self.snapshot.router = Some((self.write_value(Kind::Router, &router)?, Arc::new(router)));
        }
        if let Some(codec) = codec {
            let file = self.write_value(Kind::Codec, &codec)?;
            self.snapshot.codecs.push((file, Arc::new(codec)));
        }
        Ok(())
    }

    /// Replaces the `chosen` parts by as few segments as hold them and `added`.
    fn rewrite(&mut self, added: Vec<Entry>, chosen: &[bool], encoding: Encode, routing: bool) -> Result<()> {
        let old = self.snapshot.clone();
        let rewrite = Rewrite {
            options: old.options(),
            codec: old.codecs.last().map(|(file, codec)| (file.number, &**codec)),
            router: old.router.as_ref().filter(|_| routing).map(|(file, router)| (file.number, &**router)),
            progress: &self.progress,
        };
        let Snapshot { parts, state, .. } = &mut self.snapshot;
        parts.clear();
        let mut write = |mut entries: Vec<Entry>| -> Result<Option<Part>> {
            if entries.is_empty() {
                return Ok(None);
            }
            Entry::sort(&mut entries);
            let mut summary = None;
            let file = self.folder.write(Kind::Segment, &mut state.last_file, |out| {
                rewrite.write(&entries, out).map(|written| summary = Some(written))
            })?;
            Ok(Some(Part::whole(Arc::new(Segment::open(&self.folder, file, summary.expect("the write succeeded"))?))))
        };
        let mut size = size_of(&added);
        let mut entries: Vec<Entry> =
            added.into_iter().map(|entry| Entry { encodes: encoding != Encode::Nothing, ..entry }).collect();
        for ((part, chosen), number) in old.parts.iter().zip(chosen).zip(0..) {
            if !chosen {
                parts.push(part.clone());
                continue;
            }
            // Damage must not be copied under a fresh checksum.
            part.segment.frame.verify()?;
            if !size.plus(Size::of(part)).fits_a_segment() {
                parts.extend(write(std::mem::take(&mut entries))?);
                size = Size::default();
            }
            size = size.plus(Size::of(part));
            for doc in part.live_docs() {
                entries.push(Entry {
                    encodes: encoding == Encode::AllRaw,
                    ..Entry::at(&old, Address { part: number, doc })?
                });
            }
        }
        parts.extend(write(entries)?);
        // A search finds its threshold in the first segment, and the largest gives the best one.
        parts.sort_by_key(|part| std::cmp::Reverse(part.documents));
        Ok(())
    }

    fn calibrate(&mut self, originals: &Originals) -> Result<()> {
        let queries = self.snapshot.tuning_queries(&self.folder)?;
        let trials = queries
            .iter()
            .map(|query| Query::new(query, None, 1, self.snapshot.options()).map(Trial::new))
            .collect::<Result<_>>()?;
        self.snapshot.state.calibration = Some(calibrate(&self.snapshot, originals, trials, &self.progress)?);
        self.snapshot.state.upkeep.vectors_since_calibration = 0;
        Ok(())
    }
}

/// Which raw documents a rewrite encodes.
#[derive(Clone, Copy, PartialEq)]
enum Encode {
    /// Documents that the codec does not suit stay raw until there are enough of them to train another.
    Nothing,
    Added,
    AllRaw,
}

impl Encode {
    fn added_if(codec_fits: bool) -> Self {
        if codec_fits { Self::Added } else { Self::Nothing }
    }
}

/// The share of the documents to train on.
fn sample_share(size: Size, dim: usize) -> f64 {
    (sample_size(size, dim) as f64 / size.vectors as f64).max(128.0 / size.documents as f64).min(1.0)
}

fn sample_of(snapshot: &Snapshot, total: Size) -> Result<Vec<Entry<'_>>> {
    // Damaged codes could decode to anything, and spoil what is trained on them.
    snapshot.parts.iter().try_for_each(|part| part.segment.frame.verify())?;
    let count = (snapshot.documents() as f64 * sample_share(total, snapshot.options().dim)).ceil() as usize;
    snapshot.sample(count).into_iter().map(|address| Entry::at(snapshot, address)).collect()
}
