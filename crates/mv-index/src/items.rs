//! Counting and listing what an index holds. A text is one item with all its passages, and so is any other document.

use serde_json::{Map, Value, json};

use crate::document::fields_of;
use crate::id_order::{item_id_of, sorted_by_id};
use crate::part::Segment;
use crate::passages::{RESERVED_FIELDS, SOURCE_FIELD, TEXT_FIELD, passages_of};
use crate::search::{Allowed, Mask};
use crate::snapshot::{Address, Snapshot};
use crate::{Error, Filter, Index, Result};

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
        self.ids_after(filter, None, usize::MAX)
    }

    /// At most `limit` of those ids, starting behind the id `after`, which need not exist.
    pub fn ids_after(&self, filter: Option<&Filter>, after: Option<&str>, limit: usize) -> Result<Vec<String>> {
        first_ids(&*self.snapshot()?, filter, after, limit)
    }

    /// The items of [`Index::ids_after`]. They are all of one version, and each is read when its turn comes.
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
    let mut ids = Vec::new();
    for (part, passing) in Allowed::passing(snapshot, filter).parts() {
        ids.extend(first_ids_in(&snapshot.parts[part as usize].segment, passing, after, limit)?);
    }
    // The stable sort merges runs that are already in order.
    ids.sort();
    ids.dedup();
    ids.truncate(limit);
    Ok(ids)
}

fn first_ids_in(segment: &Segment, passing: &Mask, after: Option<&str>, limit: usize) -> Result<Vec<String>> {
    let is_whole = limit >= passing.count;
    let order = if is_whole { None } else { segment.id_order.for_listing(segment, passing.count)? };
    let Some(order) = order else {
        let sorted = sorted_by_id(segment, passing.docs().into_iter())?;
        return first_distinct(sorted.into_iter().map(|(id, _)| id).filter(|id| Some(*id) > after).map(Ok), limit);
    };
    let start = order.partition_point(|doc| item_id_of(segment, *doc).is_ok_and(|id| Some(id) <= after));
    first_distinct(order[start..].iter().filter(|doc| passing.has(**doc)).map(|doc| item_id_of(segment, *doc)), limit)
}

fn first_distinct<'a>(mut rising: impl Iterator<Item = Result<&'a str>>, limit: usize) -> Result<Vec<String>> {
    let mut ids: Vec<String> = Vec::new();
    while ids.len() < limit
        && let Some(id) = rising.next().transpose()?
    {
        if ids.last().is_none_or(|last| last != id) {
            ids.push(id.to_owned());
        }
    }
    Ok(ids)
}

impl Snapshot {
    /// Where the passages of this text lie, or this document. There is at least one.
    pub(crate) fn passages(&self, id: &str) -> Result<Vec<Address>> {
        let found = passages_of(id, |id| self.locate(id))?;
        if found.is_empty() {
            return Err(Error::UnknownId(id.to_owned()));
        }
        Ok(found.into_iter().map(|(address, _)| address).collect())
    }

    fn item(&self, id: &str) -> Result<Option<Item>> {
        let found = passages_of(id, |id| self.locate(id))?;
        let fields: Vec<_> = found.iter().map(|(_, record)| fields_of(record)).collect::<Result<_>>()?;
        let passages = fields.iter().filter_map(|fields| fields.get(TEXT_FIELD)?.as_str()).map(str::to_owned).collect();
        let Some(mut metadata) = fields.into_iter().next() else { return Ok(None) };
        metadata.retain(|name, _| !RESERVED_FIELDS.contains(&name.as_str()));
        Ok(Some(Item { id: id.to_owned(), metadata, passages }))
    }
}
