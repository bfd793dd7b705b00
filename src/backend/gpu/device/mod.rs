//! An open device: its memory, its compiled kernels and the running of them.

pub mod ceilings;
pub mod context;
pub mod handle;
pub mod memory;
pub mod pipelines;
pub mod shared;
pub mod staging;
pub mod tally;
pub mod workspace;
