//! Matrix products for a neural network's layers: rows of inputs times panels of weights.
//!
//! A panel holds the weights of [`PANEL`] outputs side by side. It is plain data, so it can be stored and mapped.
//! A row's products depend on no other row.

mod floats;
mod integers;
mod rounding;

pub use rounding::{Integers, TILE_ROWS};

use crate::LANES;

/// The outputs of one panel.
pub const PANEL: usize = BLOCKS * LANES;
const BLOCKS: usize = 2;

/// The unit that panels and tiles are made of. In a float panel it is one input's weight for each output.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [f32; PANEL]);

impl Line {
    #[inline(always)]
    fn view<T: bytemuck::Pod>(&self) -> &T {
        bytemuck::must_cast_ref(self)
    }

    #[inline(always)]
    fn view_mut<T: bytemuck::Pod>(&mut self) -> &mut T {
        bytemuck::must_cast_mut(self)
    }
}
