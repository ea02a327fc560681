use super::*;

/// The same text as different editors save it.
fn saved_forms(text: &str) -> [Vec<u8>; 5] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spaced = format!("\n{}\n\n", text.replace('\n', "\n\n"));
    [text.into(), spaced.into(), text.replace('\n', "\r").into(), windows.into(), utf16]
}

fn texts(path: PathBuf) -> Result<Vec<(String, String, String)>> {
    read_texts(&path)?.map(|text| text.map(|text| (text.id, text.title, text.text))).collect()
}

fn with_metadata(name: &str, bytes: impl AsRef<[u8]>, ids: Option<&[u8]>) -> Result<Batch> {
    let folder = Folder::new();
    let (metadata, ids) = (Some(folder.file(name, bytes)), ids.map(|ids| folder.file("ids.txt", ids)));
    read(&Source { metadata, ids, ..folder.source("v.jsonl", "[1]\n[2]") })
}

#[test]
fn json_lines_carry_ids_and_metadata() {
    let lines = [
        r#"{"id": 7, "vectors": [], "metadata": {"a": 1}, "pages": [1]}"#,
        r#"{"_id": "x", "vectors": [[1, 2], [3, 4e0]]}"#,
        r#"{"id": "y", "vectors": [5, 6]}"#,
    ];
    let expected = Batch {
        ids: Some(["7", "x", "y"].map(String::from).into()),
        vectors: counting(6),
        doclens: vec![0, 2, 1],
        dim: 2,
        metadata: Some(vec![json!({"a": 1, "pages": [1]}), json!({}), json!({})]),
    };
    for bytes in saved_forms(&lines.join("\n")) {
        assert_eq!(read(&Folder::new().source("v.jsonl", bytes)).unwrap(), expected);
    }
}

#[test]
fn bad_json_lines_name_the_line() {
    for (text, cause) in [
        ("[1, 2]\n\n[[1, 2], [3]]", "v.jsonl: line 3: a vector has 1 dimensions, but earlier ones have 2"),
        ("[1]\n[1, NaN]", "line 2: expected one document's vectors"),
        ("[1]\r\n\r[1, 2]", "line 3: a vector has 2"),
        ("{\"v\": [1]}\n{\"pages\": [1]}", "line 2: found no vectors named \"v\""),
        ("{\"v\": [1], \"id\": 1}\n{\"v\": [1]}", "document 2 has no id"),
    ] {
        refused(read(&Folder::new().source("v.jsonl", text)), cause);
    }
}

#[test]
fn csv_columns_have_one_type_and_join_by_id() {
    let csv =
        "id,zip,n,ok,big,note\n12,12,NA,TRUE,1,\"a \"\"b\"\"\"\n007,007,1.5,false,99999999999999999999,\n9,1,2,,1,x\n";
    let expected = [
        json!({"zip": "007", "n": 1.5, "ok": false, "big": "99999999999999999999"}),
        json!({"zip": "12", "ok": true, "big": "1", "note": "a \"b\""}),
    ];
    for separator in [",", ";", "\t", "|"] {
        for (csv, ids) in saved_forms(&csv.replace(',', separator)).iter().zip(saved_forms("007\n12\n")) {
            assert_eq!(with_metadata("m.csv", csv, Some(&ids)).unwrap().metadata.unwrap(), expected);
        }
    }
}

#[test]
fn metadata_joins_by_position_and_can_supply_ids() {
    let batch = with_metadata("m.jsonl", "{\"id\": \"b\"}\n{\"id\": \"a\", \"n\": 1}", None).unwrap();
    assert_eq!(batch.ids.unwrap(), ["b", "a"]);
    assert_eq!(batch.metadata.unwrap(), [json!({}), json!({"n": 1})]);
}

#[test]
fn mismatches_name_both_sides() {
    for (csv, ids, cause) in [
        ("n\n1", "a\nb", "m.csv: 1 rows of metadata, but"),
        ("n\n1\n2\n3", "a\nb", "v.jsonl has 2 documents"),
        ("n\n1\n2", "a", "ids.txt: 1 ids, but"),
        ("n\n1\n2", "a\nb\nc", "3 ids"),
        ("id\na\nc", "a\nb", "none of the 2 rows has the id \"b\""),
        ("id\na\na", "a\nb", "rows 1 and 2 both have"),
        ("a,b\n1,2\n3", "a\nb", "line 3: 1 cells, but the header has 2"),
        ("Report,\n,\nid,n\na,1", "a\nb", "line 3: column 2 has a value, but no name in the header; the header must"),
        ("Report\nid,n\na,1", "a\nb", "remove any title"),
        ("a\n1\n\"1,234.5\"", "a\nb", "ambiguous"),
        ("a;b\n1;2\n3;1,234", "a\nb", "line 3: \"1,234\" in column \"b\" is ambiguous"),
    ] {
        refused(with_metadata("m.csv", csv, Some(ids.as_bytes())), cause);
    }
}

#[test]
fn text_formats_agree() {
    let expected = [("0", "", "\"é"), ("1", "", "2")].map(|(id, title, text)| (id.into(), title.into(), text.into()));
    for (name, text) in [
        ("c.jsonl", "{\"_id\": \"0\", \"title\": \"\", \"text\": \"\\\"é\"}\n{\"_id\": 1, \"text\": \"2\"}"),
        ("c.tsv", "0\t\"é\n1\t2"),
        ("c.tsv", "id\ttext\ttitle\n0\t\"\"\"é\"\t\n1\t2\t"),
        ("c.csv", "text\n\"\"\"é\"\n2"),
        ("c.tsv", "\"0\"\t\"\"\"é\"\n\"1\"\t\"2\""),
        ("c.txt", "\"é\n2"),
    ] {
        for bytes in saved_forms(text) {
            assert_eq!(texts(Folder::new().file(name, bytes)).unwrap(), expected, "{text}");
        }
    }
    refused(texts(Folder::new().file("c.tsv", b"1\ta\n2\t\xe9")), "c.tsv: line 2: not UTF-8");
    refused(texts(Folder::new().file("c.tsv", "id\ttext\n1\t\"a\n2\tb")), "line 2: a cell opens a quote");
    refused(texts(Folder::new().file("c.csv", "id,text\n1,\"a\n2,b")), "line 2: a cell opens a quote");
}

#[test]
fn a_title_row_or_swapped_columns_are_named() {
    for (name, text, cause) in [
        ("c.tsv", "Report\t\n\t\n1\ta", "line 1: \"Report\" has no text beside it"),
        ("c.tsv", "Report\t2024\nid\ttext\n1\ta", "line 2: this looks like a header"),
        ("c.tsv", "a cat\td1", "line 1: \"a cat\" looks like a text"),
        ("c.csv", "Report,\nid,text\n1,a", "remove any title"),
    ] {
        refused(texts(Folder::new().file(name, text)), cause);
    }
    assert_eq!(texts(Folder::new().file("c.tsv", "1\ta\n2\t")).unwrap().len(), 2);
    assert_eq!(texts(Folder::new().file("c.csv", "\n")).unwrap(), []);
    refused(texts(Folder::new().file("c.jsonl.gz", b"\x1f\x8b")), "unknown format");
}

#[test]
fn folders_give_one_text_per_file() {
    let folder = Folder::new();
    for name in ["b.txt", "a/c.md", ".git/d.txt", "e.png"] {
        folder.file(name, "\u{feff}x\r\ny\r\n");
    }
    let expected = ["a/c.md", "b.txt"].map(|id| (id.into(), String::new(), "x\ny".into()));
    assert_eq!(texts(folder.0.path().into()).unwrap(), expected);
}

#[test]
fn qrels_formats_agree() {
    let qrels = |bytes: &[u8]| read_qrels(&Folder::new().file("qrels", bytes));
    for text in ["query-id\tcorpus-id\tscore\nq\t007\t2\nq\ta,b\t0", "q 0 007  2\nq\tQ0 a,b 0", "q;007;2\nq;a,b;0"] {
        for bytes in saved_forms(text) {
            assert_eq!(json!(qrels(&bytes).unwrap()), json!({"q": {"007": 2, "a,b": 0}}), "{text}");
        }
    }
    refused(qrels(b"q d 1\nq e high"), "line 2: the grade \"high\"");
    refused(qrels(b"q\td\tabout 1"), "the grade \"about 1\"");
    refused(qrels(b"q d 1\nq d 2"), "both 1 and 2");
}
