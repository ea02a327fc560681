//! Saved graphs: whole ones, damaged ones, and those of the first release.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::*;

fn saved<E: Serialize>(graph: &Hnsw<E, impl Storage>) -> Vec<u8> {
    let mut bytes = Vec::new();
    graph.write_to(&mut bytes).unwrap();
    bytes
}

fn graph_with_a_removal(count: usize) -> Hnsw<Encoder> {
    let options = BuildOptions { m: 3, ..Default::default() };
    let mut graph = graph_of(&points(count, 20), Encoding::Scalar(8), Mode::Asymmetric, options);
    graph.remove(5);
    graph
}

#[test]
fn a_loaded_or_mapped_graph_answers_and_grows_as_the_saved_one_does() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("graph");
    for count in [0, 1, 700] {
        let mut graph = graph_with_a_removal(count);
        graph.save(&path).unwrap();
        #[expect(unsafe_code, reason = "nothing writes to the file")]
        let map = unsafe { memmap2::Mmap::map(&std::fs::File::open(&path).unwrap()) }.unwrap();
        let (mapped, mut loaded) = (Hnsw::<Encoder>::view(map).unwrap(), Hnsw::<Encoder>::load(&path).unwrap());
        if cfg!(unix) {
            graph_with_a_removal(9).save(&path).unwrap();
        }
        for query in points(10, 21) {
            assert_eq!(mapped.search(&query, 5, 10), graph.search(&query, 5, 10));
            assert_eq!(loaded.search(&query, 5, 10), graph.search(&query, 5, 10));
        }
        assert_eq!((mapped.len(), mapped.code(5), saved(&mapped)), (graph.len(), None, saved(&graph)));
        let more = points(50, 22);
        assert_eq!(loaded.insert(&Vec::from_iter(&more)), graph.insert(&Vec::from_iter(&more)));
        assert_eq!(saved(&loaded), saved(&graph));
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn saving_keeps_a_link_and_the_permissions_of_the_file_behind_it() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    std::fs::write(&file, "").unwrap();
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    graph_with_a_removal(9).save(&link).unwrap();
    assert!(matches!(graph_with_a_removal(9).save(folder.path()), Err(Error::File { .. })));
    assert_eq!(Hnsw::<Encoder>::load(&file).unwrap().len(), 8);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn every_changed_byte_and_every_cut_is_refused() {
    let whole = saved(&graph_with_a_removal(30));
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 1 << (at % 8);
        for bytes in [&damaged, &whole[..at]] {
            assert!(Hnsw::<Encoder>::from_bytes(bytes).is_err() && Hnsw::<Encoder>::view(bytes).is_err(), "byte {at}");
        }
        if let Ok(trusted) = Hnsw::<Encoder>::view_trusted(&damaged) {
            assert!(trusted.search(&[0.5; DIM], 2, 2).len() <= 2);
        }
    }
}

#[test]
fn each_refusal_names_its_cause() {
    let whole = saved(&graph_with_a_removal(30));
    let load = |bytes: &[u8]| Hnsw::<Encoder>::from_bytes(bytes).unwrap_err();
    assert!(matches!(load(VECTORS), Error::NotAGraph));
    assert!(matches!(load(&[&whole[..8], &7u32.to_ne_bytes(), &whole[12..]].concat()), Error::Version(7)));
    assert!(matches!(load(&whole[..100]), Error::Damaged(Damage::Length { found: 100, .. })));
    assert!(matches!(load(&[&whole[..whole.len() - 4], b"oops"].concat()), Error::Damaged(Damage::Checksum)));
    assert!(matches!(Hnsw::<SharedLetters>::from_bytes(&whole[..]), Err(Error::Estimator(_))));
    let shifted = [&[0], &whole[..]].concat();
    assert!(matches!(Hnsw::<Encoder>::view(&shifted[1..]), Err(Error::Misaligned)));

    let folder = tempfile::tempdir().unwrap();
    let missing = Hnsw::<Encoder>::load(folder.path().join("missing")).unwrap_err();
    assert!(matches!(missing, Error::File { source, .. } if source.kind() == std::io::ErrorKind::NotFound));
    assert!(matches!(graph_with_a_removal(9).write_to(&mut [0; 50][..]), Err(Error::Write(_))));
}

#[derive(Debug, Serialize, Deserialize)]
struct SharedLetters;

impl AbstractEstimator for SharedLetters {
    type Object = str;
    type Query = Vec<u8>;

    fn encode(&self, word: &str) -> Vec<u8> {
        word.into()
    }

    fn prepare(&self, word: &str) -> Vec<u8> {
        word.into()
    }

    fn prepare_code(&self, code: &[u8]) -> Vec<u8> {
        code.into()
    }

    fn compare(&self, query: &Vec<u8>, code: &[u8]) -> f32 {
        query.iter().filter(|letter| code.contains(letter)).count() as f32
    }
}

// Release 0.1.0 wrote these files: never make them again.
/// A graph, a query, and the five nodes that it found with their scores.
const VECTORS: &[u8] = include_bytes!("../fixtures/vectors-0.1.0.postcard");
/// A graph of eight words, from which "sector" was removed.
const WORDS: &str = include_str!("../fixtures/words-0.1.0.json");

#[test]
fn graphs_of_the_first_release_load_and_can_be_changed() {
    let stored: (Hnsw<Encoder>, Vec<f32>, Vec<(u32, f32)>) = postcard::from_bytes(VECTORS).unwrap();
    assert_eq!(postcard::to_stdvec(&stored).unwrap(), VECTORS);
    let (mut graph, query, expected) = stored;
    assert_eq!(nodes_of(graph.search(&query, 5, 20)), Vec::from_iter(expected.iter().map(|found| found.0)));
    assert_eq!((graph.compact().len(), graph.insert(&[&query])), (90, 90..91));
    assert_eq!(graph.search(&query, 1, 20)[0].node, 90);

    let words: Hnsw<SharedLetters> = serde_json::from_str(WORDS).unwrap();
    assert_eq!(serde_json::to_string(&words).unwrap(), WORDS);
    let words = Hnsw::<SharedLetters>::view(saved(&words)).unwrap();
    assert_eq!((words.len(), words.code(words.search("sector", 1, 8)[0].node)), (7, Some(&b"vector"[..])));
}

#[cfg(target_endian = "little")]
#[test]
fn format_1_stays_as_it_is() {
    let stored = include_bytes!("../fixtures/words-format-1.hnsw");
    let words = Hnsw::<SharedLetters>::from_bytes(stored).unwrap();
    assert_eq!(serde_json::to_string(&words).unwrap(), WORDS);
    assert_eq!(saved(&words), stored);
}

#[test]
fn serde_refuses_a_graph_that_no_build_could_make() {
    let changes = [
        ("/options/m", json!(0), "m must be"),
        ("/links/m", json!(0), "links"),
        ("/links/entry", json!(99), "entry"),
        ("/links/bottom/0", json!(0), "node 0 has a bad link"),
        ("/links/bottom/0", json!(8), "node 0 has a bad link"),
        ("/links/bottom", json!(vec![u32::MAX; 32]), "7 of 8 nodes"),
        ("/links/upper/0/nodes/0", json!(99), "layers"),
        ("/links/upper/0/slots", json!([]), "links"),
        ("/tree/parents", json!([1, 0, 0, 0, 0, 0, 0, 0]), "parents"),
        ("/codes/bounds/2", json!(999), "codes"),
        ("/codes/len", json!(9), "counts"),
        ("/removed", json!([]), "counts"),
        ("/live", json!(8), "counts"),
    ];
    for (place, value, cause) in changes {
        let mut stored: Value = serde_json::from_str(WORDS).unwrap();
        *stored.pointer_mut(place).unwrap() = value;
        let refusal = serde_json::from_value::<Hnsw<SharedLetters>>(stored).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{place}: {refusal}");
    }
}
