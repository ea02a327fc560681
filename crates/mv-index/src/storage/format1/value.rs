//! What the files that hold one value share.

use serde::Deserialize;

use crate::Result;
use crate::storage::frame::Frame;

pub(super) fn read<'a, T: Deserialize<'a>>(frame: &'a Frame) -> Result<T> {
    // The only section has no name.
    postcard::from_bytes(frame.checked("")?).map_err(|error| frame.damaged(error))
}

#[derive(Deserialize)]
pub(super) enum Encoding {
    F32,
    F16,
    Scalar(u8),
    GlobalScalar(u8),
    Sketch(u8),
    RaBitQ(u8),
    Refined,
    Residual(u8),
}

impl Encoding {
    pub(super) fn name(&self) -> String {
        match self {
            Self::F32 => "f32".into(),
            Self::F16 => "f16".into(),
            Self::Scalar(bits) => format!("sq{bits}"),
            Self::GlobalScalar(bits) => format!("sq{bits}-global"),
            Self::Sketch(bits) => format!("sketch{bits}"),
            Self::RaBitQ(bits) => format!("rabitq{bits}"),
            Self::Refined => "rabitq-refined".into(),
            Self::Residual(bits) => format!("residual{bits}"),
        }
    }
}
