//! Counting, listing, getting, updating and deleting by filter; groups and pages.

use serde_json::json;

use crate::shell::{Shell, point};

/// The index of a to e, which score from 5 down to 1 for `query.jsonl`.
fn five() -> Shell {
    let shell = Shell::new();
    shell.lines(
        "points.jsonl",
        ["a", "b", "c", "d", "e"].iter().zip(0u8..).map(|(id, at)| point(id, 5.1 - f32::from(at), 0.0)),
    );
    shell.lines("query.jsonl", [point("q", 1.0, 0.0)]);
    shell.ok("add index --vectors points.jsonl");
    shell
}

#[test]
fn a_filter_counts_lists_updates_and_deletes() {
    let shell = five();
    let updated = shell.ok(r#"update index --filter "name BETWEEN 'b' AND ?" --param d --set year=2024 --set tag=a=b"#);
    assert_eq!(updated, "updated 3; the index holds 5\n");
    assert_eq!(
        shell.ok("update index b missing --unset name --unset tag"),
        "updated 1 (1 not found); the index holds 5\n"
    );
    assert_eq!(shell.ok("count index --filter 'year = 2024'") + &shell.ok("count index"), "3\n5\n");
    assert_eq!(shell.ok("list index --after a --limit 1"), "b  {\"year\":2024}\n");
    assert_eq!(shell.ok(r#"list index --filter "tag ILIKE 'A=%'" --format ids"#), "c\nd\n");
    assert_eq!(shell.json("list index --filter FALSE"), json!([]));
    assert_eq!(shell.json("list index --limit 2"), shell.json("get index a b"));
    assert_eq!(
        shell.json("get index b --vectors"),
        json!([{"id": "b", "metadata": {"year": 2024}, "vectors": [[4.1, 0.0]]}])
    );
    shell.fails("get index a missing", "\"missing\"");
    assert!(shell.notes("count index --filter 'yaer = 1'").contains("did you mean \"year\""));

    shell.write("none.txt", "");
    assert_eq!(shell.ok("delete index --ids none.txt --filter TRUE"), "deleted 0 (0 not found); the index holds 5\n");
    assert_eq!(shell.ok("delete index --filter 'year IS NULL'"), "deleted 2; the index holds 3\n");
    for (line, cause) in [
        ("delete index", "required"),
        ("update index --set year=1", "required"),
        ("update index b", "--set"),
        ("update index b --set year", "KEY=VALUE"),
        ("delete index --filter ''", "field name"),
    ] {
        shell.fails(line, cause);
    }
    assert_eq!(shell.len("index"), 3);
}

#[test]
fn a_printed_hit_leads_to_the_next_page() {
    let shell = five();
    shell.ok("update index a b d --set thread=1");
    let search = "search index --queries query.jsonl -k 2 --group-by thread";
    assert_eq!(shell.found(search), ["a", "c"]);
    assert_eq!(shell.found(&format!("{search} --after '{}'", shell.json(search)[0]["hits"][1])), ["e"]);
    shell.fails(&format!("{search} --after c"), "its score");
    shell.fails(r#"search index --queries points.jsonl --after '{"id": "a", "score": 1}'"#, "5 queries");
    assert!(shell.notes("search index --queries query.jsonl --group-by threads").contains("not grouped"));
}

#[test]
fn similar_documents_leave_out_the_given_one() {
    let shell = five();
    assert_eq!(shell.found(r#"similar index b -k 2 --filter "name != 'c'""#), ["a", "d"]);
    assert_eq!(shell.json("similar index a e")[1]["query"], "e");
    shell.fails("similar index missing", "\"missing\"");
}
