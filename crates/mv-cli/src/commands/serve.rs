use std::env::{self, VarError};
use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::value_parser;
use mv_server::{Config, KEY_VARIABLE, Logging, OfferedModel, READ_KEY_VARIABLE, Server};

use crate::model::Precision;
use crate::progress::Bar;

const MIB: usize = 1 << 20;
const MAX_BODY_MIB: i64 = 4096;
/// A year.
const MAX_SECONDS: f64 = 31_536_000.0;

#[derive(clap::Args)]
#[command(after_help = "MVSEARCH_API_KEY sets a bearer key, and MVSEARCH_READ_KEY one that may only read.")]
pub struct Args {
    /// The folder whose subfolders are the indexes; a missing one is made
    folder: PathBuf,
    /// 0 takes a free one
    #[arg(long, default_value_t = Config::PORT)]
    port: u16,
    /// The address to listen on; any but loopback needs a key
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = address)]
    host: IpAddr,
    /// A ColBERT checkpoint that requests may name, on the Hugging Face hub or in a folder; can be repeated
    #[arg(long, value_name = "[NAME=]MODEL")]
    model: Vec<OfferedModel>,
    /// The numbers that models compute with [default: the quickest that keep their vectors]
    #[arg(long, value_enum)]
    precision: Option<Precision>,
    /// Where backups go [default: .backups in the folder]
    #[arg(long, value_name = "FOLDER")]
    backups: Option<PathBuf>,
    /// A name that the server answers as, such as a proxy's; can be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// A site whose pages may call, such as https://app.example.com; can be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// The largest body of a request
    #[arg(long, value_name = "MIB", default_value_t = (Config::MAX_BODY / MIB) as u16)]
    #[arg(value_parser = value_parser!(u16).range(1..=MAX_BODY_MIB))]
    max_body: u16,
    /// How long a read may take
    #[arg(long, value_name = "SECONDS", default_value_t = Config::TIMEOUT.as_secs_f64(), value_parser = seconds)]
    timeout: f64,
    /// How long a write or upkeep may take
    #[arg(long, value_name = "SECONDS", default_value_t = Config::WRITE_TIMEOUT.as_secs_f64(), value_parser = seconds)]
    write_timeout: f64,
    /// Hold no sample of queries, and measure no live recall
    #[arg(long)]
    no_live_recall: bool,
    /// Log only the requests that fail through no fault of the caller
    #[arg(long)]
    quiet: bool,
}

fn address(text: &str) -> Result<IpAddr, &'static str> {
    match text {
        "localhost" => Ok(Ipv4Addr::LOCALHOST.into()),
        _ => text.trim_matches(['[', ']']).parse().map_err(|_| "give an IP address, such as 127.0.0.1"),
    }
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| *seconds > 0.0 && *seconds <= MAX_SECONDS);
    seconds.ok_or("give a number of seconds above 0, and up to a year")
}

/// Keys are no options, since other users can read a command line.
fn key(variable: &str) -> Result<Option<String>> {
    match env::var(variable) {
        Err(VarError::NotUnicode(_)) => bail!("{variable} must be ASCII without spaces"),
        key => Ok(key.ok()),
    }
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let mut config = Config::new(self.folder);
        config.backups = self.backups;
        config.address = SocketAddr::new(self.host, self.port);
        config.key = key(KEY_VARIABLE)?;
        config.read_key = key(READ_KEY_VARIABLE)?;
        config.allowed_hosts = self.allow_host;
        config.allowed_origins = self.allow_origin;
        config.models = self.model;
        config.load_options = crate::text::load_options(self.precision);
        config.max_body = usize::from(self.max_body) * MIB;
        config.timeout = Duration::from_secs_f64(self.timeout);
        config.write_timeout = Duration::from_secs_f64(self.write_timeout);
        config.live_recall = !self.no_live_recall;
        config.logging = if self.quiet { Logging::Faults } else { Logging::Requests };

        let server = Server::bind(config, &Bar::new().progress())?;
        writeln!(out, "listening on http://{}", server.address())?;
        out.flush()?;
        server.run();
        Ok(())
    }
}
