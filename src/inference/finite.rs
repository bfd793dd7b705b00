//! What stays finite under separation. The rows that are predicted perfectly are set aside; the
//! others determine some of the parameters, and those are their limits in the fit of all rows.

use std::ops::ControlFlow;

use ndarray::{Array1, Array2, Axis, s};

use super::ask;
use super::subject::Subject;
use crate::backend::inquiry::{Escape, Reweighing};
use crate::backend::remote::reweighed;
use crate::backend::{ExactBackend, Gram, Query, View};
use crate::math::linalg;
use crate::solver::checks::redundancy;
use crate::solver::methods::auto;
use crate::solver::steps::Curvature;
use crate::solver::{Limits, Space};
use crate::{Result, StopReason};

/// Each round sets aside the rows that escape far more slowly than those of the one before.
const MOST_ROUNDS: usize = 12;
/// A share of a direction that is taken for rounding.
const NEGLIGIBLE: f64 = 1e-6;

pub struct Finite {
    /// The rows that are left.
    pub how: Reweighing,
    /// The parameters of their fit, in which as many are held at 0 as they cannot tell apart.
    pub space: Space,
    pub optimum: Array1<f64>,
    /// The same fit of those rows, with the others still far out.
    pub theta: Array2<f64>,
    /// For the intercept and each column: whether it is undetermined, in the data's units.
    pub touched: Vec<bool>,
}

enum Round {
    Settled,
    /// No row or no parameter is left.
    Empty,
    Escaped(Escape),
    Failed,
}

/// A column that the rows cannot tell from earlier ones, and a change of the parameters that is 1
/// there and moves no row.
type Null = (usize, Array1<f64>);

impl Subject<'_> {
    /// From `theta`, where a fit of all the rows found that it could go on for ever in `direction`.
    pub fn beyond_separation(
        &self,
        theta: &Array1<f64>,
        direction: &Array1<f64>,
    ) -> Result<Option<Finite>> {
        let Some(escape) = self.escape(direction)? else {
            return Ok(None);
        };
        let how = Reweighing {
            replicate: None,
            escapes: vec![escape],
        };
        let Some(mut finite) = self.finite_part(how, theta)? else {
            return Ok(None);
        };
        // A later round may have moved the rows that the first one set aside.
        let (objective, space) = (&self.objective, self.objective.space);
        let before = objective.at(theta.clone())?;
        for push in 0..16 {
            let after = objective.at(space.pack(&finite.theta))?;
            if after.value <= before.value + objective.noise(&before) {
                return Ok(Some(finite));
            }
            (finite.theta).scaled_add(f64::from(1 << push), &finite.how.escapes[0].direction);
        }
        Ok(None)
    }

    /// Fits the rows that `how` leaves, from `theta`. `None` if that fails.
    pub fn finite_part(&self, how: Reweighing, theta: &Array1<f64>) -> Result<Option<Finite>> {
        let space = self.objective.space;
        let mut finite = Finite {
            how,
            space: space.clone(),
            optimum: theta.clone(),
            theta: space.unpack(theta),
            touched: Vec::new(),
        };
        let mut weight = f64::INFINITY;
        for _ in 0..MOST_ROUNDS {
            let round = reweighed(self.rows, &finite.how.clone(), |rest| {
                let left = ask::totals(rest, None)?.weight;
                match std::mem::replace(&mut weight, left) {
                    _ if left == 0.0 => Ok(Round::Empty),
                    before if left == before => Ok(Round::Failed),
                    _ => self.refit(rest, &mut finite),
                }
            })?;
            match round {
                Round::Settled => return Ok(Some(finite)),
                Round::Empty => {
                    finite.touched = vec![true; space.shape().1];
                    return Ok(Some(finite));
                }
                Round::Escaped(escape) => finite.how.escapes.push(escape),
                Round::Failed => break,
            }
        }
        Ok(None)
    }

    fn refit(&self, rest: &dyn ExactBackend, finite: &mut Finite) -> Result<Round> {
        let whole = self.objective.space;
        let nulls = self.narrowed(rest, whole).nulls()?;
        finite.touched = self.touched_by(&nulls);
        let (mut penalty, mut aside) = (whole.penalty.clone(), Array2::zeros(whole.shape()));
        for (column, null) in &nulls {
            penalty.free.column_mut(*column).fill(false);
            aside += &(&finite.theta.slice(s![.., *column..=*column]) * null);
        }
        finite.space = Space::new(penalty).with_bulk(&whole.unpack(&whole.bulk));
        let space = &finite.space;
        if space.size() == 0 {
            return Ok(Round::Empty);
        }
        let subject = self.narrowed(rest, space);
        let objective = &subject.objective;
        let start = objective.at(space.pack(&(&finite.theta - &aside)))?;
        let limits = Limits {
            tol: self.tol.clamp(1e-12, 1e-6),
            max_iter: None,
        };
        let observer = &mut |_: &_| match (objective.sums.pulse)() {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        };
        let run = auto::resume(
            objective,
            start,
            Curvature::unknown(objective),
            limits,
            observer,
        )?;
        finite.theta = space.unpack(&run.theta) + aside;
        finite.optimum = run.theta;
        Ok(match (run.stop, run.escape) {
            (StopReason::Separation, Some(direction)) => {
                (subject.escape(&direction)?).map_or(Round::Failed, Round::Escaped)
            }
            (StopReason::Separation, None) => Round::Failed,
            _ if run.error.is_some_and(|error| error <= 1e-6) => Round::Settled,
            _ => Round::Failed,
        })
    }

    /// `None` unless the rows that gain stand clear of those that only rounding moves.
    fn escape(&self, direction: &Array1<f64>) -> Result<Option<Escape>> {
        let query = self.objective.query(direction);
        let margins = self.rows.margins(&query)?;
        let least_gain = (-1e3 * margins.lowest / margins.highest).max(NEGLIGIBLE);
        Ok((margins.highest > 0.0 && least_gain < 0.1).then(|| Escape {
            direction: query.theta / margins.highest,
            least_gain,
        }))
    }

    /// The intercept and the columns that have a free parameter.
    pub fn free_columns(&self) -> Vec<usize> {
        let columns = self.objective.space.penalty.free.columns().into_iter();
        let is_free = columns.map(|outputs| outputs.iter().any(|&is_free| is_free));
        Vec::from_iter(
            is_free
                .enumerate()
                .filter_map(|(j, is_free)| is_free.then_some(j)),
        )
    }

    /// How far each column's centre lies from 0, in the frame's units.
    pub fn centres(&self) -> Array1<f64> {
        let columns = (self.frame.center.iter().zip(&self.frame.scale)).map(|(c, s)| c / s);
        [0.0].into_iter().chain(columns).collect()
    }

    fn nulls(&self) -> Result<Vec<Null>> {
        let (shape, mut order) = (self.objective.space.shape(), self.free_columns());
        let sizes = self.centres().mapv(|centre| centre.hypot(1.0)).to_vec();
        let found = redundancy::find(&self.objective.sums, shape, &order, &sizes)?;
        if found.is_empty() {
            return Ok(Vec::new());
        }
        order.retain(|&j| found.iter().all(|redundant| redundant.column != j));
        let rank = order.len();
        order.extend(found.iter().map(|redundant| redundant.column));
        let query = Query {
            theta: Array2::zeros(shape),
            view: View::ALL,
        };
        let factor = self.rows.triangular_factor(Gram::Design, &query)?;
        let factor = linalg::triangular_factor(factor.select(Axis(1), &order).view());
        let null = |place: usize| {
            let kept = factor.slice(s![..rank, ..rank]);
            let mix = linalg::back_substitute(kept, factor.slice(s![..rank, place]));
            let mut null = Array1::zeros(shape.1);
            (order.iter().zip(mix)).for_each(|(&j, share)| null[j] = -share);
            null[order[place]] = 1.0;
            (order[place], null)
        };
        Ok((rank..order.len()).map(null).collect())
    }

    fn touched_by(&self, nulls: &[Null]) -> Vec<bool> {
        let centres = self.centres();
        let mut touched = vec![false; centres.len()];
        for (_, null) in nulls {
            let mut own = null.mapv(|share| if share.abs() > NEGLIGIBLE { share } else { 0.0 });
            // The frame's intercept moves with any centred column, though the data's need not.
            let parts = &own * &centres;
            own[0] = null[0] - parts.sum();
            if own[0].abs() <= NEGLIGIBLE * (parts.abs().sum() + null[0].abs()).max(NEGLIGIBLE) {
                own[0] = 0.0;
            }
            (touched.iter_mut().zip(&own)).for_each(|(is, &share)| *is |= share != 0.0);
        }
        touched
    }
}
