//! The integration tests, in one binary since each binary links wgpu.

mod command;
mod cpu_kernels;
mod synthetic;
