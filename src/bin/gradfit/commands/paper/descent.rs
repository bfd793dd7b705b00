//! Section 1.4, batch against stochastic descent, and section 2, the sigmoid.

use gradfit::internal::output::{Align, Table};
use gradfit::{Dataset, Device, Family, Fit, FitOptions, Response, Solver};
use ndarray::Array1;
use serde_json::{Value, json};

use super::data::invent;
use super::document::Document;
use super::theta;
use crate::plot::figures::loss_chart;
use crate::plot::{Axis, Chart, Series};

const ROWS: usize = 50;
const STEPS: usize = 200;
const RATE: f64 = 0.1;

pub struct Experiment {
    batch: Fit,
    stochastic: Fit,
    pub optimum: Fit,
}

impl Experiment {
    pub fn run(device: &Device) -> gradfit::Result<Self> {
        let (features, target) = invent(ROWS, |[a, b, noise]| {
            [a, b, 1.0 + 2.0 * a - b + 2.0 * noise]
        })?;
        let data = Dataset::new(features).on(device.clone());
        let response = Response::new(target).named("y, on generated data");
        let linear = FitOptions::new(Family::Linear);
        let descent = |solver| linear.clone().solver(solver).learning_rate(RATE).tol(0.0);
        let stochastic = descent(Solver::Sgd).batch_size(1).max_updates(STEPS);
        Ok(Self {
            batch: descent(Solver::Gd).max_iter(STEPS).fit(&data, &response)?,
            stochastic: stochastic.fit(&data, &response)?,
            optimum: linear.fit(&data, &response)?,
        })
    }

    pub fn report(&self, document: &mut Document) -> Value {
        document.heading("Section 1.4: batch against stochastic descent");
        document.paragraph(format!(
            "This section's data are lost, so the example is our own: {ROWS} generated rows of \
             y = 1 + 2 x1 - x2 + noise. Each method takes {STEPS} steps at rate {RATE}, the \
             stochastic one from a single row at a time."
        ));
        let numbers = ["θ0", "θ1", "θ2", "Loss"].map(|heading| (heading, Align::Point));
        let mut table = Table::new([("Method", Align::Left)].into_iter().chain(numbers));
        let fits = [
            ("Batch descent", &self.batch),
            ("Stochastic descent", &self.stochastic),
            ("Exact optimum", &self.optimum),
        ];
        for (method, fit) in fits {
            let values = theta(fit).into_iter().chain([fit.report.objective]);
            let cells = values.map(|value| format!("{value:.4}"));
            table.push([method.to_owned()].into_iter().chain(cells));
        }
        document.table(format!("Table 1. θ after {STEPS} steps"), table);
        document.paragraph(format!(
            "The paper finds that the batch loss falls steadily, and that the stochastic loss \
             oscillates as it falls. Here {} of the batch steps and {} of the stochastic \
             steps raise the loss.",
            rises(&self.batch),
            rises(&self.stochastic)
        ));
        document.figure(
            "Every batch step uses all the rows.",
            loss_chart("Batch gradient descent", &self.batch, "Iteration"),
        );
        document.figure(
            "Every stochastic step uses one row. The loss is that of all the rows.",
            loss_chart("Stochastic gradient descent", &self.stochastic, "Update"),
        );
        sigmoid(document);

        let summary = |fit: &Fit| {
            let losses = &fit.report.loss_history;
            json!({ "theta": theta(fit), "rises": rises(fit), "loss_history": losses })
        };
        json!({
            "batch": summary(&self.batch),
            "stochastic": summary(&self.stochastic),
            "optimum": theta(&self.optimum),
        })
    }
}

/// The steps that raise the loss by more than float32 rounding could.
fn rises(fit: &Fit) -> usize {
    let steps = fit.report.loss_history.array_windows();
    steps
        .filter(|&&[before, after]| after > before * (1.0 + 1e-5))
        .count()
}

fn sigmoid(document: &mut Document) {
    document.heading("Section 2: the sigmoid");
    document.paragraph(
        "Logistic regression predicts the probability g(z) = 1 / (1 + exp(-z)), where z = θᵀx.",
    );
    let points = Array1::linspace(-8.0, 8.0, 161).into_iter();
    let curve = Series::line("g(z)", points.map(|z: f64| (z, 1.0 / (1.0 + (-z).exp()))));
    let chart = Chart::new(
        "The sigmoid",
        Axis::linear("z"),
        Axis::linear("Probability"),
    );
    document.figure("The sigmoid passes one half at z = 0.", chart.with([curve]));
}
