//! What the kernels are and how they are shaped. Nothing here calls a driver.

pub mod gram_shape;
pub mod job;
pub mod kernel;
pub mod product_tile;
pub mod shape;
pub mod source;
pub mod stages;
#[cfg(test)]
mod tests;
pub mod tiles;
