//! An index's files taken apart and put together again with valid checksums, as `docs/format.md` describes them.
//!
//! The fuzzer uses this file too.

use std::ops::Range;

/// Names and bytes.
pub type Files = Vec<(String, Vec<u8>)>;

const NAME_BYTES: usize = 20;

struct Section {
    name: Vec<u8>,
    bytes: Vec<u8>,
}

fn number<const N: usize>(bytes: &[u8], at: usize) -> usize {
    bytes[at..at + N].iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

fn version(file: &[u8]) -> usize {
    number::<4>(file, 8)
}

/// Each section's name, and where it lies.
pub fn table(file: &[u8]) -> Vec<(&[u8], Range<usize>)> {
    let (entry_bytes, tail_bytes, name_bytes) = if version(file) == 1 { (16, 12, 0) } else { (40, 8, NAME_BYTES) };
    let end = file.len() - tail_bytes;
    let entries = file[end - number::<4>(file, end) * entry_bytes..end].chunks(entry_bytes);
    let range = |entry: &[u8]| number::<8>(entry, entry_bytes - 16)..number::<8>(entry, entry_bytes - 8);
    entries.map(|entry| (&entry[..name_bytes], range(entry))).collect()
}

fn assemble(version: usize, sections: &[Section]) -> Vec<u8> {
    let mut file = [&b"MVINDEX\0"[..], &(version as u32).to_le_bytes()].concat();
    let (mut table, mut covered_to) = (Vec::new(), 0);
    for Section { name, bytes } in sections {
        let start = file.len().next_multiple_of(64);
        file.resize(start, 0);
        file.extend(bytes);
        if version > 1 {
            table.extend(name);
            table.extend(crc32fast::hash(&file[covered_to..]).to_le_bytes());
        }
        table.extend([start as u64, file.len() as u64].map(u64::to_le_bytes).as_flattened());
        covered_to = file.len();
    }
    table.extend((sections.len() as u32).to_le_bytes());
    if version == 1 {
        table.extend(crc32fast::hash(&file).to_le_bytes());
    }
    table.extend(crc32fast::hash(&table).to_le_bytes());
    [file, table].concat()
}

fn changed(file: &[u8], section: usize, change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let owned = |(name, range): (&[u8], Range<usize>)| Section { name: name.to_vec(), bytes: file[range].to_vec() };
    let mut sections: Vec<Section> = table(file).into_iter().map(owned).collect();
    let at = section % sections.len();
    change(&mut sections[at].bytes);
    assemble(version(file), &sections)
}

/// A file's checksum as a manifest of this version holds it: in postcard, or in CBOR.
fn listed_checksum(file: &[u8], version: usize) -> Vec<u8> {
    let checksum = number::<4>(file, file.len() - 4) as u32;
    match version {
        1 => (0..5).map(|at| (checksum >> (7 * at) & 0x7f) as u8 | if at < 4 { 0x80 } else { 0 }).collect(),
        _ => [&[0x1a], &checksum.to_be_bytes()[..]].concat(),
    }
}

/// Changes a section of one file, both counted round, and mends the checksums of its frame and in the manifest.
pub fn craft(files: &mut Files, file: usize, section: usize, change: impl FnOnce(&mut Vec<u8>)) {
    let at = file % files.len();
    let crafted = changed(&files[at].1, section, change);
    let (_, manifest) = files.iter_mut().find(|(name, _)| name == "manifest").unwrap();
    let format = version(manifest);
    let new = listed_checksum(&crafted, format);
    let old = listed_checksum(&std::mem::replace(&mut files[at].1, crafted), format);
    let (_, manifest) = files.iter_mut().find(|(name, _)| name == "manifest").unwrap();
    *manifest = changed(manifest, 0, |listing| {
        if let Some(start) = listing.windows(old.len()).position(|bytes| bytes == old) {
            listing[start..start + old.len()].copy_from_slice(&new);
        }
    });
}
