//! How sure the coefficients are. It needs only a backend's sums, wherever the rows lie.

pub(crate) mod ask;
mod bread;
mod covariance;
mod estimates;
mod kind;
pub(crate) mod sandwich;

pub use covariance::Subject;
pub use estimates::{Estimate, Inference};
pub use kind::Covariance;
