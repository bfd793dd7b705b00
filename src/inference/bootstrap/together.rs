//! Many replicates answered from the same reads. Each starts at the full fit, and takes BFGS steps
//! around that fit's information.

use ndarray::{Array1, Array2};

use crate::Result;
use crate::backend::{Query, Sample, View};
use crate::solver::steps::secants::{Secant, Secants};
use crate::solver::{Objective, Point, largest};

/// A replicate that needs more is probably separated, and is better off with its own Hessians.
const MOST_ROUNDS: usize = 24;
/// Whatever the tolerance, an error is at most this share of the way from the full fit.
pub const OF_SPREAD: f64 = 1e-3;
/// A step that is lost in the rounding of the parameters.
const ROUNDING: f64 = 1e-14;

pub struct Replicate {
    pub salt: u32,
    /// The answer once it is settled, and until then the next point to try.
    pub theta: Array1<f64>,
    pub is_settled: bool,
    /// The length of its first step, and of its latest, in the measure of the curvature.
    pub spread: Option<f64>,
    pub latest: f64,
}

/// The state of one replicate's iterations on one backend.
#[derive(Default)]
struct Descent {
    last: Option<Point>,
    secants: Secants,
    /// The last step's largest entry, and by how much the steps shrank then.
    size: f64,
    contraction: f64,
    stalls: usize,
}

impl Replicate {
    pub fn new(salt: u32, theta: &Array1<f64>) -> Self {
        Self {
            salt,
            theta: theta.clone(),
            is_settled: false,
            spread: None,
            latest: f64::INFINITY,
        }
    }
}

/// The objective of each replicate at its `theta`, from one read of the rows.
pub fn evaluate(objective: &Objective<'_>, replicates: &[&Replicate]) -> Result<Vec<Point>> {
    let query = |replicate: &&Replicate| Query {
        theta: objective.space.unpack(&replicate.theta),
        view: View::drawn(replicate.salt),
    };
    (objective.sums.pulse)()?;
    objective.sums.count(Sample::ALL);
    let queries = Vec::from_iter(replicates.iter().map(query));
    let sums = objective.sums.main.losses(&queries, Sample::ALL)?;
    let point =
        |(replicate, sums): (&&Replicate, _)| objective.space.point(replicate.theta.clone(), sums);
    Ok(replicates.iter().zip(sums).map(point).collect())
}

/// Settles as many as it can. `root` is that of the inverse information.
pub fn settle(
    objective: &Objective<'_>,
    root: &Array2<f64>,
    tol: f64,
    replicates: &mut [Replicate],
) -> Result<()> {
    let unsettled = replicates.iter_mut().filter(|one| !one.is_settled);
    let mut active = Vec::from_iter(unsettled.map(|one| (one, Descent::default())));
    for _ in 0..MOST_ROUNDS {
        if active.is_empty() {
            break;
        }
        let asking = Vec::from_iter(active.iter().map(|(one, _)| &**one));
        let mut points = evaluate(objective, &asking)?.into_iter();
        active.retain_mut(|(one, descent)| {
            (points.next()).is_some_and(|point| descent.advance(one, point, objective, root, tol))
        });
    }
    Ok(())
}

impl Descent {
    /// Takes in the objective at the replicate's `theta`, and says whether to try the next one.
    fn advance(
        &mut self,
        replicate: &mut Replicate,
        point: Point,
        objective: &Objective<'_>,
        root: &Array2<f64>,
        tol: f64,
    ) -> bool {
        let gain = (self.last.as_ref()).map_or(f64::INFINITY, |last| last.value - point.value);
        let noise = objective.noise(&point);
        if !point.is_finite() || gain < -noise {
            let Some(last) = &self.last else { return false };
            replicate.theta = 0.5 * (&last.theta + &point.theta);
            return true;
        }
        if let Some(secant) = (self.last.as_ref()).and_then(|last| Secant::between(last, &point)) {
            self.secants.push(secant);
        }
        let inverse = |gradient: &Array1<f64>| root.dot(&gradient.dot(root));
        let step = self.secants.step(&point.gradient, inverse);
        let size = objective.space.relative_size(&step, &point.theta);
        let length = (-step.dot(&point.gradient)).max(0.0).sqrt();
        // Along a separating direction the curvature fades, so only `size` fails to shrink.
        let ratio = (size / self.size).max(length / replicate.latest);
        let contraction = ratio.max(self.contraction);
        let left = match contraction {
            ..=0.5 => 2.0 * contraction / (1.0 - contraction),
            _ => f64::INFINITY,
        };
        let spread = *replicate.spread.get_or_insert(length);
        let is_close = size * left <= tol && length * left <= OF_SPREAD * spread;
        replicate.is_settled = is_close || largest(&step) <= ROUNDING;
        (replicate.theta, replicate.latest) = (&point.theta + &step, length);
        self.stalls = match gain <= noise && ratio > 0.7 {
            true => self.stalls + 1,
            false => 0,
        };
        self.contraction = if self.last.is_some() { ratio } else { 0.0 };
        (self.size, self.last) = (size, Some(point));
        if self.stalls == 3 {
            // This is the floor of the arithmetic, or else a separation.
            replicate.is_settled = size <= 1e-5 && length <= OF_SPREAD * spread;
            return false;
        }
        !replicate.is_settled
    }
}
