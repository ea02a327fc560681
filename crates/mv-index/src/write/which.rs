//! Updating and deleting the texts and documents that ids or a filter choose.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::Writer;
use crate::document::metadata_bytes;
use crate::error::require;
use crate::filter::Columns;
use crate::items::fields_of;
use crate::passages::{RESERVED_FIELDS, item_id, records_of};
use crate::snapshot::{all_ones, has_bit};
use crate::storage::record::Record;
use crate::{Error, Filter, Result, Stage};

/// Documents that are changed between two reports of progress.
const BETWEEN_REPORTS: usize = 4096;

/// What a change applies to. A text is changed whole, and passes a filter if any of its passages does.
#[derive(Clone, Copy, Debug)]
pub enum Which<'a> {
    /// Those with these ids. Unknown ones are ignored.
    Ids(&'a [&'a str]),
    /// Those that pass. The filter `TRUE` chooses all.
    Filter(&'a Filter),
    /// Those with these ids that also pass.
    Both(&'a [&'a str], &'a Filter),
}

impl<'a> Which<'a> {
    /// From two optional arguments. Leaving out both is an error, so that it never means everything.
    pub fn new(ids: Option<&'a [&'a str]>, filter: Option<&'a Filter>) -> Result<Self> {
        match (ids, filter) {
            (Some(ids), None) => Ok(Self::Ids(ids)),
            (None, Some(filter)) => Ok(Self::Filter(filter)),
            (Some(ids), Some(filter)) => Ok(Self::Both(ids, filter)),
            (None, None) => Err(Error::Invalid("give ids or a filter; the filter TRUE chooses everything".to_owned())),
        }
    }
}

/// What a [`Which`] comes to.
#[derive(Default)]
struct Chosen {
    items: usize,
    /// The ids of all their documents.
    documents: BTreeSet<String>,
}

impl Chosen {
    fn add(&mut self, records: &[Record]) {
        self.items += usize::from(!records.is_empty());
        self.documents.extend(records.iter().map(|record| record.id.to_owned()));
    }
}

impl Writer {
    /// Merges `changes` into the metadata of each, and says how many were chosen. Their codes are not touched.
    ///
    /// A key's value is replaced whole, and null removes the key. A filter sees this writer's earlier changes.
    pub fn update(&mut self, which: Which, changes: &Map<String, Value>) -> Result<usize> {
        Self::check_changes(changes)?;
        let chosen = self.choose(which)?;
        self.change_each(&chosen, |writer, id| writer.merge(id, changes))
    }

    /// Refuses the changes that [`Writer::update`] would refuse for any document.
    pub fn check_changes(changes: &Map<String, Value>) -> Result<()> {
        for field in RESERVED_FIELDS {
            require!(!changes.contains_key(field), "the field {field:?} is reserved; to change a text, add it again");
        }
        metadata_bytes(Some(&changes.clone().into())).map(drop).map_err(|error| error.about("the update"))
    }

    /// Deletes each, and says how many there were. A filter sees this writer's earlier changes.
    pub fn delete_where(&mut self, which: Which) -> Result<usize> {
        let chosen = self.choose(which)?;
        self.change_each(&chosen, |writer, id| writer.delete(id).map(drop))
    }

    fn change_each(&mut self, chosen: &Chosen, change: impl Fn(&mut Self, &str) -> Result<()>) -> Result<usize> {
        let outcome = chosen.documents.iter().zip(1..).try_for_each(|(id, done)| {
            if done % BETWEEN_REPORTS == 0 {
                self.draft.progress.report(Stage::Changing, done, chosen.documents.len())?;
            }
            change(self, id)
        });
        // Half of a change must not be committed.
        self.broken |= outcome.is_err();
        outcome.map(|()| chosen.items)
    }

    fn merge(&mut self, id: &str, changes: &Map<String, Value>) -> Result<()> {
        let Some(record) = self.record(id)? else { return Ok(()) };
        let mut fields = fields_of(&record)?;
        for (key, value) in changes {
            match value {
                Value::Null => fields.remove(key),
                _ => fields.insert(key.clone(), value.clone()),
            };
        }
        if fields.is_empty() && record.metadata.is_empty() {
            return Ok(());
        }
        self.set_metadata(id, Some(&fields.into())).map(drop)
    }

    fn record(&self, id: &str) -> Result<Option<Record<'_>>> {
        Ok(self.draft.snapshot.find_record(id)?.or_else(|| self.staging.record(id)))
    }

    fn choose(&self, which: Which) -> Result<Chosen> {
        let mut chosen = Chosen::default();
        let records_of = |id: &str| records_of(id, |id| self.record(id));
        match which {
            Which::Ids(ids) => {
                for id in BTreeSet::from_iter(ids) {
                    chosen.add(&records_of(id)?);
                }
            }
            Which::Both(ids, filter) => {
                let listed = BTreeSet::from_iter(ids).into_iter().map(|id| records_of(id));
                let listed: Vec<Record> = listed.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
                for id in BTreeSet::from_iter(passing_among(listed, filter).iter().map(item_id)) {
                    chosen.add(&records_of(id)?);
                }
            }
            Which::Filter(filter) => {
                let passing = self.passing(filter)?;
                let items = BTreeSet::from_iter(passing.iter().map(item_id));
                for id in &items {
                    chosen.add(&records_of(id)?);
                }
                // A passage counts even if the ones before it were deleted one by one.
                chosen.add(&passing);
                chosen.items = items.len();
            }
        }
        Ok(chosen)
    }

    fn passing(&self, filter: &Filter) -> Result<Vec<Record<'_>>> {
        let mut passing = Vec::new();
        let mut in_no_column: Vec<Record> = self.staging.records().collect();
        for part in &self.draft.snapshot.parts {
            let is_current = |doc: &u32| part.is_live(*doc) && !part.unwritten.metadata.contains_key(doc);
            for doc in all_ones(part.matching(filter).into_iter()).filter(is_current) {
                passing.push(part.record(doc)?);
            }
            for doc in part.unwritten.metadata.keys() {
                in_no_column.push(part.record(*doc)?);
            }
        }
        passing.extend(passing_among(in_no_column, filter));
        Ok(passing)
    }
}

fn passing_among<'a>(records: Vec<Record<'a>>, filter: &Filter) -> Vec<Record<'a>> {
    let bits = filter.matches(&Columns::default(), records.len(), &|at| records[at].metadata);
    records.into_iter().zip(0..).filter(|(_, at)| has_bit(&bits, *at)).map(|(record, _)| record).collect()
}
