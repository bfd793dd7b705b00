//! Conjugate gradients on the Schur complement, for eight right-hand sides at once.

use super::laplacian::Elimination;
use super::network::{FLATTEST, Network};
use crate::Result;
use crate::math::line::{LANES, Line};

type Lanes = [f64; LANES];

/// An [`Elimination`] costs about this many products, with those that it will still need.
const PRICE: f64 = 40.0;
/// The products over which the rate of progress is judged.
const TRIAL: usize = 5;
/// Rounding has taken over if this many products, and half as many again as so far, gain nothing.
const PATIENCE: usize = 100;

/// Solves for one set of weights after another. The levels' own weights precondition it until
/// they prove slow, and a factor made for earlier weights until that does.
pub struct Conjugate<'c> {
    factor: Option<Elimination>,
    is_fresh: bool,
    pulse: &'c dyn Fn() -> Result<()>,
}

impl Network<'_> {
    /// The size of each lane of a residual: as a root mean square of changes in its levels.
    pub fn sizes(&self, residual: &[Line]) -> Lanes {
        let mut sums = [0.0; LANES];
        for (line, &weight) in residual.iter().zip(&self.of_others) {
            let inverse = inverse(weight);
            sums = lanes(|k| sums[k] + line.0[k] * (line.0[k] * inverse));
        }
        sums.map(|sum| (sum / self.total).sqrt())
    }
}

impl<'c> Conjugate<'c> {
    pub fn new(pulse: &'c dyn Fn() -> Result<()>) -> Self {
        Self {
            factor: None,
            is_fresh: false,
            pulse,
        }
    }

    pub fn weights_changed(&mut self) {
        self.is_fresh = false;
    }

    /// Goes on until the [`Network::sizes`] of the residual are within `goals`, if rounding allows.
    /// `None` if they were from the start.
    pub fn solve(
        &mut self,
        network: &Network<'_>,
        mut residual: Vec<Line>,
        goals: Lanes,
    ) -> Result<Option<Vec<Line>>> {
        let mut solution = vec![Line::default(); residual.len()];
        let (mut direction, mut earlier) = (solution.clone(), [0.0; LANES]);
        let (mut is_live, mut gaps) = ([true; LANES], Vec::new());
        let mut best = (0, f64::INFINITY);
        loop {
            let sizes = network.sizes(&residual);
            is_live = std::array::from_fn(|k| is_live[k] && sizes[k] > goals[k]);
            let live = (0..LANES).filter(|&k| is_live[k]);
            let gap = live.map(|k| (sizes[k] / goals[k]).ln()).fold(0.0, f64::max);
            let done = gaps.len();
            if gap < best.1 - 0.1 {
                best = (done, gap);
            }
            if gap == 0.0 || done > best.0 + best.0 / 2 + PATIENCE {
                return Ok((done > 0).then_some(solution));
            }
            gaps.push(gap);
            (self.pulse)()?;
            let is_slow = || gap > PRICE * (gaps[done - TRIAL / 2] - gap) / (TRIAL / 2) as f64;
            if !self.is_fresh && done >= TRIAL && is_slow() {
                (self.factor, self.is_fresh) = (Some(Elimination::of(network)), true);
                (earlier, best) = ([0.0; LANES], (done, gap));
            }

            let guess = self.precondition(network, &residual);
            let energy = dot(&guess, &residual);
            let carried = lanes(|k| {
                if earlier[k] > 0.0 {
                    energy[k] / earlier[k]
                } else {
                    0.0
                }
            });
            for (line, guess) in direction.iter_mut().zip(&guess) {
                line.0 = lanes(|k| {
                    if is_live[k] {
                        guess.0[k] + carried[k] * line.0[k]
                    } else {
                        0.0
                    }
                });
            }
            let mut product = network.times(&direction, None);
            // This keeps rounding from sending the solution far along a direction of no curvature.
            for ((line, own), weight) in product.iter_mut().zip(&direction).zip(&network.of_others)
            {
                line.0 = lanes(|k| line.0[k] + FLATTEST * weight * own.0[k]);
            }
            let bend = dot(&direction, &product);
            is_live = std::array::from_fn(|k| is_live[k] && bend[k] > 0.0 && energy[k] > 0.0);
            let length = lanes(|k| if is_live[k] { energy[k] / bend[k] } else { 0.0 });
            add(&mut solution, length, &direction);
            add(&mut residual, length.map(|length| -length), &product);
            earlier = energy;
        }
    }

    fn precondition(&self, network: &Network<'_>, residual: &[Line]) -> Vec<Line> {
        let mut guess = residual.to_vec();
        match &self.factor {
            Some(factor) => factor.solve(&mut guess),
            None => {
                for (line, &weight) in guess.iter_mut().zip(&network.of_others) {
                    let inverse = inverse(weight);
                    line.0 = line.0.map(|value| value * inverse);
                }
            }
        }
        guess
    }
}

/// A level that has no rows has no weight, and stays at 0.
fn inverse(weight: f64) -> f64 {
    if weight > 0.0 { weight.recip() } else { 0.0 }
}

#[inline(always)]
fn lanes(value: impl Fn(usize) -> f64) -> Lanes {
    std::array::from_fn(value)
}

fn dot(a: &[Line], b: &[Line]) -> Lanes {
    let pairs = a.iter().zip(b);
    pairs.fold([0.0; LANES], |sums, (a, b)| {
        lanes(|k| sums[k] + a.0[k] * b.0[k])
    })
}

pub fn add(sums: &mut [Line], factors: Lanes, values: &[Line]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        sum.0 = lanes(|k| sum.0[k] + factors[k] * value.0[k]);
    }
}
