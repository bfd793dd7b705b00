//! Fits with fixed effects: Newton's method on the slopes, with the effects eliminated.

mod conjugate;
mod laplacian;
mod network;
mod newton;
mod removal;
mod rows;
mod search;
mod slopes;
mod step;

pub use newton::{Course, Newton};
pub use removal::Removal;
pub use rows::Panels;
pub use search::{Found, search};
