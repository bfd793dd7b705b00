//! Tables of text, with commas, semicolons, tabs, bars or aligned spaces between their fields.

mod chunks;
mod cursor;
mod decimal;
mod layout;
mod marks;
mod rows;
mod sample;
mod write;

use std::collections::HashSet;

use rayon::prelude::*;

pub use self::chunks::{Chunk, Chunks, Stream};
pub use self::cursor::{ALIGNED, Cursor};
use self::layout::Layout;
use self::rows::RowParser;
pub use self::write::{spreadsheet_safe, write};
use super::options::ReadOptions;
use crate::base::limits;
use crate::base::settings::CATEGORICAL;
use crate::base::wording::{count, quote};
use crate::table::{
    CellReader, ColumnView, Declared, Lines, Names, Reader, Reading, Source, Table, Wanted, Words,
    check_cells, grow, truth_value,
};
use crate::{Error, Result, Warning};

/// What is known of a text besides its bytes.
#[derive(Default)]
pub struct Origin {
    /// Gives the text again. A pipe cannot.
    pub reopen: Option<Box<dyn Fn() -> Result<Chunks> + Send>>,
    /// For each field, whether it is declared to hold text.
    pub is_text: Vec<bool>,
}

struct Delimited {
    text: Chunks,
    layout: Layout,
    origin: Origin,
    keep_empty_rows: bool,
}

pub fn open(text: Chunks, options: &ReadOptions, origin: Origin) -> Result<Source> {
    let mut layout = Layout::infer(&text, options)?;
    let names = layout.columns.iter().map(|(_, name)| name.clone());
    let (names, cells) = (
        Names::new(&text.file, names.collect()),
        layout.cells.clone(),
    );
    let index = Vec::from_iter(layout.has_row_names.then_some(0));
    let warnings = std::mem::take(&mut layout.warnings);
    let delimited = Delimited {
        text,
        layout,
        origin,
        keep_empty_rows: options.keep_empty_rows,
    };
    let mut source = Source::new(names, cells, delimited);
    (source.index, source.warnings) = (index, warnings);
    Ok(source)
}

impl Reader for Delimited {
    /// Numbers among text keep their spelling, so that `3.10` is not `3.1`. To keep that of all
    /// numbers would be slow, so a column whose text starts late is read twice.
    fn read(mut self: Box<Self>, wanted: &[Wanted], _: &CellReader) -> Result<Table> {
        let flag =
            |flags: &[bool], column: usize| flags.get(self.layout.columns[column].0) == Some(&true);
        let is_text = Vec::from_iter(wanted.iter().map(|w| flag(&self.origin.is_text, w.0)));
        let mut spelt = wanted.to_vec();
        for ((column, reading), &is_text) in spelt.iter_mut().zip(&is_text) {
            if *reading == Reading::Inferred && (is_text || flag(&self.layout.has_words, *column)) {
                *reading = Reading::LABELS;
            }
        }
        let mut table = self.parse(&spelt)?;
        let is_late =
            |&slot: &usize| spelt[slot].1 == Reading::Inferred && is_mixed(table.column(slot));
        let late: Vec<usize> = (0..spelt.len()).filter(is_late).collect();
        if let Some(reopen) = self.origin.reopen.as_ref().filter(|_| !late.is_empty()) {
            late.iter()
                .for_each(|&slot| spelt[slot].1 = Reading::LABELS);
            drop(table);
            self.text = reopen()?;
            table = self.parse(&spelt)?;
        } else {
            for slot in late {
                let name = &self.layout.columns[spelt[slot].0].1;
                table.warnings.push(Warning::input(format!(
                    "the text in column {} starts too late for the numbers above it to keep their \
                     spelling; if 3.1 and 3.10 differ, add {}",
                    quote(name),
                    CATEGORICAL.listing(&[name])
                )));
            }
        }
        for &(column, _) in spelt
            .iter()
            .filter(|(_, reading)| *reading == Reading::Inferred)
        {
            let (field, name) = &self.layout.columns[column];
            if let Some(Some(both)) = self.layout.twins.get(*field) {
                let ([one, other], labels) = (
                    both.each_ref().map(|text| quote(text)),
                    CATEGORICAL.listing(&[name]),
                );
                table.warnings.push(Warning::input(format!(
                    "column {} is read as numbers, so {one} and {other} are the same; if they are \
                     labels, add {labels}",
                    quote(name)
                )));
            }
        }
        for (column, _) in table.columns.iter_mut().zip(is_text).filter(|(_, is)| *is) {
            column.declared = Declared::LooseLabels;
        }
        Ok(table)
    }
}

/// Whether a column has words beside numbers that are few enough to be labels.
fn is_mixed(column: ColumnView<'_>) -> bool {
    let mut seen = HashSet::new();
    let mut cells = (0..column.table.rows()).map(|row| column.cell(row).to_bits());
    column.words.iter().any(|word| truth_value(word).is_none())
        && cells.all(|bits| !seen.insert(bits) || seen.len() <= limits::NUMERIC_LEVELS)
}

impl Delimited {
    fn parse(&mut self, wanted: &[Wanted]) -> Result<Table> {
        self.text.consume(self.layout.body);
        let parser = RowParser::new(&self.layout, wanted, self.keep_empty_rows);
        let delimiter = Some(self.layout.delimiter);
        let mut rows = Rows {
            file: self.text.file.clone(),
            words: vec![Words::default(); wanted.len()],
            ..Rows::default()
        };
        let mut batch = self.text.batch(delimiter)?;
        while !batch.is_empty() {
            let (next, appended) = rayon::join(
                || self.text.batch(delimiter),
                || rows.append(&parser, &batch),
            );
            appended?;
            batch = next?;
        }
        let (file, mut warnings) = (&rows.file, Vec::new());
        let mut warn = |message| warnings.push(Warning::input(message));
        if let Some(first) = rows.comment_lines.first() {
            let lines = count(rows.comment_lines.len(), "comment line");
            warn(format!("{file}: skipped {lines}, from line {first} on"));
        } else if let ([_], Some((_, line))) = (&self.layout.columns[..], rows.lines.jumps.get(1)) {
            warn(format!(
                "{file}: blank lines are skipped, the first just above line {line}; write NA for \
                 a missing value"
            ));
        }
        Ok(Table {
            lines: rows.lines,
            warnings,
            ..Table::of_rows(rows.count, rows.cells, rows.words)?
        })
    }
}

/// The rows so far.
#[derive(Default)]
struct Rows {
    file: String,
    count: usize,
    cells: Vec<f64>,
    words: Vec<Words>,
    lines: Lines,
    comment_lines: Vec<usize>,
}

impl Rows {
    fn append(&mut self, parser: &RowParser<'_>, batch: &[Chunk]) -> Result<()> {
        let width = self.words.len();
        let rooms: Vec<usize> = batch.iter().map(|c| parser.room(c) * width).collect();
        let mut start = self.cells.len();
        check_cells(&self.file, self.count as u128, width)?;
        grow(&mut self.cells, rooms.iter().sum(), &self.file)?;

        let mut free = &mut self.cells[start..];
        let parts: Vec<_> = (rooms.iter().filter_map(|&room| free.split_off_mut(..room))).collect();
        let jobs = batch.par_iter().zip(parts);
        let results: Vec<_> = jobs
            .map(|(chunk, part)| parser.parse(chunk, part))
            .collect();

        for (result, room) in results.into_iter().zip(rooms) {
            let parsed = result.map_err(|(line, fault)| {
                Error::Data(format!("{}, line {line}: {fault}", self.file))
            })?;
            let (home, length) = (self.count * width, parsed.rows * width);
            if home != start {
                self.cells.copy_within(start..start + length, home);
            }
            for (slot, words) in parsed.words {
                let cells = self.cells[home..home + length].iter_mut();
                self.words[slot].absorb(words, cells.skip(slot).step_by(width));
            }
            for (row, line) in parsed.lines.jumps {
                self.lines.record(self.count + row, line);
            }
            self.comment_lines.extend(parsed.comment_lines);
            self.count += parsed.rows;
            start += room;
        }
        self.cells.truncate(self.count * width);
        Ok(())
    }
}
