//! What the fuzz targets share.

#[path = "../../crates/mv-index/tests/index/frames.rs"]
pub mod frames;

use std::fs;
use std::sync::LazyLock;

use frames::Files;
pub use libfuzzer_sys::arbitrary::{Result, Unstructured};
use mv_index::FORMAT_VERSION;
use tempfile::TempDir;

/// The files of the stored index of each format, which `mv-index` tests on.
pub static FIXTURES: LazyLock<Vec<Files>> = LazyLock::new(|| (1..=FORMAT_VERSION).map(fixture).collect());

fn fixture(version: u32) -> Files {
    let folder = format!("{}/../crates/mv-index/tests/fixtures/format-{version}", env!("CARGO_MANIFEST_DIR"));
    let read = |entry: fs::DirEntry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap());
    let mut files: Files = fs::read_dir(folder).unwrap().map(|entry| read(entry.unwrap())).collect();
    files.sort();
    files
}

/// A temporary folder with these files. It is in memory where the system offers that, which makes syncs free.
pub fn folder_with(files: &[(String, Vec<u8>)]) -> TempDir {
    let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

/// `count` bytes: up to 64 from the input, repeated with a drift, so that short inputs still fill large arrays.
pub fn bytes(input: &mut Unstructured, count: usize) -> Result<Vec<u8>> {
    let given: Vec<u8> = (0..count.min(64)).map(|_| input.arbitrary()).collect::<Result<_>>()?;
    let drift = if count > 64 { input.arbitrary::<u8>()? } else { 0 };
    Ok((0..count).map(|at| given[at % 64].wrapping_add(drift.wrapping_mul((at / 64 * (at % 61)) as u8))).collect())
}

/// `whole`, which is not empty, with up to four bytes replaced.
pub fn damaged(input: &mut Unstructured, whole: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = whole.to_vec();
    for _ in 0..input.int_in_range(0..=4)? {
        bytes[input.choose_index(whole.len())?] = input.arbitrary()?;
    }
    Ok(bytes)
}

/// `count` numbers from -1 to 1.
pub fn numbers(input: &mut Unstructured, count: usize) -> Result<Vec<f32>> {
    Ok(bytes(input, count)?.into_iter().map(|byte| f32::from(byte.cast_signed()) / 128.0).collect())
}

/// The dot product, or minus the squared distance, computed plainly.
pub fn similarity(a: &[f32], b: &[f32], is_l2: bool) -> f32 {
    let term = |a: f64, b: f64| if is_l2 { -(a - b).powi(2) } else { a * b };
    a.iter().zip(b).map(|(a, b)| term(f64::from(*a), f64::from(*b))).sum::<f64>() as f32
}

/// MaxSim, computed plainly.
pub fn maxsim(query: &[f32], document: &[f32], dim: usize, is_l2: bool) -> f32 {
    let best = |q| document.chunks(dim).map(|d| similarity(q, d, is_l2)).fold(f32::MIN, f32::max);
    query.chunks(dim).map(best).sum()
}

/// Panics unless two numbers differ by at most `slack` and rounding.
#[track_caller]
pub fn assert_close(found: f32, expected: f32, slack: f32) {
    assert!((found - expected).abs() <= slack + 1e-3 * (1.0 + expected.abs()), "{found} for {expected}");
}
