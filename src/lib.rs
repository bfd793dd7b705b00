//! Exact regression fits on any GPU.
//!
//! WGSL shaders search in float32, reading the data once per evaluation. The CPU then checks the
//! answer in float64 and corrects it. Without a GPU, the same solvers run on all cores.
//!
//! ```
//! use gradfit::{Family, FitOptions};
//! use ndarray::array;
//!
//! let hours = array![[0.5], [1.0], [2.0], [2.5], [3.5], [4.0], [5.0]];
//! let passed = array![0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0];
//! let fit = FitOptions::new(Family::Logistic).fit(hours.view(), passed.view())?;
//!
//! assert!(fit.report.converged());
//! let probability = fit.model.predict(array![[6.0]])?;
//! assert!(probability[[0, 0]] > 0.8);
//! # Ok::<(), gradfit::Error>(())
//! ```
//!
//! To choose the device, or to upload once and fit many times, make a [`Dataset`].
//! Work runs on the current rayon thread pool, and its result does not depend on the pool's size.

#![warn(missing_docs)]

#[allow(missing_docs, reason = "mostly internal")]
mod analysis;
#[allow(missing_docs, reason = "mostly internal")]
mod backend;
#[allow(missing_docs, reason = "mostly internal")]
mod base;
#[allow(missing_docs, reason = "internal")]
mod cluster;
mod cv;
#[allow(missing_docs, reason = "mostly internal")]
mod data;
mod dataset;
#[allow(missing_docs, reason = "internal")]
mod design;
mod device;
#[allow(missing_docs, reason = "mostly internal")]
mod family;
mod fit;
mod inference;
#[allow(missing_docs, reason = "internal")]
mod io;
mod math;
mod metrics;
mod model;
#[allow(missing_docs, reason = "mostly internal")]
mod output;
#[cfg(feature = "plot")]
#[allow(missing_docs, reason = "mostly internal")]
mod plot;
mod solver;
#[allow(missing_docs, reason = "internal")]
mod table;

use base::progress;

pub use analysis::{MarginalEffect, TermTest, WaldTest};
pub use backend::gpu::{DeviceInfo, DeviceKind};
pub use base::error::{Error, Result};
pub use base::progress::{Progress, Stage};
pub use base::warning::{Warning, WarningKind};
pub use base::work::Work;
pub use cv::{CrossValidation, CvFit, Metric, PathPoint};
pub use data::{
    Features, Groups, Response, SparseIndex, SparseRows, SparseValue, Synthetic, Targets,
    WeightKind,
};
pub use dataset::Dataset;
pub use device::Device;
pub use family::{Family, Link};
pub use fit::{
    Columns, EffectCount, EffectsReport, Fit, FitOptions, Formula, PerColumn, Report, Seconds,
    Solver, TargetReport, Verification,
};
pub use inference::{
    Bootstrap, Covariance, Estimate, FirthReport, Inference, Mark, Profile, Verdict,
};
pub use metrics::Metrics;
pub use model::{Effect, Model};
pub use ndarray;
pub use output::{ModelTable, Show, TableFormat};
#[cfg(feature = "plot")]
pub use plot::{Chart, Plot};
pub use solver::StopReason;

/// What this project's own binary, benchmarks, tests and Python package need beyond the public
/// API. Any release may change it.
#[doc(hidden)]
pub mod internal {
    pub mod analysis {
        pub use crate::analysis::*;
    }
    pub mod base {
        pub use crate::base::*;
    }
    pub mod backend {
        pub use crate::backend::*;
    }
    pub mod cluster {
        pub use crate::cluster::*;
    }
    pub mod data {
        pub use crate::data::*;
    }
    pub mod family {
        pub use crate::family::*;
    }
    pub mod design {
        pub use crate::design::{
            Change, Design, Encoding, Input, Inputs, Missing, Offset, Predictor, Roles, Term,
            formula,
        };
        pub use crate::model::{NewRows, Training};
    }
    pub mod table {
        pub use crate::table::*;
    }
    pub mod io {
        pub use crate::io::*;
    }
    pub mod output {
        pub use crate::output::*;
    }
    #[cfg(feature = "plot")]
    pub mod plot {
        pub use crate::plot::*;
    }
}
