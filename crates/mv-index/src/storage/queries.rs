//! The queries that an index was tuned with.

use super::frame::{Frame, FrameWriter};
use super::list::{read_runs, write_runs};
use crate::Result;

const QUERIES: &str = "queries";

/// Each query's vectors, one after another.
pub(crate) struct QueriesData(pub(crate) Vec<Vec<f32>>);

impl QueriesData {
    pub(crate) fn write(&self, out: &mut FrameWriter) -> Result<()> {
        write_runs(out, QUERIES, &self.0)
    }

    pub(super) fn read(frame: &Frame) -> Result<Self> {
        read_runs(frame, QUERIES).map(Self)
    }
}
