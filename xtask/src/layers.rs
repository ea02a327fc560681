//! Keeps the crates' dependencies pointing downward.

use serde_json::Value;

use crate::process::{cargo, root};

/// Each crate, with the crates that it may depend on. `?` marks a dependency that must be optional.
const ALLOWED: [(&str, &[&str]); 8] = [
    ("mv-kernels", &[]),
    ("mv-quant", &["mv-kernels"]),
    ("mv-graph", &["mv-kernels?", "mv-quant?"]),
    ("mv-encode", &[]),
    ("mv-input", &[]),
    ("mv-index", &["mv-kernels", "mv-quant", "mv-graph", "mv-encode?"]),
    ("mv-cli", &["mv-index", "mv-input"]),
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
