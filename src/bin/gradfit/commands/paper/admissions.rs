//! Section 3.2: Newton's method, on admissions.

use anyhow::ensure;
use gradfit::internal::output::{Align, Table};
use gradfit::{Dataset, Device, Family, FitOptions, Solver};
use ndarray::array;
use serde_json::{Value, json};

use super::data::{Example, Examples};
use super::document::Document;
use super::{comparison, theta, tuple};
use crate::plot::figures::{data_chart, loss_chart};

pub fn run(examples: &Examples, document: &mut Document) -> anyhow::Result<Value> {
    let Example { data, response } = &examples.students;
    let newton = FitOptions::new(Family::Logistic).solver(Solver::Newton);
    let fit = newton.fit(data, response)?;
    let (report, theta) = (&fit.report, theta(&fit));
    ensure!(
        report.converged(),
        "the fit of the admissions ended in {}",
        report.stop_reason
    );
    let applicant = Dataset::new(array![[20.0, 80.0]]).on(Device::cpu());
    let refusal = 1.0 - fit.model.predict(applicant)?[[0, 0]];

    document.heading("Section 3.2: Newton's method, on admissions");
    document.paragraph(format!(
        "The admission of {} students is regressed on their scores in two exams.",
        report.rows_used
    ));
    let rows = [
        ["Iterations", &report.iterations.to_string(), "about 5"],
        ["θ", &tuple(&theta, 4), "(-16.3787, 0.1483, 0.1589)"],
        [
            "P(not admitted | 20, 80)",
            &format!("{refusal:.4}"),
            "0.6680",
        ],
    ];
    document.table("The fit", comparison(examples, &rows));
    let mut losses = Table::new([("Iteration", Align::Right), ("Loss", Align::Point)]);
    for (iteration, loss) in report.loss_history.iter().enumerate() {
        losses.push([iteration.to_string(), format!("{loss:.6}")]);
    }
    document.table("Table 2. The loss by iteration", losses);
    document.figure(
        "On the boundary, admission has probability one half.",
        data_chart(&fit.model, data.features(), response)?
            .titled(examples.title("Admissions and the decision boundary")),
    );
    document.figure(
        "The loss after each of Newton's steps.",
        loss_chart(
            &examples.title("Admissions by Newton's method"),
            &fit,
            "Iteration",
        ),
    );
    Ok(json!({
        "theta": theta,
        "iterations": report.iterations,
        "loss_history": report.loss_history,
        "p_not_admitted": refusal,
    }))
}
