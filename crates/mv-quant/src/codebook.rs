//! Many centroids, grouped in cells so that finding the nearest looks at few of them.

use std::ops::Range;

use mv_kernels::{ByteLanes, LANES, active};
use rayon::prelude::*;
use serde::Serialize;

use crate::Error;
use crate::kmeans::{BATCH, Centroids, centre_of, group, train};

/// A vector chooses among the centroids of this many cells around its own.
const NEARBY_CELLS: usize = 12;
const CELL_ROUNDS: usize = 6;
const CENTROID_ROUNDS: usize = 4;
/// Training a cell's position on more vectors than this gains nothing.
const VECTORS_PER_CELL: usize = 96;

/// Two-level k-means: cells, and the centroids in each.
#[derive(Clone, Debug, Serialize)]
pub struct Codebook {
    cells: Centroids,
    centroids: Centroids,
    /// Where each cell's centroids start, and where the last one's end.
    starts: Vec<u32>,
    /// For each cell, the cells nearest to it.
    nearby: Vec<Vec<u32>>,
}

impl Codebook {
    /// How many centroids serve a corpus of this many vectors well.
    pub fn size_for(vectors: usize) -> usize {
        (vectors / 12).min((22.0 * (vectors as f64).sqrt()) as usize).max(1)
    }

    /// Trains up to `size` centroids on the rows of `sample`.
    ///
    /// # Panics
    /// If the sample is empty.
    pub fn train(sample: &[f32], dim: usize, size: usize, seed: u64) -> Self {
        Self::train_while(sample, dim, size, seed, &|| true).expect("nothing stops this training")
    }

    /// [`Codebook::train`], which gives up soon after `keep_going` returns false.
    #[doc(hidden)]
    pub fn train_while(
        sample: &[f32],
        dim: usize,
        size: usize,
        seed: u64,
        keep_going: &(dyn Fn() -> bool + Sync),
    ) -> Option<Self> {
        let rows: Vec<&[f32]> = sample.chunks_exact(dim).collect();
        assert!(!rows.is_empty(), "a codebook needs at least one vector to train on");
        let cell_count = (size / 4).min((9.0 * (size as f64).sqrt()) as usize).max(1);
        let stride = rows.len().div_ceil(cell_count * VECTORS_PER_CELL);
        let spaced: Vec<&[f32]> = rows.iter().copied().step_by(stride).collect();
        let cells = Centroids::new(&train(&spaced, dim, cell_count, CELL_ROUNDS, seed), dim);
        let mut cell_of = Vec::with_capacity(rows.len());
        for part in sample.chunks(dim << 16) {
            keep_going().then(|| cell_of.extend(cells.assign(part)))?;
        }
        let members = group(&cell_of, cells.len());

        let rows_of = |members: &[u32]| members.iter().map(|at| rows[*at as usize]).collect::<Vec<_>>();
        let claims: Vec<f32> = members.par_iter().map(|members| claim(&rows_of(members), dim)).collect();
        let share = size.saturating_sub(cells.len()) as f32 / claims.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let train_cell = |cell: usize| {
            let extra = if claims[cell] > 0.0 { (claims[cell] * share) as usize } else { 0 };
            keep_going().then(|| train(&rows_of(&members[cell]), dim, 1 + extra, CENTROID_ROUNDS, seed ^ cell as u64))
        };
        let centres: Vec<Vec<f32>> = (0..cells.len()).into_par_iter().map(train_cell).collect::<Option<_>>()?;
        let mut starts = vec![0];
        centres.iter().for_each(|centres| starts.push(starts[starts.len() - 1] + (centres.len() / dim) as u32));
        let mut centres = centres.concat();
        let nearby = nearby_cells(&cells, &starts);
        let mut codebook = Self { cells, centroids: Centroids::new(&centres, dim), starts, nearby };

        // One more round across the cells' borders.
        keep_going().then_some(())?;
        let chosen = group(&codebook.choose(sample, &members), codebook.centroids.len());
        centres.par_chunks_mut(dim).zip(chosen).for_each(|(centre, members)| {
            if let Some(moved) = centre_of(rows_of(&members).into_iter(), dim) {
                centre.copy_from_slice(&moved);
            }
        });
        codebook.centroids = Centroids::new(&centres, dim);
        Some(codebook)
    }

    /// A codebook from its cells, its centroids, and for each cell the count of its centroids and its nearby cells.
    #[doc(hidden)]
    pub fn from_parts(
        cells: Centroids,
        centroids: Centroids,
        counts: &[u32],
        nearby: Vec<Vec<u32>>,
    ) -> Result<Self, Error> {
        let mut starts = vec![0u32];
        counts.iter().for_each(|count| starts.push(starts[starts.len() - 1].saturating_add(*count)));
        let has_centroids = |cell: &u32| counts.get(*cell as usize).is_some_and(|count| *count > 0);
        let is_sound = cells.dim() == centroids.dim()
            && counts.len() == cells.len()
            && starts[counts.len()] as usize == centroids.len()
            && nearby.len() == cells.len()
            && nearby.iter().all(|near| !near.is_empty() && near.iter().all(has_centroids));
        match is_sound {
            true => Ok(Self { cells, centroids, starts, nearby }),
            false => Err(Error::Damaged("the cells of its codebook do not match the centroids")),
        }
    }

    /// For each cell, the cells among whose centroids its vectors choose.
    #[doc(hidden)]
    pub fn nearby(&self) -> &[Vec<u32>] {
        &self.nearby
    }

    /// The cells' centres.
    #[doc(hidden)]
    pub fn cells(&self) -> &Centroids {
        &self.cells
    }

    /// All centroids, cell by cell.
    #[inline]
    pub fn centroids(&self) -> &Centroids {
        &self.centroids
    }

    /// The ids of a cell's centroids.
    #[doc(hidden)]
    #[inline]
    pub fn ids_in(&self, cell: usize) -> Range<usize> {
        self.starts[cell] as usize..self.starts[cell + 1] as usize
    }

    /// A near centroid, nearly always the nearest, for each row of `vectors`. Large batches cost less per vector.
    pub fn assign(&self, vectors: &[f32]) -> Vec<u32> {
        self.choose(vectors, &group(&self.cells.assign(vectors), self.cells.len()))
    }

    fn choose(&self, vectors: &[f32], members: &[Vec<u32>]) -> Vec<u32> {
        let dim = self.cells.dim();
        let in_cell = |(members, nearby): (&Vec<u32>, &Vec<u32>)| {
            let offered: Vec<usize> = nearby.iter().flat_map(|cell| self.ids_in(*cell as usize)).collect();
            let all = self.centroids.rows(0..self.centroids.len(), true);
            let offered_rows: Vec<_> = offered.iter().map(|id| all(*id)).collect();
            let mut choices = Vec::with_capacity(members.len());
            for batch in members.chunks(BATCH) {
                let rows = batch.iter().map(|at| &vectors[*at as usize * dim..][..dim]);
                // A processor would drop most of so many prefetches at once.
                rows.clone().for_each(|row| mv_kernels::prefetch(&row[..1]));
                let mut coming = rows.clone().skip(2);
                let rows = rows.inspect(|_| coming.next().into_iter().for_each(mv_kernels::prefetch));
                let lanes = ByteLanes::from_rows(rows, dim, Centroids::BITS);
                let best = active().best_levels(&lanes, Centroids::BITS, offered.len(), |at| offered_rows[at]);
                choices.extend(batch.iter().zip(best).map(|(at, (best, _))| (*at, offered[best as usize] as u32)));
            }
            choices
        };
        let occupied = members.par_iter().zip(&self.nearby).filter(|(members, _)| !members.is_empty());
        let mut ids = vec![0; vectors.len() / dim];
        for (at, id) in occupied.map(in_cell).collect::<Vec<_>>().into_iter().flatten() {
            ids[at as usize] = id;
        }
        ids
    }
}

/// A cell's claim on centroids. It grows slower than the cell, so that frequent words do not take them all.
fn claim(rows: &[&[f32]], dim: usize) -> f32 {
    let spaced = rows.iter().copied().step_by(rows.len().div_ceil(64).max(1));
    let Some(centre) = centre_of(spaced.clone(), dim) else { return 0.0 };
    let spread = spaced.clone().map(|row| active().squared_l2(row, &centre)).sum::<f32>() / spaced.len() as f32;
    (rows.len() as f32).powf(0.7) * spread
}

fn nearby_cells(cells: &Centroids, starts: &[u32]) -> Vec<Vec<u32>> {
    let around = |cell: usize| {
        let (mut centre, mut scores) = (vec![0.0; cells.dim()], vec![[0.0; LANES]; cells.len()]);
        cells.decode(cell, &mut centre);
        let lanes = ByteLanes::new(&centre, cells.dim(), Centroids::BITS);
        active().score_levels(&lanes, Centroids::BITS, cells.len(), cells.rows(0..cells.len(), true), &mut scores);
        let mut others: Vec<u32> =
            (0..).zip(starts.windows(2)).filter(|(_, ends)| ends[0] < ends[1]).map(|(id, _)| id).collect();
        let count = NEARBY_CELLS.min(others.len());
        others.select_nth_unstable_by(count - 1, |a, b| scores[*b as usize][0].total_cmp(&scores[*a as usize][0]));
        others[..count].to_vec()
    };
    (0..cells.len()).into_par_iter().map(around).collect()
}
