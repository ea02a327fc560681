//! What a caller can say about a file, and what the readers say back.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Settles what a file leaves open. By default the readers go by the file, and stop with [`NeedsChoice`] where it
/// could mean two things.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What the file holds, which decides the usual names of its fields.
    pub role: Role,
    /// The field that holds the id; or several, whose values are joined by `#`.
    pub id_fields: Vec<String>,
    /// The field that holds the text.
    pub text_field: Option<String>,
    /// The array, column or field that holds the vectors.
    pub vector_field: Option<String>,
    /// How a table writes dates such as 01/02/2024.
    pub date_order: Option<DateOrder>,
    /// How a table writes numbers such as 1,234.
    pub decimal_mark: Option<DecimalMark>,
    /// What a quote at the start of a table's cell means.
    pub quotes: Option<Quotes>,
    /// What becomes of rows that share an id but differ.
    pub repeats: Repeats,
    /// Where the readers leave remarks for the user.
    pub notes: Notes,
}

/// What a file holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// Documents, so `doc_id` goes before `query_id`, and `passage` before `question`.
    #[default]
    Documents,
    /// Queries, so the reverse. A table's other columns are left as text.
    Queries,
}

/// Which number of a date comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// 31/01/2024
    DayFirst,
    /// 01/31/2024
    MonthFirst,
}

/// What stands before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// What a quote at the start of a cell means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quotes {
    /// As in CSV, it encloses the cell, which may then hold separators and line breaks.
    Enclose,
    /// It is part of the text.
    Literal,
}

/// What becomes of rows that share an id but differ. Equal rows always pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Repeats {
    /// They are an error.
    #[default]
    Refuse,
    /// They are passed on.
    Allow,
}

/// Remarks on how files were read. Clones share them, and each is given once however often a file is read.
#[derive(Clone, Debug, Default)]
pub struct Notes(Arc<Mutex<NoteList>>);

#[derive(Debug, Default)]
struct NoteList {
    all: Vec<String>,
    taken: usize,
}

impl Notes {
    /// The remarks since the last call.
    pub fn take(&self) -> Vec<String> {
        let mut list = self.list();
        let new = list.all[list.taken..].to_vec();
        list.taken = list.all.len();
        new
    }

    pub(crate) fn add(&self, note: String) {
        let mut list = self.list();
        if !list.all.contains(&note) {
            list.all.push(note);
        }
    }

    fn list(&self) -> MutexGuard<'_, NoteList> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The cause of an error that one of the [`Options`] would settle. Find it with `downcast_ref`, to tell the user what
/// your program calls that option.
#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct NeedsChoice {
    /// The option.
    pub choice: Choice,
    problem: String,
}

/// One of the [`Options`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// [`Options::id_fields`]
    IdField,
    /// [`Options::text_field`]
    TextField,
    /// [`Options::vector_field`]
    VectorField,
    /// [`Options::date_order`]
    DateOrder,
    /// [`Options::decimal_mark`]
    DecimalMark,
    /// [`Options::quotes`]
    Quotes,
    /// [`Options::repeats`], or else [`Options::id_fields`]
    Repeats,
}

impl Choice {
    pub(crate) fn needed(self, problem: String) -> anyhow::Error {
        NeedsChoice { choice: self, problem }.into()
    }
}
