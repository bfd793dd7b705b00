//! The vector that each row adds to its unit, and the summing of units that are complete.

use ndarray::{Array2, ArrayView2};

use crate::backend::cpu::CpuBackend;
use crate::backend::cpu::schedule::Rows;
use crate::backend::cpu::tile::Panel;
use crate::backend::inquiry::{Term, Terms, UnitSums};
use crate::backend::{Problem, Query, Sample, View};
use crate::math::line::LANES;

/// The units of one product: enough to repay adding it to the sums.
const DEPTH: usize = 256;
/// The entries of all the tasks' sums together.
const SUM_ENTRIES: usize = 1 << 26;

/// [`Terms`], ready to be read.
pub struct TermReader<'t> {
    backend: &'t CpuBackend<'t>,
    terms: &'t Terms,
    /// The parameters, above the projection cut into rows of the same width.
    planes: Query,
}

impl<'t> TermReader<'t> {
    pub fn new(backend: &'t CpuBackend<'t>, terms: &'t Terms) -> Self {
        Self {
            backend,
            terms,
            planes: stacked(&terms.theta, terms.projection.as_ref()),
        }
    }

    /// Runs `task` on shares of the rows, and merges the sums.
    pub fn reduce(&self, task: &(dyn Fn(&Rows<'_>, &mut Pile) + Sync)) -> UnitSums {
        let size = (self.terms.projection.as_ref()).map_or(self.terms.theta.len(), Array2::nrows);
        let rows = Rows::sampled(Sample::ALL, self.backend.problem.features.rows());
        let least = self.backend.least_rows(&self.planes.theta).max(16 * size);
        let least = least.max(rows.len() / (SUM_ENTRIES / size.pow(2).max(1)).max(1));
        let share = |rows: &Rows<'_>| {
            let mut pile = Pile {
                sums: UnitSums::zero(self.terms.kind, size),
                waiting: Vec::new(),
            };
            task(rows, &mut pile);
            pile.flush();
            pile.sums
        };
        rows.reduce(least, &share, &|all, part| all.merge(&part))
    }

    /// Visits each row that counts with its vector, which still lacks the weight.
    pub fn each(&self, rows: &Rows<'_>, mut visit: impl FnMut(usize, &mut [f64])) {
        match self.terms.kind {
            Term::Score => self.each_score(rows, visit),
            Term::Variance => self.each_variance(rows, |row, information, squares| {
                squares.iter_mut().for_each(|square| *square *= information);
                visit(row, squares);
            }),
        }
    }

    /// Sums the rows' vectors times `weight` over each run, and visits its last row with the sum.
    /// Every row must count, and the last of `rows` must end a run.
    pub fn each_run(
        &self,
        rows: &Rows<'_>,
        (weight, is_last): (&dyn Fn(usize) -> f64, &dyn Fn(usize) -> bool),
        visit: &mut dyn FnMut(usize, &[f64]),
    ) {
        let (problem, terms) = (&self.backend.problem, self.terms);
        if let (Some(sparse), Term::Score, None) =
            (&self.backend.sparse, terms.kind, &terms.projection)
        {
            let score = |row: usize, values: &mut [f64]| {
                let seen = problem.observation(row, View::ALL);
                let eta = Vec::from_iter(values.iter().map(|value| value + seen.offset));
                problem.loss.loss(&eta, seen.y, values);
                values
                    .iter_mut()
                    .for_each(|residual| *residual *= weight(row));
            };
            return sparse.each_run((&terms.theta, rows), (&score, is_last), visit);
        }
        let mut sum = Vec::new();
        self.each(rows, |row, term| {
            let weight = weight(row);
            sum.resize(term.len(), 0.0);
            (sum.iter_mut().zip(term)).for_each(|(sum, term)| *sum += weight * *term);
            if is_last(row) {
                visit(row, &sum);
                sum.clear();
            }
        });
    }

    /// Visits each row with its information, and the squares of `L z`.
    pub fn each_variance(&self, rows: &Rows<'_>, mut visit: impl FnMut(usize, f64, &mut [f64])) {
        let mut squares = Vec::new();
        self.backend.each_eta(&self.planes, rows, |row, values| {
            squares.clear();
            squares.extend(values[1..].iter().map(|value| value * value));
            visit(
                row,
                information(&self.backend.problem, row, values[0]),
                &mut squares,
            );
        });
    }

    fn each_score(&self, rows: &Rows<'_>, mut visit: impl FnMut(usize, &mut [f64])) {
        let (problem, (outputs, width)) = (&self.backend.problem, self.terms.theta.dim());
        let (mut eta, mut residual, mut term) = (vec![0.0; outputs], vec![0.0; outputs], vec![]);
        let mut add = |row, values: &[f64], (z, lane): (&[Panel], usize)| {
            let seen = problem.observation(row, View::ALL);
            (eta.iter_mut().zip(values)).for_each(|(eta, value)| *eta = value + seen.offset);
            problem.loss.loss(&eta, seen.y, &mut residual);
            term.clear();
            if self.terms.projection.is_some() {
                let mix = |planes: &[f64]| planes.iter().zip(&residual).map(|(a, r)| a * r).sum();
                term.extend(values[outputs..].chunks(outputs).map::<f64, _>(mix));
            } else {
                for (output, &residual) in residual.iter().enumerate() {
                    term.reserve(1 + z.len() * LANES);
                    term.push(residual);
                    z.iter()
                        .for_each(|panel| term.extend(panel[lane].0.map(|z| z * residual)));
                    term.truncate((output + 1) * width);
                }
            }
            visit(row, &mut term);
        };
        match self.terms.projection {
            Some(_) => {
                (self.backend).each_eta(&self.planes, rows, |row, eta| add(row, eta, (&[], 0)))
            }
            None => self.backend.each_expanded(&self.planes, rows, add),
        }
    }
}

/// That of a row of weight 1, in a fit of one output. `eta` lacks the offset.
pub fn information(problem: &Problem<'_>, row: usize, eta: f64) -> f64 {
    (problem.loss).information(eta + problem.observation(row, View::ALL).offset)
}

/// A query whose first outputs are those of `theta`. The others come from `more`.
pub fn stacked(theta: &Array2<f64>, more: Option<&Array2<f64>>) -> Query {
    let values = Vec::from_iter(theta.iter().chain(more.into_iter().flatten()).copied());
    let shape = (values.len() / theta.ncols(), theta.ncols());
    Query {
        theta: Array2::from_shape_fn(shape, |(plane, j)| values[plane * shape.1 + j]),
        view: View::ALL,
    }
}

/// Sums, and the complete units that wait to join them.
pub struct Pile {
    pub sums: UnitSums,
    waiting: Vec<f64>,
}

impl Pile {
    pub fn push(&mut self, unit: &[f64]) {
        self.waiting.extend_from_slice(unit);
        if self.waiting.len() == DEPTH * unit.len() {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let size = self.sums.products.ncols();
        let shape = (self.waiting.len() / size.max(1), size);
        if let Ok(units) = ArrayView2::from_shape(shape, &self.waiting) {
            self.sums.add(units);
        }
        self.waiting.clear();
    }
}
