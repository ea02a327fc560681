//! An array's values as f32 in C order, decoded a block at a time.

use std::io::{Read, Seek, SeekFrom};

use anyhow::{Context, Result, ensure};

use super::element::Element;
use super::stored::{Array, Data};

/// Small enough to stay in the cache between reading, converting and copying out.
const BLOCK_VALUES: usize = 1 << 15;
/// A Fortran-order block costs one read per column, so it is made much larger.
const FORTRAN_BLOCK_VALUES: usize = 1 << 23;

pub(super) struct Values {
    array: Array,
    /// Where a Fortran-order array starts in its file.
    start: u64,
    decoded: usize,
    raw: Vec<u64>,
    block: Vec<f32>,
    used: usize,
}

impl Values {
    pub fn new(mut array: Array) -> Result<Values> {
        ensure!(array.element.is_number(), "expected numbers, but found text");
        let mut start = 0;
        match &mut array.data {
            Data::File(file) => start = file.stream_position()?,
            Data::Stream(stream) if array.fortran_order => {
                let mut seekable = tempfile::tempfile().context("cannot create a temporary file")?;
                std::io::copy(stream, &mut seekable)?;
                array.data = Data::File(seekable);
            }
            Data::Stream(_) => {}
        }
        Ok(Values { array, start, decoded: 0, raw: Vec::new(), block: Vec::new(), used: 0 })
    }

    /// Appends the next `count` values, which the shape must have. `out` grows only as they really arrive.
    pub fn append(&mut self, mut count: usize, out: &mut Vec<f32>) -> Result<()> {
        while count > 0 {
            if self.used == self.block.len() {
                self.next_block()?;
            }
            let taken = count.min(self.block.len() - self.used);
            out.extend_from_slice(&self.block[self.used..][..taken]);
            self.used += taken;
            count -= taken;
        }
        Ok(())
    }

    fn next_block(&mut self) -> Result<()> {
        let Array { shape, element, fortran_order, data } = &mut self.array;
        let left = shape.iter().product::<usize>() - self.decoded;
        match data {
            Data::File(file) if *fortran_order => {
                // Value (i, j, k) of shape (outer, middle, dim) is stored at i + outer * (j + middle * k).
                let (outer, width, dim) = (shape[0], shape[1..].iter().product::<usize>(), shape[shape.len() - 1]);
                let (first, middle) = (self.decoded / width, width / dim);
                let mut column = vec![0.0; (FORTRAN_BLOCK_VALUES / width).clamp(1, left / width)];
                self.block.resize(column.len() * width, 0.0);
                for stored in 0..width {
                    file.seek(SeekFrom::Start(self.start + ((first + outer * stored) * element.bytes) as u64))?;
                    read_floats(file, *element, &mut self.raw, &mut column)?;
                    let places = self.block[stored % middle * dim + stored / middle..].iter_mut().step_by(width);
                    places.zip(&column).for_each(|(place, value)| *place = *value);
                }
            }
            _ => {
                self.block.resize(left.min(BLOCK_VALUES), 0.0);
                read_floats(data, *element, &mut self.raw, &mut self.block)?;
            }
        }
        self.decoded += self.block.len();
        self.used = 0;
        Ok(())
    }
}

/// `raw` is scratch space, of `u64` so that it is aligned for every element.
fn read_floats(reader: &mut impl Read, element: Element, raw: &mut Vec<u64>, out: &mut [f32]) -> Result<()> {
    let size = out.len() * element.bytes;
    raw.resize(size.div_ceil(8), 0);
    let bytes = &mut bytemuck::cast_slice_mut(raw)[..size];
    reader.read_exact(bytes)?;
    element.decode_floats(bytes, out);
    Ok(())
}
