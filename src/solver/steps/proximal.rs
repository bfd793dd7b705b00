//! The Newton step with an L1 penalty or bounds: the exact minimum of a quadratic model with kinks.
//!
//! An active-set method. The parameters that no kink holds are the members of a Cholesky factor.
//! They walk towards their joint minimum, and each that meets a kink on the way leaves the factor.
//! Then those that pull hardest at their kinks join it. Unlike coordinate descent, this is not
//! slowed by correlated columns, and it ends on the exact minimum.

use fearless_simd::{Level, dispatch};
use ndarray::{Array1, Array2, ArrayView2};

use crate::Result;
use crate::math::factor::{BLOCK, Factor, add_multiple};
use crate::solver::Point;
use crate::solver::kinks::{Kinks, Piece};

/// This bounds the work of one iteration. A step that is cut short still leads downhill.
const MAX_ROUNDS: usize = 60;
const LEAST_BATCH: usize = 16;
/// After this many turns in which no member left, a walk stops at every kink, and so has to end.
const MAX_PASSING_TURNS: usize = 50;
/// A column of which the members leave less than this share is their combination, within rounding.
const DEPENDENT: f64 = 1e-14;
/// One that is this close to them joins only as the first of a batch.
const NEARLY_DEPENDENT: f64 = 1e-8;
/// A pull of up to this many roundings on a dependent column is a tie between two optima.
const TIE: f64 = 1e3;

/// A quadratic with kinks, about some parameters.
pub struct Model<'m> {
    /// Row-major.
    pub hessian: ArrayView2<'m, f64>,
    /// What is added to its diagonal.
    pub ridge: &'m Array1<f64>,
    pub kinks: &'m Kinks,
    pub theta: &'m Array1<f64>,
    pub gradient: &'m Array1<f64>,
    /// The size of a typical residual, which the gradient's rounding follows.
    pub residual: f64,
}

/// Where a model is least.
pub struct Minimum {
    pub theta: Array1<f64>,
    /// The change of the gradient on the way there.
    pub bent: Array1<f64>,
    /// If not, `theta` is only lower than the start.
    pub is_reached: bool,
    /// Whether a dependent column could take over from others at no cost.
    pub is_tied: bool,
}

/// The step by a Hessian of all the parameters, and the condition number of those it leaves
/// active: infinite where the minimum is not unique, and NaN where it was not reached.
pub fn step(
    hessian: &Array2<f64>,
    point: &Point,
    l1: &Array1<f64>,
    pulse: &dyn Fn() -> Result<()>,
) -> Result<Option<(Array1<f64>, f64)>> {
    if !hessian.iter().all(|value| value.is_finite()) {
        return Ok(None);
    }
    let hessian = hessian.as_standard_layout();
    let model = Model {
        hessian: hessian.view(),
        ridge: &Array1::zeros(l1.len()),
        kinks: &Kinks::unbounded(l1),
        theta: &point.theta,
        gradient: &point.gradient,
        residual: 1.0,
    };
    let factor = &mut Factor::default();
    let minimum = model.minimise(factor, &mut || pulse())?;
    let condition = match model.condition(factor) {
        _ if !minimum.is_reached => f64::NAN,
        condition if minimum.is_tied || condition * DEPENDENT > 1.0 => f64::INFINITY,
        condition => condition,
    };
    Ok(Some((minimum.theta - &point.theta, condition)))
}

impl Model<'_> {
    /// `factor` is empty, or is what a model with the same curvature left. `tick` may cancel.
    pub fn minimise(
        &self,
        factor: &mut Factor,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Minimum> {
        let size = self.theta.len();
        let piece = |j| self.kinks.piece(j, self.theta[j], self.gradient[j]);
        let mut search = Search {
            model: self,
            factor,
            tick,
            theta: self.theta.clone(),
            bent: Array1::zeros(size),
            pieces: (0..size).map(piece).collect(),
            is_refused: vec![false; size],
            is_tied: false,
        };
        let is_reached = search.run()?;
        Ok(Minimum {
            theta: search.theta,
            bent: search.bent,
            is_reached,
            is_tied: search.is_tied,
        })
    }

    pub fn condition(&self, factor: &Factor) -> f64 {
        factor.condition(|j| self.diagonal(j))
    }

    fn diagonal(&self, j: usize) -> f64 {
        // A parameter whose rows have lost all curvature still has to reach its kink.
        (self.hessian[[j, j]] + self.ridge[j]).max(1e-200)
    }

    fn entry(&self, i: usize, j: usize) -> f64 {
        if i == j {
            self.diagonal(j)
        } else {
            self.hessian[[i, j]]
        }
    }
}

struct Search<'s, 'm> {
    model: &'s Model<'m>,
    factor: &'s mut Factor,
    tick: &'s mut dyn FnMut() -> Result<()>,
    theta: Array1<f64>,
    bent: Array1<f64>,
    /// Up to date for the factor's members.
    pieces: Vec<Piece>,
    /// Those that pull by no more than rounding explains, and are dependent.
    is_refused: Vec<bool>,
    is_tied: bool,
}

/// A parameter outside the factor that would lower the model by moving.
struct Puller {
    index: usize,
    /// The root of what it would gain alone.
    gain: f64,
    is_clear: bool,
}

impl Search<'_, '_> {
    /// Returns whether it reached the minimum.
    fn run(&mut self) -> Result<bool> {
        self.start()?;
        self.walk(!self.is_tied)?;
        let mut batch = LEAST_BATCH.max(self.theta.len() / 8);
        for _ in 0..MAX_ROUNDS {
            let (pullers, before) = (self.pullers(), self.factor.members().len());
            let Some((first, was_dependent)) = self.admit(&pullers, batch) else {
                return Ok(true);
            };
            let (joined, from) = (self.factor.members().len() - before, self.theta.clone());
            let left = self.walk(!was_dependent)?;
            let is_lost = !self.theta.iter().all(|value| value.is_finite());
            // Nothing stopped a move along a direction that has no measurable curvature.
            if is_lost || was_dependent && left == 0 {
                self.factor.clear();
                self.theta = from;
                return Ok(false);
            }
            if self.theta[first.index] == from[first.index] && joined == 1 {
                if first.is_clear {
                    return Ok(false);
                }
                self.is_refused[first.index] = true;
            }
            batch = match left {
                _ if self.theta == from => 1,
                _ if 4 * left <= 3 * joined => 2 * batch,
                _ => (batch / 2).max(LEAST_BATCH),
            }
            .min(self.theta.len());
        }
        Ok(false)
    }

    /// Makes the parameters that no kink holds the members, as far as they are independent.
    fn start(&mut self) -> Result<()> {
        let model = self.model;
        let is_held = |j: usize| model.kinks.holds(j, model.theta[j]);
        let unused = &mut vec![0.0; self.factor.members().len()];
        for place in (0..unused.len()).rev() {
            if is_held(self.factor.members()[place]) {
                self.factor.remove(place, unused);
            }
        }
        let resting: Vec<usize> = self.outsiders().filter(|&j| !is_held(j)).collect();
        self.factor
            .reserve(self.factor.members().len() + resting.len());
        for block in resting.chunks(BLOCK) {
            (self.tick)()?;
            let admit = |j, square| (square > DEPENDENT * model.diagonal(j)).then_some(square);
            self.factor.extend(block, |i, j| model.entry(i, j), admit);
        }
        self.is_tied = self.outsiders().any(|j| !is_held(j));
        Ok(())
    }

    fn outsiders(&self) -> impl Iterator<Item = usize> + use<> {
        let mut is_member = vec![false; self.theta.len()];
        (self.factor.members().iter()).for_each(|&j| is_member[j] = true);
        (0..is_member.len()).filter(move |&j| !is_member[j])
    }

    fn slope(&self, j: usize) -> f64 {
        self.model.gradient[j] + self.bent[j]
    }

    /// The strongest first.
    fn pullers(&self) -> Vec<Puller> {
        let model = self.model;
        let spread = |j: usize| model.hessian[[j, j]].abs().sqrt();
        let moved = |j: usize| spread(j) * (self.theta[j] - model.theta[j]).abs();
        let terms = model.residual + (0..self.theta.len()).map(moved).sum::<f64>();
        let puller = |j: usize| {
            let pull = model.kinks.pull(j, self.theta[j], self.slope(j));
            let rounding = 1e-12 * model.kinks.l1[j] + 2.0 * f64::EPSILON * spread(j) * terms;
            (pull > rounding && !self.is_refused[j]).then(|| Puller {
                index: j,
                gain: pull / model.diagonal(j).sqrt(),
                is_clear: pull > TIE * rounding,
            })
        };
        let mut pullers: Vec<Puller> = self.outsiders().filter_map(puller).collect();
        pullers.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        pullers
    }

    /// Lets up to `batch` pullers join. Returns the first that did, and whether it is dependent.
    ///
    /// A dependent column joins alone, with a token pivot. The walk then trades it for others, in
    /// a direction that changes no prediction, until one of them meets a kink.
    fn admit<'p>(&mut self, pullers: &'p [Puller], batch: usize) -> Option<(&'p Puller, bool)> {
        let (model, mut first) = (self.model, None);
        for part in pullers.chunks(batch) {
            for &Puller { index, .. } in part {
                self.pieces[index] = model
                    .kinks
                    .piece(index, self.theta[index], self.slope(index));
            }
            let mut in_turn = part.iter();
            let admit = |j: usize, square: f64| {
                let (puller, share) = (in_turn.next()?, square / model.diagonal(j));
                match first {
                    Some((_, true)) => None,
                    Some(_) => (share > NEARLY_DEPENDENT).then_some(square),
                    None if puller.is_clear || share > NEARLY_DEPENDENT => {
                        first = Some((puller, share <= DEPENDENT));
                        Some(square.max(DEPENDENT * model.diagonal(j)))
                    }
                    None => {
                        (self.is_refused[j], self.is_tied) = (true, true);
                        None
                    }
                }
            };
            let candidates: Vec<usize> = part.iter().map(|puller| puller.index).collect();
            self.factor
                .extend(&candidates, |i, j| model.entry(i, j), admit);
            if first.is_some() {
                break;
            }
        }
        first
    }

    /// Goes to the members' minimum. Returns how many left on the way. Unless it `is_bent` in all
    /// directions it stops at every kink, since nothing else would end it.
    fn walk(&mut self, is_bent: bool) -> Result<usize> {
        let members = self.factor.members();
        let downhill = |&j: &usize| -self.slope(j) - self.pieces[j].slope;
        let before = members.len();
        let mut halfway = self.factor.forward(members.iter().map(downhill).collect());
        for turn in 0.. {
            (self.tick)()?;
            let step = self.factor.backward(halfway.clone());
            let mut ends = self.ends(&step);
            let bend = halfway.iter().map(|rest| rest * rest).sum();
            let (share, passed) = match is_bent && turn < MAX_PASSING_TURNS + before - step.len() {
                true => self.pass_zeros(&step, bend, &mut ends),
                false => (1.0, None),
            };
            let share = ends.iter().fold(share, |least, end| end.1.min(least));
            let members = self.factor.members();
            for ((&j, change), &(end, reach)) in members.iter().zip(step).zip(&ends) {
                let Piece { low, high, .. } = self.pieces[j];
                let moved = (self.theta[j] + share * change).clamp(low, high);
                self.theta[j] = if reach <= share { end } else { moved };
            }
            halfway.iter_mut().for_each(|rest| *rest *= 1.0 - share);
            let is_done = share == 1.0 && passed.is_none();
            if let Some(rises) = passed {
                add_multiple(&mut halfway, -1.0, &self.factor.forward(rises));
            }
            for place in (0..ends.len())
                .rev()
                .filter(|&place| ends[place].1 <= share)
            {
                self.factor.remove(place, &mut halfway);
            }
            if is_done {
                break;
            }
        }
        self.bend();
        Ok(before - self.factor.members().len())
    }

    /// [`Piece::end`] of each member.
    fn ends(&self, step: &[f64]) -> Vec<(f64, f64)> {
        let end = |(&j, &change): (&usize, &f64)| self.pieces[j].end(self.theta[j], change);
        self.factor.members().iter().zip(step).map(end).collect()
    }

    /// Lets members go through 0 for as long as the model still falls beyond, which under a weak
    /// penalty spares most of them leaving and joining again. `bend` is the model's along `step`.
    ///
    /// Returns the best share of the step, and how much each member's slope has risen, if any has.
    fn pass_zeros(
        &mut self,
        step: &[f64],
        bend: f64,
        ends: &mut [(f64, f64)],
    ) -> (f64, Option<Vec<f64>>) {
        let mut order: Vec<usize> = (0..ends.len())
            .filter(|&place| ends[place].1 < 1.0)
            .collect();
        order.sort_by(|&a, &b| ends[a].1.total_cmp(&ends[b].1));
        let (mut share, mut rises) = (1.0, None);
        for place in order {
            let (j, change, (end, reach)) =
                (self.factor.members()[place], step[place], ends[place]);
            let beyond = self.model.kinks.piece(j, change, 0.0);
            let rise = beyond.slope - self.pieces[j].slope;
            let shorter = share - rise * change / bend;
            let is_open = end == 0.0 && rise != 0.0 && beyond.end(self.theta[j], change).1 > 1.0;
            if !(is_open && reach < shorter) {
                break;
            }
            (share, self.pieces[j], ends[place]) = (shorter, beyond, (end, f64::INFINITY));
            rises.get_or_insert_with(|| vec![0.0; step.len()])[place] = rise;
        }
        (share, rises)
    }

    /// Measures the gradient's change from the start, so that no rounding piles up.
    fn bend(&mut self) {
        let step = &self.theta - self.model.theta;
        self.bent = &step * self.model.ridge;
        let bent = self.bent.as_slice_mut().unwrap_or_default();
        dispatch!(Level::new(), _simd => {
            for (row, &change) in self.model.hessian.outer_iter().zip(&step) {
                if change != 0.0 {
                    add_multiple(bent, change, row.to_slice().unwrap_or_default());
                }
            }
        });
    }
}
