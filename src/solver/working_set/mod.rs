//! Proximal Newton steps on a working set of parameters, for L1 penalties and bounds at any width.
//!
//! A pass over all the columns shows which parameters pull at their kinks. Those, and the ones that
//! no kink holds, are the working set. A step is solved in float64 on that set alone. It is the
//! Newton step of the whole problem, and so measures the error, only if no other parameter would
//! leave its kink afterwards, and every column is held to that before convergence is claimed.

mod block;
mod choice;
mod conjugate;
mod escape;
mod flatness;
mod narrow;

use std::cell::Cell;

use ndarray::Array1;

pub use block::Block;
use choice::Choice;
use narrow::Narrow;

use super::kinks::Kinks;
use super::steps::line_search::backtrack;
use super::steps::{Curvature, far_cells};
use super::verify::{self, Verdict};
use super::{Limits, Objective, Outcome, Point, StopReason, Sums, largest};
use crate::backend::{ExactBackend, Precision};
use crate::progress::Observer;
use crate::{Progress, Result, Stage};

const DEFAULT_MAX_ITER: usize = 500;
/// The most parameters whose Hessian is held: 128 MiB, and as much for its factor.
const LARGEST_BLOCK: usize = 4096;
/// The steps after which a Hessian is worth its price, even where products are cheap.
const QUICK_STEPS: usize = 30;
/// Steps in a row that may neither shrink nor measurably lower the objective.
const PATIENCE: usize = 4;

/// A problem with kinks.
pub struct WorkingSets<'w> {
    /// Its backend makes the passes over all the columns.
    pub objective: Objective<'w>,
    /// This one sums the working set, even where a device's result is to go unverified.
    pub rows: &'w dyn ExactBackend,
    pub kinks: &'w Kinks,
    /// On a path, how much stronger the last L1 penalty was: 0.2 for a fifth. Otherwise 0.
    pub relaxation: f64,
    /// Whether a device's passes go unchecked if the search converges.
    pub trusts_device: bool,
}

/// The minimum of the local model over a working set.
struct Proposal {
    theta: Array1<f64>,
    /// The parameters whose optimality conditions it meets, in order.
    covered: Vec<usize>,
    /// How far `theta` may be from that minimum. Infinite if nothing bounds it.
    doubt: f64,
    /// The length of the step in the Hessian's measure, and the size of that one's diagonal.
    bend: (f64, f64),
    is_unique: bool,
}

impl WorkingSets<'_> {
    /// Searches, and verifies a device's result. `block` may be kept for the next penalty.
    pub fn minimise(
        &self,
        start: Point,
        block: &mut Block,
        limits: Limits,
        observer: &mut Observer<'_>,
    ) -> Result<(Outcome, Option<Verdict>)> {
        let mut run = Outcome::starting(start, Curvature::unknown(&self.objective));
        run.stop = self.iterate(&mut run, block, limits, observer)?;
        let Some(sums) = self.objective.sums.verifying() else {
            return Ok((run, None));
        };
        let mut verdict = Verdict::default();
        if self.is_on_device() && !(self.trusts_device && run.stop == StopReason::Converged) {
            Progress::starting(Stage::Verify).tell(observer)?;
            let mut exact = Self {
                objective: Objective {
                    sums,
                    ..self.objective
                },
                relaxation: 0.0,
                ..*self
            };
            let point = exact.objective.at(run.last.theta.clone())?;
            verdict.mismatch = verify::mismatch(&run.last, &point);
            verdict.finished_on_cpu = verdict.mismatch.is_some();
            if verdict.finished_on_cpu {
                exact.objective.sums.rough = sums.main;
            }
            // A last step that was too short for a pass of its own is about to be taken again.
            run.history
                .truncate(run.history.len() - usize::from(run.theta != point.theta));
            run.history.pop();
            run.advance(point);
            let searched = run.iterations();
            let verifying = &mut |progress: &Progress| {
                observer(&Progress {
                    stage: Stage::Verify,
                    ..*progress
                })
            };
            if run.stop != StopReason::Separation {
                run.stop = exact.iterate(&mut run, block, limits, verifying)?;
            }
            verdict.corrections = run.iterations() - searched;
        }
        Ok((run, Some(verdict)))
    }

    fn is_on_device(&self) -> bool {
        self.objective.precision() < Precision::Double
    }

    fn iterate(
        &self,
        run: &mut Outcome,
        block: &mut Block,
        limits: Limits,
        observer: &mut Observer<'_>,
    ) -> Result<StopReason> {
        let (space, uncounted) = (self.objective.space, Cell::new(0.0));
        let (mut previous, mut stalls) = (f64::INFINITY, 0);
        let (mut largest_block, mut measured) = (self.objective.size().cheap_block(), None);
        let stop = loop {
            run.tell(None, observer)?;
            if !run.last.is_finite() {
                break StopReason::NoProgress;
            }
            let relaxation = if run.iterations() == 0 {
                self.relaxation
            } else {
                0.0
            };
            let choice = Choice::new(&self.objective, self.kinks, &run.last);
            if stalls > 0 || run.iterations() >= QUICK_STEPS {
                largest_block = LARGEST_BLOCK;
            }
            let chosen = choice.working_set(relaxation);
            let narrow = Narrow::new(self.rows, &self.objective, &chosen);
            // A device's pass only chooses the set, so float32 never limits a step.
            let sums = match self.is_on_device() {
                true => Sums {
                    main: &narrow,
                    passes: &uncounted,
                    ..self.objective.sums
                },
                false => self.objective.sums,
            };
            let local = Objective {
                sums,
                ..self.objective
            };
            let here = match self.is_on_device() {
                true => local.at(run.theta.clone())?,
                false => run.last.clone(),
            };
            let tick = &mut || run.tell(None, observer);
            let proposal = match chosen.len() <= largest_block.min(LARGEST_BLOCK) {
                true => block.propose(self, &here, &chosen, tick)?,
                false => {
                    conjugate::propose(self, &here, &chosen, (limits.tol, &mut measured), tick)?
                }
            };
            let step = &proposal.theta - &here.theta;
            let size = space.relative_size(&step, &here.theta);
            let error = size + proposal.doubt / largest(&(&here.theta * &space.bulk)).max(1.0);
            let held_back = far_cells::may_be_held_back(&local, &step, &here.theta);
            let mut is_close = error <= limits.tol && !held_back;

            let lingers = size > 0.5 * previous && run.iterations() >= 3;
            if lingers || is_close && largest(&step) > 1e-4 {
                match escape::examine(self, &step, proposal.is_unique, &mut run.escape)? {
                    escape::Evidence::Certain => break StopReason::Separation,
                    evidence => is_close &= evidence == escape::Evidence::Settled,
                }
            }
            let is_whole = choice.rest_stays(&proposal.covered, Some(proposal.bend));
            run.error = Some(error).filter(|error| is_whole && error.is_finite());
            let at_limit = run.iterations() >= limits.max_iter.unwrap_or(DEFAULT_MAX_ITER);
            if is_close && is_whole && (at_limit || largest(&step) <= 1e-4) {
                let stop = choice.verdict();
                if !at_limit {
                    let change = 0.5 * local.first_order_change(&here, &proposal.theta);
                    let floor = if here.value < 0.0 { f64::MIN } else { 0.0 };
                    run.history.push((here.value + change).max(floor));
                    run.theta = proposal.theta;
                }
                break stop;
            }
            if at_limit {
                break StopReason::IterationLimit;
            }
            if stalls >= PATIENCE {
                break StopReason::NoProgress;
            }

            let Some(next) = self.descend(&local, &here, &proposal.theta, is_close)? else {
                break StopReason::NoProgress;
            };
            let is_lost = here.value - next.value <= local.noise(&next) && !held_back;
            stalls = if is_lost && size >= 0.7 * previous {
                stalls + 1
            } else {
                0
            };
            previous = size;
            let (value, is_proposed) = (next.value, next.theta == proposal.theta);
            run.advance(match self.is_on_device() {
                true => self.objective.at(next.theta)?,
                false => next,
            });
            run.history.pop();
            run.history.push(value);
            if is_close && is_proposed {
                let choice = Choice::new(&self.objective, self.kinks, &run.last);
                if choice.rest_stays(&proposal.covered, None) {
                    run.error = Some(error);
                    break choice.verdict();
                }
            }
        };
        Ok(if run.escape.is_some() {
            StopReason::Separation
        } else {
            stop
        })
    }

    /// A lower point on the way to `target`. One that `is_close` need only be no higher.
    fn descend(
        &self,
        local: &Objective<'_>,
        from: &Point,
        target: &Array1<f64>,
        is_close: bool,
    ) -> Result<Option<Point>> {
        if is_close {
            let point = local.at(target.clone())?;
            if point.is_finite() && point.value <= from.value + local.noise(from) {
                return Ok(Some(point));
            }
        }
        // The whole step must land exactly on its kinks.
        let along = |length: f64| match length {
            1.0 => target.clone(),
            _ => self
                .kinks
                .clamp(&from.theta + (target - &from.theta) * length),
        };
        let Some((next, _)) = backtrack(local, from, along)? else {
            return Ok(None);
        };
        if !local.space.has_far_cells() {
            return Ok(Some(next));
        }
        let further = far_cells::leap(local, next.clone())?;
        let is_within_bounds = self.kinks.clamp(further.theta.clone()) == further.theta;
        Ok(Some(if is_within_bounds { further } else { next }))
    }
}
