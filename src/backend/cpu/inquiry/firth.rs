//! The gradient of Firth's penalty, `log det(information) / 2`, under a canonical link.

use ndarray::{Array1, Array2};

use crate::Result;
use crate::backend::cpu::{self, CpuBackend};
use crate::backend::{Backend, Problem, Query, Sample, View};
use crate::{Family, Response};

/// `Σ leverage * information' / information * z / 2`, where `rootᵀ root` is the inverse of the
/// summed information.
pub fn sums(
    backend: &CpuBackend<'_>,
    theta: &Array2<f64>,
    root: &Array2<f64>,
) -> Result<Array1<f64>> {
    let problem = backend.problem;
    let eta = cpu::predict(problem.features, problem.frame, theta);
    let mut pulls = backend.leverages(theta, root);
    for (row, pull) in pulls
        .iter_mut()
        .enumerate()
        .filter(|(_, pull)| **pull > 0.0)
    {
        let offset = problem.observation(row, View::ALL).offset;
        let [_, slope, bend] = problem.loss.inverse_link(eta[[row, 0]] + offset);
        *pull *= if slope > 0.0 {
            -0.5 * bend / slope
        } else {
            0.0
        };
    }
    // At zero, the gradient of least squares sums each row times its negated target.
    let response = Response {
        weights: (problem.response.weights.as_deref()).map(|weights| {
            weights
                .iter()
                .map(|&weight| f64::from(weight > 0.0))
                .collect()
        }),
        ..Response::new(pulls)
    };
    let summing = CpuBackend::new(Problem {
        response: &response,
        loss: Family::Linear.loss(),
        ..problem
    });
    let query = Query {
        theta: Array2::zeros(theta.dim()),
        view: View::ALL,
    };
    let sums = summing.losses(&[query], Sample::ALL)?;
    Ok(sums
        .iter()
        .flat_map(|sums| sums.gradient.iter().copied())
        .collect())
}
