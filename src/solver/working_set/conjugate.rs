//! The step on a working set that is too large for a Hessian: conjugate gradients between kinks.

use ndarray::{Array1, Zip};

use super::flatness::Flatness;
use super::{Proposal, WorkingSets};
use crate::Result;
use crate::backend::{Backend, Precision, Query, Sample};
use crate::math::linalg;
use crate::solver::kinks::Piece;
use crate::solver::{Point, largest};

/// The most products of a solve, which only has to lead downhill.
const SEARCH_PRODUCTS: usize = 60;
/// How often the parameters that overshoot a kink are fixed there, and the others solved again.
const MAX_ROUNDS: usize = 4;
/// A parameter with less than this share of its L1 penalty to spare counts in the bound on the error.
const NEAR_LEAVING: f64 = 1e-3;
/// Where columns are dependent, any larger slope may lead far along them.
const TIED_SLOPE: f64 = 1e-11;

/// The flatness among some parameters, measured so near the optimum that it holds from then on.
pub type Measured = Option<(Vec<usize>, Flatness)>;

/// The Hessian among the parameters that move.
struct System<'s> {
    problem: &'s WorkingSets<'s>,
    query: Query,
    backend: (&'s dyn Backend, Precision),
    /// The loss's typical curvature.
    bend: f64,
    /// 1 or 0.
    moving: Array1<f64>,
    tick: &'s mut dyn FnMut() -> Result<()>,
}

pub fn propose(
    problem: &WorkingSets<'_>,
    point: &Point,
    chosen: &[usize],
    (tol, measured): (f64, &mut Measured),
    tick: &mut dyn FnMut() -> Result<()>,
) -> Result<Proposal> {
    let (objective, kinks, size) = (&problem.objective, problem.kinks, point.theta.len());
    let (mut pieces, mut downhill) = (vec![Piece::default(); size], Array1::zeros(size));
    let mut system = System {
        problem,
        query: objective.query(&point.theta),
        backend: (objective.sums.rough, Precision::Single),
        bend: 1.0,
        moving: Array1::zeros(size),
        tick,
    };
    for &j in chosen {
        let (value, slope) = (point.theta[j], point.gradient[j]);
        if !kinks.holds(j, value) || kinks.pull(j, value, slope) > 0.0 {
            pieces[j] = kinks.piece(j, value, slope);
            (system.moving[j], downhill[j]) = (1.0, -slope - pieces[j].slope);
        }
    }
    system.measure_bend()?;
    let within = |step: &Array1<f64>| {
        let moved = |j: usize| (point.theta[j] + step[j]).clamp(pieces[j].low, pieces[j].high);
        Array1::from_shape_fn(size, |j| {
            if step[j] == 0.0 {
                point.theta[j]
            } else {
                moved(j)
            }
        })
    };
    // Far from the optimum the signs are wrong anyway, so a rough solve does as well.
    let share = largest(&downhill).sqrt().clamp(1e-2, 0.1);
    let (mut theta, mut residual) = (point.theta.clone(), downhill.clone());
    let enough = share * length(&downhill);
    for round in 1..=MAX_ROUNDS {
        let step = system.solve(&mut residual, enough)? + &theta - &point.theta;
        theta = within(&step);
        let stopped = Zip::from(&theta)
            .and(&point.theta)
            .and(&step)
            .map_collect(|&to, &from, &step| to != from + step);
        if !stopped.iter().any(|&stopped| stopped) || round == MAX_ROUNDS {
            break;
        }
        Zip::from(&mut system.moving)
            .and(&stopped)
            .for_each(|moves, &stopped| *moves *= f64::from(!stopped));
        residual = (&downhill - system.times(&(&theta - &point.theta))?) * &system.moving;
    }
    let mut proposal = Proposal {
        covered: (0..size).filter(|&j| system.moving[j] > 0.0).collect(),
        doubt: f64::INFINITY,
        bend: (f64::INFINITY, 1.0),
        is_unique: false,
        theta,
    };
    let step = &proposal.theta - &point.theta;
    if objective.space.relative_size(&step, &point.theta) <= 0.1 * tol {
        system.backend = (problem.rows, Precision::Double);
        let is_near = |&j: &usize| {
            let pull = kinks.pull(j, point.theta[j], point.gradient[j]);
            !kinks.holds(j, point.theta[j]) || pull > -NEAR_LEAVING * kinks.l1[j]
        };
        let near = Vec::from_iter(chosen.iter().copied().filter(is_near));
        system.bound(point, near, measured, &mut proposal)?;
    } else if objective.first_order_change(point, &proposal.theta) >= 0.0 {
        // The kinks have turned the step uphill, which they cannot do to the steepest one.
        proposal.theta = within(&(&downhill / (&objective.space.l2 + system.bend)));
    }
    Ok(proposal)
}

fn length(vector: &Array1<f64>) -> f64 {
    vector.dot(vector).sqrt()
}

impl System<'_> {
    /// The Hessian of the loss and the ridge, times `vector`.
    fn times(&mut self, vector: &Array1<f64>) -> Result<Array1<f64>> {
        (self.tick)()?;
        let (objective, size) = (&self.problem.objective, largest(vector));
        if size == 0.0 {
            return Ok(vector.clone());
        }
        objective.sums.count(Sample::ALL);
        let unit = objective.space.unpack(&(vector / size));
        let (backend, precision) = self.backend;
        let sums = backend.hessian_product(&self.query, &unit, Sample::ALL, precision)?;
        Ok(
            objective.space.pack(&sums.matrix) * (size / sums.weight)
                + &objective.space.l2 * vector,
        )
    }

    /// Takes out of `vector` the shifts that a softmax ignores. Only a ridge bends them, and every
    /// point is at the least penalty along them already.
    fn without_shifts(&self, mut vector: Array1<f64>) -> Array1<f64> {
        let groups = self.problem.objective.space.shift_groups.iter();
        for group in groups.filter(|group| group.iter().all(|&j| self.moving[j] > 0.0)) {
            let mean = group.iter().map(|&j| vector[j]).sum::<f64>() / group.len() as f64;
            group.iter().for_each(|&j| vector[j] -= mean);
        }
        vector
    }

    /// Solves for `residual`, until what is left of it is no longer than `enough`.
    fn solve(&mut self, residual: &mut Array1<f64>, enough: f64) -> Result<Array1<f64>> {
        let scales = &self.moving / (&self.problem.objective.space.l2 + self.bend);
        *residual = self.without_shifts(std::mem::take(residual));
        let (mut solution, mut direction) = (Array1::zeros(scales.len()), &*residual * &scales);
        let mut size = residual.dot(&direction);
        for _ in 0..SEARCH_PRODUCTS {
            if length(residual) <= enough {
                break;
            }
            let bent = self.times(&direction)? * &self.moving;
            let bend = bent.dot(&direction);
            if !(bend.is_finite() && bend > 1e-14 * direction.dot(&direction)) {
                // Nothing but a kink stops this direction.
                solution.scaled_add(1.0 / largest(&direction), &direction);
                break;
            }
            solution.scaled_add(size / bend, &direction);
            residual.scaled_add(-size / bend, &bent);
            let scaled = &*residual * &scales;
            let next = residual.dot(&scaled);
            (direction, size) = (scaled + direction * (next / size), next);
        }
        Ok(solution)
    }

    fn noise(&self) -> Array1<f64> {
        &linalg::noise((1, self.moving.len())).row(0) * &self.moving
    }

    fn measure_bend(&mut self) -> Result<()> {
        let noise = self.noise();
        let bent = self.times(&noise)? - &self.problem.objective.space.l2 * &noise;
        let bend = bent.dot(&noise) / noise.dot(&noise);
        if bend.is_normal() && bend > 0.0 {
            self.bend = bend;
        }
        Ok(())
    }

    /// Bounds how far `proposal` is from the minimum over the `near` parameters, by the slopes that
    /// it leaves. The objective bends no less for its kinks, so they need not be known.
    fn bound(
        &mut self,
        point: &Point,
        near: Vec<usize>,
        measured: &mut Measured,
        proposal: &mut Proposal,
    ) -> Result<()> {
        self.moving.fill(0.0);
        near.iter().for_each(|&j| self.moving[j] = 1.0);
        let roots = (&self.moving / (&self.problem.objective.space.l2 + self.bend)).sqrt();
        let flatness = match measured {
            Some((among, known)) if near.iter().all(|j| among.binary_search(j).is_ok()) => *known,
            _ => {
                let noise = self.without_shifts(self.noise());
                let times =
                    &mut |vector: &Array1<f64>| Ok(self.times(&(vector * &roots))? * &roots);
                (measured.insert((near.clone(), Flatness::measure(noise, times)?))).1
            }
        };
        let step = &proposal.theta - &point.theta;
        let (bent, mut left) = (self.times(&step)?, Array1::zeros(step.len()));
        for &j in &near {
            let pull = (self.problem.kinks).pull(j, proposal.theta[j], point.gradient[j] + bent[j]);
            left[j] = if pull < 0.0 { 0.0 } else { pull };
        }
        let inverse = match flatness.is_tied && largest(&left) > TIED_SLOPE {
            true => f64::INFINITY,
            false => flatness.inverse,
        };
        let left = length(&(left * &roots));
        let beyond = |inverse: f64| if left == 0.0 { 0.0 } else { left * inverse };
        proposal.doubt = beyond(inverse) * largest(&roots);
        proposal.bend = (
            step.dot(&bent).abs().sqrt() + beyond(inverse.sqrt()),
            self.bend,
        );
        proposal.is_unique = inverse.is_finite() && !flatness.is_tied;
        proposal.covered = near;
        Ok(())
    }
}
