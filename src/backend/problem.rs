//! The rows that a backend sums over, and the ways of choosing some of them.

use serde::{Deserialize, Serialize};

use crate::data::{Features, Frame, Response};
use crate::family::Loss;

/// Rows, their responses and the coordinates to sum in. All of it has been validated.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub features: &'a Features<'a>,
    /// For a family with classes, the target holds class indices.
    pub response: &'a Response<'a>,
    /// Each row's fold, when cross-validating.
    pub folds: Option<&'a [u32]>,
    pub loss: Loss,
    /// The number of classes of a multinomial problem, and otherwise 1.
    pub outputs: usize,
    pub frame: &'a Frame,
}

/// One row's response, in the problem's frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Observation {
    pub y: f64,
    pub weight: f64,
    pub offset: f64,
}

impl Problem<'_> {
    /// The shape of `theta`.
    pub fn shape(&self) -> (usize, usize) {
        (self.outputs, 1 + self.features.columns())
    }

    /// A row's response: all zeros if its weight is 0, or `fold` leaves it out.
    #[inline]
    pub fn observation(&self, row: usize, fold: Fold) -> Observation {
        let weight = self.response.weight(row);
        if weight == 0.0 || !fold.contains(self.folds.map_or(0, |folds| folds[row])) {
            return Observation::default();
        }
        let (mut y, mut offset) = (self.response.target[row], self.response.offset(row));
        if self.loss.is_quadratic() {
            y = (y - offset - self.frame.target_center) / self.frame.target_scale;
            offset = 0.0;
        }
        Observation { y, weight, offset }
    }
}

/// Which folds' rows keep their weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fold {
    All,
    Without(u32),
    Only(u32),
}

impl Fold {
    #[inline]
    pub fn contains(self, fold: u32) -> bool {
        match self {
            Self::All => true,
            Self::Without(other) => fold != other,
            Self::Only(other) => fold == other,
        }
    }
}

/// Evenly spaced runs of rows: one run in `every`.
///
/// Runs read at full memory speed, and even spacing stratifies a file that is sorted by label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    pub every: usize,
}

impl Sample {
    pub const RUN: usize = 64;
    pub const ALL: Self = Self { every: 1 };

    /// At least `wanted` of `rows` rows.
    pub fn of(wanted: usize, rows: usize) -> Self {
        Self {
            every: (rows / wanted.max(1)).max(1),
        }
    }

    #[inline]
    pub fn contains(self, row: usize) -> bool {
        (row / Self::RUN).is_multiple_of(self.every)
    }

    /// The rows from the start of one run to the start of the next.
    #[inline]
    pub fn period(self) -> usize {
        self.every.max(1).saturating_mul(Self::RUN)
    }

    /// The row that comes `index`th in the sample.
    #[inline]
    pub fn row(self, index: usize) -> usize {
        index / Self::RUN * self.period() + index % Self::RUN
    }

    /// How many sampled rows come before `row`.
    pub fn before(self, row: usize) -> usize {
        row / self.period() * Self::RUN + (row % self.period()).min(Self::RUN)
    }
}
