//! The plots of a model that need rows.

use super::chart::Chart;
use super::{diagnostics, effect};
use crate::analysis::{Asked, Effects, ModelRows};
use crate::design::Roles;
use crate::{Columns, Model, Result, WeightKind};

/// What to draw of a model and some labelled rows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Plot {
    /// The average prediction, with a column set to each of its levels or across its range.
    Effect {
        /// The column.
        column: String,
        /// A second one, with a curve for each of its levels, or for three values of a number.
        by: Option<String>,
    },
    /// Pearson's residuals against the predictions, with their means in 20 groups.
    Residuals,
    /// The observed mean against the predicted one, in 10 groups.
    Calibration,
    /// Both of those means, from the group with the lowest predictions to that with the highest.
    Lift,
}

impl Model {
    /// Draws the model on labelled rows. `weights` names the column of theirs, if they have any.
    pub fn plot(
        &self,
        plot: &Plot,
        columns: &Columns,
        weights: Option<(&str, WeightKind)>,
    ) -> Result<Chart> {
        let roles = Roles {
            weights: weights.map(|(column, _)| column.into()),
            weight_kind: weights.map(|(_, kind)| kind).unwrap_or_default(),
            ..Roles::default()
        };
        let source = columns.source(&self.design().missing_markers);
        plot.draw(self, &ModelRows::read(self, source, &roles)?.0)
    }
}

impl Plot {
    #[doc(hidden)]
    pub fn draw(&self, model: &Model, rows: &dyn Asked) -> Result<Chart> {
        Ok(match self {
            Self::Effect { column, by } => {
                effect::effect(&Effects { model, rows }, column, by.as_deref())?
            }
            Self::Residuals => diagnostics::residuals(model, &rows.diagnosis()?),
            Self::Calibration => diagnostics::calibration(model, &rows.diagnosis()?),
            Self::Lift => diagnostics::lift(model, &rows.diagnosis()?),
        })
    }
}
