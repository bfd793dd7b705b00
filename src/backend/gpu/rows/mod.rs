//! Rows on a device, and the sums over them.

mod bound;
mod calls;
mod chunks;
mod conversion;
mod descent;
pub mod forecast;
mod gather;
mod generate;
mod gram;
mod layout;
mod pack;
mod pass;
mod predict;
mod product;
mod sparse;
pub mod stored;

pub use sparse::calls::SPARSE_DEVICE_MATRIX;
