//! The rows that a backend sums over, and the ways of choosing some of them.

use serde::{Deserialize, Serialize};

use super::draws::Draws;
use crate::data::{Features, Frame, Response};
use crate::family::Loss;

/// Rows, their responses and the coordinates to sum in. All of it has been validated.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub features: &'a Features<'a>,
    /// For a family with classes, the target holds class indices.
    pub response: &'a Response<'a>,
    /// Further targets, which share the response's weights, offsets and frame.
    pub targets: &'a [Vec<f64>],
    pub resamples: Resamples<'a>,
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

    /// A row's response as `view` sees it: all zeros if it has no weight there.
    #[inline(always)]
    pub fn observation(&self, row: usize, view: View) -> Observation {
        let weight = self.response.weight(row) * self.resamples.share(row, view.weights);
        if weight == 0.0 {
            return Observation::default();
        }
        let target = view
            .target
            .map_or(&*self.response.target, |index| &self.targets[index]);
        let (mut y, mut offset) = (target[row], self.response.offset(row));
        if self.loss.is_quadratic() {
            y = (y - offset - self.frame.target_center) / self.frame.target_scale;
            offset = 0.0;
        } else if self.frame.target_unit != 1.0 {
            (y, offset) = (y / self.frame.target_unit, offset / self.frame.target_scale);
        }
        Observation { y, weight, offset }
    }
}

/// A query's own target and weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    /// One of [`Problem::targets`], in place of the response's.
    pub target: Option<usize>,
    pub weights: Weights,
}

/// How much of the response's weights a query sums with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Weights {
    All,
    /// What one of the [`Resamples`] keeps.
    Kept(u32),
    /// The rest.
    LeftOut(u32),
    /// What the bootstrap replicate with this salt draws, under [`Resamples::Drawn`].
    Drawn(u32),
}

/// Numbered ways of keeping a share of each row's weight.
#[derive(Clone, Copy)]
pub enum Resamples<'a> {
    None,
    /// For each row, the one resample that leaves it out.
    Folds(&'a [u32]),
    /// For each resample, the share of each row.
    Shares(&'a [Vec<f64>]),
    /// Any number of bootstrap replicates, of which nothing is stored.
    Drawn(Draws<'a>),
}

impl View {
    /// The response as it is.
    pub const ALL: Self = Self::weighted(Weights::All);

    pub const fn kept(resample: u32) -> Self {
        Self::weighted(Weights::Kept(resample))
    }

    pub const fn left_out(resample: u32) -> Self {
        Self::weighted(Weights::LeftOut(resample))
    }

    pub const fn drawn(salt: u32) -> Self {
        Self::weighted(Weights::Drawn(salt))
    }

    const fn weighted(weights: Weights) -> Self {
        Self {
            target: None,
            weights,
        }
    }
}

impl Resamples<'_> {
    #[inline]
    pub fn share(self, row: usize, weights: Weights) -> f64 {
        let kept = |resample: u32| match self {
            Self::None | Self::Drawn(_) => f64::from(resample != 0),
            Self::Folds(folds) => f64::from(resample != folds[row]),
            Self::Shares(shares) => shares[resample as usize][row],
        };
        match weights {
            Weights::All => 1.0,
            Weights::Kept(resample) => kept(resample),
            Weights::LeftOut(resample) => 1.0 - kept(resample),
            Weights::Drawn(salt) => match self {
                Self::Drawn(draws) => draws.share(row, salt),
                _ => 0.0,
            },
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
