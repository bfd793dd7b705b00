//! Finding redundant columns among too many for a Gram matrix, from products with it.
//!
//! Conjugate gradients take from noise all that the rows can see of it. Whatever is left is a
//! combination of columns that is 0 in every row, and its last column is redundant.

use ndarray::{Array1, Array2, Axis, aview1};

use super::redundancy::Redundant;
use crate::Result;
use crate::backend::{Gram, Precision, Query, Sample, View};
use crate::math::random::Stream;
use crate::solver::{Sums, largest};

/// Each costs a solve. Any more stay in the fit, which then claims no convergence.
const MOST_FOUND: u64 = 100;
const MOST_PRODUCTS: usize = 500;
const MOST_CORRECTIONS: usize = 4;
/// Noise leaves less than this in a given direction about once in 1,000 times. A column that is
/// missed also keeps the fit from claiming convergence.
const NOTHING_LEFT: f64 = 1e-3;
/// Smaller shares of a combination are rounding.
const LEAST_SHARE: f64 = 1e-6;

type Times<'t> = dyn Fn(&Array1<f64>) -> Result<Array1<f64>> + 't;

/// Like [`redundancy::find`](super::redundancy::find).
pub fn find(
    sums: &Sums<'_>,
    shape: (usize, usize),
    columns: &[usize],
    sizes: &[f64],
) -> Result<Vec<Redundant>> {
    let Some(exact) = sums.exact else {
        return Ok(Vec::new());
    };
    let query = &Query {
        theta: Array2::zeros(shape),
        view: View::ALL,
    };
    let on_host = &|vector: &Array1<f64>| {
        (sums.pulse)()?;
        sums.count(Sample::ALL);
        let vector = vector.clone().insert_axis(Axis(0));
        let product = exact.products(Gram::Design, query, Sample::ALL, &vector)?;
        Ok(&product.matrix.row(0) / product.weight)
    };
    // An output's Hessian is blind to the same combinations.
    let on_device = &|vector: &Array1<f64>| {
        (sums.pulse)()?;
        sums.count(Sample::ALL);
        let (mut unit, size) = (Array2::zeros(shape), largest(vector));
        unit.row_mut(0).assign(&(vector / size));
        let product = (sums.rough).hessian_product(query, &unit, Sample::ALL, Precision::Single)?;
        Ok(&product.matrix.row(0) * (size / product.weight))
    };
    let mut kept = Array1::zeros(shape.1);
    columns.iter().for_each(|&j| kept[j] = 1.0);
    let mut found: Vec<(usize, Array1<f64>)> = Vec::new();
    for index in 0..MOST_FOUND {
        let mut stream = Stream::new(0, 0, index);
        let noise = kept.mapv(|kept| kept * stream.normal());
        if index == 0
            && sums.rough.precision() < Precision::Double
            && unseen_part(noise.clone(), &kept, on_device, 1e-6)?.is_none()
        {
            break;
        }
        let Some(left) = blind_spot(noise, &kept, on_host, sizes)? else {
            break;
        };
        let Some(column) = left.iter().rposition(|share| share.abs() > LEAST_SHARE) else {
            break;
        };
        let mix = &left / left[column];
        for (_, earlier) in &mut found {
            let share = earlier[column];
            earlier.scaled_add(-share, &mix);
        }
        kept[column] = 0.0;
        found.push((column, mix));
    }
    found.sort_by_key(|(column, _)| *column);
    let name = |(column, mix): (usize, Array1<f64>)| Redundant {
        column,
        explained_by: (0..column)
            .filter(|&j| mix[j].abs() > LEAST_SHARE)
            .collect(),
    };
    Ok(found.into_iter().map(name).collect())
}

/// The part of `noise` that is 0 in every row, within the rounding of columns of these `sizes`.
fn blind_spot(
    noise: Array1<f64>,
    kept: &Array1<f64>,
    times: &Times<'_>,
    sizes: &[f64],
) -> Result<Option<Array1<f64>>> {
    let mut left = unseen_part(noise, kept, times, 1e-12)?;
    // Each solve leaves rounding of its own, which the next takes out.
    for _ in 0..MOST_CORRECTIONS {
        let Some(rough) = left else { break };
        left = unseen_part(&rough / largest(&rough), kept, times, 1e-6)?;
        if let Some(finer) = &left {
            let rounding = 100.0 * f64::EPSILON * finer.abs().dot(&aview1(sizes));
            let square = finer.dot(&times(finer)?);
            if square <= rounding * rounding {
                return Ok(left);
            }
            // So much is no rounding, but a direction that is merely flat.
            if square > f64::EPSILON {
                break;
            }
        }
    }
    Ok(None)
}

/// What is left of `vector` once its product has shrunk to the share `shrink`. `None` if nothing is.
fn unseen_part(
    mut vector: Array1<f64>,
    kept: &Array1<f64>,
    times: &Times<'_>,
    shrink: f64,
) -> Result<Option<Array1<f64>>> {
    let mut seen = times(&vector)? * kept;
    let (mut direction, mut square) = (seen.clone(), seen.dot(&seen));
    let wanted = shrink * shrink * square;
    for _ in 0..MOST_PRODUCTS {
        if square <= wanted {
            break;
        }
        let bent = times(&direction)? * kept;
        let length = square / bent.dot(&direction);
        if !(length.is_finite() && length > 0.0) {
            break;
        }
        vector.scaled_add(-length, &direction);
        if vector.dot(&vector).sqrt() <= NOTHING_LEFT {
            return Ok(None);
        }
        seen.scaled_add(-length, &bent);
        let before = std::mem::replace(&mut square, seen.dot(&seen));
        direction = &seen + direction * (square / before);
    }
    Ok(Some(vector))
}
