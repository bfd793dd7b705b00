//! The rows' inner products, and the columns that are kept beside them.

use ndarray::{Array1, Array2, Axis};

use crate::Result;
use crate::backend::Precision;
use crate::backend::cpu::HeldRows;
use crate::solver::Space;

/// How many times the usual variance a column may have in the inner products.
const MOST_VARIANCE: f64 = 1e4;

/// All that ridge fits of some rows have in common.
pub struct Kernel {
    pub(super) products: Array2<f64>,
    pub(super) precision: Precision,
    /// Of each column in `products`, the intercept first, in units of `usual`.
    pub(super) variances: Array1<f64>,
    /// The usual variance, under a penalty of 1.
    pub(super) usual: f64,
    /// The columns that have a coefficient of their own.
    pub(super) own: Vec<usize>,
    /// `own` x rows.
    pub(super) own_values: Array2<f64>,
    /// One over the variance that `products` leaves to each.
    pub(super) own_penalties: Array1<f64>,
}

impl Kernel {
    /// `unit` has one output and a ridge penalty of 1. `None` if too few columns have a penalty.
    pub fn new(
        rows: &HeldRows<'_>,
        unit: &Space,
        precision: Precision,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<Self>> {
        let full = unit.unpack(&unit.l2.recip()).remove_axis(Axis(0));
        let mut finite: Vec<f64> = full
            .iter()
            .copied()
            .filter(|value| value.is_normal())
            .collect();
        if finite.is_empty() {
            return Ok(None);
        }
        // As many columns as there are rows must count in the products, or those are singular.
        let rank = rows.used.len().min(finite.len() / 2);
        let usual = *finite.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1;
        let mut variances = full / usual;
        let own: Vec<usize> = (0..variances.len())
            .filter(|&j| variances[j] > MOST_VARIANCE)
            .collect();
        if own.len() > rows.used.len() + 1 {
            return Ok(None);
        }
        let cap = |&j: &usize| (std::mem::replace(&mut variances[j], 1.0) - 1.0).recip();
        Ok(Some(Self {
            own_penalties: own.iter().map(cap).collect(),
            own_values: rows.columns(&own).t().as_standard_layout().into_owned(),
            products: rows.inner_products(&variances, precision, tick)?,
            precision,
            variances,
            usual,
            own,
        }))
    }

    /// The parameters, a row for each fit, from its `alpha` and its own coefficients.
    pub(super) fn parameters(
        &self,
        rows: &HeldRows<'_>,
        alpha: &Array2<f64>,
        own: &Array2<f64>,
    ) -> Array2<f64> {
        let mut theta = rows.combine(alpha) * &self.variances;
        for (&j, own) in self.own.iter().zip(own.columns()) {
            theta.column_mut(j).scaled_add(1.0, &own);
        }
        theta
    }
}
