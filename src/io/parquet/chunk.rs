//! The cells of one column of one row group.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::RowGroupReader;
use parquet::record::Field;
use parquet::schema::types::ColumnDescriptor;

use crate::base::limits;
use crate::base::wording::quote;
use crate::table::{CellReader, Reading, Words, text_of};

/// How a column is read.
pub struct Decoder<'a> {
    pub leaf: usize,
    /// The cells in a row, which are several for a list.
    pub width: usize,
    /// Whether its numbers are the codes of categories.
    pub is_categories: bool,
    pub reading: Reading,
    pub cells: &'a CellReader,
}

impl Decoder<'_> {
    /// The cells in row order, with NaN for a null.
    pub fn decode(&self, group: &dyn RowGroupReader, words: &mut Words) -> ParquetResult<Vec<f64>> {
        let (place, cells) = (group.metadata().column(self.leaf), self.cells);
        let start = (place.dictionary_page_offset()).unwrap_or(place.data_page_offset());
        let rows = usize::try_from(group.metadata().num_rows());
        let (Ok(rows), 0.., 0..) = (rows, start, place.compressed_size()) else {
            return Err(ParquetError::General("its index is damaged".into()));
        };
        let descriptor = place.column_descr();
        let not_text = || {
            let (name, limit) = (quote(descriptor.name()), limits::CELL_BYTES);
            let fault = format!(
                "column {name} holds neither numbers nor text within the limit of {limit} bytes"
            );
            ParquetError::General(fault)
        };
        // The slack is for a dictionary with entries that no row uses.
        let most_bytes = (rows * self.width + 64).saturating_mul(limits::CELL_BYTES);
        if place.uncompressed_size().unsigned_abs() > most_bytes as u64 {
            return Err(not_text());
        }
        let reading = self.reading.of_declared_text();
        let mut text = |text: &str| cells.read(text, reading, |word| words.cell(word));
        let mut bytes = |bytes: &[u8]| match descriptor.converted_type() {
            ConvertedType::DECIMAL => Ok(cells.number(decimal(big_endian(bytes), descriptor))),
            _ => (text_of(bytes).map(&mut text)).map_err(|_| not_text()),
        };
        let mut integer = |value: i128| match as_time(value as i64, descriptor) {
            Some(time) => bytes(time.as_bytes()),
            // An identifier must keep all of its digits.
            None if !self.reading.allows_numbers() && value.abs() > 1 << 53 => {
                bytes(value.to_string().as_bytes())
            }
            None if self.is_categories && self.reading == Reading::Inferred => {
                bytes(value.to_string().as_bytes())
            }
            None => Ok(cells.number(decimal(value as f64, descriptor))),
        };
        let is_unsigned = matches!(
            descriptor.converted_type(),
            ConvertedType::UINT_32 | ConvertedType::UINT_64
        );
        let (singles, halves) = (cells.for_floats(4), cells.for_floats(2));
        let shape = Shape {
            descriptor,
            rows,
            width: self.width,
        };
        match group.get_column_reader(self.leaf)? {
            ColumnReader::DoubleColumnReader(r) => shape.cells(r, |&v| match self.is_categories {
                true => bytes(v.to_string().as_bytes()),
                false => Ok(cells.number(v)),
            }),
            ColumnReader::FloatColumnReader(r) => shape.cells(r, |&v| Ok(singles.number(v.into()))),
            ColumnReader::Int32ColumnReader(r) => shape.cells(r, |&v| match is_unsigned {
                true => integer((v as u32).into()),
                false => integer(v.into()),
            }),
            ColumnReader::Int64ColumnReader(r) => shape.cells(r, |&v| match is_unsigned {
                true => integer((v as u64).into()),
                false => integer(v.into()),
            }),
            ColumnReader::BoolColumnReader(r) => {
                shape.cells(r, |&v| bytes(if v { b"true" } else { b"false" }))
            }
            ColumnReader::Int96ColumnReader(r) => shape.cells(r, |v| {
                bytes(Field::TimestampMillis(v.to_millis()).to_string().as_bytes())
            }),
            ColumnReader::ByteArrayColumnReader(r) => shape.cells(r, |v| bytes(v.data())),
            ColumnReader::FixedLenByteArrayColumnReader(r) => {
                shape.cells(r, |v| match descriptor.logical_type_ref() {
                    Some(LogicalType::Float16) => Ok(halves.number(half_float(v.data()))),
                    _ if descriptor.converted_type() == ConvertedType::DECIMAL => bytes(v.data()),
                    _ => bytes(
                        format!("0x{:02x?}", v.data())
                            .replace(['[', ']', ',', ' '], "")
                            .as_bytes(),
                    ),
                })
            }
        }
    }
}

/// The cells that a chunk should give.
struct Shape<'a> {
    descriptor: &'a ColumnDescriptor,
    rows: usize,
    width: usize,
}

impl Shape<'_> {
    fn cells<T: DataType>(
        &self,
        reader: ColumnReaderImpl<T>,
        mut cell: impl FnMut(&T::T) -> ParquetResult<f64>,
    ) -> ParquetResult<Vec<f64>> {
        let (mut cells, lost) = (Vec::new(), || {
            ParquetError::General("a column has lost rows".into())
        });
        each_row(reader, self.descriptor, self.width, |row| {
            match row {
                _ if cells.len() >= self.rows * self.width => return Err(lost()),
                [None] => cells.extend(std::iter::repeat_n(f64::NAN, self.width)),
                _ if row.len() == self.width => {
                    for value in row {
                        cells.push(value.map_or(Ok(f64::NAN), &mut cell)?);
                    }
                }
                _ => {
                    let name = quote(&self.descriptor.path().parts()[0]);
                    let fault =
                        format!("the lists of column {name} differ in length; leave it out");
                    return Err(ParquetError::General(fault));
                }
            }
            Ok(true)
        })?;
        (cells.len() == self.rows * self.width)
            .then_some(cells)
            .ok_or_else(lost)
    }
}

/// Hands over the values of each row until `take` says no more. A null or empty list is one `None`.
pub fn each_row<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    descriptor: &ColumnDescriptor,
    width: usize,
    mut take: impl FnMut(&[Option<&T::T>]) -> ParquetResult<bool>,
) -> ParquetResult<()> {
    let (mut depths, mut repeats, mut values) = (Vec::new(), Vec::new(), Vec::new());
    let (batch, full_depth) = ((1usize << 13).div_ceil(width), descriptor.max_def_level());
    loop {
        depths.clear();
        repeats.clear();
        values.clear();
        let (rows, _, levels) =
            reader.read_records(batch, Some(&mut depths), Some(&mut repeats), &mut values)?;
        if rows == 0 {
            return Ok(());
        }
        let (mut present, mut row) = (values.iter(), Vec::new());
        for level in 0..levels {
            let is_null = depths.get(level).is_some_and(|&depth| depth < full_depth);
            row.push(if is_null { None } else { present.next() });
            if repeats.get(level + 1).is_none_or(|&repeat| repeat == 0) {
                if !take(&row)? {
                    return Ok(());
                }
                row.clear();
            }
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
