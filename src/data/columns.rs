//! Copying some of the columns, which for wide rows is far less work than reading them all.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use super::{Block, Features, Frame, Scratch};

/// The values that repay the start of a task.
const TASK_VALUES: usize = 1 << 15;
/// The most rows that are read at a time. They fill a cache line of a column of float32.
const READ_ROWS: usize = 16;

impl Features<'_> {
    /// Whether some columns can be had without reading the others.
    pub(crate) fn has_columns_at_hand(&self) -> bool {
        self.source.whole().is_some()
    }

    /// These `rows`, which are in order, as `frame` sees them. Of the `columns`, which are in
    /// order too, number 0 is the intercept's.
    pub(crate) fn gather_in(
        &self,
        frame: &Frame,
        rows: &[usize],
        columns: &[usize],
    ) -> Array2<f64> {
        let mut z = Array2::zeros((rows.len(), columns.len()));
        self.gather_into(frame, rows, columns, &mut z);
        z
    }

    /// The same, into a row-major array of that shape.
    pub(crate) fn gather_into(
        &self,
        frame: &Frame,
        rows: &[usize],
        columns: &[usize],
        z: &mut Array2<f64>,
    ) {
        let ones = usize::from(columns.first() == Some(&0));
        let column = |&j: &usize| (j - 1, frame.center[j - 1], frame.scale[j - 1].recip());
        let picked: Vec<Picked> = columns[ones..].iter().map(column).collect();
        if self.parts().is_some() {
            z.slice_mut(s![.., ..ones]).fill(1.0);
            return self.gather_stored(rows, &picked, z.slice_mut(s![.., ones..]));
        }
        let whole = self.source.whole();
        let share = whole.map_or(self.columns(), |_| picked.len());
        (self.meter.host_rows).add(rows.len() * share / self.columns().max(1));

        let step = (TASK_VALUES / share.max(1))
            .max(1)
            .next_multiple_of(READ_ROWS);
        let parts: Vec<_> = z
            .axis_chunks_iter_mut(Axis(0), step)
            .zip(rows.chunks(step))
            .collect();
        parts
            .into_par_iter()
            .for_each_init(Scratch::default, |scratch, (mut z, mut rows)| {
                z.slice_mut(s![.., ..ones]).fill(1.0);
                let mut z = z.slice_move(s![.., ones..]);
                while let Some(&first) = rows.first() {
                    let count = rows.partition_point(|&row| row < first + READ_ROWS);
                    let (run, out);
                    ((run, rows), (out, z)) = (rows.split_at(count), z.split_at(Axis(0), count));
                    match whole {
                        Some(whole) => copy((whole, 0), run, &picked, out),
                        None => {
                            let block = self.source.read(first..run[count - 1] + 1, scratch);
                            copy((block, first), run, &picked, out);
                        }
                    }
                }
            });
    }

    fn gather_stored(&self, rows: &[usize], picked: &[Picked], mut z: ArrayViewMut2<'_, f64>) {
        for (mut z, &row) in z.outer_iter_mut().zip(rows) {
            (z.iter_mut().zip(picked)).for_each(|(z, (_, center, factor))| *z = -center * factor);
            self.each_row(row..row + 1, |_, entries| {
                for &(column, value) in entries {
                    if let Ok(at) = picked.binary_search_by_key(&column, |own| own.0) {
                        z[at] = (value - picked[at].1) * picked[at].2;
                    }
                }
            });
        }
    }
}

/// A column's index, its centre, and one over its scale.
type Picked = (usize, f64, f64);

/// `first` is the index of the block's first row.
fn copy(
    (block, first): (Block<'_>, usize),
    rows: &[usize],
    picked: &[Picked],
    out: ArrayViewMut2<'_, f64>,
) {
    match block {
        Block::F32(x) => copy_from((x, first), rows, picked, out),
        Block::F64(x) => copy_from((x, first), rows, picked, out),
    }
}

fn copy_from<T: Copy + Into<f64>>(
    (x, first): (ArrayView2<'_, T>, usize),
    rows: &[usize],
    picked: &[Picked],
    mut out: ArrayViewMut2<'_, f64>,
) {
    if x.strides()[1] != 1 {
        for (mut out, &(j, center, factor)) in out.columns_mut().into_iter().zip(picked) {
            let x = x.column(j);
            for (out, row) in out.iter_mut().zip(rows) {
                *out = (x[row - first].into() - center) * factor;
            }
        }
        return;
    }
    for (out, row) in out.outer_iter_mut().zip(rows) {
        let x = x.row(row - first).to_slice().unwrap_or_default();
        let out = out.into_slice().unwrap_or_default();
        for (out, &(j, center, factor)) in out.iter_mut().zip(picked) {
            *out = (x[j].into() - center) * factor;
        }
    }
}
