//! The graph, with its codes and its estimator.

use std::borrow::Borrow;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::build::Builder;
use crate::build::Guide;
use crate::links::Links;
use crate::order::InsertionOrder;
use crate::order::{mix, shuffle, sort_by_falling_lid};
use crate::scorer::Scorer;
use crate::tree::Tree;
use crate::walk::Walk;
use crate::{AbstractEstimator, BuildOptions, CodeBuffer, MAX_NODES, Mode, Neighbour};

/// A hierarchical navigable small-world graph. It serializes, estimator included, if the estimator does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hnsw<E> {
    estimator: E,
    mode: Mode,
    options: BuildOptions,
    codes: CodeBuffer,
    links: Links<'static>,
    tree: Tree,
    removed: Vec<bool>,
    live: usize,
}

impl<E: AbstractEstimator> Hnsw<E> {
    /// An empty graph.
    ///
    /// # Panics
    /// If `options.m` is out of its range.
    pub fn new(estimator: E, mode: Mode, options: BuildOptions) -> Self {
        assert!((2..=4096).contains(&options.m), "m must be from 2 to 4,096, not {}", options.m);
        let (codes, links, tree) = (CodeBuffer::default(), Links::new(options.m), Tree::default());
        Self { estimator, mode, options, codes, links, tree, removed: Vec::new(), live: 0 }
    }

    /// A symmetric graph, built from codes alone.
    pub fn from_codes(estimator: E, codes: CodeBuffer, options: BuildOptions) -> Self {
        Self::from_codes_guided(estimator, codes, options, &()).expect("nothing stops this build")
    }

    /// [`Hnsw::from_codes`] with a guide. Gives `None` if the guide abandons the build.
    pub fn from_codes_guided(
        estimator: E,
        codes: CodeBuffer,
        options: BuildOptions,
        guide: &impl Guide,
    ) -> Option<Self> {
        let mut graph = Self { codes, ..Self::new(estimator, Mode::Symmetric, options) };
        graph.link_new_codes(|estimator, _, code| estimator.prepare_code(code), guide).then_some(graph)
    }

    /// Adds objects, in parallel, and returns their node numbers.
    ///
    /// # Panics
    /// Past [`MAX_NODES`].
    pub fn insert<O: Borrow<E::Object> + Sync + ?Sized>(&mut self, objects: &[&O]) -> std::ops::Range<u32> {
        let (first, mode) = (self.codes.len() as u32, self.mode);
        for objects in objects.chunks(1 << 14) {
            let codes: Vec<Vec<u8>> =
                objects.par_iter().map(|object| self.estimator.encode((*object).borrow())).collect();
            codes.iter().for_each(|code| self.codes.push(code));
        }
        let prepare = |estimator: &E, node: u32, code: &[u8]| match mode {
            Mode::Asymmetric => estimator.prepare(objects[(node - first) as usize].borrow()),
            Mode::Symmetric => estimator.prepare_code(code),
        };
        self.link_new_codes(prepare, &());
        first..self.codes.len() as u32
    }

    fn link_new_codes(&mut self, prepare: impl Fn(&E, u32, &[u8]) -> E::Query + Sync, guide: &impl Guide) -> bool {
        assert!(self.codes.len() <= MAX_NODES, "a graph holds at most {MAX_NODES} nodes");
        let Self { estimator, codes, options, .. } = self;
        let mut order: Vec<u32> = (self.links.len() as u32..codes.len() as u32).collect();
        for node in &order {
            let uniform = ((mix(mix(options.seed ^ !0) ^ u64::from(*node)) >> 11) + 1) as f64 / (1u64 << 53) as f64;
            self.links.push((-uniform.ln() / (options.m as f64).ln()) as usize);
        }
        self.tree.grow(codes.len());
        self.removed.resize(codes.len(), false);
        self.live += order.len();

        let codes = &codes.view();
        let link = |links: &mut Links<'static>, tree: &mut Tree, order: &[u32]| {
            let mut builder = Builder { estimator: &*estimator, codes, links, tree, options };
            builder.link(order, &|node| prepare(estimator, node, codes.get(node)), guide)
        };
        shuffle(&mut order, codes, options.seed);
        if options.order == InsertionOrder::DescendingLid && order.len() > 1 {
            let mut trial = self.links.clone();
            if !link(&mut trial, &mut self.tree.clone(), &order) {
                return false;
            }
            sort_by_falling_lid(&mut order, estimator, codes, &trial);
        }
        link(&mut self.links, &mut self.tree, &order)
    }

    /// Takes a node out of all results, and says whether it was in. Walks still pass through it; to reclaim its
    /// memory, build a new graph from the codes that remain.
    pub fn remove(&mut self, node: u32) -> bool {
        let was_live = self.removed.get_mut(node as usize).is_some_and(|removed| !std::mem::replace(removed, true));
        self.live -= usize::from(was_live);
        was_live
    }

    /// The `k` nodes most similar to `query`, best first, from a beam of width `ef`.
    pub fn search(&self, query: &E::Object, k: usize, ef: usize) -> Vec<Neighbour> {
        self.search_filtered(query, k, ef, |_| true)
    }

    /// [`Hnsw::search`] among the nodes that `accept` takes. It returns `k` of them if there are as many.
    pub fn search_filtered(
        &self,
        query: &E::Object,
        k: usize,
        ef: usize,
        accept: impl Fn(u32) -> bool,
    ) -> Vec<Neighbour> {
        let query = match self.mode {
            Mode::Asymmetric => self.estimator.prepare(query),
            Mode::Symmetric => self.estimator.prepare_code(&self.estimator.encode(query)),
        };
        Walk::search(&self.links, ef.max(k), &mut Search { graph: self, query, accept }).results().take(k).collect()
    }

    /// Sketched search: finds `ef` candidates on the codes, and keeps the `k` to which `exact` gives the best scores.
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

    /// How many nodes there are, not counting removed ones.
    pub fn len(&self) -> usize {
        self.live
    }

    /// Whether no node can be found.
    pub fn is_empty(&self) -> bool {
        self.live == 0
    }

    /// The estimator.
    pub fn estimator(&self) -> &E {
        &self.estimator
    }

    /// Every node's code.
    pub fn codes(&self) -> &CodeBuffer {
        &self.codes
    }

    /// The links, which a [`Walk`] can follow with any [`Scorer`].
    pub fn links(&self) -> &Links<'static> {
        &self.links
    }
}

struct Search<'a, E: AbstractEstimator, F> {
    graph: &'a Hnsw<E>,
    query: E::Query,
    accept: F,
}

impl<E: AbstractEstimator, F: Fn(u32) -> bool> Scorer for Search<'_, E, F> {
    fn score(&mut self, nodes: &[u32], out: &mut [f32]) {
        self.graph.estimator.compare_many(&self.query, &self.graph.codes.view(), nodes, out);
    }

    fn accepts(&self, node: u32) -> bool {
        !self.graph.removed[node as usize] && (self.accept)(node)
    }
}
