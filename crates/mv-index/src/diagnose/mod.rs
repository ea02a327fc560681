//! What makes an index's data easy or hard to search. Everything is measured on the stored codes.

mod advice;
mod pca;

use rayon::prelude::*;
use serde::Serialize;

use crate::metrics::percentile;
use crate::snapshot::{Address, Snapshot};
use crate::{Index, Result, SearchOptions, in_pool};

const PCA_SHARE: f64 = 0.99;
const PCA_VECTORS: usize = 8192;
/// The largest matrix whose eigenvalues are found. Above this dimension, it bounds the sample.
const PCA_SIDE: usize = 1536;
const LID_DOCUMENTS: usize = 128;
const LID_NEIGHBOURS: usize = 100;
const LID_QUERY_VECTORS: usize = 32;
/// Fewer neighbours than this give no estimate worth showing.
const LID_LEAST_NEIGHBOURS: usize = 10;
const DUPLICATE_DOCUMENTS: usize = 1 << 20;

/// What [`Index::diagnose`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Live documents.
    pub documents: usize,
    /// The vectors' dimension.
    pub dim: usize,
    /// How many principal components hold 99% of the variance. The noise of narrow codes raises it.
    pub intrinsic_dim: usize,
    /// How many vectors that was found from.
    pub sampled_vectors: usize,
    /// Local intrinsic dimensionality, from each sampled document's 100 best matches. None for a tiny index.
    pub lid: Option<Spread>,
    /// Documents whose stored codes equal an earlier one's, among `compared_documents`.
    pub duplicates: usize,
    /// All documents, or about a million of them.
    pub compared_documents: usize,
    /// A few ids from each of the largest groups of duplicates.
    pub duplicate_examples: Vec<Vec<String>>,
    /// Nodes of the segments' graphs, deleted ones included. Small segments are scanned and have none.
    pub graph_nodes: usize,
    /// Those that a walk from the entry reaches.
    pub reachable_nodes: usize,
    /// What to change, in plain words. Empty if all is well.
    pub advice: Vec<String>,
}

/// Percentiles of a sample.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spread {
    /// The 10th.
    pub p10: f32,
    /// The median.
    pub p50: f32,
    /// The 90th.
    pub p90: f32,
    /// The sample's size.
    pub count: usize,
}

impl Index {
    /// Measures the data's dimensionality, its duplicates and the graph's reach, on samples of bounded size.
    pub fn diagnose(&self) -> Result<Diagnosis> {
        let snapshot = self.snapshot()?;
        let dim = snapshot.options().dim;
        let vectors = sample_vectors(&snapshot, if dim > PCA_SIDE { PCA_SIDE } else { PCA_VECTORS })?;
        let compared = snapshot.sample(DUPLICATE_DOCUMENTS);
        let groups = duplicate_groups(&snapshot, &compared)?;
        let id = |address: &Address| Ok(snapshot.record(*address)?.id.to_owned());
        let examples = groups.iter().take(3).map(|group| group.iter().take(3).map(id).collect());
        let graphs = || snapshot.parts.iter().filter_map(|part| part.segment.links());
        let mut diagnosis = Diagnosis {
            documents: snapshot.documents(),
            dim,
            sampled_vectors: vectors.len() / dim,
            intrinsic_dim: pca::components(vectors, dim, PCA_SHARE),
            lid: self.lid(&snapshot)?,
            duplicates: groups.iter().map(|group| group.len() - 1).sum(),
            compared_documents: compared.len(),
            duplicate_examples: examples.collect::<Result<_>>()?,
            graph_nodes: graphs().map(|links| links.len()).sum(),
            reachable_nodes: graphs().map(|links| links.reachable()).sum(),
            advice: Vec::new(),
        };
        diagnosis.advice = advice::advise(&diagnosis, &crate::info::describe(self.folder(), &snapshot));
        Ok(diagnosis)
    }

    fn lid(&self, snapshot: &Snapshot) -> Result<Option<Spread>> {
        let options = SearchOptions { ef: Some(4 * LID_NEIGHBOURS), ..SearchOptions::top(LID_NEIGHBOURS + 1) };
        let around = |address: &Address| {
            let hits = self.search(&spaced_vectors(snapshot, *address, LID_QUERY_VECTORS)?, &options)?;
            // The best hit is the document itself. At unit length, these are multiples of Euclidean distances.
            let distances: Vec<f32> =
                hits.iter().map(|hit| (hits[0].score - hit.score).sqrt()).filter(|distance| *distance > 0.0).collect();
            let lid = mv_graph::internal::local_intrinsic_dimensionality(&distances);
            Ok((distances.len() >= LID_LEAST_NEIGHBOURS && lid.is_finite()).then_some(lid))
        };
        let found: Result<Vec<_>> = in_pool(|| snapshot.sample(LID_DOCUMENTS).par_iter().map(around).collect());
        let mut lids: Vec<f32> = found?.into_iter().flatten().collect();
        lids.sort_by(f32::total_cmp);
        let [p10, p50, p90] = [10, 50, 90].map(|percent| percentile(&lids, percent));
        Ok((!lids.is_empty()).then_some(Spread { p10, p50, p90, count: lids.len() }))
    }
}

/// Up to `most` of a document's vectors, from all over it: the first ones are often markers that all documents share.
fn spaced_vectors(snapshot: &Snapshot, address: Address, most: usize) -> Result<Vec<f32>> {
    let stored = snapshot.stored(address)?;
    let (rows, count) = (stored.rows(), most.min(stored.rows()));
    Ok((0..count).flat_map(|at| stored.window((2 * at + 1) * rows / (2 * count), 1).decode().into_owned()).collect())
}

fn sample_vectors(snapshot: &Snapshot, most: usize) -> Result<Vec<f32>> {
    let documents = snapshot.sample(most);
    let each = most.div_ceil(documents.len().max(1));
    let mut vectors = Vec::new();
    for address in documents {
        if vectors.len() < most * snapshot.options().dim {
            vectors.extend(spaced_vectors(snapshot, address, each)?);
        }
    }
    vectors.truncate(most * snapshot.options().dim);
    Ok(vectors)
}

/// Largest first. Sorting reads only as much of each document as it takes to tell it from its neighbours.
fn duplicate_groups(snapshot: &Snapshot, documents: &[Address]) -> Result<Vec<Vec<Address>>> {
    let keyed = |address: &Address| {
        snapshot.stored(*address).map(|stored| ((stored.number, stored.codes.len(), stored.codes), *address))
    };
    let mut keyed: Vec<_> = documents.iter().map(keyed).collect::<Result<_>>()?;
    keyed.sort_unstable();
    let runs = keyed.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1);
    let mut groups: Vec<Vec<Address>> = runs.map(|run| run.iter().map(|(_, address)| *address).collect()).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    Ok(groups)
}

#[test]
fn finds_the_generators_dimensionality_and_planted_duplicates() {
    use crate::{Document, Generator, IndexOptions};
    let diagnose = |intrinsic_dim| {
        let (folder, data) = (tempfile::tempdir().unwrap(), Generator::new(32, intrinsic_dim, 1));
        let index = Index::create(folder.path(), IndexOptions::new(32)).unwrap();
        assert_eq!((index.diagnose().unwrap().intrinsic_dim, index.diagnose().unwrap().lid), (0, None));
        let copies = (0..20).map(|copy| Document::new(format!("copy {copy}"), data.document(0, 2).vectors));
        index.add((0..500).map(|number| data.document(number, 2)).chain(copies)).unwrap();
        index.diagnose().unwrap()
    };
    let (low, high) = (diagnose(4), diagnose(24));
    assert_eq!((low.intrinsic_dim, high.intrinsic_dim, low.duplicates), (4, 24, 20));
    assert!(low.lid.unwrap().p90 < high.lid.unwrap().p90 && low.lid.unwrap().p50 < high.lid.unwrap().p50);
    assert!(low.advice.iter().any(|advice| advice.contains("copies")), "{:?}", low.advice);
}
