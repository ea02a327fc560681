//! The bytes of a saved graph.
//!
//! ```text
//! prefix       "mv-graph" | version: u32 | the description's CRC-32: u32 | its length: u64
//! description  in postcard, with zeros up to a multiple of 8 bytes
//! arrays       codes' bounds: u64 | removed nodes, a bit each: u64 | links: u32 | parents: u32 | codes
//! ```
//! Numbers are in the machine's byte order; in the other one the version is wrong. The widest arrays come first, so
//! each is aligned if the whole is.

use std::io::{self, Write};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{BuildOptions, Damage, Error, Mode};

/// The format that graphs are saved in.
pub const FORMAT_VERSION: u32 = 1;

const MAGIC: [u8; 8] = *b"mv-graph";
pub(crate) const ALIGNMENT: usize = 8;
pub(crate) const PREFIX_LEN: usize = size_of::<Prefix>();

const ARRAYS: usize = 5;
/// The bytes of one element of each array.
const WIDTHS: [u64; ARRAYS] = [8, 8, 4, 4, 1];

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Prefix {
    magic: [u8; 8],
    version: u32,
    checksum: u32,
    len: u64,
}

/// All but the arrays.
#[derive(Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(crate) mode: Mode,
    pub(crate) options: BuildOptions,
    /// In postcard.
    #[serde(with = "serde_bytes")]
    pub(crate) estimator: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Description {
    settings: Settings,
    stride: usize,
    /// The bytes of each array.
    lens: [u64; ARRAYS],
    /// Of all the arrays.
    checksum: u32,
}

/// Where each array lies in a saved graph.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) bounds: Range<usize>,
    pub(crate) removed: Range<usize>,
    pub(crate) links: Range<usize>,
    pub(crate) parents: Range<usize>,
    pub(crate) codes: Range<usize>,
    /// The length of every code, if there are no bounds.
    pub(crate) stride: usize,
    checksum: u32,
}

/// `arrays` are in the order of the file.
pub(crate) fn write(mut out: impl Write, settings: Settings, stride: usize, arrays: [&[u8]; ARRAYS]) -> io::Result<()> {
    let mut hasher = crc32fast::Hasher::new();
    arrays.iter().for_each(|array| hasher.update(array));
    let lens = arrays.map(|array| array.len() as u64);
    let description = Description { settings, stride, lens, checksum: hasher.finalize() };
    let mut description = postcard::to_stdvec(&description).map_err(io::Error::other)?;
    description.resize(description.len().next_multiple_of(ALIGNMENT), 0);
    let (checksum, len) = (crc32fast::hash(&description), description.len() as u64);
    out.write_all(bytemuck::bytes_of(&Prefix { magic: MAGIC, version: FORMAT_VERSION, checksum, len }))?;
    out.write_all(&description)?;
    arrays.iter().try_for_each(|array| out.write_all(array))?;
    out.flush()
}

/// Reads and checks all that comes before the arrays, and touches none of those.
pub(crate) fn read(bytes: &[u8]) -> Result<(Settings, Layout), Error> {
    let prefix = read_prefix(bytes)?;
    let found = bytes.len() as u64;
    let start = prefix.len.saturating_add(PREFIX_LEN as u64);
    if start > found {
        return Err(Damage::Length { expected: start, found }.into());
    }
    let description = &bytes[PREFIX_LEN..start as usize];
    check_sum(description, prefix.checksum)?;
    let Description { settings, stride, lens, checksum } =
        postcard::from_bytes(description).map_err(|_| Damage::Part("settings"))?;
    let are_whole = lens.iter().zip(WIDTHS).all(|(len, width)| len.is_multiple_of(width));
    Damage::unless(are_whole && description.len().is_multiple_of(ALIGNMENT), "arrays")?;
    let expected = lens.into_iter().fold(start, u64::saturating_add);
    if expected != found {
        return Err(Damage::Length { expected, found }.into());
    }
    let mut end = start as usize;
    let [bounds, removed, links, parents, codes] = lens.map(|len| {
        end += len as usize;
        end - len as usize..end
    });
    Ok((settings, Layout { bounds, removed, links, parents, codes, stride, checksum }))
}

/// It needs only the first [`PREFIX_LEN`] bytes.
pub(crate) fn read_prefix(bytes: &[u8]) -> Result<Prefix, Error> {
    if !bytes.starts_with(&MAGIC) {
        return Err(Error::NotAGraph);
    }
    let cut_short = Damage::Length { expected: PREFIX_LEN as u64, found: bytes.len() as u64 };
    let prefix: Prefix = bytemuck::pod_read_unaligned(bytes.get(..PREFIX_LEN).ok_or(cut_short)?);
    if prefix.version == FORMAT_VERSION { Ok(prefix) } else { Err(Error::Version(prefix.version)) }
}

impl Layout {
    /// Reads all the arrays in `bytes`, to see that they are as they were written.
    pub(crate) fn check_sum(&self, bytes: &[u8]) -> Result<(), Damage> {
        check_sum(&bytes[self.bounds.start..], self.checksum)
    }
}

fn check_sum(bytes: &[u8], checksum: u32) -> Result<(), Damage> {
    if crc32fast::hash(bytes) == checksum { Ok(()) } else { Err(Damage::Checksum) }
}
