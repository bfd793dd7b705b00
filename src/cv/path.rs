//! Fitting every fold at every penalty, each from the one before.

use std::cell::Cell;

use ndarray::Array2;

use super::lockstep;
use super::quadratic::{Quadratic, QuadraticBackend};
use crate::backend::{Backend, LossSums, Precision, Sample, View};
use crate::fit::{Backends, Plan};
use crate::progress::Observer;
use crate::solver::methods::auto;
use crate::solver::steps::{Curvature, LossHessian};
use crate::solver::working_set::{Block, WorkingSets};
use crate::solver::{Level, Objective, Space, largest, verify};
use crate::{Progress, Result, Solver, Stage, StopReason, Warning, WarningKind};

/// The most folds that share a pass. More gain little, and each holds a thread and a Hessian.
pub const FOLDS_AT_ONCE: usize = 10;
/// A float32 fit this close changes no score that matters, so the CPU need not correct it.
const CLOSE_ENOUGH: f64 = 1e-4;
/// How far the parameters may move before the shared Hessian is measured again.
const HESSIAN_REACH: f64 = 0.02;
const HESSIAN_ROWS_PER_COLUMN: usize = 1024;

/// One fold's fits so far.
pub struct FoldPath {
    fold: u32,
    /// The parameters at each penalty, and whether they converged.
    pub fits: Vec<(Array2<f64>, bool)>,
    pub iterations: Vec<usize>,
    /// The last evaluation. Its sums do not depend on the penalty, so it starts the next fit too.
    last: Option<(Array2<f64>, LossSums)>,
    quadratic: Option<Quadratic>,
    /// The last fit's, if it came from conjugate gradients, whose preconditioner serves the next.
    curvature: Option<Curvature>,
    block: Block,
    /// Whether the CPU found a float32 fit further off than the GPU believed.
    refuted: bool,
}

/// The lasso and ridge penalties of a path, and what they are fitted with.
pub struct Path<'a> {
    pub plan: &'a Plan,
    pub penalties: &'a [(f64, f64)],
    /// What each fold's penalties are multiplied by, where they differ.
    pub factors: Option<&'a [f64]>,
    pub folds: usize,
    pub passes: &'a Cell<f64>,
}

impl Path<'_> {
    /// With a warning if the CPU had to make a device's fits again.
    pub fn fit_confirmed(
        &self,
        backends: Backends<'_>,
        observer: &mut Observer<'_>,
    ) -> Result<(Vec<FoldPath>, Option<Warning>)> {
        let (paths, search) = (self.fit(backends, observer)?, backends.exact);
        if !paths.iter().any(|path| path.refuted) {
            return Ok((paths, None));
        }
        let message =
            "float64 did not confirm the GPU's fits of the folds, so the CPU made them again";
        let paths = self.fit(Backends { search, ..backends }, observer)?;
        Ok((
            paths,
            Some(Warning::new(WarningKind::FinishedOnCpu, message)),
        ))
    }

    fn fit(&self, backends: Backends<'_>, observer: &mut Observer<'_>) -> Result<Vec<FoldPath>> {
        let folds: Vec<u32> = (0..self.folds as u32).collect();
        let groups = folds.chunks(FOLDS_AT_ONCE);
        let mut progress = Progress {
            total: Some(groups.len() * self.penalties.len()),
            ..Progress::starting(Stage::Path)
        };
        let mut done = Vec::new();
        for group in groups {
            let mut paths = self.start(backends, group)?;
            let mut shared = SharedHessian::default();
            for (index, &(l1, l2)) in self.penalties.iter().enumerate() {
                progress.tell(observer)?;
                let sums = self.plan.sums(backends, self.passes);
                let (space, _) = self.plan.space(l1, l2, &sums)?;
                let objective = self.plan.objective(sums, &space, View::ALL);
                let is_last = index + 1 == self.penalties.len();
                let has_working_sets = self.has_working_sets(l1, l2);
                let hessian = match has_working_sets {
                    true => None,
                    false => shared.near_next_fit(self.plan, &objective, &paths, is_last)?,
                };
                let relaxation = (self.penalties[index.saturating_sub(1)].0 / l1 - 1.0).min(1.0);
                let (plan, factors) = (self.plan, self.factors);
                let work: &lockstep::Work<'_, FoldPath> = &|path, backends, observer| {
                    let own = factors.map(|factors| stiffened(&space, factors[path.fold as usize]));
                    let step = Step {
                        plan,
                        space: own.as_ref().unwrap_or(&space),
                        hessian,
                        is_last,
                    };
                    match has_working_sets {
                        true => step.take_by_working_sets(path, backends, relaxation, observer),
                        false => step.take(path, backends, observer),
                    }
                };
                if paths[0].quadratic.is_some() {
                    // They have no pass to share, and a thread would cost more than a fit.
                    let silent = &mut |_: &Progress| observer(&progress);
                    (paths.iter_mut()).try_for_each(|path| work(path, backends, silent))?;
                } else {
                    let between = &mut || progress.tell(observer);
                    lockstep::run(backends, &mut paths, self.passes, between, work)?;
                }
                progress.done += 1;
            }
            for path in &mut paths {
                (path.quadratic, path.block) = Default::default();
            }
            done.extend(paths);
        }
        Ok(done)
    }

    fn has_working_sets(&self, l1: f64, l2: f64) -> bool {
        self.plan.has_working_sets(Solver::Auto, l1, l2)
    }

    fn start(&self, backends: Backends<'_>, folds: &[u32]) -> Result<Vec<FoldPath>> {
        let mut quadratics = Vec::new().into_iter();
        let (l1, l2) = self.penalties[0];
        if self.plan.has_quadratic_path() && !self.has_working_sets(l1, l2) {
            let width = self.plan.shape().1;
            quadratics =
                Quadratic::of_training_rows(backends, folds, width, self.passes)?.into_iter();
        }
        let start = |&fold: &u32| FoldPath {
            fold,
            fits: Vec::new(),
            iterations: Vec::new(),
            last: None,
            quadratic: quadratics.next(),
            curvature: None,
            block: Block::default(),
            refuted: false,
        };
        Ok(folds.iter().map(start).collect())
    }
}

/// The same parameters, under penalties that are `factor` times as strong.
fn stiffened(space: &Space, factor: f64) -> Space {
    let mut penalty = space.penalty.clone();
    penalty.l1 *= factor;
    penalty.l2 *= factor;
    Space::new(penalty).with_bulk(&space.unpack(&space.bulk))
}

/// The folds have most rows in common, so one Hessian of all the rows is close to each one's own.
#[derive(Default)]
struct SharedHessian(Option<(Array2<f64>, LossHessian)>);

impl SharedHessian {
    fn near_next_fit(
        &mut self,
        plan: &Plan,
        objective: &Objective<'_>,
        paths: &[FoldPath],
        is_last: bool,
    ) -> Result<Option<&LossHessian>> {
        let space = objective.space;
        if !objective.dense || objective.is_small() || paths[0].quadratic.is_some() {
            return Ok(None);
        }
        let expected = match &paths[0].fits[..] {
            [] => plan.start(),
            [(only, _)] => only.clone(),
            [.., (before, _), (last, _)] => last * 2.0 - before,
        };
        let serves = |(at, hessian): &(Array2<f64>, LossHessian)| {
            hessian.matrix.nrows() == space.size()
                && largest(&space.pack(&(at - &expected))) <= HESSIAN_REACH
        };
        if !self.0.as_ref().is_some_and(serves) {
            let wanted = HESSIAN_ROWS_PER_COLUMN * space.shape().1.max(32);
            let sampled = Objective {
                sample: Sample::of(wanted, objective.sums.rows),
                ..*objective
            };
            let hessian = LossHessian::measure(&sampled, &space.pack(&expected), Level::Single)?;
            self.0 = Some((expected, hessian));
        }
        // Each fold's verification would otherwise check it again.
        if let Some((_, hessian)) = self.0.as_mut().filter(|_| is_last) {
            hessian.is_confirmed(objective)?;
        }
        Ok(self.0.as_ref().map(|(_, hessian)| hessian))
    }
}

/// One penalty of the path.
struct Step<'a> {
    plan: &'a Plan,
    space: &'a Space,
    hessian: Option<&'a LossHessian>,
    is_last: bool,
}

impl Step<'_> {
    fn take_by_working_sets(
        &self,
        path: &mut FoldPath,
        backends: Backends<'_>,
        relaxation: f64,
        observer: &mut Observer<'_>,
    ) -> Result<()> {
        let (plan, space, uncounted) = (self.plan, self.space, Cell::new(0.0));
        let kinks = &plan.kinks(space)?;
        let objective = plan.objective(
            plan.sums(backends, &uncounted),
            space,
            View::kept(path.fold),
        );
        let start = match path.last.take() {
            Some((theta, sums)) if space.is_penalised() => space.point(space.pack(&theta), sums),
            _ => {
                path.block = Block::default();
                objective.at(kinks.clamp(space.pack(&plan.start())))?
            }
        };
        // The weakest penalty's check vouches for the others.
        let problem = WorkingSets {
            objective,
            rows: backends.exact,
            kinks,
            relaxation,
            trusts_device: !self.is_last,
        };
        let (run, verdict) = problem.minimise(start, &mut path.block, plan.limits(), observer)?;
        path.iterations.push(run.iterations());
        path.last = Some((space.unpack(&run.last.theta), run.last.sums));
        path.refuted |= verdict.is_some_and(|verdict| verdict.mismatch.is_some());
        path.fits
            .push((space.unpack(&run.theta), run.stop == StopReason::Converged));
        Ok(())
    }

    fn take(
        &self,
        path: &mut FoldPath,
        backends: Backends<'_>,
        observer: &mut Observer<'_>,
    ) -> Result<()> {
        let (plan, space) = (self.plan, self.space);
        let reduced = path.quadratic.as_ref().map(|quadratic| QuadraticBackend {
            quadratic,
            rows: backends.exact,
        });
        // The passes are shared, and counted where they are served.
        let uncounted = Cell::new(0.0);
        let mut sums = plan.sums(backends, &uncounted);
        if let Some(reduced) = &reduced {
            (sums.main, sums.rough) = (reduced, reduced);
            if reduced.precision() == Precision::Double {
                sums.exact = Some(reduced);
            }
        }
        let objective = plan.objective(sums, space, View::kept(path.fold));
        let start = match path.last.take() {
            Some((theta, sums)) if space.is_penalised() => space.point(space.pack(&theta), sums),
            _ => objective.at(space.pack(&plan.start()))?,
        };
        let curvature = match self.hessian {
            Some(hessian) => Curvature::borrowed(&objective, hessian.clone()),
            None => Curvature::unknown(&objective).after(path.curvature.take()),
        };
        let mut limits = plan.limits();
        if !objective.dense {
            // Their bound on the error is a cautious one, and each digit costs many products.
            limits.tol = limits.tol.max((100.0 * limits.tol).min(CLOSE_ENOUGH));
        }
        let mut run = auto::resume(&objective, start, curvature, limits, observer)?;
        path.last = Some((space.unpack(&run.last.theta), run.last.sums.clone()));

        let close = run
            .error
            .is_some_and(|error| error <= CLOSE_ENOUGH.max(plan.options.tol));
        // The weakest penalty is the worst conditioned, so its check vouches for the others.
        if objective.precision() == Precision::Single && (self.is_last || !close) {
            let claimed = run.theta.clone();
            let verdict = verify::verify(&objective, &mut run, true, plan.limits().tol, observer)?;
            let moved = largest(&(&run.theta - &claimed)) / largest(&claimed).max(1.0);
            path.refuted |= verdict.is_some_and(|verdict| verdict.mismatch.is_some())
                || close && moved > 10.0 * CLOSE_ENOUGH.max(plan.options.tol);
        }
        let converged =
            run.stop == StopReason::Converged || close && run.stop == StopReason::NoProgress;
        path.iterations.push(run.iterations());
        path.fits.push((space.unpack(&run.theta), converged));
        path.curvature = (run.curvature.conjugate(&objective).is_some()).then_some(run.curvature);
        Ok(())
    }
}
