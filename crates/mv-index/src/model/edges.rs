//! A segment's graph: an HNSW whose nodes are whole documents.
//!
//! Edges are weighed by the symmetric `f` of [`crate::similarity::edge_weight`], accelerated twice over: centroids stand
//! for their vectors, and only a shortlist of each document's centroids is scored. This signature holds those that tell
//! most about the document, which are frequent in it and rare in the others.

use std::sync::atomic::{AtomicUsize, Ordering};

use mv_graph::internal::Guide;
use mv_graph::{AbstractEstimator, BuildOptions, CodeBuffer, Codes, Hnsw};
use mv_kernels::{ByteLanes, LANES, active};
use mv_quant::Centroids;
use rayon::prelude::*;

use super::Router;
use super::navigation::Navigation;
use crate::constants::model::{DOCUMENT_GRAPH, HINTS, MAX_HINT_LIST, POINT_GRAPH, SIGNATURE};
use crate::similarity::edge_weight_of_scores;
use crate::{Error, IndexOptions, Metric, Progress, Result, Stage};

/// The links, as words, for documents with these routes.
pub(crate) fn link(
    router: &Router,
    routes: CodeBuffer,
    navigation: Option<Navigation>,
    options: &IndexOptions,
    progress: &Progress,
) -> Result<Vec<u32>> {
    let build = |(m, ef_construction), diverse| BuildOptions {
        m,
        ef_construction,
        diverse,
        order: options.insertion_order,
        seed: options.seed,
        ..BuildOptions::default()
    };
    let mut guide = Reporter { progress, done: AtomicUsize::new(0), total: routes.len(), hints: None };
    let words = match navigation {
        None => {
            let options = build(POINT_GRAPH, true);
            Hnsw::from_codes_guided(router.summary.clone(), routes, options, &guide)
                .map(|graph| graph.links().to_words())
        }
        Some(navigation) => {
            let most = if options.accelerated_edges { SIGNATURE } else { usize::MAX };
            let estimator = EdgeEstimator {
                router,
                navigation,
                documents: routes.len(),
                most,
                is_l2: options.metric == Metric::L2,
            };
            let signatures: Vec<Vec<u8>> =
                (0..routes.len() as u32).into_par_iter().map(|doc| estimator.encode(routes.view().get(doc))).collect();
            let signatures = CodeBuffer::from_iter(signatures);
            guide.hints = Some((navigation, signatures.view()));
            // A walk starts among the best documents, and gains most from their very nearest.
            let options = build(DOCUMENT_GRAPH, false);
            Hnsw::from_codes_guided(estimator, signatures.clone(), options, &guide)
                .map(|graph| graph.links().to_words())
        }
    };
    words.ok_or(Error::Cancelled)
}

fn ids(signature: &[u8]) -> impl ExactSizeIterator<Item = u32> + Clone {
    signature.as_chunks().0.iter().map(|id| u32::from_le_bytes(*id))
}

/// Its objects are routes, and its codes are signatures.
struct EdgeEstimator<'a> {
    router: &'a Router,
    navigation: Navigation<'a>,
    documents: usize,
    most: usize,
    is_l2: bool,
}

struct PreparedSignature {
    lanes: ByteLanes,
    /// Half of each lane's squared length.
    half_squares: Vec<f32>,
}

impl AbstractEstimator for EdgeEstimator<'_> {
    type Object = [u8];
    type Query = PreparedSignature;

    fn encode(&self, route: &[u8]) -> Vec<u8> {
        let telling = |(id, count): (u32, usize)| {
            let rarity = (self.documents as f32 / self.navigation.frequency(id) as f32).ln();
            (rarity * (count as f32).sqrt(), id)
        };
        let mut centroids: Vec<(f32, u32)> = self.router.counted_centroids(route).into_iter().map(telling).collect();
        centroids.sort_by(|a, b| b.0.total_cmp(&a.0));
        centroids.iter().take(self.most).flat_map(|(_, id)| id.to_le_bytes()).collect()
    }

    fn prepare(&self, route: &[u8]) -> PreparedSignature {
        self.prepare_code(&self.encode(route))
    }

    fn prepare_code(&self, signature: &[u8]) -> PreparedSignature {
        let centroids = self.router.codebook.centroids();
        let mut vectors = vec![0.0; ids(signature).len() * centroids.dim()];
        vectors
            .chunks_exact_mut(centroids.dim())
            .zip(ids(signature))
            .for_each(|(vector, id)| centroids.decode(id as usize, vector));
        PreparedSignature {
            lanes: ByteLanes::new(&vectors, centroids.dim(), Centroids::BITS),
            half_squares: ids(signature).map(|id| centroids.squared_length(id as usize) / 2.0).collect(),
        }
    }

    fn compare(&self, query: &PreparedSignature, signature: &[u8]) -> f32 {
        let mut out = [0.0];
        self.compare_many(query, &Codes::new(signature, &[], signature.len()), &[0], &mut out);
        out[0]
    }

    fn compare_many(&self, query: &PreparedSignature, signatures: &Codes, nodes: &[u32], out: &mut [f32]) {
        let centroids = self.router.codebook.centroids();
        nodes.iter().for_each(|node| mv_kernels::prefetch(signatures.get(*node)));
        let row = centroids.rows(0..centroids.len(), self.is_l2);
        let (mut rows, mut scores) = (Vec::new(), Vec::new());
        for node in nodes {
            rows.extend(ids(signatures.get(*node)).map(|id| row(id as usize)));
        }
        let mut rest = &rows[..];
        for (node, out) in nodes.iter().zip(out) {
            let rows;
            (rows, rest) = rest.split_at(ids(signatures.get(*node)).len());
            rest.iter().take(SIGNATURE).for_each(|row| mv_kernels::prefetch(&row.levels[..centroids.dim()]));
            scores.resize(query.lanes.blocks() * rows.len(), [0.0; LANES]);
            active().score_levels(&query.lanes, Centroids::BITS, rows.len(), |at| rows[at], &mut scores);
            if self.is_l2 {
                for (block, squares) in scores.chunks_exact_mut(rows.len()).zip(query.half_squares.chunks(LANES)) {
                    block
                        .iter_mut()
                        .for_each(|row| row.iter_mut().zip(squares).for_each(|(score, square)| *score -= square));
                }
            }
            *out = edge_weight_of_scores(&mut scores, query.half_squares.len());
        }
    }
}

struct Reporter<'a> {
    progress: &'a Progress,
    done: AtomicUsize,
    total: usize,
    hints: Option<(Navigation<'a>, Codes<'a>)>,
}

impl Guide for Reporter<'_> {
    /// The documents that share most of a signature, which a greedy walk rarely finds on its own.
    fn hints(&self, node: u32, linked: &dyn Fn(u32) -> bool) -> Vec<u32> {
        let Some((navigation, signatures)) = self.hints else { return Vec::new() };
        let telling = ids(signatures.get(node)).take(SIGNATURE).filter(|id| navigation.frequency(*id) <= MAX_HINT_LIST);
        let mut sharing: Vec<u32> =
            telling.flat_map(|id| navigation.documents(id).collect::<Vec<_>>()).filter(|doc| linked(*doc)).collect();
        sharing.sort_unstable();
        let mut shared: Vec<&[u32]> = sharing.chunk_by(u32::eq).collect();
        shared.sort_by_key(|same| std::cmp::Reverse(same.len()));
        shared.iter().take(HINTS).map(|same| same[0]).collect()
    }

    fn advance(&self, nodes: usize) -> bool {
        let done = self.done.fetch_add(nodes, Ordering::Relaxed) + nodes;
        self.progress.report(Stage::Linking, done.min(self.total), self.total).is_ok()
    }
}
