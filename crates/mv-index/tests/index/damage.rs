//! Damage to any file gives an error that names it, and never a panic.

use std::fs;
use std::path::Path;

use mv_index::{Error, FORMAT_VERSION, Filter, Index, Progress, SearchOptions};

use crate::format::{fixture, fixture_of, vectors};
use crate::support::*;

/// Replaces a file without touching the bytes that an open index maps.
fn replace(file: &Path, bytes: &[u8]) {
    let _ = fs::remove_file(file);
    fs::write(file, bytes).unwrap();
}

fn use_and_check(folder: &Path) -> mv_index::Result<()> {
    let (index, query, filter) = (Index::open(folder)?, vectors(7), Filter::parse("year > 2003", &[])?);
    let top = SearchOptions { ef: Some(10), ..SearchOptions::top(5) };
    for options in [top, SearchOptions { filter: Some(&filter), ..top }, SearchOptions { exact: true, gamma: 2, ..top }]
    {
        let _ = index.search(&query, &options);
    }
    let _ = (index.get("7"), index.explain(&query, "7"), index.ids(), index.info());
    index.check()
}

fn assert_damage_is_named(index: &Scratch) {
    for file in files(index.path()) {
        let (sound, name) = (fs::read(&file).unwrap(), file.file_name().unwrap().to_str().unwrap());
        let edges = (0..16).chain(sound.len() - 16..sound.len());
        for at in edges.chain((0..sound.len()).step_by(sound.len() / 101 + 1)) {
            let mut flipped = sound.clone();
            flipped[at] ^= 1 << (at % 8);
            for damaged in [&flipped[..], &sound[..at]] {
                replace(&file, damaged);
                assert_refused(use_and_check(index.path()), &[name]);
            }
        }
        fs::remove_file(&file).unwrap();
        assert_refused(use_and_check(index.path()), &[if name == "manifest" { "no index" } else { name }]);
        replace(&file, &sound);
    }
    use_and_check(index.path()).unwrap();
}

#[test]
fn damage_to_a_raw_index_is_named() {
    assert_damage_is_named(&Scratch::of(8, &numbered(0..20, vectors)));
}

#[test]
fn damage_to_a_routed_index_is_named() {
    assert_damage_is_named(&Scratch::copy_of(&fixture()));
}

#[test]
fn damage_to_an_index_of_format_1_is_named() {
    assert_damage_is_named(&Scratch::copy_of(&fixture_of(1)));
}

#[test]
fn no_copy_launders_damage() {
    let mut index = Scratch::of(8, &numbered(0..20, vectors));
    let segment = files(index.path()).remove(0);
    let mut bytes = fs::read(&segment).unwrap();
    bytes[70] ^= 1;
    replace(&segment, &bytes);
    index.reopen();
    let rename_all = || {
        let mut writer = index.writer(Progress::default())?;
        (0..20).try_for_each(|number| writer.rename(&number.to_string(), "new").map(drop))
    };
    let backup = index.backup(scratch_folder().path(), &Progress::default());
    for outcome in [index.add(numbered(20..60, vectors)), rename_all(), backup] {
        assert!(matches!(outcome, Err(Error::Corrupt { path, .. }) if path == segment));
    }
}

#[test]
fn a_newer_format_is_refused_by_name() {
    for at in 0..files(&fixture()).len() {
        let index = Scratch::copy_of(&fixture());
        let file = files(index.path()).remove(at);
        let mut bytes = fs::read(&file).unwrap();
        bytes[8..12].copy_from_slice(&(FORMAT_VERSION + 1).to_le_bytes());
        replace(&file, &bytes);
        let version = format!("format version {}", FORMAT_VERSION + 1);
        assert_refused(use_and_check(index.path()), &[file.to_str().unwrap(), &version, "upgrade"]);
    }
}
