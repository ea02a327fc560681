use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use mv_index::pooling::Pooled;
use mv_index::{Index, IndexOptions, passages, with_text};
use mv_input::{Layout, Options, Source};
use serde_json::Value;

use crate::documents::{self, TextFiles, VectorFiles};
use crate::progress::Bar;
use crate::reading::{Reading, tell_notes};
use crate::target::{Adding, Settings, Target, require_unused};
use crate::terminal::{counted, tell};
use crate::text;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("input").required(true).args(["vectors", "text"]))]
pub struct Args {
    /// The index's folder
    index: PathBuf,
    #[command(flatten)]
    vectors: VectorFiles,
    #[command(flatten)]
    texts: TextFiles,
    /// Which column or field holds the text. With --vectors, keywords then search it, and results show it
    #[arg(long, value_name = "NAME")]
    text_field: Option<String>,
    /// Keep about one vector in N of each document, by merging similar ones
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    pool_factor: u16,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    settings: Settings,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let bar = Bar::new();
        let target = Target { path: &self.index, settings: &self.settings, bar: &bar };
        let options = Options { text_field: self.text_field.clone(), ..self.reading.options() };
        let adding = Adding { target, first_id: self.vectors.first_id, pool_factor: self.pool_factor.into() };
        let (index, added) = match &self.texts.text {
            Some(path) => text::add(&adding, path, &self.texts, &options)?,
            None => add_vectors(&adding, &self.vectors.source(options).context("give --vectors")?)?,
        };
        drop(bar);
        Ok(writeln!(out, "added {added}; the index holds {}", index.len()?)?)
    }
}

fn add_vectors(adding: &Adding, source: &Source) -> Result<(Index, String)> {
    let Adding { ref target, first_id, pool_factor } = *adding;
    let mut reader = source.open()?;
    let summary = reader.summary();
    if summary.layout == Layout::OneRowEach {
        tell("note: without --doclens, each row is a document of one vector");
    }
    let first = reader.next().transpose()?;
    let dim = summary.dim.or(first.as_ref().map(|batch| batch.dim)).filter(|dim| *dim > 0);
    target.write(dim.map(IndexOptions::new), |index, writer| {
        let (options, mut count, mut replaced) = (index.options()?, 0, 0);
        for batch in first.map(Ok).into_iter().chain(reader) {
            let batch = batch?;
            tell_notes(&source.options);
            let split = documents::split(&batch, summary.layout, &options, (first_id, count))?;
            let documents: Vec<(&str, &[f32])> = split.iter().map(|(id, vectors)| (&**id, *vectors)).collect();
            let pooled = Pooled::all(&documents, options.dim, options.metric, pool_factor)?;
            for (at, ((id, _), vectors)) in documents.iter().zip(&pooled).enumerate() {
                if batch.ids.is_none() {
                    require_unused(index, id)?;
                }
                replaced += usize::from(passages::delete(writer, id)?);
                let mut fields = batch.metadata.as_ref().map(|metadata| metadata[at].clone());
                if let Some(name) = &source.options.text_field {
                    fields = with_text_from(fields, name).with_context(|| format!("document {id:?}"))?;
                }
                writer.add_pooled(id, vectors, fields.as_ref())?;
            }
            count += documents.len();
            target.bar.show("reading", count, summary.documents.unwrap_or(0));
        }
        Ok(format!("{} ({replaced} replaced)", counted(count, "document")))
    })
}

/// Makes the field of this name the document's text. Null is none.
fn with_text_from(mut fields: Option<Value>, name: &str) -> Result<Option<Value>> {
    let text = match fields.as_mut().and_then(Value::as_object_mut).and_then(|fields| fields.remove(name)) {
        Some(Value::String(text)) => text,
        Some(Value::Number(number)) => number.to_string(),
        Some(Value::Null) => return Ok(fields),
        Some(_) => bail!("its field {name:?} must be a string"),
        None => bail!("it has no field {name:?}; --text-field names one in the vectors' file or in --metadata"),
    };
    Ok(Some(with_text(fields, text)?))
}
