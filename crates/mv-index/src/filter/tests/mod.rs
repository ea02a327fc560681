mod oracle;
mod stored;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Value, json};

use super::*;
use crate::limits::{MAX_FILTER_BYTES, MAX_FILTER_DEPTH, MAX_FILTER_FIELDS, MAX_PATTERN_BYTES};

fn selected(text: &str, params: &[Value], columns: &Columns, docs: &[impl AsRef<str> + Sync]) -> Vec<usize> {
    let filter = Filter::parse(text, params).unwrap();
    let words = filter.matches(columns, docs.len(), &|doc| docs[doc].as_ref().as_bytes());
    assert_eq!(words.len(), docs.len().div_ceil(64));
    (0..words.len() * 64).filter(|doc| words[doc / 64] >> (doc % 64) & 1 == 1).collect()
}

fn check(docs: &[&str], cases: &[(&str, &[usize])]) {
    for (text, expected) in cases {
        assert_eq!(selected(text, &[], &Columns::default(), docs), *expected, "{text}");
    }
}

#[test]
fn missing_null_and_broken_metadata_are_unknown() {
    check(
        &[r#"{"a":1}"#, r#"{"a":1,"a":2}"#, r#"{"a":null}"#, "", r#"{"a":1,"#, r#"[{"a":1}]"#, r#"{"a":1}x"#],
        &[("a = 1", &[0]), ("not a == 1", &[1]), ("a IS NULL", &[2, 3, 4, 5, 6]), ("b = 1 OR a > 1", &[1])],
    );
}

#[test]
fn and_binds_tighter_than_or() {
    check(&[r#"{"a":1}"#, r#"{"a":2}"#], &[("a = 1 OR a = 2 AND FALSE", &[0]), ("NOT a = 1 AND a < 2", &[])]);
}

#[test]
fn large_integers_compare_exactly() {
    check(
        &[r#"{"n":9007199254740993}"#, r#"{"n":9007199254740992.0}"#, r#"{"n":18446744073709551615}"#, r#"{"n":-0.0}"#],
        &[
            ("n = 9007199254740992", &[1]),
            ("n > 9007199254740992.0", &[0, 2]),
            ("n = 18446744073709551615", &[2]),
            ("n >= 1.8446744073709551616e19", &[]),
            ("n = 0 AND n > -.5", &[3]),
        ],
    );
}

#[test]
fn names_and_text_can_be_quoted() {
    check(
        &[r#"{"a":{"b":"it's"}}"#, r#"{"a.b":"it's","in":true,"ann\u00e9e":1,"x\"y":""}"#],
        &[
            ("a.b = 'it''s'", &[0]),
            (r#""a.b" = 'it''s'"#, &[1]),
            (r#"`in` = true AND année = 1 AND "x""y" = ''"#, &[1]),
        ],
    );
}

#[test]
fn patterns_have_escapes_and_their_words_can_name_fields() {
    check(
        &[
            r#"{"a":"50%"}"#,
            r#"{"a":"500"}"#,
            r#"{"a":"C:\\dir"}"#,
            r#"{"a":"ΟΔΟΣ","like":1,"between":2}"#,
            r#"{"a":50}"#,
        ],
        &[
            (r"a LIKE '50\%'", &[0]),
            ("a LIKE '50!%' ESCAPE '!'", &[0]),
            (r"a LIKE 'C:\d%'", &[2]),
            (r"a LIKE 'C:\%' ESCAPE ''", &[2]),
            ("a NOT LIKE '5%'", &[2, 3]),
            ("a ILIKE 'οδος'", &[3]),
            ("like = 1 AND between BETWEEN 1 AND 2 AND TRUE", &[3]),
        ],
    );
}

#[test]
fn a_pattern_of_many_wildcards_takes_no_choice_back() {
    let doc = json!({"a": "a".repeat(100_000)}).to_string();
    let pattern = |end| format!("a LIKE '{}{end}%'", "%a_".repeat(1000));
    check(&[&doc], &[(&pattern('b'), &[]), (&pattern('a'), &[0])]);
}

#[test]
fn parameters_stay_values() {
    let docs = [r#"{"a":"x"}"#, r#"{"a":"x' OR TRUE"}"#, r#"{"a":"?"}"#];
    assert_eq!(selected("a = ? OR a = '?'", &[json!("x' OR TRUE")], &Columns::default(), &docs), [1, 2]);
}

#[test]
fn errors_point_at_the_place() {
    let error = Filter::parse("é = 1 AND\u{1b} b", &[]).unwrap_err();
    assert_eq!(error.to_string(), "invalid filter at column 10: unexpected character\n  é = 1 AND  b\n           ^");
    for (text, params, column, cause) in [
        ("", vec![], 1, "field name"),
        ("a = 'x", vec![], 5, "never closed"),
        ("a = x", vec![], 5, "single quotes"),
        ("a > 2024-01-02", vec![], 5, "dates"),
        ("a > 1e999", vec![], 5, "valid number"),
        ("a = NULL", vec![], 5, "IS NULL"),
        ("(a = 1", vec![], 7, "`)`"),
        ("a IN (1 2)", vec![], 9, "`,`"),
        ("a = 1 b", vec![], 7, "AND, OR"),
        ("a = ?", vec![], 5, "0 parameters"),
        ("a = ?", vec![json!(1), json!(2)], 6, "2 parameters were given for 1"),
        ("a = ?", vec![json!([1])], 5, "IN ?"),
        ("a IN ?", vec![json!(1)], 6, "must be a list"),
        ("a LIKE 1", vec![], 8, "a text"),
        ("a LIKE ?", vec![json!("a".repeat(MAX_PATTERN_BYTES + 1))], 8, "at most 4096 bytes"),
        ("a LIKE 'x' ESCAPE '!!'", vec![], 19, "one character"),
        ("a BETWEEN 1 OR 2", vec![], 13, "upper bound"),
        ("a BETWEEN 1 AND '2'", vec![], 17, "type"),
    ] {
        let error = Filter::parse(text, &params).unwrap_err();
        assert!(error.column == column && error.message.contains(cause), "{text}: {error}");
    }
}

fn chain(terms: usize, separator: &str, term: impl Fn(usize) -> String) -> String {
    (0..terms).map(term).collect::<Vec<_>>().join(separator)
}

#[test]
fn limits_are_exact() {
    let nested = |depth| format!("{}a = 1{}", "(a = 2 OR TRUE AND ".repeat(depth), ")".repeat(depth));
    let wide = |fields| chain(fields, " OR ", |n| format!("f{n} = 1"));
    check(&[r#"{"a":1}"#], &[(&nested(MAX_FILTER_DEPTH), &[0]), (&wide(MAX_FILTER_FIELDS), &[])]);
    for (text, cause) in [
        (nested(MAX_FILTER_DEPTH + 1), "deep"),
        ("NOT ".repeat(100_000), "deep"),
        (wide(MAX_FILTER_FIELDS + 1), "different fields"),
        ("€".repeat(MAX_FILTER_BYTES / 3 + 1), "limit"),
    ] {
        let error = Filter::parse(&text, &[]).unwrap_err();
        assert!(error.message.contains(cause) && error.excerpt.len() < 400, "{error}");
    }
}

#[test]
fn long_chains_and_lists_work() {
    check(
        &[r#"{"a":99999}"#, r#"{"a":100000}"#],
        &[
            (&chain(100_000, " OR ", |n| format!("a = {n}")), &[0]),
            (&chain(100_000, " AND ", |n| format!("a != {n}")), &[1]),
            (&chain(100_000, " AND ", |n| format!("a > {n}")), &[1]),
            (&format!("a IN ({})", chain(100_000, ",", |n| n.to_string())), &[0]),
        ],
    );
}

#[test]
fn the_cache_keeps_only_recent_columns() {
    let (columns, reads) = (Columns::default(), AtomicUsize::new(0));
    let reads_for = |field: &str| {
        Filter::parse(&format!("{field} = 1"), &[]).unwrap().matches(&columns, 1, &|_| {
            reads.fetch_add(1, Relaxed);
            b"{}"
        });
        reads.swap(0, Relaxed)
    };
    assert_eq!(reads_for("hot"), 1);
    for n in 0..2 * MAX_FILTER_FIELDS {
        assert_eq!((reads_for(&format!("f{n}")), reads_for("hot")), (1, 0));
    }
    assert_eq!(reads_for("f0"), 1);
}
