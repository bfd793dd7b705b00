//! LIBSVM text: a label, then `index:value` for each feature that is not zero.

use std::ops::Range;

use rayon::prelude::*;

use super::delimited::{ALIGNED, Chunk, Chunks, Cursor};
use crate::base::limits;
use crate::base::wording::quote;
use crate::table::{CellReader, Lines, Names, Reader, Source, SparseCells, Table, Wanted};
use crate::{Error, Result, SparseRows};

/// Column 0 is the label, and the features follow in the order of their indices.
struct Libsvm {
    cells: SparseCells,
    lines: Lines,
    /// They start at 0 or 1: files of both kinds exist.
    indices: Range<usize>,
    has_plus_sign: bool,
}

/// Some adjacent rows.
#[derive(Default)]
struct Part {
    lines: Vec<usize>,
    labels: Vec<f64>,
    lengths: Vec<u32>,
    indices: Vec<u32>,
    values: Vec<f64>,
    has_plus_sign: bool,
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
        let (mut cursor, mut entries) = (Cursor::new(&chunk.text, ALIGNED), Vec::new());
        while cursor.peek().is_some() {
            let line = chunk.first_line + cursor.line;
            part.push(cursor.rest_of_line(), (file, line), &mut entries)?;
        }
        Ok(part)
    }

    /// `entries` is room for the row's.
    fn push(
        &mut self,
        text: &[u8],
        (file, line): (&str, usize),
        entries: &mut Vec<(u32, f64)>,
    ) -> Result<()> {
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
        entries.clear();
        for token in tokens {
            let fault = || Error::Data(at(format!("{} is not index:number", show(token))));
            let (index, value) = pair(token).ok_or_else(fault)?;
            if index > limits::FEATURES as u64 {
                return Err(Error::Limit(at(format!(
                    "the index in {} is past the limit of {} columns",
                    show(token),
                    limits::FEATURES
                ))));
            }
            entries.push((index as u32, value));
        }
        entries.sort_by_key(|&(index, _)| index);
        if let Some(twice) = entries.windows(2).find(|two| two[0].0 == two[1].0) {
            let fault = format!("the index {} appears twice", twice[0].0);
            return Err(Error::Data(at(fault)));
        }
        self.lines.push(line);
        self.labels.push(label);
        self.lengths.push(entries.len() as u32);
        self.indices.extend(entries.iter().map(|entry| entry.0));
        self.values.extend(entries.iter().map(|entry| entry.1));
        Ok(())
    }

    fn append(&mut self, mut later: Self) {
        self.lines.append(&mut later.lines);
        self.labels.append(&mut later.labels);
        self.lengths.append(&mut later.lengths);
        self.indices.append(&mut later.indices);
        self.values.append(&mut later.values);
        self.has_plus_sign |= later.has_plus_sign;
    }
}

pub fn open(mut text: Chunks, reader: CellReader) -> Result<Source> {
    let mut all = Part::default();
    loop {
        let batch = text.batch(None)?;
        if batch.is_empty() {
            break;
        }
        let file = &text.file;
        for part in batch
            .par_iter()
            .map(|c| Part::parse(c, file))
            .collect::<Vec<_>>()
        {
            all.append(part?);
        }
    }
    let widen = |(low, high): (u32, u32), &j: &u32| (low.min(j), high.max(j + 1));
    let (first_index, end) = all.indices.iter().fold((1, 1), widen);
    all.indices.iter_mut().for_each(|j| *j -= first_index);
    let indices = first_index as usize..end as usize;
    let mut names = Names::new(&text.file, vec!["label".into()]);
    names.extend(indices.clone().map(|index| index.to_string()).collect());
    let (mut starts, mut lines) = (vec![0_u64], Lines::default());
    for (row, (&length, &line)) in all.lengths.iter().zip(&all.lines).enumerate() {
        starts.push(starts[row] + u64::from(length));
        lines.record(row, line);
    }
    let libsvm = Libsvm {
        cells: SparseCells {
            file: text.file,
            labels: Some(all.labels),
            rows: SparseRows::new(indices.len(), starts, all.indices, all.values)?,
        },
        lines,
        indices,
        has_plus_sign: all.has_plus_sign,
    };
    let mut source = Source::new(names, reader, libsvm);
    source.target = Some(0);
    Ok(source)
}

impl Reader for Libsvm {
    fn expect(&mut self, names: &[&str]) -> Vec<String> {
        let indices = names.iter().filter_map(|name| name.parse::<usize>().ok());
        let absent = indices.filter(|index| !self.indices.contains(index));
        absent.map(|index| index.to_string()).collect()
    }

    fn read(self: Box<Self>, wanted: &[Wanted], reader: &CellReader) -> Result<Table> {
        let mut table = self.cells.into_table(wanted, reader)?;
        for (column, &(position, _)) in table.columns.iter_mut().zip(wanted) {
            if position == 0 && self.has_plus_sign {
                column.spellings.push((1.0, "+1".into()));
            }
        }
        table.lines = self.lines;
        Ok(table)
    }
}
