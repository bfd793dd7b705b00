//! The words and marks of a formula.

use super::fault::{Checked, Fault, Span};
use super::syntax::{Node, RESERVED, is_name_part};
use crate::base::wording::quote;

/// Each comes before any that it starts with.
const MARKS: [&str; 24] = [
    "%in%", "%/%", "%%", "**", "<=", ">=", "==", "!=", "~", "+", "-", "*", "/", "^", ":", "<", ">",
    "!", "&", "|", "(", ")", ",", "=",
];

#[derive(Clone)]
pub enum Token {
    Mark(&'static str),
    Value(Node),
    End,
}

/// The last is [`Token::End`].
pub fn tokens(text: &str) -> Checked<Vec<(Token, Span)>> {
    let (mut found, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let start = text.len() - rest.len();
        let (token, length) =
            first(rest).map_err(|(length, fault)| Fault::new(&(start..start + length), fault))?;
        found.push((token, start..start + length));
        rest = rest[length..].trim_start();
    }
    found.push((Token::End, text.len()..text.len()));
    Ok(found)
}

/// The token that starts `text` or what is wrong with it, and its length.
fn first(text: &str) -> Result<(Token, usize), (usize, String)> {
    if let Some(&mark) = MARKS.iter().find(|mark| text.starts_with(**mark)) {
        return Ok((
            Token::Mark(if mark == "**" { "^" } else { mark }),
            mark.len(),
        ));
    }
    let word = |from: usize| {
        let end = text[from..].find(|c| !is_name_part(c));
        &text[..end.map_or(text.len(), |end| from + end)]
    };
    let digits = text.strip_prefix('.').unwrap_or(text);
    let (node, length) = match text.chars().next().unwrap_or_default() {
        mark @ ('`' | '"' | '\'') => {
            let unclosed = || (1, format!("this {mark} is never closed"));
            let (inside, length) = quoted(text, mark).ok_or_else(unclosed)?;
            match mark {
                '`' => (Node::Column(inside), length),
                _ => (Node::Text(inside), length),
            }
        }
        _ if digits.starts_with(|c: char| c.is_ascii_digit()) => {
            let mut own = word(0);
            if own.ends_with(['e', 'E']) && text[own.len()..].starts_with(['+', '-']) {
                own = word(own.len() + 1);
            }
            let number = own.strip_suffix('L').unwrap_or(own).parse().map_err(|_| {
                let fault = "is no number; a name that starts with a digit goes in `backticks`";
                (own.len(), format!("{} {fault}", quote(own)))
            })?;
            (Node::Number(number), own.len())
        }
        start if is_name_part(start) => {
            let own = word(0);
            let node = match RESERVED.iter().find(|reserved| **reserved == own) {
                Some(reserved) => Node::Constant(reserved),
                None if own == "." => Node::Dot,
                None => Node::Column(own.into()),
            };
            (node, own.len())
        }
        other => {
            let fault = "has no meaning; a name that holds it goes in `backticks`";
            return Err((other.len_utf8(), format!("{other:?} {fault}")));
        }
    };
    Ok((Token::Value(node), length))
}

/// What lies between the `mark` that starts `text` and the next, and the length with both.
fn quoted(text: &str, mark: char) -> Option<(String, usize)> {
    let (mut inside, mut characters) = (String::new(), text.char_indices().skip(1));
    loop {
        match characters.next()? {
            (at, next) if next == mark => return Some((inside, at + 1)),
            (_, '\\') => inside.push(characters.next()?.1),
            (_, next) => inside.push(next),
        }
    }
}
