//! What differs between a folder and its texts in the index.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::folder::{File, Folder};
use super::known::{Indexed, Known, is_missing};
use super::{Reason, Skipped};
use crate::error::require;
use crate::passages::origin::Version;
use crate::text::Length;
use crate::{Progress, Result, Stage};

/// A file whose text in the index, if it has one, is not up to date.
pub(super) struct Change<'a> {
    pub file: &'a File,
    /// The text that the index has for this path.
    pub earlier: Option<Indexed>,
    pub version: Version,
}

#[derive(Default)]
pub(super) struct Plan<'a> {
    pub unchanged: usize,
    /// Files that are new or edited.
    pub to_encode: Vec<Change<'a>>,
    /// Files whose contents the index has, each with the text that has them: its own, if only its times have changed.
    pub to_reuse: Vec<(Change<'a>, Indexed)>,
    /// Texts whose files are gone, or count no longer.
    pub to_remove: Vec<Indexed>,
    pub skipped: Vec<Skipped>,
}

impl<'a> Plan<'a> {
    /// With `passage_tokens`, texts that were split at another length are out of date.
    pub fn new(folder: &'a Folder, known: Known, passage_tokens: Option<usize>, progress: &Progress) -> Result<Self> {
        let mut texts = known.texts;
        // The folder that a drive is mounted on stays behind when the drive goes.
        let is_unmounted = |text: &Indexed| text.version.folder == folder.root && text.version.device != folder.device;
        require!(
            !(folder.is_empty() && texts.values().any(is_unmounted)),
            "{} has no files, and is on another file system than at the last sync; is its drive mounted?",
            folder.root.display()
        );
        let is_split_alike = |text: &Indexed| passage_tokens.is_none() || text.version.passage_tokens == passage_tokens;
        let mut plan = Plan { skipped: folder.skipped.clone(), ..Plan::default() };
        let mut changes = Vec::new();
        for (done, file) in folder.files.iter().enumerate() {
            let earlier = texts.remove(&file.path);
            let current = earlier.as_ref().filter(|text| text.path == file.path && is_split_alike(text));
            if current.is_some_and(|text| file.stamp.is_some() && text.version.stamp == file.stamp) {
                plan.unchanged += 1;
                continue;
            }
            progress.report(Stage::Reading, done, folder.files.len())?;
            match folder.read(file) {
                Ok(contents) => {
                    // A file that is edited keeps the length of its passages.
                    let tokens = passage_tokens.or(earlier.as_ref().and_then(|text| text.version.passage_tokens));
                    let version = Version::new(folder, &contents, tokens.map_or(Length::Split, Length::SplitAt));
                    changes.push(Change { file, earlier, version });
                }
                Err(reason) => {
                    plan.skipped.push(file.skipped(reason));
                    texts.extend(earlier.map(|text| (file.path.clone(), text)));
                }
            }
        }
        let gone = plan.gone(folder, texts);
        plan.pair(changes, gone, is_split_alike);
        plan.skipped.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(plan)
    }

    /// Those of the texts without a readable file that should leave.
    fn gone(&self, folder: &Folder, texts: HashMap<PathBuf, Indexed>) -> Vec<Indexed> {
        let with = |is_wanted: fn(Reason) -> bool| -> HashSet<PathBuf> {
            self.skipped.iter().filter(|one| is_wanted(one.reason)).map(|one| folder.root.join(&one.path)).collect()
        };
        let unreadable = with(|reason| matches!(reason, Reason::Unreadable(_)));
        let broken = with(|reason| reason == Reason::BrokenLink);
        let is_out_of_reach = |path: &Path| {
            path.ancestors().any(|above| unreadable.contains(above) || above != path && broken.contains(above))
        };
        // A folder within this one may have been synced by other rules.
        let is_ours = |text: &Indexed| folder.root == text.version.folder || is_missing(&text.path);
        let leaving = texts.into_iter().filter(|(path, text)| !is_out_of_reach(path) && is_ours(text));
        let mut gone: Vec<Indexed> = leaving.map(|(_, text)| text).collect();
        gone.sort_by(|a, b| a.path.cmp(&b.path));
        gone
    }

    /// Gives each changed file a text with its contents, if one is to spare.
    fn pair(&mut self, changes: Vec<Change<'a>>, gone: Vec<Indexed>, is_split_alike: impl Fn(&Indexed) -> bool) {
        let is_own = |change: &Change, text: &Indexed| text.version.hash == change.version.hash && is_split_alike(text);
        let mut displaced = Vec::new();
        let mut others = Vec::new();
        for change in changes {
            match change.earlier.clone() {
                Some(text) if is_own(&change, &text) => self.reuse(change, text),
                earlier => {
                    displaced.extend(earlier);
                    others.push(change);
                }
            }
        }
        let mut spare = HashMap::<&str, Vec<&Indexed>>::new();
        for text in displaced.iter().chain(&gone).filter(|text| is_split_alike(text)) {
            spare.entry(&text.version.hash).or_default().push(text);
        }
        let mut reused = HashSet::new();
        for change in others {
            match spare.get_mut(&*change.version.hash).and_then(Vec::pop) {
                Some(text) => {
                    reused.insert(text.id.clone());
                    self.reuse(change, text.clone());
                }
                None => self.to_encode.push(change),
            }
        }
        self.to_remove = gone.into_iter().filter(|text| !reused.contains(&text.id)).collect();
    }

    fn reuse(&mut self, mut change: Change<'a>, text: Indexed) {
        change.version.passage_tokens = text.version.passage_tokens;
        self.to_reuse.push((change, text));
    }
}
