//! The effects' block of the Hessian, with the main effect eliminated.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use rayon::prelude::*;

use crate::backend::effects::Cells;
use crate::math::line::Line;

/// A change of the effects whose curvature is a smaller share of its levels' own than this is
/// taken to have none: float64 cannot tell it from the changes that no row notices.
pub const FLATTEST: f64 = 1e-14;

pub struct Network<'n> {
    pub cells: &'n Cells,
    pub weights: Vec<f64>,
    /// The weight of each run, and of each other level.
    pub of_runs: Vec<f64>,
    pub of_others: Vec<f64>,
    pub total: f64,
    lightest: f64,
}

impl<'n> Network<'n> {
    pub fn new(cells: &'n Cells, weights: Vec<f64>) -> Self {
        let by_run = || {
            let sum = |run| weights[cells.of_run(run)].iter().sum();
            let lightest = weights.iter().fold(f64::MAX, |least, &own| least.min(own));
            (
                Vec::<f64>::from_iter((0..cells.groups.len()).map(sum)),
                lightest,
            )
        };
        let by_level = || {
            let mut sums = vec![0.0; cells.other_levels()];
            let levels = cells.others(0..cells.count());
            for (levels, weight) in levels.chunks_exact(cells.breadth().max(1)).zip(&weights) {
                (levels.iter()).for_each(|&level| sums[level as usize] += weight);
            }
            sums
        };
        let ((of_runs, lightest), of_others) = rayon::join(by_run, by_level);
        Self {
            cells,
            weights,
            total: of_runs.iter().sum(),
            of_runs,
            of_others,
            lightest,
        }
    }

    /// No eigenvalue but 0 is smaller, with the other levels scaled by their weights. Two effects
    /// make a graph, and no path through it is longer, or lighter, than this allows.
    pub fn least_curvature(&self) -> f64 {
        let along_paths = self.lightest / (self.total * self.of_others.len() as f64);
        match self.cells.breadth() {
            0 => 1.0,
            1 => along_paths.max(FLATTEST),
            _ => FLATTEST,
        }
    }

    /// The other levels' part of the Hessian times a vector. That is `others`, and for the main
    /// levels whatever makes their part equal `main`, which it then replaces. With no `main`,
    /// their part is to be 0, so this is a product with the Schur complement.
    pub fn times(&self, others: &[Line], main: Option<&mut [Line]>) -> Vec<Line> {
        let cells = self.cells;
        let pieces = match main {
            Some(main) => cells.pieces(main, |runs| runs.len()),
            None => cells.pieces(&mut [], |_| 0),
        };
        let task = |(main, runs): (&mut [Line], &Range<usize>)| {
            let runs = runs.clone();
            // Constants let the compiler unroll the usual cases.
            dispatch!(Level::new(), simd => match cells.breadth() {
                1 => self.times_in(simd, (runs, 1), others, main),
                2 => self.times_in(simd, (runs, 2), others, main),
                breadth => self.times_in(simd, (runs, breadth), others, main),
            })
        };
        let parts: Vec<_> = pieces.into_par_iter().zip(&cells.tasks).map(task).collect();
        let sum = parts.into_iter().reduce(|mut all, part| {
            Line::add_all(&mut all, &part);
            all
        });
        sum.unwrap_or_default()
    }

    #[inline(always)]
    fn times_in<S: Simd>(
        &self,
        simd: S,
        (runs, breadth): (Range<usize>, usize),
        others: &[Line],
        main: &mut [Line],
    ) -> Vec<Line> {
        let (mut sums, zero) = (vec![Line::default(); others.len()], f64x8::splat(simd, 0.0));
        for (place, run) in runs.enumerate() {
            let within = self.cells.of_run(run);
            let (weights, levels) = (&self.weights[within.clone()], self.cells.others(within));
            let mut left = main.get(place).map_or(zero, |own| own.load(simd));
            for (cell, &weight) in weights.iter().enumerate() {
                let levels = &levels[cell * breadth..][..breadth];
                left -= gathered(zero, others, levels) * weight;
            }
            let own = left * self.of_runs[run].recip();
            if let Some(main) = main.get_mut(place) {
                main.store(own);
            }
            for (cell, &weight) in weights.iter().enumerate() {
                let levels = &levels[cell * breadth..][..breadth];
                let change = gathered(own, others, levels) * weight;
                for &level in levels {
                    let sum = &mut sums[level as usize];
                    sum.store(sum.load(simd) + change);
                }
            }
        }
        sums
    }
}

#[inline(always)]
fn gathered<S: Simd>(mut sum: f64x8<S>, values: &[Line], levels: &[u32]) -> f64x8<S> {
    for &level in levels {
        sum += values[level as usize].load(sum.token());
    }
    sum
}
