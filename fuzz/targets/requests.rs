//! Sends one request to a server of its own, on loopback. The first line is a method and a path, and the rest the body.
#![no_main]

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use mv_fuzz::folder_with;
use mv_index::text::{Length, Text, TextIndex, load_model};
use mv_index::{Document, Index, IndexOptions, Progress};
use mv_server::{Config, Logging, Server};
use serde_json::{Value, json};

const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/mv-encode/tests/tiny-colbert");
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// The indexes that each request starts from, by name.
static ORIGINALS: LazyLock<[(&str, Index); 2]> = LazyLock::new(|| {
    let progress = &Progress::default();
    let vectors = Index::create(folder_with(&[]).keep(), IndexOptions::new(2)).unwrap();
    let document = |n: u8| Document::new(n.to_string(), vec![1.0, n.into(), 0.5, -1.0]).with_metadata(json!({"n": n}));
    vectors.add((0..4).map(|n| document(n).with_text("pump E4012").unwrap())).unwrap();

    let model = load_model(MODEL, progress).unwrap();
    let options = IndexOptions::new(model.dim());
    let texts = TextIndex::create(folder_with(&[]).keep(), model, options).unwrap();
    let added = [Text::new("a", "The cat."), Text::new("b", "sea moon ".repeat(20))];
    texts.add(added, Length::SplitAt(16), progress).unwrap();
    [("vectors", vectors), ("texts", texts.index().clone())]
});

static SERVER: LazyLock<(PathBuf, SocketAddr)> = LazyLock::new(|| {
    let folder = folder_with(&[]).keep();
    let mut config = Config::new(&folder);
    config.address.set_port(0);
    config.models = vec![MODEL.parse().unwrap()];
    (config.timeout, config.write_timeout) = (TIME_LIMIT, TIME_LIMIT);
    (config.logging, config.live_recall) = (Logging::Faults, false);
    // The server would hide a panic's message, and go on.
    let on_panic = std::panic::take_hook();
    let server = Server::bind(config, &Progress::default()).unwrap();
    std::panic::set_hook(on_panic);
    let address = server.address();
    std::thread::spawn(move || {
        server.run();
        // It has taken Ctrl-C from the fuzzer.
        std::process::exit(0)
    });
    (folder, address)
});

fn restore(folder: &Path) {
    fs::read_dir(folder).unwrap().for_each(|entry| fs::remove_dir_all(entry.unwrap().path()).unwrap());
    ORIGINALS.iter().for_each(|(name, index)| index.backup(folder.join(name), &Progress::default()).unwrap());
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut parts = data.splitn(2, |byte| *byte == b'\n');
    let (line, body) = (String::from_utf8_lossy(parts.next().unwrap_or_default()), parts.next().unwrap_or_default());
    let Some((method @ ("GET" | "PUT" | "POST" | "DELETE"), path)) = line.split_once(' ') else { return };
    // Hyper refuses other paths itself, and closes without reading the body.
    if !path.starts_with('/') || !path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/%-_.?=".contains(&byte)) {
        return;
    }
    let (folder, address) = &*SERVER;
    restore(folder);
    let head = format!(
        "{method} {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();

    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    assert!(!head.starts_with("HTTP/1.1 500"), "{answer}");
    assert!(path.starts_with("/metrics") || serde_json::from_str::<Value>(body).unwrap().is_object());
    if let Ok(index) = Index::open(folder.join("vectors")) {
        index.check().unwrap();
    }
});
