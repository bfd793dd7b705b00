//! What stands in for a missing number.

use rayon::prelude::*;

use super::gaps::Rows;
use crate::table::{ColumnView, Table, with_cells};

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
    let all = (0..columns).map(|index| table.column(index));
    let dense = Vec::from_iter(all.clone().filter(|column| !column.is_sparse()));
    let start = vec![(0.0, 0.0); dense.len()];
    let of_block = |first: usize| {
        let mut means = start.clone();
        with_cells!(table.matrix, |cells| {
            for row in first..table.rows().min(first + BLOCK_ROWS) {
                for (mean, column) in means.iter_mut().zip(&dense) {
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
    let (mut of_dense, of_sparse) = (means.into_iter(), sparse_means(table, rows));
    let mean = |column: ColumnView<'_>| match table.sparse_place(column.at) {
        Some(j) => Some(of_sparse.get(j).copied().unwrap_or_default()),
        None => of_dense.next().map(|(mean, _)| mean),
    };
    Vec::from_iter(
        all.map(mean)
            .map(|mean| mean.filter(|mean| mean.is_finite())),
    )
}

fn sparse_means(table: &Table, rows: &Rows) -> Vec<f64> {
    let Some(sparse) = &table.sparse else {
        return Vec::new();
    };
    let total: f64 = (0..table.rows()).map(|row| rows.weight(row)).sum();
    let mut means = vec![0.0; sparse.shape().1];
    for row in (0..table.rows()).filter(|&row| rows.weight(row) > 0.0) {
        sparse.each(row, |j, value| {
            means[j] += value * (rows.weight(row) / total)
        });
    }
    means
}
