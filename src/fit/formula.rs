//! Fitting a table, whose columns a formula chooses.

use std::ops::ControlFlow;

use super::columns::Columns;
use crate::design::Roles;
use crate::model::Training;
use crate::{Device, Fit, FitOptions, Progress, Result, WeightKind};

/// A formula, by R's rules, and the parts that other columns play. Text converts with `into()`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Formula(Roles);

impl Formula {
    /// Such as `claims ~ region * ns(age, df = 4) + offset(log(years))`.
    pub fn new(text: impl Into<String>) -> Self {
        Self(Roles {
            formula: Some(text.into()),
            ..Roles::default()
        })
    }

    /// The column of the rows' weights, and what they mean.
    pub fn weights(mut self, column: impl Into<String>, kind: WeightKind) -> Self {
        (self.0.weights, self.0.weight_kind) = (Some(column.into()), kind);
        self
    }

    /// The column of the trials that a logistic fit's target counts the successes among.
    pub fn trials(mut self, column: impl Into<String>) -> Self {
        self.0.trials = Some(column.into());
        self
    }

    /// A column for [`Covariance::Cluster`](crate::Covariance::Cluster). There may be two.
    pub fn cluster(mut self, column: impl Into<String>) -> Self {
        self.0.clusters.push(column.into());
        self
    }
}

impl From<&str> for Formula {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl Fit {
    /// Adds what only the reader of the table knows.
    #[doc(hidden)]
    pub fn complete_from(&mut self, training: &Training) {
        training.attach(&mut self.model);
        self.report.warnings.splice(..0, training.warnings.clone());
        self.report.hints = training.hints();
    }
}

impl FitOptions {
    /// Fits a formula. The model keeps the levels and the knots that it learns from these rows.
    ///
    /// ```
    /// use gradfit::{Columns, Family, FitOptions};
    ///
    /// let houses = Columns::new()
    ///     .numbers("price", [20, 50, 60, 90, 100])
    ///     .numbers("rooms", [1, 2, 3, 4, 5])
    ///     .text("town", ["Bern", "Chur", "Bern", "Chur", "Bern"]);
    /// let fit = FitOptions::new(Family::Linear).fit_formula("price ~ rooms + town", &houses)?;
    /// assert_eq!(fit.model.feature_names(), ["rooms", "townChur"]);
    ///
    /// let new = Columns::new().numbers("rooms", [3]).text("town", ["Chur"]);
    /// assert!((fit.model.predict_columns(&new)?[[0, 0]] - 70.0).abs() < 1e-6);
    /// # Ok::<(), gradfit::Error>(())
    /// ```
    pub fn fit_formula(&self, formula: impl Into<Formula>, columns: &Columns) -> Result<Fit> {
        self.validate()?;
        let roles = Roles {
            no_intercept: !self.intercept,
            link: self.link,
            ..formula.into().0
        };
        let mut training = Training::load(columns.source(&[]), &roles, Some(self.family))?;
        training.data = (training.data).on(columns.device.clone().unwrap_or_else(Device::auto));
        self.fit_training(&mut training, |_| ControlFlow::Continue(()))
    }

    /// These options, with what the rows have decided.
    #[doc(hidden)]
    pub fn for_training(&self, training: &Training) -> Self {
        Self {
            family: training.family,
            intercept: training.has_intercept(),
            reference_class: training
                .reference_class
                .clone()
                .or(self.reference_class.clone()),
            ..self.clone()
        }
        .with_design(training.design())
    }

    /// Fits the rows of a table, and tells the model how to treat new ones.
    #[doc(hidden)]
    pub fn fit_training(
        &self,
        training: &mut Training,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Fit> {
        let options = self.for_training(training);
        options.set_aside_holdout(training)?;
        let mut fit = training.run(
            |Training {
                 data,
                 response,
                 targets,
                 ..
             }| match targets {
                Some(targets) => options.fit_targets_observed(data, targets, &mut observer),
                None => options.fit_observed(data, response, &mut observer),
            },
        )?;
        fit.complete_from(training);
        options.add_effects(&mut fit, training)?;
        Ok(fit)
    }

    /// Makes `training` forget what it learnt from the rows that these options hold out.
    #[doc(hidden)]
    pub fn set_aside_holdout(&self, training: &mut Training) -> Result<()> {
        if training.has_learnt_from_rows()
            && let Some(weights) =
                self.weights_beside_holdout(&training.data, &training.response)?
        {
            training.learn_from(&weights)?;
        }
        Ok(())
    }
}
