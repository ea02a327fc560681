//! NumPy's `.npz`: a zip archive of `.npy` files.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::npy;
use super::stored::{Archive, Array, Data};
use crate::file;

/// Deflate cannot shrink data further than this.
const MAX_DEFLATE_RATIO: u64 = 1032;

pub(super) struct Npz {
    path: PathBuf,
    zip: ZipArchive<BufReader<File>>,
}

impl Npz {
    pub fn open(path: &Path) -> Result<Npz> {
        Ok(Npz { path: path.to_owned(), zip: ZipArchive::new(BufReader::new(file::open(path)?))? })
    }
}

impl Archive for Npz {
    fn names(&self) -> Vec<String> {
        self.zip.file_names().flatten().filter_map(|name| name.strip_suffix(".npy").map(str::to_owned)).collect()
    }

    /// The archive's own readers borrow it, so a member that is to be streamed gets a file handle to itself.
    fn array(&mut self, name: &str) -> Result<Array> {
        let index = self.zip.index_for_name(&format!("{name}.npy")).context("not in the archive")?;
        let member = self.zip.by_index_raw(index)?;
        let mut file = file::open(&self.path)?;
        file.seek(SeekFrom::Start(member.data_start().context("the archive is damaged")?))?;
        let (size, stored) = (member.size(), member.compressed_size().min(file.metadata()?.len()));
        let (bytes, ratio): (Box<dyn Read + Send>, _) = match member.compression() {
            CompressionMethod::STORE => (Box::new(file), 1),
            CompressionMethod::DEFLATE => (Box::new(DeflateDecoder::new(file)), MAX_DEFLATE_RATIO),
            other => bail!("unsupported compression {other:?}"),
        };
        ensure!(size / ratio <= stored, "the archive claims {size} bytes, but stores only {stored}");
        npy::read(
            Data::Stream(Box::new(Verified { bytes: CrcReader::new(bytes.take(size)), crc: member.crc32() })),
            size,
        )
    }
}

/// Fails if the member ends early, or on the read that ends it if its checksum is wrong.
struct Verified {
    bytes: CrcReader<io::Take<Box<dyn Read + Send>>>,
    crc: u32,
}

impl Read for Verified {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        let damaged = match self.bytes.get_ref().limit() {
            0 => self.bytes.crc().sum() != self.crc,
            _ => count == 0 && !buffer.is_empty(),
        };
        if damaged { Err(io::Error::other("the archive is damaged: wrong checksum or size")) } else { Ok(count) }
    }
}
