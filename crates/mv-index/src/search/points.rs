//! A round where each document is one vector.

use mv_graph::{Links, Walk};

use super::cutoff::Moments;
use super::effort::Effort;
use super::estimate::{Estimator, SegmentScorer, Shut};
use super::finals::Finals;
use super::judge::{ListEvidence, WalkEvidence, judged_rank};
use super::meter::Meter;
use super::pipeline::Rounds;
use super::{Scored, Search, Strategy};
use crate::Result;
use crate::constants::search::{SPREAD_SAMPLE, USUAL_K, VISITS_PER_RESULT};
use crate::model::Router;

/// The clock is read each time that so many more of the best documents have had their links followed.
const WALKED_BETWEEN_READINGS: usize = 256;

/// The search of one segment.
struct PartWalk<'a> {
    part: u32,
    walk: Walk,
    /// How many other starts it has tried, at most, in one round.
    starts: usize,
    /// None if there is no graph, or once every document has been estimated instead.
    links: Option<Links<'a>>,
}

pub(crate) struct Points<'a> {
    search: &'a Search<'a>,
    estimator: Estimator<'a>,
    parts: Vec<PartWalk<'a>>,
}

impl<'a> Points<'a> {
    pub(crate) fn new(search: &'a Search<'a>, router: &'a Router) -> Self {
        let walk_in = |part: u32| {
            let segment = &search.snapshot.parts[part as usize].segment;
            let links = segment.links().filter(|_| search.options.strategy != Strategy::Estimates);
            let mut walk = Walk::new(segment.len(), 1);
            search.sources.iter().filter(|source| source.part == part).for_each(|source| walk.avoid(source.doc));
            PartWalk { part, walk, starts: 0, links }
        };
        let parts = search.allowed.parts().map(|(part, _)| walk_in(part)).collect();
        Self { search, estimator: Estimator::for_points(router, search.query), parts }
    }

    /// The share of the best that the walks have not met. `estimates` holds the best that they have.
    fn unvisited(&self, estimates: &[Scored], effort: &Effort) -> f32 {
        let best = &estimates[..judged_rank(effort.k).min(estimates.len())];
        let Some(kth) = best.last() else { return 1.0 };
        let routes = self.search.snapshot.segment(kth.address).routes();
        let (ideal, unrelated) = self.estimator.score_range(routes.get(kth.address.doc));
        let kth = kth.score / self.estimator.unit();
        let mut misses = 0.0;
        for PartWalk { part, walk, links, .. } in &self.parts {
            let (Some(links), Some(end)) = (links, walk.results().last()) else { continue };
            let mut scores = Moments::default();
            walk.scores().iter().step_by(walk.visits().div_ceil(SPREAD_SAMPLE)).for_each(|score| scores.add(*score));
            let evidence = WalkEvidence {
                distance: (ideal - kth) / (ideal - unrelated),
                reach: (kth - end.score).max(0.0) / (ideal - unrelated),
                spread: scores.deviation() / (ideal - unrelated),
                links: walk.links_within(links, best.len(), USUAL_K),
                dim: self.search.query.dim(),
            };
            let share_of_best = best.iter().filter(|hit| hit.address.part == *part).count() as f32 / best.len() as f32;
            let share_of_all =
                self.search.allowed.masks[*part as usize].count as f32 / self.search.allowed.count as f32;
            misses += evidence.expected_misses(effort) * share_of_best.max(share_of_all);
        }
        misses
    }
}

impl PartWalk<'_> {
    /// Goes on from where it stopped, with a beam for this effort.
    fn advance(&mut self, scorer: &mut SegmentScorer, effort: &Effort, meter: &mut Meter) -> Result<()> {
        let Self { walk, starts, links, .. } = self;
        let is_started = walk.visits() > 0;
        walk.widen(effort.beam(), scorer);
        // A filter lengthens the walk by as much as it shortens the list of all matches.
        let allowed = scorer.mask.count;
        let is_quicker = |links: &Links| effort.beam() * VISITS_PER_RESULT * links.len() / allowed < allowed;
        let Some(graph) = links.as_ref().filter(|links| is_quicker(links)) else {
            let has_seen_all = links.take().is_none() && is_started;
            return if has_seen_all { Ok(()) } else { scorer.offer_all(walk, meter) };
        };
        if !is_started {
            walk.offer(Walk::descend(graph, 0, scorer).as_slice(), scorer);
        }
        // The descent has ended at an avoided node.
        if walk.visits() == 0 {
            walk.offer(graph.entry().as_slice(), scorer);
        }
        expand(walk, graph, scorer, meter)?;
        // With a little more effort, the same starts would be chosen again.
        if effort.other_starts() <= 2 * *starts {
            return Ok(());
        }
        *starts = effort.other_starts();
        for start in other_starts(walk, graph, scorer, effort) {
            let peak = walk.climb(graph, start, scorer);
            walk.offer(&[peak], scorer);
        }
        expand(walk, graph, scorer, meter)
    }
}

/// Follows links until the beam is settled, or the time is up.
fn expand(walk: &mut Walk, links: &Links, scorer: &mut SegmentScorer, meter: &mut Meter) -> Result<()> {
    let mut reach = 0;
    while !walk.is_settled() && (reach == 0 || meter.has_time()?) {
        reach += WALKED_BETWEEN_READINGS;
        mv_kernels::active().vectorize(
            #[inline(always)]
            || walk.expand(links, 0, reach, scorer),
        );
    }
    Ok(())
}

/// Landmarks that are near what the best document so far does not explain of the query.
///
/// A query can lie between two clusters. A beam in one of them holds no evidence of the other.
fn other_starts(walk: &Walk, links: &Links, scorer: &SegmentScorer, effort: &Effort) -> Vec<u32> {
    let best = walk.results().next();
    let rest = best.and_then(|best| scorer.estimator.unexplained(scorer.routes.get(best.node), effort.fitted));
    let Some(rest) = rest else { return Vec::new() };
    let landmarks = links.landmarks(effort.landmarks(links.len()));
    let mut scores = vec![0.0; landmarks.len()];
    rest.score_summaries(scorer.routes, landmarks, &mut scores);
    let mut starts: Vec<(f32, u32)> = scores.into_iter().zip(landmarks.iter().copied()).collect();
    if starts.len() > effort.other_starts() {
        starts.select_nth_unstable_by(effort.other_starts(), |a, b| b.0.total_cmp(&a.0));
    }
    starts.into_iter().take(effort.other_starts()).map(|(_, landmark)| landmark).collect()
}

/// The share of the best that the summaries' errors have put beyond the end of `estimates`.
fn outranked(estimates: &[Scored], finals: &Finals, effort: &Effort) -> f32 {
    let best = finals.best(effort.k);
    let witnesses = best.iter().enumerate().step_by(best.len().div_ceil(USUAL_K).max(1));
    let count = witnesses.len().max(1);
    let places_lost = witnesses.map(|(rank, hit)| hit.place_in(estimates) as f32 - rank as f32).sum::<f32>();
    let lateness = places_lost / (count * estimates.len().max(1)) as f32;
    ListEvidence { lateness, closeness: 1.0 }.expected_misses(effort)
}

impl Rounds for Points<'_> {
    fn round(&mut self, effort: &Effort, finals: &mut Finals, meter: &mut Meter) -> Result<f32> {
        let mut estimates = Vec::with_capacity(effort.beam());
        for part in &mut self.parts {
            let visited = part.walk.visits();
            part.advance(&mut self.search.scorer(&self.estimator, part.part, Shut::PassedThrough), effort, meter)?;
            meter.report.estimated += part.walk.visits() - visited;
            self.estimator.merge_results(&part.walk, part.part, &mut estimates, effort.beam());
        }
        let unvisited = self.unvisited(&estimates, effort);
        self.search.fuse(&self.estimator, &mut estimates);
        finals.run(&estimates, effort.point_finalists(), meter)?;
        Ok(unvisited + outranked(&estimates, finals, effort))
    }
}
