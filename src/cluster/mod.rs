//! A fit of rows that are spread over several machines.
//!
//! A driver runs the usual solvers, and each sum that they need becomes one call to every
//! [`Partition`]. Calls and answers are bytes, which someone else's scheduler carries. A call is
//! complete in itself, so a partition that was lost and rebuilt can answer the next one. On a
//! network, [`abridging`] leaves out what is known already.

mod driver;
mod effects;
mod learning;
mod message;
mod partition;
mod share;
mod spread_groups;
mod targets;
mod wire;

pub use crate::cv::GivenSplits;
pub use driver::{cross_validate, fit, fit_targets};
pub use learning::{fit_table, learn};
pub use message::Exchange;
pub use partition::Partition;
pub use share::Share;
pub use wire::{Memory, abridging};
