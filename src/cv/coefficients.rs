//! Every fold's coefficients along a path, for a caller that scores them itself.

use std::cell::Cell;

use ndarray::{Array2, Array4, s};

use super::path::Path;
use super::{CrossValidation, Splits};
use crate::fit::{LocalRows, Place, Stopwatch};
use crate::progress::Observer;
use crate::{Dataset, Response, Result, Warning};

/// The fits of a path. Each array begins with folds x penalties.
pub struct FoldFits {
    /// Then outputs x (1 + columns), in the data's own units.
    pub parameters: Array4<f64>,
    pub iterations: Array2<usize>,
    pub converged: Array2<bool>,
    /// About the device.
    pub warnings: Vec<Warning>,
}

impl CrossValidation {
    /// Fits each fold at the given penalties, in their order, and scores nothing. With `factors`,
    /// each fold's penalties are multiplied by its own. A fold may lack a class, and then that
    /// class's intercept has no finite best value.
    #[doc(hidden)]
    pub fn fit_folds(
        &self,
        (data, response): (Dataset<'_>, Response<'_>),
        factors: Option<&[f64]>,
        observer: &mut Observer<'_>,
    ) -> Result<FoldFits> {
        self.validate()?;
        let stopwatch = &mut Stopwatch::start();
        let mut rows = LocalRows::new(&self.options, data, response, stopwatch)?;
        let splits = Splits::new(self, &rows.response)?;
        let shape = self.shape(&splits.census(&rows.response), splits.resamples());
        let penalties = &self.l1_and_l2(self.penalties.as_deref().unwrap_or_default());
        let task = |rows: &LocalRows<'_, '_>,
                    place: &Place<'_>,
                    _: &mut Stopwatch,
                    observer: &mut Observer<'_>| {
            let (plan, size) = (&rows.plan, (shape.folds, penalties.len()));
            let path = Path {
                plan,
                penalties,
                factors,
                folds: shape.folds,
                passes: &Cell::new(0.0),
            };
            let (paths, redone) = path.fit_confirmed(plan.usable(place.backends), observer)?;
            let mut parameters = Array4::zeros((size.0, size.1, plan.outputs, plan.shape().1));
            for (fold, path) in paths.iter().enumerate() {
                for (index, (theta, _)) in path.fits.iter().enumerate() {
                    let own = plan.frame.in_own_units(theta);
                    parameters.slice_mut(s![fold, index, .., ..]).assign(&own);
                }
            }
            Ok(FoldFits {
                parameters,
                iterations: Array2::from_shape_fn(size, |(fold, at)| paths[fold].iterations[at]),
                converged: Array2::from_shape_fn(size, |(fold, at)| paths[fold].fits[at].1),
                warnings: Vec::from_iter(redone),
            })
        };
        let (mut fits, excuse) = rows.run_somewhere(Some(shape), stopwatch, observer, &task)?;
        fits.warnings.extend(excuse);
        Ok(fits)
    }
}
