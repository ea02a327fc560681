//! Parses a filter and evaluates it. The first line is the filter, and each later one a document's metadata.
#![no_main]

use mv_index::filter::{Columns, Filter};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut lines = data.split(|byte| *byte == b'\n');
    let text = String::from_utf8_lossy(lines.next().unwrap_or_default());
    let documents: Vec<&[u8]> = lines.collect();
    let params = [json!("a"), json!(2), json!([1, "b", 2.5]), json!(null)];
    let params = &params[..text.matches('?').count().min(params.len())];
    let filter = match Filter::parse(&text, params) {
        Ok(filter) => filter,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    let passing = |filter: &Filter, documents: &[&[u8]]| {
        filter.matches(&Columns::default(), documents.len(), &|doc| documents[doc])
    };
    let together = passing(&filter, &documents);
    assert_eq!(together.len(), documents.len().div_ceil(64));
    // A document's fate does not depend on the others in its segment.
    for doc in 0..64 * together.len() {
        let alone = documents.get(doc).map_or(0, |document| passing(&filter, &[document])[0]);
        assert_eq!(together[doc / 64] >> (doc % 64) & 1, alone, "document {doc}");
    }
    if let Ok(opposite) = Filter::parse(&format!("NOT ({text})"), params) {
        assert!(passing(&opposite, &documents).iter().zip(&together).all(|(no, yes)| no & yes == 0));
    }
});
