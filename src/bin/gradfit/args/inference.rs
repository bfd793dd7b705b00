//! The options that ask how sure the coefficients are.

use clap::Args;
use gradfit::{Covariance, FitOptions};

use super::model::set;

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
}

impl InferenceArgs {
    pub fn apply(&self, options: FitOptions) -> FitOptions {
        let covariance = (self.covariance)
            .or((!self.cluster.is_empty()).then_some(Covariance::Cluster))
            .or(self.robust_se.then_some(Covariance::Robust))
            .or((self.std_errors && self.bootstrap.is_none()).then_some(Covariance::Classical));
        let options = set(options, covariance, FitOptions::std_errors);
        set(options, self.bootstrap, FitOptions::bootstrap)
    }
}
