//! The sections of a segment of single vectors that hold its lists of one-bit codes.

use mv_quant::internal::SignLists;

use super::frame::{Frame, FrameWriter, Section};
use crate::Result;

const CENTROIDS: &str = "point-centroids";
const SIZES: &str = "point-sizes";
const STARTS: &str = "point-starts";
const BLOCKS: &str = "point-blocks";
const MEMBERS: &str = "point-members";

pub(super) struct PointLists {
    centroids: Section,
    sizes: Section,
    starts: Section,
    blocks: Section,
    members: Section,
}

impl PointLists {
    pub(super) fn write(out: &mut FrameWriter, lists: &SignLists) -> Result<()> {
        out.array(CENTROIDS, &lists.centroids)?;
        out.array(SIZES, &lists.sizes)?;
        out.array(STARTS, &lists.starts)?;
        out.array(BLOCKS, &lists.blocks)?;
        out.array(MEMBERS, &lists.members)
    }

    pub(super) fn find(frame: &Frame) -> Self {
        let [centroids, sizes, starts, blocks, members] =
            [CENTROIDS, SIZES, STARTS, BLOCKS, MEMBERS].map(|name| frame.section(name));
        Self { centroids, sizes, starts, blocks, members }
    }

    #[inline]
    pub(super) fn view<'a>(&self, frame: &'a Frame) -> Option<SignLists<'a>> {
        let lists = SignLists {
            centroids: frame.array(&self.centroids).into(),
            sizes: frame.array(&self.sizes).into(),
            starts: frame.array(&self.starts).into(),
            blocks: frame.array(&self.blocks).into(),
            members: frame.array(&self.members).into(),
        };
        (!lists.is_empty()).then_some(lists)
    }
}
