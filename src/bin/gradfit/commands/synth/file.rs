//! Synthetic rows as a table, or without their zeros.

use std::io;
use std::ops::Range;
use std::path::Path;

use gradfit::Synthetic;
use gradfit::internal::io::{RowSink, is_sparse_format, write_sparse, write_table};
use gradfit::internal::output::counted;
use gradfit::internal::table::Cells;
use gradfit::ndarray::{Array2, ArrayView2};

use crate::files::{check_outputs, writing};
use crate::progress::Bar;

/// The values that are generated, then written, at a time.
const BLOCK_VALUES: usize = 1 << 21;

pub struct File<'f> {
    pub path: &'f Path,
    pub rows: usize,
    pub columns: usize,
    /// The levels of each.
    pub factors: &'f [usize],
    pub targets: usize,
}

/// The numbers, the levels and the targets of some rows, each row by row.
type Block = (Vec<f32>, Vec<u32>, Vec<f64>);

impl File<'_> {
    /// The features, in words.
    pub fn contents(&self) -> String {
        let kinds = [(self.columns, "feature"), (self.factors.len(), "factor")];
        let present = kinds.into_iter().filter(|kind| kind.0 > 0);
        Vec::from_iter(present.map(|(count, kind)| counted(count, kind))).join(", ")
    }

    pub fn write(&self, recipe: &Synthetic) -> anyhow::Result<()> {
        let is_sparse = is_sparse_format(self.path);
        let Some(parts) = recipe.parts()? else {
            let blocks = recipe.blocks()?;
            if !is_sparse {
                return self.table(&|rows| {
                    let (x, y) = blocks.read(rows);
                    (x.into_raw_vec_and_offset().0, Vec::new(), y)
                });
            }
            return self.sparse((self.columns, self.columns), &|rows, write| {
                let (x, y) = blocks.read(rows);
                (x.outer_iter().zip(y.chunks(self.targets)))
                    .try_for_each(|(x, y)| write(&Vec::from_iter(x.iter().copied().enumerate()), y))
            });
        };
        if !is_sparse {
            return self.table(&|rows| {
                let drawn = parts.read(rows);
                (drawn.numbers, drawn.levels, drawn.targets)
            });
        }
        self.sparse((parts.width(), parts.row_entries()), &|rows, write| {
            let (drawn, mut entries) = (parts.read(rows), Vec::new());
            (drawn.targets.chunks(self.targets).enumerate()).try_for_each(|(row, y)| {
                entries.clear();
                parts.each_entry(&drawn, row, |j, x| entries.push((j, x as f32)));
                write(&entries, y)
            })
        })
    }

    fn each_block(
        &self,
        row_values: usize,
        mut visit: impl FnMut(Range<usize>) -> io::Result<()>,
    ) -> io::Result<()> {
        let (bar, step) = (
            Bar::start("writing"),
            BLOCK_VALUES.div_ceil(row_values + self.targets - 1),
        );
        (0..self.rows).step_by(step).try_for_each(|start| {
            bar.show("rows written", start, Some(self.rows));
            visit(start..self.rows.min(start + step))
        })
    }

    fn sparse(
        &self,
        (width, row_entries): (usize, usize),
        block: &dyn Fn(Range<usize>, &mut RowSink<'_>) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        check_outputs([], [self.path])?;
        writing(|| {
            write_sparse(self.path, (width, self.targets), &|write| {
                self.each_block(row_entries, |rows| block(rows, write))
            })
        })
    }

    fn table(&self, block: &dyn Fn(Range<usize>) -> Block) -> anyhow::Result<()> {
        check_outputs([], [self.path])?;
        let (factors, targets) = (self.factors.len(), self.targets);
        let numbered = |letter: char, count| (1..=count).map(move |j| format!("{letter}{j}"));
        let mut names = Vec::from_iter(numbered('x', self.columns).chain(numbered('f', factors)));
        match targets {
            1 => names.push("y".into()),
            _ => names.extend(numbered('y', targets)),
        }
        writing(|| {
            write_table(self.path, &names, self.rows, &|write| {
                self.each_block(self.columns + factors, |rows| {
                    let (x, levels, y) = block(rows.clone());
                    let x = ArrayView2::from_shape((rows.len(), self.columns), &x);
                    let y = Array2::from_shape_fn((rows.len(), targets), |(row, k)| {
                        y[row * targets + k] as f32
                    });
                    let mut cells = vec![Cells::F32(x.map_err(io::Error::other)?)];
                    cells.extend((0..factors).map(|factor| self.labels(factor, &levels)));
                    cells.push(Cells::F32(y.view()));
                    write(&cells)
                })
            })
        })
    }

    /// They are equally long, so that they sort as the levels do and the commonest is the reference.
    fn labels<'c>(&self, factor: usize, levels: &[u32]) -> Cells<'c> {
        let digits = self.factors[factor].to_string().len();
        let own = levels.iter().skip(factor).step_by(self.factors.len());
        Cells::Text(Vec::from_iter(
            own.map(|level| Some(format!("v{:0digits$}", level + 1).into())),
        ))
    }
}
