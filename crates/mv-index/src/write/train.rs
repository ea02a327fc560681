//! Fitting a router and a codec to a sample of the documents.

use memmap2::Mmap;
use mv_quant::{Codebook, Encoder, EncoderOptions, Encoding, MAX_RESIDUAL_CENTROIDS};
use rayon::prelude::*;

use super::policy::Size;
use crate::calibrate::WidthTrial;
use crate::model::{Codec, Router, Space};
use crate::snapshot::{Snapshot, Stored};
use crate::storage::folder::Folder;
use crate::storage::spool::Spool;
use crate::{Error, Preset, Progress, Result, Stage};

const VECTORS_PER_CENTROID: usize = 40;
const MAX_SAMPLE_BYTES: usize = 1 << 30;
/// One long document must not make up the sample.
const MAX_VECTORS_PER_DOCUMENT: usize = 8192;
/// The code width is chosen by exact searches among documents of this many numbers in all.
const WIDTH_TRIAL_NUMBERS: usize = 1 << 24;

/// About `count` vectors, spread over all of `documents`.
pub(crate) fn spread_vectors(documents: &[Stored], count: usize) -> Vec<f32> {
    let each = count.div_ceil(documents.len().max(1));
    let mut vectors = Vec::new();
    for (turn, document) in documents.iter().step_by(documents.len().div_ceil(count).max(1)).enumerate() {
        // The start moves on, since models give their first vectors a role of their own.
        let first = turn * 7 % (document.rows().saturating_sub(each) + 1);
        vectors.extend_from_slice(&document.window(first, each).decode());
    }
    vectors
}

/// How many vectors training on a corpus of this size can use.
pub(crate) fn sample_size(size: Size, dim: usize) -> usize {
    let for_centroids = VECTORS_PER_CENTROID * Router::size_for(size.vectors, size.vectors == size.documents);
    for_centroids.max(WIDTH_TRIAL_NUMBERS / dim).min(MAX_SAMPLE_BYTES / (4 * dim))
}

pub(crate) struct Trainer<'a> {
    snapshot: &'a Snapshot,
    progress: &'a Progress,
    /// A fair sample of the corpus, in random order.
    sample: &'a [Stored<'a>],
    size: Size,
    space: Space,
    /// Vectors of documents that nothing is trained on, to see how well what is trained holds for new ones.
    unseen: Vec<f32>,
    /// The other documents' vectors, in `space`.
    placed: Mmap,
    codebook: Option<Codebook>,
}

impl<'a> Trainer<'a> {
    pub(crate) fn new(
        folder: &'a Folder,
        snapshot: &'a Snapshot,
        sample: &'a [Stored<'a>],
        size: Size,
        progress: &'a Progress,
    ) -> Result<Self> {
        let options = snapshot.options();
        let (seen, unseen) = sample.split_at(sample.len() - (sample.len() / 16).min(1024));
        let space = Space::fit(&spread_vectors(seen, 16_384), options.dim, options.metric);
        let mut spool = Spool::scratch(folder)?;
        for documents in seen.chunks((1usize << 21).div_ceil(options.dim * size.vectors.div_ceil(size.documents))) {
            progress.report(Stage::Training, 0, 0)?;
            let place = |document: &Stored| space.placed(&document.window(0, MAX_VECTORS_PER_DOCUMENT).decode());
            let placed: Vec<Vec<f32>> = documents.par_iter().map(place).collect();
            placed.iter().try_for_each(|vectors| spool.append(bytemuck::cast_slice(vectors)))?;
        }
        let unseen = spread_vectors(if unseen.is_empty() { seen } else { unseen }, 2048);
        Ok(Self { snapshot, progress, sample, size, space, unseen, placed: spool.into_map()?, codebook: None })
    }

    fn train_codebook(&self, size: usize) -> Result<Codebook> {
        let (options, placed) = (self.snapshot.options(), bytemuck::cast_slice(&self.placed));
        let keep_going = || self.progress.report(Stage::Training, 0, 0).is_ok();
        // A centroid of one or two vectors says nothing of others.
        let size = size.min(placed.len() / options.dim / 8).max(1);
        Codebook::train_while(placed, options.dim, size, options.seed, &keep_going).ok_or(Error::Cancelled)
    }

    pub(crate) fn router(&mut self) -> Result<Router> {
        let routes_points = self.size.vectors == self.size.documents;
        let codebook = self.train_codebook(Router::size_for(self.size.vectors, routes_points))?;
        if !routes_points && codebook.centroids().len() <= MAX_RESIDUAL_CENTROIDS {
            self.codebook = Some(codebook.clone());
        }
        Router::new(self.snapshot.options(), self.space.clone(), codebook, routes_points, &self.unseen)
    }

    fn fit(&mut self, encoding: Encoding) -> Result<Codec> {
        let options = self.snapshot.options();
        let mut fitting = EncoderOptions { metric: options.metric.on_cleaned(), ..EncoderOptions::default() };
        // With the same rotation, vectors decoded from an earlier codec would come out without any error.
        fitting.seed = options.seed.wrapping_add(u64::from(self.snapshot.state.last_file));
        if let Encoding::Residual(_) = encoding {
            if self.codebook.is_none() {
                // Centroids take space too: at most one for 64 vectors.
                let size =
                    Codebook::size_for(self.size.vectors).min(self.size.vectors / 64).min(MAX_RESIDUAL_CENTROIDS);
                self.codebook = Some(self.train_codebook(size)?);
            }
            fitting.codebook = self.codebook.clone();
        }
        let placed: &[f32] = bytemuck::cast_slice(&self.placed);
        let encoder = Encoder::fit(encoding, options.dim, &placed[..placed.len().min(options.dim << 14)], &fitting)?;
        Ok(Codec::new(self.space.clone(), encoder, &self.unseen))
    }

    /// The narrowest codec that leaves room for the target recall; none if the current one serves as well.
    pub(crate) fn codec(&mut self) -> Result<Option<Codec>> {
        let chosen = match self.snapshot.options().encoder {
            Some(encoding) => self.fit(encoding)?,
            None => self.narrowest()?,
        };
        // Each codec that a search meets costs it some time, so a new one must be a gain.
        let encoding = chosen.encoder.encoding();
        let serves = |current: &Codec| {
            current.encoder.encoding() == encoding
                && !matches!(encoding, Encoding::Residual(_))
                && current.rivals(&chosen, &self.unseen)
        };
        Ok(self.snapshot.codec().is_none_or(|current| !serves(current)).then_some(chosen))
    }

    fn narrowest(&mut self) -> Result<Codec> {
        let options = self.snapshot.options();
        // The second value is the share of the allowed misses that the codes may cause; the search causes the rest.
        let (ladder, share): (Vec<Encoding>, f32) = match options.preset {
            Preset::Compact => {
                ([2, 3, 4].map(Encoding::Residual).into_iter().chain((5..=8).map(Encoding::RaBitQ)).collect(), 0.95)
            }
            // A lone vector has no others to average its error out, and is small beside its links.
            Preset::Balanced if self.size.vectors == self.size.documents => ([7, 8].map(Encoding::RaBitQ).into(), 0.65),
            Preset::Balanced => ((5..=8).map(Encoding::RaBitQ).collect(), 0.65),
            Preset::Precise => (vec![Encoding::RaBitQ(8)], 0.55),
        };
        let mut numbers = 0;
        let within_budget = self.sample.iter().enumerate().take_while(|(at, document)| {
            numbers += document.rows() * options.dim;
            numbers <= WIDTH_TRIAL_NUMBERS || *at < 64
        });
        let trial = WidthTrial::new(
            &self.snapshot.raw,
            &self.sample[..within_budget.count()],
            self.size.documents,
            &self.snapshot.tuning_queries()?,
        );
        for encoding in ladder.into_iter().chain([Encoding::F16]) {
            self.progress.report(Stage::Training, 0, 0)?;
            let codec = self.fit(encoding)?;
            let miss = trial.miss_rate(&codec, options.mode);
            if miss <= share * (1.0 - options.recall_to_keep()) && options.recall_to_keep() < 1.0 {
                return Ok(codec);
            }
        }
        self.fit(Encoding::F32)
    }
}
