//! Sparse rows as the device stores them: once by rows and once by columns, in pieces of equal work.

pub mod chunks;
mod lists;
pub mod packer;
pub mod slices;
