use std::io::{Cursor, Write};

use half::{bf16, f16};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use zip::CompressionMethod;
use zip::write::{SimpleFileOptions, ZipWriter};

use super::*;

fn encode(descr: &str, values: &[f32]) -> Vec<u8> {
    let one = |&value: &f32| {
        let mut bytes = match &descr[1..] {
            "f2" => f16::from_f32(value).to_le_bytes().to_vec(),
            "V2" => bf16::from_f32(value).to_le_bytes().to_vec(),
            "f4" => value.to_le_bytes().to_vec(),
            "f8" => f64::from(value).to_le_bytes().to_vec(),
            "i1" | "u1" | "b1" | "S1" => vec![value as i32 as u8],
            _ => (value as i32).to_le_bytes().to_vec(),
        };
        if descr.starts_with('>') {
            bytes.reverse();
        }
        bytes
    };
    values.iter().flat_map(one).collect()
}

fn npy_in_order(descr: &str, fortran: &str, shape: &str, stored: &[f32]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': ({shape}), }}  \n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &encode(descr, stored)].concat()
}

fn npy(descr: &str, shape: &str, values: &[f32]) -> Vec<u8> {
    npy_in_order(descr, "False", shape, values)
}

fn npz(members: &[(&str, Vec<u8>)], method: CompressionMethod) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(format!("{name}.npy"), SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn safetensors(shape: [u64; 2]) -> Vec<u8> {
    let header = json!({
        "__metadata__": {"format": "pt"},
        "doclens": {"dtype": "I32", "shape": [2], "data_offsets": [0, 8]},
        "x": {"dtype": "BF16", "shape": shape, "data_offsets": [8, 20]},
    });
    let header = header.to_string().into_bytes();
    [(header.len() as u64).to_le_bytes().to_vec(), header, encode("<i4", &[2.0, 1.0]), encode("<V2", &counting(6))]
        .concat()
}

fn fvecs(dims: [u8; 3]) -> Vec<u8> {
    let row = |(dim, values): (u8, &[f32])| [vec![dim, 0, 0, 0], encode("<f4", values)].concat();
    dims.into_iter().zip(counting(6).chunks(2)).flat_map(row).collect()
}

/// The same three rows in each format.
fn samples() -> [(&'static str, Vec<u8>); 5] {
    let members = [("embeddings", npy("<f2", "3, 2", &counting(6))), ("other", npy("<f4", "1, 1", &[0.0]))];
    [
        ("v.npy", members[0].1.clone()),
        ("v.npz", npz(&members, CompressionMethod::STORE)),
        ("deflated.NPZ", npz(&members, CompressionMethod::DEFLATE)),
        ("v.safetensors", safetensors([3, 2])),
        ("v.fvecs", fvecs([2; 3])),
    ]
}

#[test]
fn every_format_gives_the_same_documents() {
    let folder = Folder::new();
    let expected = Batch { vectors: counting(6), doclens: vec![2, 1], dim: 2, ..Batch::default() };
    for (name, bytes) in samples() {
        let source =
            Source { doclens: Some(folder.file("l.npy", npy(">i4", "2,", &[2.0, 1.0]))), ..folder.source(name, bytes) };
        let summary = Summary { documents: Some(2), dim: Some(2), layout: Layout::Exact };
        assert_eq!((source.open().unwrap().summary(), &read(&source).unwrap()), (summary, &expected), "{name}");
    }
    assert_eq!(read(&folder.source("own.safetensors", safetensors([3, 2]))).unwrap(), expected);
}

#[test]
fn archives_carry_ids_and_take_a_key() {
    let folder = Folder::new();
    let members =
        [("a", npy("<f4", "1, 1", &[1.0])), ("b", npy("<f4", "1, 1", &[2.0])), ("ids", npy("<U1", "1,", &[233.0]))];
    let source = folder.source("v.npz", npz(&members, CompressionMethod::STORE));
    refused(read(&source), r#"any of "a", "b""#);
    let batch = read(&with_vector_field(source, "b")).unwrap();
    assert_eq!((batch.ids.unwrap(), batch.vectors), (vec!["é".to_owned()], vec![2.0]));
}

#[test]
fn doclens_remove_padding_from_either_side() {
    let folder = Folder::new();
    let source = folder.source("v.npy", npy("<f4", "3, 3, 1", &[0.0, 1.0, 0.0, 0.0, 2.0, 3.0, 4.0, 9.0, 9.0]));
    assert_eq!(source.open().unwrap().summary().layout, Layout::Padded);
    let with = |doclens| read(&Source { doclens: Some(folder.file("l.txt", doclens)), ..source.clone() });
    assert_eq!(with("[2, 2,\r\n1.0e+00]").unwrap().vectors, [0.0, 1.0, 2.0, 3.0, 4.0]);
    refused(with("2 4 1"), "document 2 4 rows, but the array has only 3");
    refused(with("2 2"), "2 doclens, but the array has 3");
    refused(with("2\n\n-1"), "l.txt: line 3: -1 is not a length");
}

#[test]
fn a_mask_drops_rows_wherever_they_are() {
    let folder = Folder::new();
    let (vectors, keeps) = (npy("<f4", "2, 3, 1", &counting(6)), [0.0, 1.0, 1.0, 1.0, 0.0, 1.0]);
    let expected = Batch { vectors: vec![2.0, 3.0, 4.0, 6.0], doclens: vec![2, 2], dim: 1, ..Batch::default() };
    let archive = |members: &[(&str, Vec<u8>)]| folder.source("v.npz", npz(members, CompressionMethod::STORE));
    for descr in ["<i4", "|b1", "<f4"] {
        let mask = npy(descr, "2, 3", &keeps);
        assert_eq!(read(&archive(&[("x", vectors.clone()), ("attention_mask", mask.clone())])).unwrap(), expected);
        let apart = Source { mask: Some(folder.file("m.npy", mask)), ..folder.source("v.npy", &vectors) };
        assert_eq!(read(&apart).unwrap(), expected);
    }
    let flat = [("x", npy("<f4", "6, 1", &counting(6))), ("mask", npy("|b1", "6,", &keeps))];
    let source = Source { doclens: Some(folder.file("l.txt", "3 3")), ..archive(&flat) };
    assert_eq!(read(&source).unwrap(), expected);
    let lines = "{\"v\": [[1], [2], [3]], \"attention_mask\": [0, 1, 1]}\n{\"v\": [[4], [5], [6]], \"mask\": [true, false, true]}";
    assert_eq!(read(&folder.source("v.jsonl", lines)).unwrap(), expected);

    let pooled = [("x", npy("<f4", "2, 1", &counting(2))), ("attention_mask", npy("<i4", "2, 3", &keeps))];
    assert_eq!(read(&archive(&pooled)).unwrap().doclens, [1, 1]);
    refused(read(&archive(&[("x", vectors.clone()), ("mask", npy("<i4", "3, 2", &keeps))])), "the shape [3, 2]");
    refused(read(&archive(&[("x", vectors), ("mask", npy("<i4", "2, 3", &counting(6)))])), "only 0 and 1");
}

#[test]
fn bytes_are_numbers_or_ids() {
    let folder = Folder::new();
    let ids = Some(folder.file("ids.npy", npy("|S1", "2,", &[97.0, 98.0])));
    let batch = read(&Source { ids, ..folder.source("v.npy", npy("|i1", "2, 1", &[-128.0, 127.0])) }).unwrap();
    assert_eq!((batch.ids.unwrap(), batch.vectors), (vec!["a".into(), "b".into()], vec![-128.0, 127.0]));
    let unsigned = folder.source("v.npy", npy("|u1", "1, 1", &[255.0]));
    assert_eq!(read(&unsigned).unwrap().vectors, [255.0]);
    assert!(unsigned.options.notes.take()[0].contains("packed bits"));
}

#[test]
fn large_arrays_cross_blocks_and_batches() {
    let (folder, rows, dim) = (Folder::new(), 8500, 1000);
    let stored: Vec<_> = (0..dim).flat_map(|k| (0..rows).map(move |i| (i * dim + k + 1) as f32)).collect();
    for (fortran, stored) in [("True", stored), ("False", counting(rows * dim))] {
        let source = folder.source("v.npy", npy_in_order("<f4", fortran, "8500, 1000", &stored));
        assert_eq!(source.open().unwrap().count(), 5);
        assert!(read(&source).unwrap().vectors == counting(rows * dim));
    }
}

#[test]
fn impossible_headers_are_refused() {
    let folder = Folder::new();
    let mut flipped = npz(&[("x", npy("<f4", "1, 50", &counting(50)))], CompressionMethod::STORE);
    flipped[200] ^= 1;
    for (name, bytes, cause) in [
        ("v.npy", npy("<f4", "1000000000, 128", &[1.0]), "needs 512000000000 bytes, but there are 4"),
        ("v.npy", npy("<f4", "4294967296, 4294967296", &[]), "impossibly large"),
        ("v.npy", npy("<f4", "99999999999, 0", &[]), "0 dimensions"),
        ("v.npy", npy("<f4", "99999999999, 0, 4", &[]), "no room"),
        ("v.npy", npy("<f4", "0, 99999999999, 4", &[]), "over the limit"),
        ("v.npy", npy("<f4", &"(".repeat(99), &[]), "not the header of a plain array"),
        ("v.npy", npy("|O", "1,", &[]), "pickled"),
        ("v.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "limit"),
        ("v.npz", flipped, "checksum"),
        ("v.safetensors", safetensors([1 << 40, 2]), "but there are 12"),
        ("v.safetensors", vec![0xff; 16], "claims a header"),
        ("v.fvecs", vec![0xff; 16], "but the file has 16"),
        ("v.fvecs", fvecs([2, 2, 3]), "row 3 has 3 dimensions, but the first has 2"),
    ] {
        refused(read(&folder.source(name, bytes)), cause);
    }
}

#[test]
fn damage_gives_an_error_or_whole_documents() {
    let folder = Folder::new();
    for (name, bytes) in samples() {
        for (at, byte) in (0..bytes.len()).flat_map(|at| [(at, b'9'), (at, 0xff)]) {
            let mut damaged = bytes.clone();
            damaged[at] = byte;
            damaged.truncate(if byte == b'9' && at % 2 == 0 { at } else { bytes.len() });
            let path = folder.file(&format!("{at}-{byte}-{name}"), damaged);
            match read(&Source { vectors: path, ..Source::default() }) {
                Ok(batch) => assert_eq!(batch.vectors.len(), batch.doclens.iter().sum::<usize>() * batch.dim),
                error => refused(error, name),
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn type_and_order_change_nothing(
        (docs, rows, dim) in (1..6usize, 1..6usize, 1..10usize),
        descr in select(vec!["<f2", ">f2", "<V2", "<f4", ">f4", "<f8", ">f8"]),
        (fortran, zipped) in any::<(bool, bool)>(),
    ) {
        let values = counting(docs * rows * dim);
        let mut stored = values.clone();
        for (at, value) in values.iter().enumerate().filter(|_| fortran) {
            stored[at / dim / rows + docs * (at / dim % rows + rows * (at % dim))] = *value;
        }
        let shape = format!("{docs}, {rows}, {dim}");
        let bytes = npy_in_order(descr, if fortran { "True" } else { "False" }, &shape, &stored);
        let (name, bytes) =
            if zipped { ("v.npz", npz(&[("arr_0", bytes)], CompressionMethod::DEFLATE)) } else { ("v.npy", bytes) };
        let expected = Batch { vectors: values, doclens: vec![rows; docs], dim, ..Batch::default() };
        prop_assert_eq!(read(&Folder::new().source(name, bytes)).unwrap(), expected);
    }
}
