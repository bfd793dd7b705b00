//! How sure the coefficients are. It needs only a backend's sums, wherever the rows lie.

pub(crate) mod ask;
pub(crate) mod bootstrap;
mod bread;
mod covariance;
mod estimates;
mod finite;
mod kind;
mod profile;
pub(crate) mod sandwich;
mod subject;
mod support;
mod verdict;

pub use estimates::{Bootstrap, Estimate, Inference, length};
pub use finite::Finite;
pub use kind::Covariance;
pub use profile::{FirthReport, Profile, Profiler};
pub use subject::{Absorbed, Subject};
pub use verdict::{Mark, Verdict};
