use std::io::Write;

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use crate::filtering::{Choice, json_or_text};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("changes").required(true).multiple(true))]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Give a key this value: JSON if it is valid as such, otherwise text
    #[arg(long, value_name = "KEY=VALUE", group = "changes", value_parser = assignment)]
    set: Vec<(String, Value)>,
    /// Remove a key
    #[arg(long, value_name = "KEY", group = "changes")]
    unset: Vec<String>,
}

fn assignment(text: &str) -> Result<(String, Value)> {
    let (key, value) = text.split_once('=').context("write it as KEY=VALUE, such as year=2024")?;
    Ok((key.trim().to_owned(), json_or_text(value)))
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let removed = self.unset.into_iter().map(|key| (key, Value::Null));
        let changes: Map<String, Value> = removed.chain(self.set).collect();
        self.choice.change("updated", out, |writer, which| writer.update(which, &changes))
    }
}
