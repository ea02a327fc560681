//! NumPy's `.npy`. `npyz` reads the header, and the values are decoded in bulk like those of other formats.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::element::{Element, Kind};
use super::stored::{Array, Data};
use crate::file::{self, shown};

/// NumPy's own default limit.
const MAX_HEADER_BYTES: usize = 10_000;

pub(crate) fn open(path: &Path) -> Result<Array> {
    let file = file::open(path)?;
    let size = file.metadata()?.len();
    read(Data::File(file), size)
}

pub(super) fn read(mut data: Data, size: u64) -> Result<Array> {
    let bytes = header_bytes(&mut data)?;
    let header = NpyHeader::from_reader(&bytes[..]).ok().context("not the header of a plain array")?;
    let shape = header.shape().iter().map(|extent| usize::try_from(*extent)).collect::<Result<_, _>>()?;
    let fortran_order = header.order() == Order::Fortran && header.shape().len() > 1;
    let array = Array { shape, element: element(&header)?, fortran_order, data };
    array.checked(size.saturating_sub(bytes.len() as u64))
}

/// All that comes before the values. `npyz` trusts the header's length, nesting and sizes, so they are bounded here.
fn header_bytes(data: &mut Data) -> Result<Vec<u8>> {
    let mut magic = [0; 8];
    data.read_exact(&mut magic).context("too short for a .npy file")?;
    let length_bytes = match magic.strip_prefix(b"\x93NUMPY") {
        Some([1, _]) => 2,
        Some(_) => 4,
        None => bail!("not a .npy file"),
    };
    let mut stated = [0; 4];
    data.read_exact(&mut stated[..length_bytes]).context("the header is cut short")?;
    let length = u32::from_le_bytes(stated) as usize;
    ensure!(length <= MAX_HEADER_BYTES, "the header has {length} bytes, and the limit is {MAX_HEADER_BYTES}");
    let mut dictionary = vec![0; length];
    data.read_exact(&mut dictionary).context("the header is cut short")?;

    let text = String::from_utf8_lossy(&dictionary);
    let is_plain = text.matches(['{', '(', '[']).count() == 2 && !text.contains(['+', '-', 'x', 'X']);
    ensure!(is_plain, "not the header of a plain array: {}", shown(text.trim()));
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<u64>().ok());
    let size = numbers.try_fold(1u64, |size, number| size.checked_mul(number.max(1)));
    ensure!(size.is_some(), "the shape is impossibly large: {}", shown(text.trim()));
    Ok([&magic, &stated[..length_bytes], &dictionary].concat())
}

fn element(header: &NpyHeader) -> Result<Element> {
    ensure!(
        !header.uses_pickled_array(),
        "the array holds pickled Python objects; save np.concatenate(documents) and their lengths, and ids as str"
    );
    let unsupported = || format!("unsupported element type {}", header.dtype().descr());
    let DType::Plain(plain) = header.dtype() else { bail!(unsupported()) };
    let kind = match plain.type_char() {
        TypeChar::Float => Kind::Float,
        TypeChar::Int => Kind::Signed,
        TypeChar::Uint => Kind::Unsigned,
        TypeChar::Bool => Kind::Bool,
        TypeChar::UnicodeStr => Kind::Unicode,
        TypeChar::ByteStr => Kind::Bytes,
        // NumPy has no bf16 of its own, and saves that of `ml_dtypes` and JAX as two opaque bytes.
        TypeChar::RawData => Kind::BrainFloat,
        _ => bail!(unsupported()),
    };
    let is_big_endian = plain.endianness() == Endianness::Big;
    plain.num_bytes().and_then(|bytes| Element::new(kind, bytes, is_big_endian)).with_context(unsupported)
}
