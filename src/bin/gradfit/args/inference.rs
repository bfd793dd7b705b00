//! The options that ask how sure the coefficients are.

use std::path::{Path, PathBuf};

use anyhow::bail;
use clap::Args;
use gradfit::internal::output::{covariance_csv, replicates_csv};
use gradfit::{Covariance, Fit, FitOptions};

use super::model::set;
use crate::{console, files};

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Statistics")]
pub struct InferenceArgs {
    /// Report standard errors, z or t, p-values and 95% intervals
    #[arg(long)]
    std_errors: bool,
    /// The same by the sandwich estimate (HC1), which allows for unequal variances
    #[arg(long)]
    robust_se: bool,
    /// The same by this estimate: classical, hc0, hc1, hc2, hc3 or cluster
    #[arg(long, value_name = "KIND", conflicts_with = "robust_se")]
    covariance: Option<Covariance>,
    /// The same, allowing for any dependence among rows that share a value of A, or one of B
    #[arg(long, value_name = "A[,B]", value_delimiter = ',')]
    pub cluster: Vec<String>,
    /// The same from N seeded replicates of the rows, or of the clusters, with percentile intervals
    #[arg(long, value_name = "N", conflicts_with = "robust_se")]
    bootstrap: Option<usize>,
    /// Save the coefficients' whole covariance as CSV
    #[arg(long, value_name = "FILE")]
    covariance_matrix: Option<PathBuf>,
    /// Save the coefficients of every replicate as CSV
    #[arg(long, value_name = "FILE", requires = "bootstrap")]
    replicates: Option<PathBuf>,
}

impl InferenceArgs {
    pub fn apply(&self, options: FitOptions) -> FitOptions {
        let is_asked = self.std_errors || self.covariance_matrix.is_some();
        let covariance = (self.covariance)
            .or((!self.cluster.is_empty()).then_some(Covariance::Cluster))
            .or(self.robust_se.then_some(Covariance::Robust))
            .or((is_asked && self.bootstrap.is_none()).then_some(Covariance::Classical));
        let options = set(options, covariance, FitOptions::std_errors);
        set(options, self.bootstrap, FitOptions::bootstrap)
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let files = [&self.covariance_matrix, &self.replicates];
        files.into_iter().flatten().map(PathBuf::as_path)
    }

    pub fn save(&self, fit: &Fit) -> anyhow::Result<()> {
        let write = |path: &Option<PathBuf>, table: fn(&Fit) -> Option<String>| {
            let Some(path) = path else { return Ok(()) };
            let Some(table) = table(fit) else {
                console::warn(&fit.report.warnings);
                bail!("cannot write {}: the fit has no covariance", path.display());
            };
            files::write(path, table)
        };
        write(&self.covariance_matrix, covariance_csv)?;
        write(&self.replicates, replicates_csv)
    }
}
