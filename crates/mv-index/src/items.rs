//! Counting and listing what an index holds. A text is one item with all its passages, and so is any other document.

use serde_json::{Map, Value, json};

use crate::passages::{RESERVED_FIELDS, SOURCE_FIELD, TEXT_FIELD, item_id, records_of};
use crate::search::Allowed;
use crate::snapshot::{Address, Snapshot};
use crate::storage::record::Record;
use crate::{Error, Filter, Index, Result};

/// From this share of the documents on, reading their records in order beats fetching each.
const READ_AHEAD_SHARE: f32 = 1.0 / 32.0;

/// A text or a document, without its vectors.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Item {
    /// The id that it was added with.
    pub id: String,
    /// Its own fields, without those that the index sets for a text.
    pub metadata: Map<String, Value>,
    /// A text's passages in order; none for a document without a text.
    pub passages: Vec<String>,
}

impl Item {
    /// An object with its fields. It has `passages` only if there are any.
    pub fn to_json(&self) -> Value {
        let mut fields = json!({"id": self.id, "metadata": self.metadata});
        if !self.passages.is_empty() {
            fields["passages"] = json!(self.passages);
        }
        fields
    }
}

impl Index {
    /// How many texts and other documents pass the filter, or are there in all. A text passes if any passage does.
    pub fn count(&self, filter: Option<&Filter>) -> Result<usize> {
        let snapshot = self.snapshot()?;
        let passing = Allowed::passing(&snapshot, filter);
        let mut texts = Vec::new();
        for (part, mask) in passing.parts() {
            let sources = snapshot.parts[part as usize].field(&[SOURCE_FIELD.to_owned()]);
            if !sources.is_empty() {
                texts.extend(mask.docs().into_iter().filter_map(|doc| sources.key(doc)));
            }
        }
        let others = passing.count - texts.len();
        texts.sort_unstable();
        texts.dedup();
        Ok(others + texts.len())
    }

    /// The ids of those that [`Index::count`] counts, sorted.
    pub fn ids_where(&self, filter: Option<&Filter>) -> Result<Vec<String>> {
        first_ids(&*self.snapshot()?, filter, None, usize::MAX)
    }

    /// At most `limit` of them in the order of their ids, starting behind the id `after`, which need not exist.
    ///
    /// They are all of one version, and each is read when its turn comes.
    pub fn items(
        &self,
        filter: Option<&Filter>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<impl Iterator<Item = Result<Item>> + use<>> {
        let snapshot = self.snapshot()?;
        let ids = first_ids(&snapshot, filter, after, limit)?;
        Ok(ids.into_iter().filter_map(move |id| snapshot.item(&id).transpose()))
    }

    /// The text or the document with this id.
    pub fn item(&self, id: &str) -> Result<Option<Item>> {
        self.snapshot()?.item(id)
    }

    /// Its vectors, as their stored codes restore them. Those of a text's passages follow each other.
    pub fn item_vectors(&self, id: &str) -> Result<Vec<f32>> {
        let snapshot = self.snapshot()?;
        let decoded = snapshot.passages(id)?.into_iter().map(|address| Ok(snapshot.stored(address)?.decode()));
        Ok(decoded.collect::<Result<Vec<_>>>()?.concat())
    }
}

fn first_ids(snapshot: &Snapshot, filter: Option<&Filter>, after: Option<&str>, limit: usize) -> Result<Vec<String>> {
    let passing = Allowed::passing(snapshot, filter);
    let _ahead = (passing.share >= READ_AHEAD_SHARE).then(|| snapshot.read_ahead());
    let mut ids = Vec::new();
    // Once there are enough, no id past the last of them can make the list.
    let mut last = None;
    for address in passing.addresses() {
        let id = item_id(&snapshot.record(address)?);
        if after.is_none_or(|after| id > after) && last.is_none_or(|last| id < last) {
            ids.push(id);
        }
        if ids.len() / 2 > limit {
            keep_first(&mut ids, limit);
            last = ids.last().copied().filter(|_| ids.len() == limit);
        }
    }
    keep_first(&mut ids, limit);
    Ok(ids.into_iter().map(str::to_owned).collect())
}

fn keep_first(ids: &mut Vec<&str>, limit: usize) {
    ids.sort_unstable();
    ids.dedup();
    ids.truncate(limit);
}

/// The metadata in a record, as an object.
pub(crate) fn fields_of(record: &Record) -> Result<Map<String, Value>> {
    let unreadable = |error| Error::Invalid(format!("the metadata of document {:?} is unreadable: {error}", record.id));
    if record.metadata.is_empty() {
        Ok(Map::new())
    } else {
        serde_json::from_slice(record.metadata).map_err(unreadable)
    }
}

impl Snapshot {
    pub(crate) fn find_record(&self, id: &str) -> Result<Option<Record<'_>>> {
        self.find(id)?.map(|address| self.record(address)).transpose()
    }

    /// Where the passages of this text lie, or this document. There is at least one.
    pub(crate) fn passages(&self, id: &str) -> Result<Vec<Address>> {
        let records = records_of(id, |id| self.find_record(id))?;
        let found: Vec<Address> =
            records.iter().filter_map(|record| self.find(record.id).transpose()).collect::<Result<_>>()?;
        if found.is_empty() { Err(Error::UnknownId(id.to_owned())) } else { Ok(found) }
    }

    fn item(&self, id: &str) -> Result<Option<Item>> {
        let records = records_of(id, |id| self.find_record(id))?;
        let fields: Vec<_> = records.iter().map(fields_of).collect::<Result<_>>()?;
        let passages = fields.iter().filter_map(|fields| fields.get(TEXT_FIELD)?.as_str()).map(str::to_owned).collect();
        let Some(mut metadata) = fields.into_iter().next() else { return Ok(None) };
        metadata.retain(|name, _| !RESERVED_FIELDS.contains(&name.as_str()));
        Ok(Some(Item { id: id.to_owned(), metadata, passages }))
    }
}
