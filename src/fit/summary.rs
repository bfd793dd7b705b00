//! What a fit must know of the rows before it starts. Summaries of parts merge.

use std::ops::Range;

use ndarray::{Axis, aview1};
use serde::{Deserialize, Serialize};

use crate::backend::cpu;
use crate::data::{Extreme, Moments, is_mostly_zeros, map_blocks};
use crate::family::Loss;
use crate::{Dataset, Error, Features, Response, Result};

/// Counts and moments of some rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub rows: usize,
    /// The rows of positive weight.
    pub rows_used: usize,
    /// The cells that are stored.
    pub entries: usize,
    pub features: Moments,
    /// One column: the target, less its offset if the family is linear.
    pub target: Moments,
    pub extreme_features: Vec<Extreme>,
    pub extreme_target: Vec<Extreme>,
    /// The weight of each class.
    pub classes: Vec<f64>,
    /// `Σ weight * exp(offset)`, for a loss that takes an exposure.
    pub exposure: f64,
    /// One column: the offsets, unless the target or the exposure has taken them up.
    pub offsets: Moments,
    /// Whether the rows have fixed effects.
    pub has_groups: bool,
}

impl Summary {
    /// `response` has been checked. The error names a feature that is not finite.
    pub fn of(data: &Dataset<'_>, response: &Response<'_>, loss: Loss) -> Result<Self> {
        let features = data.moments(response.weights.as_deref());
        check_finite(&features, data, response)?;
        let summary = Self::of_response(response, loss, features.mean.len());
        Ok(Self {
            extreme_features: Extreme::find(
                data.features(),
                response.weights.as_deref(),
                &features,
            ),
            entries: data.features().entries(),
            features,
            has_groups: !data.features().groups().is_empty(),
            ..summary
        })
    }

    /// All that needs no read of the features. Of their moments it has only the weight.
    pub fn of_response(response: &Response<'_>, loss: Loss, columns: usize) -> Self {
        let weights = response.weights.as_deref();
        let mut summary = Self::count(response, loss, 0..0);
        for block in map_blocks(response.target.len(), |rows| {
            Self::count(response, loss, rows)
        }) {
            summary.merge(&block);
        }
        summary.entries = summary.rows.saturating_mul(columns);
        summary.features = Moments {
            weight: summary.features.weight,
            ..Moments::empty(columns)
        };
        let is_summarised =
            loss.is_binary() || !loss.is_quadratic() && !loss.facts().takes_exposure;
        if let Some(offsets) = response.offsets.as_deref().filter(|_| is_summarised) {
            summary.offsets = cpu::moments(&aview1(offsets).insert_axis(Axis(1)).into(), weights);
        }
        if !loss.has_classes() {
            let mut target = ndarray::CowArray::from(aview1(&response.target));
            if let Some(offsets) = response.offsets.as_deref().filter(|_| loss.is_quadratic()) {
                target -= &aview1(offsets);
            }
            let target = Features::from(target.insert_axis(Axis(1)));
            summary.target = cpu::moments(&target, weights);
            summary.extreme_target = Extreme::find(&target, weights, &summary.target);
        }
        summary
    }

    fn count(response: &Response<'_>, loss: Loss, rows: Range<usize>) -> Self {
        let mut summary = Self {
            rows: rows.len(),
            rows_used: rows.len(),
            entries: 0,
            features: Moments::empty(0),
            target: Moments::empty(1),
            extreme_features: Vec::new(),
            extreme_target: Vec::new(),
            classes: vec![0.0; response.classes.as_ref().map_or(0, Vec::len)],
            exposure: 0.0,
            offsets: Moments::empty(1),
            has_groups: false,
        };
        summary.features.weight = rows.len() as f64;
        if let Some(weights) = &response.weights {
            summary.rows_used = weights[rows.clone()].iter().filter(|&&w| w > 0.0).count();
            summary.features.weight = aview1(&weights[rows.clone()]).sum();
        }
        let used = rows.clone().filter(|&row| response.weight(row) > 0.0);
        match &mut summary.classes[..] {
            [zeros, ones] if response.weights.is_none() => {
                *ones = aview1(&response.target[rows.clone()]).sum();
                *zeros = rows.len() as f64 - *ones;
            }
            [zeros, ones] => used.for_each(|row| {
                *ones += response.weight(row) * response.target[row];
                *zeros += response.weight(row) * (1.0 - response.target[row]);
            }),
            [] if loss.facts().takes_exposure => {
                let exposure = |row| response.weight(row) * response.offset(row).exp();
                summary.exposure = used.map(exposure).sum();
            }
            [] => {}
            classes => {
                used.for_each(|row| classes[response.target[row] as usize] += response.weight(row))
            }
        }
        summary
    }

    /// The cells that a row stores on average, if the rows are sparse.
    pub fn row_entries(&self) -> Option<f64> {
        is_mostly_zeros((self.rows, self.features.mean.len()), self.entries)
            .then(|| self.entries as f64 / self.rows as f64)
    }

    /// The features whose spread is the work of a few far cells.
    pub fn dominated(&self) -> impl Iterator<Item = &Extreme> {
        (self.extreme_features.iter()).filter(|found| found.dominates(&self.features))
    }

    pub fn merge(&mut self, other: &Self) {
        Extreme::merge(
            (&mut self.extreme_features, &self.features),
            (&other.extreme_features, &other.features),
            self.rows,
        );
        Extreme::merge(
            (&mut self.extreme_target, &self.target),
            (&other.extreme_target, &other.target),
            self.rows,
        );
        self.rows += other.rows;
        self.entries = self.entries.saturating_add(other.entries);
        self.rows_used += other.rows_used;
        self.has_groups |= other.has_groups;
        self.features.merge(&other.features);
        self.target.merge(&other.target);
        self.classes
            .iter_mut()
            .zip(&other.classes)
            .for_each(|(a, b)| *a += b);
        self.exposure += other.exposure;
        self.offsets.merge(&other.offsets);
    }
}

/// The refusal of whatever would take the features and pass over their groups.
pub fn no_splits() -> Error {
    Error::Options(
        "fixed effects work only in a single fit of one target to all the rows: not with a \
         holdout, cross-validation or several targets; fit the groups as factors instead"
            .into(),
    )
}

/// Names a feature that `moments` show is not finite.
pub fn check_finite(moments: &Moments, data: &Dataset<'_>, response: &Response<'_>) -> Result<()> {
    let Some(column) = moments.first_non_finite() else {
        return Ok(());
    };
    let name = &data.names()[column];
    let mut found = None;
    data.features()
        .each_row(0..data.features().rows(), |row, entries| {
            let is_fault = |entry: &&(usize, f64)| entry.0 == column && !entry.1.is_finite();
            if found.is_none() && response.weight(row) > 0.0 {
                found = entries.iter().find(is_fault).map(|entry| (row, entry.1));
            }
        });
    Err(Error::Data(match found {
        Some((row, value)) => format!(
            "column {name} is {value} in row {}: features must be finite numbers",
            row + 1
        ),
        None => {
            format!("column {name} holds numbers too large to square; give it larger units")
        }
    }))
}
