//! Checks of what an answer rests on: the columns, the optimum's existence and a device's sums.

pub mod audit;
pub mod null_space;
pub mod redundancy;
pub mod separation;
