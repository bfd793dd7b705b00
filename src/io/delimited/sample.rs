//! The first records of a file, split by the delimiter that suits them best.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::cursor::{ALIGNED, Cursor};
use crate::io::options::ReadOptions;
use crate::table::units::Amount;
use crate::table::{Notation, tidy};

/// A record that is not blank.
pub struct Record {
    pub fields: Vec<String>,
    /// Lines before it, in the sampled text.
    pub line: usize,
    /// Its bytes, in the sampled text.
    pub bytes: std::ops::Range<usize>,
}

impl Record {
    /// The text of a field, which is empty past the end.
    pub fn field(&self, index: usize) -> &str {
        self.fields.get(index).map_or("", String::as_str)
    }

    pub fn filled(&self) -> usize {
        self.fields.iter().filter(|f| !f.is_empty()).count()
    }
}

pub struct Sample {
    pub delimiter: u8,
    /// The last of the `#` lines that open the file.
    pub comment: Option<Record>,
    /// What follows those lines.
    pub records: Vec<Record>,
    /// The usual number of fields.
    pub width: usize,
    /// The line of a quote that ended the sample early.
    pub unclosed_quote: Option<usize>,
}

impl Sample {
    pub fn take(text: &[u8], options: &ReadOptions) -> Self {
        if let Some(delimiter) = options.delimiter {
            return Self::split(text, delimiter);
        }
        // A decimal comma can share a file with commas as delimiters only inside quotes.
        let mark = options.notation.map(|given| given.decimal as u8);
        let is_decimal = |byte| mark == Some(byte) && !text.contains(&b'"');
        let candidates = [b'\t', b';', b',', b'|', ALIGNED].into_iter();
        let samples = candidates
            .filter(|&byte| !is_decimal(byte) && (byte == ALIGNED || text.contains(&byte)))
            .map(|byte| Self::split(text, byte));
        let ranked = samples.filter_map(|sample| Some((sample.merit()?, sample)));
        let best = ranked
            .min_by_key(|(merit, _)| Reverse(*merit))
            .map(|(_, sample)| sample);
        let best = best.unwrap_or_else(|| Self::split(text, b'\t'));
        let aligned = best.has_aligned_field().then(|| Self::split(text, ALIGNED));
        let is_regular = |all: &Self| all.records.iter().all(|r| r.fields.len() == all.width);
        aligned.filter(is_regular).unwrap_or(best)
    }

    /// Whether a field between tabs is itself several columns of numbers, lined up by spaces.
    fn has_aligned_field(&self) -> bool {
        let later = &self.records[self.records.len() / 2..];
        let is_aligned = |field| {
            let cells = || later.iter().map(|record| record.field(field));
            let is_numbers = |cell: &str| {
                let numbers = cell
                    .split_whitespace()
                    .filter(|x| Notation::any_reads(x))
                    .count();
                numbers > 1 && 2 * numbers > cell.split_whitespace().count()
            };
            // Single spaces may as well part the groups of one number, or of a code.
            let is_spread = |cell: &str| cell.contains("  ") || cell.matches('.').count() > 1;
            cells().all(is_numbers) && cells().any(is_spread)
        };
        self.delimiter == b'\t' && (0..self.width).any(is_aligned)
    }

    /// How like a table the records are, if at all: first by their shape, then by their numbers.
    fn merit(&self) -> Option<(usize, usize)> {
        const CELLS_TRIED: usize = 500;
        let regular = self.records.iter().filter(|r| r.fields.len() == self.width);
        let rows = regular.clone().count();
        let later = regular.skip(rows / 2).flat_map(|record| &record.fields);
        let cells = later.filter(|cell| !cell.is_empty()).take(CELLS_TRIED);
        let is_number =
            |cell: &&String| Notation::any_reads(Amount::of(cell).digits) && !cell.ends_with(',');
        let numbers = (100 * cells.clone().filter(is_number).count()).checked_div(cells.count())?;
        let regularity = 100 * rows / self.records.len();
        // Spaces occur in every kind of file, so they have to win clearly.
        let weight = match (numbers, self.delimiter) {
            (100, _) => 4,
            (0, ALIGNED) if regularity < 90 => return None,
            (_, ALIGNED) => 2,
            _ => 3,
        };
        (self.width > 1).then_some((weight * regularity, numbers))
    }

    fn split(text: &[u8], delimiter: u8) -> Self {
        const MOST_RECORDS: usize = 1000;
        const ENOUGH: (usize, usize) = (30, 64 << 10);
        let (mut comment, mut records, mut unclosed_quote) = (None, Vec::new(), None);
        let mut cursor = Cursor::new(text, delimiter);
        while let Some(first) = cursor.peek()
            && records.len() < MOST_RECORDS
            && (records.len() < ENOUGH.0 || cursor.at < ENOUGH.1)
        {
            let (line, start) = (cursor.line, cursor.at);
            let is_comment = first == b'#' && records.is_empty();
            let fields = if is_comment {
                let text = cursor.rest_of_line();
                let text = text.strip_prefix(b"# ").unwrap_or(text);
                Cursor::new(text, delimiter).record().unwrap_or_default()
            } else if let Ok(fields) = cursor.record() {
                fields
            } else {
                unclosed_quote = Some(line);
                break;
            };
            let as_text = |field: &[u8]| tidy(&String::from_utf8_lossy(field)).into_owned();
            let record = Record {
                fields: fields.iter().map(|field| as_text(field)).collect(),
                line,
                bytes: start..cursor.at,
            };
            if is_comment {
                comment = Some(record);
            } else if record.filled() > 0 {
                records.push(record);
            }
        }
        Self {
            delimiter,
            comment,
            width: usual_width(&records),
            records,
            unclosed_quote,
        }
    }
}

/// The commonest width. In a tie, the first that is not a lone title.
fn usual_width(records: &[Record]) -> usize {
    let widths = records.iter().map(|record| record.fields.len());
    let mut counts: HashMap<usize, usize> = HashMap::new();
    for width in widths.clone() {
        *counts.entry(width).or_default() += 1;
    }
    let rank = |width: &usize| (Reverse(counts[width]), *width == 1);
    widths.min_by_key(rank).unwrap_or(0)
}
