//! The groups of options that several commands share.

pub mod data;
pub mod device;
pub mod inference;
pub mod model;
pub mod models;
pub mod output;
pub mod questions;
pub mod restraints;
pub mod show;
pub mod spelling;
