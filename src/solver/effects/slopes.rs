//! The slopes' part of a Newton step: which columns have one, how long it is, and how sure.

use ndarray::{Array1, Array2, Axis, aview1};

use super::rows::Panels;
use super::step::Reduced;
use crate::Result;
use crate::backend::effects::{Point, Swept};
use crate::backend::{Gram, Query, View};
use crate::math::linalg::{self, Cholesky};
use crate::solver::checks::redundancy::{self, Redundant};

/// Up to this condition number, an inverse keeps eight digits.
const WELL_CONDITIONED: f64 = 1e8;
/// A column of which the effects and the earlier columns leave less than this share is aliased.
const ALIASED: f64 = 1e-9;

/// The inverse of the reduced Hessian.
pub struct Inverse {
    /// The columns that are not aliased.
    pub free: Vec<usize>,
    /// `L`, with a row for each of them and `L Lᵀ` the inverse.
    pub root: Array2<f64>,
}

impl Inverse {
    /// From the sums of products, unless their rounding would show. With `floor`, that of any
    /// column's mean square up to it counts too.
    pub fn if_clear(reduced: &Reduced, free: &[usize], floor: f64) -> Option<Self> {
        let inverse = Self::damped(reduced, free)?;
        (inverse.growth(reduced, floor) <= WELL_CONDITIONED).then_some(inverse)
    }

    /// What a step multiplies the rounding of the sums by.
    pub fn growth(&self, reduced: &Reduced, floor: f64) -> f64 {
        let scales = self.free.iter().map(|&j| reduced.uncorrected[j].max(floor));
        let rows = self.root.outer_iter().zip(scales);
        rows.map(|(row, scale)| scale * row.dot(&row)).sum()
    }

    /// Good enough for a step that will be checked.
    pub fn damped(reduced: &Reduced, free: &[usize]) -> Option<Self> {
        let matrix = reduced.hessian.select(Axis(0), free).select(Axis(1), free);
        if matrix.diag().iter().any(|&square| square <= 0.0) {
            return None;
        }
        let upper = match free.is_empty() {
            true => matrix,
            false => Cholesky::new(matrix.view(), 1e14, 1e-13)?.upper(),
        };
        Self::of_upper(&upper, free)
    }

    /// From a QR factorisation of the swept rows, whose weights under `kind` add up to `total`.
    pub fn by_rows(
        rows: &dyn Panels,
        (point, kind, total): (&Point, Gram, f64),
        free: &[usize],
    ) -> Result<Option<Self>> {
        let factor = factor(rows, point, kind)?;
        let places = Vec::from_iter(free.iter().map(|j| j + 1));
        let free_part = factor.select(Axis(1), &places) / total.sqrt();
        Ok(Self::of_upper(
            &linalg::triangular_factor(free_part.view()),
            free,
        ))
    }

    fn of_upper(upper: &Array2<f64>, free: &[usize]) -> Option<Self> {
        let (root, free) = (linalg::invert_upper(upper.view()), free.to_vec());
        (root.iter().all(|value| value.is_finite())).then_some(Self { free, root })
    }

    /// The step, in which an aliased slope goes to 0 and the others make up for it.
    pub fn step(&self, reduced: &Reduced, slopes: &[f64]) -> Vec<f64> {
        let mut step = Vec::from_iter(slopes.iter().map(|slope| -slope));
        self.free.iter().for_each(|&j| step[j] = 0.0);
        let pull = &aview1(&reduced.pull) - reduced.hessian.dot(&aview1(&step));
        let solved = self
            .root
            .dot(&pull.select(Axis(0), &self.free).dot(&self.root));
        (self.free.iter().zip(solved)).for_each(|(&j, change)| step[j] = change);
        step
    }

    fn lengths(&self) -> Array1<f64> {
        self.root.map_axis(Axis(1), |row| row.dot(&row).sqrt())
    }

    /// What the columns' slack is multiplied by in [`Self::doubt`].
    pub fn gain(&self) -> f64 {
        self.lengths().sum().max(1.0)
    }

    /// Bounds on what inexact projections do: to the Hessian, as a share, and to any slope's step.
    ///
    /// The exact projections are orthogonal, so errors `E` in the swept columns and `e` in the
    /// swept residual add only `EᵀE` to the Hessian and `Eᵀe` to the pull.
    pub fn doubt(&self, reduced: &Reduced) -> (f64, f64) {
        let (lengths, slack) = (self.lengths(), aview1(&reduced.slack));
        let whitened = lengths.dot(&slack.select(Axis(0), &self.free));
        let share = whitened * whitened;
        let pull = aview1(&reduced.pull)
            .select(Axis(0), &self.free)
            .dot(&self.root);
        let off = whitened * slack[reduced.pull.len()] + share * pull.dot(&pull).sqrt();
        let longest = lengths.fold(0.0, |most: f64, &length| most.max(length));
        (share, longest * off / (1.0 - share).max(f64::MIN_POSITIVE))
    }
}

/// The columns that the effects and earlier columns determine, counted from 0. `sizes` has each
/// one's uncentred root mean square in the frame, which its rounding follows.
pub fn aliased(rows: &dyn Panels, point: &Point, sizes: &[f64]) -> Result<Vec<Redundant>> {
    let factor = factor(rows, point, Gram::Design)?;
    let places = Vec::from_iter(1..=sizes.len());
    let columns = factor.select(Axis(1), &places) / factor[[0, 0]].abs();
    let least = ALIASED / (100.0 * f64::EPSILON);
    let sizes = Vec::from_iter(sizes.iter().map(|size| size.max(least)));
    let columns = columns.t().as_standard_layout().into_owned();
    Ok(redundancy::eliminate(columns, &sizes))
}

fn factor(rows: &dyn Panels, point: &Point, kind: Gram) -> Result<Array2<f64>> {
    let swept = Swept::at(point);
    let query = Query {
        theta: swept.theta(),
        view: View::ALL,
    };
    let mut factor = Array2::default((0, 0));
    rows.with_swept(&swept, &mut |backend| {
        factor = backend.triangular_factor(kind, &query)?;
        Ok(())
    })?;
    Ok(factor)
}
