//! The iterations, one file for each that a user can choose.

pub mod auto;
pub mod descent;
pub mod gd;
pub mod lbfgs;
pub mod newton;
pub mod newton_cg;
pub mod sgd;

pub use descent::DescentSettings;
