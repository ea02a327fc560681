//! The stages of a search where each document is one vector.

use mv_graph::Walk;

use super::cutoff::Cutoff;
use super::effort::Effort;
use super::estimate::Estimator;
use super::{Rescorer, Scored, Search};
use crate::Result;
use crate::model::Router;

/// A walk scores about this many documents for each that it keeps.
const VISITS_PER_RESULT: usize = 16;

impl Search<'_> {
    pub(super) fn among_points(&self, router: &Router, ef: usize, rescorer: &mut Rescorer) -> Result<Vec<Scored>> {
        let placed = router.space.place_query(&self.query.vectors);
        let estimator = Estimator::for_points(router, &placed.vectors, &self.query.weights);
        let extent = Effort::point_finalists(ef, self.k);
        let ef = ef.max(extent.least);
        let mut candidates = self.best_of_parts(ef, placed.factor * self.query.total_weight(), |part| {
            let (segment, mask) = (&self.snapshot.parts[part].segment, &self.allowed.masks[part]);
            let scorer = &mut self.scorer(&estimator, part, true);
            // A filter lengthens the walk by as much as it shortens the list of all matches.
            let visits = ef * VISITS_PER_RESULT * segment.len() / mask.count;
            match segment.links().filter(|_| visits < mask.count) {
                Some(links) => mv_kernels::active().vectorize(
                    #[inline(always)]
                    || Walk::search(&links, ef, scorer),
                ),
                None => self.walk_from(&mask.docs(), part, ef, scorer),
            }
        });
        rescorer.rescore(&mut candidates, &mut Cutoff::new(extent, self.k))?;
        Ok(candidates)
    }
}
