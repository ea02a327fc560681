//! k-means on the int8 kernel.

use bytes::Bytes;
use mv_kernels::{ByteLanes, LevelRow, active, padded};
use rayon::prelude::*;

use crate::Error;
use crate::grid::rounding::{Rounder, add_row, extremes, top_level};
use crate::metric::norm;
use crate::rotation::add_scaled;

/// Vectors matched against centroids at a time: few enough to stay in the first-level cache.
pub(crate) const BATCH: usize = 64;
/// A cluster's members between asking for one and adding it.
const AHEAD: usize = 4;

/// Centroids, held as levels that the int8 kernel reads directly.
#[derive(Clone, Debug)]
pub struct Centroids {
    dim: usize,
    levels: Bytes,
    /// For each, the scale of its levels and its squared length.
    sizes: Vec<(f32, f32)>,
}

impl Centroids {
    /// The width of the levels, for which to round a query. It is the widest that the kernel runs at full speed.
    #[doc(hidden)]
    pub const BITS: u8 = 5;

    pub(crate) fn new(vectors: &[f32], dim: usize) -> Self {
        let mut levels = vec![0; vectors.len() / dim * padded(dim)];
        let round = |(vector, levels): (&[f32], &mut [u8])| {
            let (low, high) = extremes(vector);
            let mut rounder = Rounder { bits: Self::BITS, levels, centred: vec![0.0; dim] };
            let (scale, _) = rounder.round_over(vector, (high.max(-low) * 2.0 / top_level(Self::BITS), 0.0));
            (scale, (norm(&rounder.centred) * scale).powi(2))
        };
        let sizes = vectors.chunks_exact(dim).zip(levels.chunks_exact_mut(padded(dim))).map(round).collect();
        Self { dim, levels: levels.into(), sizes }
    }

    /// Centroids from their [`levels`](Self::levels), which are used in place, and their [`sizes`](Self::sizes).
    #[doc(hidden)]
    pub fn from_parts(
        dim: usize,
        levels: impl AsRef<[u8]> + Send + 'static,
        sizes: Vec<(f32, f32)>,
    ) -> Result<Self, Error> {
        let levels = Bytes::from_owner(levels);
        if dim == 0 || dim > levels.len() || sizes.len().checked_mul(padded(dim)) != Some(levels.len()) {
            return Err(Error::Damaged("its levels are not whole centroids"));
        }
        if !sizes.iter().all(|(scale, square)| scale.is_finite() && square.is_finite() && *square >= 0.0) {
            return Err(Error::Damaged("a centroid has no finite length"));
        }
        Ok(Self { dim, levels, sizes })
    }

    /// All centroids' levels, one to a byte, with each centroid padded to whole groups of 32.
    #[doc(hidden)]
    pub fn levels(&self) -> &[u8] {
        &self.levels
    }

    /// For each centroid, the scale of its levels and its squared length.
    #[doc(hidden)]
    pub fn sizes(&self) -> &[(f32, f32)] {
        &self.sizes
    }

    /// How many there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.sizes.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.sizes.is_empty()
    }

    /// Their dimension.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// A centroid as a row whose score is the dot product.
    #[doc(hidden)]
    #[inline(always)]
    pub fn row(&self, id: usize) -> LevelRow<'_> {
        let levels = &self.levels[id * padded(self.dim)..][..padded(self.dim)];
        LevelRow { levels, scale: self.sizes[id].0, shift: 0.0, bias: 0.0 }
    }

    /// Consecutive centroids as rows, counted from the first. Under `nearness` a row's score is
    /// `(|q|^2 - |q - centroid|^2) / 2`, so that the nearest scores highest; otherwise it is the dot product.
    #[doc(hidden)]
    #[inline(always)]
    pub fn rows<'a>(&'a self, ids: std::ops::Range<usize>, nearness: bool) -> impl Fn(usize) -> LevelRow<'a> + Copy {
        let (width, bias_share) = (padded(self.dim), if nearness { -0.5 } else { 0.0 });
        let (levels, sizes) = (&self.levels[ids.start * width..], &self.sizes[ids]);
        #[inline(always)]
        move |at| LevelRow {
            levels: &levels[at * width..],
            scale: sizes[at].0,
            shift: 0.0,
            bias: bias_share * sizes[at].1,
        }
    }

    /// Asks for a centroid to be brought into the cache.
    #[doc(hidden)]
    #[inline(always)]
    pub fn prefetch(&self, id: usize) {
        mv_kernels::prefetch(&self.levels[id * padded(self.dim)..][..padded(self.dim)]);
        mv_kernels::prefetch(&self.sizes[id..=id]);
    }

    /// A centroid's squared length.
    #[inline]
    pub fn squared_length(&self, id: usize) -> f32 {
        self.sizes[id].1
    }

    /// Writes a centroid out in f32.
    pub fn decode(&self, id: usize, vector: &mut [f32]) {
        vector.fill(0.0);
        self.add_to(id, 1.0, vector);
    }

    /// Adds a centroid, times `weight`, to a vector.
    #[doc(hidden)]
    pub fn add_to(&self, id: usize, weight: f32, vector: &mut [f32]) {
        let row = self.row(id);
        add_row(vector, LevelRow { scale: row.scale * weight, ..row }, Self::BITS);
    }

    /// The nearest centroid to each row of `vectors`.
    pub fn assign(&self, vectors: &[f32]) -> Vec<u32> {
        let nearest = |batch| self.nearest(&ByteLanes::new(batch, self.dim, Self::BITS)).into_iter().map(|(id, _)| id);
        vectors.par_chunks(BATCH * self.dim).flat_map_iter(nearest).collect()
    }

    fn nearest(&self, lanes: &ByteLanes) -> Vec<(u32, f32)> {
        active().best_levels(lanes, Self::BITS, self.len(), self.rows(0..self.len(), true))
    }
}

/// Up to `k` centroids for the rows of `vectors`, the same for the same seed on any number of threads.
///
/// A centroid has its members' mean direction and their root-mean-square length. For unit vectors that is spherical
/// k-means. A plain mean is shorter than its members, which lowers its dot products by how loose its cluster is.
pub fn kmeans(vectors: &[f32], dim: usize, k: usize, rounds: usize, seed: u64) -> Centroids {
    Centroids::new(&train(&vectors.chunks_exact(dim).collect::<Vec<_>>(), dim, k, rounds, seed), dim)
}

pub(crate) fn train(rows: &[&[f32]], dim: usize, k: usize, rounds: usize, seed: u64) -> Vec<f32> {
    let k = k.max(1).min(rows.len());
    let starts = rand::seq::index::sample(&mut crate::seeded(seed), rows.len(), k);
    let mut centres: Vec<f32> = starts.iter().flat_map(|at| rows[at]).copied().collect();
    let lanes: Vec<ByteLanes> =
        rows.par_chunks(BATCH).map(|batch| ByteLanes::from_rows(batch.iter().copied(), dim, Centroids::BITS)).collect();
    for round in 1..=rounds {
        let centroids = Centroids::new(&centres, dim);
        let (ids, nearness): (Vec<u32>, Vec<f32>) =
            lanes.par_iter().flat_map_iter(|lanes| centroids.nearest(lanes)).unzip();
        let members = group(&ids, centroids.len());
        let centre = |members: &Vec<u32>| centre_of(members.iter().map(|at| rows[*at as usize]), dim);
        centres = members.par_iter().filter_map(centre).flatten_iter().collect();
        let missing = k - centres.len() / dim;
        if missing > 0 && round < rounds {
            // Empty clusters start again from the vectors that are served worst.
            let mut gaps: Vec<(f32, &[f32])> =
                rows.iter().zip(nearness).map(|(row, nearness)| (norm(row).powi(2) - 2.0 * nearness, *row)).collect();
            gaps.select_nth_unstable_by(missing - 1, |a, b| b.0.total_cmp(&a.0));
            centres.extend(gaps[..missing].iter().flat_map(|(_, row)| *row));
        }
    }
    centres
}

/// For each id below `count`, the positions that have it.
pub(crate) fn group(ids: &[u32], count: usize) -> Vec<Vec<u32>> {
    let mut members = vec![Vec::new(); count];
    ids.iter().zip(0..).for_each(|(id, at)| members[*id as usize].push(at));
    members
}

pub(crate) fn centre_of<'a>(members: impl ExactSizeIterator<Item = &'a [f32]> + Clone, dim: usize) -> Option<Vec<f32>> {
    let count = members.len();
    let (mut sum, mut energy) = (vec![0.0; dim], 0.0);
    let mut coming = members.clone().skip(AHEAD);
    for member in members {
        coming.next().into_iter().for_each(mv_kernels::prefetch);
        add_scaled(&mut sum, member, 1.0);
        energy += active().dot(member, member) / count as f32;
    }
    crate::normalize(&mut sum);
    (count > 0).then(|| sum.into_iter().map(|x| x * energy.sqrt()).collect())
}
