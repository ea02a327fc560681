//! Lists of one-bit codes, one list for each centroid, which are scanned 16 codes at a time.
//!
//! A member is coded by the signs `s` of its residual `r` from the centroid `c`, as in RaBitQ: with
//! `f = |r|^2 / <r, s>`, `f * <v, s>` estimates `<v, r>`, with an error in proportion to `|v|`. So `v` is only the part
//! of the query that the centroid does not explain. What the rest adds does not depend on the query, but for a factor,
//! and is stored as an offset. One set of tables then serves every list.
//!
//! The centroids are coded the same way, as the members of a list around zero.

mod build;

use std::borrow::Cow;
use std::ops::Range;

use mv_kernels::{
    ByteVector, LANES, LevelRow, Scores, SignLine, SignTables, SignTerms, active, padded, prefetch, sign_block_lines,
};

use crate::query::Form;
use crate::{Centroids, Encoder, Metric, Query};

/// The deviation of a one-bit estimate, over its scale and the query's length: `sqrt(1 - 2 / pi)`.
const SIGN_ERROR: f32 = 0.6;
/// For each list that is wanted, so many centroids are scored from their levels,
const SCORED_PER_LIST: f32 = 1.5;
/// and so many more.
const SPARE_SCORED: usize = 12;
/// The start of a list is asked for early. The scan asks for the rest as it goes.
const PREFETCHED_LINES: usize = 10;

/// The lists of some vectors, as plain arrays that can be stored and viewed in place.
///
/// Arrays that do not belong together give wrong members or none, never a panic.
#[derive(Clone, Debug, Default)]
pub struct SignLists<'a> {
    /// Each centroid's levels, of [`Centroids::BITS`] bits in a byte each, in the encoder's rotation.
    pub centroids: Cow<'a, [u8]>,
    /// For each centroid: the scale of its levels, its squared length, and the usual length of a residual from it.
    pub sizes: Cow<'a, [[f32; 3]]>,
    /// The block at which each list starts, and the last ends. The centroids' own blocks come before the first.
    pub starts: Cow<'a, [u32]>,
    /// The blocks of codes.
    pub blocks: Cow<'a, [SignLine]>,
    /// The number of the vector or centroid in each lane of each block.
    pub members: Cow<'a, [u32]>,
}

/// A query made ready for any lists of its encoder's codes.
#[derive(Debug)]
pub struct ListQuery<'a> {
    bytes: &'a ByteVector,
    tables: SignTables,
    square: f32,
    width: usize,
    metric: Metric,
}

/// A list, as one query sees it.
#[derive(Clone, Copy, Debug)]
pub struct NearList {
    /// The similarity of its centroid.
    pub score: f32,
    /// What a usual member would add to that, if its residual pointed straight at the query.
    pub room: f32,
    /// What its length would take from that, whichever way it pointed.
    cost: f32,
    /// The length of what the centroid leaves of the query.
    rest: f32,
    first_block: u32,
    end_block: u32,
}

/// The estimates of the members of some lists.
#[derive(Debug, Default)]
pub struct Scan {
    scores: Vec<Scores>,
    /// For each block of them, its number, and the score of its list.
    origins: Vec<(u32, f32)>,
    places: Vec<u32>,
}

impl Encoder {
    /// Prepares a query for [`SignLists`]. None unless it is rounded to bytes, as any fast one for levels is.
    #[doc(hidden)]
    pub fn prepare_for_lists<'a>(&self, query: &'a Query) -> Option<ListQuery<'a>> {
        let Form::Bytes(bytes) = &query.form else { return None };
        let (tables, square) = (SignTables::new(bytes), query.length * query.length);
        Some(ListQuery { bytes, tables, square, width: padded(self.width()), metric: self.metric })
    }
}

impl ListQuery<'_> {
    /// The list around a centroid with these sizes, and this dot product with the query.
    #[inline]
    fn list(&self, dot: f32, square: f32, radius: f32, blocks: Range<u32>) -> NearList {
        let (first_block, end_block) = (blocks.start, blocks.end);
        if self.metric == Metric::L2 {
            let score = 2.0 * dot - square - self.square;
            let rest = (-score).max(0.0).sqrt();
            return NearList { score, room: 2.0 * rest * radius, cost: radius * radius, rest, first_block, end_block };
        }
        let rest = (self.square - dot * dot / square.max(f32::MIN_POSITIVE)).max(0.0).sqrt();
        NearList { score: dot, room: rest * radius, cost: 0.0, rest, first_block, end_block }
    }
}

impl NearList {
    /// The cosine that a usual member's residual needs with the rest of the query, to reach this similarity.
    #[inline]
    pub fn cosine_to_reach(&self, similarity: f32) -> f32 {
        (similarity - self.score + self.cost) / self.room
    }
}

impl SignLists<'_> {
    /// How many lists there are.
    pub fn len(&self) -> usize {
        self.sizes.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.sizes.is_empty()
    }

    /// About the `count` lists whose centroids are most similar to the query, and some more, best first.
    pub fn nearest(&self, query: &ListQuery, count: usize, scan: &mut Scan) -> Vec<NearList> {
        let is_sound = self.starts.len() > self.len() && self.centroids.len() == self.len() * query.width;
        if !is_sound {
            return Vec::new();
        }
        scan.clear();
        self.scan(query, &query.list(0.0, 0.0, 0.0, 0..self.starts[0]), 0.0, scan);
        let wanted = (count.min(self.len()) as f32 * SCORED_PER_LIST) as usize + SPARE_SCORED;
        let mut ids = Vec::with_capacity(2 * wanted);
        for before in (0..wanted.min(self.len())).step_by(Scan::MOST_TAKEN) {
            self.take_best(scan, wanted - before, f32::MIN, |id, _| ids.push(id as usize));
        }
        ids.retain(|id| *id < self.len());
        scan.clear();

        let (centroids, sizes) = (&*self.centroids, &*self.sizes);
        let levels = |id: usize| &centroids[id * query.width..][..query.width];
        let mut dots = vec![0.0; ids.len()];
        let row = |at: usize| LevelRow { levels: levels(ids[at]), scale: sizes[ids[at]][0], shift: 0.0, bias: 0.0 };
        active().dot_levels(query.bytes, Centroids::BITS, row, &mut dots);
        let list = |(&id, dot): (&usize, f32)| {
            let [_, square, radius] = sizes[id];
            query.list(dot, square, radius, self.starts[id]..self.starts[id + 1])
        };
        best_first(&ids.iter().zip(dots).map(list).collect::<Vec<_>>())
    }

    #[inline]
    fn lines_of(&self, query: &ListQuery, list: &NearList) -> &[SignLine] {
        let lines = sign_block_lines(query.width);
        self.blocks.get(list.first_block as usize * lines..list.end_block as usize * lines).unwrap_or_default()
    }

    /// Asks for the start of a list to be brought into the cache.
    #[inline]
    pub fn expect(&self, query: &ListQuery, list: &NearList) {
        let lines = self.lines_of(query, list);
        prefetch(&lines[..lines.len().min(PREFETCHED_LINES)]);
    }

    /// Adds a list's members to `scan`. Each estimate is raised by so many standard `deviations` of its error.
    pub fn scan(&self, query: &ListQuery, list: &NearList, deviations: f32, scan: &mut Scan) {
        let weight = if query.metric == Metric::L2 { 1.0 } else { list.score };
        let terms = SignTerms { base: list.score, weight, slack: deviations * SIGN_ERROR * list.rest };
        active().score_signs(&query.tables, self.lines_of(query, list), terms, &mut scan.scores);
        let added = (scan.scores.len() - scan.origins.len()) as u32;
        scan.origins.extend((list.first_block..list.first_block + added).map(|block| (block, list.score)));
    }

    /// Takes out of `scan` all members whose estimates reach `floor`, or else the best `count` and a few more.
    /// `take` gets each with the score of its list.
    #[inline]
    pub fn take_best(&self, scan: &mut Scan, count: usize, floor: f32, mut take: impl FnMut(u32, f32)) {
        scan.places.clear();
        active().take_best(&mut scan.scores, count, floor, &mut scan.places);
        let members = &*self.members;
        let found = scan.places.iter().filter_map(|place| {
            let (block, list_score) = scan.origins[*place as usize / LANES];
            Some((members.get(block as usize * LANES + *place as usize % LANES)?, list_score))
        });
        found.clone().for_each(|(member, _)| prefetch(std::slice::from_ref(member)));
        found.for_each(|(member, list_score)| take(*member, list_score));
    }
}

/// Sorting integers takes a fraction of the time that sorting the lists themselves does.
fn best_first(lists: &[NearList]) -> Vec<NearList> {
    let falling =
        |score: f32| if score.is_sign_negative() { score.to_bits() } else { (u32::MAX >> 1) - score.to_bits() };
    let mut keys: Vec<u64> =
        lists.iter().zip(0..).map(|(list, at)| u64::from(falling(list.score)) << 32 | at).collect();
    keys.sort_unstable();
    keys.iter().map(|key| lists[*key as u32 as usize]).collect()
}

impl Scan {
    /// [`SignLists::take_best`] takes a larger count for this one.
    pub const MOST_TAKEN: usize = mv_kernels::MOST_TAKEN;

    /// Forgets all estimates.
    pub fn clear(&mut self) {
        self.scores.clear();
        self.origins.clear();
    }
}
