//! Updating and deleting the texts and documents that ids or a filter choose.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::Writer;
use super::writer::Place;
use crate::document::{fields_of, metadata_bytes};
use crate::error::require;
use crate::filter::{Columns, Fields};
use crate::passages::{RESERVED_FIELDS, item_id, later_passages, passages_of};
use crate::snapshot::Address;
use crate::storage::record::Record;
use crate::texts::TEXT_FIELDS;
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

type Found<'a> = (Place, Record<'a>);

/// What a [`Which`] comes to.
struct Chosen<'a> {
    items: usize,
    /// All their documents, each once. The stored ones come first, since a change to a staged one may move them.
    documents: Vec<Found<'a>>,
}

impl<'a> Chosen<'a> {
    fn new(items: usize, mut documents: Vec<Found<'a>>) -> Self {
        documents.sort_by(|(a, _), (b, _)| a.cmp(b));
        documents.dedup_by(|(a, _), (b, _)| a == b);
        Self { items, documents }
    }

    fn places(self) -> Vec<Place> {
        self.documents.into_iter().map(|(place, _)| place).collect()
    }

    /// For a change that may stage a document, and so move the others.
    fn ids(self) -> Vec<Place> {
        self.documents.into_iter().map(|(_, record)| Place::ById(record.id.to_owned())).collect()
    }
}

impl Writer {
    /// Merges `changes` into the metadata of each, and says how many were chosen. Their codes are not touched.
    ///
    /// A key's value is replaced whole, and null removes the key. A filter sees this writer's earlier changes.
    pub fn update(&mut self, which: Which, changes: &Map<String, Value>) -> Result<usize> {
        Self::check_changes(changes)?;
        let chosen = self.choose(which)?;
        let items = chosen.items;
        let changes_a_text = TEXT_FIELDS.iter().any(|field| changes.contains_key(*field));
        let places = if changes_a_text { chosen.ids() } else { chosen.places() };
        self.change_each(&places, |writer, place| writer.merge(place, changes)).map(|()| items)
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
        let items = chosen.items;
        let delete = |writer: &mut Self, place: &Place| match place {
            Place::Stored(address) => writer.guarded(|writer| writer.delete_stored(*address)),
            Place::ById(id) => writer.delete(id).map(drop),
        };
        self.change_each(&chosen.places(), delete).map(|()| items)
    }

    fn change_each(&mut self, places: &[Place], change: impl Fn(&mut Self, &Place) -> Result<()>) -> Result<()> {
        self.require_unbroken()?;
        let outcome = places.iter().zip(1..).try_for_each(|(place, done)| {
            if done % BETWEEN_REPORTS == 0 {
                self.draft.progress.report(Stage::Changing, done, places.len())?;
            }
            change(self, place)
        });
        // Half of a change must not be committed.
        self.broken |= outcome.is_err();
        outcome
    }

    fn merge(&mut self, place: &Place, changes: &Map<String, Value>) -> Result<()> {
        match place {
            Place::Stored(address) => {
                let record = self.draft.snapshot.record(*address)?;
                let json =
                    metadata_bytes(merged(&record, changes)?.as_ref()).map_err(Error::in_document(item_id(&record)))?;
                if json == record.metadata {
                    return Ok(());
                }
                self.guarded(|writer| {
                    writer.patch(*address, json);
                    Ok(())
                })
            }
            Place::ById(id) => {
                let Some((_, record)) = self.locate(id)? else { return Ok(()) };
                let metadata = merged(&record, changes)?;
                self.set_metadata(id, metadata.as_ref()).map(drop)
            }
        }
    }

    fn choose(&self, which: Which) -> Result<Chosen<'_>> {
        match which {
            Which::Ids(ids) => self.listed(ids),
            Which::Filter(filter) => self.with_other_passages(self.passing(filter)?),
            Which::Both(ids, filter) => self.with_other_passages(passing_among(self.listed(ids)?.documents, filter)),
        }
    }

    fn listed(&self, ids: &[&str]) -> Result<Chosen<'_>> {
        let mut ids = ids.to_vec();
        ids.sort_unstable();
        ids.dedup();
        let (mut items, mut documents) = (0, Vec::new());
        for id in ids {
            let passages = passages_of(id, |id| self.locate(id))?;
            items += usize::from(!passages.is_empty());
            documents.extend(passages);
        }
        Ok(Chosen::new(items, documents))
    }

    fn with_other_passages<'a>(&'a self, mut documents: Vec<Found<'a>>) -> Result<Chosen<'a>> {
        let found: HashSet<&str> = documents.iter().map(|(_, record)| record.id).collect();
        let items: HashSet<&str> = documents.iter().map(|(_, record)| item_id(record)).collect();
        for id in &items {
            if !found.contains(id) {
                documents.extend(self.locate(id)?);
            }
            documents.extend(later_passages(id, |id| self.locate(id))?);
        }
        Ok(Chosen::new(items.len(), documents))
    }

    fn passing(&self, filter: &Filter) -> Result<Vec<Found<'_>>> {
        let snapshot = &self.draft.snapshot;
        let staged = self.staging.records().map(|record| (Place::ById(record.id.to_owned()), record));
        let (mut passing, mut in_no_column) = (Vec::new(), Vec::from_iter(staged));
        for (live, part) in snapshot.parts.iter().zip(0..) {
            let found = |doc: u32| live.record(doc).map(|record| (Place::Stored(Address { part, doc }), record));
            let is_current = |doc: &u32| live.is_live(*doc) && !live.unwritten.metadata.contains_key(doc);
            for doc in live.matching(filter).view().iter().filter(is_current) {
                passing.push(found(doc)?);
            }
            for doc in live.unwritten.metadata.keys() {
                in_no_column.push(found(*doc)?);
            }
        }
        passing.extend(passing_among(in_no_column, filter));
        Ok(passing)
    }
}

/// A document without metadata stays so, unless a key is set.
fn merged(record: &Record, changes: &Map<String, Value>) -> Result<Option<Value>> {
    let mut fields = fields_of(record)?;
    for (key, value) in changes {
        match value {
            Value::Null => fields.remove(key),
            _ => fields.insert(key.clone(), value.clone()),
        };
    }
    Ok((!fields.is_empty() || !record.metadata.is_empty()).then(|| fields.into()))
}

fn passing_among<'a>(documents: Vec<Found<'a>>, filter: &Filter) -> Vec<Found<'a>> {
    let metadata = &|at: usize| documents[at].1.metadata;
    let passing = Fields { file: None, columns: &Columns::default(), docs: documents.len(), metadata }.matching(filter);
    documents.into_iter().zip(0..).filter(|(_, at)| passing.contains(*at)).map(|(found, _)| found).collect()
}
