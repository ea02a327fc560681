//! Multi-head attention, in f32. Memory grows with a text's length, not with its square.

use std::ops::Range;

use mv_kernels::{Line, PANEL};
use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::strips::{Strip, put, strips};
use crate::tokenizer::Sequence;

/// The tokens whose scores are held at once.
const QUERIES_AT_ONCE: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Attention {
    pub heads: usize,
    pub head_size: usize,
    /// A token sees this many on each side of it; `None` for all.
    pub reach: Option<usize>,
    /// The base of the rotary position embedding, if there is one.
    pub rotary_base: Option<f32>,
}

/// Tables of rotary position embeddings, made when a layer first needs one.
pub(super) struct Turns {
    positions: usize,
    by_base: Vec<(f32, Vec<f32>)>,
}

impl Turns {
    pub fn new(batch: &[Sequence]) -> Self {
        Self { positions: batch.iter().map(|sequence| sequence.tokens.len()).max().unwrap_or(0), by_base: Vec::new() }
    }

    /// For each position, a cosine for each pair of a head's coordinates, and then a sine for each.
    fn table(&mut self, base: f32, size: usize) -> &[f32] {
        let known = self.by_base.iter().position(|(known, _)| *known == base);
        if known.is_none() {
            let speeds: Vec<f32> =
                (0..size / 2).map(|pair| base.powf((2 * pair) as f32 / size as f32).recip()).collect();
            let mut table = vec![0.0; self.positions * size];
            for (position, row) in table.chunks_exact_mut(size).enumerate() {
                for (pair, speed) in speeds.iter().enumerate() {
                    (row[size / 2 + pair], row[pair]) = (position as f32 * speed).sin_cos();
                }
            }
            self.by_base.push((base, table));
        }
        &self.by_base[known.unwrap_or(self.by_base.len() - 1)].1
    }
}

/// One head's view of one text.
struct Head<'a> {
    attention: Attention,
    /// From the head's first column in the text's first row of queries, keys and values.
    projected: &'a [f32],
    attended: usize,
    turns: Option<&'a [f32]>,
}

#[derive(Clone, Copy)]
enum Part {
    Query,
    Key,
    Value,
}

impl Attention {
    /// Each row of `projected` holds a token's queries, keys and values.
    pub fn apply(self, batch: &[Sequence], mut projected: &[f32], turns: &mut Turns, mut context: &mut [f32]) {
        let turns = self.rotary_base.map(|base| turns.table(base, self.head_size));
        let width = self.heads * self.head_size;
        let mut heads = Vec::new();
        for Sequence { tokens, attended } in batch {
            let out = context.split_off_mut(..tokens.len() * width).expect("there is a row for each token");
            for (number, strip) in strips(out, width, self.head_size).into_iter().enumerate() {
                let projected = &projected[number * self.head_size..];
                heads.push((Head { attention: self, projected, attended: *attended, turns }, strip));
            }
            projected = &projected[tokens.len() * 3 * width..];
        }
        heads.into_par_iter().for_each(|(head, strip)| head.attend(strip));
    }
}

impl Head<'_> {
    fn attend(&self, mut out: Strip) {
        let size = self.attention.head_size;
        let (keys, values) = (self.key_panels(), self.value_panels());
        let mut queries = vec![0.0; QUERIES_AT_ONCE * size];
        let mut scores = Vec::new();
        for (first, out) in (0..).step_by(QUERIES_AT_ONCE).zip(out.chunks_mut(QUERIES_AT_ONCE)) {
            let queries = &mut queries[..out.len() * size];
            for (token, query) in (first..).zip(queries.chunks_exact_mut(size)) {
                self.read_turned(Part::Query, token, query);
            }
            let seen = self.seen_by(first).start / PANEL * PANEL..self.seen_by(first + out.len() - 1).end;
            let stride = seen.len().max(1).next_multiple_of(PANEL);
            scores.resize(out.len() * stride, 0.0);
            self.score(queries, &keys[seen.start / PANEL * size..seen.end.div_ceil(PANEL) * size], &mut scores, stride);
            for (token, row) in (first..).zip(scores.chunks_exact_mut(stride)) {
                let own = self.seen_by(token);
                softmax_within(&mut row[..seen.len()], own.start - seen.start..own.end - seen.start);
            }
            for (start, panel) in (0..).step_by(PANEL).zip(values.chunks_exact(self.attended)) {
                mv_kernels::active().multiply_floats(
                    &scores,
                    stride,
                    &panel[seen.clone()],
                    #[inline(always)]
                    |row, column, values| put(out[row], start + column, values),
                );
            }
        }
    }

    fn score(&self, queries: &[f32], keys: &[Line], scores: &mut [f32], stride: usize) {
        let size = self.attention.head_size;
        for (start, panel) in (0..).step_by(PANEL).zip(keys.chunks_exact(size)) {
            mv_kernels::active().multiply_floats(
                queries,
                size,
                panel,
                #[inline(always)]
                |row, column, values| put(scores, row * stride + start + column, values),
            );
        }
    }

    fn seen_by(&self, token: usize) -> Range<usize> {
        let Some(reach) = self.attention.reach else { return 0..self.attended };
        token.saturating_sub(reach).min(self.attended)..(token + reach + 1).min(self.attended)
    }

    /// Panels whose outputs are tokens, with the scores' scale in them.
    fn key_panels(&self) -> Vec<Line> {
        let size = self.attention.head_size;
        let scale = (size as f32).sqrt().recip();
        let mut panels = vec![Line::default(); self.attended.div_ceil(PANEL) * size];
        let mut key = vec![0.0; size];
        for token in 0..self.attended {
            self.read_turned(Part::Key, token, &mut key);
            for (line, value) in panels[token / PANEL * size..].iter_mut().zip(&key) {
                line.0[token % PANEL] = value * scale;
            }
        }
        panels
    }

    /// Panels whose inputs are tokens.
    fn value_panels(&self) -> Vec<Line> {
        let mut panels = vec![Line::default(); self.attention.head_size.div_ceil(PANEL) * self.attended];
        for token in 0..self.attended {
            for (panel, values) in self.row(Part::Value, token).chunks(PANEL).enumerate() {
                panels[panel * self.attended + token].0[..values.len()].copy_from_slice(values);
            }
        }
        panels
    }

    fn row(&self, part: Part, token: usize) -> &[f32] {
        let Attention { heads, head_size, .. } = self.attention;
        &self.projected[(3 * token + part as usize) * heads * head_size..][..head_size]
    }

    fn read_turned(&self, part: Part, token: usize, out: &mut [f32]) {
        let row = self.row(part, token);
        let Some(turns) = self.turns else { return out.copy_from_slice(row) };
        let half = row.len() / 2;
        let (cosines, sines) = turns[token * row.len()..][..2 * half].split_at(half);
        let (xs, ys) = row[..2 * half].split_at(half);
        let (turned_xs, turned_ys) = out[..2 * half].split_at_mut(half);
        for pair in 0..half {
            turned_xs[pair] = xs[pair] * cosines[pair] - ys[pair] * sines[pair];
            turned_ys[pair] = ys[pair] * cosines[pair] + xs[pair] * sines[pair];
        }
    }
}

/// Scores outside `seen` get no weight.
fn softmax_within(scores: &mut [f32], seen: Range<usize>) {
    scores[..seen.start].fill(0.0);
    scores[seen.end..].fill(0.0);
    Softmax::new_mut(&mut scores[seen]).dispatch();
}
