//! Linear algebra, vector functions, distributions and random numbers.

pub mod linalg;
pub mod line;
pub mod random;
pub mod simd;
pub mod tail;
