//! Things in a table that read well, but are probably not data.

use super::text_columns::is_compact_date;
use crate::base::settings::IGNORE;
use crate::base::wording::quote;
use crate::table::{ColumnView, Table, Value};
use crate::{Error, Result, Warning, WarningKind};

/// Warns of a feature that runs 0, 1, 2, ... or 1, 2, 3, ... down the file, or that is the
/// unnamed index which pandas and R write.
pub fn row_counter(column: ColumnView<'_>) -> Option<Warning> {
    const FEWEST_ROWS: usize = 20;
    let (table, name) = (column.table, &column.name);
    let (rows, start) = (table.rows(), column.cell(0));
    // The first rows and the last are proof enough, and spare a pass over a mapped file.
    let mut probes = (1..rows.min(1000)).chain([rows - 1]);
    let counts = rows >= FEWEST_ROWS
        && (start == 0.0 || start == 1.0)
        && probes.all(|row| column.cell(row) == start + row as f64);
    let has_header = || {
        let mut others = table.columns.iter().map(|column| column.name.as_str());
        others.any(|name| name != "label" && name.parse::<usize>().is_err())
    };
    let doubt = match counts {
        true => "merely counts the rows; unless their order matters",
        false if name == "1" && has_header() => "has no name, like an index; unless it is data",
        false => return None,
    };
    let (ignore, name) = (IGNORE.listing(&[name]), quote(name));
    let message = format!("column {name} {doubt}, add {ignore}");
    Some(Warning::new(WarningKind::RowCounter, message))
}

/// Warns of numbers such as 20210301, between which a month's end is a leap of 70.
pub fn compact_dates(column: ColumnView<'_>) -> Option<Warning> {
    const ROWS: std::ops::RangeInclusive<usize> = 5..=1000;
    // Hours and minutes may follow, and then seconds.
    let is_date_or_time = |number: f64| {
        let is_time = |(unit, end): (f64, f64)| {
            number % unit < end && is_compact_date((number / unit).floor())
        };
        [(1.0, f64::MIN_POSITIVE), (1e4, 2360.0), (1e6, 235_960.0)]
            .into_iter()
            .any(is_time)
    };
    let cells = (0..column.table.rows().min(*ROWS.end())).map(|row| column.cell(row));
    let mut cells = cells.filter(|cell| !cell.is_nan());
    let example = cells
        .clone()
        .nth(ROWS.start() - 1)
        .filter(|_| cells.all(is_date_or_time))?;
    let (ignore, name) = (IGNORE.listing(&[&column.name]), quote(&column.name));
    Some(Warning::input(format!(
        "column {name} looks like dates, such as {example}, and is fitted as plain numbers; write \
         them as numbers of days, or add {ignore}"
    )))
}

/// Warns of a word that is the target of the first row alone, where every other class repeats.
pub fn class_of_first_row(column: ColumnView<'_>, classes: &[Value]) -> Option<Warning> {
    let (first, others) = classes.split_first()?;
    let is_odd = (first.first_row, first.count, first.number) == (0, 1, None)
        && !others.is_empty()
        && others.iter().all(|class| class.count > 2);
    let note = format!(
        "has {}, a class of this row alone; if the row is a second header, remove it",
        quote(&first.label)
    );
    is_odd.then(|| Warning::input(column.remark(0, &note)))
}

/// Refuses a last row that says it is a total and is one, and warns of one that only looks so.
pub fn totals_row(table: &Table) -> Result<Option<Warning>> {
    const COLUMNS_TRIED: usize = 4;
    const FEWEST_ROWS: usize = 6;
    const ROWS_COMPARED: usize = 1000;
    if table.lines.jumps.is_empty() {
        return Ok(None);
    }
    let last = table.rows() - 1;
    let columns = (0..table.columns.len()).map(|index| table.column(index));
    let says_so = |column: ColumnView<'_>| {
        let word = column.word(column.cell(last));
        let word = word.unwrap_or_default().to_lowercase();
        let mut parts = word.split(|c: char| !c.is_alphabetic());
        parts.any(|part| matches!(part, "total" | "totals" | "subtotal" | "sum"))
    };
    let is_labelled = columns.clone().any(says_so);
    let is_sum = |column: &ColumnView<'_>| {
        let total = column.cell(last);
        // An ordinary last row is soon outdone, which spares the sum.
        let outdoes = |row| column.cell(row).abs() >= total.abs();
        if !is_labelled && last > ROWS_COMPARED && (0..ROWS_COMPARED).any(outdoes) {
            return false;
        }
        let mut cells = column.cells();
        cells.truncate(last);
        cells.retain(|cell| cell.is_finite() && *cell != 0.0);
        cells.len() > 1 && (cells.iter().sum::<f64>() - total).abs() < 1e-6 * total.abs()
    };
    let filled = columns.rev().filter(|c| c.cell(last).is_finite());
    let sums = filled.take(COLUMNS_TRIED).filter(is_sum).count();
    let message = format!(
        "{}, {}: the last row holds the totals of the rows above it; remove it",
        table.file,
        table.place(last)
    );
    if sums > 0 && is_labelled {
        return Err(Error::Data(message));
    }
    let is_likely = sums >= 2 && last >= FEWEST_ROWS;
    Ok(is_likely.then(|| Warning::input(message + " unless it is data")))
}
