//! Splitting text into records and fields.
//!
//! Quoting is that of RFC 4180. Unlike the `csv` crate, this also takes aligned columns and padding
//! outside quotes, and parses a number in the same sweep that finds its end.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memrchr2};

use super::decimal;

/// The delimiter that stands for any run of spaces and tabs.
pub const ALIGNED: u8 = b' ';

pub const UNCLOSED_QUOTE: &str = "a quote opens a field and is never closed; close it or remove it";

/// A quote opens a field and nothing closes it.
pub struct UnclosedQuote;

#[derive(Clone)]
pub struct Cursor<'t> {
    text: &'t [u8],
    delimiter: u8,
    pub at: usize,
    /// The line ends passed so far.
    pub line: usize,
    /// How many more long numbers it takes to stop trying for short ones first.
    patience: u32,
}

/// The line ends in `text`, of any of the three kinds.
pub fn count_line_ends(text: &[u8]) -> usize {
    let lone_returns = memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n'));
    memchr_iter(b'\n', text).count() + lone_returns.count()
}

#[inline]
fn is_padding(byte: u8, delimiter: u8) -> bool {
    byte == b' ' || byte == b'\t' && delimiter != b'\t'
}

/// Where every field is quoted, the next quote is too near to repay a call of `memchr`.
#[inline]
fn next_quote(text: &[u8], from: usize) -> Option<usize> {
    let rest = &text[from..];
    let near = rest.iter().take(12).position(|&byte| byte == b'"');
    Some(from + near.or_else(|| memchr(b'"', rest))?)
}

/// The quote that closes a field whose text starts at `from`.
fn closing_quote(text: &[u8], mut from: usize) -> Option<usize> {
    loop {
        let quote = next_quote(text, from)?;
        if text.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

/// The length of the whole records at the start of `text`. Without a delimiter, quotes are ignored.
pub fn whole_records(text: &[u8], delimiter: Option<u8>) -> usize {
    // A last CR may be half of a CRLF.
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    let opens_field = |quote: usize, delimiter: u8| {
        let mut before = text[..quote].iter().rev().copied();
        let previous = match delimiter {
            ALIGNED => before.next().filter(|&byte| byte != b'\t'),
            _ => before.find(|&byte| !is_padding(byte, delimiter)),
        };
        previous.is_none_or(|byte| byte == delimiter || byte == b'\n' || byte == b'\r')
    };
    let (mut whole, mut from) = (0, 0);
    loop {
        let quote = delimiter.and_then(|_| next_quote(text, from));
        let unquoted = &text[from..quote.unwrap_or(text.len())];
        // Between the quotes of neighbouring fields there is just a delimiter.
        if unquoted.len() > 1 || unquoted.first() != delimiter.as_ref() {
            whole = memrchr2(b'\n', b'\r', unquoted).map_or(whole, |end| from + end + 1);
        }
        let Some((quote, delimiter)) = quote.zip(delimiter) else {
            return whole;
        };
        from = quote + 1;
        if opens_field(quote, delimiter) {
            match closing_quote(text, from) {
                Some(closing) => from = closing + 1,
                None => return whole,
            }
        }
    }
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t [u8], delimiter: u8) -> Self {
        Self {
            text,
            delimiter,
            at: 0,
            line: 0,
            patience: 500,
        }
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    pub fn passed_quote_since(&self, start: usize) -> bool {
        self.text[start..self.at].contains(&b'"')
    }

    /// The rest of the line, whatever it holds.
    pub fn rest_of_line(&mut self) -> &'t [u8] {
        let rest = &self.text[self.at..];
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        self.end_field(self.at + length);
        &rest[..length]
    }

    /// Takes the next field if it is a plain finite number with this decimal mark, quoted or not.
    /// Also says whether it ends the record.
    #[inline]
    pub fn number(&mut self, mark: u8) -> Option<(f64, bool)> {
        let start = self.past_padding(self.at);
        let is_quoted = self.text.get(start) == Some(&b'"');
        let digits = &self.text[start + usize::from(is_quoted)..];
        let take = |cursor: &mut Self, (number, length): (f64, usize)| {
            let end = match is_quoted {
                false => start + length,
                true if digits.get(length) == Some(&b'"') => start + length + 2,
                true => return None,
            };
            Some((number, cursor.end_field(end)?))
        };
        if self.patience > 0
            && (is_quoted || mark != self.delimiter)
            && let Some(short) = digits.first_chunk().and_then(|w| decimal::parse(w, mark))
            && let Some(taken) = take(self, short)
        {
            return Some(taken);
        }
        let parsed = (mark == b'.').then(|| fast_float2::parse_partial::<f64, _>(digits));
        let taken = take(self, parsed?.ok().filter(|(number, _)| number.is_finite())?)?;
        self.patience = self.patience.saturating_sub(1);
        Some(taken)
    }

    /// Takes the next field. Also says whether it ends the record.
    pub fn field(&mut self) -> Result<(Cow<'t, [u8]>, bool), UnclosedQuote> {
        let start = self.past_padding(self.at);
        let mut end = start;
        if self.text.get(start) == Some(&b'"') {
            end = closing_quote(self.text, start + 1).ok_or(UnclosedQuote)?;
            let inside = &self.text[start + 1..end];
            let is_plain = !inside.iter().any(|b| matches!(b, b'"' | b'\n' | b'\r'));
            let line_ends = if is_plain { 0 } else { count_line_ends(inside) };
            if let Some(last) = self.end_field(end + 1) {
                self.line += line_ends;
                let field = match is_plain {
                    true => Cow::Borrowed(inside),
                    false => Cow::Owned(unescape(inside)),
                };
                return Ok((field, last));
            }
            // `"Big" Joe` is harmless, but a stray quote must not swallow rows.
            if line_ends > 0 {
                return Err(UnclosedQuote);
            }
        }
        let tab = if self.delimiter == ALIGNED {
            b'\t'
        } else {
            b'\n'
        };
        let ends = |&b: &u8| b == self.delimiter || b == b'\n' || b == b'\r' || b == tab;
        let rest = &self.text[end..];
        end += rest.iter().position(ends).unwrap_or(rest.len());
        let last = self.end_field(end).unwrap_or(true);
        Ok((self.text[start..end].trim_ascii_end().into(), last))
    }

    /// Takes the fields up to the end of the record.
    pub fn record(&mut self) -> Result<Vec<Cow<'t, [u8]>>, UnclosedQuote> {
        let mut fields = Vec::new();
        loop {
            let (field, last) = self.field()?;
            fields.push(field);
            // More fields than this are refused anyway, and would only fill memory.
            if last || fields.len() > 2 * crate::base::limits::COLUMNS {
                return Ok(fields);
            }
        }
    }

    #[inline]
    fn past_padding(&self, mut at: usize) -> usize {
        while (self.text.get(at)).is_some_and(|&byte| is_padding(byte, self.delimiter)) {
            at += 1;
        }
        at
    }

    /// If a field can end at `end`, moves on to the next and says whether a record ended too.
    #[inline]
    fn end_field(&mut self, end: usize) -> Option<bool> {
        if self.delimiter != ALIGNED && self.text.get(end) == Some(&self.delimiter) {
            self.at = end + 1;
            return Some(false);
        }
        let next = self.past_padding(end);
        let (length, last) = match self.text[next..] {
            [] => (0, true),
            [b'\r', b'\n', ..] => (2, true),
            [b'\n' | b'\r', ..] => (1, true),
            [byte, ..] if byte == self.delimiter => (1, false),
            _ if self.delimiter == ALIGNED && next > end => (0, false),
            _ => return None,
        };
        self.at = next + length;
        self.line += usize::from(last && length > 0);
        Some(last)
    }
}

/// Undoubles quotes, and makes line ends LF so that a label is the same from any system.
fn unescape(quoted: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(quoted.len());
    let mut bytes = quoted.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        plain.push(if byte == b'\r' { b'\n' } else { byte });
        bytes.next_if(|&next| matches!((byte, next), (b'"', b'"') | (b'\r', b'\n')));
    }
    plain
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// Parallel parsing is right only if chunks end where a single cursor ends a record.
        #[test]
        fn chunks_end_where_records_do(
            text in "[a1 ,\"\t\r\n]{0,40}",
            cut in 0..40usize,
            delimiter in prop::sample::select(vec![b',', b'\t', ALIGNED]),
        ) {
            let text = text.as_bytes();
            let mut cursor = Cursor::new(text, delimiter);
            let mut ends = vec![0];
            while cursor.peek().is_some() && cursor.record().is_ok() {
                ends.push(cursor.at);
            }
            let whole = whole_records(&text[..cut.min(text.len())], Some(delimiter));
            let failed_before = ends.last().is_some_and(|&end| end < text.len() && end < whole);
            prop_assert!(ends.contains(&whole) || failed_before);
        }
    }
}
