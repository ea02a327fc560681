//! Markdown tables, printed a row at a time so that a long run shows its progress.

/// Starts a table. `columns` holds their names, with ` | ` between them.
pub fn header(caption: impl std::fmt::Display, columns: &str) {
    println!("\n{caption}.\n\n| {columns} |\n{}|", "|---".repeat(columns.split('|').count()));
}

macro_rules! row {
    ($($cell:expr),+ $(,)?) => {
        println!("| {} |", [$($cell.to_string()),+].join(" | "))
    };
}
pub(crate) use row;

/// Three significant digits, or a dash for what was not reached or is not known.
pub fn figure(value: impl Into<Option<f64>>) -> String {
    let shown = |value: f64| format!("{value:.*}", (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) as usize);
    value.into().map_or("-".into(), shown)
}

pub fn ratio(value: impl Into<Option<f64>>, base: impl Into<Option<f64>>) -> String {
    figure(value.into().zip(base.into()).map(|(value, base)| value / base))
}

/// A recall or a correlation.
pub fn share(value: f64) -> String {
    format!("{value:.3}")
}
