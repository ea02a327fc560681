use mv_kernels::Integers;

use crate::{Error, Result};

/// The numbers that the linear layers multiply. Attention and norms are always in f32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// Bytes, after a rotation: about three times as fast as f32. It is BERT's default.
    Int8,
    /// Nearly twice as fast as f32 on x86-64, where it is ModernBERT's default.
    Int16,
    /// Floats, which give the reference libraries' vectors.
    F32,
}

impl Precision {
    /// The name that [`str::parse`] takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Int8 => "int8",
            Self::Int16 => "int16",
            Self::F32 => "f32",
        }
    }

    pub(super) fn integers(self) -> Option<Integers> {
        match self {
            Self::Int8 => Some(Integers::I8),
            Self::Int16 => Some(Integers::I16),
            Self::F32 => None,
        }
    }
}

impl std::str::FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = [Self::Int8, Self::Int16, Self::F32].into_iter().find(|precision| precision.name() == name);
        known.ok_or_else(|| Error::Precision(name.to_owned()))
    }
}
