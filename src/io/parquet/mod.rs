//! Parquet files whose columns are flat.

mod write;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::ColumnDescriptor;
use rayon::prelude::*;

pub use self::write::write;
use crate::base::limits;
use crate::base::settings::{FEATURES, IGNORE};
use crate::base::wording::quote;
use crate::table::{
    CellReader, Names, Reader, Reading, Source, Table, Wanted, Words, check_columns, grow, text_of,
    tidy,
};
use crate::{Error, Result};

struct Parquet {
    file: String,
    reader: SerializedFileReader<Bytes>,
    /// Each column's name and leaf. A nested column has no single leaf.
    columns: Vec<(String, Option<usize>)>,
}

static GUARDED_CALLS: AtomicUsize = AtomicUsize::new(0);

/// Whether a panic would become an error, so that a panic hook need not print it.
pub fn catches_panics() -> bool {
    GUARDED_CALLS.load(Ordering::SeqCst) > 0
}

/// The parquet crate panics on some damaged files.
fn guarded<T>(file: &str, work: impl FnOnce() -> ParquetResult<T>) -> Result<T> {
    GUARDED_CALLS.fetch_add(1, Ordering::SeqCst);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    GUARDED_CALLS.fetch_sub(1, Ordering::SeqCst);
    let cause = match outcome {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(cause)) => cause.to_string(),
        Err(_) => "it is damaged".into(),
    };
    let fault = format!("{file}: the Parquet file cannot be read: {cause}");
    Err(Error::Data(fault))
}

pub fn open(file: &str, bytes: Bytes, cells: CellReader) -> Result<Source> {
    let reader = guarded(file, || SerializedFileReader::new(bytes))?;
    let schema = reader.metadata().file_metadata().schema_descr();
    check_columns(file, schema.num_columns())?;
    let roots = schema.root_schema().get_fields();
    let mut columns: Vec<_> = (roots.iter().map(|r| (tidy(r.name()).into(), None))).collect();
    for (leaf, column) in schema.columns().iter().enumerate() {
        if column.path().parts().len() == 1 && column.max_rep_level() == 0 {
            columns[schema.get_column_root_idx(leaf)].1 = Some(leaf);
        }
    }
    // pandas stores the labels of its rows last, where they would be taken for the target.
    columns.retain(|(name, _): &(String, _)| !name.starts_with("__index_level_"));
    let names = Names::new(file, columns.iter().map(|(name, _)| name.clone()).collect());
    let parquet = Parquet {
        file: file.into(),
        reader,
        columns,
    };
    Ok(Source::new(names, cells, parquet))
}

impl Parquet {
    fn leaf(&self, column: usize) -> Result<usize> {
        let (name, leaf) = &self.columns[column];
        leaf.ok_or_else(|| {
            let (file, name) = (&self.file, quote(name));
            Error::Data(format!(
                "{file}: column {name} holds lists or records; leave it out with {IGNORE}"
            ))
        })
    }

    /// The cells of one column of one row group.
    fn chunk(&self, group: usize, job: &mut Job, cells: &CellReader) -> ParquetResult<Vec<f64>> {
        let group = self.reader.get_row_group(group)?;
        let place = group.metadata().column(job.leaf);
        let start = (place.dictionary_page_offset()).unwrap_or(place.data_page_offset());
        if start < 0 || place.compressed_size() < 0 {
            return Err(ParquetError::General("its index is damaged".into()));
        }
        let descriptor = place.column_descr();
        let (reading, words) = (job.reading, &mut job.words);
        let mut text = |text: &str| cells.read(text, reading, |word| words.cell(word));
        let mut bytes = |bytes: &[u8]| match descriptor.converted_type() {
            ConvertedType::DECIMAL => Ok(cells.number(decimal(big_endian(bytes), descriptor))),
            _ => (text_of(bytes).map(&mut text)).map_err(|_| {
                let name = quote(descriptor.name());
                ParquetError::General(format!(
                    "column {name} holds neither numbers nor short text"
                ))
            }),
        };
        let mut integer = |value: i128| match as_time(value as i64, descriptor) {
            Some(time) => bytes(time.as_bytes()),
            // An identifier must keep all of its digits.
            None if reading != Reading::Numbers && value.abs() > 1 << 53 => {
                bytes(value.to_string().as_bytes())
            }
            None => Ok(cells.number(decimal(value as f64, descriptor))),
        };
        let is_unsigned = matches!(
            descriptor.converted_type(),
            ConvertedType::UINT_32 | ConvertedType::UINT_64
        );
        let found = match group.get_column_reader(job.leaf)? {
            ColumnReader::DoubleColumnReader(r) => values(r, descriptor, |&v| Ok(cells.number(v))),
            ColumnReader::FloatColumnReader(r) => {
                values(r, descriptor, |&v| Ok(cells.number(v.into())))
            }
            ColumnReader::Int32ColumnReader(r) => values(r, descriptor, |&v| match is_unsigned {
                true => integer((v as u32).into()),
                false => integer(v.into()),
            }),
            ColumnReader::Int64ColumnReader(r) => values(r, descriptor, |&v| match is_unsigned {
                true => integer((v as u64).into()),
                false => integer(v.into()),
            }),
            ColumnReader::BoolColumnReader(r) => values(r, descriptor, |&v| {
                bytes(if v { b"true" } else { b"false" })
            }),
            ColumnReader::Int96ColumnReader(r) => values(r, descriptor, |v| {
                bytes(Field::TimestampMillis(v.to_millis()).to_string().as_bytes())
            }),
            ColumnReader::ByteArrayColumnReader(r) => values(r, descriptor, |v| bytes(v.data())),
            ColumnReader::FixedLenByteArrayColumnReader(r) => {
                values(r, descriptor, |v| match descriptor.logical_type_ref() {
                    Some(LogicalType::Float16) => Ok(cells.number(half_float(v.data()))),
                    _ if descriptor.converted_type() == ConvertedType::DECIMAL => bytes(v.data()),
                    _ => bytes(
                        format!("0x{:02x?}", v.data())
                            .replace(['[', ']', ',', ' '], "")
                            .as_bytes(),
                    ),
                })
            }
        }?;
        match found.len() as i64 == group.metadata().num_rows() {
            true => Ok(found),
            false => Err(ParquetError::General("a column has lost rows".into())),
        }
    }
}

/// A column that is being read.
struct Job {
    leaf: usize,
    reading: Reading,
    words: Words,
}

/// Every value of a column chunk, with NaN for a null.
fn values<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    descriptor: &ColumnDescriptor,
    mut cell: impl FnMut(&T::T) -> ParquetResult<f64>,
) -> ParquetResult<Vec<f64>> {
    let (mut cells, mut levels, mut values) = (Vec::new(), Vec::new(), Vec::new());
    loop {
        levels.clear();
        values.clear();
        let (rows, ..) = reader.read_records(1 << 13, Some(&mut levels), None, &mut values)?;
        if rows == 0 {
            return Ok(cells);
        }
        let mut present = values.iter();
        for row in 0..rows {
            let is_null = (levels.get(row)).is_some_and(|&l| l < descriptor.max_def_level());
            let value = if is_null { None } else { present.next() };
            cells.push(value.map_or(Ok(f64::NAN), &mut cell)?);
        }
    }
}

/// Times become text, to be refused or taken as labels like the dates of a CSV file.
fn as_time(value: i64, descriptor: &ColumnDescriptor) -> Option<String> {
    let micros = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => value.saturating_mul(1000),
        TimeUnit::MICROS => value,
        TimeUnit::NANOS => value / 1000,
    };
    let field = match (descriptor.logical_type_ref(), descriptor.converted_type()) {
        (Some(LogicalType::Timestamp(time)), _) => Field::TimestampMicros(micros(&time.unit)),
        (Some(LogicalType::Time(time)), _) => Field::TimeMicros(micros(&time.unit)),
        (_, ConvertedType::DATE) => Field::Date(value as i32),
        (_, ConvertedType::TIMESTAMP_MILLIS) => Field::TimestampMillis(value),
        (_, ConvertedType::TIMESTAMP_MICROS) => Field::TimestampMicros(value),
        _ => return None,
    };
    Some(field.to_string())
}

fn decimal(unscaled: f64, descriptor: &ColumnDescriptor) -> f64 {
    match descriptor.converted_type() {
        ConvertedType::DECIMAL => unscaled / 10f64.powi(descriptor.type_scale()),
        _ => unscaled,
    }
}

/// A two's complement integer of any length.
fn big_endian(bytes: &[u8]) -> f64 {
    let sign = bytes.first().map_or(0.0, |&byte| -f64::from(byte >> 7));
    (bytes.iter()).fold(sign, |sum, &byte| sum * 256.0 + f64::from(byte))
}

fn half_float(bytes: &[u8]) -> f64 {
    (bytes.try_into()).map_or(f64::NAN, |two| half::f16::from_le_bytes(two).into())
}

impl Reader for Parquet {
    fn read(self: Box<Self>, wanted: &[Wanted], reader: &CellReader) -> Result<Table> {
        // Columns are decoded a few at a time, so that a row group is never held twice.
        const COLUMNS_AT_ONCE: usize = 16;
        let (file, width) = (&self.file, wanted.len());
        let groups = self.reader.metadata().row_groups();
        let claimed: i128 = groups.iter().map(|g| i128::from(g.num_rows()).abs()).sum();
        if claimed * width as i128 > limits::PARQUET_CELLS.into() {
            return Err(Error::Limit(format!(
                "{file}: {claimed} rows x {width} columns are past the limit of {} cells; choose \
                 fewer columns with {FEATURES}, or use .npy, which is read in place",
                limits::PARQUET_CELLS
            )));
        }
        let job = |&(column, reading): &Wanted| {
            let (leaf, words) = (self.leaf(column)?, Words::default());
            Ok(Job {
                leaf,
                reading,
                words,
            })
        };
        let mut jobs = wanted.iter().map(job).collect::<Result<Vec<_>>>()?;
        let mut cells = Vec::new();
        for group in 0..groups.len() {
            let start = cells.len();
            for (batch, jobs) in jobs.chunks_mut(COLUMNS_AT_ONCE).enumerate() {
                let chunks = jobs
                    .par_iter_mut()
                    .map(|job| self.chunk(group, job, reader));
                let chunks: Vec<Vec<f64>> = guarded(file, || chunks.collect())?;
                if batch == 0 {
                    grow(&mut cells, chunks[0].len() * width, file)?;
                }
                let rows = cells[start..].par_chunks_mut(width).with_min_len(1 << 10);
                rows.enumerate().for_each(|(index, row)| {
                    let slots = row[batch * COLUMNS_AT_ONCE..].iter_mut();
                    slots.zip(&chunks).for_each(|(cell, c)| *cell = c[index]);
                });
            }
        }
        let words = jobs.into_iter().map(|job| job.words).collect();
        Table::of_rows(claimed as usize, cells, words)
    }
}
