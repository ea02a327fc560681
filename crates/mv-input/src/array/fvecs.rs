//! `.fvecs`: each row is its dimension as a 32-bit integer, then that many f32, all little-endian.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::element::Element;
use super::stored::{Array, Data};
use crate::file;

pub(super) fn open(path: &Path) -> Result<Array> {
    let mut file = file::open(path)?;
    let dim = read_dim(&mut file).context("too short for a .fvecs file")?;
    file.rewind()?;
    let (size, row_bytes) = (file.metadata()?.len(), 4 + 4 * u64::from(dim));
    ensure!(size % row_bytes == 0, "rows of {dim} dimensions take {row_bytes} bytes each, but the file has {size}");
    let rows = Rows { file: BufReader::with_capacity(1 << 16, file).take(0), dim, row: 0 };
    let shape = vec![(size / row_bytes).try_into()?, dim as usize];
    Ok(Array { shape, element: Element::F32, fortran_order: false, data: Data::Stream(Box::new(rows)) })
}

fn read_dim(reader: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    reader.read_exact(&mut bytes)?;
    Ok(u32::from_le_bytes(bytes))
}

/// The file without the rows' prefixes.
struct Rows {
    /// Limited to the rest of the current row.
    file: io::Take<BufReader<File>>,
    dim: u32,
    row: u64,
}

impl Read for Rows {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.file.limit() == 0 {
            self.row += 1;
            let dim = read_dim(self.file.get_mut())?;
            if dim != self.dim {
                let message = format!("row {} has {dim} dimensions, but the first has {}", self.row, self.dim);
                return Err(io::Error::other(message));
            }
            self.file.set_limit(4 * u64::from(dim));
        }
        self.file.read(buffer)
    }
}
