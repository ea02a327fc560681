//! A file's id: its path within its folder, with as many folders before that as keep it from another text's id.

use std::collections::HashSet;
use std::path::Component;

use super::Origin;
use super::folder::File;
use super::known::{Indexed, stored_fields};
use crate::text::TEXT_FIELD;
use crate::{Error, Index, Result};

/// What becomes of a text that has a file's id but no record of a file, as those of release 0.1.0 have none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unrecorded {
    AreReplaced,
    /// It is replaced only if the file holds its first passage.
    AreKept,
}

pub(super) struct Naming<'a> {
    index: &'a Index,
    unrecorded: Unrecorded,
    /// Ids given out, which the index may not show yet.
    taken: HashSet<String>,
    /// Ids that the open transaction has deleted, which the index still shows.
    pub freed: HashSet<String>,
}

impl<'a> Naming<'a> {
    pub fn new(index: &'a Index, unrecorded: Unrecorded) -> Self {
        Self { index, unrecorded, taken: HashSet::new(), freed: HashSet::new() }
    }

    /// Call it while holding the writer. A file keeps the id of its `earlier` text.
    pub fn id_for(&mut self, file: &File, earlier: Option<&Indexed>, text: &str) -> Result<String> {
        if let Some(earlier) = earlier {
            return Ok(earlier.id.clone());
        }
        for id in candidates(file) {
            if self.is_free(&id, file, text)? {
                self.taken.insert(id.clone());
                return Ok(id);
            }
        }
        Err(Error::Invalid(format!("other texts have every id that {} could get", file.path.display())))
    }

    /// Keeps an id for a file that will ask for it later.
    pub fn reserve(&mut self, id: &str) {
        self.taken.insert(id.to_owned());
    }

    fn is_free(&self, id: &str, file: &File, text: &str) -> Result<bool> {
        if self.taken.contains(id) {
            return Ok(false);
        }
        let Some(fields) = stored_fields(self.index, id)?.filter(|_| !self.freed.contains(id)) else { return Ok(true) };
        Ok(match (Origin::of(&fields), fields.get(TEXT_FIELD).and_then(|passage| passage.as_str())) {
            (Some(origin), _) => origin.path == file.path,
            (None, _) if self.unrecorded == Unrecorded::AreReplaced => true,
            (None, None | Some("")) => false,
            (None, Some(passage)) => text.replace("\r\n", "\n").trim().starts_with(passage),
        })
    }
}

fn candidates(file: &File) -> impl Iterator<Item = String> {
    let name = |part: Component| match part {
        Component::RootDir => String::new(),
        part => part.as_os_str().to_string_lossy().into_owned(),
    };
    let parts: Vec<String> = file.path.components().map(name).collect();
    (file.within.components().count()..=parts.len()).map(move |count| parts[parts.len() - count..].join("/"))
}
