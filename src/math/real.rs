//! One number or eight, so that a formula is written once for both.

use std::ops::{Add, Div, Mul, Sub};

use fearless_simd::{f64x8, prelude::*};

use super::line;

pub trait Real:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    /// `value` in every lane.
    fn constant(self, value: f64) -> Self;

    /// Stops short of overflow, so that its product with 0 is 0.
    fn finite_exp(self) -> Self;

    /// For a number of 0 or more.
    fn log_1p(self) -> Self;

    /// `(exp(rate * self) - 1) / rate`, given that exponential. At a rate of 0 it is `self`.
    fn growth(self, rate: f64, exponential: Self) -> Self;
}

const LARGEST_EXPONENT: f64 = 700.0;

impl Real for f64 {
    fn constant(self, value: f64) -> Self {
        value
    }

    fn finite_exp(self) -> Self {
        self.clamp(f64::MIN, LARGEST_EXPONENT).exp()
    }

    fn log_1p(self) -> Self {
        self.ln_1p()
    }

    fn growth(self, rate: f64, exponential: Self) -> Self {
        match (rate * self).abs() < NEAR_ZERO {
            true => growth_near_zero(self, rate),
            false => (exponential - 1.0) / rate,
        }
    }
}

impl<S: Simd> Real for f64x8<S> {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self::splat(self.token(), value)
    }

    #[inline(always)]
    fn finite_exp(self) -> Self {
        let largest = self.constant(LARGEST_EXPONENT);
        line::exp(self.simd_gt(largest).select(largest, self))
    }

    #[inline(always)]
    fn log_1p(self) -> Self {
        line::ln_1p(self)
    }

    #[inline(always)]
    fn growth(self, rate: f64, exponential: Self) -> Self {
        let is_near = (self * rate).abs().simd_lt(NEAR_ZERO);
        is_near.select(
            growth_near_zero(self, rate),
            (exponential - 1.0) * rate.recip(),
        )
    }
}

/// Within this exponent, subtracting 1 would lose more than a digit.
const NEAR_ZERO: f64 = 0.1;

#[inline(always)]
fn growth_near_zero<R: Real>(x: R, rate: f64) -> R {
    let (exponent, mut sum) = (x * rate, x.constant(1.0));
    for k in (2..=10).rev() {
        sum = sum * (exponent * (1.0 / f64::from(k))) + 1.0;
    }
    sum * x
}
