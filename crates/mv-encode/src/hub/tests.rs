use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, channel};

use tempfile::TempDir;

use super::*;

const COMMIT: &str = "0123456789012345678901234567890123456789";
const GO_ON: Progress = &|_| ControlFlow::Continue(());

/// A hub on the loopback interface that has the model `a/b`, and an empty cache.
struct Mock {
    endpoint: String,
    home: TempDir,
    requests: Receiver<String>,
}

impl Mock {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}/", listener.local_addr().unwrap());
        let (log, requests) = channel();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(|stream| stream.unwrap()) {
                let lines = BufReader::new(&stream).lines().map(|line| line.unwrap());
                let request = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                let (status, length, body) = match request.replace(COMMIT, "c").split(' ').nth(1).unwrap() {
                    "/a/b/resolve/main/config.json" => {
                        (format!("307 Go\r\nlocation: /x\r\nx-repo-commit: {COMMIT}"), 0, "")
                    }
                    "/a/b/resolve/c/1/whole" => ("307 Go\r\nlocation: /stored".into(), 0, ""),
                    "/stored" => ("200 OK".into(), 5, "hello"),
                    "/a/b/resolve/c/short" => ("200 OK".into(), 50, "hello"),
                    "/a/b/resolve/c/busy" => ("503 Busy".into(), 0, ""),
                    "/a/b/resolve/c/refused" => ("403 No".into(), 0, ""),
                    _ => ("404 Absent".into(), 0, ""),
                };
                log.send(request).unwrap();
                let response =
                    format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}");
                stream.write_all(response.as_bytes()).unwrap();
            }
        });
        Self { endpoint, home: TempDir::new().unwrap(), requests }
    }

    fn open(&self, name: &str, offline: &str) -> Result<Snapshot> {
        let home = self.home.path().to_str().unwrap();
        let variables =
            [("HF_HOME", home), ("HF_ENDPOINT", &self.endpoint), ("HF_TOKEN", "test"), ("HF_HUB_OFFLINE", offline)];
        Hub::from_variables(|name| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
            .snapshot(name)
    }
}

#[test]
fn a_second_load_needs_no_network() {
    let mock = Mock::new();
    let pinned = format!("a/b@{COMMIT}");
    for (name, offline, requests) in [("a/b", "0", 4), ("a/b", "0", 0), (&pinned, "0", 0), ("a/b", "1", 0)] {
        let snapshot = mock.open(name, offline).unwrap();
        assert_eq!(snapshot.name(), pinned);
        let path = snapshot.find("1/whole", GO_ON).unwrap().unwrap();
        assert_eq!(path, mock.home.path().join(format!("hub/models--a--b/snapshots/{COMMIT}/1/whole")));
        assert_eq!(fs::read(path).unwrap(), b"hello");
        assert_eq!(snapshot.find("absent", GO_ON).unwrap(), None);
        let authorized: Vec<_> = mock.requests.try_iter().map(|request| request.contains("Bearer test")).collect();
        assert_eq!(authorized, vec![true; requests]);
    }
}

#[test]
fn a_failed_download_leaves_nothing_behind() {
    let mock = Mock::new();
    let snapshot = mock.open("a/b", "0").unwrap();
    for _ in 0..2 {
        assert!(matches!(snapshot.find("short", GO_ON), Err(Error::Download { .. })));
        assert!(matches!(snapshot.find("busy", GO_ON), Err(Error::Download { .. })));
        assert!(matches!(snapshot.find("1/whole", &|_| ControlFlow::Break(())), Err(Error::Cancelled)));
    }
    assert_eq!(snapshot.find("refused", GO_ON).unwrap(), None);
    let repo = snapshot.hub.folder("a/b");
    assert_eq!(fs::read_dir(repo.join("snapshots").join(COMMIT).join("1")).unwrap().count(), 0);
    assert!(!repo.join(".no_exist").exists());
}

#[test]
fn bad_names_and_offline_mode_ask_nothing() {
    let mock = Mock::new();
    for (name, offline) in [("b", "0"), ("../b", "0"), ("a/b/c", "0"), ("a/b@..", "0"), ("a/b?", "0"), ("a/b", "true")]
    {
        assert!(matches!(mock.open(name, offline), Err(Error::NotFound(_))), "{name}");
    }
    assert_eq!(mock.requests.try_iter().count(), 0);
    assert!(matches!(mock.open("a/typo", "0"), Err(Error::NotFound(message)) if message.contains("404")));
}
