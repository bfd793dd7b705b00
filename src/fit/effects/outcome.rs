//! From the solver's last point to a model and its report.

use ndarray::Array2;

use super::rows::GroupedRows;
use super::solution::{Removed, Solution};
use super::warnings;
use crate::backend::effects::{Layout, Point};
use crate::data::GroupLabels;
use crate::fit::{EffectCount, EffectsReport, Fit, Plan, Stopwatch, Verification};
use crate::model::{Effect, LEAST_SLACK};
use crate::solver::effects::Removal;
use crate::{Model, Result, StopReason};

/// With an intercept of 0.
pub fn as_theta(slopes: &[f64]) -> Array2<f64> {
    let entry = |(_, j): (usize, usize)| j.checked_sub(1).map_or(0.0, |j| slopes[j]);
    Array2::from_shape_fn((1, 1 + slopes.len()), entry)
}

impl Plan {
    pub(super) fn finish_with_effects(
        &self,
        rows: &dyn GroupedRows,
        (layout, removed): (&Layout, &Removed),
        solution: Solution,
        stopwatch: &mut Stopwatch,
    ) -> Result<Fit> {
        let (options, course) = (&self.options, &solution.course);
        let theta = as_theta(&course.point.slopes);
        let mut parameters = self.in_own_units(&theta);
        let level = std::mem::take(&mut parameters[[0, 0]]);
        let effects = self.effects(rows, (layout, &removed.removal), &course.point, level);
        let values = effects.iter().flat_map(|effect| effect.values());
        crate::fit::solve::check_overflow(values.chain(&parameters).chain(course.history.last()))?;

        let stop = match removed.unbounded.contains(&true) {
            true => StopReason::Separation,
            false => course.stop,
        };
        let searched = solution.searched.iter().flat_map(|found| &found.history);
        let checked = course
            .history
            .iter()
            .skip(usize::from(solution.searched.is_some()));
        let history = searched
            .chain(checked)
            .map(|&value| self.in_own_objective(value));
        let mut report = self.blank_report(solution.device.as_ref(), stop, stopwatch);
        report.loss_history = history.collect();
        report.objective = self.in_own_objective(course.history[course.history.len() - 1]);
        report.iterations = report.loss_history.len() - 1;
        report.passes =
            (course.sweeps + solution.searched.as_ref().map_or(0, |own| own.passes)) as f64;
        report.standardized = self.standardized(&theta);
        report.standardized[[0, 0]] = 0.0;
        report.rows_dropped -= removed.rows();
        report.verification = options.verify.then_some(Verification {
            estimated_error: course.error.filter(|_| stop != StopReason::Separation),
            duality_gap: None,
            corrections: solution.verdict.corrections,
            finished_on_cpu: solution.verdict.finished_on_cpu,
        });
        report.warnings = warnings::about(self, removed, &solution);

        let nested = match self.labels.clusters.is_empty() {
            true => vec![false; effects.len()],
            false => rows.nesting()?.nested(),
        };
        let count = |((effect, found), is_nested): ((&Effect, &usize), bool)| EffectCount {
            name: effect.name().into(),
            groups: effect.groups().len(),
            groups_removed: found - effect.groups().len(),
            nested: is_nested,
            identified: effect.is_identified(),
        };
        let counts = Vec::from_iter(effects.iter().zip(&removed.found).zip(nested).map(count));
        let slopes = self.names.len() - course.aliased.len();
        let counted = |counts: &mut dyn Iterator<Item = &EffectCount>| {
            slopes + 1 + counts.map(|own| own.groups - 1).sum::<usize>()
        };
        let unexplained = 2.0 * course.history[course.history.len() - 1];
        let within = course.explained / (course.explained + unexplained);
        let account = EffectsReport {
            parameters: counted(&mut counts.iter()),
            parameters_counted: counted(&mut counts.iter().filter(|own| !own.nested)),
            effects: counts,
            rows_alone: removed.removal.alone,
            rows_one_sided: removed.removal.one_sided,
            rows_separated: removed.separated,
            within_r2: Some(within).filter(|r2| options.loss().is_quadratic() && r2.is_finite()),
        };
        if course.escape.is_none() {
            self.estimate_beside_effects(rows, (&solution, removed), &account, &mut report)?;
        }
        if options.metrics {
            let tally = rows.tally(&course.point.fitted())?;
            let metrics = tally.metrics(options.loss(), Some(account.parameters));
            (report.warnings).extend(crate::fit::warnings::about_dispersion(self, &metrics));
            report.metrics = Some(metrics);
        }
        report.fixed_effects = Some(account);
        let mut model = Model::new(
            options.loss(),
            &self.labels,
            self.names.clone(),
            parameters,
            stop,
        );
        let columns = |effect: &Effect| effect.name().split('^').map(String::from).collect();
        model.encoding.effects = effects.iter().map(columns).collect();
        model.effects = effects;
        let mut fit = Fit { model, report };
        if options.questions.are_asked() {
            self.test_hypotheses(&mut fit);
        }
        Ok(fit)
    }

    /// In the data's units, with `level` added to the first.
    fn effects(
        &self,
        rows: &dyn GroupedRows,
        (layout, removal): (&Layout, &Removal),
        point: &Point,
        level: f64,
    ) -> Vec<Effect> {
        let by_effect = |lane: usize, unit: f64| {
            let all = point.lane(lane);
            let of_effect = |(places, kept): (&std::ops::Range<usize>, &Vec<bool>)| {
                Vec::from_iter(chosen(&all[places.clone()], kept).map(|value| value * unit))
            };
            Vec::from_iter(layout.places.iter().zip(&removal.kept).map(of_effect))
        };
        let mut values = by_effect(point.effect_lane(), self.frame.unit_of_eta());
        pass_to_first(&mut values, level, |own| {
            own.iter().sum::<f64>() / own.len() as f64
        });
        let mut slack = by_effect(point.probe_lane(), 1.0);
        pass_to_first(&mut slack, 0.0, |own| own[own.len() / 2]);
        let effect = |(place, (name, labels)): (usize, (String, GroupLabels))| {
            let (kept, slack) = (&removal.kept[place], &slack[place]);
            let is_loose = slack.iter().any(|own| own.abs() > LEAST_SLACK / 4.0);
            // Digits that are only rounding would double the size of a model file.
            let rounded = slack.iter().map(|own| (own * 1e8).round() / 1e8 + 0.0);
            Effect {
                name,
                groups: match kept.contains(&false) {
                    true => Vec::from_iter(chosen(&labels, kept).cloned()).into(),
                    false => labels,
                },
                values: std::mem::take(&mut values[place]),
                slack: rounded.filter(|_| is_loose).collect(),
            }
        };
        rows.labels().into_iter().enumerate().map(effect).collect()
    }
}

fn chosen<'v, T>(values: &'v [T], kept: &'v [bool]) -> impl Iterator<Item = &'v T> {
    (values.iter().zip(kept)).filter_map(|(value, is_kept)| is_kept.then_some(value))
}

/// Takes the `centre` of each later effect from it, and adds them all and `level` to the first.
fn pass_to_first(effects: &mut [Vec<f64>], mut level: f64, centre: impl Fn(&[f64]) -> f64) {
    for (place, values) in effects.iter_mut().enumerate().rev() {
        let shift = if place == 0 { level } else { -centre(values) };
        values.iter_mut().for_each(|value| *value += shift);
        level -= shift;
    }
}
