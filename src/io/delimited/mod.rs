//! Tables of text, with commas, semicolons, tabs, bars or aligned spaces between their fields.

mod chunks;
mod cursor;
mod decimal;
mod layout;
mod rows;
mod sample;
mod write;

use rayon::prelude::*;

pub use self::chunks::{Chunk, Chunks, Stream};
pub use self::cursor::{ALIGNED, Cursor};
use self::layout::Layout;
use self::rows::RowParser;
pub use self::write::{spreadsheet_safe, write};
use super::options::ReadOptions;
use crate::base::wording::count;
use crate::table::{CellReader, Lines, Names, Reader, Source, Table, Wanted, Words, grow};
use crate::{Error, Result, Warning};

struct Delimited {
    text: Chunks,
    layout: Layout,
    keep_empty_rows: bool,
}

/// `expects_comma` settles a decimal mark that the text leaves in doubt.
pub fn open(mut text: Chunks, options: &ReadOptions, expects_comma: bool) -> Result<Source> {
    let layout = Layout::infer(&text, options, expects_comma)?;
    text.consume(layout.body);
    let names = layout.columns.iter().map(|(_, name)| name.clone());
    let (names, cells) = (
        Names::new(&text.file, names.collect()),
        layout.cells.clone(),
    );
    let delimited = Delimited {
        text,
        layout,
        keep_empty_rows: options.keep_empty_rows,
    };
    Ok(Source::new(names, cells, delimited))
}

impl Reader for Delimited {
    fn read(mut self: Box<Self>, wanted: &[Wanted], _: &CellReader) -> Result<Table> {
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
        let (file, mut warnings) = (&rows.file, self.layout.warnings);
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
