//! The kernels that a fit will need, so that they can compile while its rows upload.

use super::generate::MAX_VECTORS;
use super::{pass, sparse};
use crate::backend::gpu::device::handle::Gpu;
use crate::backend::gpu::kernels::gram_shape::GramShape;
use crate::backend::gpu::kernels::job::Fields;
use crate::backend::gpu::kernels::kernel::{Kernel, RowLoss};
use crate::backend::gpu::kernels::shape::{Fused, Predict};
use crate::backend::gpu::kernels::stages::{Goal, Stages};
use crate::family::Loss;
use crate::{Features, Response};

/// What will be asked of a device.
#[derive(Clone, Debug)]
pub struct Forecast<'f> {
    pub family: Loss,
    pub outputs: usize,
    pub response: &'f Response<'f>,
    pub has_folds: bool,
    /// The most queries in a pass.
    pub queries: usize,
    pub hessians: bool,
    /// Of the Hessian with a vector.
    pub products: bool,
    pub design_grams: bool,
    pub descent: bool,
    /// The rows in a step of `sgd`.
    pub batch_size: Option<usize>,
    pub predictions: bool,
}

impl<'f> Forecast<'f> {
    /// Nothing but passes of one query.
    pub fn of(family: Loss, outputs: usize, response: &'f Response<'f>) -> Self {
        Self {
            family,
            outputs,
            response,
            has_folds: false,
            queries: 1,
            hessians: false,
            products: false,
            design_grams: false,
            descent: false,
            batch_size: None,
            predictions: false,
        }
    }

    fn uses_curvature(&self) -> bool {
        self.hessians || self.products || self.design_grams
    }
}

impl Gpu {
    /// Runs `upload` while other threads compile what is forecast for these rows.
    pub fn preparing<T>(
        &self,
        features: &Features<'_>,
        forecast: &Forecast<'_>,
        upload: impl FnOnce() -> T,
    ) -> T {
        let kernels = self.kernels(features, forecast);
        self.context
            .pipelines
            .compiling(&kernels, &features.meter, upload)
    }

    fn kernels(&self, features: &Features<'_>, forecast: &Forecast<'_>) -> Vec<Kernel> {
        let (device, vectors) = (
            &self.capacity(),
            features.columns().div_ceil(4).max(1) as u32,
        );
        let outputs = forecast.outputs as u32;
        let fields = Fields::of(
            forecast.response,
            forecast.family,
            forecast.has_folds.into(),
        );
        let loss = RowLoss {
            family: forecast.family.form(),
            outputs,
            target_only: fields.stride == 1,
        };
        if features.parts().is_some() {
            return sparse::calls::kernels(
                loss,
                forecast.queries as u32,
                forecast.uses_curvature(),
                device,
            );
        }
        let mut all = vec![Kernel::Reduce];
        for queries in 1..=forecast.queries as u32 {
            all.extend(pass::kernels(vectors, loss, queries, device));
        }
        if forecast.hessians {
            let tensor = GramShape::tensor(vectors, loss, features.rows(), device);
            let shapes = tensor
                .into_iter()
                .chain([GramShape::new(vectors, loss, device)]);
            all.extend(shapes.flat_map(|shape| shape.kernels()));
        }
        for goal in [Goal::Product, Goal::HalfProduct] {
            let stages = forecast
                .products
                .then(|| Stages::new(vectors, loss, 1, goal, device));
            all.extend(stages.iter().flat_map(Stages::kernels));
        }
        if forecast.design_grams {
            all.extend(GramShape::new(vectors, loss.of_design(), device).kernels());
        }
        if let Some(size) = forecast.batch_size {
            let fused = Fused::new(vectors, outputs, 1, device);
            let small = fused.and_then(|shape| shape.for_small_batches(size));
            all.extend(small.map(|shape| Kernel::SmallBatches(loss, shape)));
            all.push(Kernel::Gather);
        }
        all.extend(forecast.descent.then_some(Kernel::Step { outputs }));
        let predict = Kernel::Predict(Predict::new(vectors, outputs, device));
        all.extend(forecast.predictions.then_some(predict));
        let is_generated = features.generator().is_some() && vectors <= MAX_VECTORS;
        all.extend(is_generated.then_some(Kernel::Generate));
        all
    }
}
