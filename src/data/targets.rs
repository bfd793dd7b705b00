//! Several numeric targets of the same rows.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use ndarray::{Array2, Axis, aview1};

use super::{Clusters, Features, Frame, Response, WeightKind};
use crate::base::wording::quote;
use crate::{Error, Result};

/// The targets of a linear fit that has several: rows x targets, with optional weights and offsets
/// that all of them share. An array or a view converts with `into()`, and is not copied.
#[derive(Clone, Debug)]
pub struct Targets<'a> {
    pub(crate) values: Features<'a>,
    pub(crate) names: Vec<String>,
    pub(crate) weights: Option<Cow<'a, [f64]>>,
    pub(crate) offsets: Option<Cow<'a, [f64]>>,
    pub(crate) weight_kind: WeightKind,
    pub(crate) clusters: Vec<Clusters<'a>>,
}

impl<'a> Targets<'a> {
    /// A column for each target. They are named `y1`, `y2`, ...
    pub fn new(values: impl Into<Features<'a>>) -> Self {
        let values = values.into();
        Self {
            names: (1..=values.columns()).map(|k| format!("y{k}")).collect(),
            values,
            weights: None,
            offsets: None,
            weight_kind: WeightKind::Frequency,
            clusters: Vec::new(),
        }
    }

    /// Names the targets, for messages and for the model file.
    pub fn named(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.names = names.into_iter().map(Into::into).collect();
        self
    }

    /// As [`Response::with_weights`].
    pub fn with_weights(mut self, weights: impl Into<Cow<'a, [f64]>>) -> Self {
        self.weights = Some(weights.into());
        self
    }

    /// As [`Response::with_weight_kind`].
    pub fn with_weight_kind(mut self, kind: WeightKind) -> Self {
        self.weight_kind = kind;
        self
    }

    /// As [`Response::with_clusters`].
    pub fn with_clusters(
        mut self,
        name: impl Into<String>,
        ids: impl Into<Cow<'a, [u64]>>,
    ) -> Self {
        let (name, ids) = (name.into(), ids.into());
        self.clusters.push(Clusters { name, ids });
        self
    }

    /// A term that is added to every prediction of a row.
    pub fn with_offsets(mut self, offsets: impl Into<Cow<'a, [f64]>>) -> Self {
        self.offsets = Some(offsets.into());
        self
    }

    /// The names of the targets.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Checks the names, and the lengths of the columns.
    pub(crate) fn check_shape(&self, rows: usize) -> Result<()> {
        let (count, mut seen) = (self.values.columns(), HashSet::new());
        let lengths = [
            ("targets", Some(self.values.rows())),
            ("weights", self.weights.as_deref().map(<[f64]>::len)),
            ("offsets", self.offsets.as_deref().map(<[f64]>::len)),
        ];
        let wrong = |(what, length): (&'static str, Option<usize>)| {
            Some((what, length.filter(|&length| length != rows)?))
        };
        let fault = if count == 0 {
            "there are no targets to fit".into()
        } else if self.names.len() != count {
            format!("there are {} names for {count} targets", self.names.len())
        } else if let Some(name) = self.names.iter().find(|name| !seen.insert(*name)) {
            format!("two targets are both called {}", quote(name))
        } else if let Some((what, length)) = lengths.into_iter().find_map(wrong) {
            format!("the features have {rows} rows, but the {what} have {length}")
        } else {
            return Ok(());
        };
        Err(Error::Data(fault))
    }

    /// Each of these targets by itself.
    pub(crate) fn responses(&self, targets: Range<usize>) -> impl Iterator<Item = Response<'_>> {
        let (rows, columns) = (0..self.values.rows(), targets.start + 1..targets.end + 1);
        let own_units = &Frame::identity(self.names.len());
        let values =
            (self.values).gather_in(own_units, &Vec::from_iter(rows), &Vec::from_iter(columns));
        targets
            .enumerate()
            .map(move |(place, target)| self.response_of(target, values.column(place).to_vec()))
    }

    pub(crate) fn response(&self, target: usize) -> Response<'_> {
        (self.responses(target..target + 1).next())
            .unwrap_or_else(|| self.response_of(target, Vec::new()))
    }

    fn response_of(&self, target: usize, values: Vec<f64>) -> Response<'_> {
        Response {
            weights: self.weights.as_deref().map(Cow::Borrowed),
            offsets: self.offsets.as_deref().map(Cow::Borrowed),
            weight_kind: self.weight_kind,
            clusters: self.clusters.iter().map(Clusters::borrowed).collect(),
            ..Response::new(values).named(&self.names[target])
        }
    }

    /// What the features have to explain. Only offsets make this a copy.
    pub(crate) fn less_offsets(&self) -> Features<'a> {
        match self.offsets.as_deref() {
            Some(offsets) => {
                let net: Array2<f64> =
                    self.values.to_dense() - aview1(offsets).insert_axis(Axis(1));
                net.into()
            }
            None => self.values.clone(),
        }
    }
}

impl<'a, F: Into<Features<'a>>> From<F> for Targets<'a> {
    fn from(values: F) -> Self {
        Self::new(values)
    }
}

impl<'a> From<&Targets<'a>> for Targets<'a> {
    fn from(targets: &Targets<'a>) -> Self {
        targets.clone()
    }
}
