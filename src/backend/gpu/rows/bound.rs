//! Rows on a device together with a response.

use std::sync::OnceLock;

use super::conversion::Conversion;
use super::pack::ResponsePacker;
use super::stored::{Bindings, DeviceRows, Piece};
use crate::Result;
use crate::backend::gpu::device::memory::{Buffer, STORAGE};
use crate::backend::gpu::device::workspace::Workspace;
use crate::backend::gpu::fork::{self, Held};
use crate::backend::gpu::kernels::job::{Job, Law};
use crate::backend::gpu::kernels::kernel::RowLoss;
use crate::backend::{Problem, Resamples, Sample};
use crate::base::sync::lock;
use crate::family::Loss;

pub struct Bound<'p> {
    pub rows: &'p DeviceRows<'p>,
    pub response: ResponsePacker<'p>,
    pub conversion: Conversion,
    pub loss: RowLoss,
    /// Whether products on tensor cores matched their twins on these rows.
    pub has_sound_half_products: OnceLock<bool>,
    /// For each chunk: its features and response.
    pub groups: Held<Vec<wgpu::BindGroup>>,
    responses: Held<Vec<Buffer>>,
}

impl<'p> Bound<'p> {
    pub fn new(rows: &'p DeviceRows<'p>, problem: Problem<'p>) -> Result<Self> {
        // Before any work on threads, which a forked process may lack.
        fork::check()?;
        let response = ResponsePacker::new(problem);
        let (groups, responses) = rows.working(&problem.features.meter, |workspace| {
            let mut spare = std::mem::take(&mut *lock(&rows.spare_responses.0)).into_iter();
            let with_response = rows.resident().map(|(own, features)| {
                let bytes = own.len() as u64 * u64::from(response.fields.stride) * 4;
                let buffer = match spare.next().filter(|spare| spare.size() >= bytes) {
                    Some(spare) => spare,
                    None => Buffer::new(&workspace.context, bytes, STORAGE)?,
                };
                response.upload_range(workspace, &buffer, own.clone())?;
                let group = workspace.context.rows_group(features, &buffer);
                Ok((group, buffer))
            });
            with_response.collect::<Result<(Vec<_>, Vec<_>)>>()
        })?;
        Ok(Self {
            rows,
            conversion: Conversion {
                has_shares: matches!(problem.resamples, Resamples::Shares(_)),
                ..rows.conversion(problem.frame)
            },
            loss: RowLoss {
                family: problem.loss.form(),
                outputs: problem.outputs as u32,
                target_only: response.fields.stride == 1,
            },
            response,
            has_sound_half_products: OnceLock::new(),
            groups: Held(groups),
            responses: Held(responses),
        })
    }

    /// Under a loss of the same form, on the response that this one has uploaded.
    pub fn with_loss(&self, loss: Loss) -> Bound<'_> {
        let mut response = self.response;
        response.problem.loss = loss;
        Bound {
            rows: self.rows,
            response,
            conversion: Conversion {
                has_shares: self.conversion.has_shares,
                ..self.rows.conversion(response.problem.frame)
            },
            loss: self.loss,
            has_sound_half_products: self.has_sound_half_products.clone(),
            groups: Held(self.groups.0.clone()),
            responses: Held::default(),
        }
    }

    pub fn working<T>(&self, work: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<T> {
        (self.rows).working(&self.response.problem.features.meter, work)
    }

    pub fn vectors(&self) -> u32 {
        self.rows.packer.vectors
    }

    pub fn row_count(&self) -> usize {
        self.rows.packer.features.rows()
    }

    /// What every job on these rows has in common.
    pub fn job(&self) -> Job {
        Job {
            fields: self.response.fields,
            law: Law::of(self.response.problem.loss),
            vectors: self.vectors(),
            ..Job::default()
        }
    }

    pub fn sweep(
        &self,
        workspace: &mut Workspace,
        sample: Sample,
        visit: impl FnMut(&mut Workspace, Piece<'_>) -> Result<()>,
    ) -> Result<()> {
        let bindings = Bindings {
            groups: &self.groups.0,
            response: Some(&self.response),
        };
        self.rows.sweep(workspace, bindings, sample, visit)
    }
}

impl Drop for Bound<'_> {
    fn drop(&mut self) {
        if fork::is_owner() {
            *lock(&self.rows.spare_responses.0) = std::mem::take(&mut self.responses.0);
        }
    }
}
