//! Measuring the loss's Hessian, so that no answer rests on a device's word for it.

use ndarray::{Array1, Array2};

use crate::Result;
use crate::backend::{Gram, GramSums, LossSums, Precision, Query, Sample};
use crate::family::Bending;
use crate::math::linalg;
use crate::solver::checks::audit::Claim;
use crate::solver::{Level, Objective, Point, shift};

/// The Hessian of the mean loss in the free parameters.
#[derive(Clone)]
pub struct LossHessian {
    pub matrix: Array2<f64>,
    /// The arithmetic that it was summed in.
    pub level: Level,
    /// Where a device summed it, until float64 has confirmed it.
    unchecked: Option<(Query, Sample)>,
}

impl LossHessian {
    /// In `level`'s arithmetic or better. For a float64 objective, it has been checked.
    pub fn measure(objective: &Objective<'_>, theta: &Array1<f64>, level: Level) -> Result<Self> {
        let (sums, query, sample) = (&objective.sums, objective.query(theta), objective.sample);
        let is_verifying = objective.precision() == Precision::Double;
        let level = if is_verifying {
            level.max(Level::Single)
        } else {
            level
        };
        if is_verifying && let Some(measured) = Self::observed(objective, &query, level) {
            return Ok(measured);
        }
        let on_host = || -> Result<_> {
            let gram = sums.host_gram(Gram::Hessian, &query, sample, level.precision())?;
            Ok(gram.map(|gram| Self::of(objective, gram, level, None)))
        };
        let prefers_host = level > Level::Single || sums.is_cheap_on_host(sample, theta.len());
        if is_verifying
            && prefers_host
            && let Some(measured) = on_host()?
        {
            return Ok(measured);
        }
        sums.count(sample);
        let gram = (sums.rough).gram(Gram::Hessian, &query, sample, level.precision())?;
        let mut measured = Self::of(objective, gram, level, Some((query.clone(), sample)));
        if is_verifying && !measured.is_confirmed(objective)? {
            return Ok(on_host()?.unwrap_or(measured));
        }
        Ok(measured)
    }

    /// The true Hessian of a loss that is not convex, where it is positive definite, as it is near
    /// a minimum. Elsewhere the expected one steers better.
    fn observed(objective: &Objective<'_>, query: &Query, level: Level) -> Option<Self> {
        let is_wanted = !objective.loss.is_convex() && objective.sample == Sample::ALL;
        let exact = objective.sums.exact.filter(|_| is_wanted)?;
        let part = |bending| {
            objective.sums.count(Sample::ALL);
            let rows = exact.under(objective.loss.bending(bending)).ok()?;
            (rows.gram(Gram::Hessian, query, Sample::ALL, level.precision())).ok()
        };
        let mut gram = part(Bending::Upward)?;
        gram.matrix -= &part(Bending::Downward)?.matrix;
        let measured = Self::of(objective, gram, level, None);
        let ridged = &measured.matrix + Array2::from_diag(&objective.space.l2);
        (linalg::condition(ridged.view()) <= 1e14).then_some(measured)
    }

    /// The objective at `theta`, and a Hessian there over `sample` that only steers a search.
    pub fn with_point(
        objective: &Objective<'_>,
        theta: Array1<f64>,
        sample: Sample,
    ) -> Result<(Point, Self)> {
        let (query, sums) = (objective.query(&theta), &objective.sums);
        sums.count(objective.sample);
        sums.count(sample);
        let (mut losses, gram) = sums
            .main
            .loss_and_hessian(&query, objective.sample, sample)?;
        let loss = (losses.pop()).unwrap_or_else(|| LossSums::zero(objective.space.shape()));
        let hessian = Self::of(objective, gram, Level::Half, Some((query, sample)));
        Ok((objective.space.point(theta, loss), hessian))
    }

    fn of(
        objective: &Objective<'_>,
        gram: GramSums,
        asked: Level,
        source: Option<(Query, Sample)>,
    ) -> Self {
        Self {
            level: if gram.is_half {
                Level::Half
            } else {
                asked.max(Level::Single)
            },
            matrix: objective.space.pack_matrix(gram.matrix / gram.weight),
            unchecked: source.filter(|_| objective.sums.rough.precision() < Precision::Double),
        }
    }

    pub fn is_unchecked(&self) -> bool {
        self.unchecked.is_some()
    }

    /// Whether the CPU summed it or, now or before, agreed with it.
    pub fn is_confirmed(&mut self, objective: &Objective<'_>) -> Result<bool> {
        let (Some((query, sample)), space) = (&self.unchecked, objective.space) else {
            return Ok(true);
        };
        let mut metric = self.matrix.clone();
        shift::pin(&mut metric, &space.shift_groups);
        metric.diag_mut().scaled_add(1.0, &space.l2);
        let claim = Claim {
            kind: Gram::Hessian,
            query,
            sample: *sample,
            kept: &space.free,
            matrix: &self.matrix,
        };
        let holds = claim.holds(&objective.sums, &metric)?;
        self.unchecked.take_if(|_| holds);
        Ok(holds)
    }
}
