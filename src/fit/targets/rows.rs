//! What a fit of several targets asks of its rows, beyond a backend's sums. All of it merges.

use ndarray::{Array2, s};
use serde::{Deserialize, Serialize};

use super::on_device;
use crate::backend::Precision;
use crate::backend::cpu::{self, TargetSums};
use crate::backend::gpu::DeviceRows;
use crate::data::{Extreme, Frame, Moments};
use crate::fit::{Fit, FitOptions, LocalRows, Stopwatch};
use crate::metrics::Tally;
use crate::progress::Observer;
use crate::{Dataset, Error, Family, Features, Result, Targets};

/// The most predictions that are held at once.
const MOST_PREDICTIONS: usize = 1 << 22;

/// Rows with several targets, in this process or on a cluster.
pub trait TargetRows {
    fn names(&self) -> &[String];

    /// The error names a value that is not finite.
    fn moments(&self) -> Result<TargetMoments>;

    /// [`TargetSums::of`] the features in `frame`, and the targets less their offsets in `scaling`.
    /// A low `precision` allows, but does not demand, that a GPU make them.
    fn sums(
        &self,
        frame: &Frame,
        scaling: &Frame,
        theta: Option<&Array2<f64>>,
        precision: Precision,
    ) -> Result<TargetSums>;

    /// For each target. `theta` gives its predictions from the features in `frame`.
    fn tallies(&self, frame: &Frame, theta: &Array2<f64>) -> Result<Vec<Tally>>;

    /// An ordinary fit of one of the targets.
    fn fit_one(
        &self,
        target: usize,
        options: &FitOptions,
        stopwatch: &mut Stopwatch,
        observer: &mut Observer<'_>,
    ) -> Result<Fit>;

    /// The targets less their offsets, if one process holds them all.
    fn at_hand(&self) -> Option<&Features<'_>> {
        None
    }
}

/// Of the targets less their offsets.
#[derive(Serialize, Deserialize)]
pub struct TargetMoments {
    pub rows: usize,
    pub moments: Moments,
    pub extremes: Vec<Extreme>,
}

impl TargetMoments {
    pub fn merge(&mut self, other: &Self) {
        Extreme::merge(
            (&mut self.extremes, &self.moments),
            (&other.extremes, &other.moments),
            self.rows,
        );
        self.moments.merge(&other.moments);
        self.rows += other.rows;
    }
}

/// Rows in this process, whose shapes have been checked.
pub struct HeldTargets<'d, 't> {
    data: Dataset<'d>,
    pub targets: Targets<'t>,
    less_offsets: Features<'t>,
    /// The features, where a GPU holds them too.
    pub(super) device: Option<&'t DeviceRows<'t>>,
}

impl<'d, 't> HeldTargets<'d, 't> {
    pub fn new(data: Dataset<'d>, targets: Targets<'t>) -> Self {
        Self {
            less_offsets: targets.less_offsets(),
            data,
            targets,
            device: None,
        }
    }

    /// [`TargetRows::sums`] by this device, or else by the CPU.
    pub fn sums_by(
        &self,
        device: Option<&DeviceRows<'_>>,
        (frame, scaling): (&Frame, &Frame),
        theta: Option<&Array2<f64>>,
    ) -> Result<TargetSums> {
        let (features, targets) = ((self.data.features(), frame), (&self.less_offsets, scaling));
        let weights = self.targets.weights.as_deref();
        match device {
            Some(device) => on_device::sums(device, features, targets, weights, theta),
            None => Ok(TargetSums::of(features, targets, weights, theta)),
        }
    }
}

impl TargetRows for HeldTargets<'_, '_> {
    fn names(&self) -> &[String] {
        &self.targets.names
    }

    fn moments(&self) -> Result<TargetMoments> {
        let (weights, rows) = (self.targets.weights.as_deref(), self.less_offsets.rows());
        let moments = cpu::moments(&self.less_offsets, weights);
        if let Some(target) = moments.first_non_finite() {
            let name = self
                .targets
                .response(target)
                .checked(Family::Linear.loss(), rows)?
                .name;
            let fault = format!("{name} holds numbers too large to square; give it larger units");
            return Err(Error::Data(fault));
        }
        Ok(TargetMoments {
            extremes: Extreme::find(&self.less_offsets, weights, &moments),
            moments,
            rows,
        })
    }

    fn sums(
        &self,
        frame: &Frame,
        scaling: &Frame,
        theta: Option<&Array2<f64>>,
        precision: Precision,
    ) -> Result<TargetSums> {
        let device = self.device.filter(|_| precision < Precision::Double);
        self.sums_by(device, (frame, scaling), theta)
    }

    fn tallies(&self, frame: &Frame, theta: &Array2<f64>) -> Result<Vec<Tally>> {
        let features = self.data.features();
        // Fewer at a time would spend longer on reading the features than on the targets.
        let step = (MOST_PREDICTIONS / features.rows().max(1)).max(8);
        let of_some = |first: usize| {
            let some = first..theta.nrows().min(first + step);
            let eta = cpu::predict(
                features,
                frame,
                &theta.slice(s![some.clone(), ..]).to_owned(),
            );
            Tally::of_targets(eta.view(), &Vec::from_iter(self.targets.responses(some)))
        };
        Ok((0..theta.nrows()).step_by(step).flat_map(of_some).collect())
    }

    fn fit_one(
        &self,
        target: usize,
        options: &FitOptions,
        stopwatch: &mut Stopwatch,
        observer: &mut Observer<'_>,
    ) -> Result<Fit> {
        LocalRows::new(
            options,
            self.data.clone(),
            self.targets.response(target),
            stopwatch,
        )?
        .fit(stopwatch, observer)
    }

    fn at_hand(&self) -> Option<&Features<'_>> {
        Some(&self.less_offsets)
    }
}
