//! The default path of penalties, from one that flattens the model to one that hardly acts.

use ndarray::s;

use crate::Result;
use crate::backend::{ExactBackend, Query, Sample, View};
use crate::fit::Plan;

/// `count` penalties, evenly spaced in their logarithm, the strongest first.
pub fn default_path(
    plan: &Plan,
    backend: &dyn ExactBackend,
    l1_ratio: f64,
    count: usize,
) -> Result<Vec<f64>> {
    let factors = &plan.restraints.factors;
    let columns: Vec<usize> = (0..plan.names.len())
        .filter(|&j| !plan.is_inert(j) && factors[j] > 0.0)
        .collect();
    // Each column's spread in the units that are penalised.
    let mut spreads: Vec<f64> = columns
        .iter()
        .map(|&j| 1.0 / plan.penalised_unit(j) / factors[j].sqrt())
        .collect();
    spreads.sort_by(f64::total_cmp);
    let narrowest = spreads.first().copied().unwrap_or(1.0);
    let typical = spreads.get(spreads.len() / 2).copied().unwrap_or(1.0);
    let bend = plan.options.loss().typical_curvature(plan.typical_mean()) / plan.stiffness();
    // A weight of 2 equals a repeated row, but small weights do not make the rows fewer.
    let rows = plan.moments().weight.max(plan.summary.rows_used as f64);
    let few_rows = rows <= columns.len() as f64;

    // A ridge acts once it nears the loss's curvature, and a lasso once it nears its gradient.
    let mut strongest = 100.0 * bend * typical * typical / (1.0 - l1_ratio);
    let mut weakest = 0.01 * bend * narrowest * narrowest / rows / (1.0 - l1_ratio);
    if l1_ratio > 0.0 {
        let query = Query {
            theta: plan.flattened(backend)?,
            view: View::ALL,
        };
        let mut steepest = 0.0f64;
        for sums in backend.losses(&[query], Sample::ALL)? {
            for &j in &columns {
                let slope = sums
                    .gradient
                    .slice(s![.., j + 1])
                    .fold(0.0, |top, g| g.abs().max(top));
                steepest = steepest.max(slope / sums.weight / plan.penalised_unit(j) / factors[j]);
            }
        }
        let all_zero = steepest * plan.frame.target_scale / plan.stiffness() / l1_ratio;
        let chance = (bend / plan.stiffness() / rows).sqrt() * narrowest * plan.frame.target_scale
            / l1_ratio;
        strongest = strongest.min(if all_zero.is_normal() {
            all_zero
        } else {
            chance
        });
        weakest = match few_rows {
            true => 0.01 * strongest,
            false => weakest
                .min(0.02 * chance)
                .min(1e-3 * strongest)
                .max(1e-8 * strongest),
        };
    }
    let ratio = (weakest / strongest).powf(1.0 / (count.max(2) - 1) as f64);
    // Three digits, so that a printed penalty can be typed back in.
    let round = |penalty: f64| format!("{penalty:.2e}").parse().unwrap_or(penalty);
    let mut path: Vec<f64> = (0..count)
        .map(|k| round(1.006 * strongest * ratio.powi(k as i32)))
        .collect();
    path.dedup();
    Ok(path)
}
