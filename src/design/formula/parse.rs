//! From text to expressions, with R's precedence.

use super::fault::{Checked, Fault, Span};
use super::syntax::{Argument, Expr, Node};
use super::tokens::{Token, tokens};
use crate::base::limits::{FORMULA_BYTES, FORMULA_DEPTH};
use crate::{Error, Result};

/// How tightly `!` binds, and a sign.
const NOT: u8 = 3;
const SIGN: u8 = 9;
const POWER: u8 = 10;

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "|" => 1,
        "&" => 2,
        "<" | "<=" | ">" | ">=" | "==" | "!=" => 4,
        "+" | "-" => 5,
        "*" | "/" => 6,
        "%in%" | "%%" | "%/%" => 7,
        ":" => 8,
        "^" => POWER,
        _ => return None,
    })
}

/// The two sides of `~`.
pub fn parse_sides(text: &str) -> Checked<(Expr, Expr)> {
    const SHAPE: &str = "the target comes first, then ~ and the terms, as in y ~ a + b";
    if text.len() > FORMULA_BYTES {
        let fault = format!(
            "the formula has {} bytes, and the limit is {FORMULA_BYTES}",
            text.len()
        );
        return Err(Error::Limit(fault).into());
    }
    let mut parser = Parser::new(text, FORMULA_DEPTH)?;
    let is_tilde = |(token, _): &(Token, Span)| matches!(token, Token::Mark("~"));
    if matches!(parser.tokens.iter().position(is_tilde), None | Some(0)) {
        return Err(Fault::new(&(0..text.len()), SHAPE));
    }
    let target = parser.expression(0)?;
    if !parser.take("~") {
        return Err(parser.surplus());
    }
    Ok((target, parser.rest()?))
}

/// An expression of a model file.
pub fn parse_saved(text: &str) -> Result<Expr> {
    // What was learnt is written in, and a negative number is two levels deep.
    let parsed = Parser::new(text, FORMULA_DEPTH + 4).and_then(Parser::rest);
    parsed.map_err(|fault| fault.in_text(text))
}

struct Parser {
    tokens: Vec<(Token, Span)>,
    next: usize,
    depth_left: usize,
}

impl Parser {
    fn new(text: &str, depth_left: usize) -> Checked<Self> {
        Ok(Self {
            tokens: tokens(text)?,
            next: 0,
            depth_left,
        })
    }

    fn ahead(&self, by: usize) -> &(Token, Span) {
        &self.tokens[(self.next + by).min(self.tokens.len() - 1)]
    }

    fn mark(&self) -> Option<&'static str> {
        match self.ahead(0).0 {
            Token::Mark(mark) => Some(mark),
            _ => None,
        }
    }

    fn take(&mut self, mark: &str) -> bool {
        let is_next = self.mark() == Some(mark);
        self.next += usize::from(is_next);
        is_next
    }

    /// A node that runs from `start` to the last token taken.
    fn ending(&self, start: usize, node: Node) -> Expr {
        let span = start..self.tokens[self.next - 1].1.end;
        Expr { node, span }
    }

    /// The fault of whatever follows a whole expression.
    fn surplus(&self) -> Fault {
        let (token, span) = self.ahead(0);
        let message = match token {
            Token::Mark(")") => "this ) closes nothing",
            Token::Mark("~") => "there can be only one ~",
            Token::Mark("=") => "= only names an argument; == compares",
            Token::Mark(",") => "terms are joined by +, not by commas",
            _ => "an operator such as + is missing here; a name with spaces goes in `backticks`",
        };
        Fault::new(span, message)
    }

    fn rest(mut self) -> Checked<Expr> {
        let expr = self.expression(0)?;
        match self.ahead(0).0 {
            Token::End => Ok(expr),
            _ => Err(self.surplus()),
        }
    }

    /// Takes all the operators that bind at least so tightly.
    fn expression(&mut self, least: u8) -> Checked<Expr> {
        if self.depth_left == 0 {
            let fault =
                format!("brackets and operators are nested past the limit of {FORMULA_DEPTH}");
            return Err(Fault::of_kind(Error::Limit, &self.ahead(0).1, fault));
        }
        self.depth_left -= 1;
        let mut left = self.operand()?;
        while let Some(level) = self.mark().and_then(precedence).filter(|&own| own >= least) {
            let mut rest = Vec::new();
            while let Some(operator) = self.mark().filter(|&mark| precedence(mark) == Some(level)) {
                self.next += 1;
                // Only a power groups from the right.
                rest.push((operator, self.expression(POWER.min(level + 1))?));
            }
            left = self.ending(left.span.start, Node::Chain(Box::new(left), rest));
        }
        self.depth_left += 1;
        Ok(left)
    }

    fn operand(&mut self) -> Checked<Expr> {
        let (token, span) = self.ahead(0).clone();
        self.next += 1;
        let node = match token {
            Token::Mark(sign @ ("+" | "-")) => Node::Unary(sign, Box::new(self.expression(SIGN)?)),
            Token::Mark("!") => Node::Unary("!", Box::new(self.expression(NOT)?)),
            Token::Mark("(") => {
                let inner = self.expression(0)?;
                self.close(&span)?;
                Node::Brackets(Box::new(inner))
            }
            Token::Value(Node::Column(name)) if self.mark() == Some("(") => {
                Node::Call(name, self.arguments()?)
            }
            Token::Value(node) => node,
            Token::Mark(mark) => {
                return Err(Fault::new(
                    &span,
                    format!("a name is missing before this {mark}"),
                ));
            }
            Token::End => return Err(Fault::new(&span, "a name is missing at the end")),
        };
        Ok(self.ending(span.start, node))
    }

    fn close(&mut self, opening: &Span) -> Checked<()> {
        match self.ahead(0).0 {
            Token::End | Token::Mark("~") => Err(Fault::new(opening, "this ( is never closed")),
            _ => self.take(")").then_some(()).ok_or_else(|| self.surplus()),
        }
    }

    fn arguments(&mut self) -> Checked<Vec<Argument>> {
        let (opening, mut arguments) = (self.ahead(0).1.clone(), Vec::new());
        self.next += 1;
        while arguments.is_empty() && self.mark() != Some(")") || self.take(",") {
            let name = match (&self.ahead(0).0, &self.ahead(1).0) {
                (Token::Value(Node::Column(name)), Token::Mark("=")) => Some(name.clone()),
                _ => None,
            };
            self.next += 2 * usize::from(name.is_some());
            let value = self.expression(0)?;
            arguments.push(Argument { name, value });
        }
        self.close(&opening)?;
        Ok(arguments)
    }
}
