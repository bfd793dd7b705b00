//! Rows with fixed effects, in this process or in many.

use serde::{Deserialize, Serialize};

use crate::backend::Backend;
use crate::backend::effects::{Census, Escape, Kept, Layout, Move, Nesting};
use crate::data::{Frame, GroupLabels};
use crate::fit::Summary;
use crate::metrics::Tally;
use crate::solver::effects::Panels;
use crate::{DeviceInfo, Result};

/// Each effect's name, and the labels of its groups.
pub type Labels = Vec<(String, GroupLabels)>;

/// The coordinates and the order that the kept rows are summed in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Arrangement {
    pub frame: Frame,
    pub layout: Layout,
}

/// The calls come in this order, which may start again. Those of [`Panels`] follow `arrange`.
pub trait GroupedRows: Panels {
    fn labels(&self) -> Labels;

    fn census(&self, escapes: &[Escape]) -> Result<Census<'_>>;

    fn keep(&mut self, kept: Kept) -> Result<()>;

    /// Of the rows that are kept.
    fn summary(&self) -> Result<Summary>;

    fn arrange(&mut self, arrangement: Arrangement) -> Result<()>;

    /// If a GPU was asked for, shows `task` the rows there, with a column for every level.
    fn on_device(
        &self,
        task: &mut dyn FnMut(&dyn Backend) -> Result<()>,
    ) -> Result<Option<DeviceInfo>>;

    fn nesting(&self) -> Result<Nesting>;

    fn tally(&self, fitted: &Move) -> Result<Tally>;
}
