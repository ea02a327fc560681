//! Files as people have them.

mod arrays;
mod fields;
#[cfg(feature = "parquet")]
mod parquet;
mod tables;
mod text_files;

use std::fmt::Debug;
use std::path::PathBuf;

use anyhow::Result;
use mv_input::*;
use serde_json::{Value, json};
use tempfile::TempDir;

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

fn texts_with(name: &str, bytes: impl AsRef<[u8]>, options: &Options) -> Result<Vec<Text>> {
    read_texts(&Folder::new().file(name, bytes), options)?.collect()
}

/// Each text's id, or nothing, and its body.
fn texts(name: &str, bytes: impl AsRef<[u8]>) -> Result<Vec<[String; 2]>> {
    let texts = texts_with(name, bytes, &Options::default())?;
    Ok(texts.into_iter().map(|text| [text.id.unwrap_or_default(), text.text]).collect())
}

/// The same text as different editors save it.
fn saved_forms(text: &str) -> [Vec<u8>; 5] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spaced = format!("\n{}\n\n", text.replace('\n', "\n\n"));
    [text.into(), spaced.into(), text.replace('\n', "\r").into(), windows.into(), utf16]
}

#[track_caller]
fn needs(result: Result<impl Debug>, choice: Choice, cause: &str) {
    let error = result.as_ref().unwrap_err();
    assert_eq!(error.downcast_ref::<NeedsChoice>().map(|needs| needs.choice), Some(choice), "{error:#}");
    refused(result, cause);
}

fn with_vector_field(source: Source, name: &str) -> Source {
    Source { options: Options { vector_field: Some(name.into()), ..Options::default() }, ..source }
}

#[track_caller]
fn refused(result: Result<impl Debug>, cause: &str) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(message.contains(cause), "{message}");
}

fn counting(count: usize) -> Vec<f32> {
    (1..=count).map(|value| value as f32).collect()
}
