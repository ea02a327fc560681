//! A graph in any of serde's formats, with the fields that 0.1.0 gave it. `tests/fixtures/` holds it to those.

use mv_kernels::Bits;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::links::Links;
use crate::tree::Tree;
use crate::{AbstractEstimator, BuildOptions, CodeBuffer, Damage, Error, Hnsw, Mode, Owned};

/// The generic parts are borrowed for writing, and owned for reading.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Hnsw")]
struct Stored<E, C, L, T> {
    estimator: E,
    mode: Mode,
    options: BuildOptions,
    codes: C,
    links: L,
    tree: T,
    removed: Vec<bool>,
    live: usize,
}

impl<E: Serialize> Serialize for Hnsw<E> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self { ref estimator, mode, options, live, ref storage } = *self;
        let Owned { codes, links, tree, removed } = storage;
        let removed = (0..links.len() as u32).map(|node| removed.contains(node)).collect();
        Stored { estimator, mode, options, codes, links, tree, removed, live }.serialize(out)
    }
}

impl<'de, E: AbstractEstimator + Deserialize<'de>> Deserialize<'de> for Hnsw<E> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        checked(Stored::deserialize(input)?).map_err(|error| D::Error::custom(error.with_source()))
    }
}

fn checked<E: AbstractEstimator>(stored: Stored<E, CodeBuffer, Links<'static>, Tree>) -> Result<Hnsw<E>, Error> {
    let Stored { estimator, mode, options, codes, links, tree, removed: flags, live } = stored;
    Damage::unless(codes.len() == flags.len(), "counts")?;
    let mut removed = Bits::none(flags.len());
    flags.iter().zip(0..).filter(|(is_removed, _)| **is_removed).for_each(|(_, node)| removed.insert(node));
    let graph = Hnsw::assemble(estimator, mode, options, Owned { codes, links, tree, removed })?;
    Damage::unless(graph.live == live && graph.links().len() == flags.len(), "counts")?;
    graph.check()?;
    Ok(graph)
}
