//! The `mvsearch` command. It converts arguments and prints; the work is `mv-index`'s.

mod commands;
mod documents;
mod filtering;
mod keywords;
mod model;
mod progress;
mod queries;
mod reading;
mod results;
mod searching;
mod target;
mod terminal;
#[cfg_attr(not(feature = "text"), path = "text/missing.rs")]
mod text;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    let command = commands::Command::parse();
    let mut out = BufWriter::new(io::stdout().lock());
    match command.run(&mut out).and_then(|()| Ok(out.flush()?)) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.downcast_ref().is_some_and(|io: &io::Error| io.kind() == ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            terminal::tell(format_args!("error: {:#}", reading::advised(error, mv_input::Role::Documents)));
            ExitCode::FAILURE
        }
    }
}
