//! The routers and codecs of format 1. A field whose name starts with `_` follows from the others.
#![allow(clippy::needless_update, reason = "a field that format 2 gains takes its default")]

use serde::Deserialize;

use super::value::{self, Encoding};
use crate::Result;
use crate::storage::frame::Frame;
use crate::storage::model::{CentroidsData, CodebookData, CodecData, EncoderData, Levels, RouterData, SpaceData};

/// Each centroid's cell and the longest centroid's length come after these fields.
#[derive(Deserialize)]
struct Router<'a> {
    space: Space,
    #[serde(borrow)]
    codebook: Codebook<'a>,
    summary: Encoder<Scheme<'a>>,
    routes_points: bool,
    usual_fit: f32,
    usual_closeness: f32,
}

#[derive(Deserialize)]
struct Codec<'a> {
    space: Option<Space>,
    #[serde(borrow)]
    encoder: Encoder<Scheme<'a>>,
    usual_error: f32,
}

#[derive(Deserialize)]
struct Space {
    _is_l2: bool,
    mean: Vec<f32>,
    axis: Vec<f32>,
    stretch: f32,
    scale: f32,
}

#[derive(Deserialize)]
struct Encoder<S> {
    encoding: Encoding,
    _code_len: usize,
    _dim: usize,
    _metric: u32,
    scheme: S,
}

#[derive(Deserialize)]
enum Scheme<'a> {
    F32,
    F16,
    Grid(Grid),
    Residual {
        _grid: Grid,
        #[serde(borrow)]
        codebook: Codebook<'a>,
        _tail: usize,
    },
    Refined {
        coarse: Encoder<InnerScheme>,
        _fallback: Encoder<InnerScheme>,
        tau: f32,
    },
}

/// The schemes within `rabitq-refined`. They are a type apart so that no file can nest them without end.
#[derive(Deserialize)]
enum InnerScheme {
    F32,
    F16,
    Grid(Grid),
}

#[derive(Deserialize)]
struct Grid {
    _bits: u8,
    _width: usize,
    rule: Rule,
    rotation: Option<Rotation>,
}

#[derive(Deserialize)]
enum Rule {
    OwnRange,
    GlobalRange { scale: f32, shift: f32 },
    Sketch { gain: f32 },
    Unbiased,
    Trellis,
}

/// An index only ever made Hadamard rotations.
#[derive(Deserialize)]
struct Rotation {
    _dim: usize,
    _kind: u32,
    factors: Vec<f32>,
}

#[derive(Deserialize)]
struct Codebook<'a> {
    #[serde(borrow)]
    cells: Centroids<'a>,
    centroids: Centroids<'a>,
    starts: Vec<u32>,
    nearby: Vec<Vec<u32>>,
}

#[derive(Deserialize)]
struct Centroids<'a> {
    _dim: usize,
    packed_levels: &'a [u8],
    sizes: Vec<[f32; 2]>,
}

pub(crate) fn read_router(frame: &Frame) -> Result<RouterData> {
    let old: Router = value::read(frame)?;
    Ok(RouterData {
        space: old.space.upgraded(),
        summary: old.summary.upgraded().0,
        routes_points: old.routes_points,
        usual_fit: old.usual_fit,
        usual_closeness: old.usual_closeness,
        codebook: Some(old.codebook.upgraded()),
        ..Default::default()
    })
}

pub(crate) fn read_codec(frame: &Frame) -> Result<CodecData> {
    let old: Codec = value::read(frame)?;
    let (encoder, codebook) = old.encoder.upgraded();
    let space = old.space.map(Space::upgraded);
    Ok(CodecData { space, encoder, usual_error: old.usual_error, codebook, ..Default::default() })
}

impl Space {
    fn upgraded(self) -> SpaceData {
        SpaceData { mean: self.mean, axis: self.axis, stretch: self.stretch, scale: self.scale, ..Default::default() }
    }
}

impl Encoder<Scheme<'_>> {
    fn upgraded(self) -> (EncoderData, Option<CodebookData>) {
        let mut data = EncoderData { encoding: self.encoding.name(), ..Default::default() };
        match self.scheme {
            Scheme::F32 | Scheme::F16 => {}
            Scheme::Grid(grid) => grid.describe(&mut data),
            Scheme::Residual { codebook, .. } => return (data, Some(codebook.upgraded())),
            Scheme::Refined { coarse, tau, .. } => {
                data.tau = Some(tau);
                if let InnerScheme::Grid(grid) = coarse.scheme {
                    grid.describe(&mut data);
                }
            }
        }
        (data, None)
    }
}

impl Grid {
    fn describe(self, data: &mut EncoderData) {
        data.rotation = self.rotation.map(|rotation| rotation.factors);
        match self.rule {
            Rule::GlobalRange { scale, shift } => data.range = Some((scale, shift)),
            Rule::Sketch { gain } => data.gain = Some(gain),
            Rule::OwnRange | Rule::Unbiased | Rule::Trellis => {}
        }
    }
}

impl Codebook<'_> {
    fn upgraded(self) -> CodebookData {
        let unpacked = |old: Centroids| CentroidsData { levels: Levels::unpacked(old.packed_levels), sizes: old.sizes };
        CodebookData {
            cells: unpacked(self.cells),
            centroids: unpacked(self.centroids),
            counts: self.starts.windows(2).map(|ends| ends[1].wrapping_sub(ends[0])).collect(),
            nearby: self.nearby,
        }
    }
}
