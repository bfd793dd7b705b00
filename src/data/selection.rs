//! Some of the rows of a data set, without a copy.

use std::ops::Range;

use super::{Block, Features, Response, RowSource, Scratch};

struct Selection<'s> {
    all: Features<'s>,
    rows: &'s [usize],
}

impl RowSource for Selection<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.rows.len(), self.all.columns())
    }

    fn read<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s> {
        let gathered = scratch.array::<f64>((rows.len(), self.all.columns()));
        let one_row = &mut Scratch::default();
        for (mut out, &row) in gathered.outer_iter_mut().zip(&self.rows[rows]) {
            match self.all.source.read(row..row + 1, one_row) {
                Block::F32(x) => out.zip_mut_with(&x.row(0), |out, &x| *out = x.into()),
                Block::F64(x) => out.assign(&x.row(0)),
            }
        }
        Block::F64(gathered.view())
    }
}

/// The rows from `first` on.
struct Tail<'s> {
    all: Features<'s>,
    first: usize,
}

impl RowSource for Tail<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.all.rows() - self.first, self.all.columns())
    }

    fn read<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s> {
        (self.all.source).read(self.first + rows.start..self.first + rows.end, scratch)
    }
}

impl Features<'_> {
    pub(crate) fn skip(&self, first: usize) -> Features<'_> {
        let all = self.clone();
        Features::from_source(Tail { all, first }).metered(&self.meter)
    }

    pub(crate) fn select<'s>(&'s self, rows: &'s [usize]) -> Features<'s> {
        let all = self.clone();
        Features::from_source(Selection { all, rows }).metered(&self.meter)
    }
}

/// Rows to score on, with their response.
pub struct Part {
    pub rows: Vec<usize>,
    pub response: Response<'static>,
}

impl Response<'_> {
    pub(crate) fn part(&self, rows: Vec<usize>) -> Part {
        Part {
            response: self.select(&rows),
            rows,
        }
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Response<'static> {
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        Response {
            name: self.name.clone(),
            classes: self.classes.clone(),
            target: pick(&self.target),
            weights: self.weights.as_deref().map(pick),
            offsets: self.offsets.as_deref().map(pick),
            repeats: None,
        }
    }
}
