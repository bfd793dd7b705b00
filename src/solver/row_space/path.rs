//! Every split's fit at every penalty, from one decomposition.
//!
//! Leaving a row out is the same as giving it an indicator column with no penalty. That column's
//! coefficient is then the row's residual. With one row a split, this is the leave-one-out formula.

use ndarray::{Array1, Array2, Axis, concatenate, s};
use rayon::prelude::*;

use super::Kernel;
use super::spectrum::Spectrum;
use crate::Result;
use crate::backend::View;
use crate::backend::cpu::HeldRows;
use crate::math::factor::Factor;
use crate::math::inner_products::LowerRows;

/// The fits between two chances to cancel.
const FITS_AT_ONCE: usize = 64;

/// Which rows one fit learns from, and which it predicts.
pub struct Split<'s> {
    pub view: View,
    /// Indices among all the rows.
    pub tested: &'s [usize],
}

/// The fits along a path, in the frame.
pub struct SplitFits {
    /// For each split: tested rows x penalties.
    pub predictions: Vec<Array2<f64>>,
    /// The parameters, averaged over the splits: a row for each penalty.
    pub mean: Array2<f64>,
}

/// A spectrum, with the target and the kernel's own columns in its coordinates.
struct Turned {
    spectrum: Spectrum,
    weights: Array1<f64>,
    target: Array1<f64>,
    own: Array2<f64>,
    /// The sum of the splits' `alpha`: a row for each penalty.
    alpha: Array2<f64>,
}

/// One split's fit at one penalty.
struct Solution {
    alpha: Array1<f64>,
    own: Array1<f64>,
    residuals: Array1<f64>,
}

impl Kernel {
    /// `None` if rounding could move a fit by more than the share `allowed`. `tick` is told how
    /// many fits are done, and may cancel.
    pub fn fit_splits(
        &self,
        rows: &HeldRows<'_>,
        (splits, penalties): (&[Split<'_>], &[f64]),
        allowed: f64,
        tick: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<Option<SplitFits>> {
        let all = rows.observed(View::ALL, |seen| seen.weight);
        let (total, target) = (all.sum(), rows.observed(View::ALL, |seen| seen.y));
        let zeros = |width: usize| Array2::<f64>::zeros((penalties.len(), width));
        let (mut alpha, mut own) = (zeros(all.len()), zeros(self.own.len()));
        let (mut predictions, mut turned) = (Vec::new(), None::<Turned>);
        for split in splits {
            let kept = rows.observed(split.view, |seen| seen.weight);
            let left_out: Vec<usize> = (0..kept.len()).filter(|&i| kept[i] == 0.0).collect();
            // Only a split that keeps part of a row's weight needs a decomposition of its own.
            let weight = |i: usize| if kept[i] == 0.0 { all[i] } else { kept[i] } / total;
            let weights = Array1::from_shape_fn(kept.len(), weight);
            if let Some(other) = turned.take_if(|turned| turned.weights != weights) {
                alpha += &other.spectrum.turn_back(&other.alpha);
            }
            turned = turned.or_else(|| Turned::new(self, weights, &target, zeros(all.len())));
            let Some(turned) = &mut turned else {
                return Ok(None);
            };
            let place = |row: &usize| rows.used.partition_point(|used| used < row);
            let tested: Vec<usize> = split.tested.iter().map(place).collect();
            let mut predicted = Array2::zeros((tested.len(), penalties.len()));
            let share = kept.sum() / total / self.usual;
            for (first, part) in (0..)
                .step_by(FITS_AT_ONCE)
                .zip(penalties.chunks(FITS_AT_ONCE))
            {
                tick(predictions.len() * penalties.len() + first)?;
                let solve =
                    |l2: &f64| turned.solve(self, l2 * share, (&left_out, &tested), allowed);
                let Some(solutions) = part.par_iter().map(solve).collect::<Option<Vec<_>>>() else {
                    return Ok(None);
                };
                for (index, solution) in (first..).zip(solutions) {
                    turned.alpha.row_mut(index).scaled_add(1.0, &solution.alpha);
                    own.row_mut(index).scaled_add(1.0, &solution.own);
                    let eta = target.select(Axis(0), &tested) - solution.residuals;
                    predicted.column_mut(index).assign(&eta);
                }
            }
            predictions.push(predicted);
        }
        if let Some(last) = turned {
            alpha += &last.spectrum.turn_back(&last.alpha);
        }
        let mean = self.parameters(rows, &alpha, &own) / splits.len() as f64;
        Ok(Some(SplitFits { predictions, mean }))
    }
}

impl Turned {
    fn new(
        kernel: &Kernel,
        weights: Array1<f64>,
        target: &Array1<f64>,
        alpha: Array2<f64>,
    ) -> Option<Self> {
        let spectrum = Spectrum::new(kernel, &weights)?;
        let target = spectrum.turn(&target.clone().insert_axis(Axis(0)));
        Some(Self {
            target: target.remove_axis(Axis(0)),
            own: spectrum.turn(&kernel.own_values),
            spectrum,
            weights,
            alpha,
        })
    }

    fn solve(
        &self,
        kernel: &Kernel,
        ridge: f64,
        (left_out, tested): (&[usize], &[usize]),
        allowed: f64,
    ) -> Option<Solution> {
        let Spectrum {
            values,
            vectors,
            roots,
        } = &self.spectrum;
        let condition = (self.spectrum.largest() + ridge) / (values[0] + ridge);
        let damping = (values + ridge).sqrt().recip();
        let indicators = vectors.select(Axis(0), left_out);
        let columns = concatenate(Axis(0), &[self.own.view(), indicators.view()]).ok()? * &damping;
        let (size, own, target) = (columns.nrows(), kernel.own.len(), &self.target * &damping);

        let mut system = LowerRows::zeros(size, size);
        system.add(columns.view(), (0..size, 0..size), 1.0);
        let mut system = system.mirrored();
        (system.diag_mut().slice_move(s![..own])).scaled_add(1.0, &kernel.own_penalties);
        let (mut factor, all) = (Factor::default(), Vec::from_iter(0..size));
        factor.extend(
            &all,
            |i, j| system[[i, j]],
            |_, square| (square > 0.0).then_some(square),
        );
        let condition = condition + factor.condition(|i| system[[i, i]]);
        (factor.members() == all && 16.0 * f64::EPSILON * condition <= allowed).then_some(())?;

        let coefficients = Array1::from(factor.solve(columns.dot(&target).to_vec()));
        let mut alpha = target;
        for (column, coefficient) in columns.outer_iter().zip(&coefficients) {
            alpha.scaled_add(-coefficient, &column);
        }
        alpha *= &damping;
        let residual = |row: &usize| match left_out.binary_search(row) {
            Ok(place) => coefficients[own + place] / roots[*row],
            Err(_) => ridge * vectors.row(*row).dot(&alpha) / roots[*row],
        };
        Some(Solution {
            residuals: tested.iter().map(residual).collect(),
            own: coefficients.slice(s![..own]).to_owned(),
            alpha,
        })
    }
}
