//! Relevance labels.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::file::{shown, within};
use super::lines::parse_lines;
use super::record::find_name;

const GRADE_NAMES: [&str; 5] = ["score", "relevance", "rel", "label", "grade"];

/// Grades by query id, then by document id. Grades of zero and below are kept.
pub type Qrels = BTreeMap<String, BTreeMap<String, i32>>;

/// Reads BEIR's `query document grade` or TREC's `query iteration document grade`, with or without a header.
pub fn read_qrels(path: &Path) -> Result<Qrels> {
    within(path, || {
        let mut qrels = Qrels::new();
        for label in parse_lines(path, parse_label)? {
            let Some((query, document, grade)) = label? else { continue };
            let earlier = *qrels.entry(query.clone()).or_default().entry(document.clone()).or_insert(grade);
            ensure!(earlier == grade, "query {} grades {} both {earlier} and {grade}", shown(&query), shown(&document));
        }
        ensure!(!qrels.is_empty(), "the file has no labels");
        Ok(qrels)
    })
}

/// Nothing for a header or an empty row.
fn parse_label(line: &str) -> Result<Option<(String, String, i32)>> {
    // Ids may hold spaces or commas, so a separator counts only if it gives a whole label.
    let mut problem = None;
    for separator in ['\t', ' ', ',', ';', '|'] {
        let cells = line.split([separator, '\t']).map(|cell| cell.trim().trim_matches('"'));
        let cells: Vec<_> = cells.filter(|cell| !cell.is_empty()).collect();
        match cells[..] {
            [] => return Ok(None),
            [_, _, grade] | [_, _, _, grade] if find_name(&GRADE_NAMES, [grade]).is_some() => return Ok(None),
            [query, document, grade] | [query, _, document, grade] if !query.ends_with([',', ';']) => {
                match grade.parse::<f64>() {
                    Ok(grade) if grade == f64::from(grade as i32) => {
                        return Ok(Some((query.to_owned(), document.to_owned(), grade as i32)));
                    }
                    _ => problem = Some(shown(grade)),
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
