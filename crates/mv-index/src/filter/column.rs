//! One field of one segment, indexed.
//!
//! The distinct values are sorted, and a value's position is its code, so every comparison is a range of codes.
//! Consecutive codes form *blocks*, each with a ready bitset, and those are united in a tree. A range then costs a few
//! bitset unions, plus the documents of at most two partial blocks, whatever its selectivity.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::OnceLock;

use mv_kernels::Bits;

use super::extract::extract;
use super::keys::Keys;
use super::pattern::Pattern;
use super::scalar::Scalar;

/// A block of several codes lists at most one in this many documents.
const BLOCK_SHARE: usize = 32;
const FAN_OUT: usize = 4;

#[derive(Debug)]
pub(super) struct Column {
    docs: usize,
    present: Bits,
    dictionary: Vec<Scalar>,
    /// The documents that hold code `c` are `postings[starts[c]..starts[c + 1]]`.
    starts: Vec<usize>,
    postings: Vec<u32>,
    /// Block `b` has the codes `block_starts[b]..block_starts[b + 1]`.
    block_starts: Vec<usize>,
    /// Level 0 has each block's documents; each later level unites `FAN_OUT` sets of the one before.
    tree: Vec<Vec<Bits>>,
    keys: OnceLock<Keys>,
}

impl Column {
    pub fn build<'a>(path: &[String], docs: usize, metadata: &dyn Fn(usize) -> &'a [u8]) -> Column {
        let mut present = Bits::none(docs);
        let (mut entries, mut values) = (Vec::new(), Vec::new());
        for doc in 0..docs {
            if extract(metadata(doc), path, &mut values) {
                present.insert(doc as u32);
                entries.extend(values.drain(..).map(|value| (value, doc as u32)));
            }
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));

        let (mut dictionary, mut starts, mut postings) = (Vec::new(), Vec::new(), Vec::with_capacity(entries.len()));
        for (value, doc) in entries {
            if dictionary.last() != Some(&value) {
                dictionary.push(value);
                starts.push(postings.len());
            }
            postings.push(doc);
        }
        starts.push(postings.len());
        Column::new(docs, present, dictionary, starts, postings)
    }

    pub fn new(docs: usize, present: Bits, dictionary: Vec<Scalar>, starts: Vec<usize>, postings: Vec<u32>) -> Column {
        let block_starts = split_into_blocks(&starts, docs / BLOCK_SHARE);
        let (tree, keys) = Default::default();
        let mut column = Column { docs, present, dictionary, starts, postings, block_starts, tree, keys };
        column.tree = column.build_tree();
        column
    }

    /// The documents where the field is neither missing nor null.
    pub fn present(&self) -> &Bits {
        &self.present
    }

    pub fn equal_to_any(&self, values: &[Scalar]) -> Bits {
        let mut codes: Vec<_> = values.iter().filter_map(|value| self.dictionary.binary_search(value).ok()).collect();
        codes.sort_unstable();
        codes.dedup();
        self.docs_with_codes(&codes)
    }

    pub fn between(&self, low: &Scalar, high: &Scalar) -> Bits {
        let start = self.dictionary.partition_point(|value| value < low);
        let len = self.dictionary[start..].partition_point(|value| value <= high);
        self.docs_with(Some(start..start + len))
    }

    /// It tries each distinct text once, and only those that start as the pattern does.
    pub fn like(&self, pattern: &Pattern) -> Bits {
        let least = Scalar::Text(pattern.prefix().unwrap_or_default().into());
        let start = self.dictionary.partition_point(|value| *value < least);
        let texts = self.dictionary[start..].iter().filter_map(Scalar::as_text).zip(start..);
        let mut scratch = String::new();
        let matching = texts
            .take_while(|(text, _)| pattern.prefix().is_none_or(|prefix| text.starts_with(prefix)))
            .filter(|(text, _)| pattern.matches(text, &mut scratch));
        self.docs_with_codes(&matching.map(|(_, code)| code).collect::<Vec<_>>())
    }

    pub fn beyond(&self, bound: &Scalar, side: Ordering, or_equal: bool) -> Bits {
        let kind = self.codes_of_kind(bound);
        let below = side == Ordering::Less;
        let cut =
            self.dictionary.partition_point(|value| if below == or_equal { value <= bound } else { value < bound });
        self.docs_with(Some(if below { kind.start..cut } else { cut..kind.end }))
    }

    pub fn of_same_kind(&self, value: &Scalar) -> Bits {
        self.docs_with(Some(self.codes_of_kind(value)))
    }

    /// Made on first use; none if the column has no values.
    #[inline]
    pub fn keys(&self) -> Option<&Keys> {
        let values = || self.dictionary.iter().zip(0..).map(|(value, code)| (value, self.postings(code..code + 1)));
        (!self.dictionary.is_empty()).then(|| self.keys.get_or_init(|| Keys::new(self.docs, values())))
    }

    /// The codes must rise.
    fn docs_with_codes(&self, codes: &[usize]) -> Bits {
        self.docs_with(codes.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()))
    }

    fn codes_of_kind(&self, sample: &Scalar) -> Range<usize> {
        let first_of = |kind| self.dictionary.partition_point(|value| value.kind() < kind);
        first_of(sample.kind())..first_of(sample.kind() + 1)
    }

    fn postings(&self, codes: Range<usize>) -> &[u32] {
        &self.postings[self.starts[codes.start]..self.starts[codes.end]]
    }

    fn docs_with(&self, ranges: impl IntoIterator<Item = Range<usize>>) -> Bits {
        let mut found = Bits::none(self.docs);
        for codes in ranges {
            let first = self.block_starts.partition_point(|&start| start < codes.start);
            let end = self.block_starts.partition_point(|&start| start <= codes.end) - 1;
            if first < end {
                found.extend(self.postings(codes.start..self.block_starts[first]));
                self.add_blocks(first..end, &mut found);
                found.extend(self.postings(self.block_starts[end]..codes.end));
            } else {
                found.extend(self.postings(codes));
            }
        }
        found
    }

    fn add_blocks(&self, mut blocks: Range<usize>, found: &mut Bits) {
        while !blocks.is_empty() {
            let fits = |level: &u32| {
                let span = FAN_OUT.pow(*level);
                blocks.start.is_multiple_of(span) && span <= blocks.len()
            };
            let level = (1..self.tree.len() as u32).rfind(fits).unwrap_or(0);
            found.unite(&self.tree[level as usize][blocks.start / FAN_OUT.pow(level)]);
            blocks.start += FAN_OUT.pow(level);
        }
    }

    fn build_tree(&self) -> Vec<Vec<Bits>> {
        let block = |bounds: &[usize]| {
            let mut bits = Bits::none(self.docs);
            bits.extend(self.postings(bounds[0]..bounds[1]));
            bits
        };
        let union = |group: &[Bits]| {
            let mut bits = Bits::none(self.docs);
            group.iter().for_each(|member| bits.unite(member));
            bits
        };
        let blocks: Vec<_> = self.block_starts.windows(2).map(block).collect();
        let parents =
            |level: &Vec<Bits>| (level.len() >= FAN_OUT).then(|| level.chunks_exact(FAN_OUT).map(union).collect());
        std::iter::successors(Some(blocks), parents).collect()
    }
}

/// Packs consecutive codes into blocks of at most `capacity` postings. A more frequent code is a block by itself.
fn split_into_blocks(starts: &[usize], capacity: usize) -> Vec<usize> {
    let mut block_starts = vec![0];
    let mut first = 0;
    while first + 1 < starts.len() {
        let last_to_fit = starts.partition_point(|&start| start <= starts[first] + capacity) - 1;
        first = last_to_fit.max(first + 1);
        block_starts.push(first);
    }
    block_starts
}
