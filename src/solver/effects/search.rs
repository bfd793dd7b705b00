//! The float32 search of a device, which sees each level as a column of a factor.
//!
//! It takes Newton steps on the slopes and all the effects together, by conjugate gradients. Scaling
//! each level by its own weight does in two products what eliminating the main effect does in one.

use ndarray::{Array2, s};

use crate::backend::effects::Move;
use crate::backend::{Backend, LossSums, Precision, Query, Sample, View};
use crate::solver::largest;
use crate::{Error, Result};

/// Float32 hides a gradient below this, as a root mean square of steps by the diagonal.
const NOISE: f64 = 3e-7;
/// Keeps that noise from running far along the changes that no row notices.
const DAMPING: f64 = 1e-6;
const MOST_STEPS: usize = 60;
const MOST_PRODUCTS: usize = 1000;

pub struct Found {
    pub fitted: Move,
    /// Whether the gradient has sunk into float32's noise.
    pub is_settled: bool,
    /// The mean loss before each step, and after the last.
    pub history: Vec<f64>,
    pub passes: usize,
}

struct Device<'d> {
    backend: &'d dyn Backend,
    pulse: &'d dyn Fn() -> Result<()>,
    passes: usize,
}

pub fn search(
    backend: &dyn Backend,
    start: &Move,
    pulse: &dyn Fn() -> Result<()>,
) -> Result<Found> {
    let columns = start.slopes.len();
    let values = [&[0.0][..], &start.slopes, &start.effects].concat();
    let mut at = Query {
        theta: Array2::from_shape_fn((1, values.len()), |(_, j)| values[j]),
        view: View::ALL,
    };
    let mut device = Device {
        backend,
        pulse,
        passes: 0,
    };
    let (mut sums, mut history) = (device.losses(&at)?, Vec::new());
    let mut size = f64::INFINITY;
    loop {
        history.push(sums.loss / sums.weight);
        // The intercept stays at 0, and its column of the Hessian is the levels' diagonal.
        let mut unit = Array2::zeros(at.theta.dim());
        unit[[0, 0]] = 1.0;
        let mut diagonal = device.times(&at, &unit)?;
        let total = std::mem::take(&mut diagonal[[0, 0]]);
        diagonal.slice_mut(s![0, 1..1 + columns]).fill(total);
        let inverse = diagonal.mapv(|own| if own > 0.0 { own.recip() } else { 0.0 });
        let earlier =
            std::mem::replace(&mut size, (energy(&sums.gradient, &inverse) / total).sqrt());
        let is_stuck = size < 1e-4 && size > 0.5 * earlier;
        if size <= 2.0 * NOISE || !size.is_finite() || is_stuck || history.len() > MOST_STEPS {
            break;
        }
        let goal = (size * size.clamp(1e-3, 0.1)).max(NOISE).powi(2) * total;
        let step = device.step(&at, -&sums.gradient, (&diagonal, &inverse), goal)?;
        let ceiling = sums.loss + 1e-6 * sums.loss.abs().max(total);
        match device.search_along(&at, &step, ceiling)? {
            Some(next) => (at, sums) = next,
            None => break,
        }
    }
    let values = Vec::from_iter(at.theta.into_iter().skip(1));
    let (slopes, effects) = values.split_at(columns);
    Ok(Found {
        fitted: Move {
            slopes: slopes.to_vec(),
            effects: effects.to_vec(),
        },
        is_settled: size < 1e-4,
        history,
        passes: device.passes,
    })
}

fn energy(residual: &Array2<f64>, inverse: &Array2<f64>) -> f64 {
    (residual.iter().zip(inverse)).fold(0.0, |sum, (r, inverse)| sum + r * r * inverse)
}

impl Device<'_> {
    fn losses(&mut self, at: &Query) -> Result<LossSums> {
        self.passes += 1;
        let sums = self
            .backend
            .losses(std::slice::from_ref(at), Sample::ALL)?
            .pop();
        sums.ok_or_else(|| Error::Device("the GPU gave no sums".into()))
    }

    fn times(&mut self, at: &Query, vector: &Array2<f64>) -> Result<Array2<f64>> {
        (self.pulse)()?;
        self.passes += 1;
        let scale = largest(vector).max(f64::MIN_POSITIVE);
        let sums = (self.backend).hessian_product(
            at,
            &(vector / scale),
            Sample::ALL,
            Precision::Single,
        )?;
        Ok(sums.matrix * scale)
    }

    fn step(
        &mut self,
        at: &Query,
        mut residual: Array2<f64>,
        (diagonal, inverse): (&Array2<f64>, &Array2<f64>),
        goal: f64,
    ) -> Result<Array2<f64>> {
        let (mut step, mut direction) = (Array2::zeros(residual.dim()), &residual * inverse);
        let mut left = energy(&residual, inverse);
        for _ in 0..MOST_PRODUCTS {
            let product = self.times(at, &direction)? + diagonal * &direction * DAMPING;
            let length = left / (&direction * &product).sum();
            if !(length > 0.0 && length.is_finite()) {
                break;
            }
            step.scaled_add(length, &direction);
            residual.scaled_add(-length, &product);
            let earlier = std::mem::replace(&mut left, energy(&residual, inverse));
            if left <= goal {
                break;
            }
            direction = &residual * inverse + direction * (left / earlier);
        }
        Ok(step)
    }

    fn search_along(
        &mut self,
        from: &Query,
        step: &Array2<f64>,
        ceiling: f64,
    ) -> Result<Option<(Query, LossSums)>> {
        for halvings in 0..30 {
            let at = Query {
                theta: &from.theta + step * 0.5f64.powi(halvings),
                ..*from
            };
            let sums = self.losses(&at)?;
            if sums.loss <= ceiling {
                return Ok(Some((at, sums)));
            }
        }
        Ok(None)
    }
}
