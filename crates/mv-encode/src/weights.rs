//! Reads a safetensors file one tensor at a time, so that loading never holds the model twice.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{SystemTime, UNIX_EPOCH};

use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::Metadata;
use twox_hash::XxHash3_128;

use crate::identity::hex;
use crate::{Error, Result};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
const BUFFER_BYTES: usize = 1 << 16;

#[derive(Clone)]
pub(crate) struct Weights(Rc<Opened>);

struct Opened {
    path: PathBuf,
    file: File,
    stamp: Stamp,
    header: Metadata,
    data_start: u64,
}

/// A tensor of a known shape, not yet read.
pub(crate) struct Tensor {
    weights: Weights,
    start: usize,
    len: usize,
    read: fn(&File, &mut [f32]) -> io::Result<()>,
}

/// What the file system says of a file, which changes when its content does.
#[derive(PartialEq, Eq)]
pub(crate) struct Stamp {
    pub modified: SystemTime,
    bytes: u64,
    /// Its inode and the time of that's last change, which no copying tool can preserve.
    inode: [u64; 3],
}

impl Stamp {
    fn of(file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        #[cfg(unix)]
        let inode = {
            use std::os::unix::fs::MetadataExt;
            [metadata.ino(), metadata.ctime() as u64, metadata.ctime_nsec() as u64]
        };
        #[cfg(not(unix))]
        let inode = [0; 3];
        Ok(Self { modified: metadata.modified()?, bytes: metadata.len(), inode })
    }

    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        let modified = self.modified.duration_since(UNIX_EPOCH).unwrap_or_default();
        [modified.as_nanos() as u64, self.bytes].into_iter().chain(self.inode)
    }
}

impl Weights {
    pub fn open(path: PathBuf) -> Result<Self> {
        let file = File::open(&path).map_err(|cause| Error::file(&path, cause))?;
        let stamp = Stamp::of(&file).map_err(|cause| Error::file(&path, cause))?;
        let (header, data_start) = read_header(&file)
            .map_err(|cause| Error::file(&path, format!("not a whole safetensors file ({cause})")))?;
        Ok(Self(Rc::new(Opened { path, file, stamp, header, data_start })))
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// As it was when the file was opened.
    pub fn stamp(&self) -> &Stamp {
        &self.0.stamp
    }

    /// Fails if what was read so far may be a mix of two versions.
    pub fn require_unchanged(&self) -> Result<()> {
        let now = Stamp::of(&self.0.file).map_err(|cause| Error::file(self.path(), cause))?;
        let is_same = now.modified == self.0.stamp.modified && now.bytes == self.0.stamp.bytes;
        if is_same { Ok(()) } else { Err(Error::file(self.path(), "it was written to while it was read")) }
    }

    /// A hash of the whole file.
    pub fn digest(&self) -> Result<String> {
        let failed = |cause| Error::file(self.path(), cause);
        let mut file = &self.0.file;
        file.rewind().map_err(failed)?;
        let mut hasher = XxHash3_128::new();
        let mut buffer = [0; BUFFER_BYTES];
        while let count @ 1.. = file.read(&mut buffer).map_err(failed)? {
            hasher.write(&buffer[..count]);
        }
        self.require_unchanged().map(|()| hex(hasher.finish_128()))
    }

    pub fn has_any(&self, prefix: &str) -> bool {
        self.0.header.tensors().keys().any(|name| name.starts_with(prefix))
    }

    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.0.header.info(name).map(|info| info.shape.as_slice())
    }

    pub fn optional(&self, name: &str, shape: &[usize]) -> Result<Option<Tensor>> {
        self.shape(name).map(|_| self.tensor(name, shape)).transpose()
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let invalid = |problem: String| Error::file(self.path(), format!("the tensor {name} {problem}"));
        let info = self.0.header.info(name).ok_or_else(|| invalid("is missing".into()))?;
        if info.shape != shape {
            return Err(invalid(format!("has the shape {:?}, but the configuration needs {shape:?}", info.shape)));
        }
        let read: fn(&File, &mut [f32]) -> _ = match info.dtype {
            Dtype::F32 => |file, out| read(file, out, f32::from_le_bytes),
            Dtype::F16 => |file, out| read(file, out, from_f16),
            Dtype::BF16 => |file, out| read(file, out, from_bf16),
            other => return Err(invalid(format!("has the type {other:?}; only F32, F16 and BF16 are supported"))),
        };
        Ok(Tensor { weights: self.clone(), start: info.data_offsets.0, len: shape.iter().product(), read })
    }
}

impl Tensor {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Fills the start of `out`.
    pub fn read_into(&self, out: &mut [f32]) -> Result<()> {
        let Opened { path, file, data_start, .. } = &*self.weights.0;
        let sought = { file }.seek(SeekFrom::Start(data_start + self.start as u64));
        sought.and_then(|_| (self.read)(file, &mut out[..self.len])).map_err(|cause| Error::file(path, cause))
    }
}

fn from_f16(bytes: [u8; 2]) -> f32 {
    f16::from_le_bytes(bytes).to_f32()
}

fn from_bf16(bytes: [u8; 2]) -> f32 {
    bf16::from_le_bytes(bytes).to_f32()
}

fn read<const N: usize>(mut file: &File, out: &mut [f32], decode: impl Fn([u8; N]) -> f32) -> io::Result<()> {
    let mut buffer = [0; BUFFER_BYTES];
    for values in out.chunks_mut(BUFFER_BYTES / N) {
        let bytes = &mut buffer[..values.len() * N];
        file.read_exact(bytes)?;
        values.iter_mut().zip(bytes.as_chunks().0).for_each(|(value, bytes)| *value = decode(*bytes));
    }
    Ok(())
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
