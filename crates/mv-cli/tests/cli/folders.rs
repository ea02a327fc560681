//! Folders of files: adding, syncing, and what a search shows of them.

use std::fs;

use serde_json::json;

use crate::shell::{MODEL, Shell};

#[test]
fn two_folders_with_the_same_names_keep_both() {
    let shell = Shell::new();
    shell.write("a/README.md", "Tea.");
    shell.write("b/README.md", "The moon.");
    shell.write("c/README.md", "The cat.\nThe dog.");
    for (path, replaced) in [("a", 0), ("b", 0), ("c/README.md", 0), ("./b/", 1)] {
        assert!(
            shell.ok(&format!("add index --text {path} --model MODEL")).contains(&format!("({replaced} replaced)"))
        );
    }
    let mut ids = shell.found("search index moon");
    ids.sort();
    assert_eq!(ids, ["README.md", "b/README.md", "c/README.md"]);
    assert_eq!(shell.json("sync index b")["unchanged"], 1);
}

#[test]
#[cfg(unix)]
fn one_odd_file_is_named_and_the_rest_is_added() {
    let shell = Shell::new();
    shell.write("notes/good.md", "Tea.");
    shell.write("notes/latin.txt", b"caf\xe9");
    std::os::unix::fs::symlink("nowhere", shell.path("notes/dangling.md")).unwrap();
    let notes = shell.notes("add index --text notes --model MODEL");
    assert!(notes.contains("\"latin.txt\": not UTF-8") && notes.contains("\"dangling.md\": a broken link"), "{notes}");
    assert_eq!(shell.len("index"), 1);
}

#[test]
fn a_sync_with_nothing_to_encode_loads_no_model() {
    let shell = Shell::new();
    for file in fs::read_dir(MODEL).unwrap().map(Result::unwrap) {
        shell.write(&format!("model/{}", file.file_name().display()), fs::read(file.path()).unwrap());
    }
    shell.write("code/a.rs", "fn cat() {}");
    shell.write("code/b.rs", "fn dog() {}");
    shell.fails("sync code/index missing --model model", "missing");
    shell.fails("sync code/index code", "needs --model");
    let report = shell.ok("sync code/index code --model model");
    assert_eq!(report, "added 2, updated 0, renamed 0, removed 0, unchanged 0; the index holds 2 passages\n");

    shell.fails("sync code/index code --include '*.sr'", "no file in");
    shell.fails("sync code/index code/index", "the index's own folder");

    fs::remove_dir_all(shell.path("model")).unwrap();
    fs::rename(shell.path("code/a.rs"), shell.path("code/c.rs")).unwrap();
    let report = shell.json("sync code/index code --model model --exclude b.rs");
    let skipped = ["b.rs", "index"].map(|path| json!({"path": path, "reason": "ignored"}));
    assert_eq!([&report["renamed"], &report["removed"], &report["skipped"]], [&json!(1), &json!(1), &json!(skipped)]);
    shell.fails("sync code/index code", "no longer at");
}

#[test]
fn a_hit_shows_its_line_and_a_snippet() {
    let shell = Shell::new();
    let filler = "    The sun is on the water.\n".repeat(8);
    let text = format!("{filler}The Moon is\n\t  on the tree.\n{filler}");
    shell.write("notes/sky.md", &text);
    shell.ok("sync index notes --model MODEL --passage-tokens 200");
    let table = shell.ok("search index moon");
    let [_, place, snippet] = table.lines().collect::<Vec<_>>()[..] else { panic!("{table}") };
    assert!(place.ends_with("  notes/sky.md:9"), "{table}");
    assert!(snippet.trim().starts_with("…The **Moon** is on the tree. The sun") && snippet.ends_with('…'), "{table}");
    assert_eq!(shell.ok("search index moon --full").matches("sun").count(), 16);

    let hit = shell.json("search index moon")[0]["hits"][0].take();
    let moon = text.find("Moon").unwrap();
    let expected = json!([9, 4, text.len() - 1, [[moon, moon + 4]], {}]);
    assert_eq!(json!([hit["line"], hit["start"], hit["end"], hit["file_highlights"], hit["metadata"]]), expected);
}
