//! The iterations. Solvers see rows only through a backend's sums.

mod stop;

pub use stop::StopReason;
