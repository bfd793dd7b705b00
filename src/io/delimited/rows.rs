//! Parsing one chunk of rows straight into its part of the matrix.

use std::collections::BTreeMap;

use super::chunks::Chunk;
use super::cursor::{Cursor, UNCLOSED_QUOTE};
use super::layout::Layout;
use crate::base::wording::count;
use crate::table::{Lines, Reading, Wanted, Words, text_of};

/// What becomes of one field of each record.
#[derive(Clone, Default)]
struct Field {
    /// A spacer is no column, and must be empty.
    is_column: bool,
    /// The places in a row of the matrix that it fills.
    slots: Vec<(usize, Reading)>,
}

pub struct RowParser<'l> {
    layout: &'l Layout,
    fields: Vec<Field>,
    /// For each field, its slot if a plain number can go straight there.
    direct: Vec<Option<u32>>,
    width: usize,
    keep_empty_rows: bool,
}

/// What a chunk held besides numbers. Rows count from the chunk's start.
#[derive(Default)]
pub struct Parsed {
    pub rows: usize,
    pub lines: Lines,
    /// By slot.
    pub words: BTreeMap<usize, Words>,
    pub comment_lines: Vec<usize>,
}

impl<'l> RowParser<'l> {
    pub fn new(layout: &'l Layout, wanted: &[Wanted], keep_empty_rows: bool) -> Self {
        let count = layout.columns.last().map_or(1, |(field, _)| field + 1);
        let mut fields = vec![Field::default(); count];
        for (field, _) in &layout.columns {
            fields[*field].is_column = true;
        }
        for (slot, &(column, reading)) in wanted.iter().enumerate() {
            fields[layout.columns[column].0].slots.push((slot, reading));
        }
        let direct = fields.iter().map(|field| match field.slots[..] {
            [(slot, Reading::Inferred | Reading::Numbers)] if !layout.cells.has_sentinels() => {
                Some(slot as u32)
            }
            _ => None,
        });
        Self {
            layout,
            direct: direct.collect(),
            fields,
            width: wanted.len(),
            keep_empty_rows,
        }
    }

    /// The rows of room that [`Self::parse`] needs. It is exact for a chunk with no odd lines.
    pub fn room(&self, chunk: &Chunk) -> usize {
        chunk.lines.min(chunk.text.len() / self.fields.len() + 2)
    }

    /// An error comes with its line.
    pub fn parse(&self, chunk: &Chunk, cells: &mut [f64]) -> Result<Parsed, (usize, String)> {
        let mut parsed = Parsed::default();
        let mut cursor = Cursor::new(&chunk.text, self.layout.delimiter);
        while let Some(first) = cursor.peek() {
            let line = chunk.first_line + cursor.line;
            if first == b'#' && self.is_comment(&cursor) {
                cursor.rest_of_line();
                parsed.comment_lines.push(line);
                continue;
            }
            let row = &mut cells[parsed.rows * self.width..][..self.width];
            let is_row = self.record(&mut cursor, row, &mut parsed.words);
            if is_row.map_err(|fault| (line, fault))? {
                parsed.lines.record(parsed.rows, line);
                parsed.rows += 1;
            }
        }
        Ok(parsed)
    }

    /// A row may start with `#1` or `#N/A`, so a comment must also be unlike a row.
    fn is_comment(&self, cursor: &Cursor<'_>) -> bool {
        let line = cursor.clone().rest_of_line();
        let is_short = |fields: Vec<_>| fields.len() < self.fields.len();
        line.starts_with(b"# ")
            || !line.starts_with(b"#N/A") && cursor.clone().record().is_ok_and(is_short)
    }

    /// Fills `row`, and says whether the record was one.
    fn record(
        &self,
        cursor: &mut Cursor<'_>,
        row: &mut [f64],
        words: &mut BTreeMap<usize, Words>,
    ) -> Result<bool, String> {
        let (start, mark) = (cursor.at, self.layout.cells.notation.decimal as u8);
        let (mut seen, mut last, mut is_empty) = (0, false, true);
        while !last {
            if let Some(&Some(slot)) = self.direct.get(seen)
                && let Some(number) = cursor.number(mark)
            {
                (row[slot as usize], last) = number;
                is_empty = false;
            } else {
                let bytes;
                (bytes, last) = cursor.field().map_err(|_| UNCLOSED_QUOTE)?;
                // A DOS end-of-file mark is no data.
                let is_blank = matches!(bytes.trim_ascii(), [] | [0x1a]);
                is_empty &= is_blank;
                match self.fields.get(seen) {
                    Some(field) if field.is_column => self.store(field, &bytes, row, words)?,
                    _ if is_blank => {}
                    Some(_) => {
                        let field = seen + 1;
                        return Err(format!("field {field} has a value, but no name above it"));
                    }
                    None if last => return Err(self.ragged(seen + 1)),
                    None => {
                        let rest = cursor.record().map_or(1, |fields| fields.len());
                        return Err(self.ragged(seen + 1 + rest));
                    }
                }
            }
            seen += 1;
        }
        if is_empty {
            // One empty field is a blank line, unless it is written as "".
            let is_written = seen > 1 || cursor.passed_quote_since(start);
            return Ok(self.keep_empty_rows && is_written && seen >= self.fields.len());
        }
        match seen < self.fields.len() {
            true => Err(self.ragged(seen)),
            false => Ok(true),
        }
    }

    fn store(
        &self,
        field: &Field,
        bytes: &[u8],
        row: &mut [f64],
        words: &mut BTreeMap<usize, Words>,
    ) -> Result<(), String> {
        for &(slot, reading) in &field.slots {
            let text = text_of(bytes.strip_suffix(&[0x1a]).unwrap_or(bytes))?;
            let word = |word: &str| words.entry(slot).or_default().cell(word);
            row[slot] = self.layout.cells.read(text, reading, word);
        }
        Ok(())
    }

    fn ragged(&self, found: usize) -> String {
        let expected = self.fields.len();
        let remedy = match found > expected {
            true => "put quotes around any value that holds the delimiter",
            false => "complete the row or remove it",
        };
        let found = count(found, "field");
        format!("the row has {found}, but the table has {expected}; {remedy}")
    }
}
