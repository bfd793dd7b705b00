//! Sums over rows that have fixed effects.
//!
//! The *main* effect is the one with the most groups. Rows are kept in its order, so that its
//! block of the Hessian, which is diagonal, is eliminated in passing. To *sweep* a column is to
//! take from it its weighted projection on the groups' indicators.

mod cells;
mod census;
mod indicators;
mod nesting;
mod panel;
mod point;
mod sweep;
mod swept;

pub use cells::{Cells, Layout};
pub use census::{Census, Escape, Kept};
pub use indicators::with_indicators;
pub use nesting::Nesting;
pub use panel::Panel;
pub use point::{Move, Point};
pub use sweep::{Sweep, SweepSums};
pub use swept::Swept;
