//! Recall at any number of efforts, from one scan of the stored codes.

use std::sync::Arc;

use crate::calibrate::{Trial, measure, scan_for_truths};
use crate::error::require;
use crate::search::{Plan, Query, Scored, usable_queries};
use crate::snapshot::Snapshot;
use crate::{Hit, Index, Progress, Recall, Result, SearchOptions, in_pool};

impl Index {
    /// The recall of searches for these queries at `ef`, or at the default effort. It scans the index once for each.
    pub fn measure_recall(
        &self,
        queries: &[&[f32]],
        k: usize,
        ef: Option<usize>,
        progress: &Progress,
    ) -> Result<Recall> {
        RecallMeter::new(self, queries, k, progress)?.at(ef)
    }
}

/// Some queries' true best documents in one version of an index.
pub struct RecallMeter<'a> {
    snapshot: Arc<Snapshot>,
    queries: &'a [&'a [f32]],
    /// One for each query that has vectors.
    trials: Vec<Trial<'a>>,
    pub(super) k: usize,
    progress: Progress,
}

impl<'a> RecallMeter<'a> {
    /// Scans the index once for each query.
    pub fn new(index: &Index, queries: &'a [&'a [f32]], k: usize, progress: &Progress) -> Result<Self> {
        require!(k > 0, "recall needs a k of at least 1");
        let snapshot = index.snapshot()?;
        let mut trials: Vec<Trial> = usable_queries(queries, snapshot.options())?.into_iter().map(Trial::new).collect();
        let ahead = index.warm(&snapshot, trials.len(), &SearchOptions { exact: true, ..SearchOptions::top(k) });
        in_pool(|| scan_for_truths(&snapshot, &mut trials, k, progress))?;
        drop(ahead);
        Ok(Self { snapshot, queries, trials, k, progress: progress.clone() })
    }

    /// The recall of searches at `ef`, or at the default effort.
    pub fn at(&self, ef: Option<usize>) -> Result<Recall> {
        let plan = Plan::new(&self.snapshot, &SearchOptions { ef, ..SearchOptions::top(self.k) });
        in_pool(|| measure(&self.snapshot, &self.trials, self.k, plan, &self.progress))
    }

    /// What the scan found for each query: its best `k` by their stored codes and some more, if there are more.
    pub fn scans(&self) -> Result<Vec<Vec<Hit>>> {
        let (mut trials, mut scans) = (self.trials.iter(), Vec::new());
        for query in self.queries {
            let has_vectors = Query::new(query, None, 1, self.snapshot.options())?.len() > 0;
            scans.push(match has_vectors.then(|| trials.next()).flatten() {
                Some(trial) => Scored::into_hits(trial.by_codes.clone(), &self.snapshot, &trial.query)?,
                None => Vec::new(),
            });
        }
        Ok(scans)
    }
}
