use std::path::PathBuf;

use crate::model::Precision;
use crate::target::Settings;
use crate::terminal::Format;

#[derive(clap::Args)]
pub struct Args {
    /// The index's folder
    pub index: PathBuf,
    /// The folder of files
    pub folder: PathBuf,
    /// A ColBERT checkpoint on the Hugging Face hub or in a folder; the index remembers it
    #[arg(long, value_name = "NAME_OR_FOLDER")]
    pub model: Option<PathBuf>,
    /// The numbers that the model computes with [default: the quickest that keep its vectors]
    #[arg(long, value_enum)]
    pub precision: Option<Precision>,
    /// Take only files that match a pattern such as '*.md' or 'src/'; it can be given again
    #[arg(long, value_name = "GLOB")]
    pub include: Vec<String>,
    /// Leave out files and folders that match a pattern; it can be given again
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Also take files that .gitignore or .ignore rules out
    #[arg(long)]
    pub no_gitignore: bool,
    /// Follow symbolic links, even out of the folder
    #[arg(long)]
    pub follow_links: bool,
    /// Skip larger files [default: 16 MiB]
    #[arg(long, value_name = "BYTES")]
    pub max_file_bytes: Option<u64>,
    /// Split files into passages of at most this many tokens [default: as before, or the model's own length]
    #[arg(long, value_name = "TOKENS")]
    pub passage_tokens: Option<usize>,
    /// How to print the report; JSON names every ignored file
    #[arg(long, value_enum, default_value_t = Format::Table)]
    pub format: Format,
    #[command(flatten)]
    pub settings: Settings,
}
