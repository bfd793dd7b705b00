//! The rows of a fit: features, responses, their statistics and their scaling.

mod columns;
mod extremes;
mod features;
mod frame;
mod gather;
mod generator;
mod moments;
mod response;
mod selection;
mod shuffle;
pub mod split;
mod synthetic;
mod targets;
mod validate;

pub use extremes::Extreme;
pub use features::{Block, Element, Features, RowSource, Scratch};
pub use frame::Frame;
pub use generator::{Column, Generator};
pub use moments::Moments;
pub use response::Response;
pub use selection::Part;
pub use shuffle::Shuffle;
pub use synthetic::{Synthetic, SyntheticBlocks};
pub use targets::Targets;
pub use validate::{MAX_CLASSES, map_blocks};
