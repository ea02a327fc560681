//! The grammar, one method per rule:
//!
//! ```text
//! any  = all {OR all}
//! all  = term {AND term}
//! term = NOT term | "(" any ")" | TRUE | FALSE | field test
//! test = operator value | IS [NOT] NULL | [NOT] word
//! word = IN list | BETWEEN value AND value | (LIKE | ILIKE) value [ESCAPE value]
//! list = "?" | "(" [value {"," value}] ")"
//! ```

use serde_json::Value;

use super::expr::{Expr, Test};
use super::lexer::{Token, next_token};
use super::pattern::{Case, Pattern};
use super::scalar::Scalar;
use super::{FieldPath, Filter, FilterError};
use crate::limits::{MAX_FILTER_BYTES, MAX_FILTER_DEPTH, MAX_FILTER_FIELDS, MAX_PATTERN_BYTES};

type Parsed<T> = Result<T, FilterError>;

const KEYWORDS: [&str; 8] = ["AND", "OR", "NOT", "IN", "IS", "NULL", "TRUE", "FALSE"];
const NULL_HINT: &str = "nothing compares with null; use IS NULL or IS NOT NULL";
const USUAL_ESCAPE: char = '\\';

pub(super) fn parse(text: &str, params: &[Value]) -> Parsed<Filter> {
    if text.len() > MAX_FILTER_BYTES {
        let message = format!("the filter has {} bytes, and the limit is {MAX_FILTER_BYTES}", text.len());
        return Err(FilterError::at(text, text.floor_char_boundary(MAX_FILTER_BYTES), message));
    }
    let mut parser = Parser::start(text, params)?;
    let root = parser.any(0)?;
    if parser.token != Token::End {
        return Err(parser.error("expected AND, OR or the end of the filter"));
    }
    if parser.bound < params.len() {
        return Err(parser.error(format!("{} parameters were given for {} `?`", params.len(), parser.bound)));
    }
    Ok(Filter { fields: parser.fields, root })
}

/// A field as a filter names it. Any other text, such as `page count`, is one key.
pub(crate) fn parse_field(text: &str) -> FieldPath {
    let path =
        Parser::start(text, &[]).ok().and_then(|mut parser| parser.path().ok().filter(|_| parser.token == Token::End));
    path.unwrap_or_else(|| vec![text.to_owned()])
}

struct Parser<'t> {
    text: &'t str,
    /// The text after `token`.
    rest: &'t str,
    /// The next token to use, which starts at byte `offset`.
    token: Token<'t>,
    offset: usize,
    params: &'t [Value],
    bound: usize,
    fields: Vec<FieldPath>,
}

impl<'t> Parser<'t> {
    fn start(text: &'t str, params: &'t [Value]) -> Parsed<Self> {
        let mut parser = Self { text, rest: text, token: Token::End, offset: 0, params, bound: 0, fields: Vec::new() };
        parser.advance().map(|()| parser)
    }

    fn any(&mut self, depth: usize) -> Parsed<Expr> {
        self.separated("OR", |parser| parser.all(depth)).map(Expr::any)
    }

    fn all(&mut self, depth: usize) -> Parsed<Expr> {
        self.separated("AND", |parser| parser.term(depth)).map(Expr::all)
    }

    fn separated(&mut self, keyword: &str, item: impl Fn(&mut Self) -> Parsed<Expr>) -> Parsed<Vec<Expr>> {
        let mut items = vec![item(self)?];
        while self.eat_keyword(keyword)? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn term(&mut self, depth: usize) -> Parsed<Expr> {
        if depth > MAX_FILTER_DEPTH {
            return Err(self.error(format!("parentheses and NOT nest more than {MAX_FILTER_DEPTH} deep")));
        }
        if self.eat_keyword("NOT")? {
            self.term(depth + 1).map(Expr::negated)
        } else if self.eat('(')? {
            let inner = self.any(depth + 1)?;
            self.expect(')', "expected AND, OR or `)`")?;
            Ok(inner)
        } else if self.eat_keyword("TRUE")? {
            Ok(Expr::all(Vec::new()))
        } else if self.eat_keyword("FALSE")? {
            Ok(Expr::any(Vec::new()))
        } else {
            let field = self.field()?;
            let (test, negated) = self.test()?;
            let expr = Expr::Test(field, test);
            Ok(if negated { expr.negated() } else { expr })
        }
    }

    /// Returns the field's position in `fields`.
    fn field(&mut self) -> Parsed<usize> {
        if KEYWORDS.iter().any(|keyword| self.at_keyword(keyword)) {
            return Err(self.error("expected a field name; one that is a keyword goes in double quotes"));
        }
        let start = self.offset;
        let path = self.path()?;
        if let Some(known) = self.fields.iter().position(|field| *field == path) {
            return Ok(known);
        }
        if self.fields.len() == MAX_FILTER_FIELDS {
            return Err(FilterError::at(self.text, start, format!("more than {MAX_FILTER_FIELDS} different fields")));
        }
        self.fields.push(path);
        Ok(self.fields.len() - 1)
    }

    fn path(&mut self) -> Parsed<FieldPath> {
        let mut path = vec![self.name()?];
        while self.eat('.')? {
            path.push(self.name()?);
        }
        Ok(path)
    }

    fn name(&mut self) -> Parsed<String> {
        let name = match &self.token {
            Token::Word(name) => name.to_string(),
            Token::QuotedName(name) => name.clone(),
            _ => return Err(self.error("expected a field name")),
        };
        self.advance()?;
        Ok(name)
    }

    /// Returns the test, and whether it is negated.
    fn test(&mut self) -> Parsed<(Test, bool)> {
        if let Token::Order { side, or_equal } = self.token {
            self.advance()?;
            return Ok((Test::Beyond { bound: self.value()?, side, or_equal }, false));
        }
        if let Token::Equal | Token::NotEqual = self.token {
            let negated = self.token == Token::NotEqual;
            self.advance()?;
            return Ok((Test::In(vec![self.value()?]), negated));
        }
        if self.eat_keyword("IS")? {
            let negated = self.eat_keyword("NOT")?;
            if !self.eat_keyword("NULL")? {
                return Err(self.error("expected NULL"));
            }
            return Ok((Test::Present, !negated));
        }
        let negated = self.eat_keyword("NOT")?;
        let test = if self.eat_keyword("IN")? {
            Test::In(self.list()?)
        } else if self.eat_keyword("BETWEEN")? {
            self.between()?
        } else if self.eat_keyword("LIKE")? {
            self.like(Case::Kept)?
        } else if self.eat_keyword("ILIKE")? {
            self.like(Case::Ignored)?
        } else {
            let others = if negated { "" } else { "=, !=, <, <=, >, >=, IS, " };
            return Err(self.error(format!("expected {others}IN, BETWEEN, LIKE or ILIKE")));
        };
        Ok((test, negated))
    }

    fn between(&mut self) -> Parsed<Test> {
        let low = self.value()?;
        if !self.eat_keyword("AND")? {
            return Err(self.error("expected AND and the upper bound"));
        }
        let high = self.value_that("a value of the lower bound's type", |high| high.kind() == low.kind())?;
        Ok(Test::Between(low, high))
    }

    fn like(&mut self, case: Case) -> Parsed<Test> {
        let is_pattern = |value: &Scalar| value.as_text().is_some_and(|text| text.len() <= MAX_PATTERN_BYTES);
        let pattern = self.value_that(format_args!("a text of at most {MAX_PATTERN_BYTES} bytes"), is_pattern)?;
        let mut escape = Some(USUAL_ESCAPE);
        if self.eat_keyword("ESCAPE")? {
            let is_escape = |value: &Scalar| value.as_text().is_some_and(|text| text.chars().count() <= 1);
            escape = self
                .value_that("one character, or '' for none", is_escape)?
                .as_text()
                .and_then(|text| text.chars().next());
        }
        Ok(Test::Like(Pattern::new(pattern.as_text().unwrap_or_default(), escape, case)))
    }

    fn value_that(&mut self, expected: impl std::fmt::Display, fits: impl Fn(&Scalar) -> bool) -> Parsed<Scalar> {
        let start = self.offset;
        Some(self.value()?)
            .filter(fits)
            .ok_or_else(|| FilterError::at(self.text, start, format!("expected {expected}")))
    }

    fn list(&mut self) -> Parsed<Vec<Scalar>> {
        let mut values = Vec::new();
        if self.token == Token::Mark('?') {
            let Value::Array(items) = self.param()? else {
                return Err(self.error(format!("parameter {} must be a list", self.bound)));
            };
            values = items.iter().map(|item| self.bound_scalar(item)).collect::<Parsed<_>>()?;
            self.advance()?;
        } else {
            self.expect('(', "expected a list in parentheses, or `?`")?;
            while !self.eat(')')? {
                values.push(self.value()?);
                if self.token != Token::Mark(')') {
                    self.expect(',', "expected `,` or `)`")?;
                }
            }
        }
        Ok(values)
    }

    fn value(&mut self) -> Parsed<Scalar> {
        let value = match &self.token {
            Token::Text(text) => Scalar::Text(text.as_str().into()),
            Token::Number(number) => Scalar::Number(*number),
            Token::Mark('?') => self.param().and_then(|param| self.bound_scalar(param))?,
            _ if self.at_keyword("TRUE") => Scalar::Bool(true),
            _ if self.at_keyword("FALSE") => Scalar::Bool(false),
            _ if self.at_keyword("NULL") => return Err(self.error(NULL_HINT)),
            _ => return Err(self.error("expected a value: 'text' in single quotes, a number, TRUE, FALSE or `?`")),
        };
        self.advance()?;
        Ok(value)
    }

    fn param(&mut self) -> Parsed<&'t Value> {
        self.bound += 1;
        let missing = || format!("this is `?` number {}, but {} parameters were given", self.bound, self.params.len());
        self.params.get(self.bound - 1).ok_or_else(|| self.error(missing()))
    }

    fn bound_scalar(&self, value: &Value) -> Parsed<Scalar> {
        Scalar::from_json(value).ok_or_else(|| {
            let cause = match value {
                Value::Null => NULL_HINT,
                _ => "expected text, a number or a boolean; a flat list goes with `IN ?`",
            };
            self.error(format!("parameter {}: {cause}", self.bound))
        })
    }

    fn advance(&mut self) -> Parsed<()> {
        self.rest = self.rest.trim_start();
        self.offset = self.text.len() - self.rest.len();
        self.token = next_token(&mut self.rest).map_err(|message| self.error(message))?;
        Ok(())
    }

    fn at_keyword(&self, keyword: &str) -> bool {
        matches!(self.token, Token::Word(word) if word.eq_ignore_ascii_case(keyword))
    }

    fn eat_keyword(&mut self, keyword: &str) -> Parsed<bool> {
        self.advance_if(self.at_keyword(keyword))
    }

    fn eat(&mut self, mark: char) -> Parsed<bool> {
        self.advance_if(self.token == Token::Mark(mark))
    }

    fn advance_if(&mut self, found: bool) -> Parsed<bool> {
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn expect(&mut self, mark: char, message: &str) -> Parsed<()> {
        if self.eat(mark)? { Ok(()) } else { Err(self.error(message)) }
    }

    fn error(&self, message: impl Into<String>) -> FilterError {
        FilterError::at(self.text, self.offset, message)
    }
}
