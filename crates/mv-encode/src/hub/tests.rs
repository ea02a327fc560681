use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use tempfile::TempDir;

use super::*;
use crate::{LoadOptions, Model};

const COMMIT: &str = "0123456789012345678901234567890123456789";
const GO_ON: Progress = &|_| ControlFlow::Continue(());
const TINY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tiny-colbert");

/// A hub on the loopback interface, and an empty cache.
struct Mock {
    endpoint: String,
    home: TempDir,
    requests: Receiver<String>,
}

/// `head` is the status and any headers. The body is promised to have `length` bytes.
fn cut_answer(head: &str, length: usize, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n").as_bytes(), body].concat()
}

fn answer(head: &str, body: &[u8]) -> Vec<u8> {
    cut_answer(head, body.len(), body)
}

fn with_commit(head: &str) -> Vec<u8> {
    answer(&format!("{head}\r\nx-repo-commit: {COMMIT}"), b"")
}

fn no_entry() -> Vec<u8> {
    with_commit("404 Absent\r\nx-error-code: EntryNotFound")
}

impl Mock {
    /// `serve` gets the path, with `c` for the commit, and the whole request.
    fn new(mut serve: impl FnMut(&str, &str) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}/", listener.local_addr().unwrap());
        let (log, requests) = channel();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(|stream| stream.unwrap()) {
                let lines = BufReader::new(&stream).lines().map(|line| line.unwrap());
                let request = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                let response = serve(request.replace(COMMIT, "c").split(' ').nth(1).unwrap(), &request);
                log.send(request).unwrap();
                let _ = stream.write_all(&response);
            }
        });
        Self { endpoint, home: TempDir::new().unwrap(), requests }
    }

    /// With the model `a/b`.
    fn usual() -> Self {
        Self::new(|path, _| match path {
            "/a/b/resolve/main/config.json" | "/a/b/resolve/refs%2Fpr%2F3/config.json" => {
                with_commit("307 Go\r\nlocation: /x")
            }
            "/A/old/resolve/main/config.json" => answer("307 Go\r\nlocation: /a/b/resolve/main/config.json", b""),
            "/a/away/resolve/main/config.json" => answer("307 Go\r\nlocation: //127.0.0.1/a/b", b""),
            "/a/b/resolve/c/1/whole" => answer("307 Go\r\nlocation: /stored", b""),
            "/stored" => answer("200 OK", b"hello"),
            "/a/b/resolve/c/short" => cut_answer("200 OK", 50, b"hello"),
            "/a/b/resolve/c/busy" => answer("503 Busy", b""),
            "/a/b/resolve/c/refused" => answer("403 No", b""),
            "/a/b/resolve/c/lost" => answer("404 Absent\r\nx-error-code: RepoNotFound", b""),
            "/a/b/resolve/c/plain" => answer("404 Absent", b""),
            _ => no_entry(),
        })
    }

    /// With the tiny checkpoint under every name. It refuses any other file, but for the `metadata`.
    fn mirror(metadata: Option<&'static str>) -> Self {
        Self::new(move |path, _| match path.rsplit('/').next().unwrap() {
            _ if path.contains("/main/") => with_commit("200 OK"),
            "tokenizer_config.json" => answer("200 OK", b"{}"),
            "artifact.metadata" if metadata.is_some() => answer("200 OK", metadata.unwrap().as_bytes()),
            file => fs::read(Path::new(TINY).join(file)).map_or(answer("403 No", b""), |body| answer("200 OK", &body)),
        })
    }

    /// `flag` names a variable to set.
    fn open(&self, name: &str, flag: &str) -> Result<Snapshot> {
        let home = self.home.path().to_str().unwrap();
        let variables = [("HF_HOME", home), ("HF_ENDPOINT", &self.endpoint), ("HF_TOKEN", "test"), (flag, "1")];
        let mut hub =
            Hub::from_variables(|name| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()));
        hub.client.first_pause = Duration::ZERO;
        hub.snapshot(name, GO_ON)
    }

    fn load(&self, name: &str, flag: &str) -> Result<Model> {
        Model::from_checkpoint(self.open(name, flag)?.into_checkpoint(GO_ON), &LoadOptions::default())
    }

    fn content(&self, file: &str) -> Vec<u8> {
        let Lookup::Found(path) = self.open("a/b", "").unwrap().find(file, GO_ON).unwrap() else { panic!("no {file}") };
        fs::read(path).unwrap()
    }
}

#[test]
fn a_second_load_needs_no_network() {
    let mock = Mock::usual();
    let pinned = format!("a/b@{COMMIT}");
    let path = mock.home.path().join(format!("hub/models--a--b/snapshots/{COMMIT}/1/whole"));
    for (name, flag, requests) in [("a/b", "", 4), ("a/b", "", 0), (&pinned, "", 0), ("a/b", "HF_HUB_OFFLINE", 0)] {
        let snapshot = mock.open(name, flag).unwrap();
        assert_eq!(snapshot.name(), pinned);
        assert_eq!(snapshot.find("1/whole", GO_ON).unwrap(), Lookup::Found(path.clone()));
        assert_eq!(fs::read(&path).unwrap(), b"hello");
        assert_eq!(snapshot.find("absent", GO_ON).unwrap(), Lookup::Absent);
        let authorized: Vec<_> = mock.requests.try_iter().map(|request| request.contains("Bearer test")).collect();
        assert_eq!(authorized, vec![true; requests]);
    }
}

#[test]
fn a_failure_leaves_nothing_behind() {
    let mock = Mock::usual();
    let snapshot = mock.open("a/b", "").unwrap();
    assert!(matches!(snapshot.find("short", GO_ON), Err(Error::Download { .. })));
    assert!(matches!(snapshot.find("busy", GO_ON), Err(Error::Download { .. })));
    assert!(matches!(snapshot.find("1/whole", &|_| ControlFlow::Break(())), Err(Error::Cancelled)));
    assert!(matches!(snapshot.find("refused", GO_ON), Ok(Lookup::Unknown(reason)) if reason.contains("403")));
    assert!(matches!(snapshot.find("lost", GO_ON), Ok(Lookup::Unknown(reason)) if reason.contains("RepoNotFound")));
    assert_eq!(snapshot.find("plain", GO_ON).unwrap(), Lookup::Absent);
    assert_eq!(fs::read_dir(snapshot.place("snapshots", "")).unwrap().count(), 1);
    assert_eq!(fs::read_dir(snapshot.place("snapshots", "1")).unwrap().count(), 0);
    assert!(!snapshot.hub.folder("a/b").join(".no_exist").exists());
}

#[test]
fn bad_names_and_offline_mode_ask_nothing() {
    let mock = Mock::usual();
    let bad = ["b", "../b", "a/b/c", "a/b@..", "a/b@refs/../x", "a/b?"].map(|name| (name, ""));
    for (name, flag) in bad.into_iter().chain([("a/b", "HF_HUB_OFFLINE"), ("a/b", "TRANSFORMERS_OFFLINE")]) {
        assert!(matches!(mock.open(name, flag), Err(Error::NotFound(_))), "{name}");
    }
    assert_eq!(mock.requests.try_iter().count(), 0);
    assert!(matches!(mock.open("a/typo", ""), Err(Error::NotFound(message)) if message.contains("404")));
}

#[test]
fn renames_and_pull_requests_resolve_and_the_token_can_be_withheld() {
    let mock = Mock::usual();
    for name in ["A/old", "a/b@refs/pr/3"] {
        assert_eq!(mock.open(name, "HF_HUB_DISABLE_IMPLICIT_TOKEN").unwrap().commit, COMMIT);
    }
    assert!(mock.home.path().join("hub/models--a--b/refs/refs/pr/3").exists());
    assert_eq!(mock.requests.try_iter().map(|request| request.contains("Bearer")).collect::<Vec<_>>(), [false; 3]);
    assert!(matches!(mock.open("a/away", ""), Err(Error::Download { .. })));
    assert_eq!(mock.requests.try_iter().count(), 1);
}

#[test]
fn a_busy_hub_is_asked_again_and_a_broken_download_resumes() {
    let mut count = 0;
    let mock = Mock::new(move |path, request| {
        count += 1;
        match (path.rsplit('/').next().unwrap(), request.split_once("range: bytes=")) {
            _ if count % 2 == 1 => answer("429 Slow\r\nretry-after: 0", b""),
            ("config.json", _) => with_commit("200 OK"),
            (_, None) => cut_answer("200 OK", 11, b"hello"),
            ("resumed", Some((_, range))) if range.starts_with("5-") => {
                answer("206 Part\r\ncontent-range: bytes 5-10/11", b" world")
            }
            _ => answer("200 OK", b"HELLO WORLD"),
        }
    });
    assert_eq!(mock.content("resumed"), b"hello world");
    assert_eq!(mock.content("restarted"), b"HELLO WORLD");
}

#[test]
fn settings_that_cannot_be_had_are_not_guessed() {
    let is_unknown = |loaded: Result<Model>| matches!(loaded, Err(Error::Unavailable { .. }));
    let hiding = Mock::mirror(None);
    assert!(is_unknown(hiding.load("a/b", "")));
    let known = hiding.load("colbert-ir/colbertv2.0", "").unwrap();
    assert_eq!(known.identity(), Model::load(TINY).unwrap().identity());

    let showing = Mock::mirror(Some(r#"{"doc_maxlen": 99}"#));
    for flag in ["", "HF_HUB_OFFLINE"] {
        assert_eq!(showing.load("a/b", flag).unwrap().passage_tokens(), 99);
    }
    fs::remove_file(showing.open("a/b", "").unwrap().place("snapshots", "artifact.metadata")).unwrap();
    assert!(is_unknown(showing.load("a/b", "HF_HUB_OFFLINE")));
}
