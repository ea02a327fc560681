//! The hits that come after a given one.
//!
//! Hits have one total order, so a page is what a deeper search finds behind that place in it.

use super::groups::in_final_order;
use super::{After, Allowed, Scored};
use crate::error::require;
use crate::snapshot::{Address, Snapshot};
use crate::{Result, SearchOptions};

/// A search misses most among its last hits, so it goes this many times as deep as the end of the page.
const MARGIN: f64 = 1.5;
/// A search that has not reached the page is followed by one that is this many times as deep.
const GROWTH: usize = 4;

/// A way to score and find documents.
pub(crate) trait Ranking {
    /// The best `count`, or the best of so many groups, [in their final order](in_final_order).
    fn best(&mut self, count: usize) -> Result<Vec<Scored>>;

    fn score_all(&mut self, addresses: &[Address]) -> Result<Vec<Scored>>;
}

/// What a ranking chooses from.
#[derive(Clone, Copy)]
pub(crate) struct Pages<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) allowed: &'a Allowed<'a>,
}

impl Pages<'_> {
    /// The page that the options ask for.
    pub(crate) fn find(&self, ranking: &mut impl Ranking, options: &SearchOptions) -> Result<Vec<Scored>> {
        let k = options.k;
        let Some(after) = options.after else { return ranking.best(k) };
        require!(after.score.is_finite(), "after must have the score of a hit, not {}", after.score);
        let after = &if options.keywords.is_some() { self.rescored(after, ranking)? } else { after.clone() };
        let depth_for = |skipped: usize| (skipped.saturating_add(k) as f64 * MARGIN) as usize;
        let mut depth = depth_for(k);
        loop {
            let best = ranking.best(depth)?;
            let later = self.behind(after, &best)?;
            let is_all = best.len() < depth || k == 0;
            let needed = depth_for(best.len() - later.len());
            if is_all || needed <= depth {
                let page = self.first_unseen(&later, after, k, ranking)?;
                if is_all || page.len() == k {
                    return Ok(page);
                }
            }
            // The same search may find a few more before the page when it goes deeper.
            let has_reached_page = !later.is_empty() && needed > depth;
            depth = if has_reached_page { needed + needed / GROWTH } else { depth.saturating_mul(GROWTH) };
        }
    }

    /// Any commit moves the scores of keywords, so the hit's place is found by the score that it has now.
    fn rescored(&self, after: &After, ranking: &mut impl Ranking) -> Result<After> {
        let now = ranking.score_all(self.snapshot.find(&after.id)?.as_slice())?;
        Ok(After::new(&after.id, now.first().map_or(after.score, |own| own.score)))
    }

    /// Those that come after that hit. Its own document never does, even if its score has changed since.
    fn behind(&self, after: &After, scored: &[Scored]) -> Result<Vec<Scored>> {
        let own = self.snapshot.find(&after.id)?;
        let mut later = Vec::new();
        for other in scored.iter().filter(|other| Some(other.address) != own && other.score <= after.score) {
            if other.score < after.score || self.snapshot.record(other.address)?.id > after.id.as_str() {
                later.push(*other);
            }
        }
        Ok(later)
    }

    /// The first `k` of `later` that no earlier page can have shown.
    ///
    /// A search may miss the very document by which an earlier one found a group. So each group is scored whole.
    fn first_unseen(
        &self,
        mut later: &[Scored],
        after: &After,
        k: usize,
        ranking: &mut impl Ranking,
    ) -> Result<Vec<Scored>> {
        let Some(groups) = self.allowed.groups() else { return Ok(later.iter().copied().take(k).collect()) };
        let mut page = Vec::new();
        while let Some(leaders) = later.split_off(..later.len().min(k - page.len())).filter(|next| !next.is_empty()) {
            let mut members = groups.members(leaders);
            members.retain(|address| self.allowed.has(*address));
            let scored = ranking.score_all(&members)?;
            let leaders = in_final_order(scored, usize::MAX, self.snapshot, self.allowed.groups())?;
            page.extend(self.behind(after, &leaders)?);
        }
        in_final_order(page, k, self.snapshot, self.allowed.groups())
    }
}
