//! The columns of a linear model that has several targets.

use std::collections::HashSet;

use ndarray::{Array2, ShapeBuilder};

use super::gaps::Rows;
use crate::base::settings::TARGET;
use crate::table::{Names, Table};
use crate::{Error, Result, Targets};

/// The columns that `A,B` or the name of a block stands for. `None` for a single column's name.
pub fn named_targets(names: &Names, text: &str) -> Result<Option<Vec<usize>>> {
    if !names.matches(text).is_empty() {
        return Ok(None);
    }
    let pieces = Vec::from_iter(text.split(',').map(String::from));
    let (mut columns, mut seen) = (
        names.find_all(&pieces, &format!("for {TARGET}"))?,
        HashSet::new(),
    );
    columns.retain(|&column| seen.insert(column));
    Ok(Some(columns))
}

/// These columns of a table, without weights or offsets. A row that lacks any is dropped.
pub fn read_several(table: &Table, columns: &[usize], rows: &mut Rows) -> Result<Targets<'static>> {
    let mut cells = Vec::with_capacity(table.rows() * columns.len());
    for &column in columns {
        cells.extend(rows.required(table.column(column), false)?);
    }
    let values = Array2::from_shape_vec((table.rows(), columns.len()).f(), cells);
    let names = columns.iter().map(|&column| &table.columns[column].name);
    Ok(Targets::new(values.map_err(|fault| Error::Data(fault.to_string()))?).named(names))
}
