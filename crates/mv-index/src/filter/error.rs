//! Errors that point at a place in the filter's text.

/// Characters shown on each side of the place.
const CONTEXT: usize = 40;

/// Why a filter was refused, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid filter at column {column}: {message}\n{excerpt}")]
pub struct FilterError {
    /// The place, in characters from the start of the text, counting from 1.
    pub column: usize,
    /// What is wrong there.
    pub message: String,
    /// Two lines: the text around the place, and a caret under it.
    pub excerpt: String,
}

impl FilterError {
    pub(super) fn at(text: &str, offset: usize, message: impl Into<String>) -> FilterError {
        let (before, after) = text.split_at(offset);
        let column = before.chars().count() + 1;
        let hidden = (column - 1).saturating_sub(CONTEXT);
        // Control characters would break the caret's alignment, or drive the terminal.
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        let left: String = before.chars().skip(hidden).map(printable).collect();
        let right: String = after.chars().take(CONTEXT).map(printable).collect();
        let lead = if hidden > 0 { "..." } else { "" };
        let tail = if after.chars().nth(CONTEXT).is_some() { "..." } else { "" };
        let indent = " ".repeat(lead.len() + left.chars().count());
        FilterError { column, message: message.into(), excerpt: format!("  {lead}{left}{right}{tail}\n  {indent}^") }
    }
}
