//! Weights as the layers read them, in one block of memory that can be stored and mapped.
//!
//! Loading first makes a [`Plan`] from the files' headers alone: where each array lies, and how to fill it. Only if the
//! cache lacks the block are the tensors read.

mod cache;
mod mmap;

use std::ops::Range;
use std::path::Path;

pub use cache::Cache;
use memmap2::{Mmap, MmapMut};
use mv_kernels::{Line, PANEL};

use crate::identity::Identity;
use crate::weights::Tensor;
use crate::{Error, Precision, Result};

/// Raise this whenever the same plan would be filled with other bytes.
const LAYOUT_VERSION: u64 = 1;

/// A place in the block, counted in floats. It starts on a line.
#[derive(Clone)]
pub(crate) struct Array(Range<usize>);

type Fill = Box<dyn Fn(&mut [f32]) -> Result<()>>;

#[derive(Default)]
pub(crate) struct Plan {
    arrays: Vec<(Array, Fill)>,
    floats: usize,
}

impl Plan {
    /// Room for `len` floats. `fill` gets them as zeros.
    pub fn array(&mut self, len: usize, fill: impl Fn(&mut [f32]) -> Result<()> + 'static) -> Array {
        let array = Array(self.floats..self.floats + len);
        self.floats = array.0.end.next_multiple_of(PANEL);
        self.arrays.push((array.clone(), Box::new(fill)));
        array
    }

    pub fn copy(&mut self, tensor: Tensor) -> Array {
        self.array(tensor.len(), move |out| tensor.read_into(out))
    }

    /// Names the block that this plan makes of files with these digests.
    pub fn key(&self, digests: &str, precision: Precision) -> String {
        let mut key = Identity::default();
        key.bytes(digests.as_bytes());
        key.bytes(precision.name().as_bytes());
        key.bytes(mv_kernels::active().name().as_bytes());
        key.list(self.arrays.iter().map(|(array, _)| array.0.end as u64));
        key.list([LAYOUT_VERSION, cfg!(target_endian = "little").into()]);
        key.finish()
    }

    pub fn bytes(&self) -> usize {
        self.floats * size_of::<f32>()
    }

    pub fn build(&self) -> Result<Prepared> {
        let failed = |cause| Error::file(Path::new("the model's weights"), cause);
        let mut memory = MmapMut::map_anon(self.bytes()).map_err(failed)?;
        // Only advice: every query reads all the layers, which is quicker through few pages.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        let floats: &mut [f32] = bytemuck::cast_slice_mut(&mut memory);
        for (array, fill) in &self.arrays {
            fill(&mut floats[array.0.clone()])?;
        }
        memory.make_read_only().map(Prepared).map_err(failed)
    }
}

pub(crate) struct Prepared(Mmap);

impl Prepared {
    pub fn floats(&self, array: &Array) -> &[f32] {
        bytemuck::cast_slice(&self.0[array.0.start * size_of::<f32>()..array.0.end * size_of::<f32>()])
    }

    pub fn lines(&self, array: &Array) -> &[Line] {
        bytemuck::cast_slice(self.floats(array))
    }
}
