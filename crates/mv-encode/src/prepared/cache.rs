//! The folder where prepared weights are kept. It only saves time: whatever fails here, the model still loads.
//!
//! `KEY.weights` is a block, and then the file's own modification time, so that any later write shows. `KEY.digest`
//! holds the hash of the checkpoint's file that had this path, size and times.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::{Prepared, mmap};
use crate::Result;
use crate::checkpoint::{user_cache, variable};
use crate::identity::Identity;
use crate::weights::Weights;

/// Smaller weights are prepared in a few milliseconds.
const SMALLEST_CACHED_BYTES: usize = 4 << 20;
const KEPT_BLOCKS: usize = 8;
const KEPT_DIGESTS: usize = 256;
/// The coarsest clock of any file system. A file changed this lately could change again without its times showing it.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// Where prepared weights are kept between processes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Cache {
    /// In the folder that `MV_CACHE` names, or in `mv-hnsw` within the user's cache. Tiny models are left out.
    #[default]
    Standard,
    /// In this folder.
    In(PathBuf),
    /// Nowhere: they are prepared at each load.
    Off,
}

impl Cache {
    pub(crate) fn folder(&self, bytes: usize) -> Option<Folder> {
        let folder = match self {
            Self::In(folder) => folder.clone(),
            Self::Standard if bytes >= SMALLEST_CACHED_BYTES => {
                variable("MV_CACHE").map(PathBuf::from).or_else(|| Some(user_cache(variable)?.join("mv-hnsw")))?
            }
            Self::Standard | Self::Off => return None,
        };
        Some(Folder(folder.join("prepared")))
    }
}

pub(crate) struct Folder(PathBuf);

impl Folder {
    /// [`Weights::digest`], without reading a file that is as it was.
    pub fn digest(&self, weights: &Weights) -> Result<String> {
        let mut key = Identity::default();
        key.bytes(weights.path().as_os_str().as_encoded_bytes());
        key.list(weights.stamp().numbers());
        let key = key.finish();
        let path = self.0.join(&key).with_extension("digest");
        let is_whole =
            |digest: &String| digest.len() == key.len() && digest.bytes().all(|byte| byte.is_ascii_hexdigit());
        if let Some(digest) = fs::read_to_string(&path).ok().filter(is_whole) {
            return Ok(digest);
        }
        let is_settled = weights.stamp().modified.elapsed().ok().is_none_or(|age| age > CLOCK_TICK);
        let digest = weights.digest()?;
        if is_settled && fs::create_dir_all(&self.0).and_then(|()| fs::write(&path, &digest)).is_ok() {
            let _ = self.keep_newest("digest", KEPT_DIGESTS);
        }
        Ok(digest)
    }

    /// Maps the block of this key and length, after it is built and stored if need be.
    pub fn block(&self, key: &str, bytes: usize, build: impl FnOnce() -> Result<Prepared>) -> Result<Prepared> {
        let path = self.0.join(key).with_extension("weights");
        if let Ok(found) = open(&path, bytes) {
            return Ok(found);
        }
        // Of processes that start together, one builds and the rest wait for its file.
        let Ok(_lock) = self.lock() else { return build() };
        if let Ok(found) = open(&path, bytes) {
            return Ok(found);
        }
        let built = build()?;
        let partial = self.0.join("partial");
        let stored = self.keep_newest("weights", KEPT_BLOCKS - 1).and_then(|()| store(&built, &partial, &path));
        let _ = fs::remove_file(partial);
        Ok(stored.and_then(|()| open(&path, bytes)).unwrap_or(built))
    }

    fn lock(&self) -> io::Result<Lock> {
        fs::create_dir_all(&self.0)?;
        let file = File::create(self.0.join("lock"))?;
        file.lock().map(|()| Lock(file))
    }

    fn keep_newest(&self, extension: &str, count: usize) -> io::Result<()> {
        let mut paths: Vec<_> = fs::read_dir(&self.0)?.flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|own| own == extension));
        paths.sort_by_cached_key(|path| Reverse(last_use(path).ok()));
        for path in paths.iter().skip(count) {
            // A process that has it mapped keeps it; where that forbids removal, it goes another time.
            let _ = fs::remove_file(path);
        }
        Ok(())
    }
}

/// Unlocks by hand, since a process forked meanwhile would keep the file open.
struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn last_use(path: &Path) -> io::Result<SystemTime> {
    let metadata = path.metadata()?;
    Ok(metadata.modified()?.max(metadata.accessed()?))
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn open(path: &Path, bytes: usize) -> io::Result<Prepared> {
    let file = File::open(path)?;
    let map = mmap::map(&file)?;
    let seal = seconds(file.metadata()?.modified()?).to_le_bytes();
    if map.get(bytes..) == Some(&seal) { Ok(Prepared(map)) } else { Err(io::ErrorKind::InvalidData.into()) }
}

fn store(prepared: &Prepared, partial: &Path, path: &Path) -> io::Result<()> {
    let tick = CLOCK_TICK.as_secs();
    let sealed_at = (seconds(SystemTime::now()) / tick).saturating_sub(1) * tick;
    let _ = fs::remove_file(partial);
    let mut file = File::create_new(partial)?;
    file.write_all(&prepared.0)?;
    file.write_all(&sealed_at.to_le_bytes())?;
    file.set_modified(UNIX_EPOCH + Duration::from_secs(sealed_at))?;
    file.sync_all()?;
    fs::rename(partial, path)
}
