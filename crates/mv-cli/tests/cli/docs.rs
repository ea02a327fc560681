//! Runs the commands in the manual, with the tiny checkpoint in place of ColBERTv2.

use serde_json::json;

use crate::shell::{DIM, Shell};

fn run_examples(shell: &Shell, page: &str) {
    let blocks = page.split("```sh").skip(1).map(|rest| rest.split("```").next().unwrap());
    let commands: Vec<&str> = blocks.flat_map(|block| block.trim().lines()).collect();
    assert!(commands.len() > 2);
    for command in commands {
        // The test has no writer for integer arrays.
        let command = command.replace("colbert-ir/colbertv2.0", "MODEL").replace("doclens.npy", "doclens.txt");
        assert!(!shell.ok(command.strip_prefix("mvsearch ").unwrap()).is_empty());
    }
}

#[test]
fn the_command_line_page() {
    let shell = Shell::new();
    shell.generate(40, 3);
    shell.write("metadata.csv", "year,tag\n".to_owned() + &"2024,news\n".repeat(40));
    shell.lines("more.jsonl", [json!([vec![1; DIM]])]);
    shell.lines("qrels.tsv", ["q0\td0\t1"]);
    run_examples(&shell, include_str!("../../../../docs/cli.md"));
}

#[test]
fn the_text_search_page() {
    let shell = Shell::new();
    shell.lines("corpus.jsonl", [json!({"_id": "d", "title": "Trees", "text": "The leaves turn red.", "year": 2024})]);
    shell.lines("queries.jsonl", [json!({"_id": "q", "text": "red leaves"})]);
    shell.lines("qrels.tsv", ["q\td\t1"]);
    shell.write("notes/kitchen/bread.md", "Yeast and sugar.");
    run_examples(&shell, include_str!("../../../../docs/text-search.md"));
}

#[test]
fn the_sync_page() {
    let shell = Shell::new();
    shell.write("notes/kitchen/bread.md", "Yeast and sugar.");
    run_examples(&shell, include_str!("../../../../docs/sync.md"));
}

#[test]
fn the_keywords_page() {
    let shell = Shell::new();
    shell.generate(40, 3);
    shell.lines("pages.jsonl", vec![json!({"text": "The pump stops."}); 40]);
    run_examples(&shell, include_str!("../../../../docs/keywords.md"));
}
