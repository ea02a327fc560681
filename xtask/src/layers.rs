//! Keeps the crates' dependencies pointing downward, and storage beneath the rest of its crate.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::process::{cargo, root};

/// Each crate, with the crates that it may depend on. `?` marks a dependency that must be optional.
const ALLOWED: [(&str, &[&str]); 9] = [
    ("mv-kernels", &[]),
    ("mv-quant", &["mv-kernels"]),
    ("mv-graph", &["mv-kernels", "mv-quant?"]),
    ("mv-encode", &["mv-kernels"]),
    ("mv-input", &[]),
    ("mv-index", &["mv-kernels", "mv-quant", "mv-graph", "mv-encode?"]),
    ("mv-server", &["mv-index"]),
    ("mv-cli", &["mv-index", "mv-input", "mv-server?"]),
    ("mv-python", &["mv-index"]),
];

#[test]
fn dependencies_point_downward() {
    let output = cargo("metadata --no-deps --format-version 1").output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let crates = root().join("crates");
    let in_crates =
        |package: &&Value| std::path::Path::new(package["manifest_path"].as_str().unwrap()).starts_with(&crates);
    assert_eq!(packages.iter().filter(in_crates).count(), ALLOWED.len(), "every crate needs a row in ALLOWED");
    for (name, allowed) in ALLOWED {
        let package = packages.iter().find(|package| package["name"] == name).unwrap();
        for dependency in package["dependencies"].as_array().unwrap().iter().filter(|other| other["path"].is_string()) {
            let other = dependency["name"].as_str().unwrap();
            let may_be_optional = dependency["optional"] == true && allowed.contains(&&*format!("{other}?"));
            assert!(allowed.contains(&other) || may_be_optional, "{name} depends on {other}, but may use {allowed:?}");
        }
    }
}

#[test]
fn storage_imports_no_logic_and_in_no_circle() {
    let folder = root().join("crates/mv-index/src/storage");
    let files = |path: PathBuf| match fs::read_dir(&path) {
        Ok(entries) => entries.map(|entry| entry.unwrap().path()).collect(),
        Err(_) => vec![path],
    };
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for module in files(folder).into_iter().filter(|path| !path.ends_with("mod.rs")) {
        let name = module.file_stem().unwrap().to_string_lossy().into_owned();
        let code: String = files(module).into_iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        for path in code.split("crate::").skip(1) {
            let is_a_module = path.starts_with(char::is_lowercase);
            assert!(!is_a_module || path.starts_with("storage::"), "{name} uses crate::{path:.20}");
        }
        let lines =
            code.lines().filter(|line| line.starts_with("use super::") || line.starts_with("use crate::storage"));
        let words = lines.flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
        imports.insert(name, words.map(str::to_owned).collect());
    }
    while let Some(last) = imports.keys().find(|name| imports.values().all(|used| !used.contains(*name))).cloned() {
        imports.remove(&last);
    }
    assert!(imports.is_empty(), "there is a circle among {:?}", imports.keys());
}
