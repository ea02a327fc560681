//! Updating and deleting, and several changes in one transaction.

use mv_index::{Which, Writer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::add::Addition;
use crate::call::Call;
use crate::limits::{MAX_CHANGES, MAX_IDS};
use crate::problem::Result;
use crate::wire::{self, Fields, List, slices};

/// It needs `ids`, `filter` or both.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Deletion {
    /// Unknown ones are ignored.
    ids: Option<List<String, MAX_IDS>>,
    /// A condition on metadata, such as `year >= ?`.
    filter: Option<String>,
    /// A value for each `?` in the filter.
    params: Option<Vec<Value>>,
}

/// It needs `ids`, `filter` or both.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Update {
    /// Unknown ones are ignored.
    ids: Option<List<String, MAX_IDS>>,
    /// A condition on metadata, such as `year >= ?`.
    filter: Option<String>,
    /// A value for each `?` in the filter.
    params: Option<Vec<Value>>,
    /// The fields to set. Null removes one, and those that are not named stay.
    metadata: Fields,
}

fn with_chosen(
    ids: Option<&[String]>,
    filter: Option<mv_index::Filter>,
    change: impl FnOnce(Which) -> mv_index::Result<usize>,
) -> Result<usize> {
    let ids = ids.map(slices);
    Ok(change(Which::new(ids.as_deref(), filter.as_ref())?)?)
}

impl Deletion {
    fn apply(&self, writer: &mut Writer) -> Result<usize> {
        with_chosen(self.ids.as_deref(), wire::filter(&self.filter, &self.params)?, |which| writer.delete_where(which))
    }
}

impl Update {
    fn apply(&self, writer: &mut Writer) -> Result<usize> {
        let filter = wire::filter(&self.filter, &self.params)?;
        with_chosen(self.ids.as_deref(), filter, |which| writer.update(which, &self.metadata))
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Deleted {
    deleted: usize,
}

pub fn delete(call: &Call, deletion: Deletion) -> Result<Deleted> {
    Ok(Deleted { deleted: call.write(|_, writer| deletion.apply(writer))? })
}

#[derive(Serialize, JsonSchema)]
pub struct Updated {
    updated: usize,
}

pub fn update(call: &Call, update: Update) -> Result<Updated> {
    Ok(Updated { updated: call.write(|_, writer| update.apply(writer))? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Transaction {
    /// Each sees those before it.
    changes: List<Change, MAX_CHANGES>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Change {
    Add(Addition),
    Update(Update),
    Delete(Deletion),
}

#[derive(Serialize, JsonSchema)]
pub struct Committed {
    /// How many documents each change added, updated or deleted.
    counts: Vec<usize>,
}

pub fn transaction(call: &Call, transaction: Transaction) -> Result<Committed> {
    call.write(|index, writer| {
        let mut counts = Vec::new();
        for (at, change) in transaction.changes.0.into_iter().enumerate() {
            call.go_on()?;
            let count = match change {
                Change::Add(addition) => addition.apply(call, index, writer).map(|added| added.added),
                Change::Update(update) => update.apply(writer),
                Change::Delete(deletion) => deletion.apply(writer),
            };
            counts.push(count.map_err(|problem| problem.about(format_args!("change {at}")))?);
        }
        Ok(Committed { counts })
    })
}
