//! Routing codes: what a search reads of a document to estimate its score.
//!
//! ```text
//! summary code, padded to 4 bytes | each vector's centroid: u16, or u32 past 65,536 centroids
//! ```
//! The summary is the mean of what the centroids miss. A document's vectors share its topic, so that mean corrects
//! much of the estimate's error for one dot product. Where every document is one vector, there are no centroid ids,
//! and the summary is the vector.

use mv_kernels::{LANES, active};
use mv_quant::{Codebook, Encoder, EncoderOptions, Encoding};

use super::{ScaledLanes, Space};
use crate::constants::sizes::{MAX_CENTROIDS, NARROW_IDS};
use crate::{IndexOptions, Result};

#[derive(Debug)]
pub(crate) struct Router {
    pub(crate) space: Space,
    pub(crate) codebook: Codebook,
    pub(crate) summary: Encoder,
    /// Whether every document is one vector. The codebook then only serves to notice drift.
    pub(crate) routes_points: bool,
    /// What share of a vector like the training ones its centroid explains.
    pub(crate) usual_fit: f32,
    /// The mean [`ScaledLanes::closeness`] of such vectors.
    pub(crate) usual_closeness: f32,
    /// Each centroid's cell.
    pub(crate) cell_of: Vec<u16>,
    /// The length of the longest centroid.
    pub(crate) reach: f32,
}

#[derive(Clone, Copy)]
pub(crate) enum CentroidIds<'a> {
    Narrow(&'a [u16]),
    Wide(&'a [u32]),
}

impl CentroidIds<'_> {
    pub(crate) fn to_vec(self) -> Vec<u32> {
        match self {
            Self::Narrow(ids) => ids.iter().map(|id| u32::from(*id)).collect(),
            Self::Wide(ids) => ids.to_vec(),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Route<'a> {
    pub(crate) summary: &'a [u8],
    pub(crate) ids: CentroidIds<'a>,
}

impl Router {
    /// How many centroids to train for a corpus.
    pub(crate) fn size_for(vectors: usize, routes_points: bool) -> usize {
        let size = Codebook::size_for(vectors);
        // Ids stay 16 bits wide until twice as many centroids are called for.
        if routes_points {
            size.min(64)
        } else if size < 2 * NARROW_IDS {
            size.min(NARROW_IDS)
        } else {
            size.min(MAX_CENTROIDS)
        }
    }

    /// `unseen` holds vectors that the codebook was not trained on.
    pub(crate) fn new(
        options: &IndexOptions,
        space: Space,
        codebook: Codebook,
        routes_points: bool,
        unseen: &[f32],
    ) -> Result<Self> {
        let metric = if routes_points { options.metric.on_cleaned() } else { mv_quant::Metric::Dot };
        let fitting = EncoderOptions { metric, seed: !options.seed, ..EncoderOptions::default() };
        // Few dimensions average out less error, and leave room for more bits.
        let bits = if routes_points && options.dim <= 64 { 8 } else { 4 };
        let summary = Encoder::fit(Encoding::RaBitQ(bits), options.dim, &[], &fitting)?;
        let router = Self::unmeasured(space, codebook, summary, routes_points);
        Ok(Self { usual_fit: router.fit(unseen), usual_closeness: router.closeness(unseen), ..router })
    }

    /// A router with all that follows from its codebook, and zeros for what is measured on vectors.
    pub(crate) fn unmeasured(space: Space, codebook: Codebook, summary: Encoder, routes_points: bool) -> Self {
        let cells = 0..codebook.cells().len();
        let cell_of = cells.flat_map(|cell| codebook.ids_in(cell).map(move |_| cell as u16)).collect();
        let squares = (0..codebook.centroids().len()).map(|id| codebook.centroids().squared_length(id));
        let reach = squares.fold(0.0, f32::max).sqrt();
        Self { space, codebook, summary, routes_points, usual_fit: 0.0, usual_closeness: 0.0, cell_of, reach }
    }

    fn closeness(&self, vectors: &[f32]) -> f32 {
        let mut cells = vec![[0; LANES]; self.codebook.cells().len()];
        let block_total = |vectors| {
            let lanes = ScaledLanes::new(self, &self.space.place_query(vectors).vectors);
            lanes.tabulate_cells(self, &mut cells);
            lanes.closeness(&cells).iter().sum::<f32>()
        };
        vectors.chunks(LANES * self.space.dim()).map(block_total).sum::<f32>()
            / (vectors.len() / self.space.dim()) as f32
    }

    /// The squared cosine of vectors and their centroids, less where their lengths differ.
    fn fit(&self, vectors: &[f32]) -> f32 {
        let (placed, centroids) = (self.space.placed(vectors), self.codebook.centroids());
        let mut centroid = vec![0.0; self.space.dim()];
        let shares = placed.chunks_exact(self.space.dim()).zip(self.codebook.assign(&placed)).map(|(vector, id)| {
            centroids.decode(id as usize, &mut centroid);
            let longer = active().dot(vector, vector).max(centroids.squared_length(id as usize));
            (active().dot(vector, &centroid) / longer).powi(2).min(1.0)
        });
        shares.sum::<f32>() / (placed.len() / self.space.dim()) as f32
    }

    /// How much worse than usual the centroids serve these vectors: 0 for as well, 1 for not at all.
    pub(crate) fn misfit(&self, vectors: &[f32]) -> f32 {
        (1.0 - self.fit(vectors) / self.usual_fit.max(1e-6)).max(-0.1)
    }

    #[inline]
    fn has_wide_ids(&self) -> bool {
        self.cell_of.len() > NARROW_IDS
    }

    /// The routes of documents of these lengths, whose vectors lie one after another in this router's space.
    pub(crate) fn routes(&self, placed: &[f32], lengths: impl Iterator<Item = usize>) -> Vec<Vec<u8>> {
        let dim = self.space.dim();
        let encode = |summary: &[f32]| {
            let mut route = self.summary.encode(summary);
            route.resize(route.len().next_multiple_of(4), 0);
            route
        };
        if self.routes_points {
            return placed.chunks_exact(dim).map(encode).collect();
        }
        let (all_ids, centroids) = (self.codebook.assign(placed), self.codebook.centroids());
        let (mut first, mut centroid) = (0, vec![0.0; dim]);
        let route = |rows: usize| {
            let (ids, mut missed) = (&all_ids[first..first + rows], vec![0.0; dim]);
            ids.iter().take(1024).for_each(|id| mv_kernels::prefetch(centroids.row(*id as usize).levels));
            for (vector, id) in placed[first * dim..].chunks_exact(dim).zip(ids) {
                centroids.decode(*id as usize, &mut centroid);
                let along = active().dot(vector, &centroid) / centroids.squared_length(*id as usize).max(1e-30);
                for ((missed, x), centroid) in missed.iter_mut().zip(vector).zip(&centroid) {
                    *missed += x - along * centroid;
                }
            }
            first += rows;
            missed.iter_mut().for_each(|x| *x /= rows as f32);
            let mut route = encode(&missed);
            let width = if self.has_wide_ids() { 4 } else { 2 };
            route.extend(ids.iter().flat_map(|id| id.to_le_bytes().into_iter().take(width)));
            route
        };
        lengths.map(route).collect()
    }

    /// Splits a route; none if it is too short.
    #[inline(always)]
    pub(crate) fn read<'a>(&self, route: &'a [u8]) -> Option<Route<'a>> {
        let (summary, ids) = route.split_at_checked(self.summary.code_len().next_multiple_of(4))?;
        let ids = match self.has_wide_ids() {
            true => CentroidIds::Wide(bytemuck::try_cast_slice(ids).ok()?),
            false => CentroidIds::Narrow(bytemuck::try_cast_slice(ids).ok()?),
        };
        Some(Route { summary, ids })
    }

    /// The distinct centroids of a route, each with how many of the document's vectors it stands for.
    pub(crate) fn counted_centroids(&self, route: &[u8]) -> Vec<(u32, usize)> {
        let mut ids = self.read(route).map_or_else(Vec::new, |route| route.ids.to_vec());
        ids.sort_unstable();
        ids.chunk_by(u32::eq).map(|same| (same[0], same.len())).collect()
    }
}
