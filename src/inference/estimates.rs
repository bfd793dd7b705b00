//! A covariance, and the tests and intervals that follow from it.

use ndarray::{Array2, ArrayView1};
use serde::{Deserialize, Serialize};

use super::kind::Covariance;
use crate::WeightKind;
use crate::base::wording::count;
use crate::math::linalg;
use crate::math::tail::Tail;

/// Standard errors, and the tests and intervals that follow from them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Inference {
    /// The kind of estimate.
    pub covariance: Covariance,
    /// The degrees of freedom of t, where the family's dispersion is estimated. Others use z.
    pub degrees_of_freedom: Option<f64>,
    /// Outputs x (1 + columns), the intercept first. `None` for a parameter that was held at 0,
    /// or that has no finite value.
    pub estimates: Array2<Option<Estimate>>,
    /// Times its own transpose, this is the covariance in the data's units. It has a row for each
    /// entry of `estimates`, taken row by row, which is zero where that is `None`. It is empty
    /// for several targets, whose covariances with one another are not estimated.
    #[serde(default)]
    pub root: Array2<f64>,
    /// What the weights were taken to mean.
    #[serde(default)]
    pub weight_kind: WeightKind,
    /// The n of the formulas: the rows, which only frequency weights multiply.
    #[serde(default)]
    pub observations: f64,
    /// Pearson's estimate, where the family has a dispersion to estimate.
    #[serde(default)]
    pub dispersion: Option<f64>,
    /// Each way of clustering: its name, and its number of clusters.
    #[serde(default)]
    pub clusters: Vec<(String, usize)>,
    /// Whether a two-way covariance had negative eigenvalues, which were set to 0.
    #[serde(default)]
    pub repaired: bool,
    /// The rows that separation set aside, as observations. The others' count is above.
    #[serde(default)]
    pub set_aside: f64,
    /// The replicates of a bootstrap.
    #[serde(default)]
    pub bootstrap: Option<Bootstrap>,
}

/// The replicates of a bootstrap. One that is separated or incomplete still counts for the
/// parameters that it determines.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bootstrap {
    /// How many were drawn.
    pub replicates: usize,
    /// The seed that they follow from.
    pub seed: u64,
    /// Those in which some parameter has no finite value.
    pub separated: usize,
    /// Those that drew none of the rows that determine some parameter, such as a rare level's.
    pub incomplete: usize,
    /// Those that could not be fitted, and count for nothing.
    pub failed: usize,
    /// Those that a GPU began, and the CPU had to finish.
    pub finished_on_cpu: usize,
    /// Replicates x parameters, which are indexed like the rows of [`Inference::root`].
    pub values: Array2<Option<f64>>,
}

impl Bootstrap {
    /// Such as "3 separated, 1 failed", or nothing.
    pub(crate) fn troubles(&self) -> Option<String> {
        let counts = [
            (self.separated, "separated"),
            (self.incomplete, "incomplete"),
            (self.failed, "failed"),
        ];
        let found = counts.into_iter().filter(|(count, _)| *count > 0);
        let found = Vec::from_iter(found.map(|(count, what)| format!("{count} {what}")));
        (!found.is_empty()).then(|| found.join(", "))
    }
}

/// The uncertainty of one parameter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The standard error.
    pub std_error: f64,
    /// The parameter over its standard error: z or t.
    pub statistic: f64,
    /// The two-sided p-value of the hypothesis that the parameter is 0.
    pub p_value: f64,
    /// The ends of the 95% interval: under a bootstrap, the replicates' percentiles.
    pub interval: [f64; 2],
}

impl Estimate {
    /// `reach` is the standard errors that the interval reaches to each side.
    pub(crate) fn new(value: f64, std_error: f64, tail: &Tail, reach: f64) -> Self {
        let statistic = if value == 0.0 {
            0.0
        } else {
            (value / std_error).clamp(f64::MIN, f64::MAX)
        };
        Self {
            std_error,
            statistic,
            p_value: 2.0 * tail.beyond(statistic.abs()),
            interval: [value - reach * std_error, value + reach * std_error],
        }
    }
}

impl Inference {
    /// The covariance of all the parameters, indexed like the rows of [`Self::root`].
    pub fn matrix(&self) -> Array2<f64> {
        linalg::product(&self.root, &self.root.t().to_owned())
    }

    /// The standard error of `Σ factor * parameter`, with a factor for each row of [`Self::root`].
    /// It keeps the digits that [`Self::matrix`] would lose to a column that lies far from 0.
    pub fn std_error_of(&self, factors: ArrayView1<'_, f64>) -> Option<f64> {
        let mut pairs = factors.iter().zip(&self.estimates);
        let is_known = pairs.all(|(&factor, estimate)| factor == 0.0 || estimate.is_some());
        (is_known && factors.len() == self.root.nrows())
            .then(|| length(factors.dot(&self.root).view()))
    }

    /// The kind of standard errors, as words that begin a sentence.
    pub fn description(&self) -> String {
        let ways = (self.clusters.iter())
            .map(|(name, clusters)| format!("{name} ({})", count(*clusters, "cluster")));
        let ways = Vec::from_iter(ways).join(" and ");
        if let Some(bootstrap) = &self.bootstrap {
            let units = if ways.is_empty() { "rows" } else { &ways };
            let troubles = bootstrap
                .troubles()
                .map(|troubles| format!(" ({troubles})"));
            return format!(
                "Standard errors and percentile intervals from {} bootstrap replicates of {units}{}",
                bootstrap.replicates,
                troubles.unwrap_or_default()
            );
        }
        match self.covariance {
            Covariance::Classical => "Classical standard errors".into(),
            Covariance::Robust => "Robust (HC1) standard errors".into(),
            Covariance::Cluster => format!("Standard errors clustered by {ways}"),
            named => format!(
                "Robust ({}) standard errors",
                named.to_string().to_uppercase()
            ),
        }
    }

    /// Sets the estimates from the root. `values` has the parameters that are to have one.
    pub(crate) fn test(&mut self, values: &Array2<Option<f64>>) {
        let tail = Tail::new(self.degrees_of_freedom);
        let reach = tail.quantile(0.025);
        self.estimates = Array2::from_shape_fn(values.dim(), |(output, j)| {
            let mut row = self.root.row_mut(output * values.ncols() + j);
            let Some(value) = values[[output, j]] else {
                row.fill(0.0);
                return None;
            };
            Some(Estimate::new(value, length(row.view()), &tail, reach))
        });
    }
}

/// Without squaring anything that might leave the range of float64.
pub fn length(vector: ArrayView1<'_, f64>) -> f64 {
    match vector.fold(0.0, |most: f64, value| most.max(value.abs())) {
        0.0 => 0.0,
        most => most * (vector.fold(0.0, |sum, value| sum + (value / most).powi(2))).sqrt(),
    }
}
