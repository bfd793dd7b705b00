//! Preconditioned conjugate gradients themselves.

use ndarray::{Array2, Zip};

use super::preconditioner::Preconditioner;
use super::system::{System, dot};
use crate::Result;
use crate::backend::Precision;

/// The values that the remembered residuals may hold, or an eighth of the rows' if that is more.
const REMEMBERED_VALUES: usize = 1 << 21;

pub struct Iteration<'i> {
    pub system: &'i System<'i>,
    pub preconditioner: &'i Preconditioner,
    pub precision: Precision,
    pub most_products: usize,
}

pub struct Solution {
    pub vector: Array2<f64>,
    /// As the iteration has it, which rounding in the products does not show in.
    pub residual: Array2<f64>,
    /// Whether it got as far as was asked.
    pub is_settled: bool,
}

impl Iteration<'_> {
    /// Goes on until the residual has shrunk to the share `shrink` of `target`, or is `enough`.
    pub fn solve(
        &self,
        target: &Array2<f64>,
        shrink: f64,
        enough: &dyn Fn(&Array2<f64>) -> bool,
    ) -> Result<Solution> {
        let (system, room) = (self.system, self.room());
        let (mut vector, mut residual) = (Array2::zeros(target.dim()), target.clone());
        let mut direction = self.preconditioner.solve(system, &residual);
        let mut square = dot(&residual, &direction);
        let (wanted, mut is_settled) = (shrink * shrink * square, square == 0.0);
        let mut earlier = Vec::new();
        if room > 0 {
            earlier.push((residual.clone(), &direction / square));
        }
        for _ in 0..if is_settled { 0 } else { self.most_products } {
            let bent = system.times(&direction, self.precision)?;
            let length = square / dot(&bent, &direction);
            if !(length.is_finite() && length > 0.0) {
                break;
            }
            vector.scaled_add(length, &direction);
            residual.scaled_add(-length, &bent);
            for (old, measure) in &earlier {
                let part = dot(measure, &residual);
                residual.scaled_add(-part, old);
            }
            is_settled = enough(&residual);
            if is_settled {
                break;
            }
            let solved = self.preconditioner.solve(system, &residual);
            let before = std::mem::replace(&mut square, dot(&residual, &solved));
            is_settled = square <= wanted;
            if is_settled {
                break;
            }
            let kept = square / before;
            Zip::from(&mut direction)
                .and(&solved)
                .for_each(|direction, &solved| *direction = solved + kept * *direction);
            if earlier.len() < room {
                earlier.push((residual.clone(), solved / square));
            }
        }
        Ok(Solution {
            vector,
            residual,
            is_settled,
        })
    }

    /// How many residuals the later ones are kept orthogonal to. With more columns than rows, that
    /// ends the iteration within a product for each row, however ill-conditioned the rows are.
    fn room(&self) -> usize {
        let size = self.system.objective.size();
        let cells = size
            .row_entries
            .map_or(size.width, |entries| entries as usize);
        let room = REMEMBERED_VALUES.max(size.rows * cells / 8) / (2 * size.parameters());
        // Beside a sparse product they are dear, and a few of them gain nothing.
        let is_of_use = size.row_entries.is_none() || 4 * room >= size.rows;
        if self.system.lacks_rows() && is_of_use {
            room
        } else {
            0
        }
    }
}
