//! Ridge regression in the rows' space, which is the smaller one where there are more columns.
//!
//! The best coefficients are `variance * Zᵀ alpha`, where a column's variance is one over its share
//! of the penalty, and `(K + ridge) alpha = y`. `K = Z variance Zᵀ` holds the rows' inner products.
//! It does not depend on the target, the folds or the strength of the penalty.
//!
//! A column with no penalty, or in far larger units than the rest, would drown them in `K`. So its
//! variance there is capped, and the remainder is a coefficient of its own, beside `alpha`.

mod fit;
mod kernel;
mod path;
mod spectrum;

pub use fit::RowFit;
pub use kernel::Kernel;
pub use path::Split;
