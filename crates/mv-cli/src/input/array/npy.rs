//! NumPy's `.npy`: a magic string, a version, a Python dictionary, then the values.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use winnow::Parser;
use winnow::ascii::{dec_uint, multispace0};
use winnow::combinator::{alt, delimited, opt, preceded, repeat, terminated};
use winnow::error::EmptyError;
use winnow::token::take_till;

use super::element::{Element, Kind};
use super::{Array, Data};
use crate::input::file::{self, shown};

/// NumPy's own default limit.
const MAX_HEADER_BYTES: u32 = 10_000;

pub(in crate::input) fn open(path: &Path) -> Result<Array> {
    let file = file::open(path)?;
    let size = file.metadata()?.len();
    read(Data::File(file), size)
}

pub(super) fn read(mut data: Data, size: u64) -> Result<Array> {
    let (mut magic, mut length) = ([0; 8], [0; 4]);
    data.read_exact(&mut magic).context("too short for a .npy file")?;
    let length_bytes = match magic.strip_prefix(b"\x93NUMPY") {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        Some([version, _]) => bail!("unknown .npy version {version}"),
        _ => bail!("not a .npy file"),
    };
    data.read_exact(&mut length[..length_bytes]).context("the header is cut short")?;
    let length = u32::from_le_bytes(length);
    ensure!(length <= MAX_HEADER_BYTES, "the header has {length} bytes, and the limit is {MAX_HEADER_BYTES}");
    let mut text = vec![0; length as usize];
    data.read_exact(&mut text).context("the header is cut short")?;
    let text = String::from_utf8_lossy(&text);
    let (descr, fortran_order, shape) =
        parse_header(&text).with_context(|| format!("not the header of a plain array: {}", shown(text.trim())))?;
    let header_bytes = (magic.len() + length_bytes) as u64 + u64::from(length);
    Array { shape, element: element(descr)?, fortran_order, data }.checked(size.saturating_sub(header_bytes))
}

fn element(descr: &str) -> Result<Element> {
    let code = descr.trim_start_matches(['<', '>', '|', '=']);
    ensure!(
        code != "O",
        "the array holds pickled Python objects; save np.concatenate(documents) and their lengths, and ids as str"
    );
    let parsed = code.split_at_checked(1).and_then(|(letter, width)| {
        let width: usize = width.parse().ok()?;
        let (kind, bytes) = match letter {
            "f" => (Kind::Float, width),
            "i" => (Kind::Signed, width),
            "u" => (Kind::Unsigned, width),
            "U" => (Kind::Unicode, width.checked_mul(4)?),
            // NumPy has no bf16 of its own, and saves that of `ml_dtypes` and JAX as two opaque bytes.
            "V" => (Kind::BrainFloat, width),
            _ => return None,
        };
        Element::new(kind, bytes, descr.starts_with('>'))
    });
    parsed.with_context(|| format!("unsupported element type {}", shown(descr)))
}

enum Entry<'t> {
    Descr(&'t str),
    FortranOrder(bool),
    Shape(Vec<usize>),
}

fn parse_header(text: &str) -> Option<(&str, bool, Vec<usize>)> {
    let comma = || (multispace0, opt(','), multispace0);
    let key = |name: &'static str| (string.verify(move |key: &str| key == name), multispace0, ':', multispace0);
    let extents = repeat(0..=32, terminated(dec_uint::<_, usize, _>, (opt('L'), comma())));
    let entry = alt((
        preceded(key("descr"), string).map(Entry::Descr),
        preceded(key("fortran_order"), alt(("True".value(true), "False".value(false)))).map(Entry::FortranOrder),
        preceded(key("shape"), delimited(('(', multispace0), extents, ')')).map(Entry::Shape),
    ));
    let entries: Vec<_> =
        delimited(('{', multispace0), repeat(3, terminated(entry, comma())), '}').parse(text.trim()).ok()?;
    let (mut descr, mut fortran_order, mut shape) = (None, None, None);
    for entry in entries {
        match entry {
            Entry::Descr(value) => descr = Some(value),
            Entry::FortranOrder(value) => fortran_order = Some(value),
            Entry::Shape(value) => shape = Some(value),
        }
    }
    Some((descr?, fortran_order?, shape?))
}

fn string<'t>(input: &mut &'t str) -> Result<&'t str, EmptyError> {
    let quoted = |quote: char| delimited(quote, take_till(0.., quote), quote);
    alt((quoted('\''), quoted('"'))).parse_next(input)
}
