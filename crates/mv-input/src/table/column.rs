//! A column's type, from all its cells: `007` keeps the `12` beside it text, and `31/01/2024` settles `01/02/2024`.

use std::fmt;

use anyhow::Result;
use serde_json::Value;

use super::{dates, numbers};
use crate::file::shown;
use crate::options::{Choice, DateOrder, DecimalMark, Options};

/// What R, pandas and databases write for a missing value.
const MISSING: [&str; 8] = ["NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "null", "None"];
/// No number or date is longer.
const LONGEST_VALUE: usize = 64;
/// A type is given up once this many more cells speak against it than for it.
const PATIENCE: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reading {
    Text,
    Bool,
    Number(DecimalMark),
    Date(DateOrder),
}

impl Reading {
    fn read(self, cell: &str) -> Option<Value> {
        match self {
            _ if cell.len() > LONGEST_VALUE => None,
            Reading::Text => None,
            Reading::Bool => cell.to_ascii_lowercase().parse().ok().map(Value::Bool),
            Reading::Number(mark) => numbers::read(cell, mark).map(Value::Number),
            Reading::Date(order) => dates::read(cell, order).map(Value::String),
        }
    }

    /// Nothing for an empty cell. One that does not fit stays text.
    pub fn value_of(self, cell: String) -> Option<Value> {
        if cell.is_empty() || self != Reading::Text && is_missing(&cell) {
            return None;
        }
        Some(self.read(&cell).unwrap_or(Value::String(cell)))
    }

    fn noun(self) -> &'static str {
        match self {
            Reading::Text => "text",
            Reading::Bool => "true or false",
            Reading::Number(_) => "a number",
            Reading::Date(_) => "a date",
        }
    }
}

fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|missing| missing.eq_ignore_ascii_case(cell))
}

/// Such as `#DIV/0!` and `#NAME?`.
fn is_formula_error(cell: &str) -> bool {
    cell.starts_with('#') && cell.ends_with(['!', '?'])
}

#[derive(Clone)]
struct Cell {
    line: u64,
    text: String,
}

impl fmt::Display for Cell {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "line {}: {}", self.line, shown(&self.text))
    }
}

/// How a column's cells fit one type, which countries write in two ways. Each cell is the first of its kind.
struct Fit {
    ways: [Reading; 2],
    fitting: usize,
    against: usize,
    /// For each way, a cell that only it can read.
    only: [Option<Cell>; 2],
    /// A cell that the two ways read differently.
    ambiguous: Option<Cell>,
    misfit: Option<Cell>,
    /// A misfit with digits, such as `007` or `A12`, which suggests that all the cells are codes.
    code: Option<Cell>,
}

impl Fit {
    fn new(ways: [Reading; 2]) -> Fit {
        Fit { ways, fitting: 0, against: 0, only: [None, None], ambiguous: None, misfit: None, code: None }
    }

    fn add(&mut self, text: &str, line: u64) {
        let remember = |first: &mut Option<Cell>| {
            first.get_or_insert_with(|| Cell { line, text: text.to_owned() });
        };
        let readings = self.ways.map(|way| way.read(text));
        self.fitting += usize::from(readings != [None, None]);
        match readings {
            [Some(one), Some(other)] if one == other => {}
            [Some(_), Some(_)] => remember(&mut self.ambiguous),
            [Some(_), None] => remember(&mut self.only[0]),
            [None, Some(_)] => remember(&mut self.only[1]),
            [None, None] if is_formula_error(text) => remember(&mut self.misfit),
            [None, None] => {
                self.against += 1;
                remember(if text.contains(|c: char| c.is_ascii_digit()) { &mut self.code } else { &mut self.misfit });
            }
        }
    }

    fn is_likely(&self) -> bool {
        self.fitting > 0 && self.fitting >= self.against
    }

    fn way(&self, column: &str) -> Result<Reading> {
        let (choice, doubt) = match self.ways[0] {
            Reading::Date(_) => (Choice::DateOrder, "its day and month could be in either order"),
            _ => (Choice::DecimalMark, "the mark in it could divide thousands or start a fraction"),
        };
        match (&self.only, &self.ambiguous) {
            ([Some(one), Some(other)], _) => {
                Err(choice.needed(format!("{one} in column {column} is not written like {other}")))
            }
            ([None, None], Some(cell)) => {
                Err(choice.needed(format!("{cell} in column {column} is ambiguous: {doubt}")))
            }
            ([None, Some(_)], _) => Ok(self.ways[1]),
            _ => Ok(self.ways[0]),
        }
    }
}

/// The types that a column may still have.
pub(super) struct Survey {
    fits: Vec<Fit>,
    has_comma: bool,
}

impl Survey {
    pub fn text() -> Survey {
        Survey { fits: Vec::new(), has_comma: false }
    }

    pub fn new(options: &Options) -> Survey {
        let marks = options.decimal_mark.map_or([DecimalMark::Point, DecimalMark::Comma], |mark| [mark; 2]);
        let orders = options.date_order.map_or([DateOrder::DayFirst, DateOrder::MonthFirst], |order| [order; 2]);
        let types = [[Reading::Bool; 2], marks.map(Reading::Number), orders.map(Reading::Date)];
        Survey { fits: types.map(Fit::new).into(), has_comma: false }
    }

    pub fn add(&mut self, cell: &str, line: u64) {
        if self.fits.is_empty() || cell.is_empty() || is_missing(cell) {
            return;
        }
        self.has_comma |= cell.contains(',');
        self.fits.iter_mut().for_each(|fit| fit.add(cell, line));
        self.fits.retain(|fit| fit.against < fit.fitting + PATIENCE);
    }

    pub fn shows_decimal_commas(&self) -> bool {
        let shows = |fit: &Fit| fit.ways[1] == Reading::Number(DecimalMark::Comma) && fit.only[1].is_some();
        self.has_comma && self.fits.iter().any(|fit| fit.is_likely() && shows(fit))
    }

    /// The column's type, and a remark if some cell does not fit the others.
    pub fn settle(self, name: &str, table_has_decimal_commas: bool) -> Result<(Reading, Option<String>)> {
        let Some(mut fit) = self.fits.into_iter().filter(Fit::is_likely).max_by_key(|fit| fit.fitting) else {
            return Ok((Reading::Text, None));
        };
        let (column, noun) = (shown(name), fit.ways[0].noun());
        // Where nothing speaks of commas, 1.234 is a fraction, and 192.168.100.200 no number.
        if fit.ways[0] == Reading::Number(DecimalMark::Point) && !self.has_comma && !table_has_decimal_commas {
            fit.ambiguous = None;
            fit.code = fit.code.or(fit.only[1].take());
        }
        if let (Reading::Bool | Reading::Number(_), Some(code)) = (fit.ways[0], &fit.code) {
            return Ok((Reading::Text, Some(format!("{code} is not {noun}, so all of column {column} is text"))));
        }
        let odd = fit.code.as_ref().or(fit.misfit.as_ref());
        let remark = odd.map(|cell| format!("{cell} in column {column} is not {noun}, so such cells stay text"));
        Ok((fit.way(&column)?, remark))
    }
}
