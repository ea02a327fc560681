//! Times as ISO 8601 text, which sorts as they do.

use chrono::{NaiveDateTime, NaiveTime, Timelike};

/// As Python's `isoformat` writes it, so that equal times are equal texts.
pub(crate) fn time_text(time: NaiveTime) -> String {
    let format = match time.nanosecond() {
        0 => "%H:%M:%S",
        nanoseconds if nanoseconds.is_multiple_of(1000) => "%H:%M:%S%.6f",
        _ => "%H:%M:%S%.9f",
    };
    time.format(format).to_string()
}

pub(crate) fn moment_text(moment: NaiveDateTime) -> String {
    format!("{}T{}", moment.date(), time_text(moment.time()))
}
