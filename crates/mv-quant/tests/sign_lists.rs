//! Lists of one-bit codes against their encoder's own similarities.

use mv_quant::internal::*;
use mv_quant::*;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const DIM: usize = 100;
const COUNT: usize = 1500;

/// Vectors of mixed lengths in twelve clusters.
fn clustered(count: usize, seed: u64) -> Vec<f32> {
    let draw = |seed| rand_chacha::ChaCha8Rng::seed_from_u64(seed).sample_iter::<f32, _>(StandardNormal);
    let centres: Vec<f32> = draw(0).take(12 * DIM).collect();
    let values = centres.iter().cycle().zip(draw(seed)).take(count * DIM).enumerate();
    values.map(|(at, (centre, noise))| (centre + 0.6 * noise) * (1.0 + (at / DIM % 5) as f32 / 8.0)).collect()
}

struct Fixture {
    encoder: Encoder,
    codes: Vec<u8>,
    lists: SignLists<'static>,
}

impl Fixture {
    fn new(metric: Metric) -> Self {
        let options = EncoderOptions { metric, ..EncoderOptions::default() };
        let encoder = Encoder::fit(Encoding::RaBitQ(7), DIM, &[], &options).unwrap();
        let (codes, len) = (encoder.encode(&clustered(COUNT, 1)), encoder.code_len());
        let lists = SignLists::build(&encoder, COUNT, &|at| &codes[at * len..][..len], 0);
        Self { encoder, codes, lists }
    }

    fn similarity(&self, query: &Query, member: u32) -> f32 {
        self.encoder
            .similarity(query, &self.codes[member as usize * self.encoder.code_len()..][..self.encoder.code_len()])
    }

    /// The members of the nearest lists whose estimates, raised by so many deviations, reach the floor.
    fn reaching(&self, query: &Query, lists: usize, deviations: f32, floor: f32) -> Vec<u32> {
        let (query, mut scan) = (self.encoder.prepare_for_lists(query).unwrap(), Scan::default());
        for list in self.lists.nearest(&query, lists, &mut scan).iter().take(lists) {
            self.lists.scan(&query, list, deviations, &mut scan);
        }
        let mut members = Vec::new();
        for _ in 0..COUNT.div_ceil(Scan::MOST_TAKEN) {
            self.lists.take_best(&mut scan, COUNT, floor, |member, _| members.push(member));
        }
        members.sort_unstable();
        members
    }
}

#[test]
fn estimates_lie_within_their_deviations_and_the_best_in_the_nearest_lists() {
    for metric in [Metric::Dot, Metric::L2, Metric::Cosine] {
        let fixture = Fixture::new(metric);
        let (mut missed, mut unsure, mut beyond_lists) = (0, 0, 0);
        for query in clustered(20, 2).chunks(DIM).map(|query| fixture.encoder.prepare(query)) {
            let all: Vec<u32> = (0..COUNT as u32).collect();
            assert_eq!(fixture.reaching(&query, COUNT, 0.0, f32::MIN), all);
            let mut best = all;
            best.sort_by(|a, b| fixture.similarity(&query, *b).total_cmp(&fixture.similarity(&query, *a)));
            best.truncate(30);
            let floor = fixture.similarity(&query, best[29]);
            let outside = |these: &[u32], those: &[u32]| these.iter().filter(|one| !those.contains(one)).count();
            let hopeful = fixture.reaching(&query, COUNT, 3.0, floor);
            assert!(hopeful.len() <= COUNT / 12, "{metric:?} leaves {} a chance", hopeful.len());
            missed += outside(&best, &hopeful);
            unsure += outside(&fixture.reaching(&query, COUNT, -3.0, floor), &best);
            beyond_lists += outside(&best, &fixture.reaching(&query, 5, 0.0, f32::MIN));
        }
        assert!(missed + unsure <= 2 && beyond_lists <= 6, "{metric:?}: {missed}, {unsure}, {beyond_lists} of 600");
    }
}

#[test]
fn arrays_that_do_not_belong_together_find_no_more_than_sound_ones() {
    let sound = Fixture::new(Metric::Dot);
    let query = sound.encoder.prepare(&clustered(1, 2));
    let damages: [fn(&mut SignLists); 6] = [
        |lists| lists.centroids.to_mut().truncate(5),
        |lists| lists.sizes.to_mut().fill([f32::NAN; 3]),
        |lists| lists.starts.to_mut().reverse(),
        |lists| lists.starts.to_mut()[3] = u32::MAX,
        |lists| lists.blocks.to_mut().truncate(40),
        |lists| lists.members.to_mut().truncate(100),
    ];
    for damage in damages {
        let mut damaged = Fixture { encoder: sound.encoder.clone(), codes: Vec::new(), lists: sound.lists.clone() };
        damage(&mut damaged.lists);
        assert!(damaged.reaching(&query, COUNT, 0.0, f32::MIN).len() < COUNT);
    }
}
