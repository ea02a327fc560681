//! A round where each document is one vector: in through the lists, and then along the links of the best.

use std::cmp::Reverse;

use mv_graph::internal::{Links, Walk};
use mv_kernels::prefetch;
use mv_quant::internal::{ListQuery, SignLists};

use super::effort::Effort;
use super::estimate::{Estimator, SegmentScorer, Shut};
use super::finals::Finals;
use super::judge::{ListEvidence, PointEvidence, mean_lateness};
use super::meter::Meter;
use super::point_entry::{Entered, Floor, PointEntry};
use super::rounds::Rounds;
use super::task::judged_rank;
use super::{Scored, Search, Strategy};
use crate::Result;
use crate::constants::points::{LATENESS_EMPHASIS, SUMMARY_COST, VISITS_PER_EF, VISITS_PER_RESULT};
use crate::constants::search::USUAL_K;

/// The clock is read each time that so many more of the best documents have had their links followed.
const WALKED_BETWEEN_READINGS: usize = 256;

/// How a segment's best documents are found.
enum Way<'a> {
    Lists(SignLists<'a>, Links<'a>),
    /// From the graph's own entry point, in a segment of format 1.
    Graph(Links<'a>),
    /// Every allowed document is estimated.
    All,
    /// That has been done.
    Done,
}

/// The search of one segment.
struct PartWalk<'a> {
    part: u32,
    way: Way<'a>,
    walk: Walk,
    entered: Entered,
}

pub(crate) struct Points<'a> {
    search: &'a Search<'a>,
    estimator: &'a Estimator<'a>,
    list_query: Option<ListQuery<'a>>,
    /// The largest first, since it sets the highest floor for the others.
    parts: Vec<PartWalk<'a>>,
}

impl<'a> Points<'a> {
    pub(crate) fn new(search: &'a Search<'a>, estimator: &'a Estimator<'a>) -> Self {
        let list_query = estimator.for_lists();
        let walk_in = |part: u32| {
            let segment = &search.snapshot.parts[part as usize].segment;
            let way = match (search.options.strategy, segment.links(), segment.point_lists()) {
                (Strategy::Estimates, ..) | (_, None, _) => Way::All,
                (Strategy::Graph, Some(links), _) | (_, Some(links), None) => Way::Graph(links),
                (_, Some(links), Some(lists)) => Way::Lists(lists, links),
            };
            let mut walk = Walk::new(segment.len(), 1);
            search.sources.iter().filter(|source| source.part == part).for_each(|source| walk.avoid(source.doc));
            PartWalk { part, way, walk, entered: Entered::default() }
        };
        let mut parts: Vec<PartWalk> = search.allowed.parts().map(|(part, _)| walk_in(part)).collect();
        parts.sort_by_key(|part| Reverse(search.allowed.masks[part.part as usize].count));
        Self { search, estimator, list_query, parts }
    }

    /// Gives each walk its first documents, or more of them. Returns the estimate that the best of all reach.
    fn enter(&mut self, effort: &Effort, meter: &mut Meter) -> Result<f32> {
        let mut floor = Floor::of_rank(effort.point_rank());
        for PartWalk { part, way, walk, entered } in &mut self.parts {
            let scorer = &mut self.search.scorer(self.estimator, *part, way.shut());
            let allowed = scorer.mask.count;
            walk.widen(if let Way::Graph(_) = way { effort.ef.max(effort.beam()) } else { effort.beam() }, scorer);
            match (&*way, &self.list_query) {
                (Way::Lists(lists, links), Some(query)) if lists_are_quicker(lists, links, allowed, effort) => {
                    let share = allowed as f32 / links.len() as f32;
                    *entered = PointEntry { lists, query, scorer, walk, floor: &floor, effort, share }.run(meter)?;
                    meter.report.entered += entered.len();
                }
                // A filter lengthens the walk by as much as it shortens the list of all matches.
                (Way::Graph(links), _) if effort.ef * VISITS_PER_RESULT * links.len() / allowed < allowed => {
                    start_from_the_top(walk, links, scorer);
                }
                (Way::Done, _) => {}
                _ => {
                    scorer.offer_all(walk, meter)?;
                    *way = Way::Done;
                }
            }
            floor.raise_by(walk);
        }
        Ok(floor.height())
    }

    /// Follows the links of the documents that reach the floor, and of any better ones that those lead to.
    fn walk(&mut self, floor: f32, meter: &mut Meter) -> Result<()> {
        for PartWalk { part, way, walk, .. } in &mut self.parts {
            let scorer = &mut self.search.scorer(self.estimator, *part, way.shut());
            match way {
                Way::Lists(_, links) if self.search.options.strategy == Strategy::Both && !meter.is_out_of_time() => {
                    let best = || walk.results().take_while(|result| result.score >= floor);
                    // Most of these will be hits, and what finding their codes and ids takes can arrive meanwhile.
                    let segment = &self.search.snapshot.parts[*part as usize].segment;
                    for doc in best().take(USUAL_K).map(|result| result.node) {
                        segment.expect_codes(doc);
                        prefetch(segment.records().bounds_of(doc));
                    }
                    let reach = best().count();
                    expand(walk, links, reach, scorer, meter)?;
                }
                Way::Graph(links) => expand(walk, links, usize::MAX, scorer, meter)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// The share of the best that the walks have not met. `estimates` holds the best that they have.
    fn unvisited(&self, estimates: &[Scored], effort: &Effort) -> f32 {
        let largest = self.parts.iter().find_map(|part| Some((&part.walk, part.way.links()?)));
        let Some((walk, links)) = largest else { return 0.0 };
        if estimates.len() < effort.k {
            return 1.0;
        }
        let evidence = PointEvidence {
            lateness: mean_lateness(estimates, effort.k, |witness| self.lateness(witness).powi(LATENESS_EMPHASIS)),
            links: walk.links_within(links, judged_rank(effort.k), USUAL_K),
            luck: self.lucky_lists(estimates[effort.k - 1].score / self.estimator.unit()),
        };
        evidence.expected_misses(effort)
    }

    fn lucky_lists(&self, estimate: f32) -> f32 {
        let unfinished = self.parts.iter().filter(|part| part.way.links().is_some());
        let lists: f32 = unfinished.map(|part| part.entered.lucky_lists(estimate, self.search.query.dim())).sum();
        lists * self.search.allowed.share
    }

    fn lateness(&self, Scored { address, .. }: &Scored) -> f32 {
        let part = self.parts.iter().find(|part| part.part == address.part && part.way.links().is_some());
        part.map_or(0.0, |part| part.entered.lateness(address.doc))
    }

    fn visits(&self) -> usize {
        self.parts.iter().map(|part| part.walk.visits()).sum()
    }
}

impl Way<'_> {
    /// None where nothing can be missed.
    fn links(&self) -> Option<&Links<'_>> {
        match self {
            Self::Lists(_, links) | Self::Graph(links) => Some(links),
            Self::All | Self::Done => None,
        }
    }

    fn shut(&self) -> Shut {
        if let Self::Graph(_) = self { Shut::PassedThrough } else { Shut::Skipped }
    }
}

/// Whether reading the lists takes less time than estimating all `allowed` documents.
fn lists_are_quicker(lists: &SignLists, links: &Links, allowed: usize, effort: &Effort) -> bool {
    let read = effort.point_lists(allowed as f32 / links.len() as f32).min(lists.len());
    let scanned = lists.len() + read * links.len() / lists.len();
    scanned / SUMMARY_COST + effort.ef * VISITS_PER_EF < allowed
}

fn start_from_the_top(walk: &mut Walk, links: &Links, scorer: &mut SegmentScorer) {
    if walk.visits() == 0 {
        walk.offer(Walk::descend(links, 0, scorer).as_slice(), scorer);
    }
    // The descent has ended at an avoided node.
    if walk.visits() == 0 {
        walk.offer(links.entry().as_slice(), scorer);
    }
}

/// Follows links until the best `reach` have all been followed, or the time is up.
fn expand(walk: &mut Walk, links: &Links, reach: usize, scorer: &mut SegmentScorer, meter: &mut Meter) -> Result<()> {
    let mut done = 0;
    while done < reach && !walk.is_settled() && (done == 0 || meter.has_time()?) {
        done = reach.min(done + WALKED_BETWEEN_READINGS);
        mv_kernels::active().vectorize(
            #[inline(always)]
            || walk.expand(links, 0, done, scorer),
        );
    }
    Ok(())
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
    fn room_for_ties(&self, effort: &Effort) -> usize {
        effort.beam() - effort.k
    }

    fn round(&mut self, effort: &Effort, finals: &mut Finals, meter: &mut Meter) -> Result<f32> {
        let visited = self.visits();
        let deep = &Effort { k: self.search.depth(), ..*effort };
        let floor = self.enter(deep, meter)?;
        self.walk(floor, meter)?;
        meter.report.estimated += self.visits() - visited;
        let mut estimates = Vec::with_capacity(deep.beam());
        for PartWalk { part, walk, .. } in &self.parts {
            self.estimator.merge_results(walk, *part, &mut estimates, deep.beam());
        }
        let unvisited = self.unvisited(&estimates, effort);
        self.search.fuse(self.estimator, &mut estimates);
        finals.run(&estimates, effort.point_finalists(), meter)?;
        Ok(unvisited + outranked(&estimates, finals, effort))
    }
}
