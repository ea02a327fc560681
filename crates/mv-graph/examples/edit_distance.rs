//! Indexes strings under edit distance, through an estimator of our own.

use mv_graph::{AbstractEstimator, BuildOptions, Hnsw, Mode};

struct EditDistance;

impl AbstractEstimator for EditDistance {
    type Object = str;
    type Query = Vec<u8>;

    fn encode(&self, text: &str) -> Vec<u8> {
        text.into()
    }

    fn prepare(&self, text: &str) -> Vec<u8> {
        text.into()
    }

    fn prepare_code(&self, code: &[u8]) -> Vec<u8> {
        code.into()
    }

    fn compare(&self, query: &Vec<u8>, code: &[u8]) -> f32 {
        let mut row: Vec<usize> = (0..=code.len()).collect();
        for (done, a) in query.iter().enumerate() {
            let mut diagonal = std::mem::replace(&mut row[0], done + 1);
            for (at, b) in code.iter().enumerate() {
                let cost = (diagonal + usize::from(a != b)).min(row[at] + 1).min(row[at + 1] + 1);
                diagonal = std::mem::replace(&mut row[at + 1], cost);
            }
        }
        -(row[code.len()] as f32)
    }
}

fn main() {
    let parts = ["ka", "lo", "mi", "nu", "pe", "ra", "si", "to"];
    let words: Vec<String> = (0..4096).map(|n| (0..4).map(|place| parts[n >> (3 * place) & 7]).collect()).collect();
    let mut graph = Hnsw::new(EditDistance, Mode::Asymmetric, BuildOptions::default());
    graph.insert(&words.iter().collect::<Vec<_>>());
    for found in graph.search("kalomynu", 3, 32) {
        println!("{} is {} edits away", words[found.node as usize], -found.score);
    }
}
