//! Scores of centroids as bytes, with one lane per query vector.

use mv_kernels::{ByteLanes, LANES, LevelRow, Scores, TableRow, active, greatest};
use mv_quant::Centroids;
use wide::u8x16;

use super::Space;
use crate::constants::model::{BELOW_UNRELATED, USUAL_LONGEST};

/// Up to [`LANES`] query vectors, each with the range of scores that its bytes span.
pub(crate) struct ScaledLanes {
    lanes: ByteLanes,
    low: Scores,
    /// Steps per unit of score; zero in a lane without a vector.
    pub(crate) gain: Scores,
    /// The byte of a centroid that has nothing in common with the vector.
    pub(crate) unrelated: Scores,
    /// How many steps a centroid's score is usually from that of a vector that it stands for.
    pub(crate) noise: Scores,
}

impl ScaledLanes {
    /// `vectors` are in `space`, where documents' are centred and of length one on average.
    ///
    /// No centroid is longer than `reach`, and their scores are usually `score_error` off for a query of length one.
    pub(crate) fn new(space: &Space, reach: f32, score_error: f32, vectors: &[f32]) -> Self {
        let dim = space.dim();
        let [mut low, mut gain, mut unrelated, mut noise] = [[0.0; LANES]; 4];
        for (lane, vector) in vectors.chunks_exact(dim).enumerate() {
            let length = active().dot(vector, vector).sqrt();
            let nearest = length.min(reach);
            let below = length * reach.min(USUAL_LONGEST) * BELOW_UNRELATED;
            let (usual, high) =
                if space.is_l2 { (-0.5, (length - nearest / 2.0) * nearest) } else { (0.0, length * reach) };
            low[lane] = usual - below;
            gain[lane] = f32::from(u8::MAX) / (high - low[lane]).max(1e-20);
            unrelated[lane] = below * gain[lane];
            noise[lane] = length * score_error * gain[lane];
        }
        Self { lanes: ByteLanes::new(vectors, dim, Centroids::BITS), low, gain, unrelated, noise }
    }

    /// Fills `out[i]` with the bytes of the centroid `row(i)`.
    #[inline(always)]
    pub(crate) fn tabulate<'a>(&self, row: impl Fn(usize) -> LevelRow<'a>, out: &mut [TableRow]) {
        active().tabulate_levels(&self.lanes, Centroids::BITS, row, [&self.low, &self.gain], out);
    }

    /// For each row, the best score that its bytes stand for, once each lane's offset is added.
    pub(crate) fn best_scores(&self, rows: &[TableRow], offsets: &[f32]) -> Vec<f32> {
        let step = self.gain.map(|gain| if gain > 0.0 { gain.recip() } else { 0.0 });
        let low: Scores =
            std::array::from_fn(|lane| offsets.get(lane).map_or(f32::MIN, |offset| offset + self.low[lane]));
        let mut best = vec![0.0; rows.len()];
        active().vectorize(
            #[inline(always)]
            || {
                for (best, row) in best.iter_mut().zip(rows) {
                    *best = greatest(std::array::from_fn(|lane| f32::from(row[lane]) * step[lane] + low[lane]));
                }
            },
        );
        best
    }

    /// How many steps each lane's best cell scores above an unrelated one.
    pub(crate) fn closeness(&self, cells: &[TableRow]) -> Scores {
        let best = cells.iter().fold(u8x16::ZERO, |best, row| best.max((*row).into())).to_array();
        std::array::from_fn(
            |lane| if self.gain[lane] > 0.0 { f32::from(best[lane]) - self.unrelated[lane] } else { 0.0 },
        )
    }
}
