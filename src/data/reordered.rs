//! A dense copy of rows in another order.

use rayon::prelude::*;

use super::features::{Block, Features, Scratch};
use super::frame::Frame;

const BLOCK_CELLS: usize = 1 << 14;

/// The listed rows, centred and scaled, and then `padding` zeros.
pub fn in_frame(
    features: &Features<'_>,
    frame: &Frame,
    order: &[usize],
    padding: usize,
) -> Vec<f64> {
    let (rows, columns) = (features.rows(), features.columns());
    if columns == 0 {
        return vec![0.0; padding];
    }
    let block_rows = BLOCK_CELLS.div_ceil(columns);
    let factors = Vec::from_iter(frame.scale.iter().map(|scale| scale.recip()));
    let copy = |block: Block<'_>, row: usize, out: &mut [f64]| {
        block.each_in_row(row, |j, value| {
            out[j] = (value - frame.center[j]) * factors[j]
        });
    };
    // Sources are quick to read only in their own order.
    let read = |listed: &[usize]| {
        let mut values = vec![0.0; listed.len() * columns + padding];
        let blocks = values.par_chunks_mut(block_rows * columns);
        let fill = |scratch: &mut Scratch, (mut out, mut listed): (&mut [f64], &[usize])| {
            while let Some(&first) = listed.first() {
                let near = listed.partition_point(|&row| row < first + 2 * block_rows);
                let block = features.read(first..listed[near - 1] + 1, scratch);
                for (out, &row) in out.chunks_exact_mut(columns).zip(&listed[..near]) {
                    copy(block, row - first, out);
                }
                (out, listed) = (&mut out[near * columns..], &listed[near..]);
            }
        };
        (blocks.zip(listed.par_chunks(block_rows))).for_each_init(Scratch::default, fill);
        values
    };
    if order.is_sorted() {
        return read(order);
    }
    let all = read(&Vec::from_iter(0..rows));
    let mut values = vec![0.0; order.len() * columns + padding];
    let blocks = values.par_chunks_mut(block_rows * columns);
    (blocks.zip(order.par_chunks(block_rows))).for_each(|(out, listed)| {
        for (out, &row) in out.chunks_exact_mut(columns).zip(listed) {
            out.copy_from_slice(&all[row * columns..][..columns]);
        }
    });
    values
}
