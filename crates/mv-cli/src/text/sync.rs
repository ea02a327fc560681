//! `sync`

use std::io::Write;

use anyhow::{Context, Result};
use mv_index::text::{SyncOptions, Synced, TextIndex};

use super::files::tell_skipped;
use super::{model_for, open, options_for};
use crate::commands::sync::Args;
use crate::model::ModelChoice;
use crate::progress::Bar;
use crate::target::Target;
use crate::terminal::{self, Format, counted};

pub fn sync(args: &Args, out: &mut dyn Write) -> Result<()> {
    // A mistyped folder should not cost a model's download.
    args.folder.read_dir().with_context(|| args.folder.display().to_string())?;
    let bar = Bar::new();
    let target = Target { path: &args.index, settings: &args.settings, bar: &bar };
    let choice = ModelChoice { name: args.model.as_deref(), precision: args.precision };
    let is_new = target.existing()?.map_or(Ok(true), |index| index.is_empty())?;
    let model = is_new.then(|| model_for(&target, choice)).transpose()?;
    let (index, synced) = target.change(model.as_deref().map(options_for), |index| {
        let with_model = || match model {
            Some(model) => TextIndex::with_model(index.clone(), model),
            None => open(index, choice, &bar),
        };
        Ok(mv_index::text::sync(index, &args.folder, &options(args), with_model, &bar.progress())?)
    })?;
    drop(bar);
    if args.format == Format::Json {
        return terminal::json(out, &synced.to_json());
    }
    tell_skipped(&synced.skipped);
    let Synced { added, updated, renamed, removed, unchanged, .. } = synced;
    let changes = format!("added {added}, updated {updated}, renamed {renamed}, removed {removed}");
    Ok(writeln!(out, "{changes}, unchanged {unchanged}; the index holds {}", counted(index.len()?, "passage"))?)
}

fn options(args: &Args) -> SyncOptions {
    let mut options = SyncOptions::default();
    options.passage_tokens = args.passage_tokens;
    let selection = &mut options.selection;
    selection.include.clone_from(&args.include);
    selection.exclude.clone_from(&args.exclude);
    selection.obey_gitignore = !args.no_gitignore;
    selection.follow_links = args.follow_links;
    selection.max_file_bytes = args.max_file_bytes.unwrap_or(selection.max_file_bytes);
    options
}
