use std::path::PathBuf;

use crate::model::Encoder;
use crate::reading::Reading;
use crate::results::Format;

#[derive(clap::Args)]
pub struct Args {
    /// What the texts are ranked for
    pub question: String,
    /// The texts, in any of the forms that `add --text` takes
    #[arg(long, value_name = "FILE_OR_FOLDER")]
    pub text: PathBuf,
    /// How many of the best to print [default: all]
    #[arg(short, long)]
    pub k: Option<usize>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t = Format::Table)]
    pub format: Format,
    #[command(flatten)]
    pub encoder: Encoder,
    #[command(flatten)]
    pub reading: Reading,
}
