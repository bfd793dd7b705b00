//! The inverse of the expected information, as a root that keeps its digits.

use ndarray::{Array1, Array2, Axis};

use crate::Result;
use crate::backend::{ExactBackend, Gram, Precision, Sample};
use crate::data::Frame;
use crate::math::linalg::{self, Cholesky};
use crate::solver::{Objective, Space};

/// Up to this condition number, an inverse keeps eight digits.
const WELL_CONDITIONED: f64 = 1e8;
/// Beyond this one, anything made from sums of products keeps fewer than three.
const ILL_CONDITIONED: f64 = 1e13;

pub struct Bread {
    /// `R`, in the free parameters, with `R Rᵀ` the inverse of the mean information.
    pub root: Array2<f64>,
    /// That of the information: infinite where it is too large to tell.
    pub condition: f64,
}

impl Bread {
    /// `None` if it would be mostly rounding.
    pub fn measure(
        objective: &Objective<'_>,
        rows: &dyn ExactBackend,
        theta: &Array1<f64>,
    ) -> Result<Option<Self>> {
        let (space, query) = (objective.space, objective.query(theta));
        objective.sums.count(Sample::ALL);
        let sums = rows.gram(Gram::Information, &query, Sample::ALL, Precision::Double)?;
        let information = space.pack_matrix(sums.matrix / sums.weight);
        let cholesky = Cholesky::new(information.view(), ILL_CONDITIONED, 1.0);
        let cholesky = cholesky.filter(|factor| factor.condition.is_finite());
        let condition = (cholesky.as_ref()).map_or(f64::INFINITY, |factor| factor.condition);
        let upper = if condition > WELL_CONDITIONED && space.shape().0 == 1 {
            objective.sums.count(Sample::ALL);
            let factor = rows.triangular_factor(Gram::Information, &query)?;
            let free = factor.select(Axis(1), &space.free) / sums.weight.sqrt();
            Some(linalg::triangular_factor(free.view()))
        } else {
            cholesky.map(|factor| factor.upper())
        };
        let root = upper.map(|upper| linalg::invert_upper(upper.view()));
        let root = root.filter(|root| root.iter().all(|value| value.is_finite()));
        Ok(root.map(|root| Self { root, condition }))
    }

    /// Whether sums of products that are made in the frame keep enough digits beside it.
    pub fn is_well_conditioned(&self) -> bool {
        self.condition <= WELL_CONDITIONED
    }
}

/// A column in the free parameters becomes a row with an entry for every parameter.
pub fn as_rows(space: &Space, columns: &Array2<f64>) -> Array2<f64> {
    let mut rows = Array2::zeros((columns.ncols(), space.penalty.free.len()));
    for (&flat, entries) in space.free.iter().zip(columns.outer_iter()) {
        rows.column_mut(flat).assign(&entries);
    }
    rows
}

/// Carries each column from the free parameters in the frame to all of them in the data's units.
pub fn in_own_units(frame: &Frame, space: &Space, columns: &Array2<f64>) -> Array2<f64> {
    let mut own = Array2::zeros((space.penalty.free.len(), columns.ncols()));
    for (mut own, column) in own.columns_mut().into_iter().zip(columns.columns()) {
        let change = frame.change_in_own_units(&space.unpack(&column.to_owned()));
        own.assign(&change.flatten());
    }
    own
}
