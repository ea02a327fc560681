//! A real `mvsearch serve` on loopback, and a client that adds as little as it can to what is measured.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use mv_index::{Index, Progress};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::bench::Bench;
use crate::build::private_mb;

/// It serves a copy of the default index, as `bench`, and ends when it is dropped.
pub struct Server {
    process: Child,
    address: String,
    /// The same files, for comparison.
    pub index: Index,
    _scratch: TempDir,
}

/// The one that is given, or else a release build of this workspace's.
fn mvsearch(bench: &Bench) -> Result<PathBuf> {
    if let Some(path) = &bench.args.mvsearch {
        return Ok(path.clone());
    }
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--quiet", "--release", "--package", "mv-cli"]).current_dir(env!("CARGO_MANIFEST_DIR"));
    ensure!(build.status()?.success(), "mvsearch did not build");
    Ok(std::env::current_exe()?.with_file_name("mvsearch"))
}

impl Server {
    pub fn start(bench: &Bench) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let copy = scratch.path().join("bench");
        bench.default_index()?.index.backup(&copy, &Progress::default())?;
        let index = Index::open(copy)?;
        let mut command = Command::new(mvsearch(bench)?);
        command.arg("serve").arg(scratch.path()).args(["--port", "0"]);
        command.env_remove("MVSEARCH_API_KEY").env_remove("MVSEARCH_READ_KEY");
        let log = scratch.path().join("log");
        let process = command.stdout(Stdio::piped()).stderr(File::create(&log)?).spawn()?;
        let mut server = Self { process, address: String::new(), index, _scratch: scratch };

        let mut greeting = String::new();
        BufReader::new(server.process.stdout.take().context("no output")?).read_line(&mut greeting)?;
        let address = greeting.trim().strip_prefix("listening on http://");
        server.address = address.with_context(|| fs::read_to_string(log).unwrap_or_default())?.to_owned();
        Ok(server)
    }

    pub fn connect(&self) -> Result<Client> {
        let stream = TcpStream::connect(&self.address)?;
        stream.set_nodelay(true)?;
        Ok(Client { stream: BufReader::new(stream), body: Vec::new() })
    }

    pub fn private_mb(&self) -> Option<f64> {
        private_mb(&self.process.id().to_string())
    }

    pub fn metric(&self, name: &str) -> Result<f64> {
        let mut client = self.connect()?;
        client.ok(&Request::new("GET /metrics", ""))?;
        let text = String::from_utf8(client.body)?;
        let value = text.lines().find(|line| line.starts_with(name)).and_then(|line| line.rsplit(' ').next());
        Ok(value.with_context(|| format!("no metric {name}"))?.parse()?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Ready to be sent.
pub struct Request(Vec<u8>);

impl Request {
    pub fn new(route: &str, body: impl ToString) -> Self {
        let body = body.to_string();
        let headers = format!("Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
        Self(format!("{route} HTTP/1.1\r\n{headers}\r\n\r\n{body}").into_bytes())
    }
}

pub fn packed(vectors: &[f32], dim: usize) -> Value {
    let bytes: Vec<u8> = vectors.iter().flat_map(|number| number.to_le_bytes()).collect();
    json!({"base64": BASE64_STANDARD.encode(bytes), "shape": [vectors.len() / dim, dim]})
}

/// One connection.
pub struct Client {
    stream: BufReader<TcpStream>,
    body: Vec<u8>,
}

impl Client {
    /// Reads the whole answer, and returns its status.
    pub fn call(&mut self, request: &Request) -> Result<u16> {
        self.stream.get_mut().write_all(&request.0)?;
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            ensure!(self.stream.read_line(&mut head)? > 0, "the server closed the connection");
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).context("no length")?;
        self.body.resize(length.parse()?, 0);
        self.stream.read_exact(&mut self.body)?;
        Ok(head.split(' ').nth(1).context("no status")?.parse()?)
    }

    /// In milliseconds.
    pub fn time(&mut self, request: &Request) -> Result<f64> {
        let start = Instant::now();
        self.ok(request).map(|()| start.elapsed().as_secs_f64() * 1e3)
    }

    pub fn ok(&mut self, request: &Request) -> Result<()> {
        let status = self.call(request)?;
        ensure!(status == 200, "status {status}: {}", String::from_utf8_lossy(&self.body));
        Ok(())
    }
}
