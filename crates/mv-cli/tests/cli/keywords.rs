use serde_json::{Value, json};

use crate::shell::{Shell, point};

fn manuals() -> Shell {
    let shell = Shell::new();
    shell.lines("points.jsonl", [point("pump", 1.0, 0.0), point("valve", 0.0, 1.0), point("blank", -1.0, 0.0)]);
    shell.lines(
        "pages.csv",
        ["id,words,year", "valve,The valves leak.,2020", "pump,It stops with E4012.,2024", "blank,,"],
    );
    shell.lines("query.jsonl", [json!([[0, 1]])]);
    shell.ok("add index --vectors points.jsonl --metadata pages.csv --text-field words");
    shell
}

#[test]
fn ready_made_vectors_are_found_by_their_words() {
    let shell = manuals();
    assert!(shell.ok("search index --keywords e4012").contains("It stops with **E4012**."));
    let hits = shell.json("search index --keywords 'valve E4012' --filter 'year < 2024'")[0]["hits"].take();
    assert_eq!(hits.as_array().unwrap().len(), 1);
    assert_eq!(
        (&hits[0]["text"], &hits[0]["metadata"]),
        (&json!("The valves leak."), &json!({"name": "valve", "year": 2020}))
    );
    assert_eq!(shell.found("search index --queries query.jsonl --keywords E4012 -k 2"), ["pump", "valve"]);
    assert_eq!(shell.found("search index --queries query.jsonl --keywords E4012 --keyword-weight 0 -k 1"), ["valve"]);

    shell.fails("search index", "--keywords");
    shell.fails("search index --queries query.jsonl --hybrid", "text");
    shell.fails("search index --queries query.jsonl --keyword-weight 1", "without keywords");
    shell.fails("add index --vectors points.jsonl --text-field words", "\"pump\": it has no field \"words\"");
    shell.ok("add plain --vectors points.jsonl");
    assert!(shell.notes("search plain --keywords E4012").contains("--text-field"));
}

#[test]
fn a_map_has_a_line_for_each_query() {
    let shell = Shell::new();
    shell.lines("page.jsonl", [json!({"id": "page", "vectors": [[1, 0], [0, 0], [1, 0], [0, 2], [0, 0]]})]);
    shell.lines("queries.jsonl", [json!([[1, 0], [0, 1]]), json!([[1, 1]])]);
    shell.ok("add index --vectors page.jsonl --pool-factor 2");
    let printed = shell.ok("similarity-map index page --queries queries.jsonl");
    let maps: Vec<Value> =
        printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["map"].take()).collect();
    let first = json!([[1.0, 0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 0.0, 2.0, 0.0]]);
    assert_eq!(maps, [first, json!([[1.0, 0.0, 1.0, 2.0, 0.0]])]);
    shell.fails("similarity-map index other --queries queries.jsonl", "\"other\"");
}

#[test]
#[cfg(feature = "text")]
fn a_question_brings_its_own_keywords() {
    let shell = Shell::new();
    // The tiny model reads all unknown words alike.
    shell.lines("texts.tsv", ["a\tThe cat and ΩΦ.", "b\tThe cat and Ωψ."]);
    shell.lines("queries.tsv", ["p\tcat ωφ", "q\tcat ωψ"]);
    shell.lines("qrels.tsv", ["p\ta\t1", "q\tb\t1"]);
    shell.ok("add index --text texts.tsv --model MODEL");
    assert_eq!(shell.found("search index 'cat ωψ' --hybrid"), ["b", "a"]);
    let quality = shell.json("eval index --text-queries queries.tsv --qrels qrels.tsv --hybrid")["quality"].take();
    assert_eq!((&quality["search"]["mrr"], &quality["hybrid"]["mrr"]), (&json!(0.75), &json!(1.0)));
}
