//! The recall of a service's real searches.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::sample::Sample;
use crate::calibrate::{Candidates, Originals, Trial, mean_and_interval};
use crate::search::{Allowed, Plan, Query};
use crate::{Filter, Index, Result, SearchOptions};

/// The estimate is the mean of so many checks. Recalls spread by under 0.1, so that is good to about a point.
const CHECKS_KEPT: usize = 200;
/// The truth is sought with so many times the effort. On ColBERT vectors, half of that misses 0.3% of a scan's hits.
const DEEPER: usize = 10;
/// Finding the truth for more hits than this costs as much as many other checks.
const LARGEST_CHECKED_K: usize = 100;

/// What is known of one index's searches: the recall of those that were checked, and a sample of their queries.
///
/// All of it stays in memory. Any thread may call.
///
/// ```
/// use mv_index::metrics::{LiveRecall, Replay};
/// use mv_index::{Document, Index, IndexOptions, SearchOptions};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let index = Index::create(folder.path(), IndexOptions::new(2))?;
/// index.add([Document::new("a", vec![1.0, 0.0])])?;
/// let (live, query, options) = (LiveRecall::default(), [1.0, 1.0], SearchOptions::top(10));
///
/// index.search(&query, &options)?;
/// live.note(&query);
/// if let Some(replay) = Replay::of(&query, &options) {
///     live.check(&index, &replay)?; // for one search in hundreds, and on another thread
/// }
/// assert_eq!(live.estimate().unwrap().recall, 1.0);
/// # Ok::<(), mv_index::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct LiveRecall {
    sample: Mutex<Sample>,
    /// Oldest first.
    recalls: Mutex<VecDeque<f32>>,
}

/// The mean recall of the latest searches that were checked.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// Against f32 scores, as [`Reference::Simulated`](crate::Reference::Simulated) has them.
    pub recall: f32,
    /// Its 95% confidence interval.
    pub interval: (f32, f32),
    /// How many searches it is the mean of.
    pub searches: usize,
}

/// A search, kept so that it can be checked later. Any paging, grouping and keywords are left out.
#[derive(Clone, Debug)]
pub struct Replay {
    query: Vec<f32>,
    filter: Option<Filter>,
    subset: Option<Vec<String>>,
    weights: Option<Vec<f32>>,
    /// The options that borrow nothing.
    rest: SearchOptions<'static>,
}

impl Replay {
    /// None for a search without vectors, and one for no hits or more than 100.
    pub fn of(query: &[f32], options: &SearchOptions) -> Option<Self> {
        let SearchOptions { k, ef, gamma, exact, strategy, time_budget, .. } = *options;
        (!query.is_empty() && (1..=LARGEST_CHECKED_K).contains(&k)).then(|| Self {
            query: query.to_vec(),
            filter: options.filter.cloned(),
            subset: options.subset.map(|ids| ids.iter().map(|id| id.to_string()).collect()),
            weights: options.weights.map(<[f32]>::to_vec),
            rest: SearchOptions { ef, gamma, exact, strategy, time_budget, ..SearchOptions::top(k) },
        })
    }

    /// Searches again, and judges the hits by those of a much deeper search. None if there was nothing to find.
    fn recall(&self, index: &Index) -> Result<Option<f32>> {
        let snapshot = &*index.snapshot()?;
        let subset: Option<Vec<&str>> = self.subset.as_ref().map(|ids| ids.iter().map(String::as_str).collect());
        let options = SearchOptions { filter: self.filter.as_ref(), subset: subset.as_deref(), ..self.rest };
        let allowed = Allowed::new(snapshot, &options)?;
        let query = Query::new(&self.query, self.weights.as_deref(), options.gamma, snapshot.options())?;
        if allowed.count == 0 || query.len() == 0 {
            return Ok(None);
        }
        let mut trial = Trial::new(query).among(&allowed);
        let (found, report) = trial.search_with(snapshot, options, Plan::new(snapshot, &options))?;
        let candidates = match Plan::new(snapshot, &SearchOptions::top(options.k)).ef() {
            Some(usual) => Candidates::Searched { ef: usual.max(report.ef).saturating_mul(DEEPER) },
            None => Candidates::Scanned,
        };
        trial.find_truth(snapshot, &Originals::new(), options.k, candidates)?;
        Ok(Some(trial.recall(&found, options.k)))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl LiveRecall {
    /// Offers the query of a search that succeeded to the sample. That takes a microsecond or less.
    pub fn note(&self, query: &[f32]) {
        lock(&self.sample).offer(query);
    }

    /// Up to 512 of the queries noted, for [`Index::tune`] or [`Index::measure_recall`]. They are drawn evenly at
    /// first, and later mostly from the last 30,000.
    pub fn sample(&self) -> Vec<Vec<f32>> {
        lock(&self.sample).queries().to_vec()
    }

    /// How many queries that is.
    pub fn sample_size(&self) -> usize {
        lock(&self.sample).queries().len()
    }

    /// Adds a search's recall in the latest version to the estimate. It takes as long as ten or twenty searches, all
    /// on the calling thread.
    pub fn check(&self, index: &Index, replay: &Replay) -> Result<()> {
        let Some(recall) = replay.recall(index)? else { return Ok(()) };
        let mut recalls = lock(&self.recalls);
        if recalls.len() == CHECKS_KEPT {
            recalls.pop_front();
        }
        recalls.push_back(recall);
        Ok(())
    }

    /// From the last 200 checks; none before the first.
    pub fn estimate(&self) -> Option<Estimate> {
        let mut recalls = lock(&self.recalls);
        let searches = recalls.len();
        let (recall, interval) = (searches > 0).then(|| mean_and_interval(recalls.make_contiguous()))?;
        Some(Estimate { recall, interval, searches })
    }

    /// Starts the estimate anew, as when tuning has changed the effort that it was about.
    pub fn forget_checks(&self) {
        lock(&self.recalls).clear();
    }
}
