//! A list of byte strings, in two sections: the bytes, and their bounds unless all strings are equally long.

use bytemuck::Pod;
use mv_graph::Codes;

use super::frame::{Frame, FrameWriter, Section};
use crate::Result;

fn bounds_name(name: &str) -> String {
    format!("{name}.bounds")
}

fn lengths_name(name: &str) -> String {
    format!("{name}.lengths")
}

pub(super) struct ListWriter<'a> {
    out: &'a mut FrameWriter,
    name: &'static str,
    bounds: Vec<u64>,
}

impl<'a> ListWriter<'a> {
    pub(super) fn begin(out: &'a mut FrameWriter, name: &'static str) -> Result<Self> {
        out.begin(name)?;
        Ok(Self { out, name, bounds: vec![0] })
    }

    pub(super) fn push(&mut self, bytes: &[u8]) -> Result<()> {
        self.bounds.push(self.bounds[self.bounds.len() - 1] + bytes.len() as u64);
        self.out.append(bytes)
    }

    /// Hands the file back.
    pub(super) fn end(self) -> Result<&'a mut FrameWriter> {
        self.out.end();
        let is_even = self.bounds.windows(2).all(|pair| pair[1] - pair[0] == self.bounds[1]);
        self.out.array(&bounds_name(self.name), if is_even { &[][..] } else { &self.bounds })?;
        Ok(self.out)
    }
}

pub(super) fn write_list(
    out: &mut FrameWriter,
    name: &'static str,
    items: impl IntoIterator<Item = impl AsRef<[u8]>>,
) -> Result<()> {
    let mut list = ListWriter::begin(out, name)?;
    items.into_iter().try_for_each(|item| list.push(item.as_ref()))?;
    list.end().map(drop)
}

pub(super) struct List {
    bytes: Section,
    bounds: Section,
    stride: usize,
}

impl List {
    /// The list of this name, which has `count` items.
    pub(super) fn find(frame: &Frame, name: &str, count: usize) -> Self {
        let bytes = frame.section(name);
        let stride = frame.array::<u8>(&bytes).len() / count.max(1);
        Self { bytes, bounds: frame.section(&bounds_name(name)), stride }
    }

    /// Its items, unchecked. One whose bounds are damaged is empty.
    #[inline]
    pub(super) fn view<'a>(&self, frame: &'a Frame) -> Codes<'a> {
        Codes::new(frame.array(&self.bytes), frame.array(&self.bounds), self.stride)
    }
}

/// Writes runs of numbers that are only ever read whole: the numbers, and each run's length.
pub(super) fn write_runs<T: Pod>(out: &mut FrameWriter, name: &str, runs: &[Vec<T>]) -> Result<()> {
    out.array(name, &runs.concat())?;
    out.array(&lengths_name(name), &runs.iter().map(|run| run.len() as u64).collect::<Vec<_>>())
}

pub(super) fn read_runs<T: Pod>(frame: &Frame, name: &str) -> Result<Vec<Vec<T>>> {
    let mut numbers: &[T] = frame.checked(name)?;
    let mut runs = Vec::new();
    for length in frame.checked::<u64>(&lengths_name(name))? {
        let run = numbers.split_off(..*length as usize);
        runs.push(run.ok_or_else(|| frame.damaged(format_args!("its section {name:?} is cut short")))?.to_vec());
    }
    Ok(runs)
}

/// Ends an item with a checksum of its own, for one that is read alone and must never be wrong.
pub(super) fn sealed(mut item: Vec<u8>) -> Vec<u8> {
    item.extend(crc32fast::hash(&item).to_le_bytes());
    item
}

/// Undoes [`sealed`]; none if the item is damaged.
#[inline]
pub(super) fn unsealed(item: &[u8]) -> Option<&[u8]> {
    let (body, crc) = item.split_last_chunk()?;
    (crc32fast::hash(body) == u32::from_le_bytes(*crc)).then_some(body)
}
