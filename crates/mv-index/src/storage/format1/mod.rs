//! The reader of format 1, which release 0.1.0 wrote. Its types are frozen: postcard knows a field only by its place.
//!
//! A segment has the sections of format 2 apart from the columns, by number. Any other file is one postcard value.

mod manifest;
mod model;
mod value;

pub(super) use manifest::read_manifest;
pub(super) use model::{read_codec, read_router};

use super::frame::Frame;
use super::name::Kind;
use super::queries::QueriesData;
use crate::Result;

const SEGMENT_SECTIONS: [&str; 11] = [
    "codes",
    "codes.bounds",
    "records",
    "records.bounds",
    "routes",
    "routes.bounds",
    "hashes",
    "codecs",
    "list-starts",
    "lists",
    "links",
];

/// Gives a segment's sections the names that they have in format 2.
pub(super) fn name_sections(frame: &mut Frame, kind: Kind) {
    if frame.version == 1 && kind == Kind::Segment {
        frame.name_sections(&SEGMENT_SECTIONS);
    }
}

pub(super) fn read_queries(frame: &Frame) -> Result<QueriesData> {
    value::read(frame).map(QueriesData)
}
