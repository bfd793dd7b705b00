//! From replicates to a covariance and percentile intervals.

use ndarray::{Array2, ArrayView1, Axis, s};

use crate::data::Frame;
use crate::inference::estimates::{Bootstrap, Inference};
use crate::inference::verdict::{Mark, Verdict};

/// Replicates x parameters: each one's distance from the full fit, in the data's units. It is NaN
/// where a replicate does not determine a parameter.
pub struct Spread {
    changes: Array2<f64>,
    width: usize,
}

impl Spread {
    pub fn new(replicates: usize, (outputs, width): (usize, usize)) -> Self {
        Self {
            changes: Array2::from_elem((replicates, outputs * width), f64::NAN),
            width,
        }
    }

    /// `change` is in the frame, and `touched` marks the columns that are undetermined.
    pub fn set(&mut self, replicate: usize, frame: &Frame, change: &Array2<f64>, touched: &[bool]) {
        let mut own = frame.change_in_own_units(change);
        for j in (0..touched.len()).filter(|&j| touched[j]) {
            own.column_mut(j).fill(f64::NAN);
        }
        self.changes.row_mut(replicate).assign(&own.flatten());
    }

    /// Completes `inference` for the parameters that have `values`. One that most replicates lack
    /// loses its estimate.
    pub fn report(
        &self,
        counts: Bootstrap,
        frame: &Frame,
        values: &mut Array2<Option<f64>>,
        inference: &mut Inference,
        verdicts: &mut Array2<Option<Verdict>>,
    ) {
        let centres = Vec::from_iter(values.iter().copied());
        for (i, (value, verdict)) in values.iter_mut().zip(verdicts).enumerate() {
            let (known, all) = (self.count(i), counts.replicates);
            if let Some(verdict) = verdict
                .as_mut()
                .filter(|_| value.is_some() && 40 * (all - known) > all)
            {
                verdict.marks.push(Mark::FewReplicates);
            }
            value.take_if(|_| 2 * known < all || known < 2);
        }
        inference.root = self.root(frame);
        inference.test(values);
        for (i, estimate) in inference.estimates.iter_mut().enumerate() {
            if let (Some(estimate), Some(value), Some(ends)) =
                (estimate, centres[i], self.percentiles(i))
            {
                estimate.interval = ends.map(|end| value + end);
            }
        }
        let value = |(replicate, i): (usize, usize)| {
            Some(centres[i]? + self.changes[[replicate, i]]).filter(|value| !value.is_nan())
        };
        inference.bootstrap = Some(Bootstrap {
            values: Array2::from_shape_fn(self.changes.dim(), value),
            ..counts
        });
    }

    /// The replicates that determine a parameter.
    fn count(&self, parameter: usize) -> usize {
        known(self.changes.column(parameter)).len()
    }

    /// A root of the covariance, with each variance taken over the replicates that have it.
    ///
    /// An intercept is taken at the centre of the columns that all replicates determine, and then
    /// carried back. Otherwise its gaps would spoil its cancellation with a column far from 0.
    fn root(&self, frame: &Frame) -> Array2<f64> {
        let mut root = self.changes.t().to_owned();
        let most = (0..root.nrows()).map(|i| self.count(i)).max();
        let outputs = root.axis_chunks_iter_mut(Axis(0), self.width);
        for (first, mut output) in (0..).step_by(self.width).zip(outputs) {
            let is_whole = |j: &usize| Some(self.count(first + j)) == most;
            let whole = Vec::from_iter((1..self.width).filter(is_whole));
            let shift = |output: &mut ndarray::ArrayViewMut2<'_, f64>, sign: f64| {
                for &j in &whole {
                    let (mut intercepts, slopes) = output.multi_slice_mut((s![0, ..], s![j, ..]));
                    intercepts.scaled_add(sign * frame.center[j - 1], &slopes);
                }
            };
            shift(&mut output, 1.0);
            for mut changes in output.outer_iter_mut() {
                let known = known(changes.view());
                let mean = known.iter().sum::<f64>() / known.len() as f64;
                let scale = (known.len().max(2) as f64 - 1.0).sqrt();
                changes.mapv_inplace(|x| if x.is_nan() { 0.0 } else { (x - mean) / scale });
            }
            shift(&mut output, -1.0);
        }
        root
    }

    /// The 2.5% and 97.5% points. That of share p lies at p (count + 1) among the sorted values,
    /// which leaves a further value that chance of falling below it.
    fn percentiles(&self, parameter: usize) -> Option<[f64; 2]> {
        let mut sorted = known(self.changes.column(parameter));
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len().checked_sub(1)?;
        Some([0.025, 0.975].map(|share| {
            let place = (share * (last + 2) as f64 - 1.0).clamp(0.0, last as f64);
            let (below, above) = (sorted[place as usize], sorted[place.ceil() as usize]);
            below + place.fract() * (above - below)
        }))
    }
}

fn known(changes: ArrayView1<'_, f64>) -> Vec<f64> {
    changes.iter().copied().filter(|x| !x.is_nan()).collect()
}
