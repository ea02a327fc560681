//! The grammar, one method per rule:
//!
//! ```text
//! any  = all {OR all}
//! all  = term {AND term}
//! term = NOT term | "(" any ")" | TRUE | FALSE | field test
//! test = operator value | [NOT] IN list | IS [NOT] NULL
//! list = "?" | "(" [value {"," value}] ")"
//! ```

use serde_json::Value;

use super::expr::{Expr, Test};
use super::lexer::{Token, next_token};
use super::scalar::Scalar;
use super::{FieldPath, Filter, FilterError};
use crate::limits::{MAX_FILTER_BYTES, MAX_FILTER_DEPTH, MAX_FILTER_FIELDS};

type Parsed<T> = Result<T, FilterError>;

const KEYWORDS: [&str; 8] = ["AND", "OR", "NOT", "IN", "IS", "NULL", "TRUE", "FALSE"];
const NULL_HINT: &str = "nothing compares with null; use IS NULL or IS NOT NULL";

pub(super) fn parse(text: &str, params: &[Value]) -> Parsed<Filter> {
    if text.len() > MAX_FILTER_BYTES {
        let message = format!("the filter has {} bytes, and the limit is {MAX_FILTER_BYTES}", text.len());
        return Err(FilterError::at(text, text.floor_char_boundary(MAX_FILTER_BYTES), message));
    }
    let mut parser = Parser { text, rest: text, token: Token::End, offset: 0, params, bound: 0, fields: Vec::new() };
    parser.advance()?;
    let root = parser.any(0)?;
    if parser.token != Token::End {
        return Err(parser.error("expected AND, OR or the end of the filter"));
    }
    if parser.bound < params.len() {
        return Err(parser.error(format!("{} parameters were given for {} `?`", params.len(), parser.bound)));
    }
    Ok(Filter { fields: parser.fields, root })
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
        let mut path = vec![self.name()?];
        while self.eat('.')? {
            path.push(self.name()?);
        }
        if let Some(known) = self.fields.iter().position(|field| *field == path) {
            return Ok(known);
        }
        if self.fields.len() == MAX_FILTER_FIELDS {
            return Err(FilterError::at(self.text, start, format!("more than {MAX_FILTER_FIELDS} different fields")));
        }
        self.fields.push(path);
        Ok(self.fields.len() - 1)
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
        if !self.eat_keyword("IN")? {
            return Err(self.error(if negated { "expected IN" } else { "expected =, !=, <, <=, >, >=, IN or IS" }));
        }
        Ok((Test::In(self.list()?), negated))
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
