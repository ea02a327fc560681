//! The index that `add` or `sync` writes to: opened, or made if it is missing.

use std::fmt::{Debug, Write as _};
use std::fs;
use std::io::Write as _;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use mv_index::{Encoding, Error, Index, IndexOptions, Metric, Mode, Preset, Progress, Writer};

use crate::progress::Bar;

/// Lies in a new index until its first add is done, so that the settings of one that was killed bind nobody.
/// It lists the files that the empty index was made of.
const UNFINISHED: &str = "first-add-unfinished";

#[derive(clap::Args)]
#[command(next_help_heading = "Settings of a new index")]
pub struct Settings {
    /// dot (the default), cosine or l2
    #[arg(long)]
    metric: Option<Metric>,
    /// asymmetric (the default) or symmetric
    #[arg(long, value_parser = mv_index::parse_mode)]
    mode: Option<Mode>,
    /// compact, balanced (the default) or precise: recall 0.90, 0.95 or 0.99
    #[arg(long)]
    preset: Option<Preset>,
    /// Store these codes, such as f16, sq8 or rabitq4, in place of the preset's
    #[arg(long)]
    encoder: Option<Encoding>,
    /// The recall that default searches keep, in place of the preset's
    #[arg(long, value_name = "RECALL")]
    target_recall: Option<f32>,
    /// The same documents and seed give the same index
    #[arg(long)]
    seed: Option<u64>,
}

impl Settings {
    fn applied_to(&self, mut options: IndexOptions) -> IndexOptions {
        options.metric = self.metric.unwrap_or(options.metric);
        options.mode = self.mode.unwrap_or(options.mode);
        options.preset = self.preset.unwrap_or(options.preset);
        options.encoder = self.encoder.or(options.encoder);
        options.target_recall = self.target_recall.or(options.target_recall);
        options.seed = self.seed.unwrap_or(options.seed);
        options
    }

    fn check(&self, index: &IndexOptions) -> Result<()> {
        fn agree<T: PartialEq + Debug>(flag: &str, given: Option<T>, has: T) -> Result<()> {
            let Some(given) = given.filter(|given| *given != has) else { return Ok(()) };
            let [given, has] = [given, has].map(|value| format!("{value:?}").to_lowercase().replace('"', ""));
            bail!("--{flag} {given} conflicts with the index, which has {has}; leave it out, or make a new index")
        }
        let encoder = index.encoder.map_or("the preset's".into(), |encoder| encoder.to_string());
        agree("metric", self.metric, index.metric)?;
        agree("mode", self.mode, index.mode)?;
        agree("preset", self.preset, index.preset)?;
        agree("encoder", self.encoder.map(|encoder| encoder.to_string()), encoder)?;
        agree("target-recall", self.target_recall, index.recall_to_keep())?;
        agree("seed", self.seed, index.seed)
    }
}

pub struct Target<'a> {
    pub path: &'a Path,
    pub settings: &'a Settings,
    pub bar: &'a Bar,
}

/// What adding texts and adding vectors share.
pub struct Adding<'a> {
    pub target: Target<'a>,
    pub first_id: u64,
    pub pool_factor: usize,
}

impl Target<'_> {
    /// The index, if there is one.
    pub fn existing(&self) -> Result<Option<Index>> {
        match Index::open(self.path) {
            Err(Error::NotFound(_)) => Ok(None),
            opened => Ok(Some(opened?)),
        }
    }

    /// Commits what `fill` writes, in an index as [`Target::change`] gives it.
    pub fn write<T>(
        &self,
        base: Option<IndexOptions>,
        fill: impl FnOnce(&Index, &mut Writer) -> Result<T>,
    ) -> Result<(Index, T)> {
        self.change(base, |index| {
            let mut writer = index.writer(self.bar.progress())?;
            let outcome = fill(index, &mut writer)?;
            writer.commit()?;
            Ok(outcome)
        })
    }

    /// A missing index is made for vectors like `base`, and removed again if `change` fails and leaves it empty.
    pub fn change<T>(
        &self,
        base: Option<IndexOptions>,
        change: impl FnOnce(&Index) -> Result<T>,
    ) -> Result<(Index, T)> {
        let had_folder = self.path.exists();
        let index = self.open_or_create(base.map(|base| self.settings.applied_to(base)))?;
        let outcome = self.settings.check(&index.options()?).and_then(|()| change(&index));
        if outcome.is_ok() {
            let _ = fs::remove_file(self.path.join(UNFINISHED));
            self.bar.wait_for_upkeep(&index);
        }
        if outcome.is_err() && self.discard_unfinished(&index).unwrap_or(false) && !had_folder {
            let _ = fs::remove_dir(self.path);
        }
        Ok((index, outcome?))
    }

    fn open_or_create(&self, options: Option<IndexOptions>) -> Result<Index> {
        if let Some(index) = self.existing()? {
            let differs = options.is_some() && options != Some(index.options()?);
            if !(differs && self.discard_unfinished(&index)?) {
                return Ok(index);
            }
        }
        match Index::create(self.path, options.context("the input has no vectors, so there is nothing to index")?) {
            Ok(index) => {
                self.mark_unfinished().with_context(|| self.path.display().to_string())?;
                Ok(index)
            }
            // Another process may have made it just now.
            Err(error) => self.existing()?.ok_or(error.into()),
        }
    }

    fn mark_unfinished(&self) -> Result<()> {
        let mut names = String::new();
        for entry in fs::read_dir(self.path)? {
            writeln!(names, "{}", entry?.file_name().display())?;
        }
        let mut marker = tempfile::Builder::new().make_in(self.path, |path| fs::File::create_new(path))?;
        marker.write_all(names.as_bytes())?;
        Ok(marker.persist(self.path.join(UNFINISHED)).map(drop)?)
    }

    /// Removes an index that no add has ever finished on, and none of the other files that its folder may hold.
    fn discard_unfinished(&self, index: &Index) -> Result<bool> {
        let is_unfinished = || Ok::<_, Error>(self.path.join(UNFINISHED).exists() && index.is_empty()?);
        if !is_unfinished()? {
            return Ok(false);
        }
        // Taking the lock also clears away what a killed writer left.
        let _lock = index.writer(Progress::default())?;
        if !is_unfinished()? {
            return Ok(false);
        }
        let names = fs::read_to_string(self.path.join(UNFINISHED))?;
        let mut files: Vec<_> = fs::read_dir(self.path)?.collect::<Result<_, _>>()?;
        files.retain(|file| names.lines().chain([UNFINISHED]).any(|name| file.file_name() == name));
        // What holds data goes first, while the lock still keeps other writers out.
        files.sort_by_cached_key(|file| file.metadata().is_ok_and(|file| file.len() == 0));
        files.iter().try_for_each(|file| fs::remove_file(file.path()))?;
        Ok(true)
    }
}

/// Refuses to let a document that has only its position for an id replace another. Call it while holding the writer.
pub fn require_unused(index: &Index, id: &str) -> Result<()> {
    let next_free = || {
        let ids = index.ids().unwrap_or_default();
        ids.iter().filter_map(|id| id.parse::<u64>().ok()).max().map_or(0, |last| last.saturating_add(1))
    };
    ensure!(
        !index.contains(id)?,
        "the input has no ids, and numbering it would replace the document {id:?}; give ids, or --first-id {}",
        next_free()
    );
    Ok(())
}
