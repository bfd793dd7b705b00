//! The `.npz` of `scipy.sparse.save_npz`: a zip archive of the matrix's arrays.

use std::io::{self, Cursor, Read};
use std::ops::Range;

use bytes::Bytes;
use zip::ZipArchive;

use super::guard::guarded;
use super::input::Input;
use super::npy::{Element, read_header};
use crate::base::limits;
use crate::base::wording::quote;
use crate::table::{CellReader, Names, Source, SparseCells, check_features, numbered};
use crate::{Error, Result, SparseRows, SparseValue};

/// No run of zeros packs tighter than this.
const MOST_RATIO: u64 = 1100;
/// It holds any header, and a whole number of elements.
const PIECE_BYTES: u64 = 1 << 16;

/// Whether the first member of a zip archive is an array.
pub fn recognises(start: &[u8]) -> bool {
    let Some(&[low, high]) = start.get(26..28) else {
        return false;
    };
    let name = start.get(30..30 + usize::from(u16::from_le_bytes([low, high])));
    name.is_some_and(|name| name.ends_with(b".npy"))
}

struct Archive<'a> {
    file: &'a str,
    members: ZipArchive<Cursor<Bytes>>,
    most_bytes: u64,
}

pub fn open(file: &str, input: Input, reader: CellReader) -> Result<Source> {
    let bytes = input.whole(None).map_err(Error::io(file))?;
    let mut archive = Archive {
        file,
        most_bytes: (MOST_RATIO * bytes.len() as u64).min(limits::NPZ_ARRAY_BYTES),
        members: guarded(file, ".npz", || ZipArchive::new(Cursor::new(bytes)))?,
    };
    if archive.members.index_for_name("format.npy").is_none() {
        return Err(archive.fault(
            "this holds NumPy arrays, but no matrix from scipy.sparse.save_npz; save a dense \
             array as .npy",
        ));
    }
    let &[rows, columns] = &archive.indices("shape")?[..] else {
        return Err(archive.fault("the matrix does not have 2 dimensions"));
    };
    let shape = [rows, columns].map(|size| usize::try_from(size).unwrap_or(usize::MAX));
    check_features(file, shape[1])?;
    let (element, _) = archive.element("data")?;
    let matrix = match element.is_single() {
        true => archive.matrix(shape, |value| value as f32),
        false => archive.matrix(shape, |value| value),
    };
    let cells = SparseCells {
        file: file.into(),
        labels: None,
        rows: matrix?,
    };
    let names = Names::new(file, numbered(shape[1]));
    Ok(Source::new(
        names,
        reader.for_floats(element.float_bytes()),
        cells,
    ))
}

impl Archive<'_> {
    fn fault(&self, fault: &str) -> Error {
        Error::Data(format!("{}: {fault}", self.file))
    }

    fn matrix<V: SparseValue>(
        &mut self,
        [rows, columns]: [usize; 2],
        convert: fn(f64) -> V,
    ) -> Result<SparseRows<'static>> {
        let (values, mut format) = (self.numbers("data", convert)?, Vec::new());
        let (_, start) = self.header("format")?;
        self.read("format", start..start + PIECE_BYTES, |piece| {
            format.extend(piece)
        })?;
        // It may be saved as bytes, or in UTF-32.
        format.retain(|&byte| byte != 0);
        let matrix = match &format[..] {
            b"csr" => {
                let (starts, indices) = (self.indices("indptr")?, self.places("indices")?);
                SparseRows::new(columns, starts, indices, values)
            }
            b"csc" => {
                let (starts, indices) = (self.indices("indptr")?, self.places("indices")?);
                SparseRows::from_columns(rows, &starts, &indices, &values)
            }
            b"coo" if self.members.index_for_name("coords.npy").is_some() => {
                let both = self.places("coords")?;
                let (at_rows, at_columns) = both.split_at(both.len() / 2);
                SparseRows::from_triplets((rows, columns), at_rows, at_columns, &values)
            }
            b"coo" => {
                let (at_rows, at_columns) = (self.places("row")?, self.places("col")?);
                SparseRows::from_triplets((rows, columns), &at_rows, &at_columns, &values)
            }
            other => {
                let format = quote(&String::from_utf8_lossy(other));
                return Err(self.fault(&format!("the matrix is {format}; save its tocsr()")));
            }
        };
        match matrix.map_err(|fault| self.fault(&fault.to_string()))? {
            matrix if matrix.shape() == (rows, columns) => Ok(matrix),
            _ => Err(self.fault("the matrix's arrays do not have its shape")),
        }
    }

    fn indices(&mut self, name: &str) -> Result<Vec<i64>> {
        self.numbers(name, |index| index as i64)
    }

    /// No matrix within the limits has an index that these cannot hold.
    fn places(&mut self, name: &str) -> Result<Vec<i32>> {
        self.numbers(name, |index| index as i32)
    }

    fn numbers<T>(&mut self, name: &str, convert: fn(f64) -> T) -> Result<Vec<T>> {
        let ((element, start), mut numbers) = (self.element(name)?, Vec::new());
        self.read(name, start..u64::MAX, |piece| {
            numbers.extend(element.all(piece).map(convert))
        })?;
        Ok(numbers)
    }

    fn element(&mut self, name: &str) -> Result<(Element, u64)> {
        let (descriptor, start) = self.header(name)?;
        let element = Element::parse(&descriptor).ok_or_else(|| {
            let kind = quote(&descriptor);
            self.fault(&format!(
                "the type of its {name} is {kind}; save it as float32 or float64"
            ))
        })?;
        Ok((element, start))
    }

    /// The description of a member's type, and where its elements start.
    fn header(&mut self, name: &str) -> Result<(String, u64)> {
        let mut bytes = Vec::new();
        self.read(name, 0..PIECE_BYTES, |piece| bytes.extend(piece))?;
        let (header, start) = read_header(&bytes).map_err(|fault| {
            self.fault(&format!("the header of its {name} is unusable: {fault}"))
        })?;
        let descriptor = header.type_descriptor.as_string().cloned();
        Ok((descriptor.unwrap_or_default(), start as u64))
    }

    /// Unpacks some of a member's bytes, a piece at a time.
    fn read(&mut self, name: &str, bytes: Range<u64>, mut take: impl FnMut(&[u8])) -> Result<()> {
        let (most, mut piece) = (self.most_bytes, Vec::new());
        guarded(self.file, ".npz", || -> io::Result<()> {
            let member = self.members.by_name(&format!("{name}.npy"))?;
            if member.size() > most {
                return Err(io::Error::other(format!(
                    "its {name} unpacks past the limit of {} MiB for a file of its size",
                    most >> 20
                )));
            }
            let mut rest = member.take(most.min(bytes.end));
            io::copy(&mut rest.by_ref().take(bytes.start), &mut io::sink())?;
            while rest.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)? > 0 {
                take(&piece);
                piece.clear();
            }
            Ok(())
        })
    }
}
