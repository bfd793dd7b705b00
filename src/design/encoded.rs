//! A table's columns as a model's features, encoded as they are read and never stored.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{ArrayView2, s};

use crate::data::{Block, Element, RowSource, Scratch};
use crate::table::{Table, with_cells};

/// Some adjacent features.
enum Part {
    /// Adjacent columns of the matrix.
    Numbers(Range<usize>),
    Imputed {
        at: usize,
        value: f64,
    },
    /// For each row, which of the indicators is 1.
    Indicators {
        hot: Vec<Option<u32>>,
        width: usize,
    },
}

pub struct Encoded {
    table: Arc<Table>,
    parts: Vec<Part>,
    width: usize,
}

impl Encoded {
    pub fn new(table: &Arc<Table>) -> Self {
        Self {
            table: table.clone(),
            parts: Vec::new(),
            width: 0,
        }
    }

    pub fn push_number(&mut self, at: usize, impute: Option<f64>) {
        match (self.parts.last_mut(), impute) {
            (_, Some(value)) => self.parts.push(Part::Imputed { at, value }),
            (Some(Part::Numbers(run)), None) if run.end == at => run.end += 1,
            (_, None) => self.parts.push(Part::Numbers(at..at + 1)),
        }
        self.width += 1;
    }

    pub fn push_indicators(&mut self, hot: Vec<Option<u32>>, width: usize) {
        self.parts.push(Part::Indicators { hot, width });
        self.width += width;
    }

    fn encode<'s, T: Element, Out: Element>(
        &self,
        cells: ArrayView2<'_, T>,
        rows: Range<usize>,
        scratch: &'s mut Scratch,
        narrow: impl Fn(f64) -> Out,
    ) -> Block<'s> {
        let encoded = scratch.array::<Out>((rows.len(), self.width));
        let all = encoded.as_slice_mut().unwrap_or_default();
        for (mut out, index) in all.chunks_exact_mut(self.width.max(1)).zip(rows) {
            let row = cells.row(index);
            let mut next = |width| out.split_off_mut(..width).unwrap_or_default();
            for part in &self.parts {
                match part {
                    Part::Numbers(run) => {
                        let out = next(run.len()).iter_mut();
                        let copy = |(out, x): (&mut Out, &T)| *out = narrow((*x).into());
                        match row.as_slice() {
                            Some(row) => out.zip(&row[run.clone()]).for_each(copy),
                            None => out.zip(run.clone().map(|at| &row[at])).for_each(copy),
                        }
                    }
                    &Part::Imputed { at, value } => {
                        let cell: f64 = row[at].into();
                        next(1).fill(narrow(if cell.is_nan() { value } else { cell }));
                    }
                    Part::Indicators { hot, width } => {
                        let out = next(*width);
                        out.fill(Out::default());
                        if let Some(level) = hot[index] {
                            out[level as usize] = narrow(1.0);
                        }
                    }
                }
            }
        }
        Out::block(encoded.view())
    }
}

impl RowSource for Encoded {
    fn shape(&self) -> (usize, usize) {
        (self.table.rows(), self.width)
    }

    fn read<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s> {
        if let [Part::Numbers(run)] = &self.parts[..] {
            let part = s![rows, run.clone()];
            return with_cells!(self.table.matrix, |x| Block::of(
                x.slice_move(part),
                scratch
            ));
        }
        // Only an imputed mean needs more digits than the file has.
        let imputes = || (self.parts.iter()).any(|part| matches!(part, Part::Imputed { .. }));
        match self.table.matrix.view() {
            Block::F32(x) if !imputes() => self.encode(x, rows, scratch, |x| x as f32),
            Block::F32(x) => self.encode(x, rows, scratch, |x| x),
            Block::F64(x) => self.encode(x, rows, scratch, |x| x),
        }
    }

    fn resident(&self) -> Option<Block<'_>> {
        let [Part::Numbers(run)] = &self.parts[..] else {
            return None;
        };
        let part = s![.., run.clone()];
        with_cells!(self.table.matrix, |x| Block::borrowed(x.slice_move(part)))
    }
}
