//! Aligned columns of text.

use comfy_table::{CellAlignment, presets};

use super::harmless;

/// How the cells of a column line up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    /// For text.
    Left,
    /// For whole numbers.
    Right,
    /// On the decimal point.
    Point,
}

/// A table without borders. Its cells may hold users' text.
#[derive(Clone, Debug)]
pub struct Table {
    columns: Vec<(String, Align)>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table whose headings are all empty has no line for them.
    pub fn new(columns: impl IntoIterator<Item = (impl AsRef<str>, Align)>) -> Self {
        let columns = columns.into_iter();
        Self {
            columns: (columns.map(|(text, align)| (harmless(text.as_ref()), align))).collect(),
            rows: Vec::new(),
        }
    }

    /// Adds a row. Cells that are missing at its end are empty.
    pub fn push(&mut self, cells: impl IntoIterator<Item: AsRef<str>>) {
        let cells = cells.into_iter().map(|cell| harmless(cell.as_ref()));
        let mut row: Vec<String> = cells.collect();
        row.resize(self.columns.len(), String::new());
        self.rows.push(row);
    }

    /// Each column's heading and alignment.
    pub fn columns(&self) -> impl Iterator<Item = (&str, Align)> {
        (self.columns.iter()).map(|(heading, align)| (heading.as_str(), *align))
    }

    /// The cells, made harmless.
    pub fn rows(&self) -> &[Vec<String>] {
        &self.rows
    }

    /// The lines of the table, each with its newline.
    pub fn render(&self) -> String {
        let mut rows = self.rows.clone();
        for (column, (_, align)) in self.columns.iter().enumerate() {
            if *align == Align::Point {
                align_points(&mut rows, column);
            }
        }
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING);
        if self.columns().any(|(heading, _)| !heading.is_empty()) {
            table.set_header(self.columns().map(|(heading, _)| heading));
        }
        table.add_rows(rows);
        for (column, (_, align)) in table.column_iter_mut().zip(&self.columns) {
            column.set_padding((0, 2));
            if *align != Align::Left {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        let lines = table.lines();
        lines.map(|line| format!("{}\n", line.trim_end())).collect()
    }
}

/// Pads the cells on the right, so that right alignment puts their points in line.
fn align_points(rows: &mut [Vec<String>], column: usize) {
    let from_point = |cell: &str| cell.find('.').map_or(0, |point| cell.len() - point);
    let longest = rows.iter().map(|row| from_point(&row[column])).max();
    for row in rows {
        let padding = longest.unwrap_or(0) - from_point(&row[column]);
        row[column] += &" ".repeat(padding);
    }
}

/// Lines of a label and its text.
pub fn facts(lines: &[(&str, String)]) -> String {
    facts_table(lines).render()
}

pub(super) fn facts_table(lines: &[(&str, String)]) -> Table {
    let mut table = Table::new([("", Align::Left); 2]);
    for (label, text) in lines {
        table.push([label, text.as_str()]);
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_and_decimal_points_line_up() {
        let mut table = Table::new([("Term", Align::Left), ("Value", Align::Point)]);
        table.push(["年齢層", "-12.5"]);
        table.push(["a\tb", "0.125"]);
        table.push(["c", "0"]);
        let expected = "Term      Value\n年齢層  -12.5\na\\tb      0.125\nc         0\n";
        assert_eq!(table.render(), expected);
    }
}
