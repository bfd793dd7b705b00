//! All that a formula asks of the training rows. Each answer can be merged from parts of the rows.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::evaluate::{Columns, evaluate};
use super::fault::Checked;
use super::polynomial::Recurrence;
use super::series::{Kind, Series};
use super::syntax::Expr;
use crate::base::limits;

/// Of the finite values, and the next polynomial `p` of a recurrence.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sums {
    /// Of `p²`.
    pub square: f64,
    /// Of `(x - c) p²`, where `c` is the recurrence's first centre, or else 0.
    pub moment: f64,
}

impl Sums {
    pub fn merge(self, other: Self) -> Self {
        Self {
            square: self.square + other.square,
            moment: self.moment + other.moment,
        }
    }
}

/// A range of values, with its ends.
pub type Window = [f64; 2];

pub trait Sample {
    /// The kind of `value`.
    fn kind(&self, value: &Expr) -> Checked<Kind>;

    /// Its different finite cells in the rows that are fitted, in rising order. The list may end
    /// soon after it has `most`.
    fn distinct(&self, value: &Expr, most: usize) -> Checked<Vec<f64>>;

    fn sums(&self, value: &Expr, recurrence: &Recurrence) -> Checked<Sums>;

    /// Its values within `window` that have the ranks which `ranks` gives for their number.
    /// Empty if there are none.
    fn ranked(
        &self,
        value: &Expr,
        window: Window,
        ranks: &mut dyn FnMut(usize) -> Vec<usize>,
    ) -> Checked<Vec<f64>>;
}

/// Rows that this process holds.
pub struct LocalSample<'a> {
    pub columns: &'a dyn Columns,
    /// The rows that give levels.
    pub fitted: &'a [bool],
    /// The rows that give means and knots. As in R, they include any that another column costs.
    pub seen: &'a [bool],
}

fn finite_cells(series: &Series, chosen: &[bool]) -> impl Iterator<Item = f64> {
    let rows = (0..chosen.len()).filter(|&row| chosen[row]);
    rows.map(|row| series.at(row) + 0.0)
        .filter(|cell| cell.is_finite())
}

impl LocalSample<'_> {
    fn cells(&self, value: &Expr, chosen: &[bool]) -> Checked<Vec<f64>> {
        let series = evaluate(value, self.columns, true)?;
        Ok(finite_cells(&series, chosen).collect())
    }

    pub fn within(&self, value: &Expr, [low, high]: Window) -> Checked<Vec<f64>> {
        let mut cells = self.cells(value, self.seen)?;
        cells.retain(|cell| (low..=high).contains(cell));
        Ok(cells)
    }
}

impl Sample for LocalSample<'_> {
    fn kind(&self, value: &Expr) -> Checked<Kind> {
        struct NoRows<'a>(&'a dyn Columns);
        impl Columns for NoRows<'_> {
            fn kind(&self, name: &str) -> Option<Kind> {
                self.0.kind(name)
            }

            fn cells(&self, _: &str, _: bool) -> Vec<f64> {
                Vec::new()
            }
        }
        Ok(evaluate(value, &NoRows(self.columns), true)?.kind)
    }

    fn distinct(&self, value: &Expr, most: usize) -> Checked<Vec<f64>> {
        // Small whole numbers, such as the codes of labels, need no hashing.
        let (mut small, mut others) = (vec![false; limits::LEVELS.min(1 << 20)], HashSet::new());
        let mut found = Vec::new();
        let series = evaluate(value, self.columns, true)?;
        let possible = match &series.kind {
            Kind::Labels(labels) => labels.len(),
            Kind::Truths => 2,
            Kind::Numbers => usize::MAX,
        };
        for cell in finite_cells(&series, self.fitted) {
            let is_new = match small
                .get_mut(cell as usize)
                .filter(|_| cell as usize as f64 == cell)
            {
                Some(is_known) => !std::mem::replace(is_known, true),
                None => others.insert(cell.to_bits()),
            };
            found.extend(is_new.then_some(cell));
            if found.len() > most || found.len() == possible {
                break;
            }
        }
        found.sort_by(f64::total_cmp);
        Ok(found)
    }

    fn sums(&self, value: &Expr, recurrence: &Recurrence) -> Checked<Sums> {
        const BLOCK_ROWS: usize = 1 << 10;
        let center = recurrence.centers.first().copied().unwrap_or(0.0);
        let of_cell = |&x: &f64| {
            let square = recurrence.walk(x, |_, _| {}).powi(2);
            let moment = (x - center) * square;
            Sums { square, moment }
        };
        let of_block = |block: &[f64]| block.iter().map(of_cell).fold(Sums::default(), Sums::merge);
        let cells = self.cells(value, self.seen)?;
        Ok((cells.chunks(BLOCK_ROWS).map(of_block)).fold(Sums::default(), Sums::merge))
    }

    fn ranked(
        &self,
        value: &Expr,
        window: Window,
        ranks: &mut dyn FnMut(usize) -> Vec<usize>,
    ) -> Checked<Vec<f64>> {
        let mut cells = self.within(value, window)?;
        if cells.is_empty() {
            return Ok(cells);
        }
        rayon::slice::ParallelSliceMut::par_sort_unstable_by(&mut cells[..], f64::total_cmp);
        Ok(ranks(cells.len()).iter().map(|&rank| cells[rank]).collect())
    }
}
