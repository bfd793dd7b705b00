//! Excel workbooks. A sheet has titles, gaps and totals as text does, so it is read as text.

use std::fmt::Write;
use std::io::{self, Cursor, Read};

use bytes::Bytes;
use calamine::{Data, Reader, SheetType, SheetVisible, Sheets, Xls, Xlsx};

use super::delimited::{self, Chunks, Origin};
use super::guard::guarded;
use super::input::Input;
use super::options::ReadOptions;
use crate::base::limits;
use crate::base::settings::SHEET;
use crate::base::wording::{quote, quote_all};
use crate::table::{Notation, Source, check_columns};
use crate::{Error, Result, Warning};

const FORMAT: &str = "Excel";
/// Any workbook may unpack to so much.
const SMALL_BYTES: u64 = 64 << 20;

type Workbook = Sheets<Cursor<Bytes>>;
/// A row and a column, both from 0, and what stands there.
type Cell = ((u32, u32), Data);

pub fn open(file: &str, input: Input, options: &ReadOptions) -> Result<Source> {
    let bytes = input.whole(None).map_err(Error::io(file))?;
    let most =
        (limits::WORKBOOK_RATIO * bytes.len() as u64).clamp(SMALL_BYTES, limits::UNPACKED_BYTES);
    let mut workbook = if bytes.starts_with(b"PK") {
        check_archive(file, &bytes, most)?;
        Sheets::Xlsx(guarded(file, FORMAT, || Xlsx::new(Cursor::new(bytes)))?)
    } else {
        Sheets::Xls(guarded(file, FORMAT, || Xls::new(Cursor::new(bytes)))?)
    };
    let (sheet, doubt) = choose_sheet(file, &workbook, options.sheet.as_deref())?;
    let cells = guarded(file, FORMAT, || filled_cells(&mut workbook, &sheet, most))?;
    drop(workbook);

    // In a sheet of nothing but text, as some exports are, the types say no more than a CSV's.
    let has_types = cells.iter().any(|(_, value)| !is_text(value));
    let notation = options.notation.unwrap_or(Notation::PLAIN);
    let options = ReadOptions {
        delimiter: Some(b'\t'),
        notation: options.notation.or(has_types.then_some(notation)),
        ..options.clone()
    };
    let title = match (&doubt, &options.sheet) {
        (None, None) => file.to_owned(),
        (None, Some(_)) => format!("{file}, sheet {}", quote(&sheet)),
        // An error would hide the warning.
        (Some(_), _) => format!("{file}, sheet {} ({SHEET} chooses another)", quote(&sheet)),
    };
    let (text, mut is_text) = as_text(&title, cells, notation.decimal)?;
    is_text.retain(|_| has_types);
    let skip = options.skip;
    let reopen = move || Chunks::open(&title, Box::new(Cursor::new(text.clone())), skip);
    let (text, reopen) = (reopen()?, Some(Box::new(reopen) as _));
    let mut source = delimited::open(text, &options, Origin { reopen, is_text })?;
    source.warnings.splice(..0, doubt);
    Ok(source)
}

/// Refuses a zip archive that is no workbook, or that unpacks to over `most` bytes.
fn check_archive(file: &str, bytes: &Bytes, most: u64) -> Result<()> {
    let archive = zip::ZipArchive::new(Cursor::new(bytes.clone()));
    let is_workbook = |archive: &zip::ZipArchive<_>| {
        let mut names = (0..archive.len()).filter_map(|index| archive.name_for_index(index)?.ok());
        names.any(|name| name.to_lowercase().ends_with("workbook.xml"))
    };
    let Some(mut archive) = archive.ok().filter(is_workbook) else {
        return Err(Error::Data(format!(
            "{file}: this is a zip archive, but no whole .xlsx workbook; unpack it, or save the \
             table as .xlsx or CSV"
        )));
    };
    // An archive can understate its sizes, so the parts are also measured.
    let mut unpacked = archive.decompressed_size().unwrap_or(0);
    if unpacked <= most.into() {
        unpacked = guarded(file, FORMAT, || -> io::Result<u128> {
            let mut total = 0;
            for index in 0..archive.len() {
                let mut part = archive.by_index(index)?.take(most + 1 - total);
                total += io::copy(&mut part, &mut io::sink())?;
            }
            Ok(total.into())
        })?;
    }
    if unpacked <= most.into() {
        return Ok(());
    }
    Err(Error::Limit(format!(
        "{file}: the workbook unpacks past the limit of {} MiB for a file of its size; save the \
         sheet as CSV",
        most >> 20
    )))
}

/// The sheet that is asked for, or else the first that can be seen, and a warning if it has rivals.
fn choose_sheet(
    file: &str,
    workbook: &Workbook,
    asked: Option<&str>,
) -> Result<(String, Option<Warning>)> {
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| {
        sheet.typ == SheetType::WorkSheet
            && (asked.is_some() || sheet.visible == SheetVisible::Visible)
    });
    let names: Vec<&str> = sheets.map(|sheet| sheet.name.as_str()).collect();
    if let Some(asked) = asked {
        let named = names
            .iter()
            .find(|name| name.to_lowercase() == asked.to_lowercase());
        let numbered = || names.get(asked.parse::<usize>().ok()?.checked_sub(1)?);
        let found = named.or_else(numbered).map(|name| (name.to_string(), None));
        return found.ok_or_else(|| {
            let (asked, names) = (quote(asked), quote_all(&names));
            Error::Data(format!(
                "{file}: there is no sheet {asked}; the sheets are {names}"
            ))
        });
    }
    let Some((first, others)) = names.split_first() else {
        return Err(Error::Data(format!("{file}: the workbook shows no sheet")));
    };
    let doubt = (!others.is_empty()).then(|| {
        let (first, others) = (quote(first), quote_all(others));
        Warning::input(format!(
            "{file}: the sheet {first} is read, and not {others}; {SHEET} chooses"
        ))
    });
    Ok((first.to_string(), doubt))
}

fn filled_cells(
    workbook: &mut Workbook,
    sheet: &str,
    most_text: u64,
) -> Result<Vec<Cell>, calamine::Error> {
    let mut cells = Vec::new();
    if let Sheets::Xlsx(workbook) = workbook {
        // A range would store the empty cells too, however far apart the filled ones lie.
        let mut reader = workbook.worksheet_cells_reader(sheet)?;
        // Many cells can share one long string.
        let mut text_bytes = 0;
        while let Some(cell) = reader.next_cell()? {
            let value = Data::from(cell.get_value().clone());
            text_bytes += if let Data::String(text) = &value {
                text.len() as u64
            } else {
                0
            };
            if text_bytes > most_text {
                return Err("its text is past the limit for a workbook of its size".into());
            }
            cells.extend(is_filled(&value).then_some((cell.get_position(), value)));
        }
    } else {
        let range = workbook.worksheet_range(sheet)?;
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, value) in range.used_cells().filter(|(.., value)| is_filled(value)) {
            cells.push(((top + row as u32, left + column as u32), value.clone()));
        }
    }
    cells.sort_by_key(|(place, _)| *place);
    cells.dedup_by_key(|(place, _)| *place);
    Ok(cells)
}

fn is_text(value: &Data) -> bool {
    matches!(value, Data::String(_) | Data::Error(_))
}

fn is_filled(value: &Data) -> bool {
    !matches!(value, Data::Empty) && *value != ""
}

/// One line for each row of the sheet, so that messages give its own numbers, and for each field
/// whether it has no cell of a numeric type.
fn as_text(title: &str, cells: Vec<Cell>, mark: char) -> Result<(Bytes, Vec<bool>)> {
    let columns = || cells.iter().map(|((_, column), _)| *column as usize);
    let (Some(left), Some(right), Some(((last, _), _))) =
        (columns().min(), columns().max(), cells.last())
    else {
        return Err(Error::Data(format!(
            "{title}: the sheet is empty; {SHEET} chooses another"
        )));
    };
    let (rows, width) = (u64::from(*last) + 1, right + 1 - left);
    check_columns(title, width)?;
    if rows * width as u64 > limits::SHEET_CELLS {
        return Err(Error::Limit(format!(
            "{title}: the cells span {rows} rows x {width} columns, past the limit of {}; delete \
             any stray ones",
            limits::SHEET_CELLS
        )));
    }
    let (mut text, mut all_text) = (String::new(), vec![true; width]);
    let mut cells = cells.into_iter().peekable();
    for row in 0..rows {
        for (field, all_text) in all_text.iter_mut().enumerate() {
            let is_here = |((r, c), _): &Cell| (u64::from(*r), *c as usize) == (row, left + field);
            match cells.next_if(is_here) {
                Some((_, value)) => {
                    *all_text &= is_text(&value);
                    write_cell(&mut text, value, mark);
                }
                // Alone on its line, an empty cell would be no row.
                None if width == 1 => text.push_str("\"\""),
                None => {}
            }
            text.push(if field + 1 < width { '\t' } else { '\n' });
        }
    }
    Ok((text.into(), all_text))
}

fn write_cell(text: &mut String, value: Data, mark: char) {
    let number = |x: f64| x.to_string().replace('.', mark.encode_utf8(&mut [0; 4]));
    _ = match value {
        Data::Float(x) => text.write_str(&number(x)),
        Data::DateTime(time) if time.is_duration() => text.write_str(&number(time.as_f64())),
        Data::DateTime(time) => match time.to_ymd_hms_milli() {
            (y, m, d, 0, 0, 0, _) => write!(text, "{y}-{m:02}-{d:02}"),
            (y, m, d, h, min, s, _) => write!(text, "{y}-{m:02}-{d:02} {h:02}:{min:02}:{s:02}"),
        },
        other => {
            let one_line = other
                .to_string()
                .replace("\r\n", " ")
                .replace(['\r', '\n'], " ");
            write!(text, "\"{}\"", one_line.replace('"', "\"\""))
        }
    };
}
