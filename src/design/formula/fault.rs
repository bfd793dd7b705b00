//! A fault in a formula, and the place that its message points at.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use crate::Error;
use crate::base::wording::{harmless, quote};

/// Bytes of a formula's text.
pub type Span = Range<usize>;
pub type Checked<T> = Result<T, Fault>;

pub enum Fault {
    At {
        span: Span,
        message: String,
        kind: fn(String) -> Error,
    },
    /// One that is no fault of the text, such as a worker's.
    Elsewhere(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Elsewhere(error)
    }
}

impl Fault {
    pub fn new(span: &Span, message: impl Into<String>) -> Self {
        Self::of_kind(Error::Options, span, message)
    }

    pub fn of_kind(kind: fn(String) -> Error, span: &Span, message: impl Into<String>) -> Self {
        Self::At {
            span: span.clone(),
            message: message.into(),
            kind,
        }
    }

    /// The message, above the part of `text` that it is about.
    pub fn in_text(self, text: &str) -> Error {
        const CONTEXT: usize = 36;
        let (span, message, kind) = match self {
            Self::Elsewhere(error) => return error,
            Self::At {
                span,
                message,
                kind,
            } => (span, message, kind),
        };
        let part = |span: Span| text.get(span).unwrap_or_default();
        let shown = |text: &str| harmless(&text.replace(char::is_whitespace, " "));
        let head = |text: &str| match text.char_indices().nth(CONTEXT) {
            Some((end, _)) => shown(&text[..end]) + "...",
            None => shown(text),
        };
        let before = part(0..span.start);
        let before = match before.char_indices().nth_back(CONTEXT) {
            Some((start, _)) => format!("...{}", shown(&before[start..])),
            None => shown(before),
        };
        let (own, after) = (head(part(span.clone())), head(part(span.end..text.len())));
        let (indent, marks) = (" ".repeat(before.width()), "^".repeat(own.width().max(1)));
        kind(format!(
            "in the formula, {message}\n  {before}{own}{after}\n  {indent}{marks}"
        ))
    }
}

/// `; did you mean "age"?`, if one of `known` is near enough to be what was meant.
pub fn suggestion<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<String> {
    const LONGEST: usize = 100;
    let letters = |text: &str| Vec::from_iter(text.to_lowercase().chars().take(LONGEST));
    let own = letters(name);
    let distances = (known.into_iter()).map(|other| (edits(&own, &letters(other)), other));
    let (distance, nearest) = distances.min_by_key(|&(distance, _)| distance)?;
    (distance <= own.len().div_ceil(3) && distance < own.len())
        .then(|| format!("; did you mean {}?", quote(nearest)))
}

/// The fewest insertions, deletions, changes and swaps of neighbours that turn `a` into `b`.
fn edits(a: &[char], b: &[char]) -> usize {
    let (mut older, mut last) = (Vec::new(), Vec::from_iter(0..=b.len()));
    for i in 0..a.len() {
        let mut row = vec![i + 1];
        for j in 0..b.len() {
            let mut best = (last[j] + usize::from(a[i] != b[j])).min(last[j + 1].min(row[j]) + 1);
            if i > 0 && j > 0 && (a[i], a[i - 1]) == (b[j - 1], b[j]) {
                best = best.min(older[j - 1] + 1);
            }
            row.push(best);
        }
        older = std::mem::replace(&mut last, row);
    }
    last[b.len()]
}
