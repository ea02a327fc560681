//! The patterns of `LIKE` and `ILIKE`.
//!
//! A pattern is cut into pieces at each `%`. A piece has a fixed number of characters, so its earliest match is never
//! worse than a later one, and no choice is taken back.

use memchr::memmem;

/// Whether a pattern tells capitals from small letters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Case {
    Kept,
    Ignored,
}

#[derive(Clone, Debug, PartialEq)]
enum Element {
    /// Never empty.
    Text(String),
    /// A `_`.
    AnyCharacter,
}

/// The pattern between two `%`.
#[derive(Clone, Debug, Default, PartialEq)]
struct Piece(Vec<Element>);

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Pattern {
    first: Piece,
    /// Each comes after a `%`.
    later: Vec<Piece>,
    case: Case,
}

impl Pattern {
    /// `escape` takes the meaning from a `%`, a `_` or itself. Before anything else it is an ordinary character.
    pub fn new(text: &str, escape: Option<char>, case: Case) -> Self {
        let mut pattern = Self { first: Piece::default(), later: Vec::new(), case };
        let mut letters = text.chars().peekable();
        while let Some(letter) = letters.next() {
            let escaped = letters.next_if(|next| Some(letter) == escape && ['%', '_', letter].contains(next));
            let piece = pattern.later.last_mut().unwrap_or(&mut pattern.first);
            match (letter, escaped) {
                ('%', None) => pattern.later.push(Piece::default()),
                ('_', None) => piece.0.push(Element::AnyCharacter),
                _ => piece.push(case.fold(escaped.unwrap_or(letter))),
            }
        }
        pattern
    }

    /// What every match starts with.
    pub fn prefix(&self) -> Option<&str> {
        self.first.leading_text().filter(|_| self.case == Case::Kept)
    }

    /// `scratch` spares an allocation for each text.
    pub fn matches(&self, text: &str, scratch: &mut String) -> bool {
        let text = match self.case {
            Case::Kept => text,
            Case::Ignored => fold_into(text, scratch),
        };
        let Some(rest) = self.first.strip_start(text) else { return false };
        let Some((last, between)) = self.later.split_last() else { return rest.is_empty() };
        let middle = last.strip_end(rest);
        middle.and_then(|middle| between.iter().try_fold(middle, |rest, piece| piece.skip_past(rest))).is_some()
    }
}

impl Case {
    /// One character for one, so that `_` counts alike in both cases. Going through the capital unites `ς` and `σ`.
    fn fold(self, letter: char) -> char {
        let mut capitals = letter.to_uppercase();
        let capital = if capitals.len() == 1 { capitals.next() } else { None };
        match self {
            Self::Kept => letter,
            Self::Ignored => capital.unwrap_or(letter).to_lowercase().next().unwrap_or(letter),
        }
    }
}

fn fold_into<'a>(text: &str, folded: &'a mut String) -> &'a str {
    folded.clear();
    if text.is_ascii() {
        folded.push_str(text);
        folded.make_ascii_lowercase();
    } else {
        folded.extend(text.chars().map(|letter| Case::Ignored.fold(letter)));
    }
    folded
}

impl Piece {
    fn push(&mut self, letter: char) {
        match self.0.last_mut() {
            Some(Element::Text(text)) => text.push(letter),
            _ => self.0.push(Element::Text(letter.into())),
        }
    }

    fn leading_text(&self) -> Option<&str> {
        if let Some(Element::Text(text)) = self.0.first() { Some(text) } else { None }
    }

    /// What is left of `text` after a match at its start.
    fn strip_start<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.0.iter().try_fold(text, |rest, element| match element {
            Element::Text(fixed) => rest.strip_prefix(fixed),
            Element::AnyCharacter => rest.strip_prefix(is_any),
        })
    }

    /// What is left of `text` before a match at its end.
    fn strip_end<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.0.iter().try_rfold(text, |rest, element| match element {
            Element::Text(fixed) => rest.strip_suffix(fixed),
            Element::AnyCharacter => rest.strip_suffix(is_any),
        })
    }

    /// What is left of `text` after the earliest match.
    fn skip_past<'t>(&self, mut text: &'t str) -> Option<&'t str> {
        loop {
            if let Some(fixed) = self.leading_text() {
                // `str::find` would take longer to set up than a short text takes to search.
                text = &text[memmem::find(text.as_bytes(), fixed.as_bytes())?..];
            }
            if let Some(rest) = self.strip_start(text) {
                return Some(rest);
            }
            text = text.strip_prefix(is_any)?;
        }
    }
}

fn is_any(_: char) -> bool {
    true
}
