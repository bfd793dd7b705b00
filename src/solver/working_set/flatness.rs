//! How flat a Hessian is, from products with it.
//!
//! Conjugate gradients take from noise all that the Hessian can see. What is left is the noise
//! times a polynomial `p` of the Hessian, with `p(0) = 1` and `p(λ) ≥ 1 + λ p'(0)`. Noise has a part
//! in every direction, so if that part has been halved, then `1 / λ` is at most `2 |p'(0)|`.

use ndarray::Array1;

use crate::Result;

const MOST_PRODUCTS: usize = 3000;
/// Noise of variance 1 has less than twice this along a given direction about once in 10,000 times.
const NOTHING_LEFT: f64 = 5e-5;
/// The share of the noise's product that rounding leaves.
const ROUNDING: f64 = 1e-14;
/// Below this curvature, a direction is one in which the columns are dependent.
const TIED: f64 = 1e-20;

#[derive(Clone, Copy)]
pub struct Flatness {
    /// A bound on the inverse's norm, among the directions that are not tied. It may be infinite.
    pub inverse: f64,
    /// Whether some direction has no curvature at all.
    pub is_tied: bool,
}

impl Flatness {
    /// `times` multiplies by a matrix whose diagonal is near 1.
    pub fn measure(
        mut left: Array1<f64>,
        times: &mut dyn FnMut(&Array1<f64>) -> Result<Array1<f64>>,
    ) -> Result<Self> {
        let mut seen = times(&left)?;
        let (mut direction, mut square) = (seen.clone(), seen.dot(&seen));
        let wanted = ROUNDING * ROUNDING * square;
        // `|p'(0)|`, and the value at 0 of the direction's polynomial.
        let (mut slope, mut along) = (0.0, 1.0);
        for _ in 0..MOST_PRODUCTS {
            if square <= wanted || left.dot(&left).sqrt() <= NOTHING_LEFT {
                break;
            }
            let bent = times(&direction)?;
            let length = square / bent.dot(&direction);
            if !(length.is_finite() && length > 0.0) {
                break;
            }
            left.scaled_add(-length, &direction);
            seen.scaled_add(-length, &bent);
            let before = std::mem::replace(&mut square, seen.dot(&seen));
            direction = &seen + direction * (square / before);
            (slope, along) = (slope + length * along, 1.0 + along * square / before);
        }
        let is_tied = left.dot(&left).sqrt() > NOTHING_LEFT;
        let is_known = !is_tied || left.dot(&times(&left)?) <= TIED * left.dot(&left);
        Ok(Self {
            inverse: if is_known { 2.0 * slope } else { f64::INFINITY },
            is_tied,
        })
    }
}
