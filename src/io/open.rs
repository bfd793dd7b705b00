//! Opening a file of any format.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use bytes::Bytes;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::delimited::{self, Chunks, Stream};
use super::options::{Format, ReadOptions};
use super::{libsvm, npy};
use crate::base::settings::NAMES;
use crate::base::wording::{count, quote};
use crate::table::{CellReader, Names, Notation, Source, tidy};
use crate::{Error, Model, Result};

/// What to call a path in messages.
pub fn display_name(path: &Path) -> String {
    match path == Path::new("-") {
        true => "standard input".into(),
        false => path.display().to_string(),
    }
}

/// Opens a file and any target file. Rows for a `model` are read by the conventions it learnt.
pub fn open(path: &Path, options: &ReadOptions, model: Option<&Model>) -> Result<Source> {
    let (mut own, design) = (options.clone(), model.map(|model| &model.encoding));
    (own.missing_markers).extend(design.iter().flat_map(|d| d.missing_markers.clone()));
    own.keep_empty_rows |= options.target_file.is_some();
    let mut source = open_format(path, &own, design.is_some_and(|d| d.decimal_comma))?;
    if let Some(given) = &options.names {
        let (file, found) = (&source.names.file, source.names.all().len());
        if given.len() != found {
            let (given, found) = (count(given.len(), "name"), count(found, "column"));
            let fault = format!("{NAMES} gives {given}, but {file} has {found}");
            return Err(Error::Options(fault));
        }
        source.names = Names::new(file, given.iter().map(|name| tidy(name).into()).collect());
    }
    if let Some(path) = options.target_file.clone() {
        let options = ReadOptions {
            notation: options.notation,
            encoding: options.encoding.clone(),
            missing_markers: options.missing_markers.clone(),
            keep_empty_rows: true,
            ..ReadOptions::default()
        };
        source.targets = Some(Box::new(move || open_format(&path, &options, false)));
    }
    Ok(source)
}

fn open_format(path: &Path, options: &ReadOptions, expects_comma: bool) -> Result<Source> {
    let file = &display_name(path);
    let input = Input::open(path).map_err(Error::io(file))?;
    let format = options.format.or(binary_format(&input.magic, file)?);
    let notation = options.notation.unwrap_or(Notation::PLAIN);
    let cells = CellReader::new(notation, &options.missing_markers);
    match format {
        Some(Format::Npy) => npy::open(file, input.whole().map_err(Error::io(file))?, cells),
        #[cfg(feature = "parquet")]
        Some(Format::Parquet) => {
            super::parquet::open(file, input.whole().map_err(Error::io(file))?, cells)
        }
        #[cfg(not(feature = "parquet"))]
        Some(Format::Parquet) => Err(Error::Data(format!(
            "{file}: this gradfit was built without its `parquet` feature"
        ))),
        Some(Format::Libsvm | Format::Csv) | None => {
            let text = Chunks::open(file, decode(input.stream, options)?, options.skip)?;
            match format.map_or_else(|| libsvm::recognises(text.head()), |f| f == Format::Libsvm) {
                true => libsvm::open(text, cells),
                false => delimited::open(text, options, expects_comma),
            }
        }
    }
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
