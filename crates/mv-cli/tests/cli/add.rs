use serde_json::json;

use crate::shell::{Shell, point};

#[test]
fn ids_and_metadata_survive_deletes_and_replacements() {
    let shell = Shell::new();
    shell.lines("first.jsonl", [point("a", 4.0, 0.0), point("b", 3.0, 0.0), point("c", 2.0, 0.0)]);
    shell.lines("second.jsonl", [point("d", 9.0, 0.0), point("b", 0.5, 0.0), point("d", 1.0, 0.0)]);
    shell.write("query.jsonl", "[[1, 0]]");
    shell.ok("add index --vectors first.jsonl");
    assert_eq!(shell.ok("delete index a a missing"), "deleted 1 (1 not found); the index holds 2\n");
    shell.fails("add index --vectors second.jsonl", "row 1 and row 3 differ, but both have the id \"d\"");
    let added = shell.ok("add index --vectors second.jsonl --keep-last");
    assert_eq!(added, "added 3 documents (2 replaced); the index holds 3\n");
    shell.ok("compact index");
    assert_eq!(shell.found("search index --queries query.jsonl"), ["c", "d", "b"]);
    assert_eq!(shell.json("search index --queries query.jsonl")[0]["hits"][0]["metadata"], json!({"name": "c"}));
}

#[test]
fn numbered_documents_never_replace_earlier_ones() {
    let shell = Shell::new();
    shell.write("two.jsonl", "[[1, 0]]\n[[0, 1]]");
    shell.ok("add index --vectors two.jsonl");
    shell.ok("delete index 0");
    shell.fails("add index --vectors two.jsonl", "--first-id 2");
    assert_eq!(shell.len("index"), 1);
    shell.ok("add index --vectors two.jsonl --first-id 2");
    assert_eq!(shell.len("index"), 3);
}

#[test]
fn a_failed_first_add_binds_nothing_and_a_later_one_changes_nothing() {
    let shell = Shell::new();
    shell.npy("nan.npy", &[2, 1, 3], &[1.0, 0.0, 0.0, f32::NAN, 0.0, 0.0]);
    shell.lines("ids.txt", ["good", "bad"]);
    shell.lines("plane.jsonl", [point("a", 1.0, 0.0)]);
    shell.fails("add index --vectors nan.npy --ids ids.txt --metric l2", "\"bad\": vector 0 holds NaN");
    assert!(!shell.path("index").exists());
    shell.ok("add index --vectors plane.jsonl --metric cosine --seed 3");
    shell.ok("add index --vectors plane.jsonl --metric cosine --target-recall 0.95");
    for flag in ["metric dot", "mode symmetric", "preset compact", "encoder sq8", "target-recall 0.5", "seed 4"] {
        shell.fails(&format!("add index --vectors plane.jsonl --{flag}"), &format!("--{flag} conflicts"));
    }
    shell.fails("add index --vectors nan.npy", "dimension 3, but the index has dimension 2");
    assert_eq!(shell.len("index"), 1);
    shell.fails("add . --vectors plane.jsonl", "not an empty folder");
    shell.fails("search nowhere --queries plane.jsonl", "there is no index");
}

#[test]
fn zero_rows_are_padding_except_under_l2() {
    let shell = Shell::new();
    shell.npy("padded.npy", &[2, 2, 2], &[0.0, 0.0, -1.0, 0.0, -0.6, 0.8, 0.0, 0.0]);
    shell.lines("doclens.txt", [1, 1]);
    shell.write("query.jsonl", "[[1, 0]]");
    shell.ok("add dot --vectors padded.npy");
    let run = shell.ok("search dot --queries query.jsonl --format trec");
    assert_eq!(run, "0 Q0 1 1 -0.6 mvsearch\n0 Q0 0 2 -1 mvsearch\n");
    shell.fails("add l2 --vectors padded.npy --metric l2", "give the doclens");
    shell.ok("add l2 --vectors padded.npy --metric l2 --doclens doclens.txt");
    assert_eq!(shell.json("search l2 --queries query.jsonl")[0]["hits"][1]["score"], -4.0);
    shell.fails("search l2 --queries padded.npy", "give the doclens");
}

#[test]
fn an_ambiguous_file_names_the_option_that_settles_it() {
    let shell = Shell::new();
    shell.lines("v.jsonl", [json!({"sku": "x", "a": [[1, 0], [1, 0], [0, 1], [0, 1]], "b": [1]})]);
    shell.write("m.csv", "day;price\n01/02/2024;1,234");
    let mut line = "add index --vectors v.jsonl --metadata m.csv --id-field sku --pool-factor 2".to_owned();
    for (option, value) in [("--date-order", "dmy"), ("--decimal-mark", "comma"), ("--vector-field", "a")] {
        shell.fails(&line, option);
        line += &format!(" {option} {value}");
    }
    shell.ok(&line);
    shell.fails("search index --queries v.jsonl", "--query-vector-field");
    let hit = shell.json("search index --queries v.jsonl --query-key a")[0]["hits"][0].take();
    assert_eq!((&hit["id"], &hit["metadata"]), (&json!("x"), &json!({"day": "2024-02-01", "price": 1.234, "b": [1]})));
    assert_eq!(shell.json("info index")["vectors"], 2);
}
