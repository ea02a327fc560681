//! What the graph needs to know about the objects that it holds.

use serde::{Deserialize, Serialize};

use crate::{Cause, Codes, Error};

/// Encodes objects and estimates their similarity. Higher is always better.
pub trait AbstractEstimator: Sync {
    /// What is indexed and searched for.
    type Object: ?Sized + Sync;
    /// An object or a code, made ready to be compared many times.
    type Query;

    /// The code to store for an object.
    fn encode(&self, object: &Self::Object) -> Vec<u8>;

    /// Prepares a raw object. It is called once per search or insertion.
    fn prepare(&self, object: &Self::Object) -> Self::Query;

    /// Prepares a stored code. This is how two codes are compared, in symmetric mode and by the diversity rule.
    fn prepare_code(&self, code: &[u8]) -> Self::Query;

    /// The similarity of a prepared query and a stored code.
    fn compare(&self, query: &Self::Query, code: &[u8]) -> f32;

    /// Compares a query with the codes of several nodes. Override it to prefetch, or to share work between them.
    fn compare_many(&self, query: &Self::Query, codes: &Codes, nodes: &[u32], out: &mut [f32]) {
        for (node, out) in nodes.iter().zip(out) {
            *out = self.compare(query, codes.get(*node));
        }
    }

    /// Refuses an object that the methods above cannot take. The graph asks before each insertion and search.
    fn check_object(&self, _object: &Self::Object) -> Result<(), Cause> {
        Ok(())
    }

    /// Refuses a code that the methods above cannot take. The graph asks about each that it loads or is given.
    fn check_code(&self, _code: &[u8]) -> Result<(), Cause> {
        Ok(())
    }
}

/// What stands on the query's side of a comparison. It is fixed when a graph or an index is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// The raw object, so that the encoding error is paid once.
    #[default]
    Asymmetric,
    /// Its code, which works when only codes remain.
    Symmetric,
}

/// Asks the estimator about the first `count` codes.
pub(crate) fn check_codes(estimator: &impl AbstractEstimator, codes: &Codes, count: usize) -> Result<(), Error> {
    let check = |node| estimator.check_code(codes.get(node)).map_err(|source| Error::Code { node, source });
    (0..count as u32).try_for_each(check)
}
