//! A signature: what stands for a document in the edge weight while a graph is built.
//!
//! ```text
//! topic: a code like the summary's | centroids: u32 each
//! ```
//! The edge weight is accelerated twice over: centroids stand for their vectors, and only a shortlist of them is scored.
//! Those are the ones that tell most about the document, which are frequent in it and rare in the others. For all that this
//! leaves out, the cosine of the two topics is added. A topic is the direction of a document's mean vector.

use std::cell::RefCell;
use std::cmp::Reverse;

use mv_graph::{AbstractEstimator, Codes};
use mv_kernels::{ByteLanes, LANES, Scores, active, prefetch};
use mv_quant::Centroids;

use super::Router;
use super::navigation::Navigation;
use crate::constants::model::{HINTS, MAX_HINT_LIST, SIGNATURE};

thread_local! {
    /// For each document, how many centroids of one signature it has. All are zero between uses.
    static SHARED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Makes and compares the signatures of one segment. Its objects are routes.
#[derive(Clone, Copy)]
pub(super) struct Signer<'a> {
    pub(super) router: &'a Router,
    pub(super) navigation: Navigation<'a>,
    pub(super) documents: usize,
    /// The most centroids in a signature.
    pub(super) most: usize,
}

pub(super) struct PreparedSignature {
    topic: mv_quant::Query,
    lanes: ByteLanes,
    count: usize,
    /// What each lane's scores lack of its similarities. An idle lane is never a row's best.
    offsets: Vec<Scores>,
}

impl Signer<'_> {
    fn topic<'s>(&self, signature: &'s [u8]) -> &'s [u8] {
        &signature[..self.router.summary.code_len()]
    }

    fn ids(&self, signature: &[u8]) -> impl ExactSizeIterator<Item = u32> {
        let ids = &signature[self.router.summary.code_len()..];
        ids.as_chunks().0.iter().map(|id| u32::from_le_bytes(*id))
    }

    /// The `linked` documents that share most of a signature, which a greedy walk rarely finds on its own.
    pub(super) fn sharing_most(&self, signature: &[u8], linked: &dyn Fn(u32) -> bool) -> Vec<u32> {
        let mut docs = Vec::with_capacity(SIGNATURE * MAX_HINT_LIST);
        for id in self.ids(signature).take(SIGNATURE).filter(|id| self.navigation.frequency(*id) <= MAX_HINT_LIST) {
            self.navigation.append_documents(id, &mut docs);
        }
        let mut sharing: Vec<(Reverse<u8>, u32)> = SHARED.with_borrow_mut(|shared| {
            shared.resize(shared.len().max(self.documents), 0);
            docs.iter().for_each(|doc| shared[*doc as usize] += 1);
            let counted = docs.iter().map(|doc| (Reverse(std::mem::take(&mut shared[*doc as usize])), *doc));
            counted.filter(|(count, _)| count.0 > 1).collect()
        });
        sharing.sort_unstable();
        // Of those that share only one, the first have the most telling.
        let mut hints = Vec::with_capacity(HINTS);
        for doc in sharing.iter().map(|(_, doc)| *doc).chain(docs).filter(|doc| linked(*doc)) {
            if hints.len() == HINTS {
                break;
            }
            if !hints.contains(&doc) {
                hints.push(doc);
            }
        }
        hints
    }

    fn topic_of(&self, summary: &[u8], counted: &[(u32, usize)]) -> Vec<u8> {
        let centroids = self.router.codebook.centroids();
        let rows: usize = counted.iter().map(|(_, count)| count).sum();
        let mut mean = self.router.summary.decode(summary);
        counted.iter().for_each(|(id, _)| centroids.prefetch(*id as usize));
        counted.iter().for_each(|(id, count)| centroids.add_to(*id as usize, *count as f32 / rows as f32, &mut mean));
        mv_quant::normalize(&mut mean);
        self.router.summary.encode(&mean)
    }

    /// The edge weight between the two shortlists. `scores` and `best` are only room to work in.
    fn weigh(&self, query: &PreparedSignature, signature: &[u8], scores: &mut Vec<Scores>, best: &mut [Scores]) -> f32 {
        let centroids = self.router.codebook.centroids();
        let row = centroids.rows(0..centroids.len(), self.router.space.is_l2);
        let ids: &[[u8; 4]] = signature[self.router.summary.code_len()..].as_chunks().0;
        scores.resize(query.lanes.blocks() * ids.len(), [0.0; LANES]);
        let row = |at: usize| row(u32::from_le_bytes(ids[at]) as usize);
        active().score_levels(&query.lanes, Centroids::BITS, ids.len(), row, scores);
        best.fill([f32::NEG_INFINITY; LANES]);
        let back = active().raise_both_ways(scores, &query.offsets, best);
        let there = best.as_flattened().iter().zip(&query.offsets.as_flattened()[..query.count]);
        let there: f32 = there.map(|(best, offset)| best + offset).sum();
        (there / query.count as f32 + back / ids.len() as f32) / 2.0
    }
}

impl AbstractEstimator for Signer<'_> {
    type Object = [u8];
    type Query = PreparedSignature;

    fn encode(&self, route: &[u8]) -> Vec<u8> {
        let counted = self.router.counted_centroids(route);
        let telling = |&(id, count): &(u32, usize)| {
            let rarity = (self.documents as f32 / self.navigation.frequency(id) as f32).ln();
            (rarity * (count as f32).sqrt(), id)
        };
        let mut centroids: Vec<(f32, u32)> = counted.iter().map(telling).collect();
        centroids.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut signature = self.topic_of(self.topic(route), &counted);
        signature.extend(centroids.iter().take(self.most).flat_map(|(_, id)| id.to_le_bytes()));
        signature
    }

    fn prepare(&self, route: &[u8]) -> PreparedSignature {
        self.prepare_code(&self.encode(route))
    }

    fn prepare_code(&self, signature: &[u8]) -> PreparedSignature {
        let (centroids, count) = (self.router.codebook.centroids(), self.ids(signature).len());
        self.ids(signature).take(SIGNATURE).for_each(|id| centroids.prefetch(id as usize));
        let mut vectors = vec![0.0; count * centroids.dim()];
        let mut offsets = vec![[f32::NEG_INFINITY; LANES]; count.div_ceil(LANES)];
        let lanes = vectors.chunks_exact_mut(centroids.dim()).zip(offsets.as_flattened_mut());
        for ((vector, offset), id) in lanes.zip(self.ids(signature)) {
            centroids.add_to(id as usize, 1.0, vector);
            *offset = if self.router.space.is_l2 { -centroids.squared_length(id as usize) / 2.0 } else { 0.0 };
        }
        let topic = AbstractEstimator::prepare_code(&self.router.summary, self.topic(signature));
        PreparedSignature { topic, lanes: ByteLanes::new(&vectors, centroids.dim(), Centroids::BITS), count, offsets }
    }

    fn compare(&self, query: &PreparedSignature, signature: &[u8]) -> f32 {
        let mut out = [0.0];
        self.compare_many(query, &Codes::new(signature, &[], signature.len()), &[0], &mut out);
        out[0]
    }

    fn compare_many(&self, query: &PreparedSignature, signatures: &Codes, nodes: &[u32], out: &mut [f32]) {
        let centroids = self.router.codebook.centroids();
        nodes.iter().for_each(|node| prefetch(signatures.get(*node)));
        self.router.summary.similarities(&query.topic, |at| self.topic(signatures.get(nodes[at])), out);
        let ask_for = |node: &u32| {
            self.ids(signatures.get(*node)).take(SIGNATURE).for_each(|id| centroids.prefetch(id as usize));
        };
        nodes.first().into_iter().for_each(ask_for);
        let (mut scores, mut best) = (Vec::new(), query.offsets.clone());
        for (at, (node, out)) in nodes.iter().zip(out).enumerate() {
            nodes.get(at + 1).into_iter().for_each(ask_for);
            *out += self.weigh(query, signatures.get(*node), &mut scores, &mut best);
        }
    }
}
