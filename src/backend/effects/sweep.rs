//! The one pass that a Newton step needs.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::panel::{Panel, masks};
use super::point::Point;
use crate::backend::{View, working_curvature};
use crate::family::{Bending, Loss};
use crate::math::line::{LANES, Line};
use crate::math::product::add_product;

/// The rows in hand at once, which stay in the first-level cache.
const BATCH: usize = 128;

/// How the rows are weighed, and what the effect's lane holds for each.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Sweep {
    /// By curvature, with the residual that a Newton step is to remove.
    Newton,
    /// The same for the quadratic model around each row's own target, drawn towards this mean.
    /// Its minimum is near the optimum however widely the groups differ.
    Start(f64),
    /// By expected information, with no residual.
    Information,
}

/// Sums of `u = weight * curvature * [swept columns, -residual / curvature, swept probe]`.
#[derive(Serialize, Deserialize)]
pub struct SweepSums {
    /// `Σ weight * loss`, and the same of its size, which its rounding follows.
    pub loss: f64,
    pub size: f64,
    /// `Σ weight * curvature` for each cell.
    pub weights: Vec<f64>,
    /// `Σ u` for each of these main groups, which may repeat, and for each other level.
    pub groups: Vec<u32>,
    pub main: Vec<Line>,
    pub others: Vec<Line>,
    /// `Σ u (swept columns)ᵀ`, padded to whole lines.
    pub products: Array2<f64>,
}

impl SweepSums {
    fn zero(other_levels: usize, lines: usize) -> Self {
        Self {
            loss: 0.0,
            size: 0.0,
            weights: Vec::new(),
            groups: Vec::new(),
            main: Vec::new(),
            others: vec![Line::default(); other_levels * lines],
            products: Array2::zeros((lines * LANES, lines * LANES)),
        }
    }

    /// Adds the sums of other rows, whose cells come after these.
    pub fn merge(&mut self, other: Self) {
        self.loss += other.loss;
        self.size += other.size;
        self.weights.extend(other.weights);
        self.groups.extend(other.groups);
        self.main.extend(other.main);
        Line::add_all(&mut self.others, &other.others);
        self.products += &other.products;
    }
}

/// One value for each row of a batch.
type Strip = [Line; BATCH / LANES];

fn flat(strip: &mut Strip) -> &mut [f64] {
    bytemuck::cast_slice_mut(strip)
}

impl Panel<'_> {
    pub fn sweep(&self, point: &Point, kind: Sweep) -> SweepSums {
        let (cells, lines) = (&*self.cells, point.lines());
        let mut weights = vec![0.0; cells.count()];
        let mut main = vec![Line::default(); cells.groups.len() * lines];
        let pieces = (cells.pieces(&mut weights, |runs| cells.of_runs(runs).len()))
            .into_par_iter()
            .zip(cells.pieces(&mut main, |runs| runs.len() * lines));
        let task = |(out, runs): ((&mut [f64], &mut [Line]), &Range<usize>)| {
            let runs = runs.clone();
            dispatch!(Level::new(), simd => match lines {
                1 => self.sweep_runs(simd, (point, kind, 1), runs, out),
                _ => self.sweep_runs(simd, (point, kind, lines), runs, out),
            })
        };
        let parts: Vec<_> = pieces.zip(&cells.tasks).map(task).collect();
        let sums = parts.into_iter().reduce(|mut all, part| {
            all.merge(part);
            all
        });
        self.features.meter.host_rows.add(cells.count());
        SweepSums {
            weights,
            groups: cells.groups.clone(),
            main,
            ..sums.unwrap_or_else(|| SweepSums::zero(cells.other_levels(), lines))
        }
    }

    #[inline(always)]
    fn sweep_runs<S: Simd>(
        &self,
        simd: S,
        (point, kind, lines): (&Point, Sweep, usize),
        runs: Range<usize>,
        (weights, main): (&mut [f64], &mut [Line]),
    ) -> SweepSums {
        let (cells, columns) = (&*self.cells, point.slopes.len());
        let mut sums = SweepSums::zero(cells.other_levels(), lines);
        let masks = &masks(columns)[..lines];
        let is_effect = |lane: usize| f64::from(lane == point.effect_lane());
        let effect = &Line::pack((0..).map(is_effect), lines)[..lines];
        let rest = &Line::pack((0..).map(|lane| 1.0 - is_effect(lane)), lines)[..lines];
        let mut swept = vec![Line::default(); BATCH * lines];
        let mut weighed = swept.clone();
        let (all, mut run) = (cells.of_runs(runs.clone()), runs.start);
        for (first, weights) in all.clone().step_by(BATCH).zip(weights.chunks_mut(BATCH)) {
            let (rows, mut pulls) = (first..all.end.min(first + BATCH), Strip::default());
            let out = (&mut swept[..], flat(&mut pulls));
            self.swept(simd, (point, masks), (rows.clone(), run), out);
            self.weigh(simd, kind, rows.clone(), (&mut pulls, weights), &mut sums);

            let (mut end, pulls) = (cells.of_run(run).end, flat(&mut pulls));
            for (i, row) in rows.clone().enumerate() {
                let levels = cells.others(row..row + 1);
                for k in 0..lines {
                    let u = swept[i * lines + k].load(simd) * (rest[k].load(simd) * weights[i])
                        + effect[k].load(simd) * pulls[i];
                    weighed[i * lines + k].store(u);
                    let own = &mut main[(run - runs.start) * lines + k];
                    own.store(own.load(simd) + u);
                    for &level in levels {
                        let sum = &mut sums.others[level as usize * lines + k];
                        sum.store(sum.load(simd) + u);
                    }
                }
                if row + 1 == end && run + 1 < runs.end {
                    run += 1;
                    end = cells.of_run(run).end;
                }
            }
            let [u, z] = [&weighed, &swept].map(|batch| {
                let values = bytemuck::cast_slice(&batch[..rows.len() * lines]);
                ArrayView2::<f64>::from_shape((rows.len(), lines * LANES), values)
            });
            if let (Ok(u), Ok(z)) = (u, z) {
                add_product(sums.products.view_mut(), 1.0, u.t(), z);
            }
        }
        sums
    }

    /// Replaces the rows' linear predictors by `-weight * residual`, and writes their weights.
    #[inline(always)]
    fn weigh<S: Simd>(
        &self,
        simd: S,
        kind: Sweep,
        rows: Range<usize>,
        (eta, weights): (&mut Strip, &mut [f64]),
        sums: &mut SweepSums,
    ) {
        let problem = self.problem(&self.features, &self.frame);
        let [mut y, mut own, mut roots, mut losses] = [Strip::default(); 4];
        for (i, row) in rows.clone().enumerate() {
            let seen = problem.observation(row, View::ALL);
            (flat(&mut y)[i], weights[i]) = (seen.y, seen.weight);
            flat(eta)[i] += seen.offset;
        }
        let mut residuals = *eta;
        let none = f64x8::splat(simd, 0.0);
        for k in 0..rows.len().div_ceil(LANES) {
            losses[k].store(
                self.loss
                    .losses(&mut residuals[k..=k], y[k].load(simd), none),
            );
        }
        for (loss, weight) in flat(&mut losses).iter().zip(&*weights) {
            sums.loss += weight * loss;
            sums.size += weight * loss.abs();
        }
        let loss = self.loss_for(kind);
        own.copy_from_slice(eta);
        if let Sweep::Start(mean) = kind {
            let share = if loss.is_binary() { 0.5 } else { 0.1 };
            for (own, y) in flat(&mut own).iter_mut().zip(flat(&mut y)).take(rows.len()) {
                *own = loss.linked((*y + share * (mean - *y)).max(0.5 * share * mean));
            }
            residuals = own;
            for k in 0..rows.len().div_ceil(LANES) {
                loss.losses(&mut residuals[k..=k], y[k].load(simd), none);
            }
        }
        roots.copy_from_slice(&own);
        for k in 0..rows.len().div_ceil(LANES) {
            loss.curvature_factors(&mut roots[k..=k], y[k].load(simd), none);
        }
        let pull = f64::from(!matches!(kind, Sweep::Information));
        let [eta, own, roots, residuals] = [eta, &mut own, &mut roots, &mut residuals].map(flat);
        for (i, weight) in weights.iter_mut().enumerate() {
            let curvature = working_curvature(roots[i] * roots[i], residuals[i]);
            eta[i] = pull * *weight * (curvature * (own[i] - eta[i]) - residuals[i]);
            *weight *= curvature;
        }
    }

    fn loss_for(&self, kind: Sweep) -> Loss {
        match kind {
            Sweep::Newton => self.loss,
            Sweep::Start(_) | Sweep::Information => self.loss.bending(Bending::Expected),
        }
    }
}
