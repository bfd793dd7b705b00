//! When a solver stops, and what it hands back.

use std::fmt;

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use super::steps::Curvature;
use super::{Objective, Point, largest};
use crate::backend::Sample;
use crate::progress::Observer;
use crate::{Progress, Result, Stage};

/// Why the iterations ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// The estimated error of the coefficients is within the tolerance.
    Converged,
    /// The allowed iterations or updates are used up.
    IterationLimit,
    /// Rounding keeps the error from shrinking further.
    NoProgress,
    /// Some coefficients have no finite best value.
    Separation,
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Converged => "converged",
            Self::IterationLimit => "iteration limit",
            Self::NoProgress => "no progress",
            Self::Separation => "separation",
        })
    }
}

/// When to stop.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub tol: f64,
    /// `None` leaves it to the solver.
    pub max_iter: Option<usize>,
}

/// Where a solver ended.
pub struct Outcome {
    pub theta: Array1<f64>,
    pub stop: StopReason,
    /// The objective after each iteration, starting with none.
    pub history: Vec<f64>,
    /// The estimated error of `theta`, where the solver has one.
    pub error: Option<f64>,
    /// The last point that was evaluated: `theta`, or one small step before it.
    pub last: Point,
    pub curvature: Curvature,
    /// Under separation, a direction in which the objective falls for ever.
    pub escape: Option<Array1<f64>>,
}

impl Outcome {
    /// No iterations yet.
    pub fn starting(point: Point, curvature: Curvature) -> Self {
        Self {
            theta: point.theta.clone(),
            stop: StopReason::IterationLimit,
            history: vec![point.value],
            error: None,
            last: point,
            curvature,
            escape: None,
        }
    }

    pub fn iterations(&self) -> usize {
        self.history.len() - 1
    }

    pub fn value(&self) -> f64 {
        self.history[self.iterations()]
    }

    /// Records an iteration that led to `point`.
    pub(super) fn advance(&mut self, point: Point) {
        self.theta.assign(&point.theta);
        self.history.push(point.value);
        self.error = None;
        self.last = point;
    }

    /// Applies the Newton step that showed convergence. A small one needs no pass of its own.
    pub(super) fn take_last_step(
        &mut self,
        objective: &Objective<'_>,
        step: &Array1<f64>,
    ) -> Result<()> {
        let theta = &self.last.theta + step;
        // Whoever fits a sample evaluates its result on all the rows.
        if largest(step) > 1e-4 && objective.sample == Sample::ALL {
            let point = objective.at(theta)?;
            if point.value <= self.last.value + objective.noise(&self.last) {
                let error = self.error;
                self.advance(point);
                self.error = error;
            }
        } else {
            let change = 0.5 * objective.first_order_change(&self.last, &theta);
            // No loss that was positive can fall below 0, whatever the rounding.
            let floor = if self.last.value < 0.0 { f64::MIN } else { 0.0 };
            self.history.push((self.last.value + change).max(floor));
            self.theta = theta;
        }
        Ok(())
    }

    pub(super) fn ended(mut self, stop: StopReason) -> Self {
        self.stop = stop;
        self
    }

    pub(super) fn tell(&self, total: Option<usize>, observer: &mut Observer<'_>) -> Result<()> {
        let progress = Progress {
            stage: Stage::Solve,
            done: self.iterations(),
            total,
            objective: Some(self.value()),
        };
        progress.tell(observer)
    }
}
