//! Dates as people and spreadsheets write them, turned into ISO 8601 text.

use chrono::{Datelike, NaiveDate, NaiveTime};

use crate::options::DateOrder;
use crate::time::moment_text;

/// Forms that mean the same in every country.
const ANY_ORDER: [&str; 12] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d. %B %Y",
    "%d %B, %Y",
    "%d-%B-%y",
    "%d-%B-%Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%A, %B %d, %Y",
];
const DAY_FIRST: [&str; 3] = ["%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"];
/// Only with all six digits, since `1.2.10` is a version.
const DOTTED_SHORT: &str = "%d.%m.%y";
const TIMES: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
const FIRST_YEAR: i32 = 1000;

pub(super) fn read(cell: &str, order: DateOrder) -> Option<String> {
    let is_iso =
        cell.get(..10).is_some_and(|date| date.parse::<NaiveDate>().is_ok_and(|read| read.to_string() == date));
    if is_iso {
        return Some(cell.to_owned());
    }
    let ordered = match order {
        DateOrder::DayFirst => DAY_FIRST,
        DateOrder::MonthFirst => MONTH_FIRST,
    };
    let dotted = (cell.len() == "31.01.24".len()).then_some(DOTTED_SHORT);
    ordered.into_iter().chain(ANY_ORDER).chain(dotted).find_map(|format| read_as(cell, format))
}

fn read_as(cell: &str, format: &str) -> Option<String> {
    let (date, rest) =
        NaiveDate::parse_and_remainder(cell, format).ok().filter(|(date, _)| date.year() >= FIRST_YEAR)?;
    if rest.is_empty() {
        return Some(date.to_string());
    }
    let time = rest.strip_prefix([' ', ',', 'T'])?.trim_start();
    let time = TIMES.iter().find_map(|format| NaiveTime::parse_from_str(time, format).ok())?;
    Some(moment_text(date.and_time(time)))
}
