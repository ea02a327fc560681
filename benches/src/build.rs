//! Building an index, and what that costs.

use std::fs;
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::Result;
use mv_index::{Index, IndexOptions, Progress};
use tempfile::TempDir;

use crate::data::Data;

/// Nothing is known of an index that was only opened. CPU time and memory need Linux.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub seconds: Option<f64>,
    pub cpu_seconds: Option<f64>,
    /// The most anonymous memory that the whole process held. Mapped files are not in it.
    pub private_mb: Option<f64>,
}

pub struct Built {
    pub index: Index,
    pub cost: Cost,
    _scratch: Option<TempDir>,
}

impl Built {
    /// A temporary index of all of `data`.
    pub fn new(data: &Data, options: IndexOptions) -> Result<Self> {
        Self::filled(options, |index| data.add_to(index))
    }

    /// A temporary index of what `fill` adds.
    pub fn filled(options: IndexOptions, fill: impl FnOnce(&Index) -> Result<()>) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let built = Self::at(scratch.path(), options, fill)?;
        Ok(Self { _scratch: Some(scratch), ..built })
    }

    pub fn at(path: &Path, options: IndexOptions, fill: impl FnOnce(&Index) -> Result<()>) -> Result<Self> {
        let (running, stopped) = channel::<()>();
        let watcher = std::thread::spawn(move || {
            let mut peak = private_mb("self")?;
            while stopped.recv_timeout(Duration::from_millis(10)) == Err(RecvTimeoutError::Timeout) {
                peak = peak.max(private_mb("self")?);
            }
            Some(peak)
        });
        let (start, cpu_start) = (Instant::now(), cpu_seconds());
        let index = Index::create(path, options)?;
        fill(&index)?;
        index.maintain(&Progress::default())?;
        drop(running);
        let cost = Cost {
            seconds: Some(start.elapsed().as_secs_f64()),
            cpu_seconds: cpu_seconds().zip(cpu_start).map(|(end, start)| end - start),
            private_mb: watcher.join().ok().flatten(),
        };
        Ok(Self { index, cost, _scratch: None })
    }

    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { index: Index::open(path)?, cost: Cost::default(), _scratch: None })
    }

    /// A temporary copy inside `parent`.
    pub fn copy_in(&self, parent: &Path) -> Result<Self> {
        let scratch = tempfile::tempdir_in(parent)?;
        self.index.backup(scratch.path(), &Progress::default())?;
        let opened = Self::open(scratch.path())?;
        Ok(Self { _scratch: Some(scratch), ..opened })
    }

    pub fn bytes_per_vector(&self) -> Result<f64> {
        let info = self.index.info()?;
        Ok(info.bytes as f64 / info.vectors as f64)
    }

    /// The names of its stored codes.
    pub fn encoders(&self) -> Result<String> {
        Ok(self.index.info()?.encoders.iter().map(|(name, _)| name.to_string()).collect::<Vec<_>>().join(", "))
    }
}

/// `process` is an id, or `self`.
pub fn private_mb(process: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

/// User and system time: fields 14 and 15, in hundredths of a second.
pub fn cpu_seconds() -> Option<f64> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    stat.rsplit_once(')')?
        .1
        .split_whitespace()
        .skip(11)
        .take(2)
        .map(|ticks| Some(ticks.parse::<f64>().ok()? / 100.0))
        .sum()
}
