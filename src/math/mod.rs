//! Linear algebra, vector functions, distributions and random numbers.

pub mod factor;
pub mod inner_products;
pub mod linalg;
pub mod line;
pub mod product;
pub mod random;
pub mod real;
pub mod rebasing;
pub mod rising;
pub mod simd;
pub mod tail;
