//! The sums over sparse rows.

pub mod calls;
mod gram;
mod pass;
mod predict;
mod rounds;
