//! Token pooling: fewer vectors for a document, each standing for a cluster of similar ones.
//!
//! ```
//! use mv_index::{Metric, pooling::pool};
//!
//! let pooled = pool(&[3.0, 0.0, 3.0, 0.0], 2, Metric::Dot, 2)?;
//! assert_eq!(pooled, [3.0, 0.0, 0.0, 0.0]); // one vector, and a row of padding
//! # Ok::<(), mv_index::Error>(())
//! ```

use std::borrow::Cow;

use mv_kernels::active;
use mv_quant::{kmeans, normalize};
use rayon::prelude::*;

use crate::document::clean;
use crate::error::require;
use crate::limits::MAX_DOCUMENT_VECTORS;
use crate::{Error, Metric, Result, in_pool};

/// Vectors clustered together. Clustering is quadratic, so a longer document is pooled one stretch at a time.
const WINDOW: usize = 4096;
const ROUNDS: usize = 4;

/// A pooled document, for [`Writer::add_pooled`](crate::Writer::add_pooled). It knows what became of each row, which
/// [`Index::similarity_map`](crate::Index::similarity_map) needs.
#[derive(Clone, Debug)]
pub struct Pooled<'a> {
    pub(crate) vectors: Cow<'a, [f32]>,
    /// For each row that is now zero, the pooled vector that stands for it, counted without the zero rows.
    pub(crate) pooled_rows: Vec<Option<usize>>,
}

impl<'a> Pooled<'a> {
    /// As [`pool`] does it. A factor of 1 leaves the document as it is, under any metric.
    pub fn new(vectors: &'a [f32], dim: usize, metric: Metric, factor: usize) -> Result<Self> {
        require!(factor > 0, "the pool factor must be at least 1");
        if factor == 1 {
            return Ok(Self::whole(vectors));
        }
        let cleaned = clean_for_pooling(vectors, dim, metric)?;
        let rows = vectors.chunks_exact(dim).enumerate();
        let given_rows: Vec<usize> = rows.filter(|(_, row)| row.iter().any(|x| *x != 0.0)).map(|(at, _)| at).collect();
        let mut pooled = vec![0.0; vectors.len()];
        let mut leaders = vec![None; vectors.len() / dim];
        for (window, given_rows) in cleaned.chunks(WINDOW * dim).zip(given_rows.chunks(WINDOW)) {
            let count = given_rows.len().div_ceil(factor);
            let assigned = in_pool(|| kmeans(window, dim, count, ROUNDS, 0).assign(window));
            let mut clusters = vec![Vec::new(); count];
            for ((vector, row), cluster) in window.chunks_exact(dim).zip(given_rows).zip(assigned) {
                clusters[cluster as usize].push((*row, vector));
            }
            for members in &clusters {
                let Some((leader, centre)) = centre(members) else { continue };
                pooled[leader * dim..][..dim].copy_from_slice(&centre);
                members.iter().for_each(|(row, _)| leaders[*row] = Some(leader));
            }
        }
        Ok(Self { vectors: pooled.into(), pooled_rows: pooled_rows(&leaders) })
    }

    /// [`Pooled::new`] for many documents, given as ids and vectors, on all cores. An error names its document.
    pub fn all(documents: &[(&str, &'a [f32])], dim: usize, metric: Metric, factor: usize) -> Result<Vec<Self>> {
        if factor == 1 {
            return Ok(documents.iter().map(|(_, vectors)| Self::whole(vectors)).collect());
        }
        let one = |&(id, vectors): &(&str, &'a [f32])| {
            Self::new(vectors, dim, metric, factor).map_err(Error::in_document(id))
        };
        in_pool(|| documents.par_iter().map(one).collect::<Vec<_>>()).into_iter().collect()
    }

    pub(crate) fn whole(vectors: &'a [f32]) -> Self {
        Self { vectors: vectors.into(), pooled_rows: Vec::new() }
    }
}

/// Pools a document to about one vector in `factor`, and at least one.
///
/// The result has the shape of `vectors`. Each pooled vector lies in the row of its most typical member and all other
/// rows are zero. An index drops those as padding, so [`Match::position`](crate::Match::position) still names a token
/// or patch of the document as it was given. [`Metric::L2`] has no padding, and is refused.
pub fn pool(vectors: &[f32], dim: usize, metric: Metric, factor: usize) -> Result<Vec<f32>> {
    if factor == 1 {
        clean_for_pooling(vectors, dim, metric)?;
    }
    Ok(Pooled::new(vectors, dim, metric, factor)?.vectors.into_owned())
}

fn clean_for_pooling(vectors: &[f32], dim: usize, metric: Metric) -> Result<Cow<'_, [f32]>> {
    require!(metric != Metric::L2, "pooling needs the metric dot or cosine, not l2");
    Ok(clean(vectors, dim, metric, MAX_DOCUMENT_VECTORS)?.vectors)
}

/// [`Pooled::pooled_rows`], from the row where each row's pooled vector lies.
fn pooled_rows(leaders: &[Option<usize>]) -> Vec<Option<usize>> {
    let (kept, dropped): (Vec<usize>, Vec<usize>) = (0..leaders.len()).partition(|row| leaders[*row] == Some(*row));
    dropped.into_iter().map(|row| kept.binary_search(&leaders[row]?).ok()).collect()
}

/// The row of the most typical member, and the members' mean direction at the length of that member.
///
/// A plain mean is shorter than its members, and would lower the scores of loose clusters.
fn centre(members: &[(usize, &[f32])]) -> Option<(usize, Vec<f32>)> {
    let mut direction = vec![0.0; members.first()?.1.len()];
    for (_, member) in members {
        direction.iter_mut().zip(*member).for_each(|(sum, x)| *sum += x);
    }
    normalize(&mut direction);
    let along = |member: &[f32]| active().dot(member, &direction);
    let &(row, typical) = members.iter().rev().max_by(|a, b| along(a.1).total_cmp(&along(b.1)))?;
    let length = typical.iter().map(|x| f64::from(*x).powi(2)).sum::<f64>().sqrt() as f32;
    // Members that cancel out have no direction, and a zero row would be dropped as padding.
    let has_direction = along(typical) > 0.0;
    Some((row, if has_direction { direction.iter().map(|x| x * length).collect() } else { typical.to_vec() }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Generator;
    use crate::similarity::maxsim;

    fn kept_rows(pooled: &[f32], dim: usize) -> Vec<usize> {
        (0..pooled.len() / dim).filter(|row| pooled[row * dim..][..dim].iter().any(|x| *x != 0.0)).collect()
    }

    #[test]
    fn keeps_about_one_in_factor_and_most_of_the_score() {
        let generator = Generator::new(32, 32, 1);
        for (vectors, factor) in [(1, 3), (300, 2), (300, 3), (WINDOW + 40, 8)] {
            let document = generator.document(0, vectors).vectors;
            let pooled = pool(&document, 32, Metric::Dot, factor).unwrap();
            let (kept, most) = (kept_rows(&pooled, 32).len(), vectors.div_ceil(factor));
            assert!(kept <= most && kept * 10 >= most * 9, "{kept} of {vectors}");
            assert!(maxsim(&document, &[&pooled], 32).unwrap()[0] > 0.7 * vectors as f32);
        }
    }

    #[test]
    fn a_pooled_vector_lies_in_the_row_of_a_member() {
        let mut document = vec![0.0; 5 * 32];
        document.extend(Generator::new(32, 32, 2).document(0, 100).vectors);
        let pooled = pool(&document, 32, Metric::Cosine, 2).unwrap();
        for row in kept_rows(&pooled, 32) {
            assert!(active().dot(&pooled[row * 32..][..32], &document[row * 32..][..32]) > 0.6, "row {row}");
        }
    }

    #[test]
    fn opposite_vectors_do_not_vanish() {
        assert_eq!(pool(&[1.0, -1.0], 1, Metric::Dot, 2).unwrap(), [1.0, 0.0]);
    }

    #[test]
    fn refuses_what_it_cannot_pool() {
        assert!(pool(&[1.0], 1, Metric::Dot, 0).is_err());
        assert!(pool(&[1.0], 1, Metric::L2, 2).is_err());
        assert!(pool(&[f32::NAN], 1, Metric::Dot, 2).is_err());
    }
}
