//! Choosing an instruction set at run time.

use std::sync::OnceLock;

use crate::isa;

/// An instruction set that this processor has. Every kernel is a method of it.
#[derive(Clone, Copy, Debug)]
pub struct Backend(pub(crate) Token);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Token {
    #[cfg(target_arch = "x86_64")]
    Avx512(isa::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(isa::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(isa::Neon),
    Portable(isa::Portable),
}

/// Compiles `$body` once for each instruction set, and runs the one of `$backend`.
///
/// All that the body calls must be `#[inline(always)]`: code left outside the entry point loses its target features
/// and runs many times slower.
macro_rules! dispatch {
    ($backend:expr, |$simd:ident| $body:expr) => {
        dispatch!($backend, enter, |$simd| $body)
    };
    ($backend:expr, $enter:ident, |$simd:ident| $body:expr) => {
        match $backend.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::backend::Token::Avx512($simd) => dispatch!(@$enter $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::backend::Token::Avx2($simd) => dispatch!(@$enter $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::backend::Token::Neon($simd) => dispatch!(@$enter $simd, $body),
            $crate::backend::Token::Portable($simd) => dispatch!(@$enter $simd, $body),
        }
    };
    (@$enter:ident $simd:ident, $body:expr) => {
        $crate::isa::Simd::$enter($simd, #[inline(always)] || $body)
    };
}
pub(crate) use dispatch;

/// A back end was asked for that does not exist, or that this processor lacks.
#[derive(Debug, thiserror::Error)]
#[error("no SIMD back end {name:?} on this processor, which has: {available}")]
pub struct UnknownBackend {
    name: String,
    available: String,
}

impl Backend {
    /// The back ends that this processor can run, fastest first.
    pub fn available() -> Vec<Self> {
        let tokens = [
            #[cfg(target_arch = "x86_64")]
            isa::Avx512::detect().map(Token::Avx512),
            #[cfg(target_arch = "x86_64")]
            isa::Avx2::detect().map(Token::Avx2),
            #[cfg(target_arch = "aarch64")]
            isa::Neon::detect().map(Token::Neon),
            Some(Token::Portable(isa::Portable)),
        ];
        tokens.into_iter().flatten().map(Self).collect()
    }

    /// The back end of this name.
    pub fn named(name: &str) -> Result<Self, UnknownBackend> {
        let all = Self::available();
        all.iter().copied().find(|backend| backend.name() == name).ok_or_else(|| UnknownBackend {
            name: name.to_owned(),
            available: all.iter().map(|backend| backend.name()).collect::<Vec<_>>().join(", "),
        })
    }

    /// The back end that the `MV_SIMD` variable names, or the fastest if it is unset or empty.
    pub fn from_env() -> Result<Self, UnknownBackend> {
        match std::env::var_os("MV_SIMD").filter(|name| !name.is_empty()) {
            Some(name) => Self::named(&name.to_string_lossy()),
            None => Ok(Self::available()[0]),
        }
    }

    /// The name that `MV_SIMD` and [`Backend::named`] take.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Token::Neon(_) => "neon",
            Token::Portable(_) => "portable",
        }
    }

    /// Runs plain loops with this instruction set open to the compiler. Mark the closure `#[inline(always)]`.
    #[inline(always)]
    pub fn vectorize<T>(self, body: impl FnOnce() -> T) -> T {
        dispatch!(self, |simd| body())
    }
}

/// The back end for this process: [`Backend::from_env`], or the fastest if that fails.
#[inline]
pub fn active() -> Backend {
    static ACTIVE: OnceLock<Backend> = OnceLock::new();
    *ACTIVE.get_or_init(|| Backend::from_env().unwrap_or_else(|_| Backend::available()[0]))
}
