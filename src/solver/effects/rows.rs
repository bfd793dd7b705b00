//! What the solver asks of the rows, wherever they are.

use crate::Result;
use crate::backend::effects::{Cells, Move, Point, Sweep, SweepSums, Swept};
use crate::backend::{ExactBackend, MarginRange};

pub trait Panels {
    /// Those that a sweep gives the weights of.
    fn cells(&self) -> Result<&Cells>;

    fn sweep(&self, point: &Point, kind: Sweep) -> Result<SweepSums>;

    fn margins(&self, step: &Move) -> Result<MarginRange>;

    /// Shows `task` the swept rows as a backend.
    fn with_swept(
        &self,
        swept: &Swept<'_>,
        task: &mut dyn FnMut(&dyn ExactBackend) -> Result<()>,
    ) -> Result<()>;
}
