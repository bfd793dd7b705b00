//! Opening a file of any format.

use std::path::Path;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::delimited::{self, Chunks, Origin};
use super::input::Input;
use super::options::{Format, ReadOptions};
use super::{libsvm, npy, npz};
use crate::base::settings::{NAMES, SHEET};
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
    own.learnt_notation = design.map(|design| design.notation());
    let mut source = open_format(path, &own)?;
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
            learnt_notation: own.learnt_notation,
            encoding: options.encoding.clone(),
            missing_markers: own.missing_markers,
            keep_empty_rows: true,
            ..ReadOptions::default()
        };
        source.targets = Some(Box::new(move || open_format(&path, &options)));
    }
    Ok(source)
}

fn open_format(path: &Path, options: &ReadOptions) -> Result<Source> {
    let file = &display_name(path);
    let notation = options.notation.unwrap_or(Notation::PLAIN);
    let cells = CellReader::new(notation, &options.missing_markers);
    #[cfg(feature = "parquet")]
    if path.is_dir() {
        return super::parquet::open_folder(path, cells);
    }
    let input = Input::open(path).map_err(Error::io(file))?;
    let format = options
        .format
        .map_or_else(|| binary_format(&input.start, file), |f| Ok(Some(f)))?;
    if options.sheet.is_some() && format != Some(Format::Excel) {
        let fault = format!("{SHEET} is for Excel workbooks, and {file} is none");
        return Err(Error::Options(fault));
    }
    match format {
        Some(Format::Npy) => npy::open(file, input, cells),
        Some(Format::Npz) => npz::open(file, input, cells),
        #[cfg(feature = "parquet")]
        Some(Format::Parquet) => super::parquet::open(file, input, cells),
        #[cfg(feature = "excel")]
        Some(Format::Excel) => super::excel::open(file, input, options),
        #[cfg(feature = "stata")]
        Some(Format::Stata) => super::stata::open(file, input, encoding(options)?, cells),
        Some(Format::Libsvm | Format::Csv) | None => {
            let text = decode(file, input, options)?;
            if format.map_or_else(|| libsvm::recognises(text.head()), |f| f == Format::Libsvm) {
                return libsvm::open(text, cells);
            }
            let mut origin = Origin::default();
            if path != Path::new("-") && path.is_file() {
                let (path, file, options) = (path.to_owned(), file.clone(), options.clone());
                let input = move || Input::open(&path).map_err(Error::io(&path));
                origin.reopen = Some(Box::new(move || decode(&file, input()?, &options)));
            }
            delimited::open(text, options, origin)
        }
        #[cfg(not(all(feature = "excel", feature = "parquet", feature = "stata")))]
        Some(format) => Err(Error::Data(format!(
            "{file}: this gradfit was built without its `{}` feature",
            format!("{format:?}").to_lowercase()
        ))),
    }
}

fn binary_format(start: &[u8], file: &str) -> Result<Option<Format>> {
    Ok(Some(match start {
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Format::Npy,
        // A header such as `PAR1,PAR2` is text.
        [b'P', b'A', b'R', b'1', next, ..] if !b",;\t |_".contains(next) => Format::Parquet,
        [b'P', b'K', 3, 4, ..] if npz::recognises(start) => Format::Npz,
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Format::Excel,
        // Before version 13, a file starts with its release, its byte order and a 1.
        [102..=115, 0..=2, 1, ..] => Format::Stata,
        _ if start.starts_with(b"<stata_dta>") => Format::Stata,
        [b'B', b'Z', b'h', b'1'..=b'9', ..]
        | [0xfd, b'7', b'z', ..]
        | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            return Err(Error::Data(format!(
                "{file}: this is compressed, but not by gzip; unpack it, or pipe it in and name \
                 the file -"
            )));
        }
        _ => return Ok(None),
    }))
}

fn encoding(options: &ReadOptions) -> Result<Option<&'static Encoding>> {
    let find = |label: &String| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::Options(format!(
                "no encoding is called {}; try utf-8, utf-16le, windows-1252 or shift_jis",
                quote(label)
            ))
        })
    };
    options.encoding.as_ref().map(find).transpose()
}

fn decode(file: &str, input: Input, options: &ReadOptions) -> Result<Chunks> {
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(encoding(options)?)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input.stream);
    Chunks::open(file, Box::new(decoded), options.skip)
}
