//! The integration tests, in one binary since each binary links wgpu.

mod cases;
mod cluster;
mod command;
mod cpu_kernels;
mod cv_command;
mod derivatives;
mod fit_command;
mod fitting;
mod gpu;
mod hard;
mod input;
mod invariance;
mod layers;
mod many_parameters;
mod model_file;
mod paper_command;
mod predict;
mod queries;
mod rates_command;
mod reference_class;
mod settings;
mod solvers;
mod splits;
mod statistics;
mod synth_and_compare;
mod synthetic;
