//! `encode` and `rerank`, which need no index.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use mv_index::Progress;
use mv_index::text::{self, EncodedText, Model, Ranked, Text, load_model_with, truncation_note};
use mv_input::{Options, Role, read_texts};

use super::add::titled;
use super::files::{is_files, read_files};
use super::npz::Archive;
use super::{length, load_options};
use crate::commands::{encode, rerank};
use crate::model::Encoder;
use crate::progress::Bar;
use crate::reading::{Reading, tell_notes};
use crate::results::{self, Row};
use crate::terminal::{counted, tell};

/// Only this many texts' vectors are held at once.
const TEXTS_AT_ONCE: usize = 128;

#[derive(serde::Serialize)]
struct JsonLine<'a> {
    id: &'a str,
    vectors: Vec<&'a [f32]>,
}

pub fn encode(args: &encode::Args, out: &mut dyn Write) -> Result<()> {
    let role = if args.text.is_some() { Role::Documents } else { Role::Queries };
    let path = args.text.as_ref().or(args.text_queries.as_ref()).context("give --text or --text-queries")?;
    let texts = read(path, role, &args.encoder, &args.reading)?;
    let mut archive = args.output.as_deref().map(Archive::create).transpose()?;
    let bar = Bar::new();
    let model = load(&args.encoder, &bar)?;
    for (done, batch) in (0..).step_by(TEXTS_AT_ONCE).zip(texts.chunks(TEXTS_AT_ONCE)) {
        bar.show("embedding", done, texts.len());
        for (Text { id, .. }, vectors) in batch.iter().zip(vectors_of(&model, batch, role, &args.encoder)?) {
            match &mut archive {
                Some(archive) => archive.push(id, &vectors, model.dim())?,
                None => {
                    let line = JsonLine { id, vectors: vectors.chunks(model.dim()).collect() };
                    writeln!(out, "{}", serde_json::to_string(&line)?)?;
                }
            }
        }
    }
    drop(bar);
    let Some(archive) = archive else { return Ok(()) };
    let vectors = counted(archive.finish(model.dim())?, "vector");
    Ok(writeln!(out, "wrote {} as {vectors} of dimension {}", counted(texts.len(), "text"), model.dim())?)
}

pub fn rerank(args: &rerank::Args, out: &mut dyn Write) -> Result<()> {
    let texts = read(&args.text, Role::Documents, &args.encoder, &args.reading)?;
    let bar = Bar::new();
    let model = load(&args.encoder, &bar)?;
    let query = queries(&model, &[&args.question])?.remove(0);
    let length = length(args.encoder.passage_tokens, args.encoder.truncate);
    let ranked = text::rerank(&model, &query, &words(&texts), length, &bar.progress())?;
    let named = |Ranked { position, mut hit, .. }| {
        hit.id.clone_from(&texts[position].id);
        hit.metadata.clone_from(&texts[position].metadata);
        Row::from(hit)
    };
    let rows = ranked.into_iter().take(args.k.unwrap_or(usize::MAX)).map(named).collect();
    drop(bar);
    results::print(out, args.format, &["0".to_owned()], &[rows])
}

fn load(encoder: &Encoder, bar: &Bar) -> Result<Arc<Model>> {
    Ok(load_model_with(&encoder.model, &load_options(encoder.precision), &bar.progress())?)
}

fn read(path: &Path, role: Role, encoder: &Encoder, reading: &Reading) -> Result<Vec<Text>> {
    let options = Options { role, text_field: encoder.text_field.clone(), ..reading.options() };
    let mut texts = Vec::new();
    if is_files(path) {
        texts.extend(read_files(path, None)?.into_iter().map(|(id, text)| Text::new(id, text)));
    } else {
        for found in read_texts(path, &options)? {
            let mut found = found?;
            if role == Role::Queries {
                found.title.clear();
            }
            texts.push(titled(found, texts.len().to_string()));
        }
    }
    tell_notes(&options);
    ensure!(!texts.is_empty(), "{}: there are no texts in it", path.display());
    Ok(texts)
}

fn vectors_of(model: &Model, texts: &[Text], role: Role, encoder: &Encoder) -> Result<Vec<Vec<f32>>> {
    if role == Role::Queries {
        return Ok(queries(model, &words(texts))?.into_iter().map(|query| query.vectors).collect());
    }
    let length = length(encoder.passage_tokens, encoder.truncate);
    Ok(text::encode_documents(model, &words(texts), length, &Progress::default())?)
}

fn queries(model: &Model, texts: &[&str]) -> Result<Vec<EncodedText>> {
    let queries = text::encode_queries(model, texts, &Progress::default())?;
    if let Some(note) = truncation_note(model, queries.iter()) {
        tell(format_args!("note: {note}"));
    }
    Ok(queries)
}

fn words(texts: &[Text]) -> Vec<&str> {
    texts.iter().map(|text| text.text.as_str()).collect()
}
