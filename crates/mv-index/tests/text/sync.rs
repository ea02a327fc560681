//! Keeping an index in step with a folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use mv_index::text::{Reason, SyncOptions, Synced, sync};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

struct Desk {
    texts: TextIndex,
    files: TempDir,
    _index: TempDir,
}

impl Desk {
    fn new(files: &[(&str, &str)]) -> Self {
        let (_index, texts) = index_of(&[], Length::Split);
        let desk = Self { texts, files: TempDir::new().unwrap(), _index };
        fs::create_dir(desk.path("a")).unwrap();
        files.iter().for_each(|(name, text)| desk.write(name, text));
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.files.path().canonicalize().unwrap().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// It also checks that the model is asked for only when there is something to encode.
    fn try_sync(&self, folder: &str, options: &SyncOptions, progress: &Progress) -> mv_index::Result<Synced> {
        let mut has_model = false;
        let with_model = || {
            has_model = true;
            Ok(self.texts.clone())
        };
        let synced = sync(self.texts.index(), self.path(folder), options, with_model, progress)?;
        assert_eq!(has_model, synced.added + synced.updated > 0);
        Ok(synced)
    }

    /// Added, updated, renamed, removed and unchanged.
    fn sync_with(&self, folder: &str, options: &SyncOptions) -> [usize; 5] {
        let synced = self.try_sync(folder, options, &Progress::default()).unwrap();
        [synced.added, synced.updated, synced.renamed, synced.removed, synced.unchanged]
    }

    fn sync(&self, folder: &str) -> [usize; 5] {
        self.sync_with(folder, &SyncOptions::default())
    }

    fn ids(&self) -> Vec<String> {
        let mut ids = self.texts.index().ids().unwrap();
        ids.sort();
        ids
    }

    /// Each text, put together from its passages, which must be where they say in their files.
    fn contents(&self) -> BTreeMap<String, String> {
        let query = self.texts.encode_query("cat").unwrap();
        let mut hits = self.texts.search(&query, &SearchOptions::top(999), Per::Passage).unwrap();
        hits.sort_by_key(|hit| hit.passage);
        let mut texts = BTreeMap::<String, Vec<String>>::new();
        for hit in hits {
            let place = self.texts.marks(&query, &hit).unwrap().location.unwrap();
            assert_eq!(fs::read(place.path).unwrap()[place.passage], *hit.text.as_bytes());
            texts.entry(hit.id).or_default().push(hit.text);
        }
        texts.into_iter().map(|(id, passages)| (id, passages.join(" "))).collect()
    }
}

fn short_passages() -> SyncOptions {
    let mut options = SyncOptions::default();
    options.passage_tokens = Some(12);
    options
}

#[test]
fn only_new_and_edited_files_are_encoded() {
    let desk = Desk::new(&[("a/long.md", LONG), ("a/x.rs", "Tea."), ("a/y", "Snow."), ("a/z.txt", "Rain.")]);
    assert_eq!(desk.sync_with("a", &short_passages()), [4, 0, 0, 0, 0]);
    desk.write("a/z.txt", "Rain.");
    assert_eq!(desk.sync("a"), [0, 0, 0, 0, 4]);

    desk.rename("a/long.md", "a/swap");
    desk.rename("a/x.rs", "a/long.md");
    desk.rename("a/swap", "a/x.rs");
    desk.rename("a/y", "a/w");
    fs::remove_file(desk.path("a/z.txt")).unwrap();
    assert_eq!(desk.sync("a"), [0, 0, 3, 1, 0]);
    assert_eq!(desk.contents()["x.rs"], LONG);
    let filter = Filter::parse("_text_id = 'x.rs'", &[]).unwrap();
    assert_eq!(
        find(&desk.texts, "cat", SearchOptions { filter: Some(&filter), ..SearchOptions::top(9) }, Per::Passage).len(),
        4
    );

    desk.rename("a", "moved");
    desk.write("moved/w", "Water.");
    assert_eq!(desk.sync("moved"), [0, 1, 2, 0, 0]);
    assert_eq!(Vec::from_iter(desk.contents().into_values()), ["Tea.", "Water.", LONG]);
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let desk = Desk::new(&[("a/x", "Snow.")]);
    let modified = desk.path("a/x").metadata().unwrap().modified().unwrap();
    // Until then the file is too fresh for its times to be trusted at all.
    std::thread::sleep(Duration::from_millis(80));
    desk.sync("a");
    desk.write("a/x", "Rain.");
    fs::File::options().write(true).open(desk.path("a/x")).unwrap().set_modified(modified).unwrap();
    std::thread::sleep(Duration::from_millis(80));
    assert_eq!(desk.sync("a"), [0, 1, 0, 0, 0]);
}

#[test]
fn other_texts_are_never_touched() {
    let desk = Desk::new(&[("a/README.md", "Tea."), ("b/README.md", "Snow."), ("b/own", "Rain."), ("b/c/x", "Cat.")]);
    desk.texts.add([Text::new("own", "The moon.")], Length::Split, &Progress::default()).unwrap();
    let changes = [desk.sync("a"), desk.sync("b"), desk.sync("b/c"), desk.sync("a")];
    assert_eq!(changes, [[1, 0, 0, 0, 0], [3, 0, 0, 0, 0], [0, 0, 0, 0, 1], [0, 0, 0, 0, 1]]);
    assert_eq!(desk.ids(), ["README.md", "b/README.md", "b/own", "c/x", "own"]);

    fs::remove_dir_all(desk.path("b")).unwrap();
    for missing in ["b", "a/README.md"] {
        assert!(matches!(desk.try_sync(missing, &SyncOptions::default(), &Progress::default()), Err(Error::Io { .. })));
    }
    fs::remove_file(desk.path("a/README.md")).unwrap();
    assert_eq!(desk.sync("a"), [0, 0, 0, 1, 0]);
    assert_eq!(desk.ids(), ["b/README.md", "b/own", "c/x", "own"]);
}

#[test]
fn what_is_left_out_is_named_and_leaves() {
    let files = ["a/src/x.rs", "a/src/y.md", "a/target/z", "a/.env", "a/w.md"];
    let desk = Desk::new(&files.map(|name| (name, name)));
    desk.write("a/.gitignore", "target/");
    desk.write("a/latin", b"caf\xe9");
    desk.write("a/png", b"\x89PNG\0");
    desk.write("a/large", LONG);
    let mut options = SyncOptions::default();
    options.selection.max_file_bytes = 50;
    let skipped = desk.try_sync("a", &options, &Progress::default()).unwrap().skipped;
    let skipped: Vec<_> = skipped.iter().map(|one| (one.path.to_str().unwrap(), one.reason)).collect();
    let [env, gitignore, target] = [".env", ".gitignore", "target"].map(|name| (name, Reason::Ignored));
    let odd = [("large", Reason::TooLarge), ("latin", Reason::NotUtf8), ("png", Reason::Binary)];
    assert_eq!(skipped, [&[env, gitignore][..], &odd, &[target]].concat());
    assert_eq!(desk.ids(), ["src/x.rs", "src/y.md", "w.md"]);

    options.selection.include = vec!["src/".into(), "z".into()];
    options.selection.exclude = vec!["*.md".into()];
    assert_eq!(desk.sync_with("a", &options), [0, 0, 0, 2, 1]);
    desk.write("a/src/x.rs", b"\0");
    assert_eq!(desk.sync_with("a", &options), [0, 0, 0, 1, 0]);
}

#[test]
#[cfg(unix)]
fn a_linked_folder_that_is_out_of_reach_keeps_its_texts() {
    let desk = Desk::new(&[("drive/x", "Tea.")]);
    std::os::unix::fs::symlink(desk.path("drive"), desk.path("a/link")).unwrap();
    std::os::unix::fs::symlink(desk.path("a"), desk.path("a/loop")).unwrap();
    assert_eq!(desk.sync("a"), [0; 5]);
    let mut options = SyncOptions::default();
    options.selection.follow_links = true;
    assert_eq!(desk.sync_with("a", &options), [1, 0, 0, 0, 0]);
    desk.rename("drive", "unplugged");
    let skipped = desk.try_sync("a", &options, &Progress::default()).unwrap().skipped;
    assert_eq!(skipped.iter().map(|one| one.reason).collect::<Vec<_>>(), [Reason::BrokenLink; 2]);
    assert_eq!(desk.ids(), ["link/x"]);
}

#[test]
fn the_empty_folder_of_a_drive_that_is_gone_is_an_error() {
    let desk = Desk::new(&[("a/x", "Tea.")]);
    desk.sync("a");
    let index = desk.texts.index();
    let mut fields = index.get("x").unwrap().unwrap().metadata.unwrap();
    fields["_text_file"]["version"]["device"] = u64::MAX.into();
    let mut writer = index.writer(Progress::default()).unwrap();
    writer.set_metadata("x", Some(&fields)).unwrap();
    writer.commit().unwrap();
    fs::remove_file(desk.path("a/x")).unwrap();
    let error = desk.try_sync("a", &SyncOptions::default(), &Progress::default()).unwrap_err();
    assert!(error.to_string().contains("is its drive mounted?") && desk.ids() == ["x"]);
}

#[test]
fn a_text_with_no_record_of_its_file_is_taken_over_if_it_is_that_file() {
    let desk = Desk::new(&[("a/x", "Tea.\r\nSnow.\r\n")]);
    desk.texts.add([Text::new("x", "Tea.\nSnow.")], Length::Split, &Progress::default()).unwrap();
    desk.sync("a");
    assert_eq!(desk.ids(), ["x"]);
}

#[test]
fn a_run_that_is_stopped_keeps_whole_files() {
    let desk = Desk::new(&[]);
    (0..6).for_each(|number| desk.write(&format!("a/{number}"), format!("{number} {}", LONG.repeat(120))));
    let index = desk.texts.index().clone();
    let slow_until_saved = Progress::new(move |stage, _, _| {
        std::thread::sleep(Duration::from_millis(if stage == Stage::Embedding { 200 } else { 0 }));
        index.is_empty().unwrap()
    });
    assert!(matches!(desk.try_sync("a", &SyncOptions::default(), &slow_until_saved), Err(Error::Cancelled)));
    let [added, _, _, _, kept] = desk.sync("a");
    assert!(kept > 0 && added > 0 && added + kept == 6, "{added} {kept}");
    assert!(desk.contents().values().all(|text| text.matches("Bread").count() == 120));
}

#[test]
fn offsets_and_lines_are_those_of_the_file() {
    let text = "\u{feff}\r\nCafé and tea.\r\n\r\nThe cat is on the tree.\r\nThe moon is on the water.\r\n";
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    for (bytes, word) in [(text.into(), b"moon".to_vec()), (utf16(text), utf16("moon"))] {
        let desk = Desk::new(&[]);
        desk.write("a/x", &bytes);
        desk.sync_with("a", &short_passages());
        let query = desk.texts.encode_query("moon").unwrap();
        let hit = &desk.texts.search(&query, &SearchOptions::top(1), Per::Text).unwrap()[0];
        let place = desk.texts.marks(&query, hit).unwrap().location.unwrap();
        assert_eq!((place.path, place.line, &bytes[place.highlights[0].clone()]), (desk.path("a/x"), 5, &word[..]));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Few names and few contents, so that files swap, replace and copy each other.
    #[test]
    fn after_any_changes_the_index_agrees_with_the_folder(
        states in prop::collection::vec(prop::collection::btree_map("[w-z]", 0..4usize, 0..5), 1..6),
    ) {
        let desk = Desk::new(&[]);
        for state in states {
            let text = |number: usize| ["Tea.", "The moon.", LONG, &LONG[26..]][number].to_owned();
            let files: BTreeMap<String, String> = state.into_iter().map(|(name, number)| (name, text(number))).collect();
            fs::read_dir(desk.path("a")).unwrap().for_each(|file| fs::remove_file(file.unwrap().path()).unwrap());
            files.iter().for_each(|(name, text)| desk.write(&format!("a/{name}"), text));
            desk.sync_with("a", &short_passages());
            prop_assert_eq!(desk.contents(), files);
        }
        desk.texts.index().check().unwrap();
    }
}
