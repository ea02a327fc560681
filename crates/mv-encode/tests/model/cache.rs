use std::fs::{self, File};
use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use mv_encode::{Cache, Encoding, LoadOptions, Model, Precision};
use safetensors::Dtype;
use serde_json::json;
use tempfile::TempDir;

use crate::tiny::{Folder, MODEL, safetensors, tensors};

fn encode(folder: &Folder, cache: Cache) -> (String, Vec<Encoding>) {
    let options = LoadOptions { precision: None, cache };
    let model = Model::load_with(folder.path(), &options, |_| ControlFlow::Continue(())).unwrap();
    (model.identity().to_owned(), model.encode_documents(&["the sea and the moon"]).unwrap())
}

fn blocks(cache: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(cache.join("prepared")).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "weights")).collect()
}

fn write_weights(folder: &Folder, change: f32) {
    let mut tensors = tensors();
    tensors.get_mut("linear.weight").unwrap().1[0] += change;
    folder.write("model.safetensors", safetensors(&tensors, Dtype::F16));
}

#[test]
fn loads_at_once_share_one_block_and_a_damaged_one_is_made_again() {
    let (folder, cache) = (Folder::new(), TempDir::new().unwrap());
    let expected = encode(&folder, Cache::Off);
    let check = || assert_eq!(encode(&folder, Cache::In(cache.path().into())), expected);
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(check))));
    let [block] = &blocks(cache.path())[..] else { panic!("there is not one block") };
    let open = || File::options().write(true).open(block).unwrap();
    open().write_all(&[0x3f; 4096]).unwrap();
    check();
    open().set_len(100).unwrap();
    check();
    assert!(block.metadata().unwrap().len() > 100);
}

#[test]
fn new_weights_in_the_same_place_are_noticed_and_old_blocks_go() {
    let (folder, cache) = (Folder::new(), TempDir::new().unwrap());
    let long_ago = SystemTime::now() - Duration::from_secs(100);
    for step in 0..10u8 {
        write_weights(&folder, step.into());
        let weights = File::options().write(true).open(folder.path().join("model.safetensors")).unwrap();
        weights.set_modified(long_ago + Duration::from_secs(step.into())).unwrap();
        for _ in 0..2 {
            assert_eq!(encode(&folder, Cache::In(cache.path().into())), encode(&folder, Cache::Off));
        }
    }
    assert_eq!(blocks(cache.path()).len(), 8);
}

#[test]
fn a_cache_that_cannot_be_written_only_costs_time() {
    let folder = Folder::new();
    assert_eq!(encode(&folder, Cache::In(folder.path().join("config.json"))), encode(&folder, Cache::Off));
}

#[test]
fn identity_follows_content_and_not_place() {
    // Indexes store it, so it may never change.
    assert_eq!(MODEL.identity(), "5d37a130603564f99593d7fa62107d44");
    let folder = Folder::new();
    folder.set("config.json", "transformers_version", json!("5.0"));
    assert_eq!(folder.load_at(Precision::Int8).identity(), MODEL.identity());
    for (file, key, value) in [
        ("config.json", "num_attention_heads", json!(2)),
        ("artifact.metadata", "query_maxlen", json!(16)),
        ("tokenizer_config.json", "do_lower_case", json!(false)),
    ] {
        let folder = Folder::new();
        folder.set(file, key, value);
        assert_ne!(folder.load().identity(), MODEL.identity(), "{key}");
    }
    write_weights(&folder, 1.0);
    assert_ne!(folder.load().identity(), MODEL.identity());
}
