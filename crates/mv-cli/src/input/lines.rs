//! Text files, line by line.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{MAX_LINE_BYTES, Stream, file};

/// The file's bytes without a BOM, converted if the BOM said UTF-16, and with LF for every line ending.
pub(super) fn decoded(path: &Path) -> Result<impl Read + Send + use<>> {
    let inner = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file::open(path)?);
    Ok(LineFeeds { inner, previous: 0 })
}

/// Turns CRLF and CR into LF.
struct LineFeeds<R> {
    inner: R,
    previous: u8,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (count, mut kept) = (self.inner.read(buffer)?, 0);
            for at in 0..count {
                let byte = buffer[at];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from([std::mem::replace(&mut self.previous, byte), byte] != *b"\r\n");
            }
            if kept > 0 || count == 0 {
                return Ok(kept);
            }
        }
    }
}

/// Reads at most one byte more than [`MAX_LINE_BYTES`], for [`utf8`] to refuse.
pub(super) fn limited<R: Read>(reader: R) -> io::Take<R> {
    reader.take(MAX_LINE_BYTES as u64 + 1)
}

pub(super) fn utf8(bytes: Vec<u8>) -> Result<String> {
    ensure!(bytes.len() <= MAX_LINE_BYTES, "longer than the limit of {MAX_LINE_BYTES} bytes");
    String::from_utf8(bytes).map_err(|_| anyhow!("not UTF-8 text; save the file as UTF-8"))
}

/// Applies `parse` to each line that is not blank, without its ending. Errors name the line.
pub(super) fn parse_lines<T>(
    path: &Path,
    mut parse: impl FnMut(&str) -> Result<T> + Send + 'static,
) -> Result<Stream<T>> {
    let mut reader = BufReader::with_capacity(1 << 16, decoded(path)?);
    let mut number = 0;
    Ok(Box::new(std::iter::from_fn(move || {
        let line = next_line(&mut reader, &mut number).transpose()?;
        Some(line.and_then(|line| parse(line.trim_end_matches('\n'))).with_context(|| format!("line {number}")))
    })))
}

/// The first line that is not blank, or nothing.
pub(super) fn first_line(path: &Path) -> Result<String> {
    parse_lines(path, |line| Ok(line.to_owned()))?.next().unwrap_or(Ok(String::new()))
}

fn next_line(reader: &mut impl BufRead, number: &mut u64) -> Result<Option<String>> {
    loop {
        *number += 1;
        let mut bytes = Vec::new();
        if limited(&mut *reader).read_until(b'\n', &mut bytes)? == 0 {
            return Ok(None);
        }
        let line = utf8(bytes)?;
        if !line.trim().is_empty() {
            return Ok(Some(line));
        }
    }
}
