//! Tests and limits from the profile of Firth's penalised likelihood. They hold in small samples
//! and under separation, where Wald's do not.

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::math::tail::Tail;
use crate::solver::firth::{Firth, Spot};

const TOL: f64 = 1e-5;
const MOST_STEPS: usize = 100;

/// What is particular to a fit with Firth's penalty.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FirthReport {
    /// Half the logarithm of the information's determinant, which the log-likelihood is raised by.
    pub penalty: f64,
    /// With classical standard errors: one for the intercept, and then one for each column.
    /// `None` for a parameter that was held at 0, or whose profile could not be followed.
    pub profiles: Vec<Option<Profile>>,
}

/// What the penalised likelihood says of one parameter, with the others at their best.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// Twice the penalised log-likelihood that is lost by holding the parameter at 0.
    pub statistic: f64,
    /// From χ² with one degree of freedom.
    pub p_value: f64,
    /// The ends of the 95% interval: the values that the same test just fails to reject.
    pub interval: [f64; 2],
}

/// The objective along one parameter in the data's units, which is `factors` times those in the frame.
pub struct Profiler<'p> {
    pub firth: &'p Firth<'p>,
    pub best: &'p Spot,
    pub factors: Array1<f64>,
}

impl Profiler<'_> {
    pub fn profile(&self) -> Result<Option<Profile>> {
        let tail = Tail::new(None);
        let reach = tail.quantile(0.025);
        let (low, high) = (self.limit(-reach)?, self.limit(reach)?);
        let at_zero = self.held_at(0.0, self.best)?;
        Ok(low.zip(high).zip(at_zero).map(|((low, high), at_zero)| {
            let root = self.root(&at_zero);
            Profile {
                statistic: root * root,
                p_value: 2.0 * tail.beyond(root),
                interval: [low, high],
            }
        }))
    }

    /// The root of the likelihood-ratio statistic, which is nearly linear in the parameter.
    fn root(&self, spot: &Spot) -> f64 {
        (2.0 * (spot.value() - self.best.value())).max(0.0).sqrt()
    }

    /// The best spot at which the parameter is `value`, sought from near `from`.
    fn held_at(&self, value: f64, from: &Spot) -> Result<Option<Spot>> {
        let factors = &self.factors;
        let onto = |theta: &Array1<f64>, direction: &Array1<f64>| {
            let length = (value - factors.dot(theta)) / factors.dot(direction);
            self.firth.at(theta + direction * length)
        };
        let mut start = onto(from.theta(), &from.spread(factors))?;
        // So far out, the straight line may have missed the valley.
        if start.as_ref().is_none_or(|start| self.root(start) > 10.0) {
            let plain = onto(&Array1::zeros(factors.len()), factors)?;
            start = (start.into_iter().chain(plain)).min_by(|a, b| a.value().total_cmp(&b.value()));
        }
        let Some(start) = start else { return Ok(None) };
        let found = self.firth.minimise(start, Some(factors), TOL, MOST_STEPS)?;
        Ok((found.error <= 100.0 * TOL).then_some(found.spot))
    }

    /// Where the signed root is `goal`, by Newton's method within a bracket.
    fn limit(&self, goal: f64) -> Result<Option<f64>> {
        let (factors, sign) = (&self.factors, goal.signum());
        let estimate = factors.dot(self.best.theta());
        let mut distance = goal.abs() * factors.dot(&self.best.spread(factors)).sqrt();
        let (mut inside, mut outside, mut from) = (0.0, f64::INFINITY, self.best.clone());
        for _ in 0..MOST_STEPS {
            let Some(spot) = self.held_at(estimate + sign * distance, &from)? else {
                (outside, distance) = (distance, 0.5 * (inside + distance));
                continue;
            };
            let (root, across) = (self.root(&spot), spot.spread(factors));
            let slope = sign * spot.gradient().dot(&across) / factors.dot(&across) / root;
            let next = distance + (goal.abs() - root) / slope;
            if slope > 0.0 && (goal.abs() - root).abs() < TOL {
                return Ok(Some(estimate + sign * next));
            }
            *(if root < goal.abs() {
                &mut inside
            } else {
                &mut outside
            }) = distance;
            distance = match next > inside && next < outside.min(3.0 * distance) {
                true => next,
                false => (0.5 * (inside + outside)).min(2.0 * distance),
            };
            from = spot;
        }
        Ok(None)
    }
}
