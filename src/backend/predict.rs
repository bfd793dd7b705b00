//! A device's linear predictors, with every row checked in float64.
//!
//! The host computes two random mixtures of each row's outputs, which costs two outputs however
//! many there are. With no more than two, that is the whole answer, and it is the one returned.

use ndarray::{Array2, ArrayView1, Axis, aview1, s};
use rayon::prelude::*;

use super::cpu;
use super::gpu::DeviceRows;
use crate::base::settings::BACKEND;
use crate::data::Frame;
use crate::math::linalg;
use crate::{Error, Features, Result};

const MIXTURES: usize = 2;
/// The error allowed in an output, as a share of the row's largest or of 1.
const ALLOWED: f64 = 2e-6;
/// Two classes closer than this many allowed errors might change places.
const TIE: f64 = 100.0;
/// No rounding moves a sum by this share of the sizes of its terms.
const BEYOND_ROUNDING: f64 = 1e-3;
const FRAME_ROWS: usize = 63;

/// Centres each column on the median of a few rows, which no stray value moves. Sparse rows are
/// only scaled.
pub fn robust_frame(features: &Features<'_>) -> Frame {
    if features.parts().is_some() {
        return Frame::of(&cpu::moments(features, None), false);
    }
    let picked = (0..features.rows()).step_by(features.rows().div_ceil(FRAME_ROWS).max(1));
    let rows: Vec<Vec<f64>> = picked.filter_map(|row| features.row(row)).collect();
    let median = |mut values: Vec<f64>| {
        values.retain(|value| value.is_finite());
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied().unwrap_or(0.0)
    };
    let mut frame = Frame::identity(features.columns());
    for (j, (center, scale)) in frame.center.iter_mut().zip(&mut frame.scale).enumerate() {
        *center = median(rows.iter().map(|row| row[j]).collect());
        let spread = median(rows.iter().map(|row| (row[j] - *center).abs()).collect());
        *scale = [spread, center.abs()]
            .into_iter()
            .find(|size| size.is_normal())
            .unwrap_or(1.0);
    }
    frame
}

/// `parameters` (outputs x (1 + columns), in the data's units) times every row.
///
/// Rows that float32 cannot do justice to are computed again. A wrong one is an error.
pub fn checked_predictions(
    rows: &DeviceRows<'_>,
    features: &Features<'_>,
    parameters: &Array2<f64>,
) -> Result<Array2<f64>> {
    let (frame, outputs) = (rows.frame(), parameters.nrows());
    // The device sums only departures from the centre, which float32 can hold.
    let mut theta = parameters.clone();
    theta.column_mut(0).fill(0.0);
    let at_center = theta.slice(s![.., 1..]).dot(&aview1(&frame.center)) + parameters.column(0);
    theta
        .slice_mut(s![.., 1..])
        .zip_mut_with(&aview1(&frame.scale), |slope, scale| *slope *= scale);
    let mut eta = rows.predict(frame, &theta)? + &at_center;

    let mixing = match outputs <= MIXTURES {
        true => Array2::eye(outputs),
        false => linalg::noise((MIXTURES, outputs)),
    };
    let own_units = &Frame::identity(features.columns());
    let mixtures = cpu::predict(features, own_units, &mixing.dot(parameters));
    let is_doubtful = |&row: &usize| {
        let eta = eta.row(row);
        let allowed = ALLOWED * eta.fold(1.0, |most, eta| eta.abs().max(most));
        let is_close = |(mix, exact): (ArrayView1<'_, f64>, &f64)| {
            (mix.dot(&eta) - exact).abs() <= allowed * (outputs as f64).sqrt()
        };
        let top = eta.fold(f64::NEG_INFINITY, |top, &eta| eta.max(top));
        let leaders = eta.iter().filter(|&&eta| eta >= top - TIE * allowed);
        !mixing.outer_iter().zip(mixtures.row(row)).all(is_close) || leaders.count() > 1
    };
    let all = (0..features.rows()).into_par_iter().with_min_len(1 << 12);
    let doubtful: Vec<usize> = all.filter(is_doubtful).collect();
    let exact = cpu::predict(&features.select(&doubtful), own_units, parameters);

    // The sizes of the terms of a row of zeros, which each stored cell then corrects.
    let (slopes, centers) = (
        parameters.slice(s![.., 1..]).abs(),
        aview1(&frame.center).abs(),
    );
    let of_zeros = (1.0 + 1e-9) * slopes.dot(&centers) + 1e-9 * parameters.column(0).abs();
    let is_wrong = |&(index, &row): &(usize, &usize)| {
        let mut sizes = of_zeros.clone();
        features.each_row(row..row + 1, |_, cells| {
            for &(j, x) in cells {
                sizes.scaled_add((x - frame.center[j]).abs() - centers[j], &slopes.column(j));
            }
        });
        let allowed = BEYOND_ROUNDING * sizes.into_iter().fold(0.0, f64::max);
        (eta.row(row).iter().zip(exact.row(index)))
            .any(|(eta, exact)| (eta - exact).abs() > allowed)
    };
    if let Some((_, row)) = doubtful.par_iter().enumerate().find_first(is_wrong) {
        return Err(Error::Device(format!(
            "the GPU's prediction for row {} differs from the CPU's by more than rounding \
             explains; its driver may be at fault, so update it or use {}",
            row + 1,
            BACKEND.to("cpu")
        )));
    }
    if outputs <= MIXTURES {
        return Ok(mixtures);
    }
    for (&row, exact) in doubtful.iter().zip(exact.axis_iter(Axis(0))) {
        eta.row_mut(row).assign(&exact);
    }
    Ok(eta)
}
