//! The WGSL backend. `docs/gpu.md` describes the kernels and the hazards that shape this code.

mod adapter;
mod device;
mod fork;
mod kernels;
mod rows;

pub use adapter::{DeviceInfo, DeviceKind};
pub use device::handle::Gpu;
pub use kernels::shape::Tuning;
pub use rows::SPARSE_DEVICE_MATRIX;
pub use rows::forecast::Forecast;
pub use rows::stored::DeviceRows;
