//! How well each row of a query matches each row of a document, as both were given.

use crate::document::given_row;
use crate::error::require;
use crate::limits::MAX_MAP_VALUES;
use crate::search::{Query, Rescorer};
use crate::storage::record::Record;
use crate::{Index, Result};

/// See [`Index::similarity_map`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SimilarityMap {
    /// The query's rows, padding included.
    pub query_rows: usize,
    /// The document's rows as it was added, padding included.
    pub document_rows: usize,
    /// The similarities of the first row of the query, then those of the second, and so on.
    pub values: Vec<f32>,
}

impl SimilarityMap {
    /// For each row of the query, its similarity with each row of the document.
    pub fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks(self.document_rows)
    }
}

/// How many rows a document of so many stored vectors was added with.
fn given_rows(record: &Record, stored: usize) -> usize {
    record.gaps.iter().map(|(_, rows)| *rows as usize).fold(stored, usize::saturating_add)
}

/// [`given_rows`] without any padding at the end. Zero if padding comes before a vector.
#[cfg(feature = "text")]
pub(crate) fn unpadded_rows(record: &Record, stored: usize) -> usize {
    let rows = (given_rows(record, stored) <= MAX_MAP_VALUES).then(|| stand_ins(record, stored)).flatten();
    let rows = rows.unwrap_or_default();
    let count = rows.iter().flatten().count();
    if rows[..count].iter().all(Option::is_some) { count } else { 0 }
}

/// For each row that a document was added with, the stored vector that stands for it; none for padding.
fn stand_ins(record: &Record, stored: usize) -> Option<Vec<Option<usize>>> {
    let mut pooled = record.pooled_rows()?.into_iter();
    let mut rows = Vec::new();
    let mut kept = 0;
    for &(before, count) in &record.gaps {
        rows.extend((kept..stored.min(before as usize)).map(Some));
        kept = kept.max(before as usize);
        rows.extend((0..count).map(|_| pooled.next().flatten()));
    }
    rows.extend((kept..stored).map(Some));
    rows.iter().flatten().all(|vector| *vector < stored).then_some(rows)
}

impl Index {
    /// The similarity of each row of the query with each row of a document as that was added, for heat maps.
    ///
    /// A row that was pooled scores as the vector that it went into. Padding on either side scores zero.
    pub fn similarity_map(&self, query: &[f32], id: &str) -> Result<SimilarityMap> {
        let snapshot = self.snapshot()?;
        let query_rows = query.len() / snapshot.options().dim;
        let query = Query::new(query, None, 1, snapshot.options())?;
        let address = snapshot.must_find(id)?;
        let (record, stored) = (snapshot.record(address)?, snapshot.stored(address)?);
        let document_rows = given_rows(&record, stored.rows());
        require!(
            query_rows.max(1).saturating_mul(document_rows) <= MAX_MAP_VALUES,
            "a map of {query_rows} by {document_rows} rows is over the limit of {MAX_MAP_VALUES} values"
        );
        let stand_ins =
            stand_ins(&record, stored.rows()).ok_or_else(|| snapshot.segment(address).damaged(address.doc))?;
        let mut values = vec![0.0; query_rows * document_rows];
        for (kept, similarities) in Rescorer::new(&snapshot, &query).similarity_lists(&stored).iter().enumerate() {
            let row = &mut values[given_row(kept, &query.gaps) * document_rows..][..document_rows];
            for (value, stand_in) in row.iter_mut().zip(&stand_ins) {
                *value = stand_in.map_or(0.0, |vector| similarities[vector]);
            }
        }
        Ok(SimilarityMap { query_rows, document_rows, values })
    }
}
