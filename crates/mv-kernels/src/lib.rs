#![doc = include_str!("../README.md")]

mod backend;
mod bits;
mod both_ways;
mod byte_lanes;
mod float_lanes;
mod hadamard;
mod isa;
mod levels;
mod matrix;
mod packed;
mod pair;
mod select;
mod signs;
mod sink;
mod table;
mod tiles;

pub use backend::{Backend, UnknownBackend, active};
pub use bits::Bits;
pub use byte_lanes::ByteLanes;
pub use float_lanes::{FloatLanes, Measure};
pub use isa::prefetch;
pub use matrix::{Integers, Line, PANEL, TILE_ROWS};
pub use packed::{ByteVector, LevelRow, pack, packed_len, padded};
pub use pair::FloatKind;
pub use select::{MOST_TAKEN, greatest};
pub use signs::{SignLine, SignTables, SignTerms, sign_block_lines, write_signs};
pub use table::{Table, TableRow, lanes_at_least, nth_largest, ones};

/// Query vectors scored side by side. Queries are laid out in blocks of this many lanes.
pub const LANES: usize = 16;

/// Levels are packed and scored this many at a time.
pub const GROUP: usize = 32;

/// One score for each lane of a block.
pub type Scores = [f32; LANES];

/// Adding this leaves a small number's nearest integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;
