//! Expressions, and how R prints them, which is how terms get their names.

use std::fmt::{self, Display};

use super::fault::{Checked, Fault, Span};

/// The words that are values wherever they stand.
pub const RESERVED: [&str; 3] = ["TRUE", "FALSE", "Inf"];

#[derive(Clone, Debug)]
pub struct Expr {
    pub node: Node,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Node {
    Number(f64),
    Text(String),
    Column(String),
    /// One of [`RESERVED`], or `T`, `F` or `pi`.
    Constant(&'static str),
    Dot,
    Brackets(Box<Expr>),
    Unary(&'static str, Box<Expr>),
    /// Operators of one precedence, taken from the left. A long sum is thus not deep.
    Chain(Box<Expr>, Vec<(&'static str, Expr)>),
    Call(String, Vec<Argument>),
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: Option<String>,
    pub value: Expr,
}

impl Expr {
    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::new(&self.span, message)
    }

    /// Another node in the same place.
    pub fn with(&self, node: Node) -> Self {
        let span = self.span.clone();
        Self { node, span }
    }

    pub fn unbracketed(&self) -> &Self {
        match &self.node {
            Node::Brackets(inner) => inner.unbracketed(),
            _ => self,
        }
    }

    /// Its name, if it is a column and nothing more.
    pub fn column(&self) -> Option<&str> {
        match &self.unbracketed().node {
            Node::Column(name) => Some(name),
            _ => None,
        }
    }

    /// The function that it calls.
    pub fn function(&self) -> Option<&str> {
        match &self.node {
            Node::Call(name, _) => Some(name),
            _ => None,
        }
    }

    pub fn children(&self) -> Vec<&Self> {
        match &self.node {
            Node::Brackets(inner) | Node::Unary(_, inner) => vec![inner],
            Node::Chain(first, rest) => {
                Vec::from_iter([&**first].into_iter().chain(rest.iter().map(|(_, e)| e)))
            }
            Node::Call(_, arguments) => arguments.iter().map(|a| &a.value).collect(),
            _ => Vec::new(),
        }
    }

    /// Calls `change` on every part, the innermost first.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Self) -> Checked<()>) -> Checked<()> {
        match &mut self.node {
            Node::Brackets(inner) | Node::Unary(_, inner) => inner.rewrite(change)?,
            Node::Chain(first, rest) => {
                first.rewrite(change)?;
                rest.iter_mut().try_for_each(|(_, e)| e.rewrite(change))?;
            }
            Node::Call(_, arguments) => {
                (arguments.iter_mut()).try_for_each(|a| a.value.rewrite(change))?;
            }
            _ => {}
        }
        change(self)
    }

    /// The columns that it reads, with repeats.
    pub fn columns(&self) -> Vec<&str> {
        match &self.node {
            Node::Column(name) => vec![name],
            _ => self
                .children()
                .into_iter()
                .flat_map(Self::columns)
                .collect(),
        }
    }
}

pub fn is_name_part(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '.' | '_')
}

/// The shortest digits that read back as `number`, in the shorter of R's two notations.
pub fn number_text(number: f64) -> String {
    let (fixed, scientific) = (number.to_string(), format!("{number:e}"));
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return fixed.replace("inf", "Inf");
    };
    let scientific = format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0));
    match fixed.len() <= scientific.len() {
        true => fixed,
        false => scientific,
    }
}

fn write_quoted(f: &mut fmt::Formatter<'_>, text: &str, mark: &str) -> fmt::Result {
    let escaped = text
        .replace('\\', r"\\")
        .replace(mark, &format!("\\{mark}"));
    write!(f, "{mark}{escaped}{mark}")
}

fn write_name(f: &mut fmt::Formatter<'_>, name: &str) -> fmt::Result {
    let after_dot = name.strip_prefix('.');
    let starts_well = name.starts_with(char::is_alphabetic)
        || after_dot.is_some_and(|rest| rest.starts_with(|c: char| !c.is_ascii_digit()));
    match starts_well && name.chars().all(is_name_part) && !RESERVED.contains(&name) {
        true => f.write_str(name),
        false => write_quoted(f, name, "`"),
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.node {
            // Only one that was learnt can be negative.
            Node::Number(number) if *number < 0.0 => write!(f, "({})", number_text(*number)),
            Node::Number(number) => f.write_str(&number_text(*number + 0.0)),
            Node::Text(text) => write_quoted(f, text, "\""),
            Node::Column(name) => write_name(f, name),
            Node::Constant(word) => f.write_str(word),
            Node::Dot => f.write_str("."),
            Node::Brackets(inner) => write!(f, "({inner})"),
            Node::Unary(operator, inner) => write!(f, "{operator}{inner}"),
            Node::Chain(first, rest) => {
                first.fmt(f)?;
                rest.iter()
                    .try_for_each(|(operator, next)| match *operator {
                        "/" | "^" | ":" | "%%" | "%/%" => write!(f, "{operator}{next}"),
                        _ => write!(f, " {operator} {next}"),
                    })
            }
            Node::Call(function, arguments) => {
                write!(f, "{function}(")?;
                for (place, Argument { name, value }) in arguments.iter().enumerate() {
                    f.write_str(if place > 0 { ", " } else { "" })?;
                    if let Some(name) = name {
                        write_name(f, name)?;
                        f.write_str(" = ")?;
                    }
                    value.fmt(f)?;
                }
                f.write_str(")")
            }
        }
    }
}
