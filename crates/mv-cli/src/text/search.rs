//! Questions in, and passages out.

use std::ops::Range;

use anyhow::Result;
use mv_index::metrics::Latency;
use mv_index::text::{Marks, Per, Question, TextHit, TextIndex};
use mv_index::{Hit, Index, SearchOptions};

use crate::model::ModelChoice;
use crate::progress::Bar;
use crate::results::{InFile, Passage, Row};
use crate::terminal::tell;

pub fn search(index: &Index, queries: &[&[f32]], options: &SearchOptions, per_text: bool) -> Result<Vec<Vec<Row>>> {
    let found = mv_index::text::search(index, queries, options, if per_text { Per::Text } else { Per::Passage })?;
    Ok(found.into_iter().map(|hits| hits.into_iter().map(row).collect()).collect())
}

/// The best texts, given the passages that a search with these options `found`.
pub fn best_texts(index: &Index, query: &[f32], found: Vec<Hit>, options: &SearchOptions) -> Result<Vec<Row>> {
    Ok(mv_index::text::best_texts(index, query, found, options)?.into_iter().map(row).collect())
}

pub(super) fn row(hit: TextHit) -> Row {
    Row {
        id: hit.id.clone(),
        score: hit.score,
        normalized_score: hit.normalized_score,
        metadata: hit.metadata.clone(),
        passage: (!hit.text.is_empty()).then(|| passage(Marks::plain(&hit), hit)),
    }
}

fn passage(marks: Marks, hit: TextHit) -> Passage {
    let pair = |range: &Range<usize>| [range.start, range.end];
    let file = marks.location.map(|location| InFile {
        path: location.path,
        line: location.line,
        start: location.passage.start,
        end: location.passage.end,
        file_highlights: location.highlights.iter().map(pair).collect(),
    });
    let (highlights, snippet) = (marks.highlights.iter().map(pair).collect(), pair(&marks.snippet));
    Passage { passage: hit.passage, text: hit.text.clone(), highlights, snippet, file, hit }
}

pub struct Questions {
    index: TextIndex,
    encoded: Vec<Question>,
}

impl Questions {
    pub fn encode(index: &Index, model: ModelChoice, texts: &[String], bar: &Bar) -> Result<Self> {
        let index = super::open(index, model, bar)?;
        let encoded = index.encode_queries(texts, &bar.progress())?;
        if let Some(note) = index.truncation_note(&encoded) {
            tell(format_args!("note: {note}"));
        }
        Ok(Self { encoded, index })
    }

    pub fn vectors(&self) -> Vec<&[f32]> {
        self.encoded.iter().map(|question| &question.vectors[..]).collect()
    }

    pub fn latency(&self) -> Result<Latency> {
        Ok(self.index.encoding_latency(&self.encoded)?)
    }

    pub fn mark(&self, results: &mut [Vec<Row>]) -> Result<()> {
        for (question, rows) in self.encoded.iter().zip(results) {
            for row in rows {
                if let Some(Passage { hit, .. }) = row.passage.take() {
                    row.passage = Some(passage(self.index.marks(question, &hit)?, hit));
                }
            }
        }
        Ok(())
    }
}
