//! Things in a table that read well, but are probably not data.

use crate::base::wording::{flag, quote};
use crate::io::table::Table;
use crate::{Error, Result, Warning, WarningKind};

/// Warns of a feature that runs 0, 1, 2, ... or 1, 2, 3, ... down the file, or that is the
/// unnamed index which pandas and R write.
pub fn row_counter(table: &Table, column: usize) -> Option<Warning> {
    const FEWEST_ROWS: usize = 20;
    let (rows, start) = (table.rows(), table.cell(0, column));
    // The first rows and the last are proof enough, and spare a pass over a mapped file.
    let mut probes = (1..rows.min(1000)).chain([rows - 1]);
    let counts = rows >= FEWEST_ROWS
        && (start == 0.0 || start == 1.0)
        && probes.all(|row| table.cell(row, column) == start + row as f64);
    let name = &table.columns[column].name;
    let has_header = || {
        let mut others = table.columns.iter().map(|column| column.name.as_str());
        others.any(|name| name != "label" && name.parse::<usize>().is_err())
    };
    let doubt = match counts {
        true => "merely counts the rows; unless their order matters",
        false if name == "1" && has_header() => "has no name, like an index; unless it is data",
        false => return None,
    };
    let (ignore, name) = (flag("--ignore", &[name]), quote(name));
    let message = format!("column {name} {doubt}, add {ignore}");
    Some(Warning::new(WarningKind::RowCounter, message))
}

/// Refuses a last row that says it is a total and is one, and warns of one that only looks so.
pub fn totals_row(table: &Table) -> Result<Option<Warning>> {
    const COLUMNS_TRIED: usize = 4;
    const FEWEST_ROWS: usize = 6;
    const ROWS_COMPARED: usize = 1000;
    if table.lines.jumps.is_empty() {
        return Ok(None);
    }
    let (last, columns) = (table.rows() - 1, 0..table.columns.len());
    let says_so = |column: usize| {
        let word = table.columns[column].word(table.cell(last, column));
        let word = word.unwrap_or_default().to_lowercase();
        let mut parts = word.split(|c: char| !c.is_alphabetic());
        parts.any(|part| matches!(part, "total" | "totals" | "subtotal" | "sum"))
    };
    let is_labelled = columns.clone().any(says_so);
    let is_sum = |&column: &usize| {
        let total = table.cell(last, column);
        // An ordinary last row is soon outdone, which spares the sum.
        let outdoes = |row| table.cell(row, column).abs() >= total.abs();
        if !is_labelled && last > ROWS_COMPARED && (0..ROWS_COMPARED).any(outdoes) {
            return false;
        }
        let mut cells = table.cells(column);
        cells.truncate(last);
        cells.retain(|cell| cell.is_finite() && *cell != 0.0);
        cells.len() > 1 && (cells.iter().sum::<f64>() - total).abs() < 1e-6 * total.abs()
    };
    let filled = columns.rev().filter(|&c| table.cell(last, c).is_finite());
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
    Ok(is_likely.then(|| Warning::new(WarningKind::Input, message + " unless it is data")))
}
