//! The objective, iteration by iteration.

use gradfit::Fit;
use gradfit::internal::output::{describe_device, short};

use super::describe_model;
use crate::plot::{Axis, Chart, Series};

/// `step` names what the history counts: "Iteration", "Epoch" or "Update".
pub fn loss_chart(title: &str, fit: &Fit, step: &str) -> Chart {
    let Fit { model, report, .. } = fit;
    let history = &report.loss_history;
    let mut label = report.solver.to_string();
    if let Some(rate) = report.learning_rate {
        label += &format!(", rate {}", short(rate, 3));
    }
    let subtitle = format!(
        "{}; {}",
        describe_model(model),
        describe_device(report.device.as_ref())
    );
    Chart::new(title, Axis::count(step), loss_axis(history))
        .subtitle(subtitle)
        .with([Series::marked_line(label, loss_points(history))])
}

pub fn loss_points(history: &[f64]) -> impl Iterator<Item = (f64, f64)> {
    (0..)
        .map(|step: u64| step as f64)
        .zip(history.iter().copied())
}

/// An axis for these losses.
pub fn loss_axis(losses: &[f64]) -> Axis {
    if suits_logarithms(losses) {
        Axis::log("Loss (log scale)")
    } else {
        Axis::linear("Loss")
    }
}

/// Whether the losses fall so far that a linear scale would hide all but the first steps.
pub(super) fn suits_logarithms(losses: &[f64]) -> bool {
    let (low, high) = super::data::range(losses.iter().copied());
    low > 0.0 && high > 100.0 * low
}
