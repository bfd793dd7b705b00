//! `gradfit._native`: the library, as the Python package calls it. `_native.pyi` has its types.

mod cluster;
mod coefficients;
mod columns;
mod dataset;
mod errors;
mod fit;
mod glm;
mod labels;
mod links;
mod model;
mod results;
mod roles;
mod runner;
mod schema;
mod scored;
mod sparse;
mod spread;
mod table;

use gradfit::internal::base::allocator::HugePages;
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::cluster::{Partition, fit_partitions};
    #[pymodule_export]
    use crate::coefficients::{
        FoldFits, Solution, leave_one_out, solve, solve_by_svd, solve_folds,
    };
    #[pymodule_export]
    use crate::columns::{recode, tally, widen};
    #[pymodule_export]
    use crate::dataset::{Dataset, devices};
    #[pymodule_export]
    use crate::errors::{DeviceError, DivergenceError};
    #[pymodule_export]
    use crate::fit::{Fit, Summary, cluster_ids, cross_validate, deal_folds, fit};
    #[pymodule_export]
    use crate::glm::{Training, predict_frame};
    #[pymodule_export]
    use crate::links::{log_odds, means};
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::results::{Figure, plot_rows, plot_table, render_table, wald_test};
    #[pymodule_export]
    use crate::schema::{encode_frame, feature_names, learn_design, rows_without_gaps};
    #[pymodule_export]
    use crate::scored::Scored;
    #[pymodule_export]
    use crate::spread::{Header, Share, frame_partition};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        gradfit::internal::base::settings::spell_with(crate::errors::as_keyword);
        Ok(())
    }
}
