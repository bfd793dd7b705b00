//! LIBSVM text: a label, then `index:value` for each feature that is not zero.

use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

use super::delimited::{ALIGNED, Chunk, Chunks, Cursor};
use crate::base::limits;
use crate::base::settings::FEATURES;
use crate::base::wording::quote;
use crate::table::{
    Blocks, CellReader, Cells, Column, Lines, Names, Reader, Source, Table, Wanted, Words, grow,
    rows_of,
};
use crate::{Error, Result};

/// Column 0 is the label, and the features follow in the order of their indices.
struct Libsvm {
    file: String,
    parts: Vec<Part>,
    /// They start at 0 or 1: files of both kinds exist.
    indices: Range<usize>,
    /// The number of indices outside that range which a model asks for.
    expected: usize,
}

/// The rows of one chunk.
#[derive(Default)]
struct Part {
    rows: Vec<Row>,
    entries: Vec<(u32, f64)>,
    has_plus_sign: bool,
}

struct Row {
    line: usize,
    label: f64,
    entries: Range<usize>,
}

fn tokens(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let data = &line[..memchr::memchr(b'#', line).unwrap_or(line.len())];
    let tokens = data.split(u8::is_ascii_whitespace);
    tokens.filter(|token| !token.is_empty() && !token.starts_with(b"qid:"))
}

fn pair(token: &[u8]) -> Option<(u64, f64)> {
    let (index, value) = token.split_at(token.iter().position(|&byte| byte == b':')?);
    let digit = |byte: u8| byte.is_ascii_digit().then(|| u64::from(byte - b'0'));
    let push = |sum: u64, &byte: &u8| Some(sum.saturating_mul(10).saturating_add(digit(byte)?));
    let number = index.iter().try_fold(0, push).filter(|_| !index.is_empty());
    number.zip(fast_float2::parse(&value[1..]).ok())
}

/// Whether the first line that has more than a label goes on with `index:value`.
pub fn recognises(head: &[u8]) -> bool {
    let mut cursor = Cursor::new(head, ALIGNED);
    while cursor.peek().is_some() && cursor.line < 100 {
        let mut tokens = tokens(cursor.rest_of_line());
        match (tokens.next(), tokens.next()) {
            (Some(first), _) if fast_float2::parse::<f64, _>(first).is_err() => {
                return pair(first).is_some();
            }
            (_, Some(second)) => return pair(second).is_some(),
            (_, None) => {}
        }
    }
    false
}

impl Part {
    fn parse(chunk: &Chunk, file: &str) -> Result<Self> {
        let mut part = Self::default();
        let mut cursor = Cursor::new(&chunk.text, ALIGNED);
        while cursor.peek().is_some() {
            let line = chunk.first_line + cursor.line;
            part.push(cursor.rest_of_line(), line, file)?;
        }
        Ok(part)
    }

    fn push(&mut self, text: &[u8], line: usize, file: &str) -> Result<()> {
        let show = |token| quote(&String::from_utf8_lossy(token));
        let at = |fault: String| format!("{file}, line {line}: {fault}");
        let mut tokens = tokens(text).peekable();
        if tokens.peek().is_none() {
            return Ok(());
        }
        let mut label = f64::NAN;
        if let Some(token) = tokens.next_if(|token| !token.contains(&b':')) {
            let fault = |_| Error::Data(at(format!("the label {} is not a number", show(token))));
            label = fast_float2::parse(token).map_err(fault)?;
            self.has_plus_sign |= token == b"+1";
        }
        let start = self.entries.len();
        for token in tokens {
            let fault = || Error::Data(at(format!("{} is not index:number", show(token))));
            let (index, value) = pair(token).ok_or_else(fault)?;
            if index > limits::COLUMNS as u64 {
                return Err(Error::Limit(at(format!(
                    "the index in {} is past the limit of {} columns",
                    show(token),
                    limits::COLUMNS
                ))));
            }
            self.entries.push((index as u32, value));
        }
        let entries = &mut self.entries[start..];
        entries.sort_by_key(|&(index, _)| index);
        if let Some(twice) = entries.windows(2).find(|two| two[0].0 == two[1].0) {
            let fault = format!("the index {} appears twice", twice[0].0);
            return Err(Error::Data(at(fault)));
        }
        let entries = start..self.entries.len();
        self.rows.push(Row {
            line,
            label,
            entries,
        });
        Ok(())
    }
}

pub fn open(mut text: Chunks, cells: CellReader) -> Result<Source> {
    let mut parts = Vec::new();
    loop {
        let batch = text.batch(None)?;
        if batch.is_empty() {
            break;
        }
        let file = &text.file;
        let parsed: Vec<_> = batch.par_iter().map(|c| Part::parse(c, file)).collect();
        parts.extend(parsed.into_iter().collect::<Result<Vec<_>>>()?);
    }
    let entries = parts.iter().flat_map(|part| &part.entries);
    let widen = |(low, high): (u32, u32), &(j, _): &(u32, f64)| (low.min(j), high.max(j + 1));
    let (first_index, end) = entries.fold((1, 1), widen);
    let indices = first_index as usize..end as usize;
    let mut names = Names::new(&text.file, vec!["label".into()]);
    names.extend(indices.clone().map(|index| index.to_string()).collect());
    let libsvm = Libsvm {
        file: text.file,
        parts,
        indices,
        expected: 0,
    };
    let mut source = Source::new(names, cells, libsvm);
    source.target = Some(0);
    Ok(source)
}

impl Reader for Libsvm {
    fn expect(&mut self, names: &[&str]) -> Vec<String> {
        let indices = names.iter().filter_map(|name| name.parse::<usize>().ok());
        let absent = indices.filter(|index| !self.indices.contains(index));
        let added: Vec<_> = absent.map(|index| index.to_string()).collect();
        self.expected += added.len();
        added
    }

    fn read(self: Box<Self>, wanted: &[Wanted], reader: &CellReader) -> Result<Table> {
        let all_rows = || self.parts.iter().flat_map(|part| &part.rows);
        let (rows, width) = (all_rows().count(), wanted.len());
        if rows as u64 * width as u64 > limits::LIBSVM_CELLS {
            return Err(Error::Limit(format!(
                "{}: {rows} rows x {width} columns are past the limit of {} cells, since zeros are \
                 stored too; choose fewer columns with {FEATURES}",
                self.file,
                limits::LIBSVM_CELLS
            )));
        }
        // A column that is wanted twice is stored once.
        let mut slots = vec![None; 1 + self.indices.len() + self.expected];
        let mut columns = Vec::new();
        for (slot, &(position, _)) in wanted.iter().enumerate() {
            let mut column = Column::at(*slots[position].get_or_insert(slot), Vec::new());
            if position == 0 && self.parts.iter().any(|part| part.has_plus_sign) {
                column.spellings.push((1.0, "+1".into()));
            }
            columns.push(column);
        }
        let mut cells = Vec::new();
        grow(&mut cells, rows * width, &self.file)?;
        let sparse =
            (self.parts.iter()).flat_map(|part| part.rows.iter().map(|row| (row, &part.entries)));
        let mut lines = Lines::default();
        for (index, (row, entries)) in sparse.enumerate() {
            lines.record(index, row.line);
            let features = entries[row.entries.clone()].iter();
            let features = features.map(|&(j, value)| (1 + j as usize - self.indices.start, value));
            for (position, value) in features.chain([(0, row.label)]) {
                if let Some(slot) = slots[position] {
                    cells[index * width + slot] = reader.number(value);
                }
            }
        }
        let table = Table::of_rows(rows, cells, vec![Words::default(); width])?;
        Ok(Table {
            columns,
            lines,
            ..table
        })
    }
}

/// Writes numbers whose last column is the label.
pub fn write(out: &mut dyn Write, blocks: Blocks<'_>) -> io::Result<()> {
    blocks(&mut |block| {
        for row in 0..rows_of(block) {
            let mut numbers = Vec::new();
            for cells in block {
                match cells {
                    Cells::F32(x) => numbers.extend(x.row(row).iter().map(f32::to_string)),
                    Cells::F64(x) => numbers.extend(x.row(row).iter().map(f64::to_string)),
                    Cells::Text(_) => return Err(io::Error::other("LIBSVM cannot hold text")),
                }
            }
            write!(out, "{}", numbers.pop().unwrap_or_default())?;
            for (index, number) in (1..).zip(numbers).filter(|(_, number)| number != "0") {
                write!(out, " {index}:{number}")?;
            }
            writeln!(out)?;
        }
        Ok(())
    })
}
