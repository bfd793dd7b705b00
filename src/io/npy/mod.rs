//! NumPy's `.npy`. Floats are used where they lie; other types are converted.

mod write;

use ndarray::{Array2, ShapeBuilder};
use ndarray_npy::npy::header::Header;
use rayon::prelude::*;

pub use self::write::write;
use super::input::Input;
use crate::base::limits;
use crate::base::wording::quote;
use crate::table::{
    CellReader, Mapped, Matrix, Names, Source, check_cells, check_columns, grow, numbered,
};
use crate::{Error, Result};

/// The type of an array's elements.
#[derive(Clone, Copy)]
pub struct Element {
    kind: u8,
    size: usize,
    big_endian: bool,
}

impl Element {
    pub fn parse(descriptor: &str) -> Option<Self> {
        let &[order, kind, size] = descriptor.as_bytes() else {
            return None;
        };
        let is_known = matches!(
            (kind, size),
            (b'f', b'2' | b'4' | b'8') | (b'i' | b'u', b'1' | b'2' | b'4' | b'8') | (b'b', b'1')
        );
        is_known.then(|| Self {
            kind,
            size: usize::from(size - b'0'),
            big_endian: order == b'>' || order == b'=' && cfg!(target_endian = "big"),
        })
    }

    /// Whether float32 holds every value of the type.
    pub fn is_single(self) -> bool {
        self.size <= if self.kind == b'f' { 4 } else { 2 }
    }

    /// The size of the float that a value has been rounded to.
    pub fn float_bytes(self) -> usize {
        if self.kind == b'f' { self.size } else { 8 }
    }

    pub fn all(self, bytes: &[u8]) -> impl Iterator<Item = f64> {
        (bytes.chunks_exact(self.size)).map(move |bytes| self.read(bytes))
    }

    fn read(self, bytes: &[u8]) -> f64 {
        let push = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = match self.big_endian {
            true => bytes.iter().fold(0, push),
            false => bytes.iter().rev().fold(0, push),
        };
        let unused = 64 - 8 * self.size;
        match (self.kind, self.size) {
            (b'f', 2) => half::f16::from_bits(bits as u16).into(),
            (b'f', 4) => f32::from_bits(bits as u32).into(),
            (b'f', _) => f64::from_bits(bits),
            (b'i', _) => ((bits << unused) as i64 >> unused) as f64,
            _ => bits as f64,
        }
    }
}

/// The header, and its length.
pub fn read_header(bytes: &[u8]) -> Result<(Header, usize), String> {
    // The header's parser allocates whatever length is claimed, and recurses on brackets.
    let claimed = match bytes.get(6..12) {
        Some(&[1, _, low, high, ..]) => u16::from_le_bytes([low, high]).into(),
        Some(&[_, _, a, b, c, d]) => u32::from_le_bytes([a, b, c, d]) as usize,
        _ => 0,
    };
    if claimed > limits::NPY_HEADER_BYTES {
        let limit = limits::NPY_HEADER_BYTES;
        return Err(format!(
            "it claims {claimed} bytes, and the limit is {limit}"
        ));
    }
    let text = bytes.iter().skip(10).take(claimed);
    if text.filter(|byte| b"([{".contains(byte)).count() > 4 {
        return Err("it describes records, and not a plain array of numbers".into());
    }
    let mut rest = bytes;
    let header = Header::from_reader(&mut rest).map_err(|_| "it is damaged or cut short")?;
    Ok((header, bytes.len() - rest.len()))
}

pub fn open(file: &str, input: Input, reader: CellReader) -> Result<Source> {
    let error = |fault: String| Error::Data(format!("{file}: {fault}"));
    let (header, start) = read_header(&input.start)
        .map_err(|fault| error(format!("the .npy header cannot be used: {fault}")))?;
    let descriptor = header.type_descriptor.as_string();
    let element = descriptor.and_then(|d| Element::parse(d)).ok_or_else(|| {
        error(format!(
            "the array's type is {}; save it as float32 or float64",
            quote(descriptor.map_or("a record", String::as_str))
        ))
    })?;
    let (rows, columns) = match header.shape[..] {
        [rows] => (rows, 1),
        [rows, columns] => (rows, columns),
        ref shape => {
            let found = shape.len();
            return Err(error(format!("the array has {found} dimensions, not 2")));
        }
    };
    check_columns(file, columns)?;
    let claimed = rows as u128 * columns as u128 * element.size as u128;
    if !input.is_mappable() {
        check_cells(file, rows as u128, columns)?;
    }
    let length = u64::try_from(claimed + start as u128).ok();
    let bytes = input.whole(length).map_err(Error::io(file))?;
    let data = bytes.slice(start.min(bytes.len())..);
    if claimed != data.len() as u128 {
        return Err(error(format!(
            "the header claims {rows} x {columns} numbers, which is {claimed} bytes, but {} \
                 follow; the file is damaged or cut short",
            data.len()
        )));
    }
    if claimed == 0 {
        return Err(error("the array is empty".into()));
    }
    let mapped = Mapped {
        data,
        shape: (rows, columns),
        by_columns: header.layout.is_fortran(),
        is_single: element.size == 4,
    };
    let is_float = element.kind == b'f';
    let is_native =
        is_float && element.size > 2 && element.big_endian == cfg!(target_endian = "big");
    let matrix = if is_native && !reader.has_sentinels() && mapped.view().is_some() {
        Matrix::Mapped(mapped)
    } else {
        check_cells(file, rows as u128, columns)?;
        let reader = reader.for_floats(element.float_bytes());
        let mut cells = Vec::new();
        grow(&mut cells, rows * columns, file)?;
        let stored = mapped.data.par_chunks_exact(element.size);
        (cells.par_iter_mut().zip(stored))
            .for_each(|(cell, b)| *cell = reader.number(element.read(b)));
        let array = Array2::from_shape_vec(mapped.shape.set_f(mapped.by_columns), cells);
        Matrix::Owned(array.map_err(|fault| error(fault.to_string()))?)
    };
    Ok(Source::new(
        Names::new(file, numbered(columns)),
        reader,
        matrix,
    ))
}
