//! Reading a file of any released format into today's disk types.

use std::sync::Arc;

use super::format1;
use super::frame::Frame;
use super::manifest::Manifest;
use super::model::{CodecData, RouterData};
use super::queries::QueriesData;
use crate::Result;

pub(super) fn read_manifest(frame: &Frame) -> Result<Manifest> {
    if frame.version == 1 { format1::read_manifest(frame) } else { Manifest::read(frame) }
}

pub(crate) fn read_router(frame: &Arc<Frame>) -> Result<RouterData> {
    if frame.version == 1 { format1::read_router(frame) } else { RouterData::read(frame) }
}

pub(crate) fn read_codec(frame: &Arc<Frame>) -> Result<CodecData> {
    if frame.version == 1 { format1::read_codec(frame) } else { CodecData::read(frame) }
}

pub(crate) fn read_queries(frame: &Frame) -> Result<QueriesData> {
    if frame.version == 1 { format1::read_queries(frame) } else { QueriesData::read(frame) }
}
