//! A linear layer, in integers or in floats.

use mv_kernels::{Integers, LANES, Line, PANEL, Scores, TILE_ROWS};
use rayon::prelude::*;

use super::Precision;
use super::strips::{self, Strip, add_to, strips};
use crate::Result;
use crate::prepared::{Array, Plan, Prepared};
use crate::weights::{Tensor, Weights};

/// More rows than this are multiplied in turns, so that their inputs stay in the cache.
const ROWS_AT_ONCE: usize = 256;
/// Threads share a layer by its outputs, so each reads only some of the weights. Spare strips even out their work.
const STRIPS_PER_THREAD: usize = 4;

/// What the layers share during one forward pass.
pub(super) struct Pass<'a> {
    pub prepared: &'a Prepared,
    rows: usize,
    /// The current layer's inputs, in tiles.
    inputs: Vec<Line>,
}

impl<'a> Pass<'a> {
    pub fn new(prepared: &'a Prepared, rows: usize) -> Self {
        Self { prepared, rows, inputs: Vec::new() }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Write {
    Replace,
    /// A residual connection.
    Add,
}

pub(super) struct Linear {
    shape: Shape,
    panels: Array,
    /// Filled to whole panels.
    bias: Array,
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub inputs: usize,
    pub outputs: usize,
    pub precision: Precision,
}

pub(super) fn unchanged(row: &mut [f32], input: &mut [f32]) {
    input.copy_from_slice(row);
}

impl Linear {
    /// One layer with the outputs of all those named, side by side. Each of them has this shape.
    pub fn plan(plan: &mut Plan, weights: &Weights, names: &[String], each: Shape) -> Result<Self> {
        let (mut matrices, mut biases) = (Vec::new(), Vec::new());
        for name in names {
            matrices.push(weights.tensor(&format!("{name}.weight"), &[each.outputs, each.inputs])?);
            biases.push(weights.optional(&format!("{name}.bias"), &[each.outputs])?);
        }
        let shape = Shape { outputs: each.outputs * names.len(), ..each };
        let panels = shape.outputs.div_ceil(PANEL);
        let bias = plan.array(panels * PANEL, move |out| {
            let present =
                biases.iter().zip(out.chunks_mut(each.outputs)).filter_map(|(bias, out)| Some((bias.as_ref()?, out)));
            present.into_iter().try_for_each(|(bias, out)| bias.read_into(out))
        });
        let panels = plan.array(panels * shape.panel_lines() * PANEL, move |out| shape.pack(&matrices, out));
        Ok(Self { shape, panels, bias })
    }

    pub fn outputs(&self) -> usize {
        self.shape.outputs
    }

    /// `feed` makes the layer's input from each row of `source`.
    pub fn apply(
        &self,
        pass: &mut Pass,
        source: &mut [f32],
        feed: impl Fn(&mut [f32], &mut [f32]) + Sync,
        out: &mut Vec<f32>,
        write: Write,
    ) {
        let (width, outputs) = (source.len() / pass.rows, self.shape.outputs);
        out.resize(pass.rows * outputs, 0.0);
        let columns = outputs.div_ceil(STRIPS_PER_THREAD * rayon::current_num_threads()).next_multiple_of(PANEL);
        let rows = pass.rows.div_ceil(pass.rows.div_ceil(ROWS_AT_ONCE)).next_multiple_of(TILE_ROWS);
        let tile_lines = self.shape.tile_lines();
        pass.inputs.resize(pass.inputs.len().max(rows / TILE_ROWS * tile_lines), Line::default());
        for (source, out) in source.chunks_mut(rows * width).zip(out.chunks_mut(rows * outputs)) {
            let tiles = source.par_chunks_mut(TILE_ROWS * width).zip(pass.inputs.par_chunks_mut(tile_lines));
            tiles.for_each(|(source, tile)| self.shape.fill_tile(source, width, &feed, tile));
            let strips = strips(out, outputs, columns).into_par_iter().enumerate();
            strips.for_each(|(number, strip)| self.fill_strip(pass, number * columns / PANEL, strip, write));
        }
    }

    fn fill_strip(&self, pass: &Pass, first_panel: usize, mut strip: Strip, write: Write) {
        let panels = pass.prepared.lines(&self.panels).chunks_exact(self.shape.panel_lines());
        let panels = panels.zip(pass.prepared.lines(&self.bias)).skip(first_panel);
        let rows = strip.len();
        for (start, (panel, bias)) in (0..strip[0].len()).step_by(PANEL).zip(panels) {
            self.shape.multiply(
                &pass.inputs,
                rows,
                panel,
                #[inline(always)]
                |row, column, mut values| {
                    add_to(&mut values, &bias.0[column..][..LANES]);
                    match write {
                        Write::Replace => strips::put(strip[row], start + column, values),
                        Write::Add => strips::add(strip[row], start + column, values),
                    }
                },
            );
        }
    }
}

impl Shape {
    fn panel_lines(self) -> usize {
        match self.precision.integers() {
            Some(kind) => kind.panel_lines(self.inputs),
            None => self.inputs,
        }
    }

    fn tile_lines(self) -> usize {
        match self.precision.integers() {
            Some(kind) => kind.tile_lines(self.inputs),
            None => TILE_ROWS * self.float_stride() / PANEL,
        }
    }

    /// A line more than is needed, or the rows of a tile would compete for the same sets of the cache.
    fn float_stride(self) -> usize {
        self.inputs.next_multiple_of(PANEL) + PANEL
    }

    fn pack(self, matrices: &[Tensor], out: &mut [f32]) -> Result<()> {
        let mut matrix = vec![0.0; self.outputs * self.inputs];
        for (tensor, part) in matrices.iter().zip(matrix.chunks_mut(self.outputs / matrices.len() * self.inputs)) {
            tensor.read_into(part)?;
        }
        let mut padded = vec![0.0; Integers::padded_len(self.inputs)];
        let panels = bytemuck::cast_slice_mut::<_, Line>(out).chunks_exact_mut(self.panel_lines());
        for (rows, panel) in matrix.chunks(PANEL * self.inputs).zip(panels) {
            for (output, row) in rows.chunks_exact(self.inputs).enumerate() {
                match self.precision.integers() {
                    None => panel.iter_mut().zip(row).for_each(|(line, weight)| line.0[output] = *weight),
                    Some(kind) => {
                        padded[..self.inputs].copy_from_slice(row);
                        padded[self.inputs..].fill(0.0);
                        mv_kernels::active().round_weights(kind, &mut padded, panel, output);
                    }
                }
            }
        }
        Ok(())
    }

    fn fill_tile(self, source: &mut [f32], width: usize, feed: &impl Fn(&mut [f32], &mut [f32]), tile: &mut [Line]) {
        let rows = source.chunks_exact_mut(width);
        match self.precision.integers() {
            None => {
                let inputs = bytemuck::cast_slice_mut(tile).chunks_exact_mut(self.float_stride());
                rows.zip(inputs).for_each(|(row, input)| feed(row, &mut input[..self.inputs]));
            }
            Some(kind) => {
                let mut aligned = vec![Line::default(); Integers::padded_len(self.inputs) / PANEL];
                let input: &mut [f32] = bytemuck::cast_slice_mut(&mut aligned);
                for (number, row) in rows.enumerate() {
                    feed(row, &mut input[..self.inputs]);
                    input[self.inputs..].fill(0.0);
                    mv_kernels::active().round_inputs(kind, input, tile, number);
                }
            }
        }
    }

    fn multiply(self, tiles: &[Line], rows: usize, panel: &[Line], take: impl FnMut(usize, usize, Scores)) {
        match self.precision.integers() {
            Some(kind) => mv_kernels::active().multiply_integers(kind, tiles, rows, panel, take),
            None => {
                let stride = self.float_stride();
                mv_kernels::active().multiply_floats(
                    &bytemuck::cast_slice(tiles)[..rows * stride],
                    stride,
                    panel,
                    take,
                );
            }
        }
    }
}
