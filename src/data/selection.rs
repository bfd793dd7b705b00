//! Some of the rows of a data set, without a copy.

use std::ops::Range;
use std::sync::Arc;

use super::{Block, Features, Parts, Response, RowSource, Scratch};

struct Selection<'s> {
    all: Arc<dyn RowSource + 's>,
    rows: &'s [usize],
}

impl RowSource for Selection<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.rows.len(), self.all.shape().1)
    }

    fn read<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s> {
        let gathered = scratch.array::<f64>((rows.len(), self.all.shape().1));
        let one_row = &mut Scratch::default();
        for (mut out, &row) in gathered.outer_iter_mut().zip(&self.rows[rows]) {
            match self.all.read(row..row + 1, one_row) {
                Block::F32(x) => out.zip_mut_with(&x.row(0), |out, &x| *out = x.into()),
                Block::F64(x) => out.assign(&x.row(0)),
            }
        }
        Block::F64(gathered.view())
    }
}

/// The rows from `first` on.
struct Tail<'s> {
    all: Arc<dyn RowSource + 's>,
    first: usize,
}

impl RowSource for Tail<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.all.shape().0 - self.first, self.all.shape().1)
    }

    fn read<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s> {
        self.all
            .read(self.first + rows.start..self.first + rows.end, scratch)
    }
}

impl Features<'_> {
    pub(crate) fn skip(&self, first: usize) -> Features<'_> {
        let Some(parts) = self.parts() else {
            let all = self.source.clone();
            return Features::from_source(Tail { all, first }).metered(&self.meter);
        };
        let rows = first..self.rows();
        let mut tail = Parts::new(rows.len(), self.columns());
        if let Some(dense) = &parts.dense {
            let all = dense.source.clone();
            tail = tail.with_dense(Tail { all, first }, dense.places.clone());
        }
        tail.sparse = parts.sparse.as_ref().map(|own| own.slice(rows.clone()));
        tail.factors = Vec::from_iter(parts.factors.iter().map(|own| own.slice(rows.clone())));
        Features::from_source(tail).metered(&self.meter)
    }

    /// Of parts, it copies the sparse entries and the codes of these rows.
    pub(crate) fn select<'s>(&'s self, rows: &'s [usize]) -> Features<'s> {
        let Some(parts) = self.parts() else {
            let all = self.source.clone();
            return Features::from_source(Selection { all, rows }).metered(&self.meter);
        };
        let mut chosen = Parts::new(rows.len(), self.columns());
        if let Some(dense) = &parts.dense {
            let all = dense.source.clone();
            chosen = chosen.with_dense(Selection { all, rows }, dense.places.clone());
        }
        chosen.sparse = parts.sparse.as_ref().map(|own| own.select(rows));
        chosen.factors = parts.factors.iter().map(|own| own.select(rows)).collect();
        Features::from_source(chosen).metered(&self.meter)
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
            trials: self.trials.as_deref().map(pick),
            weight_kind: self.weight_kind,
            clusters: (self.clusters.iter())
                .map(|way| way.with_ids(Vec::from_iter(rows.iter().map(|&row| way.ids[row]))))
                .collect(),
        }
    }
}
