//! The negative binomial's theta, by maximum likelihood.
//!
//! It takes turns with the coefficients. The two are orthogonal, so few turns are needed.

use super::trial::Trials;
use crate::backend::inquiry::{Finding, Inquiry};
use crate::backend::remote::wrong_reply;
use crate::base::settings::{FAMILY, THETA};
use crate::progress::Observer;
use crate::{Family, Result, Warning, WarningKind, WeightKind};

const MOST_TURNS: usize = 100;
const LEAST: f64 = 1e-10;
/// At this multiple of the mean, the variance is Poisson's to six digits.
const POISSON_LIKE: f64 = 1e6;
/// The furthest that one step moves the logarithm.
const LONGEST_STEP: f64 = 2.0;

/// What is known of theta, beside its value.
#[derive(Default)]
pub struct Estimated {
    /// From the observed information, with the means taken as known.
    pub std_error: Option<f64>,
    pub warning: Option<Warning>,
}

impl Trials<'_> {
    /// Leaves the estimate in the plan, with the coefficients that go with it.
    pub fn estimate_theta(&mut self, observer: &mut Observer<'_>) -> Result<Estimated> {
        let most = (POISSON_LIKE * self.plan.typical_mean().max(1.0)).min(1e15);
        let tol = self.plan.options.tol.max(1e-9);
        let mut theta = self.plan.options.loss().parameter(THETA).unwrap_or(1.0);
        for _ in 0..MOST_TURNS {
            self.fit_within_range(observer)?;
            let (next, information) = self.likeliest(theta, most, 0.1 * tol)?;
            self.plan.options.theta = Some(next);
            if (next / std::mem::replace(&mut theta, next)).ln().abs() > tol {
                continue;
            }
            let message = format!(
                "the counts vary no more than a Poisson model allows, so theta has no finite \
                 best value, and is held at {most:.0e}; use {}",
                FAMILY.to(Family::Poisson)
            );
            let has_likelihood = self.plan.labels.weight_kind != WeightKind::Sampling;
            return Ok(Estimated {
                std_error: (theta < most && information > 0.0 && has_likelihood)
                    .then(|| information.sqrt().recip()),
                warning: (theta == most).then(|| Warning::new(WarningKind::Boundary, message)),
            });
        }
        self.plan.drift = f64::INFINITY;
        let message = format!("theta has not settled in {MOST_TURNS} turns; fix it with {THETA}");
        Ok(Estimated {
            std_error: None,
            warning: Some(Warning::new(WarningKind::NotConverged, message)),
        })
    }

    /// The best theta for the present means, and its information, by Newton's method in its
    /// logarithm. Bisection takes over from a step that leaves the bracket.
    fn likeliest(&self, mut theta: f64, most: f64, tol: f64) -> Result<(f64, f64)> {
        let (mut low, mut high, mut information) = (0.0, f64::INFINITY, 0.0);
        for _ in 0..MOST_TURNS {
            self.passes.update(|passes| passes + 1.0);
            let inquiry = Inquiry::Theta(self.theta(), theta);
            let Finding::Sums(sums) = self.backends.exact.inquire(&inquiry)? else {
                return Err(wrong_reply());
            };
            information = -sums[1];
            let (slope, bend) = (sums[0], theta * information - sums[0]);
            *(if slope > 0.0 { &mut low } else { &mut high }) = theta;
            let step = if bend > 0.0 {
                slope / bend
            } else {
                LONGEST_STEP.copysign(slope)
            };
            let mut next =
                (theta * step.clamp(-LONGEST_STEP, LONGEST_STEP).exp()).clamp(LEAST, most);
            if next < low || next > high {
                next = (low * high).sqrt();
            }
            // A Newton step leaves about its own square.
            let moved = (next / theta).ln().abs();
            theta = next;
            if moved * moved.max(0.01) <= tol || moved.is_nan() {
                break;
            }
        }
        Ok((theta, information))
    }
}
