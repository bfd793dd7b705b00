//! Section 3.1: the learning rate, on house prices.

use anyhow::Context;
use gradfit::{Family, FitOptions, Solver};
use serde_json::{Value, json};

use super::data::{Example, Examples};
use super::document::Document;
use super::{comparison, tuple};
use crate::commands::rates::Trials;
use crate::progress::Bar;

const RATES: [f64; 6] = [0.01, 0.03, 0.1, 0.3, 1.0, 1.3];
const ITERATIONS: usize = 50;

pub fn run(examples: &Examples, document: &mut Document, bar: &Bar) -> anyhow::Result<Value> {
    let Example { data, response } = &examples.houses;
    let options = FitOptions::new(Family::Linear).solver(Solver::Gd);
    let trials = Trials::run(
        &options.max_iter(ITERATIONS).tol(0.0),
        data,
        response,
        &RATES,
        bar,
    )?;
    let (rate, fit) = trials
        .best_fit()
        .context("every rate diverged on the house prices")?;
    let theta = fit.report.standardized.row(0).to_vec();
    let prices = response.target();
    let mean_price = prices.iter().sum::<f64>() / prices.len() as f64;

    document.heading("Section 3.1: the learning rate, on house prices");
    document.paragraph(format!(
        "The prices of {} houses are regressed on their z-scored area and number of bedrooms, by \
         {ITERATIONS} iterations of batch descent at each rate. {}",
        prices.len(),
        trials.stability()
    ));
    document.table("The loss at each rate", trials.table());
    let rows = [
        ["Best rate", &rate.to_string(), "1"],
        [
            "θ at that rate",
            &tuple(&theta, 0),
            "(430413, 110631, -6649)",
        ],
    ];
    document.table("The best fit", comparison(examples, &rows));
    if examples.are_original {
        document.paragraph(format!(
            "The paper's intercept is a misprint, with its first two digits swapped. The features \
             have mean zero, so the intercept must be the mean price, which is {mean_price:.0}."
        ));
    }
    document.figure(
        "Small rates are slow, and so is a rate near the stability limit.",
        trials.chart(&examples.title("House prices: loss at each rate")),
    );

    let mut results = trials.json();
    results["theta"] = json!(theta);
    results["mean_price"] = json!(mean_price);
    Ok(results)
}
