//! Standard errors beside fixed effects: those of an ordinary fit of the swept columns.

use std::borrow::Cow;
use std::cell::Cell;

use ndarray::{Array2, s};

use super::rows::GroupedRows;
use super::solution::{Removed, Solution};
use crate::backend::effects::Swept;
use crate::backend::{Penalty, View};
use crate::fit::{Backends, EffectsReport, Plan, Report};
use crate::inference::{Absorbed, Subject};
use crate::solver::Space;
use crate::{Mark, Result, Verdict};

impl Plan {
    pub(super) fn estimate_beside_effects(
        &self,
        rows: &dyn GroupedRows,
        (solution, removed): (&Solution, &Removed),
        account: &EffectsReport,
        report: &mut Report,
    ) -> Result<()> {
        let (course, columns) = (&solution.course, self.names.len());
        let slopes = columns - course.aliased.len();
        let Some(covariance) = self.options.covariance.filter(|_| slopes > 0) else {
            return Ok(());
        };
        // One effect adds to a row's leverage the row's share of its group's information.
        let has_leverage = covariance.leverage_power().is_some();
        let shares = solution.main_shares.iter().filter(|_| has_leverage);
        let swept = Swept {
            point: Cow::Borrowed(&course.point),
            by_group: shares.map(|share| share.sqrt().recip()).collect(),
        };
        let theta = swept.theta();
        let mut free = Array2::from_shape_fn(theta.dim(), |(_, j)| (1..=columns).contains(&j));
        (course.aliased.iter()).for_each(|found| free[[0, 1 + found.column]] = false);
        let mut verdicts = Array2::from_shape_fn(theta.dim(), |(_, j)| {
            let mark = match removed.unbounded.get(j.checked_sub(1)?)? {
                true => Some(Mark::Separated),
                false => (!free[[0, j]]).then_some(Mark::Aliased),
            };
            Some(Verdict {
                marks: Vec::from_iter(mark),
                ..Verdict::default()
            })
        });
        let space = Space::new(Penalty {
            l1: Array2::zeros(theta.dim()),
            l2: Array2::zeros(theta.dim()),
            free,
        });
        let mut frame = self.frame.clone();
        frame.center = vec![0.0; theta.ncols() - 1];
        frame.scale.resize(theta.ncols() - 1, 1.0);

        let passes = Cell::new(0.0);
        rows.with_swept(&swept, &mut |exact| {
            let backends = Backends {
                search: exact,
                exact,
                device: None,
            };
            let subject = Subject {
                objective: self.objective(self.sums(backends, &passes), &space, View::ALL),
                rows: exact,
                device: None,
                frame: &frame,
                moments: self.moments(),
                replicates: 0,
                seed: 0,
                tol: self.options.tol,
                labels: &self.labels,
                covariance,
                absorbed: Absorbed {
                    all: account.parameters - slopes,
                    counted: account.parameters_counted - slopes,
                    leverage_column: has_leverage,
                },
            };
            report.inference =
                subject.estimate(&space.pack(&theta), &mut verdicts, &mut report.warnings)?;
            Ok(())
        })?;
        report.passes += passes.get();
        if let Some(inference) = &mut report.inference {
            inference.estimates = inference.estimates.slice(s![.., ..=columns]).to_owned();
            inference.root = inference.root.slice(s![..=columns, ..]).to_owned();
        }
        let verdicts = verdicts.slice(s![.., ..=columns]).to_owned();
        report.warnings.extend(self.about_clusters(&verdicts));
        report.verdicts = Some(verdicts);
        Ok(())
    }
}
