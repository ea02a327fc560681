use std::path::PathBuf;

use crate::model::Encoder;
use crate::reading::Reading;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("input").required(true).args(["text", "text_queries"]))]
pub struct Args {
    /// Documents, in any of the forms that `add --text` takes
    #[arg(long, value_name = "FILE_OR_FOLDER")]
    pub text: Option<PathBuf>,
    /// Queries, in the same forms
    #[arg(long, value_name = "FILE_OR_FOLDER", conflicts_with_all = ["passage_tokens", "truncate"])]
    pub text_queries: Option<PathBuf>,
    /// Write an .npz with the arrays vectors, doclens and ids, in place of printing JSON lines
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub encoder: Encoder,
    #[command(flatten)]
    pub reading: Reading,
}
