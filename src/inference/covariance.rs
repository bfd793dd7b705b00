//! Standard errors, from fresh float64 curvature at the final coefficients.

use ndarray::{Array1, Array2, Axis};

use super::{Covariance, Estimate, Inference};
use crate::backend::{Gram, Precision, Sample};
use crate::data::Frame;
use crate::family::Dispersion;
use crate::math::linalg::{self, Cholesky};
use crate::math::tail::Tail;
use crate::solver::steps::LossHessian;
use crate::solver::{Level, Objective};
use crate::{Result, Warning, WarningKind};

/// Up to this condition number, an inverse Hessian keeps eight digits.
const WELL_CONDITIONED: f64 = 1e8;
/// Beyond this one, anything made from sums of products keeps fewer than three.
const ILL_CONDITIONED: f64 = 1e13;

/// The estimates at `theta`, in the data's units, or why there are none. `weight` is that of all rows.
pub fn estimate(
    objective: &Objective<'_>,
    frame: &Frame,
    weight: f64,
    theta: &Array1<f64>,
    covariance: Covariance,
) -> Result<Result<Inference, Warning>> {
    let refuse = |reason: &str| {
        let message = format!("there are no standard errors: {reason}");
        Ok(Err(Warning::new(WarningKind::NoStdErrors, message)))
    };
    let space = objective.space;
    let parameters = frame.in_own_units(&space.unpack(theta));
    let has_scale = objective.loss.facts().dispersion == Dispersion::Estimated;
    let freedom = weight - space.size() as f64;
    if freedom <= 0.0 && (has_scale || covariance == Covariance::Robust) {
        return refuse("the rows, counted by their weights, must outnumber the parameters");
    }
    let Some(root) = inverse_hessian_root(objective, theta, weight, covariance)? else {
        return refuse("the columns are too nearly collinear; centre them, or remove some");
    };
    let spread = root_in_own_units(frame, objective, &root);
    let variances = match covariance {
        Covariance::Classical if has_scale => {
            let residual_variance = 2.0 * objective.at(theta.clone())?.value * weight / freedom;
            spread.pow2().sum_axis(Axis(1)) * (residual_variance / weight)
        }
        Covariance::Classical => spread.pow2().sum_axis(Axis(1)) / weight,
        Covariance::Robust => {
            let query = objective.query(theta);
            objective.sums.count(Sample::ALL);
            let scores =
                (objective.sums.main).gram(Gram::Scores, &query, Sample::ALL, Precision::Double)?;
            let scores = scores.matrix / scores.weight;
            let filling = root.t().dot(&space.pack_matrix(scores)).dot(&root);
            (spread.dot(&filling) * &spread).sum_axis(Axis(1)) / freedom
        }
    };
    let degrees_of_freedom = has_scale.then_some(freedom);
    let tail = Tail::new(degrees_of_freedom);
    let reach = tail.quantile(0.025);
    let std_errors = space.unpack(&variances.mapv(|variance| variance.max(0.0).sqrt()));
    let estimates = Array2::from_shape_fn(space.shape(), |at| {
        let (value, std_error) = (parameters[at], std_errors[at]);
        let statistic = if value == 0.0 {
            0.0
        } else {
            (value / std_error).clamp(f64::MIN, f64::MAX)
        };
        space.penalty.free[at].then(|| Estimate {
            std_error,
            statistic,
            p_value: 2.0 * tail.beyond(statistic.abs()),
            interval: [value - reach * std_error, value + reach * std_error],
        })
    });
    Ok(Ok(Inference {
        covariance,
        degrees_of_freedom,
        estimates,
    }))
}

/// `L` with `L Lᵀ` the inverse of the mean Hessian, or `None` if it would be mostly rounding.
fn inverse_hessian_root(
    objective: &Objective<'_>,
    theta: &Array1<f64>,
    weight: f64,
    covariance: Covariance,
) -> Result<Option<Array2<f64>>> {
    let hessian = LossHessian::measure(objective, theta, Level::Double)?.matrix;
    let cholesky = Cholesky::new(hessian.view(), ILL_CONDITIONED, 1.0);
    let cholesky = cholesky.filter(|factor| factor.condition.is_finite());
    let needs_qr = cholesky
        .as_ref()
        .is_none_or(|factor| factor.condition > WELL_CONDITIONED);
    let qr_helps = objective.space.shape().0 == 1 && covariance == Covariance::Classical;
    let upper = match objective.sums.exact.filter(|_| needs_qr && qr_helps) {
        Some(exact) => {
            objective.sums.count(Sample::ALL);
            let factor = exact.triangular_factor(Gram::Hessian, &objective.query(theta))?;
            let free = factor.select(Axis(1), &objective.space.free) / weight.sqrt();
            Some(linalg::triangular_factor(free.view()))
        }
        None => cholesky.map(|factor| factor.upper()),
    };
    let root = upper.map(|upper| linalg::invert_upper(upper.view()));
    Ok(root.filter(|root| root.iter().all(|value| value.is_finite())))
}

/// Carries each column of the root from the frame to the data's units.
fn root_in_own_units(frame: &Frame, objective: &Objective<'_>, root: &Array2<f64>) -> Array2<f64> {
    let mut spread = root.clone();
    for mut column in spread.columns_mut() {
        let change = frame.change_in_own_units(&objective.space.unpack(&column.to_owned()));
        column.assign(&objective.space.pack(&change));
    }
    spread
}
