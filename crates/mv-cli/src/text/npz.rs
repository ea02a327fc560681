//! Writes vectors as an `.npz` that NumPy, `add --vectors` and `search --queries` read.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use npyz::{DType, WriteOptions, WriterBuilder};
use tempfile::NamedTempFile;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

pub struct Archive<'a> {
    path: &'a Path,
    /// It takes the path's place only when it is whole.
    file: NamedTempFile,
    /// The vectors wait here, since their count comes before them.
    spool: BufWriter<File>,
    ids: Vec<String>,
    lengths: Vec<u64>,
}

impl<'a> Archive<'a> {
    pub fn create(path: &'a Path) -> Result<Self> {
        let is_npz = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz"));
        ensure!(
            is_npz,
            "{}: the output must be an .npz file; without --output, JSON lines are printed",
            path.display()
        );
        let folder = path.parent().unwrap_or(path);
        let in_folder = || format!("cannot write {}", path.display());
        let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path)).with_context(in_folder)?;
        let spool = tempfile::tempfile_in(file.path().parent().unwrap_or(folder)).with_context(in_folder)?;
        Ok(Self { path, file, spool: BufWriter::new(spool), ids: Vec::new(), lengths: Vec::new() })
    }

    pub fn push(&mut self, id: &str, vectors: &[f32], dim: usize) -> Result<()> {
        self.ids.push(id.to_owned());
        self.lengths.push((vectors.len() / dim) as u64);
        self.spool.write_all(bytemuck::cast_slice(vectors)).with_context(|| self.path.display().to_string())
    }

    /// Says how many vectors it has.
    pub fn finish(mut self, dim: usize) -> Result<usize> {
        let rows = self.lengths.iter().sum();
        self.write_arrays(rows, dim as u64).with_context(|| self.path.display().to_string())?;
        self.file.persist(self.path).with_context(|| self.path.display().to_string())?;
        Ok(rows as usize)
    }

    fn write_arrays(&mut self, rows: u64, dim: u64) -> Result<()> {
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
        let mut zip = ZipWriter::new(BufWriter::new(self.file.as_file()));
        let count = [self.ids.len() as u64];

        zip.start_file("vectors.npy", stored)?;
        WriteOptions::new_header_only()
            .dtype(<f32 as npyz::AutoSerialize>::default_dtype())
            .shape(&[rows, dim])
            .writer(&mut zip)
            .write_header_only()?;
        self.spool.rewind()?;
        io::copy(self.spool.get_mut(), &mut zip)?;

        zip.start_file("doclens.npy", stored)?;
        let mut lengths = WriteOptions::new().default_dtype().shape(&count).writer(&mut zip).begin_nd()?;
        lengths.extend(self.lengths.iter().map(|&length| length as i64))?;
        lengths.finish()?;

        zip.start_file("ids.npy", stored)?;
        let longest = self.ids.iter().map(|id| id.chars().count()).fold(1, usize::max);
        let strings = DType::Plain(format!("<U{longest}").parse()?);
        let mut ids = WriteOptions::<str>::new().dtype(strings).shape(&count).writer(&mut zip).begin_nd()?;
        self.ids.iter().try_for_each(|id| ids.push(id))?;
        ids.finish()?;

        zip.finish()?.flush()?;
        Ok(self.file.as_file().sync_all()?)
    }
}
