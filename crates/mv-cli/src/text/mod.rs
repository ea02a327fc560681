//! All that needs the feature `text`. A build without it has `missing.rs` in this file's place.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use mv_cli::input::read_texts;
pub use mv_index::text::delete;
use mv_index::text::{EncodedText, Length, Per, Text, TextHit, TextIndex, load_model};
use mv_index::{Error, Index, IndexOptions, SearchOptions};

use crate::commands::add::TextFiles;
use crate::documents::numbered_id;
use crate::progress::Bar;
use crate::results::{Passage, Row};
use crate::target::{Target, require_unused};
use crate::terminal::counted;

fn open(index: &Index, model: Option<&Path>, bar: &Bar) -> Result<TextIndex> {
    match model {
        Some(model) => Ok(TextIndex::with_model(index.clone(), load_model(model, &bar.progress())?)?),
        None => TextIndex::open(index.clone(), &bar.progress()).map_err(|error| match error {
            Error::Invalid(problem) => anyhow!("{problem} (--model)"),
            other => other.into(),
        }),
    }
}

/// Returns the index, and what was added in words.
pub fn add(target: &Target, path: &Path, files: &TextFiles, first_id: u64) -> Result<(Index, String)> {
    // A first pass finds a bad line before hours are spent on encoding.
    let total = read_texts(path)?.try_fold(0, |count, text| text.map(|_| count + 1))?;
    ensure!(total > 0, "{}: there are no texts in it", path.display());
    let progress = target.bar.progress();
    let model = match &files.model {
        Some(model) => load_model(model, &progress)?,
        None => {
            let index =
                target.existing()?.context("a new index of texts needs --model, such as colbert-ir/colbertv2.0")?;
            open(&index, None, target.bar)?.model().clone()
        }
    };
    let mut base = IndexOptions::new(model.dim());
    base.model = Some(model.name().to_owned());
    let length = files.truncate.map(Length::Truncate).or(files.passage_tokens.map(Length::SplitAt)).unwrap_or_default();
    let (index, added) = target.write(Some(base), |index, writer| {
        let mut read = read_texts(path)?;
        let texts = (0..total).map(|position| {
            let found = read.next().context("the input changed while being read")??;
            let id = if found.numbered { numbered_id(first_id, position) } else { found.id };
            if found.numbered {
                require_unused(index, &id)?;
            }
            let text = if found.title.is_empty() { found.text } else { format!("{}\n{}", found.title, found.text) };
            let mut metadata = found.metadata;
            metadata.extend((!found.title.is_empty()).then(|| ("title".to_owned(), found.title.into())));
            anyhow::Ok(Text { id, text, metadata })
        });
        TextIndex::with_model(index.clone(), model)?.add_to(writer, texts, length, &progress)
    })?;
    let cut = files.truncate.map(|tokens| format!(", {} cut at {tokens} tokens", added.truncated)).unwrap_or_default();
    let (texts, passages) = (counted(added.texts, "text"), counted(added.passages, "passage"));
    Ok((index, format!("{texts} as {passages} ({} replaced{cut})", added.replaced)))
}

pub fn search(index: &Index, queries: &[&[f32]], options: &SearchOptions, per_text: bool) -> Result<Vec<Vec<Row>>> {
    let row = |hit: TextHit| Row {
        id: hit.id.clone(),
        score: hit.score,
        normalized_score: hit.normalized_score,
        metadata: hit.metadata.clone(),
        passage: (!hit.text.is_empty()).then(|| Passage {
            passage: hit.passage,
            text: hit.text.clone(),
            highlights: Vec::new(),
            hit,
        }),
    };
    let found = mv_index::text::search(index, queries, options, if per_text { Per::Text } else { Per::Passage })?;
    Ok(found.into_iter().map(|hits| hits.into_iter().map(row).collect()).collect())
}

pub struct Questions {
    index: TextIndex,
    encoded: Vec<EncodedText>,
}

impl Questions {
    pub fn encode(index: &Index, model: Option<&Path>, texts: &[String], bar: &Bar) -> Result<Self> {
        let index = open(index, model, bar)?;
        Ok(Self { encoded: index.encode_queries(texts, &bar.progress())?, index })
    }

    pub fn vectors(&self) -> Vec<&[f32]> {
        self.encoded.iter().map(|question| &question.vectors[..]).collect()
    }

    pub fn mark(&self, results: &mut [Vec<Row>]) -> Result<()> {
        for (question, rows) in self.encoded.iter().zip(results) {
            for passage in rows.iter_mut().filter_map(|row| row.passage.as_mut()) {
                passage.highlights = self.index.highlights(question, &passage.hit)?;
            }
        }
        Ok(())
    }
}
