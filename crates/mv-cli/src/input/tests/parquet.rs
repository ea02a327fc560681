use std::sync::Arc;

use ::parquet::basic::Compression;
use ::parquet::data_type::{FloatType, Int64Type};
use ::parquet::file::properties::WriterProperties;
use ::parquet::file::writer::SerializedFileWriter;
use ::parquet::schema::parser::parse_message_type;

use super::*;

const SCHEMA: &str = "message m {
    required int64 id;
    required int64 year;
    required group v (LIST) { repeated group list {
        required group element (LIST) { repeated group list { optional float element; } } } }
}";

/// One row group for each document, given as its definition and repetition levels.
fn write(documents: &[(&[i16], &[i16])]) -> Vec<u8> {
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let schema = Arc::new(parse_message_type(SCHEMA).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties)).unwrap();
    for (id, (definitions, repetitions)) in (0..).zip(documents) {
        let mut group = writer.next_row_group().unwrap();
        for value in [id, 2020 + id] {
            let mut column = group.next_column().unwrap().unwrap();
            column.typed::<Int64Type>().write_batch(&[value], None, None).unwrap();
            column.close().unwrap();
        }
        let values = counting(definitions.iter().filter(|&&level| level == 3).count());
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<FloatType>().write_batch(&values, Some(definitions), Some(repetitions)).unwrap();
        column.close().unwrap();
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

#[test]
fn nested_lists_are_documents() {
    let bytes = write(&[(&[3; 4], &[0, 2, 1, 2]), (&[0], &[0]), (&[3; 2], &[0, 2])]);
    let batch = read(&Folder::new().source("v.parquet", bytes)).unwrap();
    assert_eq!((batch.doclens, batch.dim, batch.vectors), (vec![2, 0, 1], 2, vec![1.0, 2.0, 3.0, 4.0, 1.0, 2.0]));
    assert_eq!(batch.ids.unwrap(), ["0", "1", "2"]);
    assert_eq!(batch.metadata.unwrap()[2], json!({"year": 2022}));
}

#[test]
fn nulls_and_ragged_vectors_are_refused() {
    let check = |bytes, cause| refused(read(&Folder::new().source("v.parquet", bytes)), cause);
    check(write(&[(&[3, 2], &[0, 2])]), "row 1: the vectors contain a null");
    check(write(&[(&[3], &[0]), (&[3, 3], &[0, 2])]), "row 2: a vector has 2 dimensions, but earlier ones have 1");
}
