//! A fit with Firth's penalty, whose coefficients are finite even under separation.

use ndarray::Array2;

use super::{Backends, FitOptions, Plan, Report, Solver};
use crate::backend::View;
use crate::base::settings::{FIRTH, SOLVER, VERIFY};
use crate::family::Dispersion;
use crate::inference::{FirthReport, Profiler};
use crate::progress::Observer;
use crate::solver::firth::Firth;
use crate::solver::methods::auto;
use crate::solver::steps::Curvature;
use crate::solver::verify::Verdict;
use crate::solver::{Limits, Objective, Outcome, Space};
use crate::{Covariance, Error, Result, StopReason, Warning, WarningKind};

const DEFAULT_MAX_ITER: usize = 200;
/// The most rows x parameters x (parameters² + 700) that profiles are followed for. Each takes
/// some fifty evaluations, and a row's exponentials cost what 700 multiplies do.
const MOST_PROFILE_WORK: f64 = 1e10;

impl FitOptions {
    /// Whether to add Firth's penalty to a logistic or Poisson likelihood. It removes the first
    /// order of the bias, and keeps the coefficients finite under separation. With classical
    /// standard errors, [`Report::firth`] has profile limits and tests.
    pub fn firth(self, firth: bool) -> Self {
        Self { firth, ..self }
    }

    pub(super) fn validate_firth(&self) -> Result<()> {
        let loss = self.loss();
        let is_suited = loss.is_canonical()
            && !loss.is_softmax()
            && loss.facts().dispersion != Dispersion::Estimated;
        let mut bounds = self.lower_bounds.values().chain(self.upper_bounds.values());
        let fault = if !self.firth {
            return Ok(());
        } else if !is_suited {
            "applies only to a logistic or poisson fit, under its usual link".into()
        } else if self.is_penalised() || bounds.any(f64::is_finite) {
            "is a penalty itself, and goes with no other, nor with bounds".into()
        } else if self.covariance == Some(Covariance::Bootstrap) {
            "takes no bootstrap; its profile limits serve that end".into()
        } else if self.solver != Solver::Auto || !self.verify {
            let (auto, unverified) = (SOLVER.to(Solver::Auto), VERIFY.switched(false));
            format!("needs {auto}, and does not go with {unverified}")
        } else {
            return Ok(());
        };
        Err(Error::Options(format!("{FIRTH} {fault}")))
    }
}

impl Plan {
    fn firth_on<'f>(&self, objective: &Objective<'f>, backends: Backends<'f>) -> Firth<'f> {
        let sums = objective.sums.verifying().unwrap_or(objective.sums);
        Firth {
            objective: self.objective(sums, objective.space, View::ALL),
            rows: backends.exact,
        }
    }

    /// What the penalty gains from the columns' own units.
    fn penalty_of_scales(&self, space: &Space) -> f64 {
        let columns = space.free.iter().filter_map(|j| j.checked_sub(1));
        columns.map(|j| self.frame.scale[j].ln()).sum()
    }

    /// A ridge that is worth about a row gets near by cheap passes, on a device if there is one.
    pub(super) fn solve_with_firth(
        &self,
        objective: &Objective<'_>,
        backends: Backends<'_>,
        observer: &mut Observer<'_>,
    ) -> Result<(Outcome, Option<Verdict>)> {
        let (weight, mut penalty) = (self.moments().weight, objective.space.penalty.clone());
        penalty.l2 += 0.25 / weight;
        let space = &Space::new(penalty);
        let rough = Limits {
            tol: 1e-3,
            max_iter: Some(20),
        };
        let (ridged, baseline) = (
            Objective {
                space,
                ..*objective
            },
            space.pack(&self.baseline()),
        );
        let near = auto::minimise(&ridged, baseline.clone(), rough, observer)?;

        let firth = self.firth_on(objective, backends);
        let start = match firth.at(near.theta)? {
            None => firth.at(baseline)?,
            start => start,
        };
        let start = start.ok_or_else(|| {
            let fault = format!("the columns are too nearly collinear for {FIRTH}; remove some");
            Error::Data(fault)
        })?;
        let (tol, max_iter) = (
            self.options.tol,
            self.options.max_iter.unwrap_or(DEFAULT_MAX_ITER),
        );
        let found = firth.minimise(start, None, tol, max_iter)?;
        let mut run = Outcome::starting(found.spot.plain, Curvature::unknown(objective));
        let shift = self.penalty_of_scales(space);
        run.history = Vec::from_iter(found.history.iter().map(|value| (value - shift) / weight));
        run.error = Some(found.error);
        run.stop = match found.error <= tol {
            true => StopReason::Converged,
            false if run.iterations() >= max_iter => StopReason::IterationLimit,
            false => StopReason::NoProgress,
        };
        let verdict = Verdict {
            finished_on_cpu: backends.device.is_some(),
            ..Verdict::default()
        };
        Ok((run, Some(verdict)))
    }

    pub(super) fn add_firth(
        &self,
        objective: &Objective<'_>,
        backends: Backends<'_>,
        run: &Outcome,
        report: &mut Report,
    ) -> Result<()> {
        if !self.options.firth {
            return Ok(());
        }
        let (firth, space) = (&self.firth_on(objective, backends), objective.space);
        let Some(best) = &firth.at(run.theta.clone())? else {
            return Ok(());
        };
        let (size, mut profiles) = (space.size() as f64, Vec::new());
        let covariance = report.inference.as_ref().map(|known| known.covariance);
        let mut warn = |reason: &str| {
            let message = format!("{reason}; Wald's are poor for a term that rests on few events");
            (report.warnings).push(Warning::new(WarningKind::ThinSupport, message));
        };
        if covariance != Some(Covariance::Classical) || run.stop != StopReason::Converged {
        } else if self.summary.rows as f64 * size * (size * size + 700.0) > MOST_PROFILE_WORK {
            warn("the fit is too large for profile limits and tests");
        } else {
            // Each column is what a parameter in the frame adds to those in the data's units.
            let units = self.frame.change_in_own_units(&Array2::eye(self.shape().1));
            profiles.resize(self.shape().1, None);
            for &j in &space.free {
                let factors = space.free.iter().map(|&k| units[[k, j]]).collect();
                profiles[j] = Profiler {
                    firth,
                    best,
                    factors,
                }
                .profile()?;
            }
            if profiles.iter().flatten().count() < space.size() {
                warn("some profiles could not be followed to their limits");
            }
        }
        report.firth = Some(FirthReport {
            penalty: best.penalty + self.penalty_of_scales(space),
            profiles,
        });
        Ok(())
    }
}
