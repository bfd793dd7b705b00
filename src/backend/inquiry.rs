//! The sums behind standard errors. A *unit* is what is taken to be independent: one observation,
//! or one cluster.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::math::linalg;
use crate::math::product::add_product;

/// A question about the rows at the parameters `theta`, with the response's own weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Inquiry {
    /// Without parameters, it reads no features.
    Totals(Option<Array2<f64>>),
    Clusters(Ways),
    Units(Terms, Unit),
    /// The two derivatives of a negative binomial's log-likelihood at this theta, as `Sums`.
    Theta(Array2<f64>, f64),
    /// The gradient of Firth's penalty, as `Sums`, given a root of the inverse information.
    Firth(Array2<f64>, Array2<f64>),
    /// Some columns, with the intercept as 0, and the salts of some bootstrap replicates.
    Independent(Vec<usize>, Vec<u32>),
}

/// The answer to the [`Inquiry`] of the same name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Finding {
    Totals(RowTotals),
    Clusters(ClusterKeys),
    Units(UnitSums),
    Sums(Array1<f64>),
    /// Whether some of each replicate's rows show the columns to be independent.
    Independent(Vec<bool>),
}

/// Other weights for the same rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reweighing {
    /// The salt of a bootstrap replicate.
    pub replicate: Option<u32>,
    pub escapes: Vec<Escape>,
}

/// A direction of separation, which takes away the rows whose margins gain more than the least.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Escape {
    pub direction: Array2<f64>,
    pub least_gain: f64,
}

/// Whether a design's Gram matrix leaves no doubt that these columns are independent.
pub fn are_independent(gram: &Array2<f64>, columns: &[usize]) -> bool {
    let chosen = gram.select(Axis(0), columns).select(Axis(1), columns);
    linalg::condition(chosen.view()) <= 1e11
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RowTotals {
    pub weight: f64,
    pub observations: f64,
    /// The first count that is no whole number.
    pub fractional_count: Option<f64>,
    /// `Σ weight * residual² / information`, where the family's dispersion is estimated.
    pub pearson: f64,
}

/// Which of the response's two ways of clustering the rows of a cluster have in common.
pub type Ways = [bool; 2];
/// A cluster's id in each way, or 0 in one that plays no part.
pub type ClusterKey = [u64; 2];

/// Both lists are sorted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ClusterKeys {
    pub all: Vec<ClusterKey>,
    /// Those whose rows lie in several places.
    pub spanning: Vec<ClusterKey>,
}

/// The vector `u` that each row adds to its unit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    pub theta: Array2<f64>,
    pub kind: Term,
    /// `L`, with a column for each entry of `theta`, flattened. `None` is the identity, which
    /// suits only a [`Term::Score`].
    pub projection: Option<Array2<f64>>,
    /// What each weight is multiplied by, so that its square stays in range.
    pub scale: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Term {
    /// `weight * L (residual ⊗ z)`.
    Score,
    /// `weight * information * (L z)²`, entry by entry, in a fit of one output. In place of their
    /// products, the sums have `Σ u` above `Σ u²`. Observations are then counted as events are:
    /// each that is expected is one unit.
    Variance,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Unit {
    Observation,
    /// An observation whose `u uᵀ` is divided by `(1 - leverage)^power`. The leverage is
    /// `weight * information * |root z|²`, with the scaled weight.
    Leveraged {
        root: Array2<f64>,
        power: i32,
    },
    /// The clusters that are listed as spanning are left open.
    Cluster(Ways, Vec<ClusterKey>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnitSums {
    pub kind: Term,
    /// `Σ u uᵀ` over the units that are complete.
    pub products: Array2<f64>,
    /// The clusters in `products`.
    pub clusters: usize,
    /// The rows of leverage 1, which add nothing.
    pub fitted_exactly: usize,
    /// The sums so far of the clusters that may have more rows elsewhere.
    pub open: BTreeMap<ClusterKey, Array1<f64>>,
}

impl Finding {
    /// Adds what other rows gave. Says whether it was the answer to the same inquiry.
    pub fn merge(&mut self, other: &Self) -> bool {
        match (self, other) {
            (Self::Totals(all), Self::Totals(more)) => all.merge(more),
            (Self::Clusters(all), Self::Clusters(more)) => all.merge(more),
            (Self::Units(all), Self::Units(more)) => all.merge(more),
            (Self::Sums(all), Self::Sums(more)) if all.len() == more.len() => *all += more,
            (Self::Independent(all), Self::Independent(more)) => {
                (all.iter_mut().zip(more)).for_each(|(all, more)| *all |= more);
            }
            _ => return false,
        }
        true
    }
}

impl RowTotals {
    pub fn merge(&mut self, other: &Self) {
        self.weight += other.weight;
        self.observations += other.observations;
        self.fractional_count = self.fractional_count.or(other.fractional_count);
        self.pearson += other.pearson;
    }
}

impl ClusterKeys {
    fn merge(&mut self, other: &Self) {
        let (known, new): (Vec<_>, Vec<_>) =
            (other.all.iter()).partition(|key| self.all.binary_search(key).is_ok());
        self.all.extend(new);
        self.spanning.extend(known.iter().chain(&other.spanning));
        // A stable sort takes two sorted runs in linear time.
        self.all.sort();
        self.spanning.sort();
        self.spanning.dedup();
    }
}

impl UnitSums {
    pub fn zero(kind: Term, size: usize) -> Self {
        let rows = if kind == Term::Score { size } else { 2 };
        Self {
            kind,
            ..Self::of(Array2::zeros((rows, size)))
        }
    }

    pub fn of(products: Array2<f64>) -> Self {
        Self {
            kind: Term::Score,
            products,
            clusters: 0,
            fitted_exactly: 0,
            open: BTreeMap::new(),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.products += &other.products;
        self.clusters += other.clusters;
        self.fitted_exactly += other.fitted_exactly;
        for (key, more) in &other.open {
            let entry = self.open.entry(*key).and_modify(|sum| *sum += more);
            entry.or_insert_with(|| more.clone());
        }
    }

    /// Takes the open clusters to be complete, except those that are `spanning`.
    pub fn close(&mut self, spanning: &[ClusterKey]) {
        let is_complete = |key: &ClusterKey, _: &mut _| spanning.binary_search(key).is_err();
        let complete = Vec::from_iter(self.open.extract_if(.., is_complete));
        let shape = (complete.len(), self.products.ncols());
        self.add(Array2::from_shape_fn(shape, |(unit, j)| complete[unit].1[j]).view());
        self.clusters += complete.len();
    }

    /// Adds units that are complete, one a row.
    pub fn add(&mut self, units: ArrayView2<'_, f64>) {
        if self.kind == Term::Score {
            return add_product(self.products.view_mut(), 1.0, units.t(), units);
        }
        for unit in units.outer_iter() {
            self.products
                .row_mut(0)
                .zip_mut_with(&unit, |sum, u| *sum += u);
            self.products
                .row_mut(1)
                .zip_mut_with(&unit, |sum, u| *sum += u * u);
        }
    }
}
