//! A metadata file, joined to documents by id or by position.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::file::{shown, within};
use crate::options::{Choice, Options};
use crate::record::{Record, Row};
use crate::rows::read_rows;

/// The rows wait in a temporary file, because a join by id reads them in any order.
pub(crate) struct Metadata {
    path: PathBuf,
    spool: File,
    /// Row `i` is the spool's bytes `offsets[i]..offsets[i + 1]`.
    offsets: Vec<u64>,
    row_of_id: HashMap<String, usize>,
    joined_by_id: bool,
}

impl Metadata {
    pub fn open(path: &Path, options: &Options) -> Result<Metadata> {
        within(path, || {
            let mut spool = BufWriter::new(tempfile::tempfile().context("cannot create a temporary file")?);
            let (mut offsets, mut row_of_id) = (vec![0], HashMap::new());
            for (row, read) in read_rows(path, options)?.enumerate() {
                let Row { place, fields } = read?;
                let record = Record::new(fields, options).context(place)?;
                let json = serde_json::to_vec(&record)?;
                spool.write_all(&json).context("cannot write a temporary file")?;
                offsets.push(offsets[row] + json.len() as u64);
                if let Some(id) = record.id {
                    let earlier = *row_of_id.entry(id.clone()).or_insert(row);
                    if earlier != row {
                        let problem = format!("rows {} and {} both have the id {}", earlier + 1, row + 1, shown(&id));
                        return Err(Choice::IdField.needed(problem));
                    }
                }
            }
            let (rows, with_id) = (offsets.len() - 1, row_of_id.len());
            ensure!(with_id == 0 || with_id == rows, "only {with_id} of the {rows} rows have an id");
            Ok(Metadata { path: path.to_owned(), spool: spool.into_inner()?, offsets, row_of_id, joined_by_id: false })
        })
    }

    /// The number of rows, if it has to equal the number of documents.
    pub fn rows_joined_by_position(&self) -> Option<usize> {
        (!self.joined_by_id).then_some(self.offsets.len() - 1)
    }

    /// Adds the fields of the document at `position`, and the row's id if it has none. False if the rows ran out.
    pub fn add_to(&mut self, record: &mut Record, position: usize) -> Result<bool> {
        within(&self.path, || {
            let row = match &record.id {
                Some(id) if !self.row_of_id.is_empty() => {
                    self.joined_by_id = true;
                    let missing = || format!("none of the {} rows has the id {}", self.row_of_id.len(), shown(id));
                    *self.row_of_id.get(id).with_context(missing)?
                }
                _ => position,
            };
            let Some(&[start, end]) = self.offsets.get(row..row + 2) else { return Ok(false) };
            let mut json = vec![0; (end - start) as usize];
            self.spool.seek(SeekFrom::Start(start))?;
            self.spool.read_exact(&mut json)?;
            let Record { id, has_named_id, fields } = serde_json::from_slice(&json)?;
            record.id = record.id.take().or(id);
            record.has_named_id |= has_named_id;
            record.fields.extend(fields);
            Ok(true)
        })
    }
}
