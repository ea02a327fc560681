use serde_json::json;

use crate::shell::{Shell, point};

#[test]
fn a_strict_filter_finds_the_best_of_the_few() {
    let shell = Shell::new();
    let document = |id: String, side: f32, step: usize| {
        let vectors: Vec<_> =
            (0..4).map(|row| [side - step as f32 * 0.02, (step * 7 + row) as f32 % 13.0 / 99.0]).collect();
        json!({"id": id, "vectors": vectors, "kind": if side < 0.0 { "it's rare" } else { "common" }})
    };
    let common = (0..5000).map(|at| document(format!("c{at}"), 1.0 + at as f32 * 1e-5, at % 9));
    shell.lines("all.jsonl", common.chain((0..20).map(|at| document(format!("r{at}"), -1.0, at))));
    shell.write("query.jsonl", "[[1, 0]]");
    shell.write("none.txt", "");
    shell.lines("some.txt", ["r3", "missing", "c1"]);
    shell.ok("add index --vectors all.jsonl --encoder f16");
    let find = |options: &str| shell.found(&format!("search index --queries query.jsonl {options}"));
    assert_eq!(
        find("--filter 'kind = ?' --param \"it's rare\""),
        (0..10).map(|at| format!("r{at}")).collect::<Vec<_>>()
    );
    assert!(find("--filter 'kind = ?' --param \"x' OR kind != 'x\"").is_empty());
    assert!(find("--subset none.txt").is_empty());
    assert_eq!(find("--subset some.txt"), ["c1", "r3"]);
    shell.fails("search index --queries query.jsonl --filter 'kind = = 1'", "column 8");
}

#[test]
fn weights_gamma_and_shapes_of_queries() {
    let shell = Shell::new();
    shell.write("one.jsonl", "[[1, 0], [0, 0.5]]");
    shell.npy("flat.npy", &[2, 2], &[1.0, 0.0, 0.0, 1.0]);
    shell.lines("lengths.txt", [1, 0, 1]);
    shell.ok("add index --vectors one.jsonl");
    let score =
        |options| shell.json(&format!("search index --queries flat.npy {options}"))[0]["hits"][0]["score"].take();
    assert_eq!([score("--exact"), score("--weights 2,4 --ef 5"), score("--gamma 2")], [1.5, 4.0, 0.75]);
    let ragged = shell.ok("search index --queries flat.npy --query-doclens lengths.txt --format trec");
    assert_eq!(ragged, "0 Q0 0 1 1 mvsearch\n2 Q0 0 1 0.5 mvsearch\n");
    assert!(shell.found("search index --queries flat.npy -k 0").is_empty());
    shell.fails("search index", "required");
}

#[test]
fn ids_stay_text() {
    let shell = Shell::new();
    let id = "a b\n\u{1b}[2J\u{9b}";
    shell.lines("odd.jsonl", [point(id, 1.0, 0.0)]);
    shell.write("query.jsonl", "[[1, 0]]");
    shell.ok("add index --vectors odd.jsonl");
    let table = shell.ok("search index --queries query.jsonl");
    assert_eq!(table.matches(char::is_control).collect::<String>(), "\n\n");
    assert_eq!(shell.found("search index --queries query.jsonl"), [id]);
    shell.fails("search index --queries query.jsonl --format trec", "white space");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let shell = Shell::new();
    shell.generate(500, 2);
    shell.ok("add index --vectors vectors.npy --doclens doclens.txt");
    for format in ["table", "json", "trec"] {
        let mut child =
            shell.command(&format!("search index --queries queries.npy -k 500 --format {format}")).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn a_search_that_cannot_find_anything_says_why() {
    let shell = Shell::new();
    shell.lines("points.jsonl", [point("a", 1.0, 0.0)]);
    shell.write("empty.jsonl", "");
    shell.write("ids.csv", "a,1");
    shell.ok("add index --vectors points.jsonl");
    shell.fails("search index --queries empty.jsonl", "empty.jsonl: there are no queries");
    shell.fails("search index points.jsonl", "a file needs --queries");
    let notes = shell.notes("search index --queries points.jsonl --subset ids.csv");
    assert!(notes.contains("none of the subset's ids, such as \"a,1\""));
}

#[test]
fn a_filter_that_cannot_match_says_why() {
    let shell = Shell::new();
    let fields = json!({"Year": 2024, "date": "2024-01-31", "typed": "31/01/2024", "by": {"author": "Ann"}, "a.b": 1});
    shell.lines("v.jsonl", [json!({"id": "a", "vectors": [1], "metadata": fields})]);
    shell.ok("add index --vectors v.jsonl");
    let notes = |filter: &str| shell.notes(&format!("search index --queries v.jsonl --filter \"{filter}\""));
    for (filter, cause) in [
        ("year > 1", "no document has the field \"year\"; did you mean \"Year\"?"),
        ("Year > 1 OR NOT (Yaer IS NULL)", "did you mean \"Year\"?"),
        ("author = 'Ann'", "did you mean \"by.author\"?"),
        ("a.b = 1", "put it in double quotes"),
        ("colour = 1", "some that they have are [\"Year\", "),
        ("date >= 2013", "\"date\" holds text such as '2024-01-31', so comparing it with a number cannot match"),
        ("Year IN ('2024')", "\"Year\" holds numbers such as 2024, so comparing it with text"),
        ("by.author = 'ann'", "but one is 'Ann'"),
        ("typed > '2024-02-01'", "as text, not as a date"),
        ("date < '01/02/2024'", "as text, not as a date"),
    ] {
        assert!(notes(filter).contains(cause), "{filter}: {}", notes(filter));
    }
    assert_eq!(notes("Year > 3000 AND date >= '2025' AND date < '2024-01-01' AND by.author = 'Bo' AND x IS NULL"), "");
}

#[test]
fn a_search_reports_its_work_and_a_spent_budget() {
    let shell = Shell::new();
    shell.lines("all.jsonl", (0..60).map(|at| json!({"id": at, "vectors": vec![[at, 1]; 200]})));
    shell.write("query.jsonl", json!(vec![[1, 0]; 100]).to_string());
    shell.ok("add index --vectors all.jsonl");
    assert!(shell.notes("search index --queries query.jsonl --report").contains(r#""outcome":"scanned""#));
    assert!(shell.notes("search index --queries query.jsonl --time-budget 0").contains("cut a search short"));
    shell.fails("search index --queries query.jsonl --time-budget=-1", "time budget");
}
