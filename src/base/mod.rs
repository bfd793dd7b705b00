//! What every layer needs: errors, warnings, progress and limits.

pub mod allocator;
mod atomic;
pub mod column_list;
pub mod error;
pub mod limits;
pub mod progress;
pub mod settings;
pub mod sync;
pub mod warning;
pub mod wording;
pub mod work;

pub use atomic::{MAY_END, PENDING_SIGNAL, behind_links, write_atomically};
