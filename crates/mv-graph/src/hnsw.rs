//! The graph, with its codes and its estimator.

use std::borrow::Borrow;
use std::ops::Range;

use rayon::prelude::*;

use crate::build::{Builder, Guide};
use crate::error::or_panic;
use crate::estimator::check_codes;
use crate::links::Links;
use crate::order::{InsertionOrder, draw_level, shuffle, sort_by_falling_lid};
use crate::tree::Tree;
use crate::{AbstractEstimator, BuildOptions, CodeBuffer, Error, MAX_NODES, Mode, Owned, Storage};

/// Objects are encoded this many at a time, so that few codes are held twice.
const ENCODED_AT_ONCE: usize = 1 << 14;

/// A hierarchical navigable small-world graph of the objects that the estimator `E` compares.
///
/// Nodes are numbered from zero in the order that they were given. Any number of threads can search at once.
#[derive(Clone, Debug)]
pub struct Hnsw<E, S = Owned> {
    pub(crate) estimator: E,
    pub(crate) mode: Mode,
    pub(crate) options: BuildOptions,
    /// How many nodes are not removed.
    pub(crate) live: usize,
    pub(crate) storage: S,
}

impl<E: AbstractEstimator> Hnsw<E> {
    /// An empty graph.
    ///
    /// # Panics
    /// Where [`Hnsw::try_new`] fails.
    #[track_caller]
    pub fn new(estimator: E, mode: Mode, options: BuildOptions) -> Self {
        or_panic(Self::try_new(estimator, mode, options))
    }

    /// [`Hnsw::new`], unless an option is out of its range.
    pub fn try_new(estimator: E, mode: Mode, options: BuildOptions) -> Result<Self, Error> {
        options.check()?;
        Ok(Self { estimator, mode, options, live: 0, storage: Owned::new(options.m, CodeBuffer::default()) })
    }

    /// A symmetric graph, built from codes alone.
    ///
    /// # Panics
    /// Where [`Hnsw::try_from_codes`] fails.
    #[track_caller]
    pub fn from_codes(estimator: E, codes: CodeBuffer, options: BuildOptions) -> Self {
        or_panic(Self::try_from_codes(estimator, codes, options))
    }

    /// [`Hnsw::from_codes`], unless an option is out of its range, or a code is refused, or there are too many.
    pub fn try_from_codes(estimator: E, codes: CodeBuffer, options: BuildOptions) -> Result<Self, Error> {
        options.check()?;
        check_room(codes.len())?;
        check_codes(&estimator, &codes.view(), codes.len())?;
        Ok(Self::from_codes_guided(estimator, codes, options, &()).expect("nothing stops this build"))
    }

    /// [`Hnsw::from_codes`] with a guide, for codes that need no check. Gives `None` if the guide abandons the build.
    #[doc(hidden)]
    pub fn from_codes_guided(
        estimator: E,
        codes: CodeBuffer,
        options: BuildOptions,
        guide: &impl Guide,
    ) -> Option<Self> {
        or_panic(check_room(codes.len()));
        let mut graph = Self::new(estimator, Mode::Symmetric, options);
        graph.storage.codes = codes;
        graph.link_new_codes(|estimator, _, code| estimator.prepare_code(code), guide).then_some(graph)
    }

    /// Adds objects, in parallel, and returns their node numbers.
    ///
    /// # Panics
    /// Where [`Hnsw::try_insert`] fails.
    #[track_caller]
    pub fn insert<O: Borrow<E::Object> + Sync + ?Sized>(&mut self, objects: &[&O]) -> Range<u32> {
        or_panic(self.try_insert(objects))
    }

    /// [`Hnsw::insert`], which adds nothing if the estimator refuses an object, or if there would be too many.
    pub fn try_insert<O: Borrow<E::Object> + Sync + ?Sized>(&mut self, objects: &[&O]) -> Result<Range<u32>, Error> {
        let (first, mode) = (self.storage.codes.len(), self.mode);
        check_room(first + objects.len())?;
        for (position, object) in objects.iter().enumerate() {
            self.estimator.check_object((*object).borrow()).map_err(|source| Error::Object { position, source })?;
        }
        for objects in objects.chunks(ENCODED_AT_ONCE) {
            let codes: Vec<Vec<u8>> =
                objects.par_iter().map(|object| self.estimator.encode((*object).borrow())).collect();
            codes.iter().for_each(|code| self.storage.codes.push(code));
        }
        let prepare = |estimator: &E, node: u32, code: &[u8]| match mode {
            Mode::Asymmetric => estimator.prepare(objects[node as usize - first].borrow()),
            Mode::Symmetric => estimator.prepare_code(code),
        };
        self.link_new_codes(prepare, &());
        Ok(first as u32..self.storage.codes.len() as u32)
    }

    /// Returns false if the guide stopped it.
    pub(crate) fn link_new_codes(
        &mut self,
        prepare: impl Fn(&E, u32, &[u8]) -> E::Query + Sync,
        guide: &impl Guide,
    ) -> bool {
        let (estimator, options) = (&self.estimator, &self.options);
        let Owned { codes, links, tree, removed } = &mut self.storage;
        let mut order: Vec<u32> = (links.len() as u32..codes.len() as u32).collect();
        order.iter().for_each(|node| links.push(draw_level(*node, options.m, options.seed)));
        tree.grow(codes.len());
        removed.grow(codes.len());
        self.live += order.len();

        let codes = &codes.view();
        let link = |links: &mut Links<'static>, tree: &mut Tree, order: &[u32]| {
            let mut builder = Builder { estimator, codes, links, tree, options };
            builder.link(order, &|node| prepare(estimator, node, codes.get(node)), guide)
        };
        shuffle(&mut order, codes, options.seed);
        if options.order == InsertionOrder::DescendingLid && order.len() > 1 {
            let mut trial = links.clone();
            if !link(&mut trial, &mut tree.clone(), &order) {
                return false;
            }
            sort_by_falling_lid(&mut order, estimator, codes, &trial);
        }
        link(links, tree, &order)
    }

    /// Takes a node out of all results, and says whether it was in. It keeps its space until [`Hnsw::compact`].
    pub fn remove(&mut self, node: u32) -> bool {
        let was_live = (node as usize) < self.storage.links.len() && !self.storage.removed.contains(node);
        if was_live {
            self.storage.removed.insert(node);
            self.live -= 1;
        }
        was_live
    }

    /// Every node's code, removed ones included.
    pub fn codes(&self) -> &CodeBuffer {
        &self.storage.codes
    }

    #[doc(hidden)]
    pub fn links(&self) -> &Links<'static> {
        &self.storage.links
    }
}

impl<E, S: Storage> Hnsw<E, S> {
    /// How many nodes there are, not counting removed ones.
    pub fn len(&self) -> usize {
        self.live
    }

    /// Whether no node can be found.
    pub fn is_empty(&self) -> bool {
        self.live == 0
    }

    /// How many removed nodes still take space.
    pub fn removed(&self) -> usize {
        self.storage.arrays().links.len() - self.live
    }

    /// The nodes that are not removed, in rising order.
    pub fn nodes(&self) -> impl Iterator<Item = u32> {
        let arrays = self.storage.arrays();
        (0..arrays.links.len() as u32).filter(move |node| !arrays.removed.contains(*node))
    }

    /// A node's code, unless it is removed or never was there.
    pub fn code(&self, node: u32) -> Option<&[u8]> {
        let arrays = self.storage.arrays();
        arrays.is_live(node).then(|| arrays.codes.get(node))
    }

    /// The estimator.
    pub fn estimator(&self) -> &E {
        &self.estimator
    }
}

fn check_room(nodes: usize) -> Result<(), Error> {
    if nodes <= MAX_NODES { Ok(()) } else { Err(Error::Full) }
}
