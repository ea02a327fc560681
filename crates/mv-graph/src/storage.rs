//! Where a graph's arrays lie: in its own memory, or in the bytes that it was saved as.

use std::fmt;

use bytemuck::cast_slice;
use mv_kernels::Bits;

use crate::format::Layout;
use crate::links::Links;
use crate::tree::Tree;
use crate::{CodeBuffer, Codes};

/// A view of all that a graph holds for its nodes.
pub struct Arrays<'a> {
    pub(crate) codes: Codes<'a>,
    pub(crate) links: Links<'a>,
    /// Those of the [`Tree`].
    pub(crate) parents: &'a [u32],
    pub(crate) removed: Bits<&'a [u64]>,
}

impl Arrays<'_> {
    pub(crate) fn is_live(&self, node: u32) -> bool {
        (node as usize) < self.links.len() && !self.removed.contains(node)
    }
}

/// [`Owned`] or [`Mapped`]. No other crate can implement it.
pub trait Storage {
    #[doc(hidden)]
    fn arrays(&self) -> Arrays<'_>;
}

/// The storage of a graph that can be changed.
#[derive(Clone, Debug)]
pub struct Owned {
    pub(crate) codes: CodeBuffer,
    pub(crate) links: Links<'static>,
    pub(crate) tree: Tree,
    pub(crate) removed: Bits,
}

impl Owned {
    /// None of the codes is linked yet.
    pub(crate) fn new(m: usize, codes: CodeBuffer) -> Self {
        Self { codes, links: Links::new(m), tree: Tree::default(), removed: Bits::default() }
    }
}

impl Storage for Owned {
    fn arrays(&self) -> Arrays<'_> {
        let Self { codes, links, tree, removed } = self;
        Arrays { codes: codes.view(), links: links.view(), parents: &tree.parents, removed: removed.view() }
    }
}

/// The storage of a graph that is searched in the bytes `B`, which it keeps.
pub struct Mapped<B> {
    /// Boxed, so that bytes held inline keep their alignment when the graph moves.
    pub(crate) bytes: Box<B>,
    pub(crate) layout: Layout,
}

impl<B: AsRef<[u8]>> Storage for Mapped<B> {
    fn arrays(&self) -> Arrays<'_> {
        let (bytes, layout) = ((*self.bytes).as_ref(), self.layout.clone());
        Arrays {
            codes: Codes::new(&bytes[layout.codes], cast_slice(&bytes[layout.bounds]), layout.stride),
            links: Links::from_words(cast_slice(&bytes[layout.links])).expect("the view checked these bytes"),
            parents: cast_slice(&bytes[layout.parents]),
            removed: Bits(cast_slice(&bytes[layout.removed])),
        }
    }
}

impl<B> fmt::Debug for Mapped<B> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Mapped").field("layout", &self.layout).finish_non_exhaustive()
    }
}
