//! Where a table starts, what its columns are called and how it writes numbers.

use std::collections::HashSet;

use super::chunks::Chunks;
use super::cursor::{ALIGNED, UNCLOSED_QUOTE};
use super::marks::Digits;
use super::sample::{Record, Sample};
use crate::base::settings::{DECIMAL, HEADER, NAMES, SKIP};
use crate::base::wording::{count, quote};
use crate::io::options::ReadOptions;
use crate::table::units::Amount;
use crate::table::{CellReader, Notation, check_columns, text_of, truth_value};
use crate::{Error, Result, Warning};

const ROW_NAMES: &str = "row.names";

pub struct Layout {
    pub delimiter: u8,
    pub cells: CellReader,
    /// The field of each column, and its name. Other fields are spacers, and must be empty.
    pub columns: Vec<(usize, String)>,
    /// For each field, whether the first rows have words in it.
    pub has_words: Vec<bool>,
    /// For each field, two spellings of one number, where those suggest labels.
    pub twins: Vec<Option<[String; 2]>>,
    pub has_row_names: bool,
    /// The byte at which the rows start.
    pub body: usize,
    pub warnings: Vec<Warning>,
}

/// The sample, and what is known of it so far.
struct Reader<'a> {
    text: &'a Chunks,
    options: &'a ReadOptions,
    sample: &'a Sample,
    cells: CellReader,
    /// For each field up to the last that is ever filled, whether it mostly holds numbers.
    numeric: Vec<bool>,
    warnings: Vec<Warning>,
}

impl Layout {
    pub fn infer(text: &Chunks, options: &ReadOptions) -> Result<Self> {
        let sample = &Sample::take(text.head(), options);
        check_columns(&text.file, sample.width)?;
        let mut reader = Reader {
            text,
            options,
            sample,
            cells: CellReader::new(Notation::PLAIN, &options.missing_markers),
            numeric: Vec::new(),
            warnings: Vec::new(),
        };
        if sample.records.is_empty() {
            return Err(match sample.unclosed_quote {
                Some(line) => reader.error(line, UNCLOSED_QUOTE),
                None => Error::Data(format!("{}: the file is empty", text.file)),
            });
        }
        reader.find_numeric_fields();
        let row_named = reader.header_without_row_names();
        let (header, mut rows) = match &row_named {
            Some(header) => (Some(header), &sample.records[1..]),
            None => {
                let (above, table) = sample.records.split_at(reader.first_record());
                let header = reader.header(above, table)?;
                reader.account_for(above, &table[0], header.is_some())?;
                let is_first = header.is_some_and(|header| header.line == table[0].line);
                (header, &table[usize::from(is_first)..])
            }
        };
        let mut body = header.map_or_else(|| rows[0].bytes.start, |header| header.bytes.end);
        // Survey tools write up to two more.
        for _ in 0..2 {
            if let (Some(_), [next, below @ ..]) = (header, rows)
                && reader.is_second_header(next, below)
            {
                let example = next.fields.iter().find(|field| !field.is_empty());
                let example = quote(example.map_or("", String::as_str));
                let note = format!("({example}) is skipped, as units or a second header");
                reader.warn(next.line, &note);
                (body, rows) = (next.bytes.end, below);
            }
        }
        let notation = reader.notation(rows);
        let has_words = |field| rows.iter().any(|row| reader.is_word(row.field(field)));
        Ok(Self {
            delimiter: sample.delimiter,
            cells: CellReader::new(notation, &options.missing_markers),
            columns: reader.columns(header, rows)?,
            has_words: (0..sample.width).map(has_words).collect(),
            twins: (0..sample.width).map(|field| twins(rows, field)).collect(),
            has_row_names: row_named.is_some(),
            body,
            warnings: reader.warnings,
        })
    }
}

fn is_number(text: &str) -> bool {
    Notation::any_reads(text) || truth_value(text).is_some()
}

/// `3.1` beside `3.10`, or `7` beside `07`, among a few values. `1` beside `1.0` suggests nothing.
fn twins(rows: &[Record], field: usize) -> Option<[String; 2]> {
    const FEW_SPELLINGS: usize = 50;
    let (mut seen, mut found) = (Vec::<(f64, &str)>::new(), None);
    for text in rows.iter().map(|row| row.field(field)) {
        let Ok(number) = text.parse::<f64>() else {
            continue;
        };
        if seen.iter().any(|(_, known)| *known == text) {
            continue;
        }
        let is_twin = |&&(value, known): &&(f64, &str)| {
            let are_digits = [known, text]
                .concat()
                .bytes()
                .all(|byte| byte.is_ascii_digit());
            value == number && (are_digits || number.fract() != 0.0)
        };
        found = found.or(seen.iter().find(is_twin).map(|&(_, known)| [known, text]));
        seen.push((number, text));
        (seen.len() <= FEW_SPELLINGS).then_some(())?;
    }
    found
        .filter(|_| 2 * seen.len() <= rows.len())
        .map(|both| both.map(String::from))
}

impl<'a> Reader<'a> {
    fn is_word(&self, text: &str) -> bool {
        !self.cells.is_missing(text) && !is_number(text)
    }

    fn find_numeric_fields(&mut self) {
        let Sample { records, width, .. } = self.sample;
        let regular: Vec<_> = (records.iter().filter(|r| r.fields.len() == *width)).collect();
        let last_filled = |record: &&Record| record.fields.iter().rposition(|f| !f.is_empty());
        let used = regular.iter().filter_map(last_filled).max().unwrap_or(0) + 1;
        // The later rows, since the earlier ones may be titles.
        let later = &regular[regular.len() / 2..];
        let is_numeric = |field| {
            let cells = later.iter().map(|record| record.field(field));
            let present = cells.filter(|cell| !self.cells.is_missing(cell));
            let votes = present.map(|cell| if is_number(cell) { 1 } else { -1 });
            votes.reduce(|a, b| a + b).is_some_and(|lead| lead >= 0)
        };
        self.numeric = (0..used).map(is_numeric).collect();
    }

    /// Whether a record has the table's width, give or take a trailing delimiter.
    fn fits(&self, record: &Record) -> bool {
        let mut extra = record.fields.iter().skip(self.sample.width);
        record.fields.len() >= self.numeric.len() && extra.all(String::is_empty)
    }

    fn numeric_cells(&self, record: &'a Record) -> impl Iterator<Item = &'a str> + Clone {
        let fields = (0..self.numeric.len()).filter(|&field| self.numeric[field]);
        fields.map(|field| record.field(field))
    }

    /// The index of the header, or of the first row where there is none.
    fn first_record(&self) -> usize {
        let records = &self.sample.records;
        let first = records.iter().position(|r| self.fits(r)).unwrap_or(0);
        if self.options.header == Some(false) {
            return first;
        }
        // A spreadsheet pads its titles to the table's width, but they fill fewer cells than names.
        let mut most_filled = 0;
        for (index, record) in records.iter().enumerate().skip(first) {
            let mut cells = self.numeric_cells(record);
            let is_names = cells.clone().any(|c| self.is_word(c)) && !cells.any(is_number);
            let filled = record.filled();
            if self.fits(record) && filled + 1 >= self.numeric.len() && filled > most_filled {
                let is_complete = filled >= self.numeric.len() || record.field(0).is_empty();
                match (is_names, is_complete) {
                    (true, true) => return index,
                    (false, true) => break,
                    (_, false) => {}
                }
            }
            most_filled = most_filled.max(if self.fits(record) { filled } else { 0 });
        }
        first
    }

    fn header(&mut self, above: &[Record], table: &'a [Record]) -> Result<Option<&'a Record>> {
        let (first, rest) = (&table[0], &table[1..]);
        let is_label = |field: usize| {
            let text = first.field(field);
            self.is_word(text) && rest.iter().all(|row| row.field(field) != text)
        };
        let has_new_word = (0..first.fields.len()).any(is_label);
        let is_names = match self.numeric.contains(&true) {
            true => self.numeric_cells(first).any(|cell| self.is_word(cell)),
            false => has_new_word,
        };
        // NumPy writes its header as a comment. Words between spaces are more likely a sentence.
        let commented = self.sample.comment.as_ref().filter(|comment| {
            let may_be_names = self.sample.delimiter != ALIGNED || self.options.header.is_some();
            may_be_names && !is_names && above.is_empty() && self.fits(comment)
        });
        match self.options.header {
            Some(true) => return Ok(commented.or(Some(first))),
            Some(false) => return Ok(None),
            None if commented.is_some() => return Ok(commented),
            None => {}
        }
        let (yes, no) = (HEADER.switched(true), HEADER.switched(false));
        if is_names && self.numeric_cells(first).any(is_number) {
            let doubt = "is read as the header, though it holds numbers; if it is a row";
            self.warn(first.line, &format!("{doubt}, add {no}"));
        } else if !is_names && self.counts_from_zero(first) && self.has_fractions(rest) {
            let doubt = "0, 1, ... could be the names of the columns or a row of data";
            return Err(self.error(first.line, &format!("{doubt}; add {yes} or {no}")));
        } else if !is_names
            && (has_new_word || self.is_years(first) || self.counts_from_zero(first))
            && above.is_empty()
        {
            let doubt = "is read as a row of data; if it names the columns";
            self.warn(first.line, &format!("{doubt}, add {yes}"));
        }
        Ok(is_names.then_some(first))
    }

    /// That is how pandas names the columns of an array.
    fn counts_from_zero(&self, first: &'a Record) -> bool {
        let names = || self.numeric_cells(first).filter(|name| !name.is_empty());
        names().count() >= 3 && names().enumerate().all(|(j, name)| name == j.to_string())
    }

    fn has_fractions(&self, rows: &'a [Record]) -> bool {
        let has_fraction = |row| self.numeric_cells(row).take(2).any(|c| c.contains('.'));
        rows.iter().any(has_fraction)
    }

    fn is_years(&self, first: &'a Record) -> bool {
        let mut names = self.numeric_cells(first);
        let is_year = |name: &str| name.parse().is_ok_and(|y: u32| (1900..2100).contains(&y));
        names.clone().count() >= 3 && names.all(is_year)
    }

    /// Lines above the table are passed over aloud, and only where they cannot be part of it.
    fn account_for(&mut self, above: &[Record], first: &Record, has_header: bool) -> Result<()> {
        let Some(title) = above.iter().find(|r| !r.field(0).starts_with("sep=")) else {
            return Ok(());
        };
        let line = self.text.line + first.line;
        if !has_header {
            let remedy = match (title.fields.len(), self.sample.delimiter) {
                (1, b',') if self.sample.width == 2 => {
                    format!("; for decimal commas, add {}", DECIMAL.to(","))
                }
                _ => format!(", and {} to name its columns", NAMES.to("A,B,...")),
            };
            let fault = format!(
                "there {} {}, but line {line} has {}; if the table starts there, add {}{remedy}",
                if title.fields.len() == 1 { "is" } else { "are" },
                count(title.fields.len(), "field"),
                first.fields.len(),
                SKIP.to(line - 1),
            );
            return Err(self.error(title.line, &fault));
        }
        let start = title.fields.iter().find(|field| !field.is_empty());
        let note = format!(
            "({}) is skipped, with anything else above the header on line {line}",
            quote(start.map_or("", String::as_str))
        );
        self.warn(title.line, &note);
        Ok(())
    }

    fn notation(&mut self, rows: &[Record]) -> Notation {
        self.options.notation.unwrap_or_else(|| {
            let digits = Digits::new(rows, self.numeric.len(), self.sample.delimiter, &self.cells);
            let (notation, doubt) = digits.notation(self.options.learnt_notation);
            let doubt = doubt.map(|doubt| format!("{}: {doubt}", self.text.file));
            self.warnings.extend(doubt.map(Warning::input));
            notation
        })
    }

    /// R's `write.table` starts each row with its name, and gives those no heading.
    fn header_without_row_names(&mut self) -> Option<Record> {
        let (first, rows) = self.sample.records.split_first()?;
        let is_short = first.fields.len() + 1 == self.numeric.len()
            && first.fields.iter().all(|name| self.is_word(name))
            && self.options.header != Some(false);
        let is_row = |row| self.fits(row) && !self.numeric_cells(row).any(|c| self.is_word(c));
        if !is_short || !rows.first().is_some_and(is_row) {
            return None;
        }
        let is_quoted = |record: &Record| self.text.head()[record.bytes.start] == b'"';
        let is_quoted = is_quoted(first) && is_quoted(&rows[0]);
        let mut names = HashSet::new();
        let is_name = |name: &str| self.is_word(name) || name.parse::<u64>().is_ok();
        let are_names =
            (rows.iter().map(|row| row.field(0))).all(|n| is_name(n) && names.insert(n));
        if !are_names || !is_quoted && (first.fields.len() == 1 || !self.numeric.contains(&true)) {
            return None;
        }
        if !is_quoted {
            let note = "has one name too few, so the first field of each row is taken for its name";
            self.warn(first.line, note);
        }
        Some(Record {
            fields: [&[ROW_NAMES.to_owned()], &first.fields[..]].concat(),
            line: first.line,
            bytes: first.bytes.clone(),
        })
    }

    /// Whether a record holds units or more names: only words, which the rows below never repeat,
    /// above two or more columns of numbers or of labels that do repeat.
    fn is_second_header(&self, record: &Record, below: &[Record]) -> bool {
        const FEWEST_NUMBERS: usize = 5;
        let mut proofs = 0;
        for (field, &is_numeric) in self.numeric.iter().enumerate() {
            let cell = record.field(field);
            let others = || below.iter().map(|row| row.field(field));
            if cell.is_empty() {
                continue;
            }
            let is_amount = Notation::any_reads(Amount::of(cell).digits);
            if is_amount || !self.is_word(cell) || others().any(|other| other == cell) {
                return false;
            }
            proofs += usize::from(match is_numeric {
                true => below.len() >= FEWEST_NUMBERS,
                false => {
                    // A poll has the same heading, such as `Response`, below many questions.
                    let is_echoed = record.fields.iter().filter(|other| *other == cell).count() > 1;
                    let labels = others().collect::<HashSet<_>>().len();
                    labels * if is_echoed { 2 } else { 5 } <= below.len()
                }
            });
        }
        proofs >= 2 && self.fits(record)
    }

    fn columns(&self, header: Option<&Record>, rows: &[Record]) -> Result<Vec<(usize, String)>> {
        let Some(header) = header else {
            let width = self.options.names.as_ref().map_or(0, Vec::len);
            let width = width.min(self.sample.width).max(self.numeric.len());
            return Ok((0..width).map(|j| (j, (j + 1).to_string())).collect());
        };
        for field in self.text.head()[header.bytes.clone()].split(|&b| b == self.sample.delimiter) {
            text_of(field).map_err(|fault| self.error(header.line, &fault))?;
        }
        let is_used = |&field: &usize| {
            (rows.iter().chain([header])).any(|record| !record.field(field).is_empty())
        };
        let fields = (0..header.fields.len()).filter(is_used).enumerate();
        let named = fields.map(|(column, field)| match header.field(field) {
            "" if header.fields.contains(&(column + 1).to_string()) => (field, "unnamed".into()),
            "" => (field, (column + 1).to_string()),
            name => {
                let unquoted = name.strip_prefix('\'').and_then(|n| n.strip_suffix('\''));
                (field, unquoted.unwrap_or(name).to_owned())
            }
        });
        Ok(named.collect())
    }

    fn warn(&mut self, line: usize, note: &str) {
        let message = format!("{}: line {} {note}", self.text.file, self.text.line + line);
        self.warnings.push(Warning::input(message));
    }

    fn error(&self, line: usize, fault: &str) -> Error {
        let line = self.text.line + line;
        Error::Data(format!("{}, line {line}: {fault}", self.text.file))
    }
}
