use std::io::Write;

use anyhow::Result;
use mv_index::Writer;

use crate::filtering::Choice;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        self.choice.change("deleted", out, Writer::delete_where)
    }
}
