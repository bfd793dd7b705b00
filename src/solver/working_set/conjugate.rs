//! The step on a working set that is too large for a Hessian: conjugate gradients between kinks.

use ndarray::{Array1, Zip};

use super::{Proposal, WorkingSets};
use crate::Result;
use crate::backend::{Backend, Precision, Query, Sample};
use crate::math::linalg;
use crate::solver::kinks::Piece;
use crate::solver::{Point, largest};

/// The most products of a solve that only has to lead downhill, and of one that bounds the error.
const SEARCH_PRODUCTS: usize = 60;
const PROBE_PRODUCTS: usize = 3000;
/// How often the parameters that overshoot a kink are fixed there, and the others solved again.
const MAX_ROUNDS: usize = 4;
/// Noise of variance 1 has less than this along a given direction about once in 1,000 times.
const LEAST_COMPONENT: f64 = 1e-3;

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
    tol: f64,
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
        let step = system.solve(&mut residual, enough, SEARCH_PRODUCTS)? + &theta - &point.theta;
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
        let inverse = system.probe()?;
        let bent = system.times(&step)?;
        let left = length(&((&downhill - &bent) * &system.moving));
        proposal.doubt = if left == 0.0 { 0.0 } else { left * inverse };
        proposal.bend = (
            step.dot(&bent).abs().sqrt() + left * inverse.sqrt(),
            system.bend,
        );
        proposal.is_unique = inverse.is_finite();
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
    fn solve(
        &mut self,
        residual: &mut Array1<f64>,
        enough: f64,
        most: usize,
    ) -> Result<Array1<f64>> {
        let scales = &self.moving / (&self.problem.objective.space.l2 + self.bend);
        *residual = self.without_shifts(std::mem::take(residual));
        let (mut solution, mut direction) = (Array1::zeros(scales.len()), &*residual * &scales);
        let mut size = residual.dot(&direction);
        for _ in 0..most {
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

    /// A bound on the inverse Hessian's norm. Noise has a part along the flattest direction, so no
    /// accurate solve for it can overlook that one.
    fn probe(&mut self) -> Result<f64> {
        let noise = self.noise();
        let solution = self.solve(&mut noise.clone(), 0.5 * LEAST_COMPONENT, PROBE_PRODUCTS)?;
        let bent = self.times(&solution)? * &self.moving;
        Ok(
            match LEAST_COMPONENT - length(&self.without_shifts(noise - bent)) {
                solved if solved > 0.0 => length(&solution) / solved,
                _ => f64::INFINITY,
            },
        )
    }
}
