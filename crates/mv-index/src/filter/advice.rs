//! Why a part of a filter cannot do what it seems to ask: a misspelt field, or values of another type or form.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use serde_json::Value;

use super::expr::{Expr, Test};
use super::extract::extract;
use super::scalar::Scalar;
use super::{FieldPath, Filter, parse_field};
use crate::snapshot::{Address, Snapshot};
use crate::{Index, Result};

/// How many documents are read to find names and values like the filter's.
const SAMPLE: usize = 256;
/// How many of a filter's comparisons are looked into.
const TESTS_EXAMINED: usize = 32;
const NAMES_SHOWN: usize = 8;
const CHARACTERS_SHOWN: usize = 40;
/// Two names are near from this Jaro-Winkler similarity on.
const NEAR: f64 = 0.8;

impl Index {
    /// What the user should know about this filter: each comparison that no document can pass, or that orders dates
    /// wrongly, with the cause. It costs a few evaluations of the filter.
    pub fn filter_advice(&self, filter: &Filter) -> Result<Vec<String>> {
        let snapshot = self.snapshot()?;
        let (mut tests, mut advice) = (Vec::new(), Vec::new());
        gather_tests(&filter.root, &mut tests);
        for (field, test) in tests.into_iter().take(if snapshot.documents() == 0 { 0 } else { TESTS_EXAMINED }) {
            let found = Field { snapshot: &snapshot, path: &filter.fields[field] }.advice(test)?;
            advice.extend(found.filter(|found| !advice.contains(found)));
        }
        Ok(advice)
    }

    /// What the user should know if no document has the field that a search [groups by](crate::SearchOptions::group_by).
    pub fn group_advice(&self, field: &str) -> Result<Option<String>> {
        let (snapshot, path) = (self.snapshot()?, parse_field(field));
        if snapshot.parts.is_empty() || snapshot.parts.iter().any(|part| !part.field(&path).is_empty()) {
            return Ok(None);
        }
        let field = Field { snapshot: &snapshot, path: &path };
        let cause = match field.first_passing(Expr::Test(0, Test::Present)) {
            Some(_) => Some(format!("{:?} holds only objects or empty lists", path.join("."))),
            None => field.absent(&Test::In(Vec::new()))?,
        };
        Ok(cause.map(|cause| format!("hits are not grouped: {cause}")))
    }
}

fn gather_tests<'a>(expr: &'a Expr, tests: &mut Vec<(usize, &'a Test)>) {
    match expr {
        Expr::Any(terms) => terms.iter().for_each(|term| gather_tests(term, tests)),
        Expr::Not(inner) => gather_tests(inner, tests),
        Expr::Test(field, test) => tests.push((*field, test)),
    }
}

struct Field<'a> {
    snapshot: &'a Snapshot,
    path: &'a FieldPath,
}

impl Field<'_> {
    fn advice(&self, test: &Test) -> Result<Option<String>> {
        let Some(holder) = self.first_passing(Expr::Test(0, Test::Present)) else { return self.absent(test) };
        let any_text = Scalar::any_text();
        let given = match test {
            Test::Present => return Ok(None),
            Test::In(_) if self.first_passing(Expr::Test(0, test.clone())).is_some() => return Ok(None),
            Test::In(values) => values.first(),
            Test::Beyond { bound, .. } | Test::Between(bound, _) => Some(bound),
            Test::Like(_) => Some(&any_text),
        };
        let Some(given) = given else { return Ok(None) };
        let name = self.path.join(".");
        let Some(alike) = self.first_passing(of_same_kind(given)) else {
            let held = self.values(holder)?.first().map_or("objects or empty lists".to_owned(), described);
            return Ok(Some(format!("{name:?} holds {held}, so comparing it with {} cannot match", noun(given))));
        };
        let Some(given) = given.as_text().filter(|_| !matches!(test, Test::Like(_))) else { return Ok(None) };
        if matches!(test, Test::In(_)) {
            let near = self.near_value(given)?;
            return Ok(near.map(|near| format!("no {name:?} is {}, but one is {}", quoted(given), quoted(&near))));
        }
        let held = self.texts(alike)?.into_iter().find(|held| is_misordered(held, given));
        Ok(held.map(|held| {
            let (held, given) = (quoted(&held), quoted(given));
            format!(
                "{name:?} holds {held}, which compares with {given} as text, not as a date; write both as '2024-01-31'"
            )
        }))
    }

    fn absent(&self, test: &Test) -> Result<Option<String>> {
        let (name, mut names) = (self.path.join("."), BTreeSet::new());
        for address in self.snapshot.sample(SAMPLE) {
            let metadata = self.snapshot.metadata(address, &self.snapshot.record(address)?)?;
            gather_names(&metadata.unwrap_or_default(), "", &mut names);
        }
        let likeness = |other: &String| {
            let last = other.rsplit('.').next().unwrap_or(other);
            let [whole, last] =
                [other, last].map(|other| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase()));
            whole.max(last)
        };
        let nearest = names.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let hint = match nearest.filter(|nearest| likeness(nearest) >= NEAR) {
            Some(near) if *near == name => "if that is one key, put it in double quotes".to_owned(),
            Some(near) => format!("did you mean {near:?}?"),
            // Asking whether an optional field is there is no mistake.
            None if *test == Test::Present => return Ok(None),
            None if names.is_empty() => "the documents seem to have no metadata".to_owned(),
            None => format!("some that they have are {:?}", Vec::from_iter(names.iter().take(NAMES_SHOWN))),
        };
        Ok(Some(format!("no document has the field {name:?}; {hint}")))
    }

    /// A value that differs from this one only in case or in the white space around it.
    fn near_value(&self, given: &str) -> Result<Option<String>> {
        let plain = |text: &str| text.trim().to_lowercase();
        for address in self.snapshot.sample(SAMPLE) {
            if let Some(near) = self.texts(address)?.into_iter().find(|held| plain(held) == plain(given)) {
                return Ok(Some(near));
            }
        }
        Ok(None)
    }

    /// A live document that passes a condition on this field alone.
    fn first_passing(&self, root: Expr) -> Option<Address> {
        let filter = Filter { fields: vec![self.path.clone()], root };
        self.snapshot.parts.iter().zip(0..).find_map(|(live, part)| {
            let doc = live.matching(&filter).view().iter().find(|doc| live.is_live(*doc))?;
            Some(Address { part, doc })
        })
    }

    fn values(&self, address: Address) -> Result<Vec<Scalar>> {
        let mut values = Vec::new();
        extract(self.snapshot.record(address)?.metadata, self.path, &mut values);
        Ok(values)
    }

    fn texts(&self, address: Address) -> Result<Vec<String>> {
        Ok(self.values(address)?.iter().filter_map(Scalar::as_text).map(str::to_owned).collect())
    }
}

fn of_same_kind(value: &Scalar) -> Expr {
    let beyond = |side| Expr::Test(0, Test::Beyond { bound: value.clone(), side, or_equal: true });
    Expr::Any(vec![beyond(Ordering::Less), beyond(Ordering::Greater)])
}

/// The dotted names of the fields that are not null.
fn gather_names(value: &Value, prefix: &str, names: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| gather_names(item, prefix, names)),
        Value::Object(fields) => {
            for (key, field) in fields.iter().filter(|(_, field)| !field.is_null()) {
                gather_names(field, &format!("{prefix}{key}."), names);
                names.insert(format!("{prefix}{key}"));
            }
        }
        _ => {}
    }
}

fn noun(value: &Scalar) -> &'static str {
    match value {
        Scalar::Bool(_) => "TRUE or FALSE",
        Scalar::Number(_) => "a number",
        Scalar::Text(_) => "text",
    }
}

fn described(value: &Scalar) -> String {
    match value {
        Scalar::Bool(_) => noun(value).to_owned(),
        Scalar::Number(number) => format!("numbers such as {}", number.nearest),
        Scalar::Text(text) => format!("text such as {}", quoted(text)),
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.chars().take(CHARACTERS_SHOWN).flat_map(char::escape_debug).collect::<String>())
}

#[derive(PartialEq)]
enum DateForm {
    /// With this mark after the year, and two digits each for month and day. Such texts sort as their dates do.
    YearFirst(u8),
    Other,
}

fn date_form(text: &str) -> Option<DateForm> {
    let mut parts = text.split(['/', '.', '-', ',', ' ', 'T']).filter(|part| !part.is_empty());
    let digits = |part: &str| if part.bytes().all(|byte| byte.is_ascii_digit()) { part.len() } else { 0 };
    match [parts.next()?, parts.next()?, parts.next()?].map(digits) {
        [4, 2, 2] => Some(DateForm::YearFirst(text.as_bytes()[4])),
        [4, 1..=2, 1..=2] | [1..=2, 0..=2, 4] | [0, 1..=2, 4] => Some(DateForm::Other),
        [1..=2, 1..=2, 2] if text.contains('/') => Some(DateForm::Other),
        _ => None,
    }
}

fn is_misordered(held: &str, given: &str) -> bool {
    match (date_form(held), date_form(given)) {
        (Some(DateForm::Other), _) => true,
        (Some(held), Some(given)) => held != given,
        _ => false,
    }
}
