//! Seeded data for tests, benchmarks and the demo.

use mv_quant::{Rotation, RotationKind, normalize};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::{Document, seeded};

const WORDS: usize = 4096;
const TOPICS: usize = 64;
/// The shares of a vector that come from its topic and from chance, beside 1 from its word.
const TOPIC_SHARE: f32 = 0.35;
const NOISE_SHARE: f32 = 0.4;

/// Makes unit vectors that behave like a text model's: each is a word, coloured by its document's topic, plus noise.
///
/// The same arguments always give the same vectors.
#[derive(Clone, Debug)]
pub struct Generator {
    rotation: Rotation,
    intrinsic_dim: usize,
    /// The words, then the topics.
    centres: Vec<f32>,
    seed: u64,
}

impl Generator {
    /// All vectors lie in a random subspace of `intrinsic_dim` dimensions, at most `dim`.
    ///
    /// # Panics
    /// If either is zero.
    pub fn new(dim: usize, intrinsic_dim: usize, seed: u64) -> Self {
        assert!(intrinsic_dim > 0, "the intrinsic dimensionality must be at least 1");
        let intrinsic_dim = intrinsic_dim.min(dim);
        let centres = seeded(seed).sample_iter(StandardNormal).take((WORDS + TOPICS) * intrinsic_dim).collect();
        Self { rotation: Rotation::new(RotationKind::Hadamard, dim, seed), intrinsic_dim, centres, seed }
    }

    /// The topic of a document or query of this number.
    pub fn topic(&self, number: usize) -> usize {
        number % TOPICS
    }

    /// A document of `vectors` vectors, whose id is its number.
    pub fn document(&self, number: usize, vectors: usize) -> Document {
        Document::new(number.to_string(), self.vectors(number, vectors, 1))
    }

    /// A query of `vectors` vectors. It is drawn as documents are, but is none of them.
    pub fn query(&self, number: usize, vectors: usize) -> Vec<f32> {
        self.vectors(number, vectors, 2)
    }

    fn vectors(&self, number: usize, count: usize, stream: u64) -> Vec<f32> {
        let mut rng = seeded(self.seed.rotate_left(32) ^ number as u64);
        rng.set_stream(stream);
        let centre = |at: usize| &self.centres[at * self.intrinsic_dim..][..self.intrinsic_dim];
        let topic = self.topic(number);
        let mut vectors = vec![0.0; count * self.rotation.dim()];
        for vector in vectors.chunks_exact_mut(self.rotation.dim()) {
            // Word frequencies fall as in a language, and half of the words are the topic's own favourites.
            let rank = (WORDS as f32).powf(rng.random()) as usize;
            let word = (rank + topic * (WORDS / TOPICS) * (rng.next_u32() % 2) as usize) % WORDS;
            for ((x, word), topic) in vector.iter_mut().zip(centre(word)).zip(centre(WORDS + topic)) {
                *x = word + TOPIC_SHARE * topic + NOISE_SHARE * rng.sample::<f32, _>(StandardNormal);
            }
            self.rotation.apply(vector);
            normalize(vector);
        }
        vectors
    }
}
