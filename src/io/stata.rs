//! Stata's `.dta`, with its value labels.

use std::collections::{BTreeMap, HashMap};
use std::io::Cursor;

use bytes::Bytes;
use dta::stata::dta::dta_error::Result as DtaResult;
use dta::stata::dta::dta_reader::DtaReader;
use dta::stata::dta::long_string_table::LongStringTable;
use dta::stata::dta::record_reader::RecordReader;
use dta::stata::dta::value::Value;
use dta::stata::dta::value_label::ValueLabelSet;
use dta::stata::dta::value_label_table::ValueLabelTable;
use dta::stata::dta::variable::Variable;
use dta::stata::dta::variable_type::VariableType;
use dta::stata::temporal::TemporalKind;
use encoding_rs::Encoding;

use super::guard::guarded;
use super::input::Input;
use crate::base::settings::{CATEGORICAL, MISSING_MARKERS};
use crate::base::wording::{list, quote};
use crate::table::{
    CellReader, Column, Declared, Matrix, Names, Reader, Reading, Source, Table, Wanted, Words,
    check_cells, check_columns, grow, text_of, tidy,
};
use crate::{Error, Result, Warning};

const FORMAT: &str = "Stata";

type Records = RecordReader<Cursor<Bytes>>;

struct Stata {
    file: String,
    records: Records,
    long_strings: LongStringTable,
    labels: ValueLabelTable,
}

pub fn open(
    file: &str,
    input: Input,
    encoding: Option<&'static Encoding>,
    cells: CellReader,
) -> Result<Source> {
    let bytes = input.whole(None).map_err(Error::io(file))?;
    let start = || {
        let reader = encoding.map_or(DtaReader::new(), |own| DtaReader::new().encoding(own));
        reader.from_reader(Cursor::new(bytes.clone())).read_header()
    };
    let header = guarded(file, FORMAT, start)?.header().clone();
    let (rows, columns) = (header.observation_count(), header.variable_count());
    check_columns(file, columns as usize)?;
    // Each cell takes a byte or more.
    if u128::from(rows) * u128::from(columns.max(1)) > bytes.len() as u128 {
        return Err(Error::Data(format!(
            "{file}: the header claims {rows} rows x {columns} columns, which {} bytes cannot \
             hold; the file is damaged or cut short",
            bytes.len()
        )));
    }
    // Long strings and labels follow the rows that refer to them.
    let stata = guarded(file, FORMAT, || -> DtaResult<_> {
        let records = || {
            let mut notes = start()?.read_schema()?;
            notes.skip_to_end()?;
            notes.into_record_reader()
        };
        let (mut long_strings, mut labels) =
            (LongStringTable::for_reading(), ValueLabelTable::new());
        let mut rows = records()?;
        rows.skip_to_end()?;
        let mut rest = rows.into_long_string_reader()?;
        rest.read_remaining_into(&mut long_strings)?;
        (rest.into_value_label_reader()?).read_remaining_into(&mut labels)?;
        Ok(Stata {
            file: file.into(),
            records: records()?,
            long_strings,
            labels,
        })
    })?;
    let variables = stata.records.schema().variables().iter();
    let names = Names::new(file, variables.map(|v| tidy(v.name()).into()).collect());
    Ok(Source::new(names, cells, stata))
}

impl Reader for Stata {
    fn read(mut self: Box<Self>, wanted: &[Wanted], reader: &CellReader) -> Result<Table> {
        let (file, width) = (self.file.clone(), wanted.len());
        let rows = self.records.header().observation_count() as usize;
        check_cells(&file, rows as u128, width)?;
        let (mut cells, mut words) = (Vec::new(), vec![Words::default(); width]);
        grow(&mut cells, rows * width, &file)?;
        guarded(&file, FORMAT, || {
            self.fill(&mut cells, &mut words, wanted, reader)
        })?;

        let mut table = Table::of_rows(rows, cells, words)?;
        for (slot, &(position, reading)) in wanted.iter().enumerate() {
            let variable = &self.records.schema().variables()[position];
            let note = match (
                variable.variable_type(),
                self.labels.get(variable.value_label_name()),
            ) {
                (VariableType::FixedString(_) | VariableType::LongString, _) => {
                    table.columns[slot].declared = Declared::Labels;
                    None
                }
                (_, Some(labels)) => label(&mut table, slot, variable, labels, reading, reader),
                (_, None) => note_time(&mut table.columns[slot], variable),
            };
            let note = note.filter(|_| reading == Reading::Inferred);
            let message = note.map(|note| format!("column {} {note}", quote(variable.name())));
            table.warnings.extend(message.map(Warning::input));
        }
        Ok(table)
    }
}

impl Stata {
    fn fill(
        &mut self,
        cells: &mut [f64],
        words: &mut [Words],
        wanted: &[Wanted],
        reader: &CellReader,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let (singles, encoding) = (reader.for_floats(4), self.records.encoding());
        for row in cells.chunks_exact_mut(wanted.len().max(1)) {
            let record = self.records.read_lazy_record()?.ok_or("it is cut short")?;
            for ((cell, words), &(position, reading)) in row.iter_mut().zip(&mut *words).zip(wanted)
            {
                let mut text = |text: &str| -> Result<f64, String> {
                    let text = text_of(text.as_bytes())?;
                    Ok(reader.read(text, reading.of_declared_text(), |word| words.cell(word)))
                };
                let number = |x: Option<f64>| x.map_or(f64::NAN, |x| reader.number(x));
                *cell = match record.value(position)? {
                    Value::Byte(x) => number(x.present().map(f64::from)),
                    Value::Int(x) => number(x.present().map(f64::from)),
                    Value::Long(x) => number(x.present().map(f64::from)),
                    Value::Float(x) => x.present().map_or(f64::NAN, |x| singles.number(x.into())),
                    Value::Double(x) => number(x.present()),
                    Value::String(found) => text(&found)?,
                    Value::LongStringRef(place) => match self.long_strings.get(&place) {
                        Some(long) => {
                            text(&long.data_str(encoding).ok_or("a string is not text")?)?
                        }
                        None => f64::NAN,
                    },
                };
            }
        }
        Ok(())
    }
}

/// Puts labels in place of codes. A column whose labels cover only some of its values, such as an
/// age with 99 for "Refused", stays numbers, and gets a note.
fn label(
    table: &mut Table,
    slot: usize,
    variable: &Variable,
    labels: &ValueLabelSet,
    reading: Reading,
    reader: &CellReader,
) -> Option<String> {
    let Matrix::Owned(cells) = &mut table.matrix else {
        return None;
    };
    let (mut cells, column) = (cells.column_mut(slot), &mut table.columns[slot]);
    let entries = labels.entries().iter();
    let mut known: BTreeMap<i32, String> = entries
        .map(|e| (e.value(), tidy(e.label()).into()))
        .collect();
    known.retain(|_, label| !label.is_empty());
    let label_of = |cell: f64| {
        known
            .get_key_value(&(cell as i32))
            .filter(|_| cell.fract() == 0.0)
    };
    let (mut used, mut has_unlabelled) = (BTreeMap::new(), false);
    for cell in cells.iter_mut().filter(|cell| !cell.is_nan()) {
        match label_of(*cell) {
            Some((_, label)) if reader.is_given_marker(label) => *cell = f64::NAN,
            Some((&code, label)) => _ = used.insert(code, label),
            None => has_unlabelled = true,
        }
    }
    if reading == Reading::Numbers || used.is_empty() {
        return None;
    }
    if reading == Reading::Inferred && has_unlabelled {
        return Some(format!(
            "is read as numbers, since only some have labels ({}); {MISSING_MARKERS} names those \
             that mean missing, and {} makes each a level",
            list(
                used.iter()
                    .map(|(code, label)| format!("{code} is {}", quote(label)))
            ),
            CATEGORICAL.listing(&[variable.name()])
        ));
    }
    let mut uses: HashMap<&String, usize> = HashMap::new();
    known
        .values()
        .for_each(|label| *uses.entry(label).or_default() += 1);
    let mut words = Words::default();
    // Codes that share a label stay apart.
    let word = |(code, label): (i32, &String)| match uses[label] {
        1 => (code, words.cell(label)),
        _ => (code, words.cell(&format!("{label} ({code})"))),
    };
    let cell_of: HashMap<i32, f64> = used.into_iter().map(word).collect();
    cells.mapv_inplace(|cell| label_of(cell).map_or(cell, |(code, _)| cell_of[code]));
    (column.words, column.declared) = (words.into_list(), Declared::OrderedLabels);
    None
}

/// Dates stay the numbers that Stata itself would fit.
fn note_time(column: &mut Column, variable: &Variable) -> Option<String> {
    let (unit, words) = match TemporalKind::from_format(variable.format())? {
        TemporalKind::Date => ("D", "days"),
        TemporalKind::DateTime | TemporalKind::DateTimeLeap => ("ms", "milliseconds"),
        TemporalKind::Week => ("weeks", "weeks"),
        TemporalKind::Month => ("months", "months"),
        TemporalKind::Quarter => ("quarters", "quarters"),
        TemporalKind::HalfYear => ("half years", "half years"),
        _ => return None,
    };
    column.unit = Some(format!("{unit} since 1960"));
    Some(format!("holds dates, which are read as {words} since 1960"))
}
