//! Reports for people.

use super::arrangement::Show;
use super::cells::{LABEL_WIDTH, model_title};
use super::section::{Section, html_block, html_paragraph};
use super::table::facts_table;
use super::{
    Align, Table, coefficients, count, counted, duration, family, findings, short, shorten,
    significant,
};
use crate::base::settings::TO_JSON;
use crate::{
    CvFit, DeviceInfo, DeviceKind, Fit, Metric, Metrics, Report, StopReason, TargetReport,
    WeightKind,
};

/// A fit's report without its warnings. `notes` are further lines, such as where the data are from.
pub fn fit_summary(fit: &Fit, notes: &[(&str, String)], show: &Show) -> String {
    let parts = sections(fit, notes, show)
        .into_iter()
        .map(|section| section.text());
    Vec::from_iter([model_title(&fit.model) + "\n"].into_iter().chain(parts)).join("\n")
}

pub(super) fn fit_html(fit: &Fit) -> String {
    let warnings = fit
        .report
        .warnings
        .iter()
        .map(|own| html_paragraph(&format!("Warning: {}", own.message)));
    let tables = sections(fit, &[], &Show::Main)
        .into_iter()
        .map(|section| section.html());
    let parts = [html_paragraph(&model_title(&fit.model))]
        .into_iter()
        .chain(tables)
        .chain(warnings);
    html_block(&String::from_iter(parts))
}

fn sections(fit: &Fit, notes: &[(&str, String)], show: &Show) -> Vec<Section> {
    let report = &fit.report;
    let mut lines = notes.to_vec();
    lines.extend(specification(fit));
    lines.push(("Rows", rows(report)));
    lines.extend(report.fixed_effects.iter().flat_map(super::effects::lines));
    lines.extend(penalty(fit).map(|penalty| ("Penalty", penalty)));
    lines.extend([
        ("Solver", effort(report)),
        ("Device", describe_device(report.device.as_ref())),
        ("Status", status(report.stop_reason).into()),
        ("Verified", verification(report)),
        ("Objective", significant(report.objective, 8)),
    ]);
    lines.extend(report.hints.iter().map(|hint| ("Hint", hint.clone())));
    let scored = [
        ("Training", &report.metrics),
        ("Holdout", &report.holdout_metrics),
    ];
    let scored: Vec<_> = (scored.into_iter())
        .filter_map(|(heading, metrics)| Some((heading, metrics.as_ref()?)))
        .collect();
    let mut parts = vec![facts_table(&lines).into()];
    parts.extend(coefficients::readable(fit, show));
    parts.extend(findings::sections(fit));
    if !scored.is_empty() {
        parts.push(metrics_table(&scored).into());
    }
    let of_targets = |heading, read: fn(&TargetReport) -> Option<Metrics>| {
        let all: Vec<Metrics> = report.targets.iter().map(read).collect::<Option<_>>()?;
        (!all.is_empty()).then(|| targets_section(heading, fit.model.targets(), &all))
    };
    parts.extend(of_targets("Training", |own| own.metrics));
    parts.extend(of_targets("Holdout", |own| own.holdout_metrics));
    parts.retain(|part| !(part.table.rows().is_empty() && part.notes.is_empty()));
    parts
}

/// A cross-validation's scores, and the report of its final fit, without warnings.
pub fn cv_summary(cv: &CvFit, notes: &[(&str, String)], show: &Show) -> String {
    let mut table = Table::new([
        ("Penalty", Align::Point),
        (metric_label(cv.metric), Align::Point),
        ("Std. dev.", Align::Point),
        ("Non-zero", Align::Right),
        ("", Align::Left),
    ]);
    for (index, point) in cv.path.iter().enumerate() {
        let non_zero = point.standardized.iter().filter(|&&value| value != 0.0);
        table.push([
            significant(point.penalty, 4),
            significant(point.mean, 6),
            significant(point.sd, 3),
            count(non_zero.count()),
            match (index == cv.best, point.converged) {
                (true, true) => "<- best".into(),
                (true, false) => "<- best, not converged".into(),
                (false, true) => String::new(),
                (false, false) => "not converged".into(),
            },
        ]);
    }
    let kind = match cv.l1_ratio {
        0.0 => "ridge".into(),
        1.0 => "lasso".into(),
        ratio => format!("elastic net (l1 ratio {})", short(ratio, 4)),
    };
    let folds = cv.path.first().map_or(0, |point| point.scores.len());
    format!(
        "Cross-validation of the {kind} penalty on {folds} folds\n\n{}\
         Non-zero counts the coefficients that any fold uses.\n\n{}",
        table.render(),
        fit_summary(&cv.fit, notes, show)
    )
}

/// A metric's name in a heading.
pub fn metric_label(metric: Metric) -> &'static str {
    match metric {
        Metric::Rmse => "RMSE",
        Metric::Mae => "MAE",
        Metric::R2 => "R²",
        Metric::LogLoss => "Log loss",
        Metric::Accuracy => "Accuracy",
        Metric::Auc => "AUC",
        Metric::Deviance => "Deviance",
    }
}

/// Where a fit ran. A software adapter is never passed off as a GPU.
pub fn describe_device(device: Option<&DeviceInfo>) -> String {
    let Some(device) = device else {
        return "CPU".into();
    };
    let kind = match device.kind {
        DeviceKind::Discrete => "discrete GPU",
        DeviceKind::Integrated => "integrated GPU",
        DeviceKind::Virtual => "virtual GPU",
        DeviceKind::Software => "software adapter",
        DeviceKind::Other => "adapter of unknown type",
    };
    format!("{}, {kind}", device.name)
}

/// The scores that apply, with a column for each set of rows.
pub(super) fn metrics_table(scored: &[(&str, &Metrics)]) -> Table {
    let named = |metrics: &Metrics| {
        [
            (metric_label(Metric::Rmse), metrics.rmse),
            (metric_label(Metric::Mae), metrics.mae),
            (metric_label(Metric::R2), metrics.r2),
            (metric_label(Metric::LogLoss), metrics.log_loss),
            (metric_label(Metric::Accuracy), metrics.accuracy),
            (metric_label(Metric::Auc), metrics.auc),
            (metric_label(Metric::Deviance), metrics.deviance),
            ("Log-likelihood", metrics.log_likelihood),
            ("AIC", metrics.aic),
            ("Dispersion", metrics.dispersion),
        ]
    };
    let columns: Vec<_> = scored.iter().map(|(_, metrics)| named(metrics)).collect();
    let headings = scored.iter().map(|(heading, _)| (*heading, Align::Point));
    let mut table = Table::new([("", Align::Left)].into_iter().chain(headings));
    for (row, (label, _)) in named(&Metrics::default()).into_iter().enumerate() {
        let scores = || columns.iter().map(|column| column[row].1);
        if scores().any(|score| score.is_some()) {
            let cells = scores().map(|score| score.map_or_else(String::new, |s| significant(s, 6)));
            table.push([label.to_owned()].into_iter().chain(cells));
        }
    }
    table
}

/// The main scores of several targets, with a row for each of the first few.
pub fn targets_table(heading: &str, names: &[String], scores: &[Metrics]) -> String {
    targets_section(heading, names, scores).text()
}

fn targets_section(heading: &str, names: &[String], scores: &[Metrics]) -> Section {
    const MOST_ROWS: usize = 30;
    let labels =
        [Metric::Rmse, Metric::Mae, Metric::R2].map(|metric| (metric_label(metric), Align::Point));
    let mut table = Table::new([(heading, Align::Left)].into_iter().chain(labels));
    for (name, own) in names.iter().zip(scores).take(MOST_ROWS) {
        let cells = [own.rmse, own.mae, own.r2]
            .map(|score| score.map_or_else(String::new, |s| significant(s, 6)));
        table.push([shorten(name, LABEL_WIDTH)].into_iter().chain(cells));
    }
    let more = names.len().saturating_sub(MOST_ROWS);
    Section::noted(
        table,
        (more > 0).then(|| format!("{} more targets are in {TO_JSON}.", count(more))),
    )
}

/// What was fitted, beyond what the title says.
fn specification(fit: &Fit) -> Vec<(&'static str, String)> {
    let formula = fit
        .model
        .formula()
        .map(|text| ("Formula", shorten(text, 400)));
    let kind = fit.report.inference.as_ref().map(|known| known.weight_kind);
    let weights = kind.filter(|&kind| kind != WeightKind::Frequency);
    let weights = weights.map(|kind| ("Weights", kind.to_string()));
    formula
        .into_iter()
        .chain(family::facts(fit))
        .chain(weights)
        .collect()
}

fn rows(report: &Report) -> String {
    let mut text = format!("{} used", count(report.rows_used));
    let others = [
        (report.rows_held_out, "held out"),
        (report.rows_dropped, "dropped"),
    ];
    for (rows, fate) in others.into_iter().filter(|(rows, _)| *rows > 0) {
        text += &format!(", {} {fate}", count(rows));
    }
    text
}

fn penalty(fit: &Fit) -> Option<String> {
    let given = [("l1", fit.report.l1), ("l2", fit.report.l2)].into_iter();
    let mut parts: Vec<_> = (given.filter(|(_, value)| *value > 0.0))
        .map(|(name, value)| format!("{name} = {}", short(value, 4)))
        .collect();
    if fit.report.l1 > 0.0 {
        let coefficients = fit.model.coefficients();
        let zeros = coefficients.iter().filter(|&&value| value == 0.0).count();
        let all = counted(coefficients.len(), "coefficient");
        parts.push(format!("which sets {} of {all} to zero", count(zeros)));
    }
    (!parts.is_empty()).then(|| parts.join(", "))
}

fn effort(report: &Report) -> String {
    let rate = report.learning_rate;
    let rate = rate.map(|rate| format!(" at rate {}", short(rate, 4)));
    format!(
        "{}{}: {}, {} {}, {}",
        report.solver,
        rate.unwrap_or_default(),
        counted(report.iterations, "iteration"),
        short(report.passes, 3),
        if report.passes == 1.0 {
            "pass"
        } else {
            "passes"
        },
        duration(report.seconds.total)
    )
}

fn status(reason: StopReason) -> &'static str {
    match reason {
        StopReason::Converged => "converged",
        StopReason::IterationLimit => "stopped at the iteration limit",
        StopReason::NoProgress => "stopped where rounding allows no further progress",
        StopReason::Separation => "NOT CONVERGED: separation, so some estimates are not finite",
    }
}

fn verification(report: &Report) -> String {
    let Some(check) = report.verification else {
        return "no".into();
    };
    let mut text = match check.estimated_error {
        Some(0.0) => "in float64, estimated error 0".into(),
        Some(error) => format!("in float64, estimated error {error:.1e}"),
        None => "in float64, which finds no bound on the error".to_owned(),
    };
    if check.corrections > 0 {
        text += &format!(", after {}", counted(check.corrections, "correction"));
    }
    if check.finished_on_cpu {
        text += ", finished on the CPU";
    }
    text
}
