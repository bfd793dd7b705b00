//! What a fit knows about each row besides its features.

use std::borrow::Cow;

use super::units::{Clusters, WeightKind};

/// The target of a fit, with optional weights and offsets.
///
/// These belong to a fit and not to the stored rows, so one [`Dataset`](crate::Dataset) serves
/// many responses. A slice or a vector of `f64` converts with `into()`.
#[derive(Clone, Debug)]
pub struct Response<'a> {
    pub(crate) name: String,
    pub(crate) target: Cow<'a, [f64]>,
    /// Where present, `target` holds indices into this list.
    pub(crate) classes: Option<Vec<String>>,
    pub(crate) weights: Option<Cow<'a, [f64]>>,
    pub(crate) offsets: Option<Cow<'a, [f64]>>,
    /// How often each row occurs, where the weights also say how much it matters.
    pub(crate) repeats: Option<Cow<'a, [f64]>>,
    /// Once there are classes too, the target is a share of these, and the weights include them.
    pub(crate) trials: Option<Cow<'a, [f64]>>,
    pub(crate) weight_kind: WeightKind,
    pub(crate) clusters: Vec<Clusters<'a>>,
}

impl<'a> Response<'a> {
    /// A numeric target. For a family with classes, its distinct values are the classes, in
    /// rising order, and a logistic fit models the larger of the two. More than two values, all
    /// from 0 to 1, are shares to a logistic fit, and their weights are the trials behind them.
    pub fn new(target: impl Into<Cow<'a, [f64]>>) -> Self {
        Self {
            name: "y".into(),
            target: target.into(),
            classes: None,
            weights: None,
            offsets: None,
            repeats: None,
            trials: None,
            weight_kind: WeightKind::Frequency,
            clusters: Vec::new(),
        }
    }

    /// Names the target, for messages and for the model file.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Declares that the target holds indices into `labels`. A logistic fit models the last.
    pub fn with_classes(mut self, labels: impl IntoIterator<Item: Into<String>>) -> Self {
        self.classes = Some(labels.into_iter().map(Into::into).collect());
        self
    }

    /// Frequency weights: 2 equals a repeated row. A row of weight 0 is dropped, and its
    /// features, target and offset may hold anything, NaN included.
    pub fn with_weights(mut self, weights: impl Into<Cow<'a, [f64]>>) -> Self {
        self.weights = Some(weights.into());
        self
    }

    /// What the weights mean, if they are not frequencies.
    pub fn with_weight_kind(mut self, kind: WeightKind) -> Self {
        self.weight_kind = kind;
        self
    }

    /// Rows that share an id may depend on one another: see
    /// [`Covariance::Cluster`](crate::Covariance::Cluster). A second call adds a second way.
    pub fn with_clusters(
        mut self,
        name: impl Into<String>,
        ids: impl Into<Cow<'a, [u64]>>,
    ) -> Self {
        let (name, ids) = (name.into(), ids.into());
        self.clusters.push(Clusters { name, ids });
        self
    }

    /// A term added to each row's linear predictor. For a Poisson exposure, pass its logarithm.
    pub fn with_offsets(mut self, offsets: impl Into<Cow<'a, [f64]>>) -> Self {
        self.offsets = Some(offsets.into());
        self
    }

    /// The counts that splits divide, where the weights are those times a class's importance.
    #[doc(hidden)]
    pub fn with_repeats(mut self, repeats: impl Into<Cow<'a, [f64]>>) -> Self {
        self.repeats = Some(repeats.into());
        self
    }

    pub(crate) fn into_owned(self) -> Response<'static> {
        let own = |column: Cow<'_, [f64]>| Cow::Owned(column.into_owned());
        Response {
            name: self.name,
            target: own(self.target),
            classes: self.classes,
            weights: self.weights.map(own),
            offsets: self.offsets.map(own),
            repeats: self.repeats.map(own),
            trials: self.trials.map(own),
            weight_kind: self.weight_kind,
            clusters: Vec::from_iter(
                (self.clusters.iter()).map(|way| way.with_ids(way.ids.to_vec())),
            ),
        }
    }

    /// The target, as it was given.
    pub fn target(&self) -> &[f64] {
        &self.target
    }

    /// The weight of a row: 1 where none were given.
    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The observations that a row stands for.
    #[inline]
    pub(crate) fn count(&self, row: usize) -> f64 {
        match (self.weight_kind, &self.trials) {
            (WeightKind::Frequency, None) => self.weight(row),
            (WeightKind::Frequency, Some(all)) if all[row] > 0.0 => self.weight(row) / all[row],
            _ => f64::from(self.weight(row) > 0.0),
        }
    }

    /// The class of a row, once the response is checked: 0 where there are no classes.
    pub(crate) fn class(&self, row: usize) -> usize {
        self.classes
            .as_ref()
            .map_or(0, |_| self.target[row] as usize)
    }

    /// The offset of a row: 0 where none were given.
    #[inline]
    pub fn offset(&self, row: usize) -> f64 {
        self.offsets.as_ref().map_or(0.0, |offsets| offsets[row])
    }
}

impl<'a> From<&'a [f64]> for Response<'a> {
    fn from(target: &'a [f64]) -> Self {
        Self::new(target)
    }
}

impl<'a> From<&'a Vec<f64>> for Response<'a> {
    fn from(target: &'a Vec<f64>) -> Self {
        Self::new(target)
    }
}

impl From<Vec<f64>> for Response<'_> {
    fn from(target: Vec<f64>) -> Self {
        Self::new(target)
    }
}

impl<'a, T: Copy + Into<f64>> From<ndarray::ArrayView1<'a, T>> for Response<'a> {
    fn from(target: ndarray::ArrayView1<'a, T>) -> Self {
        Self::new(target.iter().map(|&y| y.into()).collect::<Vec<_>>())
    }
}

impl<'a> From<&'a Response<'_>> for Response<'a> {
    fn from(other: &'a Response<'_>) -> Self {
        Self {
            name: other.name.clone(),
            target: Cow::Borrowed(&other.target),
            classes: other.classes.clone(),
            weights: other.weights.as_deref().map(Cow::Borrowed),
            offsets: other.offsets.as_deref().map(Cow::Borrowed),
            repeats: other.repeats.as_deref().map(Cow::Borrowed),
            trials: other.trials.as_deref().map(Cow::Borrowed),
            weight_kind: other.weight_kind,
            clusters: other.clusters.iter().map(Clusters::borrowed).collect(),
        }
    }
}
