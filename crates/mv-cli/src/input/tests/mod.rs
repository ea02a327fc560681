mod arrays;
#[cfg(feature = "parquet")]
mod parquet;
mod text_files;

use std::fmt::Debug;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use tempfile::TempDir;

use super::*;

struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    fn source(&self, name: &str, bytes: impl AsRef<[u8]>) -> Source {
        Source { vectors: self.file(name, bytes), ..Source::default() }
    }
}

/// The batches of one pass, joined.
fn read(source: &Source) -> Result<Batch> {
    let mut whole = Batch::default();
    for batch in source.open()? {
        let batch = batch?;
        whole.dim = batch.dim;
        whole.vectors.extend(batch.vectors);
        whole.doclens.extend(batch.doclens);
        batch.ids.into_iter().for_each(|ids| whole.ids.get_or_insert_default().extend(ids));
        batch.metadata.into_iter().for_each(|rows| whole.metadata.get_or_insert_default().extend(rows));
    }
    Ok(whole)
}

#[track_caller]
fn refused(result: Result<impl Debug>, cause: &str) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(message.contains(cause), "{message}");
}

fn counting(count: usize) -> Vec<f32> {
    (1..=count).map(|value| value as f32).collect()
}
