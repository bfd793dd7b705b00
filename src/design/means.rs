//! What stands in for a missing number.

use rayon::prelude::*;

use super::gaps::Rows;
use crate::table::{Table, with_cells};

/// The weighted mean of the numbers in each of the first `columns`, from one pass over the table.
pub fn means(table: &Table, columns: usize, rows: &Rows) -> Vec<Option<f64>> {
    const BLOCK_ROWS: usize = 1 << 14;
    // A running mean leaves a constant column exactly constant.
    let add = |(mean, total): &mut (f64, f64), (value, weight): (f64, f64)| {
        if weight > 0.0 && !value.is_nan() {
            *total += weight;
            *mean += (value - *mean) * (weight / *total);
        }
    };
    let start = vec![(0.0, 0.0); columns];
    let of_block = |first: usize| {
        let mut means = start.clone();
        with_cells!(table.matrix, |cells| {
            for row in first..table.rows().min(first + BLOCK_ROWS) {
                for (mean, column) in means.iter_mut().zip(&table.columns) {
                    add(mean, (f64::from(cells[[row, column.at]]), rows.weight(row)));
                }
            }
        });
        means
    };
    let firsts = (0..table.rows()).into_par_iter().step_by(BLOCK_ROWS);
    let mut means = start.clone();
    for block in firsts.map(of_block).collect::<Vec<_>>() {
        (means.iter_mut().zip(block)).for_each(|(mean, part)| add(mean, part));
    }
    let finite = |(mean, _): (f64, f64)| mean.is_finite().then_some(mean);
    means.into_iter().map(finite).collect()
}
