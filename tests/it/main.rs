//! The integration tests, in one binary since each binary links wgpu.

mod cases;
mod command;
mod cpu_kernels;
mod cv_command;
mod fit_command;
mod gpu;
mod input;
mod model_file;
mod paper_command;
mod predict;
mod rates_command;
mod synth_and_compare;
mod synthetic;
