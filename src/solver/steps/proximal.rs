//! The Newton step with an L1 penalty: the exact minimum of a quadratic model plus the penalty.

use ndarray::{Array1, Array2};

use crate::backend::Penalty;
use crate::solver::{Level, Point};

const MAX_ROUNDS: usize = 200;
const MAX_SWEEPS: usize = 100;

/// A candidate for the minimum, with the model's gradient there.
struct Candidate<'a> {
    hessian: &'a Array2<f64>,
    l1: &'a Array1<f64>,
    theta: Array1<f64>,
    gradient: Array1<f64>,
}

/// The step, and the condition number of the parameters that it leaves active.
///
/// Coordinate descent finds the signs cheaply, but closes in slowly on correlated columns. A solve
/// on the active set is exact once the signs are right. The two take turns until they agree.
pub fn step(
    hessian: &Array2<f64>,
    point: &Point,
    l1: &Array1<f64>,
    level: Level,
) -> Option<(Array1<f64>, f64)> {
    let mut candidate = Candidate {
        hessian,
        l1,
        theta: point.theta.clone(),
        gradient: point.gradient.clone(),
    };
    for _ in 0..MAX_ROUNDS {
        let _settled = (0..MAX_SWEEPS).any(|_| !candidate.sweep());
        let condition = candidate.solve_active(level)?;
        if candidate.zeros_are_optimal() {
            return Some((candidate.theta - &point.theta, condition));
        }
    }
    Some((candidate.theta - &point.theta, f64::INFINITY))
}

impl Candidate<'_> {
    fn set(&mut self, j: usize, value: f64) {
        if value != self.theta[j] {
            let change = value - self.theta[j];
            self.gradient.scaled_add(change, &self.hessian.row(j));
            self.theta[j] = value;
        }
    }

    /// Minimises over each parameter in turn. Returns whether any sign changed.
    fn sweep(&mut self) -> bool {
        let mut changed = false;
        for j in 0..self.theta.len() {
            let (old, bend) = (self.theta[j], self.hessian[[j, j]]);
            if bend > 0.0 {
                let new = Penalty::shrink(old - self.gradient[j] / bend, self.l1[j] / bend);
                changed |= self.l1[j] > 0.0 && new != old && new * old <= 0.0;
                self.set(j, new);
            }
        }
        changed
    }

    /// Goes to the minimum over the non-zero parameters, dropping each that reaches 0 on the way.
    fn solve_active(&mut self, level: Level) -> Option<f64> {
        loop {
            let is_active = |&j: &usize| self.theta[j] != 0.0 || self.l1[j] == 0.0;
            let active: Vec<usize> = (0..self.theta.len()).filter(is_active).collect();
            let block = Array2::from_shape_fn((active.len(), active.len()), |(a, b)| {
                self.hessian[[active[a], active[b]]]
            });
            let factor = level.factorise(&block)?;
            let downhill = |&j: &usize| -self.gradient[j] - self.l1[j].copysign(self.theta[j]);
            let step = factor.solve(&active.iter().map(downhill).collect());

            let crossings = active.iter().zip(&step).filter_map(|(&j, &change)| {
                let share = -self.theta[j] / change;
                (self.l1[j] > 0.0 && share > 0.0 && share <= 1.0).then_some((j, share))
            });
            let first = crossings.min_by(|a, b| a.1.total_cmp(&b.1));
            let share = first.map_or(1.0, |(_, share)| share);
            for (&j, change) in active.iter().zip(step) {
                self.set(j, self.theta[j] + share * change);
            }
            match first {
                Some((j, _)) => self.set(j, 0.0),
                None => return Some(factor.condition),
            }
        }
    }

    fn zeros_are_optimal(&self) -> bool {
        let pulled = |j: usize| self.gradient[j].abs() > self.l1[j] * (1.0 + 1e-9) + 1e-15;
        !(0..self.theta.len()).any(|j| self.theta[j] == 0.0 && self.l1[j] > 0.0 && pulled(j))
    }
}
