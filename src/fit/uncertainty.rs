//! Standard errors and verdicts for a plan's fit.

use ndarray::Array2;

use super::{Backends, Plan, Report};
use crate::backend::Draws;
use crate::backend::{Precision, Resamples, View};
use crate::base::wording::quote_all;
use crate::inference::{Absorbed, Finite, Subject};
use crate::solver::{Objective, Outcome, Sums};
use crate::{Covariance, Mark, Response, Result, StopReason, Verdict, Warning, WarningKind};

/// The part of a report that says how sure the coefficients are.
#[derive(Default)]
pub struct Uncertainty {
    inference: Option<crate::Inference>,
    verdicts: Option<Array2<Option<Verdict>>>,
    warnings: Vec<Warning>,
}

impl Uncertainty {
    pub fn add_to(self, report: &mut Report) {
        (report.inference, report.verdicts) = (self.inference, self.verdicts);
        report.warnings.extend(self.warnings);
    }
}

impl Plan {
    pub fn has_bootstrap(&self) -> bool {
        self.options.covariance == Some(Covariance::Bootstrap)
    }

    /// What a bootstrap of these rows draws, if there is one.
    pub fn draws<'r>(&self, response: &'r Response<'r>) -> Resamples<'r> {
        match self.has_bootstrap() {
            true => Resamples::Drawn(Draws::new(response, 0)),
            false => Resamples::None,
        }
    }

    /// Under separation, this also takes the parameters that are finite to their limits.
    pub(super) fn uncertainty(
        &self,
        searched: &Objective<'_>,
        backends: Backends<'_>,
        run: &mut Outcome,
    ) -> Result<Uncertainty> {
        let (options, space) = (&self.options, searched.space);
        let Some(covariance) = options.covariance else {
            return Ok(Uncertainty::default());
        };
        let exact = Backends {
            search: backends.exact,
            ..backends
        };
        let sums = Sums {
            pulse: searched.sums.pulse,
            ..self.sums(exact, searched.sums.passes)
        };
        let is_device = backends.search.precision() < Precision::Double;
        let subject = Subject {
            objective: self.objective(sums, space, View::ALL),
            rows: backends.exact,
            device: is_device.then_some((backends.search, options.verify)),
            frame: &self.frame,
            moments: self.moments(),
            labels: &self.labels,
            covariance,
            replicates: options.replicates,
            seed: options.seed,
            tol: self.limits().tol,
            absorbed: Absorbed::default(),
        };
        let is_absent = |(output, j): (usize, usize)| {
            j == 0 && !options.intercept || self.outputs > 1 && output == self.reference
        };
        let mut verdicts = Array2::from_shape_fn(space.shape(), |at| {
            (!is_absent(at)).then(|| Verdict {
                marks: Vec::from_iter((!space.penalty.free[at]).then_some(Mark::Aliased)),
                ..Verdict::default()
            })
        });
        let mut warnings = Vec::new();
        let inference = if run.stop == StopReason::Separation {
            let finite = (run.escape.as_ref())
                .map(|direction| subject.beyond_separation(&run.theta, direction))
                .transpose()?;
            let finite: Option<Finite> = finite.flatten();
            if let Some(finite) = &finite {
                run.theta = space.pack(&finite.theta);
                run.history
                    .push(subject.objective.at(run.theta.clone())?.value);
            }
            subject.estimate_finite(finite.as_ref(), &mut verdicts, &mut warnings)?
        } else {
            subject.estimate(&run.theta, &mut verdicts, &mut warnings)?
        };
        warnings.extend(self.about_clusters(&verdicts));
        Ok(Uncertainty {
            inference,
            verdicts: Some(verdicts),
            warnings,
        })
    }

    pub(super) fn about_clusters(&self, verdicts: &Array2<Option<Verdict>>) -> Option<Warning> {
        let is_thin = |j: &usize| {
            let mut of_column = verdicts.column(j + 1).into_iter().flatten();
            of_column.any(|verdict| verdict.marks.contains(&Mark::FewClusters))
        };
        let thin = Vec::from_iter(
            (0..self.names.len())
                .filter(is_thin)
                .map(|j| &self.names[j]),
        );
        (!thin.is_empty()).then(|| {
            let message = format!(
                "very few clusters decide {}, where the standard errors may be far too small",
                quote_all(&thin)
            );
            Warning::new(WarningKind::ThinSupport, message)
        })
    }
}
