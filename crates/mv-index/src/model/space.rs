//! The coordinates that vectors are quantized in: centred, and of length one on average.
//!
//! Under the dot product, queries keep the data's mean, which magnifies any error along it. So documents are
//! stretched along the mean and queries shrunk by as much, which leaves their dot products as they were.

use mv_kernels::active;

use crate::Metric;
use crate::constants::model::{MAX_STRETCH, STRETCH_SHARE};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Space {
    pub(crate) is_l2: bool,
    pub(crate) mean: Vec<f32>,
    /// The mean at unit length.
    pub(crate) axis: Vec<f32>,
    pub(crate) stretch: f32,
    pub(crate) scale: f32,
}

/// A query in a [`Space`]: each vector's true similarity is `factor` times the one there, plus its offset.
pub(crate) struct PlacedQuery {
    pub(crate) vectors: Vec<f32>,
    pub(crate) factor: f32,
    pub(crate) offsets: Vec<f32>,
}

impl Space {
    pub(crate) fn fit(sample: &[f32], dim: usize, metric: Metric) -> Self {
        let rows = || sample.chunks_exact(dim);
        let count = rows().len() as f64;
        let mut sums = vec![0f64; dim];
        rows().for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += f64::from(*x)));
        let mean: Vec<f32> = sums.iter().map(|sum| (sum / count) as f32).collect();
        let mut axis = mean.clone();
        mv_quant::normalize(&mut axis);

        let (mut energy, mut along) = (0.0, 0.0);
        for row in rows() {
            let centred = row.iter().zip(&mean).map(|(x, mean)| f64::from(x - mean));
            energy += centred.clone().map(|x| x * x).sum::<f64>() / count;
            along += centred.zip(&axis).map(|(x, axis)| x * f64::from(*axis)).sum::<f64>().powi(2) / count;
        }
        let offset: f64 = mean.iter().map(|x| f64::from(*x).powi(2)).sum();
        // The product of the two lengths is least when both sides carry the same energy along the axis.
        let stretch = match metric {
            Metric::L2 => 1.0,
            _ => ((offset / along.max(f64::MIN_POSITIVE)).powf(0.25) * STRETCH_SHARE).clamp(1.0, MAX_STRETCH),
        };
        let spread = (energy + (stretch * stretch - 1.0) * along).sqrt() as f32;
        let scale = [spread, offset.sqrt() as f32].into_iter().find(|scale| *scale > 1e-30).unwrap_or(1.0);
        Self { is_l2: metric == Metric::L2, mean, axis, stretch: stretch as f32, scale }
    }

    pub(crate) fn dim(&self) -> usize {
        self.mean.len()
    }

    fn stretch_by(&self, vector: &mut [f32], factor: f32) {
        if factor != 1.0 {
            let extra = (factor - 1.0) * active().dot(vector, &self.axis);
            vector.iter_mut().zip(&self.axis).for_each(|(x, axis)| *x += extra * axis);
        }
    }

    /// Moves document vectors into this space.
    pub(crate) fn place(&self, vectors: &mut [f32]) {
        let shrink = self.scale.recip();
        for vector in vectors.chunks_exact_mut(self.dim()) {
            vector.iter_mut().zip(&self.mean).for_each(|(x, mean)| *x = (*x - mean) * shrink);
            self.stretch_by(vector, self.stretch);
        }
    }

    pub(crate) fn placed(&self, vectors: &[f32]) -> Vec<f32> {
        let mut placed = vectors.to_vec();
        self.place(&mut placed);
        placed
    }

    /// The mean squared distance of vectors from their own mean, in this space.
    pub(crate) fn variance(&self, vectors: &[f32]) -> f32 {
        let placed = self.placed(vectors);
        let count = (placed.len() / self.dim()) as f32;
        let mut mean = vec![0.0; self.dim()];
        for vector in placed.chunks_exact(self.dim()) {
            mean.iter_mut().zip(vector).for_each(|(mean, x)| *mean += x / count);
        }
        placed.chunks_exact(self.dim()).map(|vector| active().squared_l2(vector, &mean)).sum::<f32>() / count
    }

    /// Undoes [`Space::place`].
    pub(crate) fn restore(&self, vectors: &mut [f32]) {
        for vector in vectors.chunks_exact_mut(self.dim()) {
            self.stretch_by(vector, self.stretch.recip());
            vector.iter_mut().zip(&self.mean).for_each(|(x, mean)| *x = *x * self.scale + mean);
        }
    }

    pub(crate) fn place_query(&self, query: &[f32]) -> PlacedQuery {
        let rows = query.chunks_exact(self.dim());
        if self.is_l2 {
            return PlacedQuery {
                vectors: self.placed(query),
                factor: self.scale * self.scale,
                offsets: vec![0.0; rows.len()],
            };
        }
        let mut vectors = query.to_vec();
        vectors.chunks_exact_mut(self.dim()).for_each(|vector| self.stretch_by(vector, self.stretch.recip()));
        // At the documents' length, a query suits their encoder in symmetric mode, and nothing underflows.
        let length = root_mean_length(&vectors, rows.len());
        let shrink = length.recip();
        vectors.iter_mut().for_each(|x| *x *= shrink);
        PlacedQuery {
            vectors,
            factor: self.scale * length,
            offsets: rows.map(|row| active().dot(row, &self.mean)).collect(),
        }
    }
}

fn root_mean_length(vectors: &[f32], count: usize) -> f32 {
    let square = match active().dot(vectors, vectors) {
        square @ 1e-30..1e30 => f64::from(square),
        _ => vectors.iter().map(|x| f64::from(*x).powi(2)).sum(),
    };
    ((square / count as f64).sqrt() as f32).max(1e-36)
}
