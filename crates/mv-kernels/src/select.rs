//! Taking the best of many scores without sorting them.

use crate::backend::dispatch;
use crate::isa::Simd;
use crate::{Backend, LANES, Scores, ones};

/// Scores are folded onto this many places for each that is wanted, so that few of the best meet.
const PLACES_PER_WANTED: usize = 2;
const MOST_FOLDED: usize = 32;
/// [`Backend::take_best`] takes a larger count for this one.
pub const MOST_TAKEN: usize = MOST_FOLDED * LANES / PLACES_PER_WANTED;
/// The range of the folded scores is halved this often.
const HALVINGS: usize = 8;

impl Backend {
    /// Appends to `taken` the places of the best scores, in rising order, and sets those to minus infinity. It takes
    /// all that reach `floor`, or else the best `count` and usually a third more.
    pub fn take_best(self, scores: &mut [Scores], count: usize, floor: f32, taken: &mut Vec<u32>) {
        dispatch!(self, |simd| {
            let least = threshold(simd, scores, count.clamp(1, MOST_TAKEN), floor.max(f32::MIN));
            take_reaching(simd, scores, least, taken)
        })
    }
}

/// A score from `floor` up that at least `count` reach, if there is one.
#[inline(always)]
fn threshold<S: Simd>(simd: S, scores: &[Scores], count: usize, floor: f32) -> f32 {
    let rows = (count * PLACES_PER_WANTED).div_ceil(LANES);
    let mut folded = [simd.splat(f32::NEG_INFINITY); MOST_FOLDED];
    let folded = &mut folded[..rows];
    for more in scores.chunks(rows) {
        folded.iter_mut().zip(more).for_each(|(best, row)| *best = simd.max(simd.load(row), *best));
    }
    let (mut highest, mut lowest) = (simd.splat(floor), simd.splat(f32::MIN));
    for row in &*folded {
        highest = simd.max(highest, *row);
        // The lowest is negated, and passes over what has been taken.
        let negated = simd.sub(simd.splat(0.0), *row);
        lowest = simd.select_greater(*row, simd.splat(f32::MIN), simd.max(lowest, negated), lowest);
    }
    let (mut low, mut high) = (floor.max(-greatest(simd.store(lowest))), greatest(simd.store(highest)));
    if reaching(simd, folded, low) < count {
        return floor;
    }
    for _ in 0..HALVINGS {
        let trial = low / 2.0 + high / 2.0;
        let is_low = reaching(simd, folded, trial) >= count;
        (low, high) = std::hint::select_unpredictable(is_low, (trial, high), (low, trial));
    }
    low
}

#[inline(always)]
fn reaching<S: Simd>(simd: S, rows: &[S::Floats], least: f32) -> usize {
    let mut count = 0;
    for row in rows {
        count += simd.at_least(*row, simd.splat(least)).count_ones() as usize;
    }
    count
}

/// The greatest of the lanes.
#[inline(always)]
pub fn greatest(lanes: Scores) -> f32 {
    let [a, b, c, d]: [wide::f32x4; 4] = bytemuck::must_cast(lanes);
    a.fast_max(b).fast_max(c.fast_max(d)).fast_reduce_max()
}

#[inline(always)]
fn take_reaching<S: Simd>(simd: S, scores: &mut [Scores], least: f32, taken: &mut Vec<u32>) {
    const WORD: usize = u64::BITS as usize;
    const ROWS: usize = WORD / LANES;
    for (scores, first) in scores.chunks_mut(ROWS * WORD).zip((0..).step_by(WORD * WORD)) {
        // Few rows hold any, unpredictably, so those are marked without a branch for each.
        let (mut words, mut marked) = ([0u64; WORD], 0);
        for (at, (rows, word)) in scores.chunks(ROWS).zip(&mut words).enumerate() {
            for (row, shift) in rows.iter().zip((0..).step_by(LANES)) {
                *word |= u64::from(simd.at_least(simd.load(row), simd.splat(least))) << shift;
            }
            marked |= u64::from(*word != 0) << at;
        }
        for at in ones(marked) {
            for place in ones(words[at as usize]).map(|bit| at * u64::BITS + bit) {
                scores.as_flattened_mut()[place as usize] = f32::NEG_INFINITY;
                taken.push(first + place);
            }
        }
    }
}
