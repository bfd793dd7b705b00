//! The plain float64 sums, written to read like the formulas. They are the oracle of the tests.

use ndarray::linalg::kron;
use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use super::{
    Backend, Batches, Descent, ExactBackend, Gram, GramSums, LossSums, MarginRange, Observation,
    Precision, Problem, Query, Sample, View, working_curvature,
};
use crate::Result;

use crate::family::{Bending, Loss};
use crate::math::linalg;

/// A backend that holds a scaled copy of all the rows, and visits them one at a time.
pub struct Reference<'a> {
    problem: Problem<'a>,
    z: Array2<f64>,
}

/// One row's terms at some parameters.
struct Terms<'z> {
    z: ArrayView1<'z, f64>,
    weight: f64,
    loss: f64,
    residual: Array1<f64>,
    curvature: Array2<f64>,
    information: Array2<f64>,
}

fn outer(a: ArrayView1<'_, f64>, b: ArrayView1<'_, f64>) -> Array2<f64> {
    &a.insert_axis(Axis(1)) * &b.insert_axis(Axis(0))
}

impl<'a> Reference<'a> {
    pub fn new(problem: Problem<'a>) -> Self {
        let rows = problem.features.rows();
        let x = problem.features.to_dense();
        let center = ArrayView1::from(&problem.frame.center);
        let scale = ArrayView1::from(&problem.frame.scale);
        let mut z = Array2::ones((rows, problem.shape().1));
        z.slice_mut(s![.., 1..]).assign(&((x - center) / scale));
        Self { problem, z }
    }

    /// `theta z` of every row, without offsets: rows x outputs.
    pub fn predict(&self, theta: &Array2<f64>) -> Array2<f64> {
        self.z.dot(&theta.t())
    }

    fn sampled(&self, sample: Sample) -> impl Iterator<Item = usize> + use<> {
        (0..self.z.nrows()).filter(move |&row| sample.contains(row))
    }

    fn terms(&self, row: usize, query: &Query) -> Option<Terms<'_>> {
        let Observation { y, weight, offset } = self.problem.observation(row, query.view);
        let (family, outputs) = (self.problem.loss, self.problem.outputs);
        let z = self.z.row(row);
        let eta = (query.theta.dot(&z) + offset).to_vec();
        let mut residual = vec![0.0; outputs];
        let loss = family.loss(&eta, y, &mut residual);
        let curvature = |loss: Loss| {
            let mut entries = vec![0.0; outputs * outputs];
            loss.curvature(&eta, y, &mut entries);
            Array2::from_shape_fn((outputs, outputs), |(a, b)| entries[a * outputs + b])
        };
        (weight > 0.0).then(|| Terms {
            z,
            weight,
            loss,
            residual: residual.into(),
            curvature: curvature(family),
            information: curvature(family.bending(Bending::Expected)),
        })
    }

    fn loss_over(&self, rows: impl Iterator<Item = usize>, query: &Query) -> LossSums {
        let mut sums = LossSums::zero(query.theta.dim());
        for row in rows.filter_map(|row| self.terms(row, query)) {
            sums.weight += row.weight;
            sums.loss += row.weight * row.loss;
            sums.gradient += &(row.weight * outer(row.residual.view(), row.z));
        }
        sums
    }
}

impl Backend for Reference<'_> {
    fn precision(&self) -> Precision {
        Precision::Double
    }

    fn losses(&self, queries: &[Query], sample: Sample) -> Result<Vec<LossSums>> {
        let sums = |query| self.loss_over(self.sampled(sample), query);
        Ok(queries.iter().map(sums).collect())
    }

    fn gram(&self, kind: Gram, query: &Query, sample: Sample, _: Precision) -> Result<GramSums> {
        let mut sums = GramSums::zero(match kind {
            Gram::Design => self.z.ncols(),
            _ => query.theta.len(),
        });
        for row in self.sampled(sample).filter_map(|i| self.terms(i, query)) {
            let c = match kind {
                Gram::Design => Array2::ones((1, 1)),
                Gram::Hessian => row.curvature,
                Gram::Information => row.information,
                Gram::Scores => outer(row.residual.view(), row.residual.view()),
            };
            sums.weight += row.weight;
            sums.matrix += &(row.weight * kron(&c, &outer(row.z, row.z)));
        }
        Ok(sums)
    }

    fn hessian_product(
        &self,
        query: &Query,
        vector: &Array2<f64>,
        sample: Sample,
        _: Precision,
    ) -> Result<GramSums> {
        let mut sums = GramSums {
            matrix: Array2::zeros(vector.dim()),
            ..GramSums::zero(0)
        };
        for row in self.sampled(sample).filter_map(|i| self.terms(i, query)) {
            let bent = row.curvature.dot(&vector.dot(&row.z));
            sums.weight += row.weight;
            sums.matrix += &(row.weight * outer(bent.view(), row.z));
        }
        Ok(sums)
    }

    fn descend(&self, theta: &mut Array2<f64>, run: &Descent<'_>) -> Result<Vec<f64>> {
        let Batches::Listed {
            rows,
            size,
            mean_weight,
        } = run.batches
        else {
            return run.by_full_passes(self, theta);
        };
        for (batch, &rate) in rows.chunks(size).zip(run.rates) {
            let query = Query {
                theta: theta.clone(),
                view: View::ALL,
            };
            let sums = self.loss_over(batch.iter().copied(), &query);
            let weight = size as f64 * mean_weight;
            run.penalty.step(theta, &sums.gradient, weight, rate);
        }
        Ok(Vec::new())
    }
}

impl ExactBackend for Reference<'_> {
    fn triangular_factor(&self, kind: Gram, query: &Query) -> Result<Array2<f64>> {
        let width = self.z.ncols();
        let mut stacked = Array2::zeros((self.z.nrows(), width + 1));
        for (index, mut out) in stacked.outer_iter_mut().enumerate() {
            let Some(row) = self.terms(index, query) else {
                continue;
            };
            let working = |h: &Array2<f64>| working_curvature(h[[0, 0]], row.residual[0]);
            let (h, residual) = match kind {
                Gram::Design => (1.0, 0.0),
                Gram::Information => (working(&row.information), row.residual[0]),
                Gram::Hessian | Gram::Scores => (working(&row.curvature), row.residual[0]),
            };
            out.slice_mut(s![..width]).assign(&row.z);
            out[width] = residual / h;
            out *= (row.weight * h).sqrt();
        }
        Ok(linalg::triangular_factor(stacked.view()))
    }

    fn products(
        &self,
        kind: Gram,
        query: &Query,
        sample: Sample,
        vectors: &Array2<f64>,
    ) -> Result<GramSums> {
        let mut sums = self.gram(kind, query, sample, Precision::Double)?;
        sums.matrix = vectors.dot(&sums.matrix);
        Ok(sums)
    }

    fn margins(&self, direction: &Query) -> Result<MarginRange> {
        let mut range = MarginRange::default();
        for (row, change) in self.predict(&direction.theta).outer_iter().enumerate() {
            let Observation { y, weight, .. } = self.problem.observation(row, direction.view);
            if weight > 0.0 {
                let (lowest, highest) = self.problem.loss.margin_range(&change.to_vec(), y);
                range.merge(&MarginRange { lowest, highest });
            }
        }
        Ok(range)
    }
}
