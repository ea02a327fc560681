//! A segment's graph: an HNSW whose nodes are whole documents.
//!
//! Edges are weighed by the symmetric `f` of [`crate::similarity::edge_weight`], as [signatures](super::signature) give it.

use std::sync::atomic::{AtomicUsize, Ordering};

use mv_graph::internal::Guide;
use mv_graph::{AbstractEstimator, BuildOptions, CodeBuffer, Codes, Hnsw};
use rayon::prelude::*;

use super::Router;
use super::navigation::Navigation;
use super::signature::Signer;
use crate::constants::model::{DOCUMENT_GRAPH, POINT_GRAPH, SIGNATURE};
use crate::{Error, IndexOptions, Progress, Result, Stage};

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
            let signer = Signer { router, navigation, documents: routes.len(), most };
            let signatures: Vec<Vec<u8>> =
                (0..routes.len() as u32).into_par_iter().map(|doc| signer.encode(routes.view().get(doc))).collect();
            let signatures = CodeBuffer::from_iter(signatures);
            guide.hints = Some((signer, signatures.view()));
            // A walk starts among the best documents, and gains most from their very nearest.
            let options = build(DOCUMENT_GRAPH, false);
            Hnsw::from_codes_guided(signer, signatures.clone(), options, &guide).map(|graph| graph.links().to_words())
        }
    };
    words.ok_or(Error::Cancelled)
}

struct Reporter<'a> {
    progress: &'a Progress,
    done: AtomicUsize,
    total: usize,
    hints: Option<(Signer<'a>, Codes<'a>)>,
}

impl Guide for Reporter<'_> {
    fn hints(&self, node: u32, linked: &dyn Fn(u32) -> bool) -> Vec<u32> {
        self.hints.map_or_else(Vec::new, |(signer, signatures)| signer.sharing_most(signatures.get(node), linked))
    }

    fn advance(&self, nodes: usize) -> bool {
        let done = self.done.fetch_add(nodes, Ordering::Relaxed) + nodes;
        self.progress.report(Stage::Linking, done.min(self.total), self.total).is_ok()
    }
}
