//! A filter's tree, and its evaluation in SQL's three-valued logic.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use mv_kernels::Bits;

use super::column::Column;
use super::pattern::Pattern;
use super::scalar::Scalar;

/// `AND` is written with `NOT` and `OR`: De Morgan's laws hold with three values too.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expr {
    Any(Vec<Expr>),
    Not(Box<Expr>),
    /// A test of the filter's n-th field.
    Test(usize, Test),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Test {
    /// `IS NOT NULL`, which is never unknown.
    Present,
    /// Unknown where the field is null.
    In(Vec<Scalar>),
    /// Unknown where the field has no value of the bound's kind.
    Beyond { bound: Scalar, side: Ordering, or_equal: bool },
    /// Both bounds are included, and of one kind. Unknown where the field has no value of that kind.
    Between(Scalar, Scalar),
    /// Unknown where the field has no text.
    Like(Pattern),
}

impl Expr {
    /// Folds the equalities on each field into one `IN`, so that a long chain costs one bitset and not one per term.
    pub fn any(terms: Vec<Expr>) -> Expr {
        let mut lists = BTreeMap::<usize, Vec<Scalar>>::new();
        let mut kept = Vec::new();
        for term in terms {
            match term {
                Expr::Test(field, Test::In(values)) => lists.entry(field).or_default().extend(values),
                other => kept.push(other),
            }
        }
        kept.extend(lists.into_iter().map(|(field, values)| Expr::Test(field, Test::In(values))));
        <[Expr; 1]>::try_from(kept).map_or_else(Expr::Any, |[only]| only)
    }

    pub fn all(terms: Vec<Expr>) -> Expr {
        Expr::any(terms.into_iter().map(Expr::negated).collect()).negated()
    }

    pub fn negated(self) -> Expr {
        match self {
            Expr::Not(inner) => *inner,
            other => Expr::Not(Box::new(other)),
        }
    }

    /// The documents where this is `truth`. Those where it is unknown are in neither answer.
    pub fn docs_where(&self, truth: bool, columns: &[Arc<Column>], docs: usize) -> Bits {
        match self {
            Expr::Not(inner) => inner.docs_where(!truth, columns, docs),
            Expr::Test(field, test) => test.docs_where(truth, &columns[*field], docs),
            Expr::Any(terms) => {
                let mut found = if truth { Bits::none(docs) } else { Bits::all(docs) };
                let combine = if truth { Bits::unite } else { Bits::intersect };
                for term in terms {
                    combine(&mut found, &term.docs_where(truth, columns, docs));
                }
                found
            }
        }
    }
}

impl Test {
    fn docs_where(&self, truth: bool, column: &Column, docs: usize) -> Bits {
        let mut found = match self {
            Test::Present => column.present().clone(),
            Test::In(values) => column.equal_to_any(values),
            Test::Beyond { bound, side, or_equal } => column.beyond(bound, *side, *or_equal),
            Test::Between(low, high) => column.between(low, high),
            Test::Like(pattern) => column.like(pattern),
        };
        match self {
            _ if truth => {}
            Test::Present => found.complement_in(&Bits::all(docs)),
            Test::In(_) => found.complement_in(column.present()),
            Test::Beyond { bound, .. } | Test::Between(bound, _) => found.complement_in(&column.of_same_kind(bound)),
            Test::Like(_) => found.complement_in(&column.of_same_kind(&Scalar::any_text())),
        }
        found
    }
}
