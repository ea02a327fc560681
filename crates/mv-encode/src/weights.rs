//! Reads a safetensors file one tensor at a time, so that loading never holds the model twice.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::{Error, Result};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

pub(crate) struct Weights {
    path: PathBuf,
    file: File,
    header: Metadata,
    data_start: u64,
}

impl Weights {
    pub fn open(path: PathBuf) -> Result<Self> {
        let file = File::open(&path).map_err(|cause| Error::file(&path, cause))?;
        let (header, data_start) = read_header(&file)
            .map_err(|cause| Error::file(&path, format!("not a whole safetensors file ({cause})")))?;
        Ok(Self { path, file, header, data_start })
    }

    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.header.info(name).map(|info| info.shape.as_slice())
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let invalid = |problem: String| Error::file(&self.path, format!("the tensor {name} {problem}"));
        let info = self.header.info(name).ok_or_else(|| invalid("is missing".into()))?;
        if info.shape != shape {
            return Err(invalid(format!("has the shape {:?}, but the configuration needs {shape:?}", info.shape)));
        }
        let values = match info.dtype {
            Dtype::F32 => self.read(info, f32::from_le_bytes),
            Dtype::F16 => self.read(info, |bytes| f16::from_le_bytes(bytes).to_f32()),
            Dtype::BF16 => self.read(info, |bytes| bf16::from_le_bytes(bytes).to_f32()),
            other => return Err(invalid(format!("has the type {other:?}; only F32, F16 and BF16 are supported"))),
        };
        values.map_err(|cause| Error::file(&self.path, cause))
    }

    fn read<const N: usize>(&self, info: &TensorInfo, decode: impl Fn([u8; N]) -> f32) -> io::Result<Vec<f32>> {
        let (start, end) = info.data_offsets;
        let mut file = &self.file;
        file.seek(SeekFrom::Start(self.data_start + start as u64))?;
        let mut values = Vec::with_capacity((end - start) / N);
        let mut buffer = [0; 1 << 16];
        for offset in (start..end).step_by(buffer.len()) {
            let length = buffer.len().min(end - offset);
            file.read_exact(&mut buffer[..length])?;
            values.extend(buffer[..length].as_chunks().0.iter().map(|&bytes| decode(bytes)));
        }
        Ok(values)
    }
}

fn read_header(mut file: &File) -> io::Result<(Metadata, u64)> {
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    if length > MAX_HEADER_BYTES {
        return Err(io::Error::other("it has no header; is it a Git LFS pointer?"));
    }
    let header: Metadata = serde_json::from_reader(io::BufReader::new(file.take(length)))?;
    let data_start = 8 + length;
    let (actual, expected) = (file.metadata()?.len(), data_start.saturating_add(header.data_len() as u64));
    if actual != expected {
        return Err(io::Error::other(format!("it has {actual} bytes, and its header promises {expected}")));
    }
    Ok((header, data_start))
}
