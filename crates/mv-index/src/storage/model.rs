//! Routers and codecs. Each file has named fields, and at most one codebook, in sections of its own.
//!
//! A new field needs `#[serde(default)]`, which is also what a file of format 1 then gives.

use std::sync::Arc;

use mv_kernels::{GROUP, active, pack, packed_len};
use serde::{Deserialize, Serialize};

use super::frame::{Frame, FrameWriter, Section};
use super::list::{read_runs, write_runs};
use crate::Result;

/// The width of a centroid's levels.
const LEVEL_BITS: u8 = 5;
/// More centroids than this are stored with a level to a byte and used in place, so that opening need not read them.
const MAX_PACKED_CENTROIDS: usize = if cfg!(test) { 256 } else { 1 << 16 };

const CELLS: &str = "cells";
const CENTROIDS: &str = "centroids";
const CELL_COUNTS: &str = "cell-counts";
const NEARBY: &str = "nearby";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RouterData {
    pub(crate) space: SpaceData,
    pub(crate) summary: EncoderData,
    pub(crate) routes_points: bool,
    pub(crate) usual_fit: f32,
    pub(crate) usual_closeness: f32,
    #[serde(skip)]
    pub(crate) codebook: Option<CodebookData>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct CodecData {
    pub(crate) space: Option<SpaceData>,
    pub(crate) encoder: EncoderData,
    pub(crate) usual_error: f32,
    /// The centroids of residual codes.
    #[serde(skip)]
    pub(crate) codebook: Option<CodebookData>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SpaceData {
    pub(crate) mean: Vec<f32>,
    pub(crate) axis: Vec<f32>,
    pub(crate) stretch: f32,
    pub(crate) scale: f32,
}

/// What an encoder drew or learnt. Its dimension and its metric follow from the index's.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct EncoderData {
    pub(crate) encoding: String,
    pub(crate) rotation: Option<Vec<f32>>,
    pub(crate) range: Option<(f32, f32)>,
    pub(crate) gain: Option<f32>,
    pub(crate) tau: Option<f32>,
}

pub(crate) struct CodebookData {
    pub(crate) cells: CentroidsData,
    pub(crate) centroids: CentroidsData,
    /// How many centroids each cell has.
    pub(crate) counts: Vec<u32>,
    /// For each cell, the cells nearest to it.
    pub(crate) nearby: Vec<Vec<u32>>,
}

pub(crate) struct CentroidsData {
    pub(crate) levels: Levels,
    /// For each, the scale of its levels and its squared length.
    pub(crate) sizes: Vec<[f32; 2]>,
}

/// Levels, one to a byte.
pub(crate) enum Levels {
    Owned(Vec<u8>),
    Mapped(Arc<Frame>, Section),
}

impl Levels {
    pub(super) fn unpacked(packed: &[u8]) -> Self {
        let groups = packed.len() / packed_len(GROUP, LEVEL_BITS);
        let mut levels = vec![0; groups * GROUP];
        active().unpack(&packed[..packed_len(levels.len(), LEVEL_BITS)], LEVEL_BITS, &mut levels);
        Self::Owned(levels)
    }
}

impl AsRef<[u8]> for Levels {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Owned(levels) => levels,
            Self::Mapped(frame, section) => frame.array(section),
        }
    }
}

impl RouterData {
    pub(crate) fn write(&self, out: &mut FrameWriter) -> Result<()> {
        out.fields(self)?;
        self.codebook.iter().try_for_each(|codebook| codebook.write(out))
    }

    pub(super) fn read(frame: &Arc<Frame>) -> Result<Self> {
        Ok(Self { codebook: CodebookData::read(frame)?, ..frame.fields()? })
    }
}

impl CodecData {
    pub(crate) fn write(&self, out: &mut FrameWriter) -> Result<()> {
        out.fields(self)?;
        self.codebook.iter().try_for_each(|codebook| codebook.write(out))
    }

    pub(super) fn read(frame: &Arc<Frame>) -> Result<Self> {
        Ok(Self { codebook: CodebookData::read(frame)?, ..frame.fields()? })
    }
}

impl CodebookData {
    fn write(&self, out: &mut FrameWriter) -> Result<()> {
        out.array(CELL_COUNTS, &self.counts)?;
        write_runs(out, NEARBY, &self.nearby)?;
        self.cells.write(CELLS, out)?;
        self.centroids.write(CENTROIDS, out)
    }

    fn read(frame: &Arc<Frame>) -> Result<Option<Self>> {
        let counts = frame.checked(CELL_COUNTS)?.to_vec();
        if counts.is_empty() {
            return Ok(None);
        }
        let nearby = read_runs(frame, NEARBY)?;
        let (cells, centroids) = (CentroidsData::read(CELLS, frame)?, CentroidsData::read(CENTROIDS, frame)?);
        Ok(Some(Self { cells, centroids, counts, nearby }))
    }
}

impl CentroidsData {
    fn write(&self, name: &str, out: &mut FrameWriter) -> Result<()> {
        out.array(&format!("{name}.sizes"), &self.sizes)?;
        let levels = self.levels.as_ref();
        if self.sizes.len() > MAX_PACKED_CENTROIDS {
            return out.array(name, levels);
        }
        let mut packed = vec![0; packed_len(levels.len(), LEVEL_BITS)];
        pack(levels, LEVEL_BITS, &mut packed);
        out.array(&format!("{name}.packed"), &packed)
    }

    fn read(name: &str, frame: &Arc<Frame>) -> Result<Self> {
        let levels = match frame.checked(&format!("{name}.packed"))? {
            [] => Levels::Mapped(frame.clone(), frame.section(name)),
            packed => Levels::unpacked(packed),
        };
        Ok(Self { levels, sizes: frame.checked(&format!("{name}.sizes"))?.to_vec() })
    }
}
