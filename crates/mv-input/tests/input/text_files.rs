use std::io::Read;

use super::*;

pub fn with_metadata(name: &str, bytes: impl AsRef<[u8]>, ids: Option<&[u8]>) -> Result<Batch> {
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
        ("a;b\n1;2\n3;1,234", "a\nb", "line 3: \"1,234\" in column \"b\" is ambiguous"),
    ] {
        refused(with_metadata("m.csv", csv, Some(ids.as_bytes())), cause);
    }
}

#[test]
fn text_formats_agree() {
    for (name, text) in [
        ("c.jsonl", "{\"_id\": \"0\", \"title\": \"\", \"text\": \"\\\"é\"}\n{\"_id\": 1, \"text\": \"2\"}"),
        ("c.json", r#"[{"id": 0, "body": "\"é"}, {"id": 1, "body": "2"}]"#),
        ("c.json", "[\n{\n\"id\": 0,\n\"text\": \"\\\"é\"\n},\n{\"id\": 1, \"text\": \"2\", \"n\": NaN}\n]"),
        ("c.json", "{\n\"id\": 0,\n\"text\": \"\\\"é\"\n}\n{\n\"id\": 1, \"text\": \"2\"}"),
        ("c.tsv", "0\t\"é\n1\t2"),
        ("c.tsv", "id\ttext\ttitle\n0\t\"\"\"é\"\t\n1\t2\t"),
        ("c.tsv", "\"0\"\t\"\"\"é\"\n\"1\"\t\"2\""),
        ("c.tsv", "0\thttp://a\t\t\"é\n1\thttp://b\t\t2"),
        ("c.csv", "sep=;\nText;ID\n\"\"\"é\";0\n2;1"),
        ("c.csv", "id, text\n0, \"\"\"é\"\n1, \"2\""),
    ] {
        for bytes in saved_forms(text) {
            assert_eq!(texts(name, &bytes).unwrap(), [["0", "\"é"], ["1", "2"]], "{text}");
            assert_eq!(texts(&format!("{name}.gz"), gzipped(&bytes)).unwrap(), [["0", "\"é"], ["1", "2"]], "{text}");
        }
    }
    for (name, text) in [("c.csv", "text\n\"\"\"é\"\n2"), ("c.txt", "\"é\n2"), ("c.json", r#"["\"é", "2"]"#)] {
        assert_eq!(texts(name, text).unwrap(), [["", "\"é"], ["", "2"]], "{text}");
    }
    refused(texts("c.tsv", b"1\ta\n2\t\xe9"), "c.tsv: line 2: not UTF-8");
    refused(texts("c.jsonl", r#"{"text": "\ud83d!"}"#), "line 1: not a valid JSON object: a text holds half");
    refused(texts("c.jsonl.gz", &gzipped(b"{\"text\": \"a\"}")[..20]), "c.jsonl.gz");
    refused(texts("c.pdf", "a"), "unknown format");
}

/// As two members, which is how `cat` joins archives.
fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let member = |part: &[u8]| {
        let mut zipped = Vec::new();
        flate2::read::GzEncoder::new(part, Default::default()).read_to_end(&mut zipped).unwrap();
        zipped
    };
    bytes.chunks(bytes.len().div_ceil(2)).flat_map(member).collect()
}

#[test]
fn shards_without_an_extension_are_json_lines() {
    let shard = gzipped(br#"{"pid": "p0", "passage": "a", "spans": "(0,1)", "docid": "d0"}"#);
    assert_eq!(texts("msmarco_passage_00.gz", shard).unwrap(), [["p0", "a"]]);
}

#[test]
fn what_python_writes_beyond_json_is_kept() {
    let line =
        r#"{"text": "NaN \\", "a": NaN, "b": [-Infinity], "hash": 1180591620717411303425, "u": 18446744073709551615}"#;
    let text = texts_with("c.jsonl", line, &Options::default()).unwrap().remove(0);
    let expected = json!({"a": null, "b": ["-Infinity"], "hash": "1180591620717411303425", "u": u64::MAX});
    assert_eq!((&*text.text, json!(text.metadata)), ("NaN \\", expected));
}

#[test]
fn arrays_of_json_hold_documents() {
    for (json, doclens) in [("[[[1], [2]], [[3]]]", &[2, 1][..]), ("[\n[1],\n[2]\n]", &[2]), ("[{\"v\": [1]}]", &[1])] {
        assert_eq!(read(&Folder::new().source("v.json", json)).unwrap().doclens, doclens);
    }
}

#[test]
fn a_title_row_or_swapped_columns_are_named() {
    for (name, text, cause) in [
        ("c.tsv", "Report\t\n\t\n1\ta", "line 1: \"Report\" has no text beside it"),
        ("c.tsv", "Report\t2024\nid\ttext\n1\ta", "line 2: this looks like a header"),
        ("c.tsv", "a cat\td1", "line 1: \"a cat\" looks like a text"),
        ("c.csv", "Report,\nid,text\n1,a", "remove any title"),
    ] {
        refused(texts(name, text), cause);
    }
    assert_eq!(texts("c.tsv", "1\ta\n2\t").unwrap().len(), 2);
    assert!(texts("c.csv", "\n").unwrap().is_empty());
}

#[test]
fn qrels_formats_agree() {
    let qrels = |bytes: &[u8]| read_qrels(&Folder::new().file("qrels", bytes));
    for text in ["query-id\tcorpus-id\tscore\nq\t007\t2\nq\ta,b\t0", "q 0 007  2\nq\tQ0 a,b 0", "q;007;2\nq;a,b;0"] {
        for bytes in saved_forms(text) {
            assert_eq!(json!(qrels(&bytes).unwrap().grades), json!({"q": {"007": 2, "a,b": 0}}), "{text}");
        }
    }
    refused(qrels(b"q d 1\nq e high"), "line 2: the grade \"high\"");
    refused(qrels(b"q\td\tabout 1"), "the grade \"about 1\"");
    refused(qrels(b"q d 1\nq d 2"), "both 1 and 2");
}

#[test]
fn labels_as_the_benchmarks_publish_them() {
    let qrels = |name: &str, text: &str| {
        let Qrels { grades, is_beir } = read_qrels(&Folder::new().file(name, text)).unwrap();
        (json!(grades), is_beir)
    };
    let quoted = json!({"q": {"\"Big\" Al": 1}});
    for id in [r#""""Big"" Al""#, r#""Big" Al"#] {
        assert_eq!(qrels("test.tsv", &format!("query-id\tcorpus-id\tscore\nq\t{id}\t1")), (quoted.clone(), true));
    }
    assert_eq!(qrels("test.jsonl", r#"{"query-id": "q", "corpus-id": "\"Big\" Al", "score": 1.0}"#), (quoted, true));
    let lotte = r#"{"qid": 0, "query": "why", "url": "u", "answer_pids": [0, 7]}"#;
    assert_eq!(qrels("qas.search.jsonl", lotte), (json!({"0": {"0": 1, "7": 1}}), false));
    assert_eq!(qrels("labels.csv", "q,\"a,b\",1"), (json!({"q": {"a,b": 1}}), false));
}

#[test]
fn damage_gives_a_result_or_an_error_that_names_the_file() {
    let folder = Folder::new();
    for (name, text) in [
        ("c.csv", "sep=;\nid;text;n;day\n1;\"é\"\"\";(1.234,5);31/01/24 9:05 PM\n"),
        ("c.tsv", "1\t\"é\n2\tb\"\tc\n"),
        ("c.json", "[{\"qid\": 1, \"text\": \"é\\\\\", \"v\": [[NaN]], \"mask\": [1]}]"),
    ] {
        for (at, replaced) in text.chars().enumerate() {
            for replacement in ["", "é", "\"", "\n", "\\"] {
                let damaged: String =
                    text.chars().take(at).chain(replacement.chars()).chain(text.chars().skip(at + 1)).collect();
                let source = folder.source(name, damaged);
                let path = &source.vectors;
                let texts =
                    read_texts(path, &source.options).and_then(|mut texts| texts.try_for_each(|text| text.map(drop)));
                for error in
                    [texts, read(&source).map(drop), read_qrels(path).map(drop)].into_iter().filter_map(Result::err)
                {
                    assert!(format!("{error:#}").contains(name), "{replaced} as {replacement}: {error:#}");
                }
            }
        }
    }
}
