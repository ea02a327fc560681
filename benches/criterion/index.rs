//! The calls of an index of generated documents.

use criterion::Criterion;
use mv_index::{Filter, Generator, Index, IndexOptions, SearchOptions};

const DIM: usize = 128;

fn main() -> anyhow::Result<()> {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let (generator, scratch) = (Generator::new(DIM, 48, 0), tempfile::tempdir()?);
    let document = |number| generator.document(number, 32).with_metadata(serde_json::json!({ "digit": number % 10 }));
    let index = Index::create(scratch.path(), IndexOptions::new(DIM))?;
    index.add((0..5000).map(document))?;

    let queries: Vec<Vec<f32>> = (0..64).map(|number| generator.query(number, 16)).collect();
    let (filter, usual) = (Filter::parse("digit = 0", &[])?, SearchOptions::top(10));
    for (name, options) in [
        ("search", usual),
        ("search for 100", SearchOptions::top(100)),
        ("search with a filter", SearchOptions { filter: Some(&filter), ..usual }),
        ("search with gamma 2", SearchOptions { gamma: 2, ..usual }),
        ("scan", SearchOptions { exact: true, ..usual }),
    ] {
        let mut queries = queries.iter().cycle();
        let mut search = || queries.next().map(|query| index.search(query, &options).expect("a valid search"));
        criterion.bench_function(name, |run| run.iter(&mut search));
    }
    criterion.bench_function("open", |run| run.iter(|| Index::open(scratch.path()).expect("a whole index")));
    criterion.bench_function("replace one", |run| run.iter(|| index.add([document(0)]).expect("a valid document")));
    criterion.final_summary();
    Ok(())
}
