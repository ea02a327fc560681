//! The files are written by `../parquet/make.py`.

use super::*;

fn path(name: &str) -> PathBuf {
    format!("{}/tests/parquet/{name}.parquet", env!("CARGO_MANIFEST_DIR")).into()
}

fn source(name: &str) -> Source {
    Source { vectors: path(name), ..Source::default() }
}

#[test]
fn tensors_keep_their_shape() {
    for column in ["arrow", "transposed", "ray", "ray_v2", "ray_ragged", "lists", "half", "int8"] {
        let batch = read(&with_vector_field(source("tensors"), column)).unwrap();
        let doclens = if column == "ray_ragged" { vec![3, 5] } else { vec![4, 4] };
        assert_eq!((batch.dim, batch.doclens, batch.vectors), (8, doclens, counting(64)), "{column}");
    }
    refused(read(&source("pickled")), "write it again with a later Ray");
    needs(read(&source("tensors")), Choice::VectorField, "\"arrow\", \"transposed\"");
}

#[test]
fn nested_lists_are_documents() {
    let ids = Some(["7", "8", "9"].map(String::from).into());
    let expected = Batch { ids, vectors: counting(6), doclens: vec![2, 0, 1], dim: 2, metadata: None };
    assert_eq!(read(&source("lists")).unwrap(), expected);
    refused(read(&with_vector_field(source("lists"), "with_null")), "row 1: the vectors contain a null");
    refused(read(&with_vector_field(source("lists"), "ragged")), "row 2: a vector has 2 dimensions, but earlier");
}

#[test]
fn ids_are_text_numbers_are_numbers_and_times_are_iso() {
    let source = source("types");
    let batch = read(&source).unwrap();
    assert_eq!(batch.ids.unwrap(), ["doc-1", "00ff"]);
    let expected = json!({
        "uuid": "00000000-0000-0000-0000-000000000001",
        "text": "Tea.",
        "price": 12.5,
        "huge": "1180591620717411303425",
        "share": 0.1,
        "ns": "2024-01-31T09:05:00.250000",
        "us": "2024-01-31T09:05:00",
        "zoned": "2024-01-31T09:05:00.250000+00:00",
        "day": "2024-01-31",
        "clock": "09:05:00.250000",
        "kind": "a",
        "author": {"name": "x", "tags": ["y"]},
        "counts": {"n": 1},
    });
    let [first, second] = &batch.metadata.unwrap()[..] else { panic!("there are two rows") };
    assert_eq!(*first, expected);
    assert_eq!(json!([second["huge"], second["share"], second["kind"], second["ns"]]), json!([3, null, "b", null]));
    assert!(source.options.notes.take()[0].contains("\"image\""));
}

#[test]
fn texts_metadata_and_labels_are_read_too() {
    let options = Options { id_fields: vec!["uuid".into()], ..Options::default() };
    let texts: Vec<Text> = read_texts(&path("types"), &options).unwrap().map(Result::unwrap).collect();
    assert_eq!([&texts[0].text, &texts[1].text], ["Tea.", ""]);
    assert_eq!(texts[1].id.as_deref(), Some("00000000-0000-0000-0000-000000000002"));
    let folder = Folder::new();
    let joined = Source { metadata: Some(path("types")), ..folder.source("v.jsonl", "[1]\n[2]") };
    assert_eq!(read(&joined).unwrap().metadata.unwrap()[0]["price"], 12.5);
    assert_eq!(json!(read_qrels(&path("qrels")).unwrap().grades), json!({"q": {"7": 2}}));
    refused(read(&folder.source("cut.parquet", &std::fs::read(path("types")).unwrap()[..999])), "cut.parquet");
}
