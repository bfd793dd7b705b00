//! Steps on listed batches.
//!
//! Centring gives every column a share of each step. Without a penalty those shares add up, so they
//! are settled once at the end, and a step costs only its batch's entries. A penalty shrinks each
//! column in its own way, and then every step has to visit them all.

use ndarray::Array2;

use super::source::{Planes, SparseSource};
use crate::backend::cpu::CpuBackend;
use crate::backend::cpu::fused::Terms;
use crate::backend::cpu::schedule::Rows;
use crate::backend::{Penalty, Query, View};

const VIEWS: &[View] = &[View::ALL];

impl SparseSource<'_> {
    /// A step for each batch and rate. A batch's gradient is its weighted sum over `weight`.
    pub fn descend<'b>(
        &self,
        backend: &CpuBackend<'_>,
        theta: &mut Array2<f64>,
        (steps, weight): (impl Iterator<Item = (&'b [usize], &'b f64)>, f64),
        penalty: &Penalty,
    ) {
        if penalty.l1.iter().chain(&penalty.l2).all(|&own| own == 0.0) {
            let mut lazy = Lazy::new(self, theta, penalty);
            steps.for_each(|(batch, rate)| lazy.step(backend, batch, rate / weight));
            return lazy.settle(theta);
        }
        let mut queries = [Query {
            theta: std::mem::take(theta),
            view: View::ALL,
        }];
        for (batch, &rate) in steps {
            let (_, gradient) = self.losses(backend, (&queries, VIEWS), &Rows::Listed(batch), None);
            penalty.step(&mut queries[0].theta, &gradient, weight, rate);
        }
        *theta = std::mem::take(&mut queries[0].theta);
    }
}

/// Parameters whose scattered columns each still lack `drift` times their centre.
struct Lazy<'l> {
    source: &'l SparseSource<'l>,
    free: &'l Array2<bool>,
    packed: Planes,
    /// All zeros between steps.
    gradient: Planes,
    /// For each output.
    intercepts: Vec<f64>,
    drift: Vec<f64>,
    /// For each output, the sum of the free scattered columns' squared centres in the frame.
    centres: Vec<f64>,
}

impl<'l> Lazy<'l> {
    fn new(source: &'l SparseSource<'l>, theta: &Array2<f64>, penalty: &'l Penalty) -> Self {
        let mut lazy = Self {
            source,
            free: &penalty.free,
            packed: source.pack(theta.outer_iter()),
            gradient: source.zeros(theta.nrows()),
            intercepts: theta.column(0).to_vec(),
            drift: vec![0.0; theta.nrows()],
            centres: Vec::new(),
        };
        let square = |output, j| lazy.pull(output, j) * source.frame.center[j];
        let sum = |output| (0..source.inverse.len()).map(|j| square(output, j)).sum();
        lazy.centres = (0..theta.nrows()).map(sum).collect();
        lazy
    }

    /// How far a unit of drift moves the packed parameter of a scattered column.
    fn pull(&self, output: usize, j: usize) -> f64 {
        let inverse = self.source.inverse[j] * f64::from(self.free[[output, 1 + j]]);
        self.source.frame.center[j] * inverse * inverse
    }

    fn step(&mut self, backend: &CpuBackend<'_>, batch: &[usize], rate: f64) {
        let (source, outputs, mut places) = (self.source, self.drift.len(), Vec::new());
        for &row in batch {
            (source.parts).each_scattered(row, |place, _| places.push(place));
        }
        places.sort_unstable();
        places.dedup();
        let slots = |output: usize| {
            let slot = move |&j: &usize| (j, (source.front() + j) * outputs + output);
            places.iter().map(slot)
        };
        for output in 0..outputs {
            for (j, at) in slots(output) {
                self.packed.values[at] += self.drift[output] * self.pull(output, j);
            }
        }
        let (terms, rows) = (&mut Terms::new(backend, VIEWS, 0), &Rows::Listed(batch));
        source.add_losses(
            (backend, VIEWS),
            (&self.packed, rows),
            terms,
            &mut self.gradient,
        );
        for output in 0..outputs {
            let mut take = |at: usize| rate * std::mem::take(&mut self.gradient.values[at]);
            let total = take(output);
            let own = total * f64::from(self.free[[output, 0]]);
            let mut constant = -own - total * self.centres[output];
            for (at, &j) in (1..).zip(&source.full) {
                let at = at * outputs + output;
                self.packed.values[at] -= take(at) * f64::from(self.free[[output, 1 + j]]);
            }
            for (j, at) in slots(output) {
                let stored = rate * std::mem::take(&mut self.gradient.values[at]);
                let inverse = source.inverse[j] * f64::from(self.free[[output, 1 + j]]);
                let pull = self.pull(output, j);
                self.packed.values[at] -= stored * inverse * inverse + self.drift[output] * pull;
                constant += stored * pull;
            }
            self.packed.values[output] += constant;
            self.intercepts[output] -= own;
            self.drift[output] += total;
        }
    }

    fn settle(self, theta: &mut Array2<f64>) {
        let (source, outputs) = (self.source, self.drift.len());
        for (output, mut theta) in theta.outer_iter_mut().enumerate() {
            let packed = |slot: usize| self.packed.values[slot * outputs + output];
            theta[0] = self.intercepts[output];
            for j in (0..source.inverse.len()).filter(|&j| self.free[[output, 1 + j]]) {
                let own = packed(source.front() + j) + self.drift[output] * self.pull(output, j);
                theta[1 + j] = own * source.frame.scale[j];
            }
            (source.full.iter().zip(1..)).for_each(|(j, slot)| theta[1 + j] = packed(slot));
        }
    }
}
