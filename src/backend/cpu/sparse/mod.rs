//! The summaries of rows that are mostly zeros, at a cost that goes by their entries.
//!
//! A *scattered* column, which is a sparse one or a factor's, is never centred: its products are
//! taken as it is stored, and corrected afterwards. That would cancel in a column that is nearly
//! full, so such a one is read beside the dense part, and centred row by row like it.

mod batch;
mod codes;
mod descend;
mod gram;
mod held;
mod kernels;
mod moments;
mod passes;
mod products;
mod shares;
mod source;
mod triangle;

pub use moments::moments;
pub use source::SparseSource;
