//! Losses, gradients and predictions.

use ndarray::Array2;
use rayon::prelude::*;

use super::shares;
use super::source::{Planes, SparseSource};
use crate::backend::cpu::fused::{Sums, Terms};
use crate::backend::cpu::schedule::Rows;
use crate::backend::cpu::{CpuBackend, Record};
use crate::backend::{Query, Sample, View};

type Score<'s> = dyn Fn(usize, &mut [f64]) + 's;

impl SparseSource<'_> {
    /// The sums of some queries, and their gradients one under the other.
    pub fn losses(
        &self,
        backend: &CpuBackend<'_>,
        (queries, views): (&[Query], &[View]),
        rows: &Rows<'_>,
        record: Option<&Record>,
    ) -> (Sums, Array2<f64>) {
        let theta = self.pack(queries.iter().flat_map(|query| query.theta.outer_iter()));
        let task = |rows: &Rows<'_>| {
            let (mut terms, mut gradient) =
                (Terms::new(backend, views, 0), self.zeros(theta.count));
            terms.record = record;
            self.add_losses((backend, views), (&theta, rows), &mut terms, &mut gradient);
            (terms.sums, gradient)
        };
        let (sums, gradient) = self.reduce((rows, theta.count), &task, &|all, part| {
            all.0.merge(part.0);
            all.1.merge(&part.1);
        });
        (sums, self.unpack(&gradient))
    }

    pub(super) fn add_losses(
        &self,
        (backend, views): (&CpuBackend<'_>, &[View]),
        (theta, rows): (&Planes, &Rows<'_>),
        terms: &mut Terms<'_>,
        gradient: &mut Planes,
    ) {
        let keep = &|rows: &mut _| backend.problem.keep(rows, views);
        self.walk(rows, keep, &mut |batch| {
            batch.predict(theta, &mut terms.eta);
            terms.weigh(&batch.rows);
            batch.accumulate(&terms.eta, gradient);
        });
    }

    /// `theta z` of every row: rows x `theta.nrows()`.
    pub fn predict(&self, theta: &Array2<f64>) -> Array2<f64> {
        let (all, outputs) = (Rows::sampled(Sample::ALL, self.parts.rows), theta.nrows());
        let tasks = shares::tasks(shares::entries(self.parts, &all), 0);
        let (packed, step) = (self.pack(theta.outer_iter()), all.len().div_ceil(tasks));
        let mut predictions = Array2::zeros((all.len(), outputs));
        let values = predictions.as_slice_mut().unwrap_or_default();
        let shares = values.par_chunks_mut((step * outputs).max(1)).enumerate();
        shares.for_each(|(task, mut values)| {
            self.walk(&all.part(task * step, step), &|_| {}, &mut |batch| {
                let eta = batch.predict_rows(&packed);
                let own = values.split_off_mut(..eta.len()).unwrap_or_default();
                own.copy_from_slice(eta);
            });
        });
        predictions
    }

    /// Calls `visit` with the index and `theta z` of each of `rows` that `keep` leaves.
    pub fn each_predictor(
        &self,
        (theta, rows): (&Array2<f64>, &Rows<'_>),
        keep: &dyn Fn(&mut Vec<usize>),
        visit: &mut dyn FnMut(usize, &[f64]),
    ) {
        let packed = self.pack(theta.outer_iter());
        self.walk(rows, keep, &mut |batch| {
            let rows = batch.rows.clone();
            let etas = batch.predict_rows(&packed).chunks_exact(packed.count);
            (rows.into_iter().zip(etas)).for_each(|(row, eta)| visit(row, eta));
        });
    }

    /// Sums the rows' scores over each run of `rows`, and hands `visit` its last row and its sum.
    /// `is_last` tells where a run ends, and `score` turns a row's `theta z` into its multiplier.
    pub fn each_run(
        &self,
        (theta, rows): (&Array2<f64>, &Rows<'_>),
        (score, is_last): (&Score<'_>, &dyn Fn(usize) -> bool),
        visit: &mut dyn FnMut(usize, &[f64]),
    ) {
        let (packed, outputs) = (self.pack(theta.outer_iter()), theta.nrows());
        let mut sums = self.zeros(outputs);
        self.walk(rows, &|_| {}, &mut |batch| {
            let (mut shares, mut done) = (batch.predict_rows(&packed).to_vec(), 0);
            (batch.rows.iter().zip(shares.chunks_mut(outputs)))
                .for_each(|(&row, eta)| score(row, eta));
            for run in batch.rows.split_inclusive(|&row| is_last(row)) {
                batch.accumulate_from(
                    done,
                    &shares[done * outputs..][..run.len() * outputs],
                    &mut sums,
                );
                done += run.len();
                if is_last(batch.rows[done - 1]) {
                    visit(
                        batch.rows[done - 1],
                        self.unpack(&sums).as_slice().unwrap_or_default(),
                    );
                    sums.values.fill(0.0);
                }
            }
        });
    }

    /// The fewest rows that are worth a call of [`Self::each_predictor`], which packs `theta`.
    pub fn least_rows(&self) -> usize {
        let all = Rows::sampled(Sample::ALL, self.parts.rows);
        all.len() / shares::tasks(shares::entries(self.parts, &all), self.inverse.len()) / 2
    }
}
