//! Similarity maps have the rows that were given.

use mv_index::pooling::{Pooled, pool};
use mv_index::{Document, Error, Metric, Progress};

use crate::support::*;

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum()
}

/// With padding before, among and after the vectors.
fn padded(vectors: &[f32]) -> Vec<f32> {
    let (zeros, (head, tail)) = ([0.0; 2 * DIM], vectors.split_at(DIM));
    [&zeros, head, &zeros[..DIM], tail, &zeros].concat()
}

#[test]
fn a_map_is_the_product_of_query_and_document() {
    let (page, query) = (padded(&gaussian(9 * DIM, 1)), padded(&gaussian(3 * DIM, 2)));
    let index = Scratch::of(DIM, &[Document::new("page", page.clone())]);
    let map = index.similarity_map(&query, "page").unwrap();
    assert_eq!((map.query_rows, map.document_rows, map.rows().count()), (8, 14, 8));
    for (row, vector) in map.rows().zip(query.chunks(DIM)) {
        row.iter().zip(page.chunks(DIM)).for_each(|(found, patch)| assert_near(*found, dot(vector, patch), 1e-4));
    }
    assert!(index.similarity_map(&[], "page").unwrap().values.is_empty());
    assert!(matches!(index.similarity_map(&query, "other"), Err(Error::UnknownId(_))));
    index.add([Document::new("long", padded(&gaussian(5000 * DIM, 1)))]).unwrap();
    assert_refused(index.similarity_map(&vec![0.0; 60_000 * DIM], "long"), &["60000 by 5005", "limit"]);
}

#[test]
fn a_pooled_row_scores_as_its_cluster_through_every_change() {
    let (mut index, _) = standard();
    let (page, query) = (padded(&texts(5000..5001, 90)[0].vectors), &text_queries(1, 4)[0]);
    let mut writer = index.writer(Progress::default()).unwrap();
    writer.add_pooled("staged", &Pooled::new(&page, DIM, Metric::Dot, 3).unwrap(), None).unwrap();
    writer.rename("staged", "stored").unwrap();
    writer.commit().unwrap();
    let mut writer = index.writer(Progress::default()).unwrap();
    writer.rename("stored", "page").unwrap();
    writer.commit().unwrap();
    let mut writer = index.writer(Progress::default()).unwrap();
    writer.set_metadata("page", Some(&serde_json::json!({"seen": true}))).unwrap();
    writer.compact();
    writer.commit().unwrap();
    index.reopen();

    let map = index.similarity_map(query, "page").unwrap();
    assert_eq!((map.query_rows, map.document_rows), (4, 95));
    let column = |row: usize| Vec::from_iter(map.rows().map(|scores| scores[row]));
    let centres = pool(&page, DIM, Metric::Dot, 3).unwrap();
    let centres: Vec<_> = centres.chunks(DIM).enumerate().filter(|(_, centre)| dot(centre, centre) > 0.0).collect();
    let mut covered = 0;
    for (leader, centre) in centres {
        let members = page.chunks(DIM).enumerate().filter(|(row, _)| column(*row) == column(leader));
        let members: Vec<&[f32]> = members.map(|(_, patch)| patch).collect();
        let sum = Vec::from_iter((0..DIM).map(|at| members.iter().map(|patch| patch[at]).sum::<f32>()));
        assert!(dot(&sum, centre) > 0.9999 * (dot(&sum, &sum) * dot(centre, centre)).sqrt(), "row {leader}");
        for (found, asked) in column(leader).iter().zip(query.chunks(DIM)) {
            assert_near(*found, dot(asked, centre), 0.1);
        }
        covered += members.len();
    }
    assert_eq!((covered, [0, 1, 3, 93, 94].map(column).concat()), (90, vec![0.0; 20]));
    for (best, scores) in index.explain(query, "page").unwrap().iter().zip(map.rows()) {
        assert_eq!(scores[best.position], best.score);
    }
}
