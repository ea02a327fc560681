//! Whether a stored graph is one that could have been built, and so is safe to search and to change.

use crate::estimator::check_codes;
use crate::storage::Arrays;
use crate::{AbstractEstimator, BuildOptions, Damage, Error, Hnsw, MAX_NODES, Mode, Storage, tree};

impl<E: AbstractEstimator, S: Storage> Hnsw<E, S> {
    /// Puts stored parts together, if their sizes agree. It reads next to none of the links and codes.
    pub(crate) fn assemble(estimator: E, mode: Mode, options: BuildOptions, storage: S) -> Result<Self, Error> {
        options.check()?;
        let Arrays { codes, links, parents, removed } = storage.arrays();
        links.check_sizes(options.m)?;
        let len = links.len();
        Damage::unless(len <= MAX_NODES && parents.len() == len, "counts")?;
        Damage::unless(codes.could_number(len), "codes")?;
        Damage::unless(removed.is_for(len), "removals")?;
        check_codes(&estimator, &codes, len.min(1))?;
        let live = len - removed.count();
        Ok(Self { estimator, mode, options, live, storage })
    }

    /// Checks every link and code, as loading does. Only a graph from [`Hnsw::view_trusted`] should ever fail.
    pub fn check(&self) -> Result<(), Error> {
        let Arrays { codes, links, parents, .. } = self.storage.arrays();
        Damage::unless(codes.bounds.is_sorted(), "codes")?;
        check_codes(&self.estimator, &codes, links.len())?;
        links.check()?;
        Ok(tree::check(parents, &links, &codes)?)
    }
}
