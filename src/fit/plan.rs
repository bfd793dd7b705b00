//! The coordinates that a fit is solved in, and the way there and back.

use std::sync::Arc;

use ndarray::Array2;

use super::restraints::Restraints;
use super::target_unit::scale_target;
use super::{FitOptions, Solver, Summary};
use crate::backend::Penalty;
use crate::backend::cost::{LARGEST_MATRIX, Size};
use crate::base::column_list::FeatureNames;
use crate::base::wording::{quote, quote_all};
use crate::data::{Extreme, Frame, Moments};
use crate::family::Dispersion;
use crate::inference::bootstrap::check_replicates;
use crate::solver::row_space::Kernel;
use crate::table::LabelIndex;
use crate::{Covariance, Error, Response, Result};

/// Everything about a fit that follows from its options and a summary of its rows.
#[derive(Clone)]
pub struct Plan {
    pub options: FitOptions,
    pub summary: Summary,
    pub names: FeatureNames,
    pub restraints: Restraints,
    /// The rows' inner products, where a cross-validation has measured them already.
    pub kernel: Option<Arc<Kernel>>,
    /// The response's name and classes, with no rows.
    pub labels: Response<'static>,
    pub outputs: usize,
    /// The output that anchors a softmax.
    pub reference: usize,
    pub frame: Frame,
    /// Parameters to begin from, which an earlier fit has found.
    pub head_start: Option<Array2<f64>>,
    /// How far the optimum of this loss may be from that of the one that it stands in for.
    pub drift: f64,
}

impl Plan {
    pub fn new(
        options: &FitOptions,
        summary: Summary,
        names: impl Into<FeatureNames>,
        response: &Response<'_>,
    ) -> Result<Self> {
        let (names, columns) = (names.into(), summary.features.mean.len());
        check_rows(&summary, response, options)?;
        let outputs = options.loss().outputs(summary.classes.len());
        let parameters = outputs * (1 + columns);
        if needs_hessian(options) && parameters > LARGEST_MATRIX {
            return Err(Error::Limit(format!(
                "Newton's method and standard errors need the Hessian, which is limited to \
                 {LARGEST_MATRIX} parameters, and this model has {parameters}; use the solver \
                 auto, without standard errors"
            )));
        }
        check_replicates(options.replicates, parameters)?;
        let for_rows = |asked: Covariance| asked.for_rows(response, options.loss());
        Ok(Self {
            options: FitOptions {
                covariance: options.covariance.map(for_rows).transpose()?,
                ..options.clone()
            },
            restraints: Restraints::new(options, &names)?,
            kernel: None,
            head_start: None,
            drift: 0.0,
            labels: response.select(&[]),
            reference: find_reference(options, response)?,
            frame: frame_of(&summary, options),
            summary,
            names,
            outputs,
        })
    }

    /// Completes a plan that was made before the features were read.
    pub fn adopt(&mut self, features: Moments, extremes: Vec<Extreme>) {
        (self.summary.features, self.summary.extreme_features) = (features, extremes);
        self.frame = frame_of(&self.summary, &self.options);
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.outputs, 1 + self.names.len())
    }

    pub fn size(&self) -> Size {
        Size {
            rows: self.summary.rows,
            outputs: self.outputs,
            width: self.shape().1,
            row_entries: self.summary.row_entries(),
            is_quadratic: self.options.loss().is_quadratic(),
        }
    }

    /// Whether curvature is held as a matrix from the start, in a fit with or without a ridge.
    pub fn holds_hessian(&self, has_ridge: bool) -> bool {
        needs_hessian(&self.options) || self.size().prefers_hessian(has_ridge)
    }

    pub fn moments(&self) -> &Moments {
        &self.summary.features
    }

    /// Whether a column can only repeat the intercept, is all zeros, or is left out for a test.
    pub fn is_inert(&self, column: usize) -> bool {
        let moments = self.moments();
        moments.is_constant(column) && (self.options.intercept || moments.mean[column] == 0.0)
            || self.options.questions.left_out.contains(&column)
    }

    /// What a column's coefficient in the frame is multiplied by, to give the one penalised.
    pub fn penalised_unit(&self, column: usize) -> f64 {
        match self.options.standardize {
            true if self.moments().is_constant(column) => 1.0,
            true => self.moments().population_sd(column) / self.frame.scale[column],
            false => 1.0 / self.frame.scale[column],
        }
    }

    /// The size in the frame of each parameter's ordinary cells: 1, unless far ones set its scale.
    pub fn bulk(&self) -> Array2<f64> {
        let mut sizes = Array2::ones(self.shape());
        for Extreme { column, bulk, .. } in self.summary.dominated() {
            let size = (bulk.mean[0] - self.frame.center[*column]).hypot(bulk.population_sd(0));
            sizes
                .column_mut(1 + column)
                .fill((size / self.frame.scale[*column]).min(1.0));
        }
        sizes
    }

    /// The penalty in the frame, where the objective is the user's over [`Self::loss_unit`].
    pub fn penalty(&self, l1: f64, l2: f64) -> Penalty {
        let each = |strength: f64, value: &dyn Fn(f64, f64) -> f64| {
            let of_column = |column: usize| match strength * self.restraints.factors[column] {
                0.0 => 0.0,
                strength => value(strength, self.penalised_unit(column)).min(1e300),
            };
            Array2::from_shape_fn(self.shape(), |(_, j)| {
                j.checked_sub(1).map_or(0.0, of_column)
            })
        };
        // A softmax ignores a shift of every class, so the reference is held at 0 wherever no
        // penalty is to settle that shift.
        let is_reference = |output: usize, j: usize| {
            self.outputs > 1 && output == self.reference && (j == 0 || self.has_reference(l1 + l2))
        };
        let stiffness = self.stiffness();
        Penalty {
            l1: each(l1, &|l1, unit| {
                l1 * stiffness * unit / self.frame.target_scale
            }),
            l2: each(l2, &|l2, unit| l2 * stiffness * unit * unit),
            free: Array2::from_shape_fn(self.shape(), |(output, j)| match j {
                _ if is_reference(output, j) => false,
                0 => self.options.intercept,
                _ => !self.is_inert(j - 1),
            }),
        }
    }

    /// Whether all of one class's parameters are held at 0, under penalties of this sum.
    pub fn has_reference(&self, penalty: f64) -> bool {
        let is_needed = penalty == 0.0 || self.restraints.has_bounds();
        self.outputs > 1 && (is_needed || self.options.reference_class.is_some())
    }

    /// Makes the intercepts sum to zero if no class is the reference. No prediction changes.
    pub fn with_centred_intercepts(&self, mut parameters: Array2<f64>) -> Array2<f64> {
        if self.outputs > 1 && !self.has_reference(self.options.l1 + self.options.l2) {
            let mut intercepts = parameters.column_mut(0);
            intercepts -= intercepts.sum() / self.outputs as f64;
        }
        parameters
    }

    /// Parameters on z-scored features, with the target in its own units.
    pub fn standardized(&self, theta: &Array2<f64>) -> Array2<f64> {
        let (frame, moments) = (&self.frame, self.moments());
        let mut z_scored = theta * frame.target_scale;
        for mut row in z_scored.outer_iter_mut() {
            row[0] += frame.target_center;
            for j in 0..self.names.len() {
                row[0] += row[j + 1] * (moments.mean[j] - frame.center[j]) / frame.scale[j];
                row[j + 1] *= moments.sample_sd(j) / frame.scale[j];
            }
        }
        z_scored
    }
}

fn needs_hessian(options: &FitOptions) -> bool {
    options.solver == Solver::Newton || options.covariance.is_some()
}

fn frame_of(summary: &Summary, options: &FitOptions) -> Frame {
    let mut frame = Frame::of(&summary.features, options.intercept);
    // Centred on a mean that far cells have dragged away, the others would look like the intercept.
    for found in summary.dominated().filter(|_| options.intercept) {
        frame.center[found.column] = found.bulk.mean[0];
    }
    scale_target(&mut frame, summary, options);
    frame
}

fn find_reference(options: &FitOptions, response: &Response<'_>) -> Result<usize> {
    let (Some(label), Some(classes)) = (&options.reference_class, &response.classes) else {
        return Ok(0);
    };
    LabelIndex::new(classes, false).find(label).ok_or_else(|| {
        let (name, label, classes) = (&response.name, quote(label), quote_all(classes));
        Error::Data(format!(
            "{name} has no class {label} to be the reference, only {classes}"
        ))
    })
}

/// Refuses rows that no model of this family fits.
fn check_rows(summary: &Summary, response: &Response<'_>, options: &FitOptions) -> Result<()> {
    let (name, family) = (&response.name, options.loss());
    let labels = response.classes.as_deref().unwrap_or_default();
    let weighed = || labels.iter().zip(&summary.classes);
    let present: Vec<&String> = weighed()
        .filter(|(_, w)| **w > 0.0)
        .map(|(l, _)| l)
        .collect();
    let is_all_zero = summary.target.mean[0] == 0.0 && summary.target.is_constant(0);
    let fault = if summary.rows == 0 {
        "there are no rows to fit".into()
    } else if summary.rows_used == 0 {
        "every weight is zero, so there are no rows to fit".into()
    } else if summary.features.mean.is_empty() && !options.intercept {
        "there are no feature columns to fit".into()
    } else if !summary.features.weight.is_finite() {
        "the weights are too large to add up; scale them down".into()
    } else if summary.target.first_non_finite().is_some() {
        format!("{name} holds numbers too large to square; give it larger units")
    } else if let [only] = present[..] {
        format!("{name} has only one class, {only}; a {family} fit needs rows of at least two")
    } else if family.is_binary() && labels.len() > 2 {
        let count = labels.len();
        format!(
            "{name} has {count} classes, but a logistic fit needs two; use the multinomial family"
        )
    } else if let Some((label, _)) = weighed().find(|(_, weight)| **weight == 0.0) {
        format!("class {label} of {name} has no rows of positive weight")
    } else if options.intercept && !family.is_quadratic() && !family.has_classes() && is_all_zero {
        let is_count = family.facts().dispersion != Dispersion::Estimated;
        let noun = if is_count { "count" } else { "value" };
        format!("every {noun} in {name} is 0, so the intercept has no finite value")
    } else {
        return Ok(());
    };
    Err(Error::Data(fault))
}
