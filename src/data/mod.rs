//! The rows of a fit: features, responses, their statistics and their scaling.

mod features;
mod frame;
mod moments;
mod response;
mod synthetic;

pub use features::{Block, Element, Features, RowSource, Scratch};
pub use frame::Frame;
pub use moments::Moments;
pub use response::Response;
pub use synthetic::{Column, Generator, Synthetic, SyntheticBlocks};
