//! Evenly spaced levels, after an optional rotation: the code under scalar quantization, sketches and RaBitQ.
//!
//! They differ only in the [`Rule`] that places the levels, so they share a layout and the kernels.
//!
//! ```text
//! packed levels | error: bf16 | scale: f32 (bf16 under a trellis; none if global) | shift: f32 (one range per vector only)
//! ```
//! `error` is the length of the difference between the vector and its code, rounded up.

mod gaussian;
pub(crate) mod rounding;
mod scalar;
pub(crate) mod trellis;

use half::bf16;
use mv_kernels::{LevelRow, active, pack, packed_len, padded};
use rounding::{Rounder, add_row};
use serde::{Deserialize, Serialize};

use crate::{EncoderOptions, Encoding, Error, MAX_DIM, Rotation, RotationKind};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Rule {
    OwnRange,
    GlobalRange {
        scale: f32,
        shift: f32,
    },
    /// The scale is this multiple of the vector's length.
    Sketch {
        gain: f32,
    },
    /// RaBitQ's rule.
    Unbiased,
    /// The same scale, as bf16, on [`trellis`]-coded levels.
    Trellis,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Grid {
    pub(crate) bits: u8,
    /// Coordinates kept, after the rotation.
    pub(crate) width: usize,
    pub(crate) rule: Rule,
    pub(crate) rotation: Option<Rotation>,
}

/// Buffers that one vector after another is worked on in.
#[derive(Default)]
pub(crate) struct Scratch {
    values: Vec<f32>,
    levels: Vec<u8>,
    planes: trellis::Planes,
}

impl Grid {
    pub(crate) fn unrotated(bits: u8, dim: usize, rule: Rule) -> Self {
        Self { bits, width: dim, rule, rotation: None }
    }

    /// Rotating in the padded dimension puts the padding's bits to use.
    fn rotated(bits: u8, dim: usize, width: usize, rule: Rule, options: &EncoderOptions) -> Self {
        let kind = options.rotation.unwrap_or(RotationKind::Hadamard);
        let rotation = Some(Rotation::new(kind, padded(dim.max(width)), options.seed));
        Self { bits, width: padded(width), rule, rotation }
    }

    pub(crate) fn rabitq(bits: u8, dim: usize, options: &EncoderOptions) -> Self {
        Self::rotated(bits, dim, dim, Rule::Unbiased, options)
    }

    pub(crate) fn sketch(bits: u8, dim: usize, options: &EncoderOptions) -> Result<Self, Error> {
        let width = options.projections.unwrap_or(dim);
        if !(1..=MAX_DIM).contains(&width) {
            return Err(Error::Projections(width));
        }
        let gain = gaussian::sketch_gain(bits, padded(width), padded(dim.max(width)));
        Ok(Self::rotated(bits, dim, width, Rule::Sketch { gain }, options))
    }

    pub(crate) fn scalar(bits: u8, dim: usize, options: &EncoderOptions) -> Self {
        match options.rotation {
            Some(_) => Self::rotated(bits, dim, dim, Rule::OwnRange, options),
            None => Self::unrotated(bits, dim, Rule::OwnRange),
        }
    }

    pub(crate) fn global(bits: u8, dim: usize, sample: &[f32], options: &EncoderOptions) -> Result<Self, Error> {
        let grid = Self::scalar(bits, dim, options);
        let (low, high) = match options.range {
            Some((low, high)) if low < high && (high - low).is_finite() => (low, high),
            Some((low, high)) => return Err(Error::Range { low, high }),
            None if sample.is_empty() => {
                return Err(Error::NoSample { encoding: Encoding::GlobalScalar(bits).to_string(), option: "range" });
            }
            None => {
                let spaced = sample.chunks_exact(dim).step_by(sample.len().div_ceil(1 << 18));
                scalar::calibrate(&spaced.flat_map(|vector| grid.project(vector, dim)).collect::<Vec<_>>(), bits)
            }
        };
        let (scale, shift) = scalar::spanning(low, high, bits);
        Ok(Self { rule: Rule::GlobalRange { scale, shift }, ..grid })
    }

    #[inline(always)]
    fn levels_len(&self) -> usize {
        packed_len(self.width, self.bits) + if matches!(self.rule, Rule::Trellis) { trellis::EXTRA_BYTES } else { 0 }
    }

    /// The width of the levels that kernels meet.
    pub(crate) fn level_bits(&self) -> u8 {
        if matches!(self.rule, Rule::Trellis) { trellis::level_bits(self.bits) } else { self.bits }
    }

    #[inline]
    pub(crate) fn code_len(&self) -> usize {
        self.levels_len()
            + match self.rule {
                Rule::GlobalRange { .. } => 2,
                Rule::Trellis => 4,
                Rule::Sketch { .. } | Rule::Unbiased => 6,
                Rule::OwnRange => 10,
            }
    }

    fn append_rotated(&self, vector: &[f32], values: &mut Vec<f32>) {
        let start = values.len();
        values.extend_from_slice(vector);
        if let Some(rotation) = &self.rotation {
            values.resize(start + rotation.dim(), 0.0);
            rotation.apply(&mut values[start..]);
        }
    }

    /// Rows of `dim` numbers in the coordinates that the levels stand for.
    pub(crate) fn project(&self, vectors: &[f32], dim: usize) -> Vec<f32> {
        let mut values = Vec::with_capacity(vectors.len() / dim * self.width);
        for (vector, done) in vectors.chunks_exact(dim).zip(1..) {
            self.append_rotated(vector, &mut values);
            values.truncate(done * self.width);
        }
        values
    }

    pub(crate) fn encode(&self, vector: &[f32], code: &mut [u8], scratch: &mut Scratch) {
        let Scratch { values, levels, .. } = scratch;
        values.clear();
        self.append_rotated(vector, values);
        levels.resize(padded(self.width), 0);
        let mut rounder =
            Rounder { bits: self.bits, levels: &mut levels[..self.width], centred: vec![0.0; values.len()] };
        let (packed, header) = code[..self.code_len()].split_at_mut(self.levels_len());
        let (scale, shift) = match self.rule {
            Rule::OwnRange => rounder.round_over(values, scalar::own_range(values, self.bits)),
            Rule::GlobalRange { scale, shift } => rounder.round_over(values, (scale, shift)),
            Rule::Sketch { gain } => (gaussian::round_sketch(&mut rounder, values, gain), 0.0),
            Rule::Unbiased => (gaussian::round_unbiased(&mut rounder, values), 0.0),
            Rule::Trellis => {
                let scale = bf16::from_f32(trellis::encode(values, self.bits, packed, &mut rounder.centred));
                header[2..].copy_from_slice(&scale.to_le_bytes());
                (scale.to_f32(), 0.0)
            }
        };
        let mut rebuilt = rounder.centred;
        rebuilt[..self.width].iter_mut().for_each(|x| *x = *x * scale + shift);
        if !matches!(self.rule, Rule::Trellis) {
            pack(levels, self.bits, packed);
            let numbers: [u8; 8] = bytemuck::must_cast([scale.to_le_bytes(), shift.to_le_bytes()]);
            let kept = header.len() - 2;
            header[2..].copy_from_slice(&numbers[..kept]);
        }
        self.set_error(code, active().squared_l2(values, &rebuilt).sqrt());
    }

    pub(crate) fn set_error(&self, code: &mut [u8], error: f32) {
        let rounded_up = (error.to_bits().saturating_add(0xffff) >> 16) as u16;
        code[self.levels_len()..][..2].copy_from_slice(&rounded_up.to_le_bytes());
    }

    #[inline]
    pub(crate) fn error(&self, code: &[u8]) -> f32 {
        bf16::from_le_bytes(bytes_at(code, self.levels_len())).to_f32()
    }

    /// The function from a code to its row, with the levels still packed. It holds all it needs, for tight loops.
    #[inline(always)]
    pub(crate) fn reader(&self) -> impl Fn(&[u8]) -> LevelRow<'_> + Copy + use<> {
        // Both numbers are in a code's last eight bytes, or fixed. Masks tell the rules apart without a branch.
        const ALL: u32 = u32::MAX;
        const BF16: u32 = ALL << 16;
        let (scale_at, masks, fixed) = match self.rule {
            Rule::GlobalRange { scale, shift } => (0, [0, 0], [scale.to_bits(), shift.to_bits()]),
            Rule::OwnRange => (0, [ALL, ALL], [0, 0]),
            Rule::Sketch { .. } | Rule::Unbiased => (u32::BITS, [ALL, 0], [0, 0]),
            Rule::Trellis => (u32::BITS, [BF16, 0], [0, 0]),
        };
        let (levels_len, code_len) = (self.levels_len(), self.code_len());
        #[inline(always)]
        move |code| {
            let code = &code[..code_len];
            let last = code.last_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
            let scale = f32::from_bits((last >> scale_at) as u32 & masks[0] | fixed[0]);
            let shift = f32::from_bits((last >> u32::BITS) as u32 & masks[1] | fixed[1]);
            LevelRow { levels: &code[..levels_len], scale, shift, bias: 0.0 }
        }
    }

    #[inline(always)]
    pub(crate) fn row<'a>(&self, code: &'a [u8]) -> LevelRow<'a> {
        self.reader()(code)
    }

    /// The function from `i` to the row of `code(i)`, with one level to a byte, for `count` codes.
    #[inline(always)]
    pub(crate) fn unpack<'a: 's, 's>(
        &self,
        count: usize,
        code: impl Fn(usize) -> &'a [u8] + Copy,
        scratch: &'s mut Scratch,
    ) -> impl Fn(usize) -> LevelRow<'s> {
        let (read, width) = (self.reader(), padded(self.width));
        let Scratch { levels, planes, .. } = scratch;
        levels.resize(count * width, 0);
        match self.rule {
            Rule::Trellis => trellis::unpack(self.bits, width, |at| read(code(at)).levels, planes, levels),
            _ => (0..count)
                .for_each(|at| active().unpack(read(code(at)).levels, self.bits, &mut levels[at * width..][..width])),
        }
        let levels = &levels[..];
        #[inline(always)]
        move |at| LevelRow { levels: &levels[at * width..], ..read(code(at)) }
    }

    /// Writes the code's `width` values, still rotated.
    pub(crate) fn decode_projected(&self, code: &[u8], values: &mut [f32], scratch: &mut Scratch) {
        let row = if self.bits == 8 { self.row(code) } else { self.unpack(1, |_| code, scratch)(0) };
        values.fill(0.0);
        add_row(values, row, self.level_bits());
    }

    pub(crate) fn decode(&self, code: &[u8], vector: &mut [f32], scratch: &mut Scratch) {
        let Some(rotation) = &self.rotation else { return self.decode_projected(code, vector, scratch) };
        let mut values = std::mem::take(&mut scratch.values);
        values.resize(rotation.dim(), 0.0);
        values[self.width..].fill(0.0);
        self.decode_projected(code, &mut values[..self.width], scratch);
        rotation.invert(&mut values);
        vector.copy_from_slice(&values[..vector.len()]);
        scratch.values = values;
    }

    /// What share of `|query| * error` an estimate is off by: all of it at worst, and little after a random rotation.
    pub(crate) fn error_share(&self) -> f32 {
        let deviations = match self.rule {
            Rule::OwnRange | Rule::GlobalRange { .. } | Rule::Trellis => return 1.0,
            Rule::Unbiased => 1.9,
            // A fixed scale also leaves an error along the vector, whose deviation is up to sqrt(2) times larger.
            Rule::Sketch { .. } => 2.8,
        };
        self.rotation.as_ref().map_or(1.0, |rotation| deviations / (rotation.dim() as f32 - 1.0).sqrt())
    }

    /// The length of the vector behind a one-bit code.
    pub(crate) fn length_of_signs(&self, code: &[u8]) -> f32 {
        let scale = self.row(code).scale;
        match self.rule {
            Rule::Sketch { gain } => scale / gain,
            // The error is orthogonal to the vector.
            _ => (scale * scale * self.width as f32 / 4.0 - self.error(code).powi(2)).max(0.0).sqrt(),
        }
    }
}

#[inline(always)]
pub(crate) fn bytes_at<const N: usize>(code: &[u8], at: usize) -> [u8; N] {
    bytemuck::pod_read_unaligned(&code[at..at + N])
}
