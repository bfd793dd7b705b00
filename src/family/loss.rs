//! A family with a link, and the questions that it answers.

use std::ops::Deref;

use fearless_simd::{f64x8, prelude::*};
use serde::{Deserialize, Serialize};

use super::canonical::{Linear, Logistic, Multinomial, Poisson};
use super::composed::{Barrier, Bending, Composed};
use super::description::Description;
use super::distribution::{Family, Likelihood};
use super::facts::{Dispersion, Facts, Form, Target};
use super::link::{Derivatives, Link, Means};
use crate::base::settings::Setting;
use crate::math::line::Line;

/// A family with a link and its parameter. It dereferences to its `Description`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    form: Form,
    parts: Composed,
}

/// One row's part in the metrics.
pub struct Misfit {
    /// The loss above that of a perfect fit.
    pub half_deviance: f64,
    /// What the target alone adds to the log-likelihood.
    pub saturated: f64,
    /// The mean less the target, for a target of numbers.
    pub error: f64,
    /// That error's square over the variance.
    pub pearson: f64,
}

/// Evaluates `$body` with `$own` bound to the loss's description, in its own type.
macro_rules! described {
    ($loss:expr, $own:ident => $body:expr) => {
        match $loss.form {
            Form::Linear => described!(@ &Linear, $own, $body),
            Form::Logistic => described!(@ &Logistic, $own, $body),
            Form::Poisson => described!(@ &Poisson, $own, $body),
            Form::Multinomial => described!(@ &Multinomial, $own, $body),
            Form::Composed => described!(@ &$loss.parts, $own, $body),
        }
    };
    (@ $description:expr, $own:ident, $body:expr) => {{
        let $own = $description;
        $body
    }};
}

impl Deref for Loss {
    type Target = dyn Description;

    #[inline]
    fn deref(&self) -> &Self::Target {
        described!(self, own => own)
    }
}

impl Family {
    /// Whether the target is a class label.
    pub fn has_classes(self) -> bool {
        matches!(
            self.distribution().facts().target,
            Target::Share | Target::Class
        )
    }

    /// The family under its usual link.
    #[doc(hidden)]
    pub fn loss(self) -> Loss {
        Loss::new(self, None, None)
    }

    /// The loss that allows every target that some power does, for rows whose fit is not known.
    pub(crate) fn loosest(self) -> Loss {
        Loss::new(self, None, Some(0.0))
    }

    /// The links that it takes.
    #[doc(hidden)]
    pub fn links(self) -> impl Iterator<Item = Link> {
        let facts = self.distribution().facts();
        Link::ALL
            .iter()
            .copied()
            .filter(move |link| match facts.target {
                Target::AtLeast(..) => link.curve().facts().means != Means::Shares,
                Target::Share => link.curve().facts().means != Means::Amounts,
                Target::Class => *link == facts.link,
            })
    }

    /// The family under each of its links.
    #[doc(hidden)]
    pub fn losses(self) -> impl Iterator<Item = Loss> {
        (self.links()).map(move |link| Loss::new(self, Some(link), None))
    }
}

impl From<Family> for Loss {
    fn from(family: Family) -> Self {
        family.loss()
    }
}

impl Form {
    /// The WGSL of its losses.
    pub fn shader(self) -> &'static str {
        let parts = Family::Linear.loss().parts;
        Loss { form: self, parts }.shader()
    }
}

impl Loss {
    /// With the family's own link and parameter, where none is given. Nothing is checked.
    pub fn new(family: Family, link: Option<Link>, parameter: Option<f64>) -> Self {
        let (distribution, facts) = (family.distribution(), family.distribution().facts());
        let link = link.unwrap_or(facts.link);
        let parameter = (facts.parameter).map_or(0.0, |(_, first)| parameter.unwrap_or(first));
        Self {
            form: distribution.form(link, parameter),
            parts: Composed::new(family, link, parameter),
        }
    }

    /// The same loss, whose curvature is this. A canonical link has but one.
    pub fn bending(mut self, bending: Bending) -> Self {
        self.parts.bending = bending;
        self
    }

    /// The same loss, with a barrier at the ends of its range. Only the CPU sums it.
    pub fn with_barrier(mut self, barrier: Option<Barrier>) -> Self {
        self.parts.barrier = barrier;
        self
    }

    /// The loss that is infinite within `margin` of the ends of this one's range, too.
    pub fn narrowed(mut self, margin: f64) -> Self {
        let [low, high] = self.parts.range;
        self.parts.range = [low + margin, high - margin];
        self.with_barrier(None)
    }

    pub fn family(&self) -> Family {
        self.parts.family
    }

    pub fn link(&self) -> Link {
        self.parts.link
    }

    /// The value of this setting, if it is the family's parameter.
    pub fn parameter(&self, setting: Setting) -> Option<f64> {
        let (own, _) = self.family().distribution().facts().parameter?;
        (own == setting).then_some(self.parts.parameter)
    }

    #[inline]
    pub fn form(&self) -> Form {
        self.form
    }

    /// All that a kernel is told at run time.
    pub fn parts(&self) -> &Composed {
        &self.parts
    }

    /// The family's facts, as this link and parameter make them.
    pub fn facts(&self) -> Facts {
        let (distribution, link) = (self.family().distribution(), self.link().curve());
        let (own, target) = (
            distribution.facts(),
            distribution.target(self.parts.parameter),
        );
        let has_zeros = !matches!(target, Target::AtLeast(least, _) if least > 0.0);
        Facts {
            target,
            ratio: match self.has_classes() {
                true => link.facts().ratio_of_shares,
                false => own.ratio.filter(|_| self.link() == Link::Log),
            },
            separation: (own.separation).filter(|_| has_zeros && link.eta(0.0).is_infinite()),
            takes_exposure: link.facts().takes_exposure,
            bend: self.form.bend(),
            ..*own
        }
    }

    /// These two are inlined into the kernels, whose instruction set they then take on.
    #[inline(always)]
    pub fn losses<S: Simd>(&self, eta: &mut [Line], y: f64x8<S>, offset: f64x8<S>) -> f64x8<S> {
        described!(self, own => own.losses(eta, y, offset))
    }

    #[inline(always)]
    pub fn curvature_factors<S: Simd>(&self, eta: &mut [Line], y: f64x8<S>, offset: f64x8<S>) {
        described!(self, own => own.curvature_factors(eta, y, offset));
    }

    pub fn has_classes(self) -> bool {
        self.is_binary() || self.is_softmax()
    }

    /// Whether one output tells two classes apart.
    pub fn is_binary(self) -> bool {
        self.parts.is_share
    }

    #[inline]
    pub fn is_softmax(self) -> bool {
        self.form.is_softmax()
    }

    #[inline]
    pub fn is_quadratic(self) -> bool {
        self.form.is_quadratic()
    }

    /// Whether the expected information is the Hessian.
    pub fn is_canonical(self) -> bool {
        self.form != Form::Composed
    }

    /// Where it is not, the curvature is the expected one.
    pub fn is_convex(self) -> bool {
        self.is_canonical() || self.parts.is_convex()
    }

    /// Whether some linear predictors give an impossible mean.
    pub fn has_walls(self) -> bool {
        !self.is_canonical() && self.parts.range.iter().any(|end| end.is_finite())
    }

    pub fn outputs(self, classes: usize) -> usize {
        if self.is_softmax() { classes } else { 1 }
    }

    /// The least target, and the rule that a smaller one breaks. Labels may be any numbers.
    pub fn least_target(self) -> (f64, &'static str) {
        match self.family().distribution().target(self.parts.parameter) {
            Target::AtLeast(least, rule) => (least, rule),
            Target::Share | Target::Class => (f64::MIN, ""),
        }
    }

    /// Where the target's unit is arbitrary: the powers of it that the linear predictor and the
    /// loss are in. At a power of 0, the unit adds its logarithm to the linear predictor.
    pub fn powers_of_unit(self) -> Option<(f64, f64)> {
        let distribution = self.family().distribution();
        (distribution.facts().dispersion == Dispersion::Estimated).then_some(())?;
        let of_variance = distribution.power(self.parts.parameter)?;
        Some((self.link().curve().facts().power?, 2.0 - of_variance))
    }

    /// The spread of a synthetic linear predictor, its centre, and its centre in messy data.
    pub fn synthetic_predictor(&self) -> (f64, f64, f64) {
        let (spread, rare) = self.facts().synthetic;
        if !self.has_walls() && self.link() != Link::Inverse || self.is_canonical() {
            return (spread, 0.25, rare);
        }
        // Few rows are then out of range, where a draw has to be moved back into it.
        let centre = self.linked(if self.is_binary() { 0.4 } else { 3.0 });
        (centre.abs() / 5.0, centre, centre)
    }

    /// The linear predictor of a mean.
    pub fn linked(&self, mean: f64) -> f64 {
        self.link().curve().eta(mean)
    }

    /// The mean of one output, and its first and second derivatives in `eta`.
    pub fn inverse_link(&self, eta: f64) -> Derivatives {
        self.link().curve().mean(eta)
    }

    /// The log odds of a share, exact far into the tails, and infinite beyond its range.
    pub fn log_odds(&self, eta: f64) -> f64 {
        let curve = self.link().curve();
        match curve.mean(eta)[0] {
            ..0.0 => f64::NEG_INFINITY,
            share if share > 1.0 => f64::INFINITY,
            _ => curve.log_mean(eta)[0] - curve.log_rest(eta)[0],
        }
    }

    /// The variance at a dispersion of 1.
    pub fn variance(&self, mean: f64) -> f64 {
        (self.family().distribution()).variance(mean, self.parts.parameter)
    }

    /// The expected curvature of one output, `mean'² / variance`.
    pub fn information(&self, eta: f64) -> f64 {
        let mut found = [0.0];
        (self.bending(Bending::Expected)).curvature(&[eta], 0.0, &mut found);
        found[0]
    }

    /// `(y - mean)² / variance`, for one output.
    pub fn pearson(&self, eta: f64, y: f64) -> f64 {
        self.pearson_at(self.inverse_link(eta)[0], y)
    }

    fn pearson_at(&self, mean: f64, y: f64) -> f64 {
        (mean - y) * (mean - y) / self.variance(mean).max(f64::MIN_POSITIVE)
    }

    /// `room` is as long as `eta`. The deviance of an impossible mean is infinite.
    pub fn misfit(&self, eta: &[f64], y: f64, room: &mut [f64]) -> Misfit {
        let (own, parameter) = (self.family().distribution(), self.parts.parameter);
        let (mut saturated, mut error, mut pearson) = (0.0, 0.0, 0.0);
        let half_deviance = if self.is_quadratic() {
            error = eta[0] - y;
            pearson = error * error;
            0.5 * pearson
        } else if self.has_classes() {
            if self.is_binary() {
                saturated = own.saturated(y, parameter) + own.saturated(1.0 - y, parameter);
            }
            self.loss(eta, y, room) + saturated
        } else {
            let (mean, [log_mean, ..]) = (
                self.inverse_link(eta[0])[0],
                self.link().curve().log_mean(eta[0]),
            );
            (saturated, error, pearson) = (
                own.saturated(y, parameter),
                mean - y,
                self.pearson_at(mean, y),
            );
            match self.parts.holds(eta[0]) {
                true => own.half_deviance(mean, log_mean, y, parameter),
                false => f64::INFINITY,
            }
        };
        Misfit {
            half_deviance,
            saturated,
            error,
            pearson,
        }
    }

    pub fn log_likelihood(&self, sums: &Likelihood) -> Option<f64> {
        Some(self.family().distribution().log_likelihood(sums)).filter(|found| found.is_finite())
    }
}
