//! Random filters against an evaluator that looks at one parsed document at a time.

use std::cmp::Ordering;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::stored::Indexed;
use super::{Columns, Filter, selected};

#[derive(Clone, Debug)]
enum Naive {
    Compare(&'static str, &'static str, Value),
    In(&'static str, Vec<Value>),
    IsNull(&'static str),
    Between(&'static str, Value, Value),
    /// The field, the keyword and the pattern.
    Like(&'static str, &'static str, String),
    Not(Box<Naive>),
    Join(&'static str, Vec<Naive>),
}

impl Naive {
    fn text(&self, params: &mut Vec<Value>) -> String {
        match self {
            Naive::Compare(field, operator, value) => format!("{field} {operator} {value}").replace('"', "'"),
            Naive::In(field, values) => {
                params.push(json!(values));
                format!("{field} IN ?")
            }
            Naive::IsNull(field) => format!("{field} IS NULL"),
            Naive::Between(field, low, high) => format!("{field} BETWEEN {low} AND {high}").replace('"', "'"),
            Naive::Like(field, word, pattern) => format!("{field} {word} '{pattern}'"),
            Naive::Not(inner) => match **inner {
                Naive::Between(..) | Naive::Like(..) => inner.text(params).replacen(' ', " NOT ", 1),
                Naive::In(..) => inner.text(params).replace("IN", "NOT IN"),
                Naive::IsNull(_) => inner.text(params).replace("IS", "IS NOT"),
                _ => format!("NOT {}", inner.text(params)),
            },
            Naive::Join(word, terms) => {
                format!("({})", terms.iter().map(|term| term.text(params)).collect::<Vec<_>>().join(word))
            }
        }
    }

    fn truth(&self, doc: &Value) -> Option<bool> {
        let at = |field: &str| lookup(doc, &field.split('.').collect::<Vec<_>>());
        match self {
            Naive::IsNull(field) => Some(at(field).is_empty()),
            Naive::In(field, list) => {
                let values = at(field);
                let listed = |value: &&Value| list.iter().any(|item| compare(value, item) == Some(Ordering::Equal));
                (!values.is_empty()).then(|| values.iter().any(listed))
            }
            Naive::Compare(field, "=", value) => Naive::In(field, vec![value.clone()]).truth(doc),
            Naive::Compare(field, "!=" | "<>", value) => Naive::In(field, vec![value.clone()]).truth(doc).map(|t| !t),
            Naive::Compare(field, operator, bound) => {
                let holds = |order: Ordering| operator.contains(['<', '=', '>'][(order as i8 + 1) as usize]);
                at(field).iter().filter_map(|value| compare(value, bound)).map(holds).max()
            }
            Naive::Between(field, low, high) => {
                let holds = |value: &&Value| Some(compare(value, low)?.is_ge() && compare(value, high)?.is_le());
                at(field).iter().filter_map(holds).max()
            }
            Naive::Like(field, word, pattern) => {
                let letters = |text: &str| match *word {
                    "ILIKE" => text.to_lowercase().chars().collect::<Vec<_>>(),
                    _ => text.chars().collect(),
                };
                at(field).iter().filter_map(|value| Some(is_like(&letters(value.as_str()?), &letters(pattern)))).max()
            }
            Naive::Not(inner) => inner.truth(doc).map(|truth| !truth),
            Naive::Join(word, terms) => {
                let decisive = *word == " OR ";
                let truths: Vec<_> = terms.iter().map(|term| term.truth(doc)).collect();
                [Some(decisive), None, Some(!decisive)].into_iter().find(|truth| truths.contains(truth)).unwrap()
            }
        }
    }
}

fn is_like(text: &[char], pattern: &[char]) -> bool {
    match pattern {
        [] => text.is_empty(),
        ['%', rest @ ..] => (0..=text.len()).any(|skipped| is_like(&text[skipped..], rest)),
        ['_', rest @ ..] => !text.is_empty() && is_like(&text[1..], rest),
        ['\\', letter @ ('%' | '_' | '\\'), rest @ ..] | [letter, rest @ ..] => {
            text.first() == Some(letter) && is_like(&text[1..], rest)
        }
    }
}

/// The non-null values at `path`. An array counts along with its elements.
fn lookup<'v>(value: &'v Value, path: &[&str]) -> Vec<&'v Value> {
    let mut found = match (value, path) {
        (Value::Array(items), _) => items.iter().flat_map(|item| lookup(item, path)).collect(),
        (Value::Object(_), [key, rest @ ..]) => lookup(&value[key], rest),
        _ => Vec::new(),
    };
    found.extend((path.is_empty() && !value.is_null()).then_some(value));
    found
}

fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    // Every generated number is a multiple of a half.
    let halves = |n: &serde_json::Number| n.as_i128().map_or((n.as_f64().unwrap() * 2.0) as i128, |n| n * 2);
    match (a, b) {
        (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        (Value::Number(a), Value::Number(b)) => Some(halves(a).cmp(&halves(b))),
        _ => None,
    }
}

fn scalar() -> impl Strategy<Value = Value> {
    prop_oneof![
        any::<bool>().prop_map(Value::from),
        (-20..20).prop_map(Value::from),
        (-40..40).prop_map(|n| json!(f64::from(n) / 2.0)),
        (-3..3i64).prop_map(|n| json!((1 << 53) + n)),
        (-3..3i64).prop_map(|n| json!(((1 << 53) + n) as f64)),
        select(vec!["", "1", "a", "ab", "B", "é"]).prop_map(Value::from),
    ]
}

fn object(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    btree_map(select(vec!["a", "b"]), values, 0..3).prop_map(|map| json!(map))
}

fn document() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![9 => scalar(), 1 => Just(Value::Null)];
    object(
        leaf.prop_recursive(2, 8, 3, |inner| {
            prop_oneof![vec(inner.clone(), 0..4).prop_map(Value::from), object(inner)]
        }),
    )
}

fn like_word() -> impl Strategy<Value = &'static str> {
    select(vec!["LIKE", "ILIKE"])
}

fn filter() -> impl Strategy<Value = Naive> {
    let field = || select(vec!["a", "b", "a.b", "c"]);
    let operator = select(vec!["=", "!=", "<>", "<", "<=", ">", ">="]);
    let bounds = (scalar(), scalar())
        .prop_map(|(low, high)| (low.clone(), if compare(&low, &high).is_some() { high } else { low }));
    let test = prop_oneof![
        4 => (field(), operator, scalar()).prop_map(|(field, operator, value)| Naive::Compare(field, operator, value)),
        2 => (field(), vec(scalar(), 0..20)).prop_map(|(field, values)| Naive::In(field, values)),
        1 => field().prop_map(Naive::IsNull),
        2 => (field(), bounds).prop_map(|(field, (low, high))| Naive::Between(field, low, high)),
        2 => (field(), like_word(), "[ab%_É]{0,3}").prop_map(|(field, word, pattern)| Naive::Like(field, word, pattern)),
    ];
    test.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            inner.clone().prop_map(|inner| Naive::Not(Box::new(inner))),
            (select(vec![" AND ", " OR "]), vec(inner, 1..4)).prop_map(|(word, terms)| Naive::Join(word, terms)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn columns_agree_with_the_oracle(docs in vec(document(), 0..400), filters in vec(filter(), 30)) {
        let stored: Vec<_> = docs.iter().map(Value::to_string).collect();
        let (columns, indexed) = (Columns::default(), Indexed::new(&stored));
        for filter in filters {
            let mut params = Vec::new();
            let text = filter.text(&mut params);
            let expected: Vec<_> = (0..docs.len()).filter(|&doc| filter.truth(&docs[doc]) == Some(true)).collect();
            prop_assert_eq!(&selected(&text, &params, &columns, &stored), &expected, "{}", text);
            prop_assert_eq!(indexed.selected(&text, &params), (expected, 0), "{}", text);
        }
    }

    #[test]
    fn patterns_agree_with_the_oracle(
        texts in vec(r"[aaAbéÉ%_\\]{0,8}", 100),
        patterns in vec((like_word(), r"(a|a|A|b|é|%|%|_|\\){0,7}"), 50),
    ) {
        let docs: Vec<_> = texts.iter().map(|text| json!({"a": text})).collect();
        let (stored, columns) = (docs.iter().map(Value::to_string).collect::<Vec<_>>(), Columns::default());
        for filter in patterns.into_iter().map(|(word, pattern)| Naive::Like("a", word, pattern)) {
            let text = filter.text(&mut Vec::new());
            let expected: Vec<_> = (0..docs.len()).filter(|&doc| filter.truth(&docs[doc]) == Some(true)).collect();
            prop_assert_eq!(selected(&text, &[], &columns, &stored), expected, "{}", text);
        }
    }

    #[test]
    fn errors_stay_within_the_text(texts in vec("(a|é| |1|e|NOT |IN| OR | LIKE | BETWEEN | ESCAPE |[-.,'\"`()?<>=!]){0,12}", 50)) {
        for text in texts {
            let column = Filter::parse(&text, &[]).err().map_or(1, |error| error.column);
            prop_assert!((1..=text.chars().count() + 1).contains(&column));
        }
    }
}
