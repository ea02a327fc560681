//! Finding the best nodes, by a walk or by a scan: whichever costs less.
//!
//! A walk meets `1 / share` nodes for each that it may keep, so under a filter it can cost far more than scoring all
//! that pass. Costs here are counted in a scan's scores.

use crate::candidate::Candidate;
use crate::error::or_panic;
use crate::order::mix;
use crate::scorer::Scorer;
use crate::storage::Arrays;
use crate::walk::Walk;
use crate::{AbstractEstimator, Error, Hnsw, Mode, Neighbour, Storage};

/// What it costs to ask a filter about a node.
const ASKING_COST: f32 = 1.0 / 32.0;
/// The share of a node's slots that lead a walk to nodes which it has not scored yet.
const FRESH_SHARE: f32 = 0.25;
/// What a score costs a walk, which reads codes out of order, and links too.
const WALKING_COST: f32 = 2.0;
/// Keeping a beam of so many candidates in order doubles the cost of each score.
const COSTLY_BEAM: f32 = 1024.0;
/// A sample of the filter ends at so many matches, which gives their share to within a quarter,
const SAMPLED_MATCHES: usize = 16;
/// or after one node in so many.
const NODES_PER_SAMPLED: usize = 16;
/// A scan scores so many nodes at a time.
const BATCH: usize = 32;
/// A scan selects its best only when that drops so many.
const LEAST_DROPPED: usize = 128;

impl<E: AbstractEstimator, S: Storage> Hnsw<E, S> {
    /// The `k` nodes most similar to `query`, best first, from a beam of width `ef`.
    ///
    /// # Panics
    /// Where [`Hnsw::check_query`] fails, as every search does but [`Hnsw::try_search`].
    #[track_caller]
    pub fn search(&self, query: &E::Object, k: usize, ef: usize) -> Vec<Neighbour> {
        or_panic(self.try_search(query, k, ef))
    }

    /// [`Hnsw::search`], unless the estimator refuses the query.
    pub fn try_search(&self, query: &E::Object, k: usize, ef: usize) -> Result<Vec<Neighbour>, Error> {
        let arrays = self.storage.arrays();
        let share = self.live as f32 / arrays.links.len().max(1) as f32;
        Ok(self.prepare(query, &arrays, |_| true)?.run(k, ef, share))
    }

    /// Asks the estimator whether `query` can be searched for. An encoder wants finite numbers, of its own dimension.
    pub fn check_query(&self, query: &E::Object) -> Result<(), Error> {
        self.estimator.check_object(query).map_err(Error::Query)
    }

    /// [`Hnsw::search`] among the nodes that `accept` takes. It returns `k` of them if there are as many.
    ///
    /// If few are taken, or only far ones, it scans them. So it never costs much more than asking about every node and
    /// scoring those that pass. `accept` may be asked about a node several times, but never about a removed one.
    #[track_caller]
    pub fn search_filtered(
        &self,
        query: &E::Object,
        k: usize,
        ef: usize,
        accept: impl Fn(u32) -> bool,
    ) -> Vec<Neighbour> {
        let arrays = self.storage.arrays();
        let search = or_panic(self.prepare(query, &arrays, accept));
        let share = search.sampled_share();
        search.run(k, ef, share)
    }

    /// The `k` best of `nodes`, from the codes of them all. Removed and unknown nodes are skipped.
    #[track_caller]
    pub fn search_among(&self, query: &E::Object, k: usize, nodes: impl IntoIterator<Item = u32>) -> Vec<Neighbour> {
        let arrays = self.storage.arrays();
        let mut nodes: Vec<u32> = nodes.into_iter().filter(|node| arrays.is_live(*node)).collect();
        nodes.sort_unstable();
        nodes.dedup();
        or_panic(self.prepare(query, &arrays, |_| true)).scan(k, nodes.into_iter())
    }

    /// Sketched search: finds `ef` candidates on the codes, and keeps the `k` to which `exact` gives the best scores.
    #[track_caller]
    pub fn search_rescored(
        &self,
        query: &E::Object,
        k: usize,
        ef: usize,
        exact: impl Fn(u32) -> f32,
    ) -> Vec<Neighbour> {
        let mut found = self.search(query, ef.max(k), ef);
        found.iter_mut().for_each(|found| found.score = exact(found.node));
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        found.truncate(k);
        found
    }

    fn prepare<'a, F>(&'a self, query: &E::Object, arrays: &'a Arrays, accept: F) -> Result<Search<'a, E, F>, Error> {
        self.check_query(query)?;
        let query = match self.mode {
            Mode::Asymmetric => self.estimator.prepare(query),
            Mode::Symmetric => self.estimator.prepare_code(&self.estimator.encode(query)),
        };
        Ok(Search { estimator: &self.estimator, arrays, query, accept })
    }
}

struct Search<'a, E: AbstractEstimator, F> {
    estimator: &'a E,
    arrays: &'a Arrays<'a>,
    query: E::Query,
    accept: F,
}

impl<E: AbstractEstimator, F: Fn(u32) -> bool> Search<'_, E, F> {
    /// About what share of the nodes may be results.
    fn sampled_share(&self) -> f32 {
        let len = self.arrays.links.len();
        let (mut asked, mut matches) = (0, 0);
        while matches < SAMPLED_MATCHES && asked < len.div_ceil(NODES_PER_SAMPLED) {
            asked += 1;
            matches += usize::from(self.accepts((mix(asked as u64) % len as u64) as u32));
        }
        matches as f32 / asked.max(1) as f32
    }

    /// `share` is that of the nodes which may be results.
    fn run(mut self, k: usize, ef: usize, share: f32) -> Vec<Neighbour> {
        let (links, ef) = (&self.arrays.links, ef.max(k).max(1));
        let scan_cost = links.len() as f32 * (share + ASKING_COST);
        let beam = ef as f32 / share;
        if walk_cost(beam * links.capacity(0) as f32 * FRESH_SHARE, beam) < scan_cost
            && let Some(walk) = self.walk(ef, scan_cost)
        {
            return walk.results().take(k).collect();
        }
        self.scan(k, 0..links.len() as u32)
    }

    /// Gives up once it has cost more than `budget`, as it does if the nodes around the query are not accepted.
    fn walk(&mut self, ef: usize, budget: f32) -> Option<Walk> {
        let links = &self.arrays.links;
        let (mut walk, mut reach) = (Walk::enter(links, ef, self), ef);
        while walk_cost(walk.visits() as f32, walk.kept() as f32) <= budget {
            walk.expand(links, 0, reach, self);
            if walk.is_settled() {
                return Some(walk);
            }
            reach += reach.div_ceil(4);
        }
        None
    }

    /// The `k` best accepted ones of `nodes`.
    fn scan(&self, k: usize, mut nodes: impl Iterator<Item = u32>) -> Vec<Neighbour> {
        let keep_best = |best: &mut Vec<Candidate>| {
            if best.len() > k {
                best.select_nth_unstable(k);
                best.truncate(k);
            }
        };
        let (mut best, mut batch, mut scores) = (Vec::new(), Vec::with_capacity(BATCH), [0.0; BATCH]);
        loop {
            batch.clear();
            batch.extend(nodes.by_ref().filter(|node| self.accepts(*node)).take(BATCH));
            if batch.is_empty() {
                break;
            }
            self.estimator.compare_many(&self.query, &self.arrays.codes, &batch, &mut scores[..batch.len()]);
            best.extend(batch.iter().zip(scores).map(|(node, score)| Candidate::new(*node, score)));
            // Each selection drops at least half, so together they take linear time.
            if best.len() / 2 >= k.max(LEAST_DROPPED) {
                keep_best(&mut best);
            }
        }
        keep_best(&mut best);
        best.sort_unstable();
        best.into_iter().map(Candidate::neighbour).collect()
    }
}

fn walk_cost(scores: f32, beam: f32) -> f32 {
    scores * WALKING_COST * (1.0 + beam / COSTLY_BEAM)
}

impl<E: AbstractEstimator, F: Fn(u32) -> bool> Scorer for Search<'_, E, F> {
    #[inline]
    fn score(&mut self, nodes: &[u32], out: &mut [f32]) {
        self.estimator.compare_many(&self.query, &self.arrays.codes, nodes, out);
    }

    #[inline]
    fn accepts(&self, node: u32) -> bool {
        !self.arrays.removed.contains(node) && (self.accept)(node)
    }

    #[inline]
    fn expect(&self, links: &[u32]) {
        mv_kernels::prefetch(links);
    }
}
