//! The rows of a fit: features, responses, their statistics and their scaling.

mod columns;
mod expansion;
mod extremes;
mod factor;
mod features;
mod frame;
mod gather;
mod generator;
mod moments;
mod nonzeros;
mod numbers;
mod parts;
mod response;
mod selection;
mod shuffle;
mod sparse;
pub mod split;
mod synthetic;
mod targets;
mod units;
mod validate;

pub use extremes::Extreme;
pub use factor::Factor;
pub use features::{Block, Element, Features, Parts, RowSource, Scratch};
pub use frame::Frame;
pub use generator::{Column, Generator};
pub use moments::Moments;
pub use numbers::{Indices, SparseIndex, SparseValue, Values};
#[allow(unused_imports, reason = "for the kernels")]
pub(crate) use numbers::{with_indices, with_values};
pub use parts::DensePart;
pub use response::Response;
pub use selection::Part;
pub use shuffle::Shuffle;
pub use sparse::SparseRows;
pub use synthetic::{Synthetic, SyntheticBlocks};
pub use targets::Targets;
pub use units::{Clusters, WeightKind, cluster_id};
pub use validate::{MAX_CLASSES, map_blocks};
