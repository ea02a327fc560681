//! Builds an index of generated documents, searches it, changes it, and measures its recall.
//!
//! Run it with `cargo run -p mv-index --example lifecycle`.

use mv_index::{Filter, Generator, Index, IndexOptions, Progress, SearchOptions};
use serde_json::json;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let index = Index::create(folder.path(), IndexOptions::new(64))?;
    let data = Generator::new(64, 24, 7);
    // Documents are taken one at a time, so the corpus need not fit in memory.
    index.add((0..3000).map(|number| data.document(number, 20).with_metadata(json!({"year": 2000 + number % 25}))))?;

    let query = data.query(0, 8);
    let recent = Filter::parse("year >= ?", &[2020.into()])?;
    let hits = index.search(&query, &SearchOptions { filter: Some(&recent), ..SearchOptions::top(3) })?;
    for hit in &hits {
        let positions: Vec<usize> = index.explain(&query, &hit.id)?.iter().map(|found| found.position).collect();
        println!("document {:>4} scores {:.3} with its vectors {positions:?}", hit.id, hit.score);
    }

    // These two changes take effect together.
    let mut writer = index.writer(Progress::default())?;
    writer.delete(&hits[0].id)?;
    writer.add("the query itself", &query, None)?;
    writer.commit()?;
    let index = Index::open(folder.path())?;
    println!("now the best is {:?}", index.search(&query, &SearchOptions::top(1))?[0].id);

    let queries: Vec<Vec<f32>> = (1..=50).map(|number| data.query(number, 8)).collect();
    let queries: Vec<&[f32]> = queries.iter().map(Vec::as_slice).collect();
    let measured = index.measure_recall(&queries, 10, None, &Progress::default())?;
    println!("recall@10 is {:.3}, against {}", measured.recall, measured.reference);
    Ok(())
}
