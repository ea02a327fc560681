//! Text files, line by line.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::file::{self, Place, Stream};

/// The longest line of a text file.
const MAX_LINE_BYTES: usize = 256 << 20;

pub(crate) struct Line {
    pub number: u64,
    /// Without its ending.
    pub text: String,
}

/// The file's bytes: unzipped, without a BOM, converted if the BOM said UTF-16, and with LF for every line ending.
pub(crate) fn decoded(path: &Path) -> Result<impl Read + Send + use<>> {
    let file = file::open(path)?;
    let bytes: Box<dyn Read + Send> =
        if file::is_gzip(path) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let inner = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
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
            let count = self.inner.read(buffer)?;
            if self.previous != b'\r' && !buffer[..count].contains(&b'\r') {
                return Ok(count);
            }
            let mut kept = 0;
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

pub(crate) fn utf8(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|_| anyhow!("not UTF-8 text; save the file as UTF-8"))
}

/// The lines that are not blank.
pub(crate) fn read_lines(path: &Path) -> Result<Stream<Line>> {
    let mut reader = BufReader::with_capacity(1 << 16, decoded(path)?);
    let lines = (1..).map_while(move |number| {
        let text = next_line(&mut reader).context(Place::Line(number)).transpose()?;
        Some(text.map(|text| Line { number, text }))
    });
    Ok(Box::new(lines.filter(|line| !line.as_ref().is_ok_and(|line| line.text.trim().is_empty()))))
}

/// Applies `parse` to each line that is not blank. Errors name the line.
pub(crate) fn parse_lines<T>(path: &Path, mut parse: impl FnMut(&str) -> Result<T>) -> Result<Vec<T>> {
    let parsed = read_lines(path)?.map(|line| {
        let Line { number, text } = line?;
        parse(&text).context(Place::Line(number))
    });
    parsed.collect()
}

/// The first line that is not blank, or nothing.
pub(crate) fn first_line(path: &Path) -> Result<String> {
    Ok(read_lines(path)?.next().transpose()?.map(|line| line.text).unwrap_or_default())
}

fn next_line(reader: &mut impl BufRead) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    if reader.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
        return Ok(None);
    }
    bytes.pop_if(|byte| *byte == b'\n');
    ensure!(bytes.len() <= MAX_LINE_BYTES, "longer than the limit of {MAX_LINE_BYTES} bytes");
    utf8(bytes).map(Some)
}
