use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::model::Encoder;
use crate::reading::Reading;
use crate::results::{self, Format};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// What the texts are ranked for
    pub question: String,
    /// The texts, in any of the forms that `add --text` takes
    #[arg(long, value_name = "FILE_OR_FOLDER")]
    pub text: PathBuf,
    /// How many of the best to print [default: all]
    #[arg(short, long)]
    k: Option<usize>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    #[command(flatten)]
    pub encoder: Encoder,
    #[command(flatten)]
    pub reading: Reading,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let mut rows = text::rerank(&self)?;
        rows.truncate(self.k.unwrap_or(rows.len()));
        results::print(out, self.format, &["0".to_owned()], &[rows])
    }
}
