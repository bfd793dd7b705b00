//! Gradient descent at several rates, on data that are uploaded once.

use std::ops::ControlFlow;

use gradfit::internal::family::Bend;
use gradfit::internal::output::{Align, Table, count, fit_json, short, significant};
use gradfit::{Dataset, Error, Fit, FitOptions, Response, StopReason, WarningKind};
use serde_json::{Value, json};

use crate::plot::figures::{describe_model, loss_axis, loss_points};
use crate::plot::{Axis, Chart, Series};
use crate::progress::Bar;

pub struct Trials {
    /// One step at a safe rate. It has the stability limit and the warnings about the data, even
    /// if every rate diverges.
    pub start: Fit,
    trials: Vec<Trial>,
}

struct Trial {
    rate: f64,
    losses: Vec<f64>,
    /// `None` if the rate diverged.
    fit: Option<Fit>,
}

impl Trials {
    /// `options` choose the solver `gd`, and no rate.
    pub fn run(
        options: &FitOptions,
        data: &Dataset<'_>,
        response: &Response<'_>,
        rates: &[f64],
        bar: &Bar,
    ) -> gradfit::Result<Self> {
        let options = options.clone().metrics(false);
        let one_step = options.clone().max_iter(1);
        let mut start = one_step.fit_observed(data, response, |step| bar.observe(step))?;
        (start.report.warnings).retain(|warning| warning.kind != WarningKind::NotConverged);

        let trial = |(index, &rate): (usize, &f64)| {
            let options = options.clone().learning_rate(rate);
            let outcome = options.fit_observed(data, response, |step| {
                let message = format!("rate {}, iteration {}", short(rate, 6), step.done);
                bar.show(&message, index, Some(rates.len()));
                ControlFlow::Continue(())
            });
            let (losses, fit) = match outcome {
                Ok(fit) => (fit.report.loss_history.clone(), Some(fit)),
                Err(Error::Diverged { loss_history, .. }) => (loss_history, None),
                Err(error) => return Err(error),
            };
            // A slow rise may not yet have reached what the solver calls divergence.
            let fit = fit.filter(|fit| !has_risen(&losses, fit));
            Ok(Trial { rate, losses, fit })
        };
        let trials = rates.iter().enumerate().map(trial);
        let trials = trials.collect::<Result<_, _>>()?;
        Ok(Self { start, trials })
    }

    /// The first to converge or, failing that, the one that ends lowest.
    fn best(&self) -> Option<usize> {
        let rank = |(index, trial): (usize, &Trial)| {
            let report = &trial.fit.as_ref()?.report;
            let steps = if report.converged() {
                report.iterations
            } else {
                usize::MAX
            };
            Some((index, steps, report.objective))
        };
        let ranked = self.trials.iter().enumerate().filter_map(rank);
        let best = ranked.min_by(|a, b| a.1.cmp(&b.1).then(a.2.total_cmp(&b.2)));
        best.map(|(index, ..)| index)
    }

    /// The best rate and its fit, unless every rate diverged.
    pub fn best_fit(&self) -> Option<(f64, &Fit)> {
        let trial = &self.trials[self.best()?];
        Some((trial.rate, trial.fit.as_ref()?))
    }

    pub fn table(&self) -> Table {
        let mut table = Table::new([
            ("Rate", Align::Point),
            ("Iterations", Align::Right),
            ("Final loss", Align::Point),
            ("Coef. error", Align::Right),
            ("Outcome", Align::Left),
            ("", Align::Left),
        ]);
        let best = self.best();
        for (index, trial) in self.trials.iter().enumerate() {
            let report = trial.fit.as_ref().map(|fit| &fit.report);
            let error = report.and_then(|report| report.verification?.estimated_error);
            table.push([
                short(trial.rate, 6),
                count(trial.losses.len().saturating_sub(1)),
                report.map_or_else(String::new, |report| significant(report.objective, 8)),
                error.map_or_else(String::new, |error| format!("{error:.1e}")),
                report.map_or_else(
                    || "diverged".into(),
                    |report| report.stop_reason.to_string(),
                ),
                if Some(index) == best { "<- best" } else { "" }.into(),
            ]);
        }
        table
    }

    /// What the stability limit means for this family, as a sentence.
    pub fn stability(&self) -> String {
        let Some(limit) = self.start.report.stability_limit else {
            return "These data have no stability limit.".into();
        };
        let meaning = match self.start.model.loss().facts().bend {
            Bend::Constant if self.start.report.l2 == 0.0 => "Any larger rate diverges.",
            Bend::Unbounded => "It holds at the start, and moves as the fit does.",
            _ => "Smaller rates are safe, and larger ones may work.",
        };
        format!(
            "The stability limit is {}. {meaning}",
            significant(limit, 6)
        )
    }

    pub fn chart(&self, title: &str) -> Chart {
        let stable = self.trials.iter().filter(|trial| trial.fit.is_some());
        let first = self.start.report.loss_history.first().copied();
        let first = first.unwrap_or(f64::INFINITY);
        let falling = stable
            .flat_map(|trial| &trial.losses)
            .map(|loss| loss.min(first));
        let falling: Vec<f64> = falling.collect();
        let y_axis = match falling.iter().copied().reduce(f64::min) {
            // Poisson losses can be negative.
            None if first <= 0.0 => Axis::linear("Loss"),
            Some(lowest) => loss_axis(&falling).up_to(first + 0.2 * (first - lowest)),
            None => Axis::log("Loss (log scale)").up_to(1e6 * first),
        };
        let best = self.best();
        let curves = self.trials.iter().enumerate().map(|(index, trial)| {
            let (rate, points) = (short(trial.rate, 6), loss_points(&trial.losses));
            match trial.fit {
                None => Series::line(format!("rate {rate} (diverged)"), points).dashed(),
                Some(_) if Some(index) == best => {
                    Series::line(format!("rate {rate} (best)"), points)
                }
                Some(_) => Series::line(format!("rate {rate}"), points),
            }
        });
        let mut subtitle = describe_model(&self.start.model);
        if let Some(limit) = self.start.report.stability_limit {
            subtitle += &format!("; stability limit {}", significant(limit, 4));
        }
        Chart::new(title, Axis::count("Iteration"), y_axis)
            .subtitle(subtitle)
            .with(curves)
    }

    pub fn json(&self) -> Value {
        let trial_json = |trial: &Trial| {
            let report = trial.fit.as_ref().map(|fit| &fit.report);
            let error = report.and_then(|report| report.verification?.estimated_error);
            json!({
                "rate": trial.rate,
                "diverged": trial.fit.is_none(),
                "converged": report.is_some_and(|report| report.converged()),
                "stop_reason": report.map(|report| report.stop_reason),
                "iterations": trial.losses.len().saturating_sub(1),
                "objective": report.map(|report| report.objective),
                "estimated_error": error,
                "standardized": trial.fit.as_ref().map(|fit| fit_json(fit)["standardized"].take()),
                "loss_history": trial.losses,
            })
        };
        let start = fit_json(&self.start);
        let shared = [
            "family",
            "backend",
            "device",
            "target",
            "rows_used",
            "rows_dropped",
            "stability_limit",
        ];
        let mut document: Value = shared
            .into_iter()
            .map(|key| (key, start[key].clone()))
            .collect();
        document["best_rate"] = json!(self.best_fit().map(|(rate, _)| rate));
        document["rates"] = self.trials.iter().map(trial_json).collect();
        document
    }
}

fn has_risen(losses: &[f64], fit: &Fit) -> bool {
    const FLOAT32_NOISE: f64 = 1e-5;
    let above = |first: &f64| fit.report.objective > first + FLOAT32_NOISE * first.abs();
    fit.report.stop_reason != StopReason::Converged && losses.first().is_some_and(above)
}
