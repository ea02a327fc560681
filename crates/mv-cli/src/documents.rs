//! Documents from files of vectors or texts.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use mv_index::{IndexOptions, Metric};
use mv_input::{Batch, Layout, Options, Source};

use crate::model::Precision;

#[derive(clap::Args)]
#[group(conflicts_with_all = ["vectors", "doclens", "ids", "metadata", "mask", "vector_field"])]
pub struct TextFiles {
    /// Texts: .jsonl, .json, .parquet, .tsv, .csv, .txt with one on each line, .md, or a folder of .txt and .md files
    #[arg(long, value_name = "FILE_OR_FOLDER")]
    pub text: Option<PathBuf>,
    /// A ColBERT checkpoint on the Hugging Face hub or in a folder; the index remembers it
    #[arg(long, value_name = "NAME_OR_FOLDER")]
    pub model: Option<PathBuf>,
    /// The numbers that the model computes with [default: the quickest that keep its vectors]
    #[arg(long, value_enum)]
    pub precision: Option<Precision>,
    /// Split long texts into passages of at most this many tokens [default: the model's own length]
    #[arg(long, value_name = "TOKENS")]
    pub passage_tokens: Option<usize>,
    /// Keep only this many tokens of each text, in place of splitting it
    #[arg(long, value_name = "TOKENS", conflicts_with = "passage_tokens")]
    pub truncate: Option<usize>,
}

#[derive(clap::Args)]
pub struct VectorFiles {
    /// The documents' vectors: .npy, .npz, .safetensors, .parquet, .jsonl, .json or .fvecs
    #[arg(long, value_name = "FILE")]
    vectors: Option<PathBuf>,
    /// How many vectors each document has: .npy or text
    #[arg(long, value_name = "FILE", requires = "vectors")]
    doclens: Option<PathBuf>,
    /// Which rows count, such as an attention mask: .npy
    #[arg(long, value_name = "FILE", requires = "vectors")]
    mask: Option<PathBuf>,
    /// One id for each document: text or .npy
    #[arg(long, value_name = "FILE", requires = "vectors")]
    ids: Option<PathBuf>,
    /// One row of fields for each document: JSON, CSV, TSV or Parquet
    #[arg(long, value_name = "FILE", requires = "vectors")]
    metadata: Option<PathBuf>,
    /// Which array, column or field holds the vectors, where several could
    #[arg(long, visible_alias = "key", value_name = "NAME", requires = "vectors")]
    vector_field: Option<String>,
    /// Where the input has no ids, number the documents from here
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub first_id: u64,
}

impl VectorFiles {
    pub fn source(&self, options: Options) -> Option<Source> {
        Some(Source {
            vectors: self.vectors.clone()?,
            doclens: self.doclens.clone(),
            mask: self.mask.clone(),
            ids: self.ids.clone(),
            metadata: self.metadata.clone(),
            options: Options { vector_field: self.vector_field.clone(), ..options },
        })
    }
}

pub fn numbered_id(first_id: u64, position: usize) -> String {
    (u128::from(first_id) + position as u128).to_string()
}

/// Each document's id and vectors, once they are known to suit the index. `position` is that of the batch's first.
pub fn split<'a>(
    batch: &'a Batch,
    layout: Layout,
    options: &IndexOptions,
    (first_id, position): (u64, usize),
) -> Result<Vec<(String, &'a [f32])>> {
    let dim = options.dim;
    ensure!(
        batch.dim == dim || batch.vectors.is_empty(),
        "the vectors have dimension {}, but the index has dimension {dim}",
        batch.dim
    );
    let is_ambiguous = layout == Layout::Padded && options.metric == Metric::L2;
    let mut rest = &batch.vectors[..];
    let document = |(at, rows): (usize, &usize)| {
        let id = batch.ids.as_ref().map_or_else(|| numbered_id(first_id, position + at), |ids| ids[at].clone());
        let vectors;
        (vectors, rest) = rest.split_at(rows * dim);
        ensure!(
            !(is_ambiguous && vectors.chunks(dim).any(|row| row.iter().all(|x| *x == 0.0))),
            "{id:?} has an all-zero row, which under l2 could be padding or a point; give the doclens"
        );
        Ok((id, vectors))
    };
    batch.doclens.iter().enumerate().map(document).collect()
}
