//! Which documents compete for one place among the hits.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::Scored;
use crate::filter::{Key, parse_field};
use crate::part::PartField;
use crate::snapshot::{Address, Snapshot};
use crate::{Result, SOURCE_FIELD};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Group {
    /// The documents with this value in the field.
    Value(Key),
    /// The passages of a text that has none.
    Text(Key),
    /// Any other document that has none.
    Alone(Address),
}

struct PartGroups {
    values: PartField,
    /// Only loaded for a document without a value.
    texts: OnceLock<PartField>,
}

pub(crate) struct Groups<'a> {
    snapshot: &'a Snapshot,
    parts: Vec<PartGroups>,
}

impl<'a> Groups<'a> {
    pub(crate) fn by(snapshot: &'a Snapshot, field: &str) -> Self {
        let path = parse_field(field);
        let parts = snapshot.parts.iter().map(|part| PartGroups { values: part.field(&path), texts: OnceLock::new() });
        Self { snapshot, parts: parts.collect() }
    }

    fn texts(&self, part: usize) -> &PartField {
        self.parts[part].texts.get_or_init(|| self.snapshot.parts[part].field(&[SOURCE_FIELD.to_owned()]))
    }

    #[inline]
    pub(crate) fn of(&self, address: Address) -> Group {
        let (part, doc) = (address.part as usize, address.doc);
        match self.parts[part].values.key(doc) {
            Some(value) => Group::Value(value),
            None => self.texts(part).key(doc).map_or(Group::Alone(address), Group::Text),
        }
    }

    /// All documents in the groups of `leaders`, deleted ones too. One may come twice.
    pub(crate) fn members(&self, leaders: &[Scored]) -> Vec<Address> {
        let mut members = Vec::new();
        for group in leaders.iter().map(|leader| self.of(leader.address)) {
            for (at, PartGroups { values, .. }) in self.parts.iter().enumerate() {
                let holders = match group {
                    Group::Value(key) => values.holders(key),
                    Group::Text(key) => self.texts(at).holders(key),
                    Group::Alone(address) => {
                        members.push(address);
                        break;
                    }
                };
                let addresses = holders.map(|doc| Address { part: at as u32, doc });
                members.extend(addresses.filter(|address| self.of(*address) == group));
            }
        }
        members
    }
}

/// A test that only the first document of each group passes. Without groups, all do.
pub(crate) fn first_of_group(groups: Option<&Groups>) -> impl FnMut(&&Scored) -> bool {
    let mut seen = HashSet::new();
    move |scored| groups.is_none_or(|groups| seen.insert(groups.of(scored.address)))
}

/// The first `count` in the order that users see: best first, equal scores by id, and one of each group.
pub(crate) fn in_final_order(
    mut scored: Vec<Scored>,
    count: usize,
    snapshot: &Snapshot,
    groups: Option<&Groups>,
) -> Result<Vec<Scored>> {
    if groups.is_none() && count < scored.len() {
        let next = scored.select_nth_unstable_by(count, |a, b| b.score.total_cmp(&a.score)).1.score;
        scored.retain(|other| other.score.total_cmp(&next).is_ge());
    }
    Scored::keep_best(&mut scored, usize::MAX);
    let mut ordered = Vec::with_capacity(count.min(scored.len()));
    let mut is_first = first_of_group(groups);
    for ties in scored.chunk_by_mut(|a, b| a.score == b.score) {
        if ordered.len() >= count {
            break;
        }
        if ties.len() > 1 {
            sort_by_id(ties, snapshot)?;
        }
        ordered.extend(ties.iter().filter(&mut is_first));
    }
    ordered.truncate(count);
    Ok(ordered)
}

/// An id stays what it is when segments are merged, and on any shard, which an address does not.
fn sort_by_id(ties: &mut [Scored], snapshot: &Snapshot) -> Result<()> {
    let named = ties.iter().map(|tie| Ok((snapshot.record(tie.address)?.id, *tie)));
    let mut named: Vec<(&str, Scored)> = named.collect::<Result<_>>()?;
    named.sort_unstable_by_key(|(id, _)| *id);
    ties.iter_mut().zip(named).for_each(|(tie, (_, sorted))| *tie = sorted);
    Ok(())
}
