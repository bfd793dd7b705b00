//! Fits that only prepare for another, each under a loss of its own and from where the last ended.

use std::cell::Cell;

use ndarray::Array2;

use super::{Backends, FitOptions, Plan, Solver, Stopwatch};
use crate::Result;
use crate::backend::View;
use crate::family::Loss;
use crate::progress::Observer;
use crate::solver::{Outcome, Space};

impl Backends<'_> {
    /// Runs `task` on the same rows under another loss.
    pub fn under<T>(self, loss: Loss, task: impl FnOnce(Backends<'_>) -> Result<T>) -> Result<T> {
        let exact = &*self.exact.exactly_under(loss)?;
        // Float32 cannot tell how near a barrier a row is.
        let on_device = self.device.is_some() && loss.parts().barrier.is_none();
        let search = on_device.then(|| self.search.under(loss)).transpose()?;
        task(Backends {
            search: search.as_deref().unwrap_or(exact),
            exact,
            device: self.device,
        })
    }
}

/// A series of such fits.
pub struct Trials<'t> {
    /// The next one's plan.
    pub plan: Plan,
    pub backends: Backends<'t>,
    pub space: Space,
    pub passes: Cell<f64>,
    /// The user's objective after each iteration so far.
    pub history: Vec<f64>,
}

impl<'t> Trials<'t> {
    pub fn new(plan: &Plan, backends: Backends<'t>) -> Result<Self> {
        let (passes, own) = (Cell::new(0.0), &plan.options);
        let sums = plan.sums(plan.usable(backends), &passes);
        let (space, _) = plan.space(own.l1, own.l2, &sums)?;
        let options = FitOptions {
            solver: Solver::Auto,
            max_iter: None,
            covariance: None,
            tol: own.tol.clamp(1e-12, 1e-6),
            ..own.clone()
        };
        Ok(Self {
            plan: Plan {
                options,
                ..plan.clone()
            },
            backends,
            space,
            passes,
            history: Vec::new(),
        })
    }

    /// Where the last one ended.
    pub fn theta(&self) -> Array2<f64> {
        self.space.unpack(&self.space.pack(&self.plan.start()))
    }

    pub fn fit(&mut self, observer: &mut Observer<'_>) -> Result<Outcome> {
        let plan = &self.plan;
        let run = self.backends.under(plan.options.loss(), |backends| {
            let backends = plan.usable(backends);
            let objective =
                plan.objective(plan.sums(backends, &self.passes), &self.space, View::ALL);
            let (search, _) = plan.find(&objective, backends, &mut Stopwatch::start(), observer)?;
            Ok(search.run)
        })?;
        let iterations = run.history[..run.iterations()].iter();
        (self.history).extend(iterations.map(|&value| plan.in_own_objective(value)));
        self.plan.head_start = Some(self.space.unpack(&run.theta));
        Ok(run)
    }
}
