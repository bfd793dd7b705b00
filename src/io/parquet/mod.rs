//! Parquet, as one file or as a folder of parts.

mod chunk;
mod folder;
mod schema;
mod write;

use std::collections::HashMap;
use std::path::Path;

use parquet::errors::Result as ParquetResult;
use parquet::file::reader::FileReader;
use rayon::prelude::*;

use self::chunk::Decoder;
use self::schema::{Field, File, Kind};
pub use self::write::write;
use super::guard::guarded;
use super::input::Input;
use crate::base::wording::quote;
use crate::table::{
    CellReader, Declared, Names, Reader, Reading, Source, Table, Wanted, Words, check_cells,
    check_columns, grow, reserve, units,
};
use crate::{Error, Result, Warning};

const FORMAT: &str = "Parquet";

struct Parquet {
    title: String,
    parts: Vec<Part>,
    /// Each column's field, and its place in that field's block.
    columns: Vec<(usize, usize)>,
}

/// One file. Every part has its fields in the same order.
struct Part {
    title: String,
    file: File,
    fields: Vec<Field>,
    /// The values of the first fields, where the names of its folders hold them.
    partitions: Vec<String>,
}

pub fn open(file: &str, input: Input, cells: CellReader) -> Result<Source> {
    source(file, vec![Part::open(file, input, Vec::new())?], cells)
}

pub fn open_folder(path: &Path, cells: CellReader) -> Result<Source> {
    let (title, mut parts) = (path.display().to_string(), Vec::<Part>::new());
    let mut strays = Vec::new();
    for file in folder::parts(path, 0)? {
        let (name, input) = (file.display().to_string(), Input::open(&file));
        let input = input.map_err(Error::io(&file))?;
        if !input.start.starts_with(b"PAR1") && !name.ends_with(".parquet") {
            strays.push(name);
            continue;
        }
        let mut part = Part::open(&name, input, folder::partitions(path, &file))?;
        if let Some(first) = parts.first() {
            part.align_with(first)?;
        }
        parts.push(part);
    }
    if parts.is_empty() {
        let fault =
            format!("{title}: this is a folder, and it holds no Parquet files; name a file");
        return Err(Error::Data(fault));
    }
    let mut source = source(&title, parts, cells)?;
    let skipped = |name| Warning::input(format!("{name} is not Parquet, and is skipped"));
    source.warnings.extend(strays.into_iter().map(skipped));
    Ok(source)
}

fn source(title: &str, parts: Vec<Part>, cells: CellReader) -> Result<Source> {
    let fields = &parts[0].fields;
    check_columns(title, fields.iter().map(Field::width).sum())?;
    let (mut names, mut columns, mut index) =
        (Names::new(title, Vec::new()), Vec::new(), Vec::new());
    for (position, field) in fields.iter().enumerate() {
        let (name, block) = (&field.name, columns.len()..columns.len() + field.width());
        columns.extend((0..field.width()).map(|place| (position, place)));
        index.extend(block.clone().filter(|_| field.is_index));
        if let Kind::Block(width) = field.kind {
            names.extend((0..width).map(|place| format!("{name}[{place}]")).collect());
            names.blocks.push((name.clone(), block));
        } else {
            names.extend(vec![name.clone()]);
        }
    }
    let title = title.into();
    let mut source = Source::new(
        names,
        cells,
        Parquet {
            title,
            parts,
            columns,
        },
    );
    source.index = index;
    Ok(source)
}

impl Field {
    fn width(&self) -> usize {
        if let Kind::Block(width) = self.kind {
            width
        } else {
            1
        }
    }
}

impl Part {
    fn open(title: &str, input: Input, mut partitions: Vec<(String, String)>) -> Result<Self> {
        let bytes = input.whole(None).map_err(Error::io(title))?;
        let file = guarded(title, FORMAT, || File::new(bytes))?;
        check_columns(
            title,
            file.metadata().file_metadata().schema_descr().num_columns(),
        )?;
        let own = guarded(title, FORMAT, || schema::fields(&file))?;
        partitions.retain(|(name, _)| own.iter().all(|field| field.name != *name));
        let (names, partitions): (Vec<_>, _) = partitions.into_iter().unzip();
        let (leaf, kind, is_index) = (0, Kind::Plain, false);
        let fields = names.into_iter().map(|name| Field {
            name,
            leaf,
            kind,
            is_index,
        });
        Ok(Self {
            title: title.into(),
            file,
            fields: fields.chain(own).collect(),
            partitions,
        })
    }

    /// Puts the fields in the order of the first part's, or says how they differ.
    fn align_with(&mut self, first: &Self) -> Result<()> {
        let differs = |name: &str| {
            let (title, name, first) = (&self.title, quote(name), &first.title);
            Error::Data(format!(
                "{title}: column {name} is not as in {first}, so they are not one table"
            ))
        };
        let mut own: HashMap<&str, (usize, &Field)> = (self
            .fields
            .iter()
            .enumerate()
            .map(|(at, f)| (f.name.as_str(), (at, f))))
        .collect();
        let is_empty = self.rows() == 0;
        let namesake = |(position, field): (usize, &Field)| {
            let is_alike = |&(at, other): &(usize, &Field)| {
                let is_partition = at < self.partitions.len();
                let are_durations = matches!(
                    (field.kind, other.kind),
                    (Kind::Duration(_), Kind::Duration(_))
                );
                is_partition == (position < first.partitions.len())
                    && (!is_partition || at == position)
                    && (field.kind == other.kind || are_durations || is_empty)
            };
            let found = own.remove(field.name.as_str()).filter(is_alike);
            found
                .map(|(_, found)| found.clone())
                .ok_or_else(|| differs(&field.name))
        };
        let fields = first
            .fields
            .iter()
            .enumerate()
            .map(namesake)
            .collect::<Result<_>>()?;
        if let Some(extra) = own.keys().min() {
            return Err(differs(extra));
        }
        self.fields = fields;
        Ok(())
    }

    fn rows(&self) -> u128 {
        let groups = self.file.metadata().row_groups().iter();
        groups
            .map(|group| u128::from(group.num_rows().unsigned_abs()))
            .sum()
    }

    /// The cells of one field of one row group. `first` is the same field of the first part.
    fn chunk(
        &self,
        group: usize,
        job: &mut Job,
        first: &Field,
        cells: &CellReader,
    ) -> ParquetResult<Vec<f64>> {
        let (field, group) = (&self.fields[job.field], self.file.get_row_group(group)?);
        let rows = group.metadata().num_rows().unsigned_abs() as usize;
        if let Some(text) = self.partitions.get(job.field) {
            return Ok(vec![
                cells.read(
                    text,
                    job.reading.of_declared_text(),
                    |word| job.words.cell(word)
                );
                rows
            ]);
        }
        if field.kind == Kind::Nested {
            return Ok(vec![f64::NAN; rows]);
        }
        let decoder = Decoder {
            leaf: field.leaf,
            width: field.width(),
            is_categories: field.kind == Kind::Categories,
            reading: job.reading,
            cells,
        };
        let mut found = decoder.decode(&*group, &mut job.words)?;
        if let (Kind::Duration(own), Kind::Duration(usual)) = (field.kind, first.kind)
            && let Some(convert) = units::conversion(own, usual)
        {
            (found.iter_mut().filter(|x| !x.is_nan())).for_each(|x| *x = convert(*x));
        }
        Ok(found)
    }
}

/// A field that is being read.
struct Job {
    field: usize,
    reading: Reading,
    words: Words,
    /// Places in the field's block, each with the slot of the table that it fills.
    slots: Vec<(usize, usize)>,
}

impl Parquet {
    fn jobs(&self, wanted: &[Wanted]) -> Vec<Job> {
        let mut jobs: Vec<Job> = Vec::new();
        for (slot, &(column, reading)) in wanted.iter().enumerate() {
            let (field, place) = self.columns[column];
            match jobs.last_mut() {
                Some(job) if (job.field, job.reading) == (field, reading) => {
                    job.slots.push((place, slot))
                }
                _ => jobs.push(Job {
                    field,
                    reading,
                    words: Words::default(),
                    slots: vec![(place, slot)],
                }),
            }
        }
        jobs
    }
}

impl Reader for Parquet {
    fn read(self: Box<Self>, wanted: &[Wanted], reader: &CellReader) -> Result<Table> {
        // Columns are decoded a few at a time, so that a row group is never held twice.
        const FIELDS_AT_ONCE: usize = 16;
        let (title, width, first) = (&self.title, wanted.len(), &self.parts[0]);
        let (rows, mut jobs) = (self.parts.iter().map(Part::rows).sum(), self.jobs(wanted));
        check_cells(
            title,
            rows,
            jobs.iter().map(|job| first.fields[job.field].width()).sum(),
        )?;
        let mut cells = Vec::new();
        reserve(&mut cells, rows as usize * width, title)?;
        let groups = self
            .parts
            .iter()
            .flat_map(|p| (0..p.file.num_row_groups()).map(move |g| (p, g)));
        for (part, group) in groups {
            let start = cells.len();
            for (batch, jobs) in jobs.chunks_mut(FIELDS_AT_ONCE).enumerate() {
                let chunk =
                    |job: &mut Job| part.chunk(group, job, &first.fields[job.field], reader);
                let chunks = jobs.par_iter_mut().map(chunk);
                let chunks: Vec<Vec<f64>> =
                    guarded(&part.title, FORMAT, || chunks.collect::<ParquetResult<_>>())?;
                let widths = Vec::from_iter(jobs.iter().map(|job| part.fields[job.field].width()));
                if batch == 0 {
                    grow(&mut cells, chunks[0].len() / widths[0] * width, title)?;
                }
                let rows = cells[start..].par_chunks_mut(width).with_min_len(1 << 10);
                rows.enumerate().for_each(|(index, row)| {
                    for ((job, chunk), width) in jobs.iter().zip(&chunks).zip(&widths) {
                        for &(place, slot) in &job.slots {
                            row[slot] = chunk[index * width + place];
                        }
                    }
                });
            }
        }
        let words = jobs
            .iter()
            .flat_map(|job| job.slots.iter().map(|_| job.words.clone()));
        let mut table = Table::of_rows(rows as usize, cells, words.collect())?;
        for (column, &(position, reading)) in table.columns.iter_mut().zip(wanted) {
            let position = self.columns[position].0;
            match first.fields[position].kind {
                Kind::Text | Kind::Categories => column.declared = Declared::Labels,
                Kind::Nested => column.declared = Declared::Unusable("lists or records"),
                Kind::Duration(unit) => {
                    column.unit = Some(unit.into());
                    let name = quote(&first.fields[position].name);
                    let note = format!("column {name} holds durations, which are read in {unit}");
                    (table.warnings)
                        .extend((reading == Reading::Inferred).then(|| Warning::input(note)));
                }
                Kind::Plain | Kind::Block(_) => {}
            }
        }
        Ok(table)
    }
}
