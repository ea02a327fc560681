//! Making the lists.

use mv_kernels::{LANES, SignLine, active, padded, sign_block_lines, write_signs};
use rayon::prelude::*;

use super::SignLists;
use crate::grid::Scratch;
use crate::kmeans::{BATCH, group};
use crate::{Centroids, Encoder, Metric, kmeans};

/// Scanning the centroids and scanning a few lists take about as long with so many lists for the root of the count.
const LISTS_PER_ROOT: usize = 2;
/// Lists are at least so long on average, or much of each last block would be empty.
const LEAST_MEMBERS: usize = 4 * LANES;
const SAMPLED_PER_LIST: usize = 48;
/// The most numbers that training holds in memory.
const SAMPLED_NUMBERS: usize = 1 << 25;
const ROUNDS: usize = 8;
/// Keeps the scale of a member that equals its centroid above zero.
const LEAST_SCALE: f32 = 1e-30;

/// The vectors that some codes stand for, in their encoder's rotation.
struct Vectors<'a> {
    encoder: &'a Encoder,
    code: &'a (dyn Fn(usize) -> &'a [u8] + Sync),
    width: usize,
}

/// One list's share of the arrays.
struct List {
    blocks: Vec<SignLine>,
    radius: f32,
}

impl SignLists<'static> {
    /// Sorts `count` codes of an encoder with levels into lists. The result is the same on any number of threads.
    pub fn build<'a>(
        encoder: &'a Encoder,
        count: usize,
        code: &'a (dyn Fn(usize) -> &'a [u8] + Sync),
        seed: u64,
    ) -> Self {
        if count == 0 {
            return Self::default();
        }
        let width = padded(encoder.width());
        let vectors = Vectors { encoder, code, width };
        let list_count = (LISTS_PER_ROOT * count.isqrt()).min(count.div_ceil(LEAST_MEMBERS));
        let sampled = (list_count * SAMPLED_PER_LIST).min(SAMPLED_NUMBERS / width).clamp(1, count);
        let sample = vectors.decode((0..sampled).map(|at| (at as u64 * count as u64 / sampled as u64) as usize));
        let centroids = kmeans(&sample, width, list_count, ROUNDS, seed);
        drop(sample);

        let assign = |first: usize| centroids.assign(&vectors.decode(first..count.min(first + BATCH)));
        let ids: Vec<u32> = (0..count).into_par_iter().step_by(BATCH).flat_map_iter(assign).collect();
        let members = group(&ids, centroids.len());
        let list_of = |(id, members): (usize, &Vec<u32>)| {
            let blocks = members.chunks(LANES).map(|lanes| vectors.decode(lanes.iter().map(|member| *member as usize)));
            let stretch = stretch(encoder.metric, centroids.squared_length(id), blocks.clone(), width);
            let centroid = stretched(&centroids, id, stretch);
            (List::new(encoder.metric, &centroid, blocks), stretch)
        };
        let (lists, stretches): (Vec<List>, Vec<f32>) = members.par_iter().enumerate().map(list_of).unzip();

        let all: Vec<u32> = (0..centroids.len() as u32).collect();
        let centroid = |id: &u32| stretched(&centroids, *id as usize, stretches[*id as usize]);
        let top = all.chunks(LANES).map(|ids| ids.iter().flat_map(centroid).collect());
        let top = List::new(encoder.metric, &vec![0.0; width], top);
        let sizes = |id: usize| {
            let ((scale, square), stretch) = (centroids.sizes()[id], stretches[id]);
            [scale * stretch, square * stretch * stretch, lists[id].radius * stretch]
        };
        let sizes = (0..centroids.len()).map(sizes).collect();
        let mut built = Self { centroids: centroids.levels().to_vec().into(), sizes, ..Self::default() };
        built.push(top, &all);
        lists.into_iter().zip(&members).for_each(|(list, members)| built.push(list, members));
        built
    }

    fn push(&mut self, list: List, members: &[u32]) {
        self.blocks.to_mut().extend(list.blocks);
        let all = self.members.to_mut();
        all.extend(members);
        all.resize(all.len().next_multiple_of(LANES), u32::MAX);
        self.starts.to_mut().push((all.len() / LANES) as u32);
    }
}

/// How much to lengthen a centroid. Under the dot product a list's best members are its longest, so it stands for those.
fn stretch(metric: Metric, centroid_square: f32, blocks: impl Iterator<Item = Vec<f32>>, width: usize) -> f32 {
    if metric == Metric::L2 || centroid_square < f32::MIN_POSITIVE {
        return 1.0;
    }
    let squares = |block: Vec<f32>| block.chunks_exact(width).map(|x| active().dot(x, x)).fold(0.0, f32::max);
    (blocks.map(squares).fold(centroid_square, f32::max) / centroid_square).sqrt()
}

fn stretched(centroids: &Centroids, id: usize, stretch: f32) -> Vec<f32> {
    let mut centroid = vec![0.0; centroids.dim()];
    centroids.decode(id, &mut centroid);
    centroid.iter_mut().for_each(|x| *x *= stretch);
    centroid
}

impl Vectors<'_> {
    fn decode(&self, numbers: impl ExactSizeIterator<Item = usize>) -> Vec<f32> {
        let (mut vectors, mut scratch) = (vec![0.0; numbers.len() * self.width], Scratch::default());
        for (number, vector) in numbers.zip(vectors.chunks_exact_mut(self.width)) {
            self.encoder.decode_projected((self.code)(number), &mut vector[..self.encoder.width()], &mut scratch);
        }
        vectors
    }
}

impl List {
    /// Codes the vectors of each block around a centroid.
    fn new(metric: Metric, centroid: &[f32], blocks: impl Iterator<Item = Vec<f32>>) -> Self {
        let lines = sign_block_lines(centroid.len());
        let (mut coded, mut squares, mut count) = (Vec::new(), 0.0, 0);
        for mut vectors in blocks {
            let start = coded.len();
            coded.resize(start + lines, [0; size_of::<SignLine>()]);
            for (lane, vector) in vectors.chunks_exact_mut(centroid.len()).enumerate() {
                let (scale, offset) = to_residual(metric, centroid, vector);
                write_signs(&mut coded[start..], lane, vector, scale.max(LEAST_SCALE), offset);
                squares += active().dot(vector, vector);
                count += 1;
            }
        }
        Self { blocks: coded, radius: (squares / count.max(1) as f32).sqrt() }
    }
}

/// Turns a vector into its residual, and returns the scale and the offset of that one's signs.
///
/// Under the dot product the residual is orthogonal to the centroid, and the offset a multiple of the centroid's score.
fn to_residual(metric: Metric, centroid: &[f32], vector: &mut [f32]) -> (f32, f32) {
    let simd = active();
    let centroid_square = simd.dot(centroid, centroid).max(f32::MIN_POSITIVE);
    let along = if metric == Metric::L2 { 1.0 } else { simd.dot(vector, centroid) / centroid_square };
    crate::rotation::add_scaled(vector, centroid, -along);
    let signs: Vec<f32> = vector.iter().map(|x| if *x > 0.0 { 1.0 } else { -1.0 }).collect();
    let square = simd.dot(vector, vector);
    let scale = square / simd.dot(vector, &signs).max(f32::MIN_POSITIVE);
    let centroid_share = scale * simd.dot(centroid, &signs);
    match metric {
        Metric::L2 => (2.0 * scale, -2.0 * centroid_share - square),
        _ => (scale, along - 1.0 - centroid_share / centroid_square),
    }
}
