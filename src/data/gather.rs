//! Copying rows out of arrays whose rows are not contiguous, as those of data frames are not.

use fearless_simd::{Level, SimdFloatElement, dispatch, prelude::*};
use ndarray::{Array2, ArrayView2, s};

use crate::math::simd::{MOST_LANES, prefetch, transpose};

/// Copies `from` to the row-major `to`, by vector transposes where its columns are contiguous.
pub fn gather<T: SimdFloatElement>(from: ArrayView2<'_, T>, to: &mut Array2<T>) {
    let (mut rows, mut columns) = (0, 0);
    if let (1, Some(to)) = (from.strides()[0], to.as_slice_mut()) {
        (rows, columns) = dispatch!(Level::new(), simd => squares(simd, from, to));
    }
    for j in columns..from.ncols() {
        to.slice_mut(s![..rows, j])
            .assign(&from.slice(s![..rows, j]));
    }
    to.slice_mut(s![rows.., ..])
        .assign(&from.slice(s![rows.., ..]));
}

/// Copies whole squares, and returns the rows and columns that they cover.
#[inline(always)]
fn squares<S: Simd, T: SimdFloatElement>(
    simd: S,
    from: ArrayView2<'_, T>,
    to: &mut [T],
) -> (usize, usize) {
    let (side, width) = (T::Native::<S>::LEN, from.ncols());
    let (rows, columns) = (from.nrows() / side * side, width / side * side);
    let next_columns = from.strides()[1].wrapping_mul((side * size_of::<T>()) as isize);
    for left in (0..columns).step_by(side) {
        let mut sources = [&[][..]; MOST_LANES];
        for (j, source) in sources.iter_mut().enumerate().take(side) {
            *source = &from.column(left + j).to_slice().unwrap_or_default()[..rows];
        }
        // After the last columns come the first columns of the next read.
        let ahead = match left + side < columns {
            true => next_columns,
            false => (rows * size_of::<T>()) as isize - next_columns * (left / side) as isize,
        };
        for top in (0..rows).step_by(side) {
            let mut square = [T::Native::<S>::splat(simd, T::default()); MOST_LANES];
            for j in 0..side {
                let values = &sources[j][top..top + side];
                prefetch(values.as_ptr().addr().wrapping_add_signed(ahead));
                square[j] = T::Native::<S>::from_slice(simd, values);
            }
            for (i, row) in transpose(square).iter().enumerate().take(side) {
                row.store_slice(&mut to[(top + i) * width + left..][..side]);
            }
        }
    }
    (rows, columns)
}
