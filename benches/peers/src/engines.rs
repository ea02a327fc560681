//! Each library behind one interface, with the same graph settings.

use anyhow::{Result, bail};
use hnsw_rs::prelude::DistDot;
use mv_graph::quant::{Encoder, Metric};
use mv_graph::{BuildOptions, Hnsw, Neighbour};
use usearch::{IndexOptions, MetricKind, ScalarKind};

use crate::data::{Data, K};

/// A library, and after a colon what it stores.
pub const NAMES: [&str; 8] = [
    "mv-graph:f32",
    "usearch:f32",
    "hnsw_rs:f32",
    "mv-graph:f16",
    "usearch:f16",
    "usearch:bf16",
    "mv-graph:sq8",
    "usearch:i8",
];

const MOST_LAYERS: usize = 16;

pub enum Engine {
    Ours(Box<Hnsw<Encoder>>),
    Usearch(usearch::Index),
    HnswRs(Box<hnsw_rs::hnsw::Hnsw<'static, f32, DistDot>>),
}

impl Engine {
    pub fn build(name: &str, data: &Data) -> Result<Self> {
        match name.split_once(':') {
            Some(("mv-graph", encoding)) => {
                let mut graph = Hnsw::for_vectors(data.dim, Metric::Dot, encoding.parse()?)?;
                graph.try_insert(&Vec::from_iter(&data.vectors))?;
                Ok(Self::Ours(Box::new(graph)))
            }
            Some(("usearch", "f32")) => Self::usearch(data, ScalarKind::F32, MetricKind::IP),
            Some(("usearch", "f16")) => Self::usearch(data, ScalarKind::F16, MetricKind::IP),
            Some(("usearch", "bf16")) => Self::usearch(data, ScalarKind::BF16, MetricKind::IP),
            // Its bytes are meant for the cosine.
            Some(("usearch", "i8")) => Self::usearch(data, ScalarKind::I8, MetricKind::Cos),
            Some(("hnsw_rs", "f32")) => {
                let BuildOptions { m, ef_construction, .. } = BuildOptions::default();
                let mut graph = hnsw_rs::hnsw::Hnsw::new(m, data.vectors.len(), MOST_LAYERS, ef_construction, DistDot);
                data.vectors.iter().zip(0..).for_each(|(vector, node)| graph.insert_slice((vector, node)));
                graph.set_searching_mode(true);
                Ok(Self::HnswRs(Box::new(graph)))
            }
            _ => bail!("unknown engine {name:?}; try {}", NAMES.join(", ")),
        }
    }

    fn usearch(data: &Data, quantization: ScalarKind, metric: MetricKind) -> Result<Self> {
        let BuildOptions { m: connectivity, ef_construction: expansion_add, .. } = BuildOptions::default();
        let dimensions = data.dim;
        let options =
            IndexOptions { dimensions, metric, quantization, connectivity, expansion_add, ..Default::default() };
        let index = usearch::Index::new(&options)?;
        eprintln!("usearch runs on {}", index.hardware_acceleration());
        index.reserve(data.vectors.len())?;
        data.vectors.iter().zip(0..).try_for_each(|(vector, node)| index.add(node, vector))?;
        Ok(Self::Usearch(index))
    }

    pub fn search(&self, query: &[f32], ef: usize) -> Result<Vec<u32>> {
        Ok(match self {
            Self::Ours(graph) => our_nodes(graph.try_search(query, K, ef)?),
            Self::Usearch(index) => {
                index.change_expansion_search(ef);
                usearch_nodes(index.search(query, K)?.keys)
            }
            Self::HnswRs(graph) => hnsw_rs_nodes(graph.search(query, K, ef)),
        })
    }

    pub fn search_filtered(&self, query: &[f32], ef: usize, accept: impl Fn(u32) -> bool) -> Result<Vec<u32>> {
        Ok(match self {
            Self::Ours(graph) => our_nodes(graph.search_filtered(query, K, ef, accept)),
            Self::Usearch(index) => {
                index.change_expansion_search(ef);
                usearch_nodes(index.filtered_search(query, K, |key| accept(key as u32))?.keys)
            }
            Self::HnswRs(graph) => {
                hnsw_rs_nodes(graph.search_filter(query, K, ef, Some(&|node: &usize| accept(*node as u32))))
            }
        })
    }
}

fn our_nodes(found: Vec<Neighbour>) -> Vec<u32> {
    found.into_iter().map(|found| found.node).collect()
}

fn usearch_nodes(keys: Vec<u64>) -> Vec<u32> {
    keys.into_iter().map(|key| key as u32).collect()
}

fn hnsw_rs_nodes(found: Vec<hnsw_rs::hnsw::Neighbour>) -> Vec<u32> {
    found.into_iter().map(|found| found.d_id as u32).collect()
}
