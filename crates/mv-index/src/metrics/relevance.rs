//! nDCG, MRR and Success, as `trec_eval` defines them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Ranking;

/// One query's grades, by document id. A grade above zero is relevant, and is the document's gain.
pub type Labels = BTreeMap<String, i32>;

/// Means over the labelled queries, each cut at rank `k`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Quality {
    /// Discounted gain, over that of the best possible ranking.
    pub ndcg: f64,
    /// One over the rank of the first relevant document.
    pub mrr: f64,
    /// The share of queries with any relevant document.
    pub success: f64,
    /// How many queries have labels.
    pub queries: usize,
}

impl Quality {
    /// Queries without labels are left out. Equal scores rank by falling id, so a run file gives the same figures.
    pub fn of<'a>(runs: impl IntoIterator<Item = (&'a Ranking, Option<&'a Labels>)>, k: usize) -> Self {
        let mut sum = Self::default();
        for (ranking, labels) in runs {
            let Some(labels) = labels.filter(|labels| !labels.is_empty()) else { continue };
            let mut ranked: Vec<_> = ranking.iter().collect();
            ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| b.0.cmp(&a.0)));
            let grades: Vec<i32> = ranked.iter().take(k).map(|(id, _)| labels.get(id).copied().unwrap_or(0)).collect();
            if let Some(first) = grades.iter().position(|grade| *grade > 0) {
                let mut ideal: Vec<i32> = labels.values().copied().collect();
                ideal.sort_unstable_by(|a, b| b.cmp(a));
                ideal.truncate(k);
                sum.ndcg += discounted_gain(&grades) / discounted_gain(&ideal);
                sum.mrr += 1.0 / (first + 1) as f64;
                sum.success += 1.0;
            }
            sum.queries += 1;
        }
        let count = sum.queries.max(1) as f64;
        Self { ndcg: sum.ndcg / count, mrr: sum.mrr / count, success: sum.success / count, ..sum }
    }
}

/// Drops the hit whose id is the query's, as BEIR does, and says whether there was one. Some of its sets hold each
/// query as a document. A hit that the labels call relevant is no such copy, and stays.
pub fn drop_own_hit(ranking: &mut Ranking, query: &str, labels: &Labels) -> bool {
    let is_relevant = labels.get(query).is_some_and(|grade| *grade > 0);
    let own = ranking.iter().position(|(id, _)| id == query).filter(|_| !is_relevant);
    own.map(|own| ranking.remove(own)).is_some()
}

fn discounted_gain(grades: &[i32]) -> f64 {
    grades.iter().zip(2u32..).map(|(grade, place)| f64::from(*grade.max(&0)) / f64::from(place).log2()).sum()
}

#[test]
fn grades_ties_and_missing_labels() {
    let ranking: Ranking =
        [("a", 3.0), ("b", 2.0), ("c", 2.0), ("d", 1.0)].map(|(id, score)| (id.into(), score)).into();
    let graded: Labels =
        [("a", -1), ("b", 2), ("c", 1), ("d", 1), ("z", 3)].map(|(id, grade)| (id.into(), grade)).into();
    let none_relevant = Labels::from([("a".into(), 0)]);
    let found = Quality::of([(&ranking, Some(&graded)), (&ranking, None), (&ranking, Some(&none_relevant))], 3);
    let ndcg = (1.0 / 3f64.log2() + 2.0 / 2.0) / (3.0 + 2.0 / 3f64.log2() + 1.0 / 2.0);
    assert!((found.ndcg - ndcg / 2.0).abs() < 1e-12);
    assert_eq!((found.mrr, found.success, found.queries), (0.25, 0.5, 2));
}
