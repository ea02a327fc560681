//! The types of an array's elements, and their conversion.

use anyhow::{Context, Result, bail};
use bytemuck::cast_slice;
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Float,
    BrainFloat,
    Signed,
    Unsigned,
    Bool,
    /// UTF-32, filled with zeros.
    Unicode,
    /// UTF-8, filled with zeros.
    Bytes,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Element {
    pub kind: Kind,
    pub bytes: usize,
    big_endian: bool,
}

impl Element {
    pub const F32: Element = Element { kind: Kind::Float, bytes: 4, big_endian: false };

    /// Nothing for a width that the kind does not come in.
    pub fn new(kind: Kind, bytes: usize, big_endian: bool) -> Option<Element> {
        let known = match kind {
            Kind::Float => matches!(bytes, 2 | 4 | 8),
            Kind::BrainFloat => bytes == 2,
            Kind::Signed | Kind::Unsigned => matches!(bytes, 1 | 2 | 4 | 8),
            Kind::Bool => bytes == 1,
            Kind::Unicode | Kind::Bytes => bytes > 0,
        };
        known.then_some(Element { kind, bytes, big_endian })
    }

    pub fn is_number(self) -> bool {
        !matches!(self.kind, Kind::Unicode | Kind::Bytes)
    }

    /// Converts numbers in bulk. `raw` must be aligned for the element, and may be changed.
    pub fn decode_floats(self, raw: &mut [u8], out: &mut [f32]) {
        if !matches!(self.kind, Kind::Float | Kind::BrainFloat) {
            let integers = raw.chunks_exact(self.bytes).map(|raw| self.integer(raw));
            return out.iter_mut().zip(integers).for_each(|(out, integer)| *out = integer as f32);
        }
        if self.big_endian != cfg!(target_endian = "big") {
            raw.chunks_exact_mut(self.bytes).for_each(<[u8]>::reverse);
        }
        match (self.kind, self.bytes) {
            (Kind::BrainFloat, _) => cast_slice::<_, bf16>(raw).convert_to_f32_slice(out),
            (_, 2) => cast_slice::<_, f16>(raw).convert_to_f32_slice(out),
            (_, 4) => out.copy_from_slice(cast_slice(raw)),
            _ => out.iter_mut().zip(cast_slice::<_, f64>(raw)).for_each(|(out, &value)| *out = value as f32),
        }
    }

    pub fn number(self, raw: &[u8]) -> Result<f64> {
        Ok(match (self.kind, self.bytes) {
            (Kind::Signed | Kind::Unsigned, _) => self.integer(raw) as f64,
            (Kind::Float, 4) => f32::from_bits(self.bits(raw) as u32).into(),
            (Kind::Float, 8) => f64::from_bits(self.bits(raw)),
            _ => bail!("expected integers"),
        })
    }

    pub fn text(self, raw: &[u8]) -> Result<String> {
        match self.kind {
            Kind::Signed | Kind::Unsigned => Ok(self.integer(raw).to_string()),
            Kind::Unicode => {
                let text: Option<String> = raw.chunks_exact(4).map(|c| char::from_u32(self.bits(c) as u32)).collect();
                Ok(text.context("not valid Unicode")?.trim_end_matches('\0').to_owned())
            }
            Kind::Bytes => Ok(str::from_utf8(raw).ok().context("not UTF-8")?.trim_end_matches('\0').to_owned()),
            Kind::Float | Kind::BrainFloat | Kind::Bool => bail!("expected strings or integers"),
        }
    }

    fn integer(self, raw: &[u8]) -> i128 {
        let (bits, unused) = (i128::from(self.bits(raw)), 128 - 8 * self.bytes);
        if self.kind == Kind::Signed { bits << unused >> unused } else { bits }
    }

    fn bits(self, raw: &[u8]) -> u64 {
        let push = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        if self.big_endian { raw.iter().fold(0, push) } else { raw.iter().rfold(0, push) }
    }
}
