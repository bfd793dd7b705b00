//! The rows of a fit: features, responses, their statistics and their scaling.

mod features;
mod frame;
mod moments;
mod response;

pub use features::{Block, Element, Features, RowSource, Scratch};
pub use frame::Frame;
pub use moments::Moments;
pub use response::Response;
