use crate::shell::Shell;

#[test]
#[cfg(not(feature = "text"))]
fn a_build_without_text_names_the_feature() {
    Shell::new().fails("add index --text notes --model MODEL", "the feature `text`");
}

#[test]
#[cfg(feature = "text")]
fn texts_are_split_marked_judged_and_removed_whole() {
    let shell = Shell::new();
    shell.write(
        "notes/pets.md",
        "The cat and the dog play.\n\nThe cat is on the tree.\n\nThe cat is in the \u{1b}water.",
    );
    shell.write("notes/sky.txt", "The Moon and the sun.");
    shell.fails("add index --text notes", "needs --model");
    shell.fails("add index --text notes --model MODEL --truncate 2", "outside this model's range");
    let added = shell.ok("add index --text notes --model MODEL --passage-tokens 12");
    assert_eq!(added, "added 2 texts as 4 passages (0 replaced); the index holds 4\n");
    assert!(shell.ok("search index moon").contains("The **Moon** and the sun."));
    let highlights =
        shell.json("search index moon --filter '_text_id = ?' --param sky.txt")[0]["hits"][0]["highlights"].take();
    assert_eq!(highlights, serde_json::json!([[4, 8]]));
    assert!(shell.ok("search index water").contains("notes/pets.md:5"));
    assert!(!shell.ok("search index water").contains('\u{1b}'));
    assert_eq!(shell.found("search index cat -k 2"), ["pets.md", "pets.md"]);
    assert_eq!(shell.found("search index cat -k 2 --per-text"), ["pets.md", "sky.txt"]);

    shell.lines("queries.tsv", ["q1\tcat", "q2\tmoon"]);
    shell.lines("qrels.tsv", ["q1\tsky.txt\t1", "q2\tsky.txt\t1"]);
    assert_eq!(shell.ok("search index --text-queries queries.tsv --format trec").lines().count(), 4);
    assert_eq!(shell.json("eval index --text-queries queries.tsv --qrels qrels.tsv")["quality"]["search"]["mrr"], 0.5);
    shell.fails("search index --queries queries.tsv", "--text-queries");

    shell.ok("delete index pets.md");
    assert_eq!(shell.len("index"), 1);
    assert!(shell.ok("add index --text notes --truncate 10").contains("2 passages (1 replaced, 1 cut at 10 tokens)"));
    shell.write("empty.jsonl", "");
    shell.fails("add index --text empty.jsonl", "no texts");
    shell.lines("lines.txt", ["tea", "coffee"]);
    shell.ok("add index --text lines.txt");
    shell.fails("add index --text lines.txt", "--first-id 2");
    shell.fails("add index --text lines.txt --ids lines.txt", "--ids");
}

#[test]
#[cfg(feature = "text")]
fn encoded_and_reranked_texts_agree_with_an_index_of_them() {
    let shell = Shell::new();
    shell.lines("texts.tsv", ["pets\tThe cat and the dog.", "夜空\tThe moon and the sun."]);
    shell.lines("queries.tsv", ["q\tmoon"]);
    assert!(shell.ok("encode --model MODEL --text texts.tsv -o texts.npz").starts_with("wrote 2 texts as 16 vectors"));
    shell.write("queries.jsonl", shell.ok("encode --model MODEL --text-queries queries.tsv"));
    shell.ok("add vectors --vectors texts.npz --encoder f32");
    let searched = shell.json("search vectors --queries queries.jsonl")[0].take();
    let ranked = shell.json("rerank moon --model MODEL --text texts.tsv -k 1")[0]["hits"].take();
    assert_eq!((&searched["query"], &ranked[0]["id"]), (&"q".into(), &"夜空".into()));
    assert_eq!(ranked.as_array().unwrap().len(), 1);
    assert!((searched["hits"][0]["score"].as_f64().unwrap() - ranked[0]["score"].as_f64().unwrap()).abs() < 1e-4);
    assert_eq!(shell.found("search vectors moon --model MODEL --precision f32 -k 1"), ["夜空"]);
    shell.fails("encode --model MODEL --text texts.tsv -o texts.tsv", "must be an .npz");
}
