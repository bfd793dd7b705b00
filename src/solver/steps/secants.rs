//! BFGS corrections to an estimate of the inverse Hessian.

use std::collections::VecDeque;

use ndarray::Array1;

use crate::solver::Point;

const MEMORY: usize = 30;

/// A step, and the change in the gradient along it.
#[derive(Clone)]
pub struct Secant {
    pub step: Array1<f64>,
    pub change: Array1<f64>,
    /// `step . change`, which is positive.
    pub bend: f64,
}

impl Secant {
    /// `None` if rounding has hidden the curvature.
    pub fn between(from: &Point, to: &Point) -> Option<Self> {
        let (step, change) = (&to.theta - &from.theta, &to.gradient - &from.gradient);
        let bend = step.dot(&change);
        let lengths = (step.dot(&step) * change.dot(&change)).sqrt();
        (bend > 1e-12 * lengths).then_some(Self { step, change, bend })
    }
}

/// The latest secants.
#[derive(Clone, Default)]
pub struct Secants(VecDeque<Secant>);

impl Secants {
    pub fn push(&mut self, secant: Secant) {
        if self.0.len() == MEMORY {
            self.0.pop_front();
        }
        self.0.push_back(secant);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The quasi-Newton step, by the two-loop recursion around the first estimate `inverse`.
    pub fn step(
        &self,
        gradient: &Array1<f64>,
        inverse: impl Fn(&Array1<f64>) -> Array1<f64>,
    ) -> Array1<f64> {
        let mut rest = -gradient;
        let mut shares = Vec::with_capacity(self.0.len());
        for secant in self.0.iter().rev() {
            let share = secant.step.dot(&rest) / secant.bend;
            rest.scaled_add(-share, &secant.change);
            shares.push(share);
        }
        let mut step = inverse(&rest);
        for (secant, share) in self.0.iter().zip(shares.into_iter().rev()) {
            let excess = secant.change.dot(&step) / secant.bend;
            step.scaled_add(share - excess, &secant.step);
        }
        step
    }
}
