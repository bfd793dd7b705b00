//! Firth's objective, the summed loss less `log det(information) / 2`, and its minimum.
//!
//! The penalty's own Hessian would cost the cube of the parameters in every row. Secants stand in
//! for it, beside the information, which every evaluation has anyway.

use ndarray::{Array1, Array2, Axis};

use super::{Objective, Point, largest};
use crate::Result;
use crate::backend::inquiry::{Finding, Inquiry};
use crate::backend::remote::wrong_reply;
use crate::backend::{ExactBackend, Gram, Precision, Sample};
use crate::math::linalg::{self, Cholesky};

/// Beyond this condition number, the determinant is mostly rounding.
const SINGULAR: f64 = 1e14;
/// A longer step would leave the rows that it moves without any information.
const LONGEST_STEP: f64 = 5.0;
/// A step by secants may fall short, so its length times this is taken for the error.
const CAUTION: f64 = 10.0;

pub struct Firth<'f> {
    /// In float64, and with no penalty.
    pub objective: Objective<'f>,
    pub rows: &'f dyn ExactBackend,
}

/// The objective at some parameters. All of it is summed over the rows, and none is a mean.
#[derive(Clone)]
pub struct Spot {
    pub plain: Point,
    /// Half the logarithm of the information's determinant.
    pub penalty: f64,
    /// That half's gradient.
    pull: Array1<f64>,
    information: Array2<f64>,
}

impl Spot {
    pub fn theta(&self) -> &Array1<f64> {
        &self.plain.theta
    }

    pub fn value(&self) -> f64 {
        self.plain.sums.loss - self.penalty
    }

    pub fn gradient(&self) -> Array1<f64> {
        &self.plain.gradient * self.plain.sums.weight - &self.pull
    }

    /// The inverse of the information, times `vector`.
    pub fn spread(&self, vector: &Array1<f64>) -> Array1<f64> {
        let factor = Cholesky::new(self.information.view(), SINGULAR, 1e-10);
        factor.map_or_else(|| vector.clone(), |factor| factor.solve(vector))
    }
}

/// Where a minimisation ended.
pub struct Minimum {
    pub spot: Spot,
    /// The objective after each iteration, starting with none.
    pub history: Vec<f64>,
    pub error: f64,
}

impl Firth<'_> {
    /// `None` where the objective is infinite.
    pub fn at(&self, theta: Array1<f64>) -> Result<Option<Spot>> {
        let (sums, space) = (&self.objective.sums, self.objective.space);
        (sums.pulse)()?;
        let (query, plain) = (self.objective.query(&theta), self.objective.at(theta)?);
        sums.count(Sample::ALL);
        let gram = (self.rows).gram(Gram::Information, &query, Sample::ALL, Precision::Double)?;
        let information = space.pack_matrix(gram.matrix);
        let factor = Cholesky::new(information.view(), SINGULAR, 1.0);
        let Some(factor) =
            factor.filter(|factor| factor.condition.is_finite() && plain.is_finite())
        else {
            return Ok(None);
        };
        let upper = factor.upper();
        let mut root = Array2::zeros((space.size(), space.shape().1));
        for (&column, entries) in (space.free.iter()).zip(linalg::invert_upper(upper.view()).rows())
        {
            root.column_mut(column).assign(&entries);
        }
        sums.count(Sample::ALL);
        let Finding::Sums(pull) = self.rows.inquire(&Inquiry::Firth(query.theta, root))? else {
            return Err(wrong_reply());
        };
        Ok(Some(Spot {
            plain,
            penalty: upper.diag().ln().sum(),
            pull: pull.select(Axis(0), &space.free),
            information,
        }))
    }

    /// Descends from `spot`. With `held`, its product with the parameters does not change.
    pub fn minimise(
        &self,
        mut spot: Spot,
        held: Option<&Array1<f64>>,
        tol: f64,
        max_iter: usize,
    ) -> Result<Minimum> {
        let mut secants = Array2::zeros(spot.information.dim());
        let (mut history, mut stalls) = (vec![spot.value()], 0);
        loop {
            let step = step(&spot, &mut secants, held);
            let error = CAUTION * self.objective.space.relative_size(&step, spot.theta());
            let goes_on = error > tol && history.len() <= max_iter && stalls < 12;
            let Some(next) = (if goes_on {
                self.lower(&spot, &step)?
            } else {
                None
            }) else {
                return Ok(Minimum {
                    spot,
                    history,
                    error,
                });
            };
            stalls += usize::from(next.value() >= spot.value());
            // A symmetric update of rank one, since the penalty may bend either way.
            let moved = next.theta() - spot.theta();
            let miss = &spot.pull - &next.pull - secants.dot(&moved);
            let along = miss.dot(&moved);
            if along.abs() > 1e-3 * (miss.dot(&miss) * moved.dot(&moved)).sqrt() {
                let column = miss.insert_axis(Axis(1));
                secants.scaled_add(along.recip(), &(&column * &column.t()));
            }
            history.push(next.value());
            spot = next;
        }
    }

    /// A spot along `step` that is no higher than rounding explains.
    fn lower(&self, from: &Spot, step: &Array1<f64>) -> Result<Option<Spot>> {
        let noise = 1e-11 * (1.0 + from.plain.sums.loss.abs() + from.penalty.abs());
        let reach = LONGEST_STEP.max(largest(from.theta()));
        let mut length = (reach / largest(step)).min(1.0);
        for _ in 0..30 {
            let to = self.at(from.theta() + step * length)?;
            if let Some(to) = to.filter(|to| to.value() <= from.value() + noise) {
                return Ok(Some(to));
            }
            length *= 0.4;
        }
        Ok(None)
    }
}

/// The step to the minimum of the local model. Secants that leave it without one are forgotten.
fn step(spot: &Spot, secants: &mut Array2<f64>, held: Option<&Array1<f64>>) -> Array1<f64> {
    let factor = Cholesky::new((&spot.information + &*secants).view(), SINGULAR, 1.0);
    let factor = factor.filter(|factor| factor.condition.is_finite());
    if factor.is_none() {
        secants.fill(0.0);
    }
    let solve = |vector: &Array1<f64>| match &factor {
        Some(factor) => factor.solve(vector),
        None => spot.spread(vector),
    };
    let mut step = -solve(&spot.gradient());
    if let Some(held) = held {
        let across = solve(held);
        let length = held.dot(&step) / held.dot(&across);
        step.scaled_add(-length, &across);
    }
    step
}
