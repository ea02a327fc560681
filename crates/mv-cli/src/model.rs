//! The options that choose a text model and say how long texts are read.

use std::path::{Path, PathBuf};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Precision {
    Int8,
    Int16,
    F32,
}

/// Without a name it is the index's own model.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "text"), expect(dead_code))]
pub struct ModelChoice<'a> {
    pub name: Option<&'a Path>,
    pub precision: Option<Precision>,
}

/// What the commands without an index share.
#[derive(clap::Args)]
pub struct Encoder {
    /// A ColBERT checkpoint on the Hugging Face hub or in a folder
    #[arg(long, value_name = "NAME_OR_FOLDER")]
    pub model: PathBuf,
    /// The numbers that the model computes with [default: the quickest that keep its vectors]
    #[arg(long, value_enum)]
    pub precision: Option<Precision>,
    /// Which column or field holds the text
    #[arg(long, value_name = "NAME")]
    pub text_field: Option<String>,
    /// Split long texts into passages of at most this many tokens [default: the model's own length]
    #[arg(long, value_name = "TOKENS")]
    pub passage_tokens: Option<usize>,
    /// Keep only this many tokens of each text, in place of splitting it
    #[arg(long, value_name = "TOKENS", conflicts_with = "passage_tokens")]
    pub truncate: Option<usize>,
}
