//! A sample of a stream of queries, in bounded memory.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::seeded;

const MOST_QUERIES: usize = 512;
/// Of all queries together: 32 MiB.
const MOST_NUMBERS: usize = 1 << 23;
/// At least one query in so many gets in, so that the sample follows traffic that changes.
const RAREST_ENTRY: usize = 64;

/// A reservoir.
#[derive(Debug)]
pub(super) struct Sample {
    queries: Vec<Vec<f32>>,
    numbers: usize,
    offered: usize,
    rng: ChaCha8Rng,
}

impl Default for Sample {
    fn default() -> Self {
        Self { queries: Vec::new(), numbers: 0, offered: 0, rng: seeded(0) }
    }
}

impl Sample {
    pub(super) fn queries(&self) -> &[Vec<f32>] {
        &self.queries
    }

    pub(super) fn offer(&mut self, query: &[f32]) {
        if query.len() > MOST_NUMBERS || query.iter().all(|x| *x == 0.0) {
            return;
        }
        self.offered = (self.offered + 1).min(MOST_QUERIES * RAREST_ENTRY);
        if self.rng.random_range(0..self.offered) >= MOST_QUERIES {
            return;
        }
        while self.queries.len() == MOST_QUERIES || self.numbers + query.len() > MOST_NUMBERS {
            let leaving = self.rng.random_range(0..self.queries.len());
            self.numbers -= self.queries.swap_remove(leaving).len();
        }
        self.numbers += query.len();
        self.queries.push(query.to_vec());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share_above(sample: &Sample, least: f32) -> f32 {
        sample.queries().iter().filter(|query| query[0] > least).count() as f32 / MOST_QUERIES as f32
    }

    #[test]
    fn it_is_even_at_first_and_later_follows_the_stream() {
        let mut sample = Sample::default();
        (1..=10_000).for_each(|number| sample.offer(&[number as f32]));
        assert_eq!(sample.queries().len(), MOST_QUERIES);
        assert!((0.43..0.57).contains(&share_above(&sample, 5_000.0)));
        (10_001..=1_000_000).for_each(|number| sample.offer(&[number as f32]));
        assert!(share_above(&sample, 900_000.0) > 0.9);
    }

    #[test]
    fn long_queries_make_it_smaller() {
        let (mut sample, long) = (Sample::default(), vec![1.0; MOST_NUMBERS / 4]);
        (0..6).for_each(|_| sample.offer(&long));
        assert_eq!(sample.queries().len(), 4);
    }
}
