use crate::shell::{Shell, point};

#[test]
fn recall_is_measured_tuned_and_plotted() {
    let shell = Shell::new();
    shell.generate(2500, 8);
    let originals = "--vectors vectors.npy --doclens doclens.txt --ids ids.txt";
    shell.ok(&format!("add index {originals}"));
    shell.ok(&format!("add raw {originals} --encoder f32"));
    assert!(shell.ok("info index").contains("95% interval"));

    let run = |line: &str| -> Vec<String> {
        let run = shell.ok(&format!("search {line} --queries queries.npy --format trec"));
        run.lines().map(|line| line.split(' ').take(3).collect::<Vec<_>>().join(" ")).collect()
    };
    let (truth, found) = (run("raw --exact"), run("index --ef 10"));
    let expected = found.iter().filter(|hit| truth.contains(hit)).count() as f64 / 200.0;
    let report = shell.json(&format!("eval index --queries queries.npy --ef 10 {originals} --plot plot.svg"));
    assert!(expected < 1.0 && (report["recall"]["recall"].as_f64().unwrap() - expected).abs() < 1e-6, "{report}");
    assert_eq!(report["recall"]["reference"], "exact");
    let points = report["points"].as_array().unwrap();
    let defaults: Vec<_> = points.iter().filter(|point| point["default"] == true).map(|point| &point["ef"]).collect();
    let info = shell.json("info index");
    assert_eq!((defaults, &report["index"]["bytes"]), (vec![&info["recall"][0]["ef"]], &info["bytes"]));
    assert!(points.len() > 3 && points.is_sorted_by_key(|point| point["ef"].as_u64().unwrap_or(u64::MAX)));
    assert!(points.iter().all(|point| point["latency_ms"]["p50"].as_f64() > Some(0.0)));
    assert!(std::fs::read_to_string(shell.path("plot.svg")).unwrap().contains("default, "));
    shell
        .fails("eval index --queries queries.npy --vectors vectors.npy --doclens doclens.txt", "0 of the index's 2500");

    assert!(shell.ok("tune index --queries queries.npy --target-recall 0.8").contains("your queries"));
    let info = shell.json("info index");
    assert!(info["target_recall"] == 0.8 && info["tuned"] == true && info["recall"][0]["queries"] == 20, "{info}");
    let diagnosis = shell.json("diagnose index");
    assert_eq!([&diagnosis["intrinsic_dim"], &diagnosis["reachable_nodes"], &diagnosis["duplicates"]], [8, 2500, 0]);
}

#[test]
fn labels_give_ndcg_mrr_and_success() {
    let shell = Shell::new();
    shell.lines("points.jsonl", [point("a", 3.0, 0.0), point("b", 2.0, 0.0), point("c", 1.0, 0.0)]);
    shell.lines("queries.jsonl", [point("east", 1.0, 0.0), point("west", -1.0, 0.0), point("unlabelled", 1.0, 1.0)]);
    shell.lines("trec.txt", ["east 0 b 1", "west 0 a 1"]);
    shell.lines("other.txt", ["north 0 b 1"]);
    shell.ok("add index --vectors points.jsonl");
    let report = shell.ok("eval index --queries queries.jsonl --qrels trec.txt -k 2");
    for expected in ["2 queries;", "0.3155 (exact search 0.3155)", "0.2500 (exact", "0.5000 (exact"] {
        assert!(report.contains(expected), "{report}");
    }
    shell.fails("eval index --queries queries.jsonl --qrels other.txt", "--query-ids");
}

#[test]
fn the_demo_measures_a_high_recall() {
    let report = Shell::new().ok("demo --documents 600");
    let mut words = report.split_whitespace().skip_while(|word| *word != "recall@10");
    assert!(words.nth(1).unwrap().parse::<f32>().unwrap() > 0.9 && report.contains("speed-up"), "{report}");
}
