//! What every layer needs: errors, warnings, progress and limits.

mod atomic;
pub mod error;
pub mod limits;
pub mod progress;
pub mod settings;
pub mod warning;
pub mod wording;
pub mod work;

pub use atomic::write_atomically;
