//! The options that settle how files are read.

use anyhow::{Error, anyhow};
use clap::ValueEnum;
use mv_input::{Choice, NeedsChoice, Options, Repeats, Role};

use crate::terminal::tell;

#[derive(clap::Args)]
#[command(next_help_heading = "Where a file could mean two things")]
pub struct Reading {
    /// Which column or field holds the id; the values of several, with commas between, are joined by #
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    id_field: Vec<String>,
    /// Of rows that share an id but differ, keep the last
    #[arg(long)]
    keep_last: bool,
    /// How a table writes dates such as 01/02/2024
    #[arg(long, value_enum)]
    date_order: Option<DateOrder>,
    /// How a table writes numbers such as 1,234
    #[arg(long, value_enum)]
    decimal_mark: Option<DecimalMark>,
    /// Whether a table's quotes enclose cells, as in CSV, or are part of the text
    #[arg(long, value_enum)]
    quotes: Option<Quotes>,
}

#[derive(Clone, Copy, ValueEnum)]
enum DateOrder {
    Dmy,
    Mdy,
}

#[derive(Clone, Copy, ValueEnum)]
enum DecimalMark {
    Point,
    Comma,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Quotes {
    Enclose,
    Literal,
}

impl From<Quotes> for mv_input::Quotes {
    fn from(quotes: Quotes) -> Self {
        match quotes {
            Quotes::Enclose => Self::Enclose,
            Quotes::Literal => Self::Literal,
        }
    }
}

impl Reading {
    pub fn options(&self) -> Options {
        Options {
            id_fields: self.id_field.clone(),
            repeats: if self.keep_last { Repeats::Allow } else { Repeats::Refuse },
            date_order: self.date_order.map(|order| match order {
                DateOrder::Dmy => mv_input::DateOrder::DayFirst,
                DateOrder::Mdy => mv_input::DateOrder::MonthFirst,
            }),
            decimal_mark: self.decimal_mark.map(|mark| match mark {
                DecimalMark::Point => mv_input::DecimalMark::Point,
                DecimalMark::Comma => mv_input::DecimalMark::Comma,
            }),
            quotes: self.quotes.map(Into::into),
            ..Options::default()
        }
    }
}

/// Adds the name of the option that would settle the error, if there is one.
pub fn advised(error: Error, role: Role) -> Error {
    let Some(NeedsChoice { choice, .. }) = error.downcast_ref() else { return error };
    let prefix = if role == Role::Queries { "--query-" } else { "--" };
    let advice = match choice {
        Choice::IdField => format!("{prefix}id-field names the field of the ids"),
        Choice::TextField => format!("{prefix}text-field names the field of the texts"),
        Choice::VectorField => format!("{prefix}vector-field names one"),
        Choice::DateOrder => "give --date-order dmy or mdy".to_owned(),
        Choice::DecimalMark => "give --decimal-mark point or comma".to_owned(),
        Choice::Quotes => format!("{prefix}quotes says whether quotes `enclose` cells or are `literal` text"),
        Choice::Repeats => "name the fields that tell them apart with --id-field A,B, or give --keep-last".to_owned(),
    };
    anyhow!("{error:#}; {advice}")
}

pub fn tell_notes(options: &Options) {
    options.notes.take().iter().for_each(|note| tell(format_args!("note: {note}")));
}
