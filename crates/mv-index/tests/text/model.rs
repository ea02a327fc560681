//! The model without an index, and an index's knowledge of its model.

use std::fs;
use std::path::Path;

use mv_index::similarity::maxsim;
use mv_index::text::{
    Length, Per, Precision, Text, TextIndex, encode_documents, encode_queries, load_model, load_model_with, rerank,
};
use mv_index::{Index, IndexOptions, Progress, SearchOptions};
use tempfile::TempDir;

use crate::{LONG, MODEL, find};

fn copy_of_model() -> TempDir {
    let copy = TempDir::new().unwrap();
    for file in ["config.json", "model.safetensors", "vocab.txt"] {
        fs::copy(Path::new(MODEL).join(file), copy.path().join(file)).unwrap();
    }
    copy
}

#[test]
fn an_index_knows_its_model_by_content() {
    let (folder, first, progress) = (TempDir::new().unwrap(), copy_of_model(), Progress::default());
    let texts = TextIndex::create(folder.path(), load_model(first.path(), &progress).unwrap(), IndexOptions::new(1));
    texts.unwrap().add([Text::new("a", "moon"), Text::new("b", "cat")], Length::Split, &progress).unwrap();
    let index = Index::open(folder.path()).unwrap();

    let elsewhere = load_model_with(MODEL, &Precision::F32.into(), &progress).unwrap();
    let texts = TextIndex::with_model(index.clone(), elsewhere).unwrap();
    assert_eq!(find(&texts, "cat", SearchOptions::top(1), Per::Text)[0].0, "b");

    let path = first.path().join("model.safetensors");
    let mut weights = fs::read(&path).unwrap();
    *weights.last_mut().unwrap() ^= 1;
    fs::write(path, weights).unwrap();
    assert!(TextIndex::open(index, &progress).unwrap_err().to_string().contains("other weights"));
}

#[test]
fn an_index_with_only_a_name_goes_by_that() {
    let (folder, progress) = (TempDir::new().unwrap(), Progress::default());
    let model = load_model(MODEL, &progress).unwrap();
    let mut options = IndexOptions::new(1).for_model(&model);
    options.model_identity = None;
    let index = Index::create(folder.path(), options).unwrap();
    TextIndex::open(index.clone(), &progress).unwrap();
    assert!(TextIndex::with_model(index, load_model(copy_of_model().path(), &progress).unwrap()).is_err());
}

#[test]
fn texts_are_ranked_by_their_best_passage() {
    let progress = Progress::default();
    let model = load_model(MODEL, &progress).unwrap();
    let queries = encode_queries(&model, &["yeast and sugar", ""], &progress).unwrap();
    let texts = ["", "The moon.", LONG, "The moon."];
    let ranked = rerank(&model, &queries[0], &texts, Length::SplitAt(12), &progress).unwrap();
    assert_eq!(ranked.iter().map(|one| one.position).collect::<Vec<_>>(), [2, 1, 3, 0]);
    let best = &ranked[0].hit;
    assert_eq!((best.passage, &*best.text), (3, "Bread, yeast and sugar."));

    let documents = encode_documents(&model, &[&best.text, LONG], Length::SplitAt(12), &progress).unwrap();
    assert_eq!(best.score, maxsim(&queries[0].vectors, &[&documents[0]], model.dim()).unwrap()[0]);
    assert!(documents[1].ends_with(&documents[0]) && documents[1].len() > documents[0].len());
    let unranked = rerank(&model, &queries[1], &texts, Length::Split, &progress).unwrap();
    assert!(unranked.iter().enumerate().all(|(at, one)| one.position == at && one.hit.score == 0.0));
}
