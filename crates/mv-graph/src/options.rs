//! The settings of a build.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::order::InsertionOrder;

const M_RANGE: RangeInclusive<usize> = 2..=4096;

/// How a graph is built.
///
/// More settings may come, so end a literal with `..Default::default()`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BuildOptions {
    /// The most links per node on upper layers, from 2 to 4,096; the bottom layer has twice as many.
    pub m: usize,
    /// The beam width when a node looks for its neighbours.
    pub ef_construction: usize,
    /// Whether the bottom layer's links follow the diversity rule, as the upper layers' do. If not, they are simply the
    /// nearest, which serves walks that start close to their goal.
    pub diverse: bool,
    /// The order in which the nodes of one call are linked.
    #[doc(hidden)]
    pub order: InsertionOrder,
    /// Seeds the levels and the order.
    pub seed: u64,
    #[doc(hidden)]
    #[serde(skip)]
    pub _non_exhaustive: NonExhaustive,
}

/// No other crate can name it. Unlike `#[non_exhaustive]`, that still allows `..Default::default()`.
#[derive(Clone, Copy, Debug, Default)]
pub struct NonExhaustive;

impl Default for BuildOptions {
    fn default() -> Self {
        Self {
            m: 16,
            ef_construction: 128,
            diverse: true,
            order: InsertionOrder::default(),
            seed: 0,
            _non_exhaustive: NonExhaustive,
        }
    }
}

impl BuildOptions {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if M_RANGE.contains(&self.m) { Ok(()) } else { Err(Error::M(self.m)) }
    }
}
