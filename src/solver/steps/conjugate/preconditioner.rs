//! A cheap likeness of the Hessian: each output's mean curvature times one Gram matrix, plus the
//! ridge. Until that matrix would pay, a diagonal stands in for it.
//!
//! Outputs of like curvature share one inverse, so that applying it is a matrix product.

use std::collections::BTreeMap;
use std::sync::Arc;

use ndarray::{Array1, Array2, Axis, Zip, s};

use super::system::{System, dot};
use crate::Result;
use crate::backend::cost::{LARGEST_MATRIX, PRECONDITIONING_ROWS_PER_COLUMN};
use crate::backend::{Extent, Gram, Precision, Sample};
use crate::math::linalg::{self, Cholesky};
use crate::math::random::Stream;
use crate::solver::largest;

/// The ratio of the curvatures that neighbouring inverses are made for.
const RUNG: f64 = 6.0;
/// The rungs on either side of the median curvature.
const RUNGS: f64 = 2.0;
/// A Gram matrix that costs no more than these products is made at once. It usually saves as many.
const WORTH_THE_RISK: f64 = 25.0;
/// Keeps a float32 Gram matrix positive.
const DAMPING: f64 = 1e-5;

#[derive(Clone, Default)]
pub struct Preconditioner {
    /// Each output's mean curvature.
    pub bends: Array1<f64>,
    /// What the intercepts are divided by, and the slopes if there is no Gram matrix.
    diagonal: Array2<f64>,
    kronecker: Option<Kronecker>,
}

#[derive(Clone)]
struct Kronecker {
    /// Of the columns, without the intercept.
    gram: Arc<Array2<f64>>,
    /// The curvature of rung 0, and the ridge, that the inverses were made for.
    made_for: (f64, Array1<f64>),
    rungs: BTreeMap<i32, Rung>,
}

#[derive(Clone)]
struct Rung {
    outputs: Vec<usize>,
    inverse: Arc<Array2<f64>>,
}

impl Preconditioner {
    /// Fits it to `system`. `spent` is the products that the fit has made.
    pub fn update(
        &mut self,
        system: &System<'_>,
        precision: Precision,
        spent: usize,
    ) -> Result<()> {
        self.bends = mean_curvatures(system, precision)?;
        let typical = median(self.bends.to_vec());
        if self.kronecker.is_none() && gram_would_pay(system, typical, spent) {
            self.kronecker = Some(Kronecker::measure(system)?);
        }
        let bends = &self.bends;
        self.kronecker =
            (self.kronecker.take()).and_then(|own| own.updated(system, bends, typical));

        // With more columns than rows, the ridge alone bends most directions. It is then the one
        // diagonal that leaves them a single eigenvalue, which takes a single product.
        let ridge = system.ridge();
        let mut floor = 0.0;
        if system.lacks_rows() {
            let mut rising = ridge.to_vec();
            let determined = system.objective.sums.rows / 2;
            floor = *rising.select_nth_unstable_by(determined, f64::total_cmp).1;
        }
        self.diagonal = Array2::from_shape_fn(system.downhill.dim(), |(output, j)| {
            match j > 0 && floor > 0.0 {
                true => ridge[j].max(floor.min(bends[output])),
                false => ridge[j] + bends[output],
            }
        });
        Ok(())
    }

    pub fn solve(&self, system: &System<'_>, residual: &Array2<f64>) -> Array2<f64> {
        let mut solved = residual / &self.diagonal;
        for (_, rung) in self.rungs() {
            let slopes = linalg::product(&rung.slopes_of(residual), &rung.inverse);
            rung.set_slopes(&mut solved, &slopes);
        }
        system.projected(solved)
    }

    /// The length of a residual, in the measure of the inverse.
    pub fn length(&self, system: &System<'_>, residual: &Array2<f64>) -> f64 {
        dot(residual, &self.solve(system, residual)).abs().sqrt()
    }

    /// The length of a solution, in the measure of the likeness itself.
    pub fn energy(&self, solution: &Array2<f64>) -> f64 {
        let mut bent = solution * &self.diagonal;
        for (matrix, rung) in self.rungs() {
            rung.set_slopes(
                &mut bent,
                &linalg::product(&rung.slopes_of(solution), &matrix()),
            );
        }
        dot(solution, &bent).sqrt()
    }

    /// The furthest from 0 that a solution of unit [`Self::energy`] can be in each column.
    pub fn reach(&self) -> Array2<f64> {
        let mut reach = self.diagonal.recip();
        for (_, rung) in self.rungs() {
            for &output in &rung.outputs {
                reach
                    .slice_mut(s![output, 1..])
                    .assign(&rung.inverse.diag());
            }
        }
        for mut column in reach.columns_mut() {
            let furthest = largest(&column).sqrt();
            column.fill(furthest);
        }
        reach
    }

    /// Fixed normal noise, whose covariance is the likeness.
    pub fn noise(&self) -> Option<Array2<f64>> {
        let mut stream = Stream::new(0, 0, 0);
        let white = Array2::from_shape_simple_fn(self.diagonal.dim(), || stream.normal());
        let mut noise = &white * &self.diagonal.sqrt();
        for (matrix, rung) in self.rungs() {
            let root = Cholesky::new(matrix().view(), f64::MAX, DAMPING)?.upper();
            rung.set_slopes(&mut noise, &linalg::product(&rung.slopes_of(&white), &root));
        }
        Some(noise)
    }

    /// Each rung, and a way to make the matrix that it inverts.
    fn rungs(&self) -> impl Iterator<Item = (impl Fn() -> Array2<f64>, &Rung)> {
        self.kronecker.iter().flat_map(|own| {
            (own.rungs.iter()).map(move |(&index, rung)| (move || own.matrix(index), rung))
        })
    }
}

impl Kronecker {
    fn measure(system: &System<'_>) -> Result<Self> {
        let (sums, width) = (&system.objective.sums, system.downhill.ncols());
        let sample = Sample::of(PRECONDITIONING_ROWS_PER_COLUMN * width, sums.rows);
        sums.count(sample);
        let summed = (sums.rough).gram(Gram::Design, &system.query, sample, Precision::Single)?;
        let mut gram = &summed.matrix.slice(s![1.., 1..]) / summed.weight;
        for j in 0..width - 1 {
            if !system
                .objective
                .space
                .penalty
                .free
                .column(1 + j)
                .iter()
                .any(|&free| free)
            {
                gram.row_mut(j).fill(0.0);
                gram.column_mut(j).fill(0.0);
            }
            // Over all the rows the diagonal is near 1, so the sample has missed a rare column.
            let own = gram[[j, j]];
            gram[[j, j]] = if own < 0.25 {
                1.0
            } else {
                own * (1.0 + DAMPING)
            };
        }
        Ok(Self {
            gram: gram.into(),
            made_for: Default::default(),
            rungs: BTreeMap::new(),
        })
    }

    /// `None` if the Gram matrix is of no use, as when its sample has no weight.
    fn updated(mut self, system: &System<'_>, bends: &Array1<f64>, typical: f64) -> Option<Self> {
        let (ridge, mut known) = (system.ridge(), std::mem::take(&mut self.rungs));
        let rung_of =
            |bend: f64, origin: f64| (bend / origin).log(RUNG).round().clamp(-RUNGS, RUNGS);
        if self.made_for.1 != ridge || rung_of(typical, self.made_for.0) != 0.0 {
            self.made_for = (typical, ridge.to_owned());
            known.clear();
        }
        let mut outputs_of = BTreeMap::<i32, Vec<usize>>::new();
        for (output, &bend) in bends.iter().enumerate() {
            let index = rung_of(bend, typical) as i32;
            outputs_of.entry(index).or_default().push(output);
        }
        for (index, outputs) in outputs_of {
            let inverse = match known.remove(&index) {
                Some(rung) => rung.inverse,
                None => linalg::inverse(&self.matrix(index))?.into(),
            };
            self.rungs.insert(index, Rung { outputs, inverse });
        }
        Some(self)
    }

    fn matrix(&self, rung: i32) -> Array2<f64> {
        let mut matrix = &*self.gram * (self.made_for.0 * RUNG.powi(rung));
        Zip::from(matrix.diag_mut())
            .and(self.made_for.1.slice(s![1..]))
            .for_each(|entry, l2| *entry += l2);
        matrix
    }
}

impl Rung {
    fn slopes_of(&self, all: &Array2<f64>) -> Array2<f64> {
        all.slice(s![.., 1..]).select(Axis(0), &self.outputs)
    }

    fn set_slopes(&self, all: &mut Array2<f64>, slopes: &Array2<f64>) {
        for (&output, own) in self.outputs.iter().zip(slopes.outer_iter()) {
            all.slice_mut(s![output, 1..]).assign(&own);
        }
    }
}

/// For one output, the Hessian itself costs no more.
fn gram_would_pay(system: &System<'_>, bend: f64, spent: usize) -> bool {
    let size = system.objective.size();
    let beyond_ridge: f64 = system.ridge().iter().skip(1).map(|l2| bend / l2).sum();
    size.outputs > 1
        && size.width <= LARGEST_MATRIX
        && !system.lacks_rows()
        && beyond_ridge > 4.0
        && size.preconditioner_in_products() <= WORTH_THE_RISK.max(spent as f64)
}

fn mean_curvatures(system: &System<'_>, precision: Precision) -> Result<Array1<f64>> {
    let (objective, outputs) = (system.objective, system.downhill.nrows());
    let sums = &objective.sums;
    let guess = Array1::from_elem(outputs, 1.0 / outputs as f64);
    let Some(exact) = sums.exact.filter(|_| !objective.loss.is_quadratic()) else {
        return Ok(guess);
    };
    // A device should not wait for the host to read every row.
    let sample = match sums.rough.precision().max(precision) < Precision::Double {
        true => Sample::of(4096.max(32 * outputs), sums.rows),
        false => objective.sample,
    };
    sums.count(sample);
    let summed = exact.intercept_curvature(&system.query, sample, Extent::Diagonal, precision)?;
    let bends = &summed.matrix.row(0) / summed.weight;
    Ok(match largest(&bends) {
        most if most > 1e-200 && most.is_finite() => bends.mapv(|bend| bend.max(1e-12 * most)),
        _ => guess,
    })
}

fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}
