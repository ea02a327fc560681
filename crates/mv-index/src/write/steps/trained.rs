//! A new router and codec, from a sample. Segments keep their routes until each is rewritten.

use std::sync::Arc;

use super::site::Site;
use crate::Result;
use crate::constants::upkeep::MIN_SAMPLE_DOCUMENTS;
use crate::model::{Codec, Router, Stored};
use crate::snapshot::Snapshot;
use crate::storage::folder::Prepared;
use crate::storage::name::Kind;
use crate::write::draft::Draft;
use crate::write::entry::{Entry, size_of};
use crate::write::policy::Size;
use crate::write::train::{Trainer, sample_size};

pub(crate) struct Trained {
    router: (Prepared, Router),
    /// None if the current one serves as well.
    codec: Option<(Prepared, Codec)>,
    vectors: usize,
}

impl Trained {
    /// Trains for the snapshot's documents and the sorted `added` ones.
    pub(crate) fn prepare(site: &Site, added: &[Entry]) -> Result<Self> {
        let Site { folder, snapshot, progress, .. } = *site;
        let total = size_of(added).plus(Size::of_all(snapshot));
        let mut sample = added[..sample_count(added.len(), total, snapshot)].to_vec();
        let ahead = snapshot.read_ahead();
        for address in snapshot.sample(sample_count(snapshot.documents(), total, snapshot)) {
            sample.push(Entry::verified(snapshot, address)?);
        }
        drop(ahead);
        Entry::sort(&mut sample);
        let sample: Vec<Stored> = sample.into_iter().map(|entry| entry.stored).collect();

        let mut trainer = Trainer::new(folder, snapshot, &sample, total, progress)?;
        let router = trainer.router()?;
        let codec = match trainer.codec()? {
            Some(codec) => Some((site.write(Kind::Codec, |out| codec.to_data().write(out))?, codec)),
            None => None,
        };
        let router = (site.write(Kind::Router, |out| router.to_data().write(out))?, router);
        Ok(Self { router, codec, vectors: total.vectors })
    }

    pub(crate) fn install(self, before: &Snapshot, draft: &mut Draft) -> Result<()> {
        let Draft { folder, snapshot, .. } = draft;
        // The index was emptied, or a large commit has trained it.
        if snapshot.router_number() != before.router_number() {
            return Ok(());
        }
        let state = &mut snapshot.state;
        let (prepared, router) = self.router;
        snapshot.routers.push((folder.enlist(prepared, &mut state.last_file)?, Arc::new(router)));
        if let Some((prepared, codec)) = self.codec {
            let file = folder.enlist(prepared, &mut state.last_file)?;
            snapshot.codecs.push((file, Arc::new(codec)));
            state.current_codec = Some(file.number);
        }
        state.upkeep.vectors_at_training = self.vectors;
        state.upkeep.trained_through = before.state.last_file;
        state.upkeep.misfit_vectors = 0.0;
        draft.add_wider_codecs()
    }
}

/// A codec for the sorted `added` documents alone; none if the current one serves as well.
pub(crate) fn train_codec(site: &Site, added: &[Entry]) -> Result<Option<Codec>> {
    let size = size_of(added);
    let sample = &added[..sample_count(added.len(), size, site.snapshot)];
    let sample: Vec<Stored> = sample.iter().map(|entry| entry.stored).collect();
    Trainer::new(site.folder, site.snapshot, &sample, size, site.progress)?.codec()
}

/// How many of some `documents` to train on, where the whole corpus has the size `total`.
fn sample_count(documents: usize, total: Size, snapshot: &Snapshot) -> usize {
    let by_vectors = sample_size(total, snapshot.options().dim) as f64 / total.vectors as f64;
    let share = by_vectors.max(MIN_SAMPLE_DOCUMENTS as f64 / total.documents as f64);
    ((documents as f64 * share).ceil() as usize).min(documents)
}
