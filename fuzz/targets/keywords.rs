//! Splits texts into terms, and searches them. The first line is the keywords, and each later one a document's text.
#![no_main]

use std::collections::BTreeSet;

use mv_fuzz::folder_with;
use mv_index::keywords::highlights;
use mv_index::passages::{Marks, TextHit};
use mv_index::{Document, Index, IndexOptions, Keywords, SearchOptions};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let data = String::from_utf8_lossy(data);
    let Some((keywords, texts)) = data.split_once('\n') else { return };
    let texts: Vec<&str> = texts.lines().collect();
    let folder = folder_with(&[]);
    let index = Index::create(folder.path(), IndexOptions::new(1)).unwrap();
    let document = |(at, text): (usize, &&str)| Document::new(at.to_string(), vec![1.0]).with_text(*text).unwrap();
    index.add(texts.iter().enumerate().map(document)).unwrap();

    let options = SearchOptions { keywords: Some(Keywords::new(keywords)), ..SearchOptions::top(texts.len()) };
    let mut found = BTreeSet::new();
    for hit in index.search(&[], &options).unwrap().into_iter().map(TextHit::from) {
        assert!(hit.score > 0.0 && hit.score.is_finite());
        let marks = Marks::plain(&hit).with_keywords(&hit, Some(keywords));
        assert!(marks.highlights.is_sorted_by(|a, b| a.end <= b.start));
        assert!(marks.highlights.into_iter().chain([marks.snippet]).all(|bytes| hit.text.get(bytes).is_some()));
        found.insert(hit.id.parse::<usize>().unwrap());
    }
    // The stored terms find exactly the texts that have something to mark.
    assert_eq!(found, (0..texts.len()).filter(|at| !highlights(texts[*at], keywords).is_empty()).collect());
});
