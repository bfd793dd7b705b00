//! The sums of several targets from a GPU, to which each target is a query.

use ndarray::{Array1, Array2};

use crate::backend::cpu::TargetSums;
use crate::backend::gpu::DeviceRows;
use crate::backend::{Problem, Query, Resamples, Sample, View};
use crate::data::Frame;
use crate::{Family, Features, Response, Result};

/// The targets that the host lays out and uploads at a time.
const AT_ONCE: usize = 64;

/// [`TargetSums::of`], in float32. `device` holds the features.
pub fn sums(
    device: &DeviceRows<'_>,
    (features, frame): (&Features<'_>, &Frame),
    (targets, scaling): (&Features<'_>, &Frame),
    weights: Option<&[f64]>,
    theta: Option<&Array2<f64>>,
) -> Result<TargetSums> {
    let (count, width) = (targets.columns(), 1 + features.columns());
    let mut all = TargetSums {
        weight: 0.0,
        losses: Array1::zeros(count),
        gradients: Array2::zeros((count, width)),
    };
    let frame = &Frame {
        target_center: 0.0,
        target_scale: 1.0,
        ..frame.clone()
    };
    let rows = Vec::from_iter(0..features.rows());
    for some in Vec::from_iter(1..=count).chunks(AT_ONCE) {
        let scaled = targets.gather_in(scaling, &rows, some);
        let scaled = Vec::from_iter(scaled.columns().into_iter().map(|own| own.to_vec()));
        let mut response = Response::from(&scaled[0]);
        response.weights = weights.map(Into::into);
        let backend = device.bind(Problem {
            features,
            response: &response,
            targets: &scaled,
            resamples: Resamples::None,
            loss: Family::Linear.loss(),
            outputs: 1,
            frame,
        })?;
        let first = some[0] - 1;
        let query = |index: usize| Query {
            theta: Array2::from_shape_fn((1, width), |(_, j)| {
                theta.map_or(0.0, |theta| theta[[first + index, j]])
            }),
            view: View {
                target: Some(index),
                ..View::ALL
            },
        };
        let queries = Vec::from_iter((0..some.len()).map(query));
        for (target, sums) in (first..).zip(backend.losses(&queries, Sample::ALL)?) {
            (all.weight, all.losses[target]) = (sums.weight, sums.loss);
            all.gradients.row_mut(target).assign(&sums.gradient.row(0));
        }
    }
    Ok(all)
}
