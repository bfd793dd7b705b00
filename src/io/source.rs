//! Opening a file of any format: first its column names, then the columns that are wanted.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use bytes::Bytes;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::cell::{CellReader, Reading, tidy};
use super::delimited::{Chunks, Delimited};
use super::libsvm::{self, Libsvm};
use super::names::Names;
use super::notation::Notation;
use super::npy::Npy;
use super::table::{Matrix, Table, Wanted};
use super::{Format, ReadOptions};
use crate::base::limits;
use crate::base::wording::{count, quote};
use crate::{Error, Result};

pub type Stream = Box<dyn Read + Send>;

/// What each format provides.
pub trait Reader {
    fn names(&self) -> Vec<String>;

    /// The column that the format itself marks as the target.
    fn target(&self) -> Option<usize> {
        None
    }

    /// Adds those of these columns that the format leaves out when they are all zeros.
    fn expect(&mut self, _names: &[&str]) {}

    /// The columns come back unnamed.
    fn read(self: Box<Self>, wanted: &[Wanted]) -> Result<Table>;
}

/// An open file whose rows are yet to be read.
pub struct Source {
    pub file: String,
    pub names: Names,
    reader: Box<dyn Reader>,
}

/// What to call a path in messages.
pub fn display_name(path: &Path) -> String {
    match path == Path::new("-") {
        true => "standard input".into(),
        false => path.display().to_string(),
    }
}

impl Source {
    /// With `keep_empty_rows`, a row of bare delimiters is a row of missing values and not a gap.
    pub fn open(path: &Path, options: &ReadOptions, keep_empty_rows: bool) -> Result<Self> {
        let file = display_name(path);
        let input = Input::open(path).map_err(Error::io(&file))?;
        let binary = binary_format(&input.magic, &file)?;
        let format = options.format.or(binary);
        let cells = CellReader::new(
            options.notation().unwrap_or(Notation::PLAIN),
            &options.missing_markers,
        );
        let reader: Box<dyn Reader> = match format {
            Some(Format::Npy) => Box::new(Npy::open(
                &file,
                input.whole().map_err(Error::io(&file))?,
                &cells,
            )?),
            #[cfg(feature = "parquet")]
            Some(Format::Parquet) => {
                let bytes = input.whole().map_err(Error::io(&file))?;
                Box::new(super::parquet::Parquet::open(&file, bytes, cells)?)
            }
            #[cfg(not(feature = "parquet"))]
            Some(Format::Parquet) => {
                return Err(Error::Data(format!(
                    "{file}: this gradfit was built without its `parquet` feature"
                )));
            }
            Some(Format::Libsvm | Format::Delimited) | None => {
                let text = Chunks::open(&file, decode(input.stream, options)?, options.skip)?;
                if format.map_or_else(|| libsvm::recognises(text.head()), |f| f == Format::Libsvm) {
                    Box::new(Libsvm::open(text, cells)?)
                } else {
                    Box::new(Delimited::open(text, options, keep_empty_rows)?)
                }
            }
        };
        let mut names = reader.names();
        if let Some(given) = &options.names {
            if given.len() != names.len() {
                let (given, found) = (count(given.len(), "name"), count(names.len(), "column"));
                let fault = format!("--names gives {given}, but {file} has {found}");
                return Err(Error::Options(fault));
            }
            names = given.iter().map(|name| tidy(name).into()).collect();
        }
        Ok(Self {
            names: Names::new(&file, names),
            file,
            reader,
        })
    }

    /// The column that the format itself marks as the target.
    pub fn target(&self) -> Option<usize> {
        self.reader.target()
    }

    /// Adds those of these columns that the format leaves out when they are all zeros.
    pub fn expect(&mut self, names: &[&str]) {
        self.reader.expect(names);
        let mut all = self.names.all().to_vec();
        all.extend(self.reader.names().into_iter().skip(all.len()));
        self.names = Names::new(&self.file, all);
    }

    pub fn read(self, wanted: &[Wanted]) -> Result<Table> {
        let mut table = self.reader.read(wanted)?;
        if table.rows() == 0 {
            return Err(Error::Data(format!("{}: there are no rows", self.file)));
        }
        for (column, &(position, reading)) in table.columns.iter_mut().zip(wanted) {
            column.name = self.names.all()[position].clone();
            if let (Matrix::Owned(cells), Reading::Numbers) = (&mut table.matrix, reading) {
                column.read_truth_values(cells.column_mut(column.at));
            }
        }
        Ok(table)
    }
}

pub fn check_columns(file: &str, columns: usize) -> Result<()> {
    if columns <= limits::COLUMNS {
        return Ok(());
    }
    Err(Error::Limit(format!(
        "{file}: there are {columns} columns, and the limit is {}",
        limits::COLUMNS
    )))
}

/// The bytes of a file or a pipe, with gzip undone.
struct Input {
    stream: Stream,
    magic: Vec<u8>,
    /// Where the bytes are exactly those of a file on disk.
    mappable: Option<File>,
}

impl Input {
    fn open(path: &Path) -> io::Result<Self> {
        let input = if path == Path::new("-") {
            Self::peek(Box::new(io::stdin()), None)?
        } else {
            let file = File::open(path)?;
            let mappable = file.metadata()?.is_file().then(|| file.try_clone());
            Self::peek(Box::new(file), mappable.transpose()?)?
        };
        match input.magic.starts_with(&[0x1f, 0x8b]) {
            true => Self::peek(Box::new(MultiGzDecoder::new(input.stream)), None),
            false => Ok(input),
        }
    }

    fn peek(mut stream: Stream, mappable: Option<File>) -> io::Result<Self> {
        let mut magic = Vec::new();
        stream.by_ref().take(8).read_to_end(&mut magic)?;
        Ok(Self {
            stream: Box::new(Cursor::new(magic.clone()).chain(stream)),
            magic,
            mappable,
        })
    }

    fn whole(mut self) -> io::Result<Bytes> {
        if let Some(file) = &self.mappable {
            // SAFETY: the map is only read. That no other program rewrites the file during a fit
            // cannot be enforced, and is a documented condition.
            return unsafe { memmap2::Mmap::map(file) }.map(Bytes::from_owner);
        }
        let mut bytes = Vec::new();
        self.stream.read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }
}

fn binary_format(magic: &[u8], file: &str) -> Result<Option<Format>> {
    let (what, remedy) = match magic {
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => return Ok(Some(Format::Npy)),
        // A header such as `PAR1,PAR2` is text.
        [b'P', b'A', b'R', b'1', next, ..] if !b",;\t |_".contains(next) => {
            return Ok(Some(Format::Parquet));
        }
        [b'P', b'K', 3, 4, ..] => (
            "a zip archive, such as an .xlsx or .npz file",
            "save the table as CSV, or unpack it",
        ),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => ("an Excel workbook", "save the table as CSV"),
        [b'B', b'Z', b'h', b'1'..=b'9', ..]
        | [0xfd, b'7', b'z', ..]
        | [0x28, 0xb5, 0x2f, 0xfd, ..] => (
            "compressed, but not by gzip",
            "unpack it, or pipe it in and name the file -",
        ),
        _ => return Ok(None),
    };
    Err(Error::Data(format!("{file}: this is {what}; {remedy}")))
}

fn decode(stream: Stream, options: &ReadOptions) -> Result<Stream> {
    let find = |label: &String| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::Options(format!(
                "no encoding is called {}; try utf-8, utf-16le, windows-1252 or shift_jis",
                quote(label)
            ))
        })
    };
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(options.encoding.as_ref().map(find).transpose()?)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(stream);
    Ok(Box::new(decoded))
}
