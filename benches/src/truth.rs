//! Each query's true best documents: from the data folder where that settles it, and otherwise computed and cached.

use std::collections::HashSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use mv_index::similarity::usim;
use mv_index::{Document, Hit, Metric};
use rayon::prelude::*;

use crate::data::{BUCKETS, Data, Origin, bucket, read_array, vectors_of};

/// How many of the best documents are computed: the largest k, and room for ties.
const DEPTH: usize = 128;
/// A document within this share of the k-th best score is as right as the k-th.
const TIE: f32 = 4e-5;
const CACHE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/bench-truth");

/// Positions and scores, best first.
type Ranking = Vec<(usize, f32)>;

/// What is searched for.
#[derive(Clone, Copy, Debug)]
pub struct Task {
    pub k: usize,
    /// Only documents in this many of the first buckets count.
    pub buckets: usize,
    pub metric: Metric,
    pub gamma: usize,
}

impl Task {
    pub const USUAL: Self = Self { k: 10, buckets: BUCKETS, metric: Metric::Dot, gamma: 1 };
}

pub struct Truth {
    k: usize,
    right: Vec<HashSet<String>>,
}

impl Truth {
    pub fn new(data: &Data, task: Task) -> Result<Self> {
        let mut rankings = given(data, task)?;
        rankings.resize(data.queries.len(), Vec::new());
        // What a prefix or a filter leaves of a true ranking is the start of their own.
        for ranking in &mut rankings {
            ranking.retain(|(position, _)| *position < data.documents && bucket(*position) < task.buckets);
        }
        let (short, queries): (Vec<&mut Ranking>, Vec<&[f32]>) =
            rankings.iter_mut().zip(data.query_slices()).filter(|(ranking, _)| ranking.len() < task.k).unzip();
        if !short.is_empty() {
            short.into_iter().zip(cached(data, &queries, task)?).for_each(|(short, full)| *short = full);
        }
        Ok(Self::of(&rankings, task.k))
    }

    fn of(rankings: &[Ranking], k: usize) -> Self {
        let right = |ranking: &Ranking| {
            let least = ranking.get(k - 1).map_or(f32::NEG_INFINITY, |(_, score)| score - TIE * score.abs());
            ranking.iter().filter(|(_, score)| *score >= least).map(|(position, _)| position.to_string()).collect()
        };
        Self { k, right: rankings.iter().map(right).collect() }
    }

    /// The mean share of each query's true best that its hits hold.
    pub fn recall(&self, found: &[Vec<Hit>]) -> f64 {
        let share = |(right, hits): (&HashSet<String>, &Vec<Hit>)| {
            hits.iter().filter(|hit| right.contains(&hit.id)).count() as f64 / self.k.min(right.len()) as f64
        };
        self.right.iter().zip(found).map(share).sum::<f64>() / found.len() as f64
    }
}

/// The folder's rankings, which are by plain MaxSim and for its own queries.
fn given(data: &Data, task: Task) -> Result<Vec<Ranking>> {
    let Origin::Folder(folder) = &data.origin else { return Ok(Vec::new()) };
    let path = folder.join("truth.npy");
    let applies = task.metric == Metric::Dot && task.gamma == 1 && path.exists();
    if !applies || !read_array(folder.join("queries.npy"))?.starts_with(&data.queries) {
        return Ok(Vec::new());
    }
    let positions = read_positions(&path).context("truth.npy must hold int32 positions, in C order")?;
    let scores = read_array(folder.join("truth_scores.npy"))?;
    let count = scores.iter().map(Vec::len).sum::<usize>();
    ensure!(positions.len() == count, "truth.npy has {} entries, and truth_scores.npy {count}", positions.len());
    let mut positions = positions.into_iter();
    Ok(scores.into_iter().map(|row| positions.by_ref().take(row.len()).zip(row).collect()).collect())
}

fn read_positions(path: &Path) -> Result<Vec<usize>> {
    let bytes = fs::read(path)?;
    let file = npyz::NpyFile::new(&bytes[..])?;
    ensure!(file.order() == npyz::Order::C, "it is in Fortran order");
    file.into_vec::<i32>()?.into_iter().map(|position| Ok(usize::try_from(position)?)).collect()
}

fn cached(data: &Data, queries: &[&[f32]], task: Task) -> Result<Vec<Ranking>> {
    let mut key = DefaultHasher::new();
    format!("{:?} {} {:?}", data.origin, data.documents, Task { k: DEPTH, ..task }).hash(&mut key);
    queries.iter().copied().flatten().for_each(|x| x.to_bits().hash(&mut key));
    if let Origin::Folder(folder) = &data.origin {
        for name in ["vectors.npy", "doclens.npy"] {
            fs::metadata(folder.join(name))?.modified()?.hash(&mut key);
        }
    }
    let path = Path::new(CACHE).join(format!("{:016x}.json", key.finish()));
    if let Some(rankings) = fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok()) {
        return Ok(rankings);
    }
    let rankings = compute(data, queries, task)?;
    fs::create_dir_all(CACHE)?;
    fs::write(path, serde_json::to_vec(&rankings)?)?;
    Ok(rankings)
}

fn compute(data: &Data, queries: &[&[f32]], task: Task) -> Result<Vec<Ranking>> {
    let mut rankings = vec![Ranking::new(); queries.len()];
    let mut allowed = data.stream()?.enumerate().filter(|(at, read)| read.is_err() || bucket(*at) < task.buckets);
    loop {
        let batch = allowed.by_ref().take(DEPTH).map(|(position, document)| Ok((position, document?)));
        let (positions, documents): (Vec<usize>, Vec<Document>) = batch.collect::<Result<_>>()?;
        if positions.is_empty() {
            return Ok(rankings);
        }
        let vectors = vectors_of(&documents);
        rankings.par_iter_mut().zip(queries).try_for_each(|(ranking, query)| -> Result<()> {
            ranking.extend(positions.iter().copied().zip(usim(
                query,
                &vectors,
                data.dim,
                task.metric,
                None,
                task.gamma,
            )?));
            ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
            ranking.truncate(DEPTH);
            Ok(())
        })?;
    }
}

#[test]
fn a_scan_of_raw_vectors_has_full_recall_only_against_its_own_truth() -> Result<()> {
    let data = Data::generate(crate::data::Shape { documents: 300, queries: 8, ..crate::data::Shape::USUAL });
    let built = crate::build::Built::new(&data, mv_index::IndexOptions::new(data.dim))?;
    let recall = |buckets| -> Result<f64> {
        let truth = Truth::of(&compute(&data, &data.query_slices(), Task { buckets, ..Task::USUAL })?, 10);
        Ok(truth.recall(&built.index.search_batch(&data.query_slices(), &mv_index::SearchOptions::top(10))?))
    };
    assert_eq!(recall(BUCKETS)?, 1.0);
    assert!((0.3..0.7).contains(&recall(BUCKETS / 2)?));
    Ok(())
}
