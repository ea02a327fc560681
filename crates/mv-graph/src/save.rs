//! Saving a graph, loading it, and searching it where it lies.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use bytemuck::{cast_slice, pod_collect_to_vec};
use mv_kernels::Bits;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::format::{self, ALIGNMENT, PREFIX_LEN, Settings};
use crate::links::Links;
use crate::tree::Tree;
use crate::{AbstractEstimator, CodeBuffer, Damage, Error, Hnsw, Mapped, Owned, Storage};

impl<E: Serialize, S: Storage> Hnsw<E, S> {
    /// Saves the graph with its estimator, which must be one that postcard can write and read.
    ///
    /// A file at `path` is replaced in one step: a crash leaves the old graph or the new, and maps of the old stay good.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let (path, settings) = (path.as_ref(), self.settings()?);
        replace(path, |file| self.write(file, settings)).map_err(|source| Error::File { path: path.into(), source })
    }

    /// Writes what [`Hnsw::save`] would.
    pub fn write_to(&self, out: impl Write) -> Result<(), Error> {
        self.write(out, self.settings()?).map_err(Error::Write)
    }

    fn settings(&self) -> Result<Settings, Error> {
        let estimator = postcard::to_stdvec(&self.estimator).map_err(|error| Error::Estimator(error.into()))?;
        Ok(Settings { mode: self.mode, options: self.options, estimator })
    }

    fn write(&self, out: impl Write, settings: Settings) -> io::Result<()> {
        let arrays = self.storage.arrays();
        let (codes, links) = (arrays.codes, arrays.links.to_words());
        let (bounds, removed) = (cast_slice(codes.bounds), cast_slice(arrays.removed.0));
        let bytes = [bounds, removed, cast_slice(&links), cast_slice(arrays.parents), codes.bytes];
        format::write(out, settings, codes.stride, bytes)
    }
}

impl<E: AbstractEstimator + DeserializeOwned> Hnsw<E> {
    /// Reads a saved graph into memory, and checks all of it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let failure = |source| Error::File { path: path.as_ref().into(), source };
        let (mut file, mut bytes) = (File::open(&path).map_err(failure)?, Vec::new());
        // Any other file is refused before it fills the memory.
        (&mut file).take(PREFIX_LEN as u64).read_to_end(&mut bytes).map_err(failure)?;
        format::read_prefix(&bytes)?;
        file.read_to_end(&mut bytes).map_err(failure)?;
        Self::from_bytes(bytes)
    }

    /// [`Hnsw::load`], from bytes in memory.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let mut bytes: Vec<u8> = bytes.into();
        let (settings, layout) = format::read(&bytes)?;
        layout.check_sum(&bytes)?;
        let links = read_links(&pod_collect_to_vec(&bytes[layout.links]))?.into_owned();
        let tree = Tree { parents: pod_collect_to_vec(&bytes[layout.parents]) };
        let removed = Bits(pod_collect_to_vec(&bytes[layout.removed]));
        let bounds = pod_collect_to_vec(&bytes[layout.bounds]);
        // The codes are most of a graph, and stay in the buffer that they came in.
        bytes.drain(..layout.codes.start);
        bytes.shrink_to_fit();
        let codes = CodeBuffer { bytes, bounds, stride: layout.stride, len: links.len() };
        let graph = Self::with_settings(settings, Owned { codes, links, tree, removed })?;
        graph.check()?;
        Ok(graph)
    }

    /// Checks all of a saved graph, and then searches it in place: in a `memmap2::Mmap`, a `Vec<u8>` or a slice.
    pub fn view<B: AsRef<[u8]>>(bytes: B) -> Result<Hnsw<E, Mapped<B>>, Error> {
        let graph = Self::view_trusted(bytes)?;
        graph.storage.layout.check_sum((*graph.storage.bytes).as_ref())?;
        graph.check()?;
        Ok(graph)
    }

    /// [`Hnsw::view`] without reading the links and codes first, so that a graph larger than memory opens at once.
    ///
    /// Damage to those then gives wrong results, or hands the estimator a code that it never made.
    pub fn view_trusted<B: AsRef<[u8]>>(bytes: B) -> Result<Hnsw<E, Mapped<B>>, Error> {
        let bytes = Box::new(bytes);
        let all = (*bytes).as_ref();
        let (settings, layout) = format::read(all)?;
        if !all.as_ptr().addr().is_multiple_of(ALIGNMENT) {
            return Err(Error::Misaligned);
        }
        read_links(cast_slice(&all[layout.links.clone()]))?;
        Self::with_settings(settings, Mapped { bytes, layout })
    }

    fn with_settings<S: Storage>(settings: Settings, storage: S) -> Result<Hnsw<E, S>, Error> {
        let estimator = match postcard::take_from_bytes(&settings.estimator) {
            Ok((estimator, [])) => estimator,
            Ok(_) => return Err(Error::Estimator("the saved one is of another type".into())),
            Err(error) => return Err(Error::Estimator(error.into())),
        };
        Hnsw::assemble(estimator, settings.mode, settings.options, storage)
    }
}

fn read_links(words: &[u32]) -> Result<Links<'_>, Damage> {
    Links::from_words(words).ok_or(Damage::Part("links"))
}

/// Has `write` fill a new file, which then takes the place and the permissions of any that `path` leads to.
fn replace(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let fresh = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    match fs::metadata(&path) {
        Ok(old) if old.is_file() => fresh.as_file().set_permissions(old.permissions())?,
        Ok(_) => return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file")),
        Err(_) => {}
    }
    write(fresh.as_file())?;
    fresh.as_file().sync_all()?;
    fresh.persist(&path)?;
    // This makes the new name last, on the systems that can sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}
