//! Any family with any link, joined by the chain rule.

use fearless_simd::{f64x8, prelude::*};
use serde::{Deserialize, Serialize};

use super::description::{Description, Totals};
use super::distribution::{Family, Terms};
use super::facts::Target;
use super::link::{Derivatives, Link};
use super::shader;
use crate::math::line::{LANES, Line, exp};
use crate::math::random::Stream;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Composed {
    pub family: Family,
    pub link: Link,
    /// The power or theta, and 0 for a family that has neither.
    pub parameter: f64,
    /// The linear predictors between which the mean is possible.
    pub range: [f64; 2],
    pub is_share: bool,
    pub bending: Bending,
    pub barrier: Option<Barrier>,
}

/// What is given as a row's curvature. The kernels take its root, so it is never negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Bending {
    /// The second derivative, where it is positive.
    Upward,
    /// Its size, where it is negative.
    Downward,
    /// Its expected value.
    Expected,
}

/// Adds `height * ln(1 + reach / distance)` for each end of the range, so that an optimum there
/// can be approached from inside. Nearer than `margin`, and outside, the loss goes on as a parabola.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Barrier {
    pub height: f64,
    pub reach: f64,
    pub margin: f64,
}

impl Composed {
    pub fn new(family: Family, link: Link, parameter: f64) -> Self {
        let (distribution, curve) = (family.distribution(), link.curve());
        let is_share = distribution.facts().target == Target::Share;
        let most = if is_share { 1.0 } else { f64::INFINITY };
        // Only an odd power of the mean can be negative.
        let is_odd = curve.facts().power.is_some_and(|power| power.abs() == 1.0);
        let ends = match distribution.has_signed_mean() && is_odd {
            true => [f64::NEG_INFINITY, f64::INFINITY],
            false => [curve.eta(0.0), curve.eta(most)],
        };
        let mut composed = Self {
            family,
            link,
            parameter,
            range: [ends[0].min(ends[1]), ends[0].max(ends[1])],
            is_share,
            bending: Bending::Upward,
            barrier: None,
        };
        if !composed.is_convex() {
            composed.bending = Bending::Expected;
        }
        composed
    }

    /// Whether every row's loss is convex, whatever its target.
    pub fn is_convex(&self) -> bool {
        let of_variance = self.family.distribution().power(self.parameter);
        match of_variance.zip(self.link.curve().facts().power) {
            // The curvature has the sign of `(2 - sum) * mean + (sum - 1) * y`.
            Some((own, link)) => {
                own + link == 1.0 || own > 0.0 && (1.0..=2.0).contains(&(own + link))
            }
            None => self.is_share || self.link == Link::Log,
        }
    }

    pub fn holds(&self, eta: f64) -> bool {
        eta > self.range[0] && eta < self.range[1]
    }

    /// The loss and its derivatives in `eta`, which is in range.
    pub fn terms(&self, eta: f64, y: f64) -> Terms<f64> {
        let curve = self.link.curve();
        let side = |mean: f64, [log_mean, slope, bend]: Derivatives, y: f64| {
            let own = self.family.terms(mean, log_mean, y, self.parameter);
            Terms {
                loss: own.loss,
                slope: own.slope * slope,
                bend: own.bend * slope * slope + own.slope * bend,
                information: own.information * slope * slope,
            }
        };
        if !self.is_share {
            return side(curve.mean(eta)[0], curve.log_mean(eta), y);
        }
        let (yes, no) = (curve.log_mean(eta), curve.log_rest(eta));
        let (successes, failures) = (side(0.0, yes, y), side(0.0, no, 1.0 - y));
        Terms {
            loss: successes.loss + failures.loss,
            slope: successes.slope + failures.slope,
            bend: successes.bend + failures.bend,
            information: -yes[1] * no[1],
        }
    }

    /// The loss, its slope and the curvature that is given. Out of range, the loss is infinite.
    fn row(&self, eta: f64, y: f64) -> [f64; 3] {
        let inside = match self.barrier {
            Some(Barrier { margin, .. }) => {
                let [low, high] = self.range;
                eta.clamp(low + margin, (high - margin).min(high.next_down()))
            }
            None if self.holds(eta) => eta,
            None => return [f64::INFINITY, 0.0, 0.0],
        };
        let terms = self.terms(inside, y);
        let bend = match self.bending {
            Bending::Upward if inside != eta && !self.is_convex() => terms.information,
            Bending::Upward => terms.bend.max(0.0),
            Bending::Downward if inside != eta => 0.0,
            Bending::Downward => (-terms.bend).max(0.0),
            Bending::Expected => terms.information,
        };
        let barrier = self.barrier.filter(|_| self.bending != Bending::Downward);
        let Some(Barrier { height, reach, .. }) = barrier else {
            return [terms.loss, terms.slope, bend];
        };
        let [mut loss, mut slope, mut bend] = [terms.loss, terms.slope, bend];
        for (distance, sign) in [
            (inside - self.range[0], 1.0),
            (self.range[1] - inside, -1.0),
        ] {
            let (near, far) = (distance.recip(), (distance + reach).recip());
            loss += height * (reach * near).ln_1p();
            slope -= sign * height * (near - far);
            bend += height * (near * near - far * far);
        }
        let beyond = eta - inside;
        [
            loss + beyond * (slope + 0.5 * bend * beyond),
            slope + bend * beyond,
            bend,
        ]
    }

    /// [`Self::row`] of eight rows. Out of line, it is compiled once and not into every kernel.
    #[inline(never)]
    fn rows<S: Simd>(&self, simd: S, eta: &Line, y: &Line) -> [Line; 3] {
        let mut found = [Line::default(); 3];
        if self.link != Link::Log || self.is_share {
            for lane in 0..LANES {
                let row = self.row(eta.0[lane], y.0[lane]);
                (found.iter_mut().zip(row)).for_each(|(line, value)| line.0[lane] = value);
            }
            return found;
        }
        simd.vectorize(
            #[inline(always)]
            || {
                let (eta, y) = (eta.load(simd), y.load(simd));
                let terms = self.family.terms(exp(eta), eta, y, self.parameter);
                found[0].store(terms.loss);
                found[1].store(terms.slope);
                found[2].store(match self.bending {
                    Bending::Upward => terms.bend.max(0.0),
                    Bending::Downward => (-terms.bend).max(0.0),
                    Bending::Expected => terms.information,
                });
            },
        );
        found
    }

    #[inline(always)]
    fn rows_at<S: Simd>(&self, eta: &Line, y: f64x8<S>, offset: f64x8<S>) -> [Line; 3] {
        let (simd, mut lines) = (y.token(), [Line::default(); 2]);
        lines[0].store(eta.load(simd) + offset);
        lines[1].store(y);
        self.rows(simd, &lines[0], &lines[1])
    }
}

impl Description for Composed {
    fn shader(&self) -> &'static str {
        &shader::COMPOSED
    }

    fn loss(&self, eta: &[f64], y: f64, residual: &mut [f64]) -> f64 {
        let [loss, slope, _] = self.row(eta[0], y);
        residual[0] = slope;
        loss
    }

    fn curvature(&self, eta: &[f64], y: f64, curvature: &mut [f64]) {
        curvature[0] = self.row(eta[0], y)[2];
    }

    #[inline(always)]
    fn losses<S: Simd>(&self, eta: &mut [Line], y: f64x8<S>, offset: f64x8<S>) -> f64x8<S> {
        let [loss, slope, _] = self.rows_at(&eta[0], y, offset);
        eta[0] = slope;
        loss.load(y.token())
    }

    #[inline(always)]
    fn curvature_factors<S: Simd>(&self, eta: &mut [Line], y: f64x8<S>, offset: f64x8<S>) {
        let [.., bend] = self.rows_at(&eta[0], y, offset);
        eta[0].store(bend.load(y.token()).sqrt());
    }

    fn mean(&self, eta: &mut [f64]) {
        eta[0] = self.link.curve().mean(eta[0])[0];
    }

    fn start(&self, totals: &Totals<'_>, _: usize) -> f64 {
        self.link.curve().eta(match totals.classes {
            [no, yes] => yes / (no + yes),
            _ => totals.target / totals.exposure,
        })
    }

    fn greatest_curvature(&self, mean: f64) -> f64 {
        4.0 * self.typical_curvature(mean)
    }

    fn typical_curvature(&self, mean: f64) -> f64 {
        self.terms(self.link.curve().eta(mean), mean).information
    }

    fn margin_range(&self, change: &[f64], y: f64) -> (f64, f64) {
        // The loss falls for ever toward a target that the mean only approaches.
        let is_at_end = y <= 0.0 || self.is_share && y >= 1.0;
        let end = self.link.curve().eta(y.max(0.0));
        let margin = match is_at_end && end.is_infinite() {
            true => end.signum() * change[0],
            false => -change[0].abs(),
        };
        (margin, margin)
    }

    fn draw(&self, eta: &[f64], stream: &mut Stream) -> f64 {
        let eta = eta[0].clamp(self.range[0] + 0.01, self.range[1] - 0.01);
        // Heavy tails would otherwise give amounts that swamp all the others.
        let mean = self.link.curve().mean(eta)[0].clamp(1e-6, 400.0);
        (self.family.distribution()).draw(mean, self.parameter, stream)
    }
}
