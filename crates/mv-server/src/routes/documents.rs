//! Reading documents. A text with all its passages is one.

use std::collections::HashSet;

use mv_index::{Error, Item};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::Call;
use crate::http::Nothing;
use crate::limits::{MAX_ANSWER_NUMBERS, MAX_DOCUMENTS};
use crate::problem::{Result, require};
use crate::wire::{self, Fields, Layout, List, Matrix};

const USUAL_PAGE: usize = 100;

#[derive(Serialize, JsonSchema)]
pub struct Document {
    id: String,
    metadata: Fields,
    /// Its text, as it was split.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    passages: Vec<String>,
    /// As the stored codes restore them, without padding, and passage after passage.
    #[serde(skip_serializing_if = "Option::is_none")]
    vectors: Option<Matrix>,
}

impl From<Item> for Document {
    fn from(Item { id, metadata, passages, .. }: Item) -> Self {
        Self { id, metadata, passages, vectors: None }
    }
}

pub fn one(call: &Call, _: Nothing) -> Result<Document> {
    let item = call.served()?.index.item(&call.path.id)?;
    Ok(item.ok_or_else(|| Error::UnknownId(call.path.id.clone()))?.into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wanted {
    /// Unknown ones are left out.
    ids: List<String, MAX_DOCUMENTS>,
    /// Also gives their vectors, in this form.
    vectors: Option<Layout>,
}

#[derive(Serialize, JsonSchema)]
pub struct Documents {
    /// In the order that was asked for, each once.
    documents: Vec<Document>,
}

pub fn many(call: &Call, wanted: Wanted) -> Result<Documents> {
    let index = call.served()?.index.pinned()?;
    let (mut documents, mut seen, mut numbers) = (Vec::new(), HashSet::new(), 0);
    for id in wanted.ids.iter().filter(|id| seen.insert(*id)) {
        let Some(mut document) = index.item(id)?.map(Document::from) else { continue };
        if let Some(layout) = wanted.vectors {
            let vectors = index.item_vectors(id)?;
            numbers += vectors.len();
            require!(
                numbers <= MAX_ANSWER_NUMBERS,
                Invalid,
                "the vectors have over {MAX_ANSWER_NUMBERS} numbers; ask for fewer"
            );
            document.vectors = Some(Matrix::new(&vectors, index.dim(), layout));
        }
        documents.push(document);
    }
    Ok(Documents { documents })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    /// A condition on metadata, such as `year >= ?`.
    filter: Option<String>,
    /// A value for each `?` in the filter.
    params: Option<Vec<Value>>,
    /// The `next` of the page before.
    after: Option<String>,
    /// The most documents to give. The default is 100.
    #[schemars(range(min = 1, max = MAX_DOCUMENTS))]
    #[serde(default, deserialize_with = "wire::whole")]
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Page {
    documents: Vec<Document>,
    /// What `after` takes for the next page; null on the last.
    next: Option<String>,
}

pub fn list(call: &Call, listing: Listing) -> Result<Page> {
    let limit = listing.limit.unwrap_or(USUAL_PAGE);
    require!((1..=MAX_DOCUMENTS).contains(&limit), Malformed, "limit must be from 1 to {MAX_DOCUMENTS}, not {limit}");
    let filter = wire::filter(&listing.filter, &listing.params)?;
    let served = call.served()?;
    let items = served.index.items(filter.as_ref(), listing.after.as_deref(), limit + 1)?;
    let mut items: Vec<Item> = items.collect::<mv_index::Result<_>>()?;
    let next = (items.len() > limit).then(|| items[limit - 1].id.clone());
    items.truncate(limit);
    Ok(Page { documents: items.into_iter().map(Document::from).collect(), next })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    /// A condition on metadata, such as `year >= ?`. Without one, all pass.
    filter: Option<String>,
    /// A value for each `?` in the filter.
    params: Option<Vec<Value>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Count {
    count: usize,
}

pub fn count(call: &Call, selection: Selection) -> Result<Count> {
    let filter = wire::filter(&selection.filter, &selection.params)?;
    Ok(Count { count: call.served()?.index.count(filter.as_ref())? })
}

#[derive(Serialize, JsonSchema)]
pub struct Ids {
    /// In order.
    ids: Vec<String>,
}

pub fn ids(call: &Call, selection: Selection) -> Result<Ids> {
    let filter = wire::filter(&selection.filter, &selection.params)?;
    Ok(Ids { ids: call.served()?.index.ids_where(filter.as_ref())? })
}
