//! Which field is the id or the text, and rows that share an id.

use super::*;

fn ids(lines: &str, options: &Options) -> Result<Vec<String>> {
    Ok(texts_with("c.jsonl", lines, options)?.into_iter().filter_map(|text| text.id).collect())
}

fn named(fields: &[&str]) -> Options {
    Options { id_fields: fields.iter().map(|field| field.to_string()).collect(), ..Options::default() }
}

#[test]
fn the_parts_of_a_document_keep_their_own_ids() {
    for (document, part) in [("docid", "pid"), ("doc_id", "chunk_id"), ("Document ID", "passageId"), ("doc_id", "id")] {
        let line = |id| json!({document: "d0", part: id, "passage": id}).to_string();
        let texts = texts_with("c.jsonl", [line("p0"), line("p1")].join("\n"), &Options::default()).unwrap();
        assert_eq!((texts[1].id.as_deref(), json!(texts[1].metadata)), (Some("p1"), json!({document: "d0"})));
    }
    let counted = "doc_id,chunk_id,text\nd0,0,a\nd0,1,b\nd1,0,c";
    assert_eq!(texts("c.csv", counted).unwrap(), [["d0#0", "a"], ["d0#1", "b"], ["d1#0", "c"]]);
    needs(texts("c.csv", "id,doc_id,text\n1,d,a\n,d,b"), Choice::IdField, "line 3: the id in \"id\" is empty");
}

#[test]
fn rows_that_share_an_id_but_differ_are_refused() {
    let first = r#"{"id": "a", "page": 1, "text": "x", "vectors": [1]}"#;
    for (from, to) in [("\"page\": 1", "\"page\": 2"), ("x\"", "y\""), ("[1]", "[2]")] {
        let lines = format!("{first}\n{first}\n{}", first.replace(from, to));
        needs(
            ids(&lines, &Options::default()),
            Choice::Repeats,
            "line 1 and line 3 differ, but both have the id \"a\"",
        );
        needs(read(&Folder::new().source("v.jsonl", &lines)), Choice::Repeats, "row 1 and row 3 differ");
        assert_eq!(ids(&lines, &Options { repeats: Repeats::Allow, ..Options::default() }).unwrap().len(), 3);
    }
    let folder = Folder::new();
    let listed = Source { ids: Some(folder.file("ids.txt", "a\na")), ..folder.source("v.jsonl", "[1]\n[2]") };
    needs(read(&listed), Choice::Repeats, "\"a\"");
}

#[test]
fn options_name_the_fields() {
    let line = r#"{"id": "a", "file": "f", "page": 1, "text": "x"}"#;
    assert_eq!(ids(line, &named(&["file"])).unwrap(), ["f"]);
    assert_eq!(ids(line, &named(&["file", "page"])).unwrap(), ["f#1"]);
    refused(ids(line, &named(&["File"])), "to come from \"File\"");

    let folder = Folder::new();
    let vectors = Source { options: named(&["sku"]), ..folder.source("v.jsonl", "[1]") };
    refused(read(&vectors), "to come from \"sku\"");
    let joined = Source { metadata: Some(folder.file("m.csv", "sku,n\n1.10,2")), ..vectors };
    assert_eq!(read(&joined).unwrap().ids.unwrap(), ["1.10"]);

    let table = "name\tabout\nx\t007";
    let options = Options { text_field: Some("about".into()), ..named(&["name"]) };
    assert_eq!(texts_with("c.tsv", table, &options).unwrap()[0].text, "007");
    needs(texts("c.csv", table), Choice::TextField, "only \"name\", \"about\"");
    needs(texts("c.tsv", "sku\tabout\nA1\ta cat"), Choice::TextField, "only \"sku\", \"about\"");
    needs(texts("c.csv", "body,content\na,b"), Choice::TextField, "any of \"body\", \"content\"");
}

#[test]
fn queries_have_their_own_usual_names() {
    let table = "doc_id,query_id,passage,question,asked\nd,q,because,why,01/01/2024";
    let queries = Options { role: Role::Queries, ..Options::default() };
    let query = texts_with("c.csv", table, &queries).unwrap().remove(0);
    assert_eq!((query.id.as_deref(), &*query.text), (Some("q"), "why"));
    assert_eq!(texts("c.csv", table).unwrap(), [["d", "because"]]);
}
