//! Texts through the tiny checkpoint, which matches identical words.
#![cfg(feature = "text")]

mod model;
mod sync;

use mv_index::text::{Length, Per, Text, TextIndex, load_model, passage_ids};
use mv_index::{Error, Filter, Index, IndexOptions, Progress, SearchOptions, Stage};
use tempfile::TempDir;

const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../mv-encode/tests/tiny-colbert");
const LONG: &str = "The cat and the dog play. The cat is on the tree. The cat is in the water. Bread, yeast and sugar.";

fn index_of(texts: &[(&str, &str)], length: Length) -> (TempDir, TextIndex) {
    let (folder, progress) = (TempDir::new().unwrap(), Progress::default());
    let index = TextIndex::create(folder.path(), load_model(MODEL, &progress).unwrap(), IndexOptions::new(1)).unwrap();
    index.add(texts.iter().map(|(id, text)| Text::new(*id, *text)), length, &progress).unwrap();
    (folder, index)
}

fn find(index: &TextIndex, question: &str, options: SearchOptions, per: Per) -> Vec<(String, usize)> {
    let hits = index.search(&index.encode_query(question).unwrap(), &options, per).unwrap();
    hits.into_iter().map(|hit| (hit.id, hit.passage)).collect()
}

#[test]
fn a_long_text_is_split_and_replaced_or_deleted_whole() {
    let (folder, _) = index_of(&[("a", LONG), ("a#1", "The moon.")], Length::SplitAt(12));
    let index = TextIndex::open(Index::open(folder.path()).unwrap(), &Progress::default()).unwrap();
    let query = index.encode_query("cat").unwrap();
    let only_a = SearchOptions { subset: Some(&["a"]), ..SearchOptions::top(99) };
    let mut hits = index.search(&query, &only_a, Per::Passage).unwrap();
    hits.sort_by_key(|hit| hit.passage);
    assert_eq!(hits.iter().map(|hit| &*hit.text).collect::<Vec<_>>().join(" "), LONG);
    assert_eq!(passage_ids(index.index(), "a").unwrap().len(), 4);

    let added = index.add([Text::new("a", LONG), Text::new("a", "Tea.")], Length::SplitAt(8), &Progress::default());
    assert_eq!((added.unwrap().replaced, index.index().len().unwrap()), (2, 2));
    index.add([Text::new("a", LONG)], Length::SplitAt(8), &Progress::default()).unwrap();
    assert_eq!(index.delete(["a", "a", "missing"]).unwrap(), 1);
    assert_eq!(index.index().ids().unwrap(), ["a#1"]);
}

#[test]
fn one_hit_per_text_still_gives_k() {
    let (_folder, index) = index_of(&[("a", LONG), ("b", "The moon."), ("c", "Snow.")], Length::SplitAt(12));
    let ids =
        |per| find(&index, "the cat", SearchOptions::top(2), per).into_iter().map(|hit| hit.0).collect::<Vec<_>>();
    assert_eq!(ids(Per::Passage), ["a", "a"]);
    assert!(matches!(&ids(Per::Text)[..], [first, second] if first == "a" && second != "a"));
    assert_eq!(find(&index, "cat", SearchOptions::top(9), Per::Text).len(), 3);
    assert_eq!(find(&index, " ", SearchOptions::top(9), Per::Text), []);
    let filter = Filter::parse("_text_id = 'c'", &[]).unwrap();
    let filtered = SearchOptions { filter: Some(&filter), ..SearchOptions::top(9) };
    assert_eq!(find(&index, "cat", filtered, Per::Text), [("c".into(), 0)]);
}

#[test]
fn highlights_are_whole_words_of_what_was_kept() {
    for (length, expected) in
        [(Length::Split, &["Café", "playing", "moon"][..]), (Length::Truncate(10), &["Café", "playing"])]
    {
        let (_folder, index) = index_of(&[("a", "Café, 中; playing dog under a moon")], length);
        let query = index.encode_query("moon play cafe").unwrap();
        let hit = &index.search(&query, &SearchOptions::top(1), Per::Text).unwrap()[0];
        let words: Vec<_> = index.highlights(&query, hit).unwrap().into_iter().map(|at| &hit.text[at]).collect();
        assert_eq!(words, expected, "{}", hit.text);
        let rows = index.index().get("a").unwrap().unwrap().vectors.len() / index.index().dim();
        assert_eq!(index.model().document_words(&hit.text).len(), rows);
    }
}

#[test]
fn an_exact_word_is_marked_ahead_of_look_alikes() {
    // The tiny model reads all unknown words alike, and only the pieces of an identifier.
    let filler = "The sun is on the water and on the tree. ".repeat(5);
    let text = format!("Ωψ and cat_dog_tea. {filler}\nThen ΩΦ, playing and play, cat_dog. {filler}");
    let (_folder, index) = index_of(&[("a", &text)], Length::SplitAt(400));
    for (question, expected) in [("ωφ", "ΩΦ"), ("play", "play"), ("CAT_DOG", "cat_dog")] {
        let query = index.encode_query(question).unwrap();
        let hit = &index.search(&query, &SearchOptions::top(1), Per::Text).unwrap()[0];
        let marks = index.marks(&query, hit).unwrap();
        assert_eq!(marks.highlights.iter().map(|at| &hit.text[at.clone()]).collect::<Vec<_>>(), [expected]);
        let snippet = &hit.text[marks.snippet];
        assert!(snippet.starts_with("Then ΩΦ") && (140..=160).contains(&snippet.len()), "{snippet}");
    }
}

#[test]
fn an_empty_text_is_kept_and_matches_nothing() {
    let (_folder, index) = index_of(&[("empty", ""), ("blank", " \n"), ("rule", "---"), ("a", "Tea.")], Length::Split);
    assert_eq!(index.index().len().unwrap(), 4);
    assert_eq!(find(&index, "water", SearchOptions::top(9), Per::Passage), [("a".into(), 0), ("rule".into(), 0)]);
}

#[test]
fn a_refused_or_cancelled_add_changes_nothing() {
    let (_folder, index) = index_of(&[("a", "Tea.")], Length::Split);
    let mut reserved = Text::new("c", "Rain.");
    reserved.metadata.insert("_text".into(), 1.into());
    for bad in [Text::new("a\u{1f}1", "Rain."), reserved] {
        let refused = index.add([Text::new("b", LONG), bad], Length::Split, &Progress::default());
        assert!(matches!(refused, Err(Error::Invalid(_))));
    }
    let stop = Progress::new(|stage, done, _| stage != Stage::Embedding || done == 0);
    assert!(matches!(index.add([Text::new("b", LONG)], Length::Split, &stop), Err(Error::Cancelled)));
    assert_eq!(index.index().ids().unwrap(), ["a"]);
}
