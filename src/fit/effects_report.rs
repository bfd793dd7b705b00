//! The part of a report that belongs to fixed effects.

use serde::{Deserialize, Serialize};

/// What became of the fixed effects of a fit. Their values are in [`Model::effects`](crate::Model::effects).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EffectsReport {
    /// One for each effect.
    pub effects: Vec<EffectCount>,
    /// The rows that were removed for being alone in a group.
    pub rows_alone: usize,
    /// Those of groups whose targets were all 0, or all of one class.
    pub rows_one_sided: usize,
    /// Those that some other combination of columns and effects predicts perfectly.
    pub rows_separated: usize,
    /// The slopes, 1, and each effect's groups less 1. Where effects overlap, that is too many.
    pub parameters: usize,
    /// The K of a sandwich's small-sample factor: the same without the nested effects.
    pub parameters_counted: usize,
    /// For a linear fit, the share that the slopes explain of what the effects alone would leave.
    pub within_r2: Option<f64>,
}

/// The counts of one fixed effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EffectCount {
    /// Its name.
    pub name: String,
    /// The groups that were fitted.
    pub groups: usize,
    /// Those that lost all their rows.
    pub groups_removed: usize,
    /// Whether each group lies within one cluster, in either way of clustering.
    pub nested: bool,
    /// See [`Effect::is_identified`](crate::Effect::is_identified).
    pub identified: bool,
}
