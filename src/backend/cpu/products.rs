//! A tile times parameters, and residuals times a tile.
//!
//! Both keep a block of rows x outputs in registers, with as many rows as a register has lanes.
//! Values of rows (`eta`, residuals) are laid out group by group, with a line for each output.

use std::array;

use fearless_simd::{dispatch, prelude::*};

use super::lookahead::Cursor;
use super::tile::{Panel, Tile};
use crate::math::line::{LANES, Line};

/// Three outputs fill the registers of AVX2 and of AVX-512 alike.
const OUTPUTS: usize = 3;

/// Sets `eta` to `theta z`.
pub fn predict(tile: Tile<'_>, theta: &[Line], eta: &mut Vec<Line>) {
    let outputs = theta.len() / tile.lines;
    eta.resize(tile.groups().len() * outputs, Line::default());
    dispatch!(tile.level, simd => {
        for (block, theta) in theta.chunks(OUTPUTS * tile.lines).enumerate() {
            for (z, eta) in tile.groups().zip(eta.chunks_mut(outputs)) {
                let (eta, ahead) = (&mut eta[block * OUTPUTS..], tile.ahead.take(z.len()));
                match eta.len() {
                    1 => predict_block::<_, 1>(simd, z, theta, eta, ahead),
                    2 => predict_block::<_, 2>(simd, z, theta, eta, ahead),
                    _ => predict_block::<_, OUTPUTS>(simd, z, theta, eta, ahead),
                }
            }
        }
    });
}

/// Adds `residual zᵀ` to `gradient`.
pub fn accumulate(tile: Tile<'_>, residuals: &[Line], gradient: &mut [Line]) {
    let outputs = gradient.len() / tile.lines;
    dispatch!(tile.level, simd => {
        for (block, gradient) in gradient.chunks_mut(OUTPUTS * tile.lines).enumerate() {
            for (z, residuals) in tile.groups().zip(residuals.chunks(outputs)) {
                let (residuals, ahead) = (&residuals[block * OUTPUTS..], tile.ahead.take(z.len()));
                match residuals.len() {
                    1 => accumulate_block::<_, 1>(simd, z, residuals, gradient, ahead),
                    2 => accumulate_block::<_, 2>(simd, z, residuals, gradient, ahead),
                    _ => accumulate_block::<_, OUTPUTS>(simd, z, residuals, gradient, ahead),
                }
            }
        }
    });
}

#[inline(always)]
fn predict_block<S: Simd, const K: usize>(
    simd: S,
    z: &[Panel],
    theta: &[Line],
    eta: &mut [Line],
    mut ahead: Cursor,
) {
    let width = S::f64s::LEN;
    let theta: [&[Line]; K] = array::from_fn(|k| &theta[k * z.len()..][..z.len()]);
    for block in 0..LANES / width {
        let mut sums = [[S::f64s::splat(simd, 0.0); LANES]; K];
        for (j, panel) in z.iter().enumerate() {
            if block == 0 {
                ahead.advance();
            }
            for part in 0..LANES / width {
                for row in 0..width {
                    let z = panel[block * width + row].part(simd, part * width);
                    for k in 0..K {
                        let theta = theta[k][j].part(simd, part * width);
                        sums[k][row] = z.mul_add(theta, sums[k][row]);
                    }
                }
            }
        }
        for k in 0..K {
            eta[k].store_part::<S>(block * width, lane_sums::<S>(sums[k]));
        }
    }
}

/// A register whose `i`th lane is the sum of the lanes of the `i`th register.
#[inline(always)]
fn lane_sums<S: Simd>(mut registers: [S::f64s; LANES]) -> S::f64s {
    for count in [4, 2, 1] {
        if count < S::f64s::LEN {
            for i in 0..count {
                let (even, odd) = registers[2 * i].deinterleave(registers[2 * i + 1]);
                registers[i] = even + odd;
            }
        }
    }
    registers[0]
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "the indices name registers")]
fn accumulate_block<S: Simd, const K: usize>(
    simd: S,
    z: &[Panel],
    residuals: &[Line],
    gradient: &mut [Line],
    mut ahead: Cursor,
) {
    let width = S::f64s::LEN;
    let mut rows = gradient.chunks_exact_mut(z.len());
    let gradient: [&mut [Line]; K] = array::from_fn(|_| rows.next().unwrap_or_default());
    for block in 0..LANES / width {
        let mut factors = [[S::f64s::splat(simd, 0.0); LANES]; K];
        for k in 0..K {
            for row in 0..width {
                factors[k][row] = S::f64s::splat(simd, residuals[k].0[block * width + row]);
            }
        }
        for (j, panel) in z.iter().enumerate() {
            if block == 0 {
                ahead.advance();
            }
            for part in 0..LANES / width {
                let mut sums = [S::f64s::splat(simd, 0.0); K];
                for k in 0..K {
                    sums[k] = gradient[k][j].part(simd, part * width);
                }
                for row in 0..width {
                    let z = panel[block * width + row].part(simd, part * width);
                    for k in 0..K {
                        sums[k] = z.mul_add(factors[k][row], sums[k]);
                    }
                }
                for k in 0..K {
                    gradient[k][j].store_part::<S>(part * width, sums[k]);
                }
            }
        }
    }
}
