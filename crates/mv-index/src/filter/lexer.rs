//! Splits a filter's text into tokens.

use std::cmp::Ordering;

use winnow::Parser;
use winnow::ascii::{digit0, digit1};
use winnow::combinator::{alt, delimited, eof, not, opt, repeat};
use winnow::error::EmptyError;
use winnow::token::{one_of, take_till, take_while};

use super::scalar::Number;

type Lexed<T> = Result<T, EmptyError>;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'t> {
    /// A keyword or a bare field name.
    Word(&'t str),
    QuotedName(String),
    Text(String),
    Number(Number),
    Equal,
    NotEqual,
    /// One of `<`, `<=`, `>` and `>=`.
    Order {
        side: Ordering,
        or_equal: bool,
    },
    /// One of `(`, `)`, `,`, `.` and `?`.
    Mark(char),
    End,
}

/// Takes the token at the start of `input`, or says why there is none.
pub(super) fn next_token<'t>(input: &mut &'t str) -> Result<Token<'t>, &'static str> {
    let first = input.chars().next();
    let mut token = alt((
        eof.value(Token::End),
        number.map(Token::Number),
        (one_of(|c: char| c.is_alphabetic() || c == '_'), take_while(0.., in_word)).take().map(Token::Word),
        quoted("'", "''").map(Token::Text),
        alt((quoted("\"", "\"\""), quoted("`", "``"))).map(Token::QuotedName),
        alt(("!=", "<>")).value(Token::NotEqual),
        alt(("==", "=")).value(Token::Equal),
        order,
        one_of(['(', ')', ',', '.', '?']).map(Token::Mark),
    ));
    token.parse_next(input).map_err(|EmptyError| match first {
        Some('\'' | '"' | '`') => "this quote is never closed",
        Some('0'..='9' | '-' | '+') => "not a valid number; text and dates go in single quotes",
        Some('&' | '|' | '!') => "unexpected character; write AND, OR or NOT",
        Some('[') => "unexpected character; a list goes in parentheses",
        _ => "unexpected character",
    })
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn order<'t>(input: &mut &'t str) -> Lexed<Token<'t>> {
    (alt(('<'.value(Ordering::Less), '>'.value(Ordering::Greater))), opt('='))
        .map(|(side, equal)| Token::Order { side, or_equal: equal.is_some() })
        .parse_next(input)
}

fn number(input: &mut &str) -> Lexed<Number> {
    let sign = || opt(one_of(['+', '-']));
    let digits = alt(((digit1, opt(('.', digit0))).void(), ('.', digit1).void()));
    let exponent = opt((one_of(['e', 'E']), sign(), digit1));
    let boundary = not(one_of(|c| in_word(c) || c == '-' || c == '.'));
    (sign(), digits, exponent, boundary).take().verify_map(Number::parse).parse_next(input)
}

/// Text between two `quote`s, in which `doubled` stands for one.
fn quoted<'t>(quote: &'static str, doubled: &'static str) -> impl Parser<&'t str, String, EmptyError> {
    let piece = alt((take_till(1.., move |c| quote.contains(c)), doubled.value(quote)));
    delimited(quote, repeat(0.., piece), quote)
}
