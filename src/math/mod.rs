//! Linear algebra, vector functions and random numbers. None of it knows what a fit is.

pub mod linalg;
pub mod line;
pub mod random;
pub mod simd;
