//! The benchmarks' files, laid out as they are published, from `add` to `eval`.

use serde_json::{Value, json};

use crate::shell::Shell;

/// The word is repeated because the tiny model fills a short query with noise.
fn question(id: usize, word: &str) -> String {
    format!("{id}\t{}", format!("{word} ").repeat(30))
}

/// Requires a perfect figure on this many queries, and returns the report.
fn run(shell: &Shell, [corpus, queries, qrels]: [&str; 3], labelled: usize) -> Value {
    shell.ok(&format!("add {corpus}.index --text {corpus} --model MODEL --truncate 300"));
    let report = shell.json(&format!("eval {corpus}.index --text-queries {queries} --qrels {qrels} -k 1"));
    let perfect = json!({"ndcg": 1.0, "mrr": 1.0, "success": 1.0, "queries": labelled});
    assert_eq!([&report["quality"]["search"], &report["quality"]["exact"]], [&perfect; 2], "{corpus}");
    report
}

#[test]
fn beir() {
    let shell = Shell::new();
    let record = |(id, text): (&str, &str)| json!({"_id": id, "title": "", "text": text, "metadata": {}});
    let long = "moon ".repeat(600);
    let corpus = [("own", "cat dog tree"), ("answer", "cat dog"), ("\"Big\" Al", "moon"), ("empty", "")];
    shell.lines("corpus.jsonl", corpus.map(record));
    shell.lines("queries.jsonl", [("train", "tea"), ("own", "cat dog tree"), ("long", &long)].map(record));
    shell.write("qrels/test.tsv", "query-id\tcorpus-id\tscore\r\nown\tanswer\t1\r\nlong\t\"\"\"Big\"\" Al\"\t1\r\n");
    let report = run(&shell, ["corpus.jsonl", "queries.jsonl", "qrels/test.tsv"], 2);
    assert!(report["encode_ms"]["p50"].as_f64() > Some(0.0) && report["recall"]["queries"] == 2, "{report}");
    let notes = shell.notes("eval corpus.jsonl.index --text-queries queries.jsonl --qrels qrels/test.tsv");
    assert!(
        notes.contains("1 of 2 queries had to be cut") && notes.contains("1 hit with the query's own id"),
        "{notes}"
    );
}

#[test]
fn lotte() {
    let shell = Shell::new();
    shell.lines("collection.tsv", ["0\t\"The moon", "1\tThe tea", "2\tA 12\" cat"]);
    shell.lines("questions.search.tsv", [question(0, "moon"), question(1, "cat")]);
    let answers = [json!({"qid": 0, "query": "moon", "answer_pids": [0]}), json!({"qid": 1, "answer_pids": [2, 1]})];
    shell.lines("qas.search.jsonl", answers);
    run(&shell, ["collection.tsv", "questions.search.tsv", "qas.search.jsonl"], 2);
}

#[test]
fn ms_marco() {
    let shell = Shell::new();
    shell.lines("queries.dev.tsv", [question(1, "moon"), question(2, "tea")]);
    shell.lines("collection.tsv", ["0\t\"Tea\" is water", "1\tThe moon"]);
    shell.lines("qrels.dev.small.tsv", ["1\t0\t1\t1"]);
    run(&shell, ["collection.tsv", "queries.dev.tsv", "qrels.dev.small.tsv"], 1);

    shell.lines("msmarco-docs.tsv", ["D1\thttp://a.example\tSky\tThe moon", "D2\thttp://b.example\t.\tTea"]);
    shell.lines("msmarco-docdev-qrels.tsv", ["1 0 D1 1", "2 0 D2 1"]);
    run(&shell, ["msmarco-docs.tsv", "queries.dev.tsv", "msmarco-docdev-qrels.tsv"], 2);

    let passage = |(id, text)| json!({"pid": id, "passage": text, "spans": "(0,3)", "docid": "msmarco_doc_00_0"});
    shell.lines("msmarco_passage_00", [("passage_00_0", "The moon"), ("passage_00_9", "Tea")].map(passage));
    shell.lines("passv2_dev_qrels.tsv", ["1\t0\tpassage_00_0\t1", "2\t0\tpassage_00_9\t1"]);
    run(&shell, ["msmarco_passage_00", "queries.dev.tsv", "passv2_dev_qrels.tsv"], 2);
}
