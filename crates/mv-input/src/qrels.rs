//! Relevance labels.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::file::{listed, shown, within};
use crate::lines::{first_line, parse_lines};
use crate::names::{self, QUERY_IDS};
use crate::options::Options;
use crate::record::{Fields, Row, id_text, names_of};
use crate::rows::{Format, read_rows};
use crate::table::unquoted;

const GRADES: [&str; 5] = ["score", "relevance", "rel", "label", "grade"];
const BEIR_DOCUMENT: &str = "corpus-id";
const DOCUMENTS: [&str; 5] = ["corpusid", "docid", "pid", "docno", "answerpids"];

/// A file of labels.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Qrels {
    /// By query id, then by document id. Grades of zero and below are kept.
    pub grades: BTreeMap<String, BTreeMap<String, i32>>,
    /// Whether the file has BEIR's header. That benchmark ignores a hit whose id is the query's.
    pub is_beir: bool,
}

struct Label {
    query: String,
    document: String,
    grade: i32,
}

/// Reads BEIR's `query document grade` or TREC's `query iteration document grade`, with or without a header; or
/// records in JSON or Parquet with such fields, or with LoTTE's `qid` and `answer_pids`.
pub fn read_qrels(path: &Path) -> Result<Qrels> {
    within(path, || {
        let mut qrels = Qrels::default();
        let labels = match Format::of(path)? {
            Format::Csv | Format::Tsv | Format::Txt | Format::Unknown => {
                qrels.is_beir = first_line(path)?.contains(BEIR_DOCUMENT);
                parse_lines(path, label_in_line)?.into_iter().flatten().collect()
            }
            _ => {
                let mut labels = Vec::new();
                for row in read_rows(path, &Options::default())? {
                    let Row { place, fields } = row?;
                    qrels.is_beir = fields.contains_key(BEIR_DOCUMENT);
                    labels.extend(labels_in_record(&fields).context(place)?);
                }
                labels
            }
        };
        for Label { query, document, grade } in labels {
            let earlier = *qrels.grades.entry(query.clone()).or_default().entry(document.clone()).or_insert(grade);
            ensure!(earlier == grade, "query {} grades {} both {earlier} and {grade}", shown(&query), shown(&document));
        }
        ensure!(!qrels.grades.is_empty(), "the file has no labels");
        Ok(qrels)
    })
}

fn parse_grade(text: &str) -> Option<i32> {
    text.parse::<f64>().ok().filter(|grade| *grade == f64::from(*grade as i32)).map(|grade| grade as i32)
}

fn labels_in_record(fields: &Fields) -> Result<Vec<Label>> {
    let names = names_of(fields);
    let (Some(query), Some(documents)) = (names::find(&QUERY_IDS, &names), names::find(&DOCUMENTS, &names)) else {
        bail!("expected fields such as \"query-id\" and \"corpus-id\", but found {}", listed(&names));
    };
    let grade = names::find(&GRADES, &names).map_or("1".to_owned(), |name| fields[name].to_string());
    let grade =
        parse_grade(grade.trim_matches('"')).with_context(|| format!("the grade {grade} is not a whole number"))?;
    let ids = match &fields[documents] {
        Value::Array(ids) => ids,
        id => std::slice::from_ref(id),
    };
    let query = id_text(query, &fields[query])?;
    ids.iter().map(|id| Ok(Label { query: query.clone(), document: id_text(documents, id)?, grade })).collect()
}

/// The cells that are not empty. A tab always divides them.
fn cells_of(line: &str, separator: char) -> Vec<String> {
    let mut is_quoted = false;
    let cells = line.split(|c| {
        is_quoted ^= c == '"';
        c == '\t' || c == separator && !is_quoted
    });
    cells.map(|cell| unquoted(cell.trim())).filter(|cell| !cell.is_empty()).collect()
}

/// Nothing for a header or an empty row.
fn label_in_line(line: &str) -> Result<Option<Label>> {
    // Ids may hold spaces or commas, so a separator counts only if it gives a whole label.
    let mut problem = None;
    for separator in ['\t', ' ', ',', ';', '|'] {
        match &cells_of(line, separator)[..] {
            [] => return Ok(None),
            [_, _, grade] | [_, _, _, grade] if names::is_among(&GRADES, grade) => return Ok(None),
            [query, document, grade] | [query, _, document, grade] if !query.ends_with([',', ';']) => {
                match parse_grade(grade) {
                    Some(grade) => return Ok(Some(Label { query: query.clone(), document: document.clone(), grade })),
                    None => problem = Some(shown(grade)),
                }
            }
            _ => {}
        }
        if separator == '\t' && problem.is_some() {
            break;
        }
    }
    let expected = "expected `query document grade` or `query iteration document grade`, in that order";
    bail!("the grade {} is not a whole number; {expected}", problem.context(expected)?)
}
