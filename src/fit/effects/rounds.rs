//! Removing rows and fitting the rest, until no row is separated.

use std::cell::{Cell, RefCell};

use ndarray::Array2;

use super::rows::{Arrangement, GroupedRows};
use super::solution::{Removed, Solution};
use super::{refusals, warnings};
use crate::backend::effects::{Escape, Kept, Layout, Move, Sweep};
use crate::base::column_list::FeatureNames;
use crate::fit::{Fit, FitOptions, Plan, Stopwatch};
use crate::progress::Observer;
use crate::solver::effects::{Course, Found, Newton, Removal, search};
use crate::solver::verify::Verdict;
use crate::{Progress, Response, Result, Stage, StopReason};

/// Each round takes all the rows of one direction, so a few are the rule.
const MOST_ROUNDS: usize = 50;
/// A row is separated if it gains this share of the most that any does, and a slope if it changes
/// by that one.
const SEPARATED: (f64, f64) = (1e-3, 1e-5);

/// `labels` is like the rows' response, but has no rows.
pub fn fit(
    options: &FitOptions,
    (names, labels): (FeatureNames, &Response<'_>),
    rows: &mut dyn GroupedRows,
    stopwatch: &mut Stopwatch,
    observer: &mut Observer<'_>,
) -> Result<Fit> {
    let groups = rows.labels();
    let effects = Vec::from_iter(groups.iter().map(|(name, _)| name.as_str()));
    refusals::check(options, &effects, names.len())?;
    let sizes = Vec::from_iter(groups.iter().map(|(_, labels)| labels.len()));
    let (mut escapes, mut unbounded, mut found) = (Vec::new(), vec![false; names.len()], None);
    loop {
        Progress::starting(Stage::Prepare).tell(observer)?;
        let census = rows.census(&escapes)?;
        let separated = census.separated;
        let removal = Removal::of(census, &sizes);
        let left = removal.sizes();
        let removed = Removed {
            found: found.get_or_insert_with(|| removal.found.clone()).clone(),
            removal,
            separated,
            unbounded: unbounded.clone(),
        };
        if left.contains(&0) && !removed.found.contains(&0) {
            return Err(warnings::nothing_left(&removed, &names, &labels.name));
        }
        rows.keep(Kept {
            escapes: escapes.clone(),
            groups: removed.removal.kept.clone(),
        })?;
        let plan = Plan::new(options, rows.summary()?, names.clone(), labels)?;
        if options.questions.are_asked() {
            plan.check_questions()?;
        }
        let main = (0..left.len()).rev().max_by_key(|&effect| left[effect]);
        let layout = Layout::new(&sizes, main.unwrap_or(0));
        rows.arrange(Arrangement {
            frame: plan.frame.clone(),
            layout: layout.clone(),
        })?;
        stopwatch.lap(|seconds| &mut seconds.upload);

        let solution = plan.solve_with_effects(rows, &layout, stopwatch, observer)?;
        match &solution.course.escape {
            Some((step, gain)) if escapes.len() < MOST_ROUNDS => {
                for (is_unbounded, change) in unbounded.iter_mut().zip(&step.slopes) {
                    *is_unbounded |= change.abs() > SEPARATED.1 * gain;
                }
                let factor = (SEPARATED.0 * gain * plan.frame.unit_of_eta()).recip();
                escapes.push(plan.escape(step, factor, &layout, &removed.removal.kept));
            }
            _ => return plan.finish_with_effects(rows, (&layout, &removed), solution, stopwatch),
        }
    }
}

impl Plan {
    /// `factor` times the step, in the data's units.
    fn escape(&self, step: &Move, factor: f64, layout: &Layout, kept: &[Vec<bool>]) -> Escape {
        let unit = factor * self.frame.unit_of_eta();
        let of_effect = |(places, kept): (&std::ops::Range<usize>, &Vec<bool>)| {
            let changes = step.effects[places.clone()].iter().zip(kept);
            let own = |(change, &is_kept)| if is_kept { change * unit } else { f64::NAN };
            changes.map(own).collect()
        };
        Escape {
            theta: self
                .frame
                .change_in_own_units(&super::outcome::as_theta(&step.slopes))
                * factor,
            effects: layout.places.iter().zip(kept).map(of_effect).collect(),
        }
    }

    fn solve_with_effects(
        &self,
        rows: &dyn GroupedRows,
        layout: &Layout,
        stopwatch: &mut Stopwatch,
        observer: &mut Observer<'_>,
    ) -> Result<Solution> {
        let (listener, latest) = (
            RefCell::new(observer),
            Cell::new(Progress::starting(Stage::Solve)),
        );
        let pulse = &|| latest.get().tell(*listener.borrow_mut());
        let tell = &|course: &Course| {
            latest.set(Progress {
                done: course.history.len() - 1,
                objective: course
                    .history
                    .last()
                    .map(|&value| self.in_own_objective(value)),
                ..latest.get()
            });
            pulse()
        };
        let (options, loss, baseline) = (&self.options, self.options.loss(), self.baseline());
        let start = Move {
            slopes: vec![0.0; self.names.len()],
            effects: first_effects(&baseline, layout),
        };
        let mut found: Option<Found> = None;
        let device = rows.on_device(&mut |backend| {
            found = Some(search(backend, &start, pulse)?);
            Ok(())
        })?;

        let (moments, frame) = (self.moments(), &self.frame);
        let size = |j: usize| moments.mean[j].hypot(moments.population_sd(j)) / frame.scale[j];
        let sizes = Vec::from_iter((0..self.names.len()).map(size));
        let from = |start: &Move| {
            Newton::new(
                rows,
                (loss, self.limits()),
                (moments.weight, &sizes),
                start,
                pulse,
            )
        };
        let afresh = || -> Result<_> {
            let mut newton = from(&start)?;
            let first = match loss.is_quadratic() {
                true => Sweep::Newton,
                false => Sweep::Start(self.typical_mean()),
            };
            newton.minimise(first, tell)?;
            Ok(newton)
        };
        let mut verdict = Verdict::default();
        let mut newton = match &found {
            None => afresh()?,
            Some(found) => {
                stopwatch.lap(|seconds| &mut seconds.solve);
                latest.set(Progress::starting(Stage::Verify));
                let mut newton = from(&found.fitted)?;
                if options.verify {
                    newton.minimise(Sweep::Newton, tell)?;
                    verdict = judge(found, &newton.course);
                } else {
                    newton.settle()?;
                    newton.course.stop = match found.is_settled {
                        true => StopReason::Converged,
                        false => StopReason::NoProgress,
                    };
                }
                let is_lost = newton.course.stop == StopReason::NoProgress && options.tol > 0.0;
                if options.verify && is_lost {
                    verdict.finished_on_cpu = true;
                    newton = afresh()?;
                }
                newton
            }
        };
        if options.covariance.is_some() && !loss.is_canonical() && newton.course.escape.is_none() {
            newton.settle()?;
        }
        stopwatch.lap(|seconds| match found {
            Some(_) => &mut seconds.verify,
            None => &mut seconds.solve,
        });
        Ok(Solution {
            main_shares: newton.main_shares(),
            course: newton.course,
            searched: found,
            device,
            verdict,
        })
    }
}

/// The main effect starts as the intercept would.
fn first_effects(baseline: &Array2<f64>, layout: &Layout) -> Vec<f64> {
    let mut effects = vec![0.0; layout.levels()];
    effects[..layout.main_levels()].fill(baseline[[0, 0]]);
    effects
}

/// What the CPU's course from a device's result says of the device.
fn judge(found: &Found, course: &Course) -> Verdict {
    let losses = found.history.last().zip(course.history.first());
    let gap = losses.map(|(claimed, exact)| (claimed - exact).abs() / exact.abs().max(1.0));
    Verdict {
        corrections: course.history.len(),
        finished_on_cpu: !found.is_settled && course.escape.is_none(),
        mismatch: gap.filter(|&gap| gap > 1e-3),
    }
}
