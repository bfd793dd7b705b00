//! Newton's method, one sweep a step.

use ndarray::aview1;

use super::conjugate::Conjugate;
use super::network::{FLATTEST, Network};
use super::rows::Panels;
use super::slopes::{self, Inverse};
use super::step::{Goal, Reduced, reduce};
use crate::backend::Gram;
use crate::backend::effects::{Cells, Move, Point, Sweep, SweepSums};
use crate::family::Loss;
use crate::math::random::Stream;
use crate::solver::checks::redundancy::Redundant;
use crate::solver::{Limits, largest};
use crate::{Result, StopReason};

const USUAL_ITERATIONS: usize = 200;
/// The least residual worth asking for.
const ROUNDING: f64 = 1e-14;
/// A step that moves no row's linear predictor further than this is no sign of separation.
const SETTLED: f64 = 0.02;
/// A generous bound on the relative rounding of a sweep's sums.
const SUMMING: f64 = 1e-12;
const HALVINGS: usize = 40;

/// Where the iterations have got to.
pub struct Course {
    pub point: Point,
    pub stop: StopReason,
    /// The mean loss before each step.
    pub history: Vec<f64>,
    pub error: Option<f64>,
    /// Columns count from 0. One that nothing explains is absorbed by the effects alone.
    pub aliased: Vec<Redundant>,
    /// Under separation: a step, and the most that a row gains by it.
    pub escape: Option<(Move, f64)>,
    /// The mean square of what the slopes add to the effects' own fit.
    pub explained: f64,
    pub sweeps: usize,
}

pub struct Newton<'n> {
    rows: &'n dyn Panels,
    cells: &'n Cells,
    loss: Loss,
    limits: Limits,
    /// `Σ weight`, and each column's uncentred size in the frame.
    scales: (f64, &'n [f64]),
    solver: Conjugate<'n>,
    /// Of the last sweep that was reduced.
    network: Option<Network<'n>>,
    /// The columns that are not aliased, once that is known.
    free: Option<Vec<usize>>,
    /// The residual of the projections that keeps the slopes within the tolerance.
    precision: f64,
    pub course: Course,
}

impl<'n> Newton<'n> {
    pub fn new(
        rows: &'n dyn Panels,
        (loss, limits): (Loss, Limits),
        scales: (f64, &'n [f64]),
        start: &Move,
        pulse: &'n dyn Fn() -> Result<()>,
    ) -> Result<Self> {
        let cells = rows.cells()?;
        let layout = &cells.layout;
        let mut point = Point::zero(start.slopes.len(), layout.levels());
        point.advance(start, 1.0);
        let (probe, mut random) = (point.probe_lane(), Stream::new(0, 2, 0));
        (point.rows_mut().skip(layout.main_levels())).for_each(|row| row[probe] = random.uniform());
        let course = Course {
            point,
            stop: StopReason::IterationLimit,
            history: Vec::new(),
            error: None,
            aliased: Vec::new(),
            escape: None,
            explained: 0.0,
            sweeps: 0,
        };
        Ok(Self {
            rows,
            cells,
            loss,
            limits,
            scales,
            solver: Conjugate::new(pulse),
            network: None,
            free: None,
            precision: precision(limits.tol, 2.0 * start.slopes.len() as f64),
            course,
        })
    }

    /// Iterates to the end. `kind` is that of the first sweep.
    pub fn minimise(
        &mut self,
        mut kind: Sweep,
        tell: &dyn Fn(&Course) -> Result<()>,
    ) -> Result<()> {
        let mut sums = self.sweep(kind)?;
        let (mut reach, mut least_error, mut stalls, mut escapes) = (1.0, f64::INFINITY, 0, 0);
        self.course.stop = loop {
            let is_start = matches!(kind, Sweep::Start(_));
            let ceiling = if is_start {
                f64::MAX
            } else {
                sums.loss + 1e-12 * sums.size
            };
            self.course.history.push(sums.loss / self.scales.0);
            tell(&self.course)?;
            if !sums.loss.is_finite() {
                break StopReason::NoProgress;
            }
            // Far from the optimum a rough step serves, unless it may be one that separates.
            let is_far = self.free.is_some() && reach > 1e-2 && !self.loss.is_quadratic();
            let goal = Goal {
                share: if is_far && escapes == 0 { 1e-2 } else { 0.0 },
                projections: self.precision,
                effects: if is_far || escapes > 0 {
                    ROUNDING
                } else {
                    self.precision
                },
            };
            let (reduced, Some(inverse)) = self.solve(sums, kind, goal)? else {
                break StopReason::NoProgress;
            };
            let step = self.step(&inverse, &reduced);
            if self.ends_with(&step, &inverse, &reduced) {
                break StopReason::Converged;
            }
            let margins = self.rows.margins(&step)?;
            reach = margins.highest.max(-margins.lowest);
            let (of_hessian, of_slopes) = inverse.doubt(&reduced);
            let scale = largest(&aview1(&self.course.point.slopes)).max(1.0);
            let error = reach.max(largest(&aview1(&step.slopes)) + of_slopes) / scale;
            // Steps by the expected curvature fall short of the optimum.
            let error = error.max(of_hessian) * if self.loss.is_convex() { 1.0 } else { 10.0 };
            self.course.error = Some(error).filter(|error| error.is_finite() && !is_start);
            self.precision = precision(self.limits.tol, inverse.gain());
            if !is_start && error <= self.limits.tol && reach <= SETTLED {
                self.course.point.advance(&step, 1.0);
                self.explain(&reduced);
                break StopReason::Converged;
            }
            self.explain(&reduced);

            let lost = -margins.lowest / margins.highest;
            let is_moving = !is_start && margins.highest > SETTLED;
            escapes = if is_moving && lost <= 1e-3 {
                escapes + 1
            } else {
                0
            };
            if escapes >= 2 && lost <= 1e-7 {
                self.course.escape = Some((step, margins.highest));
                break StopReason::Separation;
            }
            let is_stalled = !is_far && reach <= SETTLED && error >= 0.9 * least_error;
            stalls = if is_stalled { stalls + 1 } else { 0 };
            least_error = least_error.min(error);
            if stalls == 3 {
                break StopReason::NoProgress;
            }
            if self.course.history.len() > self.limits.max_iter.unwrap_or(USUAL_ITERATIONS) {
                break StopReason::IterationLimit;
            }
            kind = Sweep::Newton;
            match self.search_along(&step, ceiling)? {
                Some(next) => sums = next,
                None => break StopReason::NoProgress,
            }
        };
        Ok(())
    }

    /// Takes a linear fit's step as its last, if another sweep could find only rounding within the
    /// tolerance.
    fn ends_with(&mut self, step: &Move, inverse: &Inverse, reduced: &Reduced) -> bool {
        let (course, tol) = (&self.course, self.limits.tol);
        let length = largest(&aview1(&step.slopes));
        let is_usual = self.loss.is_quadratic() && course.aliased.is_empty() && length > tol;
        let ([before], true) = (&course.history[..], is_usual) else {
            return false;
        };
        let after = before - reduced.fall - aview1(&reduced.pull).dot(&aview1(&step.slopes)) / 2.0;
        let (of_hessian, of_slopes) = inverse.doubt(reduced);
        let rounding = SUMMING * inverse.growth(reduced, 1.0) * length.max(1.0);
        let error = of_slopes + of_hessian * length.max(1.0) + rounding;
        // The loss of a nearly perfect fit would be lost in the subtraction.
        let is_last = error <= tol && after > 1e-3 * before && self.limits.max_iter != Some(0);
        if is_last {
            self.course.point.advance(step, 1.0);
            self.course.history.push(after);
            self.course.error = Some(error);
            self.explain(reduced);
        }
        is_last
    }

    /// Sweeps the columns under the expected information, with no change to the fit: what an
    /// aliased slope did passes to the other parameters.
    pub fn settle(&mut self) -> Result<()> {
        let sums = self.sweep(Sweep::Information)?;
        if self.course.history.is_empty() {
            self.course.history.push(sums.loss / self.scales.0);
        }
        let (reduced, inverse) =
            self.solve(sums, Sweep::Information, Goal::exactly(self.precision))?;
        if let Some(inverse) = inverse {
            let step = self.step(&inverse, &reduced);
            self.course.point.advance(&step, 1.0);
        }
        self.explain(&reduced);
        Ok(())
    }

    /// Each main group's share of the last sweep's weight.
    pub fn main_shares(&self) -> Vec<f64> {
        let cells = self.cells;
        let mut shares = vec![0.0; cells.layout.main_levels()];
        if let Some(network) = &self.network {
            for (&group, weight) in cells.groups.iter().zip(&network.of_runs) {
                shares[group as usize] = weight / self.scales.0;
            }
        }
        shares
    }

    fn sweep(&mut self, kind: Sweep) -> Result<SweepSums> {
        self.course.sweeps += 1;
        self.rows.sweep(&self.course.point, kind)
    }

    /// Takes as much of the step as keeps the loss under `ceiling`.
    fn search_along(&mut self, step: &Move, ceiling: f64) -> Result<Option<SweepSums>> {
        let origin = self.course.point.fitted();
        for halvings in 0..HALVINGS {
            self.course
                .point
                .advance(step, 0.5f64.powi(halvings as i32));
            let sums = self.sweep(Sweep::Newton)?;
            // Rounding can lift a loss of nearly 0, but no Newton step overshoots a quadratic.
            if sums.loss <= ceiling || self.loss.is_quadratic() {
                return Ok(Some(sums));
            }
            self.course.point.return_to(&origin);
        }
        Ok(None)
    }

    /// Returns the sum of the weights too.
    fn reduce(&mut self, mut sums: SweepSums, goal: Goal) -> Result<(Reduced, f64)> {
        let network = match self.network.take().filter(|_| self.loss.is_quadratic()) {
            Some(same) => same,
            None => {
                self.solver.weights_changed();
                Network::new(self.cells, std::mem::take(&mut sums.weights))
            }
        };
        let network = &*self.network.insert(network);
        let reduced = reduce(
            (network, &mut self.solver),
            &sums,
            &mut self.course.point,
            goal,
        )?;
        Ok((reduced, network.total))
    }

    /// The first call finds the aliased columns.
    fn solve(
        &mut self,
        sums: SweepSums,
        kind: Sweep,
        goal: Goal,
    ) -> Result<(Reduced, Option<Inverse>)> {
        let (mut reduced, total) = self.reduce(sums, goal)?;
        if self.free.is_none() {
            let mut free = Vec::from_iter(0..self.course.point.slopes.len());
            if Inverse::if_clear(&reduced, &free, 1.0).is_none() {
                // Only a column that is swept to its last digits shows that nothing is left of it.
                for _ in 0..2 {
                    let sums = self.sweep(kind)?;
                    reduced = self.reduce(sums, Goal::exactly(ROUNDING))?.0;
                }
                self.course.aliased =
                    slopes::aliased(self.rows, &self.course.point, self.scales.1)?;
                free.retain(|&j| self.course.aliased.iter().all(|found| found.column != j));
            }
            self.free = Some(free);
        }
        let free = self.free.as_deref().unwrap_or_default();
        let inverse = match (Inverse::if_clear(&reduced, free, 0.0), kind) {
            (Some(inverse), _) => Some(inverse),
            (None, Sweep::Start(_)) => Inverse::damped(&reduced, free),
            (None, _) => {
                Inverse::by_rows(self.rows, (&self.course.point, Gram::Hessian, total), free)?
            }
        };
        Ok((reduced, inverse))
    }

    /// The effects give up what the slopes' step adds to their groups.
    fn step(&self, inverse: &Inverse, reduced: &Reduced) -> Move {
        let point = &self.course.point;
        let slopes = inverse.step(reduced, &point.slopes);
        let effect = |(row, own): (&[f64], &f64)| {
            (row.iter().zip(&slopes)).fold(*own, |left, (share, by)| left - share * by)
        };
        Move {
            effects: point.rows().zip(&reduced.effects).map(effect).collect(),
            slopes,
        }
    }

    fn explain(&mut self, reduced: &Reduced) {
        let slopes = aview1(&self.course.point.slopes);
        self.course.explained = slopes.dot(&reduced.hessian.dot(&slopes));
    }
}

/// The residual at which [`Inverse::doubt`] is well within `tol`, whatever the network.
fn precision(tol: f64, gain: f64) -> f64 {
    ((0.2 * FLATTEST * tol.min(1e-6)).sqrt() / gain.max(1.0)).max(ROUNDING)
}
