//! The settings that an index is made with.

use std::fmt;
use std::str::FromStr;

use mv_graph::Mode;
use mv_graph::internal::InsertionOrder;
use mv_quant::Encoding;

use crate::error::require;
use crate::limits::MAX_DIM;
use crate::{Error, Result};

/// How two vectors compare. Higher is always better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Metric {
    /// `dot`: the dot product. All-zero rows are padding.
    #[default]
    Dot,
    /// `cosine`: the dot product at unit length. All-zero rows are padding.
    Cosine,
    /// `l2`: minus the squared distance. All-zero rows are points like any other.
    L2,
}

impl Metric {
    /// How vectors compare once they are cleaned, which brings them to unit length for the cosine.
    pub(crate) fn on_cleaned(self) -> mv_quant::Metric {
        if self == Self::L2 { mv_quant::Metric::L2 } else { mv_quant::Metric::Dot }
    }
}

/// A recall to keep, and the narrowest codes to try for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Preset {
    /// `compact`: recall 0.90, from 2-bit residuals up.
    Compact,
    /// `balanced`: recall 0.95, from 5-bit codes up.
    #[default]
    Balanced,
    /// `precise`: recall 0.99, from 8-bit codes up.
    Precise,
}

impl Preset {
    /// The recall that it keeps unless another is asked for.
    pub fn target_recall(self) -> f32 {
        match self {
            Self::Compact => 0.90,
            Self::Balanced => 0.95,
            Self::Precise => 0.99,
        }
    }
}

fn parse_name<T: Copy + fmt::Debug>(what: &str, name: &str, choices: &[T]) -> Result<T> {
    let names: Vec<String> = choices.iter().map(|choice| format!("{choice:?}").to_lowercase()).collect();
    let found = names.iter().position(|choice| choice == name);
    found
        .map(|at| choices[at])
        .ok_or_else(|| Error::Invalid(format!("unknown {what} {name:?}; choose from {}", names.join(", "))))
}

/// Parses `asymmetric` or `symmetric`.
pub fn parse_mode(name: &str) -> Result<Mode> {
    parse_name("mode", name, &[Mode::Asymmetric, Mode::Symmetric])
}

macro_rules! named {
    ($type:ty, $what:literal, $($choice:ident),+) => {
        impl FromStr for $type {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                parse_name($what, name, &[$(Self::$choice),+])
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.pad(&format!("{self:?}").to_lowercase())
            }
        }
    };
}
named!(Metric, "metric", Dot, Cosine, L2);
named!(Preset, "preset", Compact, Balanced, Precise);

/// The settings of an index. Start from [`IndexOptions::new`], and assign the fields that should differ.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct IndexOptions {
    /// The vectors' dimension.
    pub dim: usize,
    /// How vectors compare.
    pub metric: Metric,
    /// Whether queries meet the stored codes raw, or encoded too.
    pub mode: Mode,
    /// The recall to keep, and where the search for a code width starts.
    pub preset: Preset,
    /// Stores these codes, in place of those that the preset would choose.
    pub encoder: Option<Encoding>,
    /// The recall that default searches keep, in place of the preset's.
    pub target_recall: Option<f32>,
    /// The same documents and seed give the same index, in whatever order one call adds them.
    pub seed: u64,
    /// The order in which documents are linked into the graph.
    pub insertion_order: InsertionOrder,
    /// Whether the graph's edges are weighed on a shortlist of each document. Without that, builds are far slower.
    pub accelerated_edges: bool,
    /// The name of the model that made the vectors. The index only keeps it.
    pub model: Option<String>,
    /// A hash of that model's content, by which a copy of it in any place is known, and another model refused.
    pub model_identity: Option<String>,
}

impl IndexOptions {
    /// The defaults for vectors of this dimension.
    pub fn new(dim: usize) -> Self {
        Self {
            dim,
            metric: Metric::default(),
            mode: Mode::default(),
            preset: Preset::default(),
            encoder: None,
            target_recall: None,
            seed: 0,
            insertion_order: InsertionOrder::default(),
            accelerated_edges: true,
            model: None,
            model_identity: None,
        }
    }

    /// The recall that default searches keep: the one asked for, or the preset's.
    pub fn recall_to_keep(&self) -> f32 {
        self.target_recall.unwrap_or(self.preset.target_recall())
    }

    /// Whether the same vectors mean the same to an index with the `other` settings.
    pub(crate) fn has_the_vectors_of(&self, other: &Self) -> bool {
        let is_same_model = self.model == other.model && self.model_identity == other.model_identity;
        self.dim == other.dim && self.metric == other.metric && is_same_model
    }

    pub(crate) fn validate(&self) -> Result<()> {
        require!((1..=MAX_DIM).contains(&self.dim), "the dimension must be from 1 to {MAX_DIM}, not {}", self.dim);
        let recall = self.recall_to_keep();
        require!(recall > 0.0 && recall <= 1.0, "the target recall must be above 0 and at most 1, not {recall}");
        self.encoder.map(|encoder| encoder.to_string().parse::<Encoding>()).transpose()?;
        Ok(())
    }
}
