//! The groups of options that several commands share.

pub mod data;
pub mod device;
pub mod inference;
pub mod model;
pub mod output;
pub mod restraints;
pub mod spelling;
