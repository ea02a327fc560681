//! Fitting a router and a codec to a sample of the documents.

use memmap2::Mmap;
use mv_quant::internal::MAX_RESIDUAL_CENTROIDS;
use mv_quant::{Codebook, Encoder, EncoderOptions, Encoding};
use rayon::prelude::*;

use super::policy::Size;
use crate::calibrate::{WidthTrial, code_misses};
use crate::constants::calibration::{
    FITTED_VECTORS, LEAST_VECTORS_PER_CENTROID, SAMPLE_BYTES, SAMPLED_VECTORS, UNSEEN_DOCUMENTS, UNSEEN_SHARE,
    UNSEEN_VECTORS, VECTORS_PER_CENTROID, VECTORS_PER_RESIDUAL_CENTROID, WIDTH_DOCUMENTS, WIDTH_NUMBERS,
};
use crate::model::{Codec, Crowds, Router, Space, Stored};
use crate::snapshot::Snapshot;
use crate::storage::folder::Folder;
use crate::storage::spool::Spool;
use crate::{Error, Preset, Progress, Result, Stage};

/// Numbers of the sample that are in memory at a time, on their way to the disk.
const NUMBERS_AT_ONCE: usize = 1 << 21;

/// How many vectors training on a corpus of this size can use.
pub(crate) fn sample_size(size: Size, dim: usize) -> usize {
    let for_centroids = VECTORS_PER_CENTROID * Router::size_for(size.vectors, size.vectors == size.documents);
    for_centroids.max(WIDTH_NUMBERS / dim).min(SAMPLE_BYTES / (size_of::<f32>() * dim))
}

pub(crate) struct Trainer<'a> {
    snapshot: &'a Snapshot,
    progress: &'a Progress,
    /// A fair sample of the corpus, in random order.
    sample: &'a [Stored<'a>],
    size: Size,
    /// The corpus's vectors, with one for each crowd.
    distinct_vectors: usize,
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
        let (seen, unseen) = sample.split_at(sample.len() - (sample.len() / UNSEEN_SHARE).min(UNSEEN_DOCUMENTS));
        let crowds = Crowds::fit(sample, options.dim);
        let space = Space::fit(&crowds.spread_over(seen, FITTED_VECTORS), options.dim, options.metric);
        let mut spool = Spool::scratch(folder)?;
        for documents in seen.chunks(NUMBERS_AT_ONCE.div_ceil(options.dim * size.vectors.div_ceil(size.documents))) {
            progress.report(Stage::Training, 0, 0)?;
            let place = |document: &Stored| space.placed(&crowds.sampled(document));
            let placed: Vec<Vec<f32>> = documents.par_iter().map(place).collect();
            placed.iter().try_for_each(|vectors| spool.append(bytemuck::cast_slice(vectors)))?;
        }
        let placed = spool.into_map()?;
        let offered: usize = seen.iter().map(|document| document.rows().min(SAMPLED_VECTORS)).sum();
        let distinct_share = (placed.len() / (size_of::<f32>() * options.dim)) as f64 / offered as f64;
        let distinct_vectors = (size.vectors as f64 * distinct_share) as usize;
        let unseen = crowds.spread_over(if unseen.is_empty() { seen } else { unseen }, UNSEEN_VECTORS);
        Ok(Self { snapshot, progress, sample, size, distinct_vectors, space, unseen, placed, codebook: None })
    }

    fn train_codebook(&self, size: usize) -> Result<Codebook> {
        let (options, placed) = (self.snapshot.options(), bytemuck::cast_slice(&self.placed));
        let keep_going = || self.progress.report(Stage::Training, 0, 0).is_ok();
        let size = size.min(placed.len() / options.dim / LEAST_VECTORS_PER_CENTROID).max(1);
        Codebook::train_while(placed, options.dim, size, options.seed, &keep_going).ok_or(Error::Cancelled)
    }

    pub(crate) fn router(&mut self) -> Result<Router> {
        let routes_points = self.size.vectors == self.size.documents;
        let codebook = self.train_codebook(Router::size_for(self.distinct_vectors, routes_points))?;
        if !routes_points && codebook.centroids().len() <= MAX_RESIDUAL_CENTROIDS {
            self.codebook = Some(codebook.clone());
        }
        Router::new(self.snapshot.options(), self.space.clone(), codebook, routes_points, &self.unseen)
    }

    fn fit(&mut self, encoding: Encoding) -> Result<Codec> {
        let options = self.snapshot.options();
        let mut fitting = EncoderOptions { metric: options.metric.on_cleaned(), ..EncoderOptions::default() };
        fitting.seed = self.snapshot.next_rotation_seed();
        if let Encoding::Residual(_) = encoding {
            if self.codebook.is_none() {
                let affordable = (self.size.vectors / VECTORS_PER_RESIDUAL_CENTROID).min(MAX_RESIDUAL_CENTROIDS);
                let size = Codebook::size_for(self.distinct_vectors).min(affordable);
                self.codebook = Some(self.train_codebook(size)?);
            }
            fitting.codebook = self.codebook.clone();
        }
        let placed: &[f32] = bytemuck::cast_slice(&self.placed);
        let encoder =
            Encoder::fit(encoding, options.dim, &placed[..placed.len().min(options.dim * FITTED_VECTORS)], &fitting)?;
        Ok(Codec::new(self.space.clone(), encoder, &self.unseen))
    }

    /// The narrowest codec that leaves room for the target recall; none if the current one serves as well.
    pub(crate) fn codec(&mut self) -> Result<Option<Codec>> {
        let chosen = match self.snapshot.options().encoder {
            Some(encoding) => self.fit(encoding)?,
            None => self.narrowest()?,
        };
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
        let are_points = self.size.vectors == self.size.documents;
        let ladder: Vec<Encoding> = match options.preset {
            Preset::Compact => {
                [2, 3, 4].map(Encoding::Residual).into_iter().chain((5..=8).map(Encoding::RaBitQ)).collect()
            }
            // A lone vector has no others to average its error out, and is small beside its links.
            Preset::Balanced if are_points => vec![Encoding::RaBitQ(8)],
            Preset::Precise if are_points => Vec::new(),
            Preset::Balanced => (5..=8).map(Encoding::RaBitQ).collect(),
            Preset::Precise => vec![Encoding::RaBitQ(8)],
        };
        let mut numbers = 0;
        let within_budget = self.sample.iter().enumerate().take_while(|(at, document)| {
            numbers += document.rows() * options.dim;
            numbers <= WIDTH_NUMBERS || *at < WIDTH_DOCUMENTS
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
            if miss <= code_misses(options) && options.recall_to_keep() < 1.0 {
                return Ok(codec);
            }
        }
        self.fit(Encoding::F32)
    }
}
