//! Rows on a device together with a response: the GPU's [`Backend`].

use ndarray::Array2;

use super::DeviceRows;
use super::conversion::Conversion;
use super::fork::Held;
use super::job::Job;
use super::kernel::RowLoss;
use super::memory::{Buffer, STORAGE};
use super::pack::ResponsePacker;
use super::rows::{Bindings, Piece};
use super::workspace::Workspace;
use crate::Result;
use crate::backend::{
    Backend, Descent, Gram, GramSums, LossSums, Precision, Problem, Query, Sample,
};

pub struct Bound<'p> {
    pub rows: &'p DeviceRows<'p>,
    pub response: ResponsePacker<'p>,
    pub conversion: Conversion,
    pub loss: RowLoss,
    /// For each chunk: its features and response.
    pub groups: Held<Vec<wgpu::BindGroup>>,
    _responses: Held<Vec<Buffer>>,
}

impl<'p> Bound<'p> {
    pub fn new(rows: &'p DeviceRows<'p>, problem: Problem<'p>) -> Result<Self> {
        // Before any work on threads, which a forked process may lack.
        super::fork::check()?;
        let response = ResponsePacker::new(problem);
        let (groups, responses) = rows.working(|workspace| {
            let with_response = rows.chunks.0.iter().map(|chunk| {
                let count = chunk.rows.len();
                let bytes = count as u64 * u64::from(response.fields.stride) * 4;
                let buffer = Buffer::new(&workspace.context, bytes, STORAGE)?;
                response.upload(workspace, &buffer, count, |i| Some(chunk.rows.start + i))?;
                let group = workspace.context.rows_group(&chunk.features, &buffer);
                Ok((group, buffer))
            });
            with_response.collect::<Result<(Vec<_>, Vec<_>)>>()
        })?;
        Ok(Self {
            rows,
            conversion: rows.conversion(problem.frame),
            loss: RowLoss {
                family: problem.family,
                outputs: problem.outputs as u32,
                target_only: response.fields.stride == 1,
            },
            response,
            groups: Held(groups),
            _responses: Held(responses),
        })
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

impl Backend for Bound<'_> {
    fn precision(&self) -> Precision {
        Precision::Single
    }

    fn losses(&self, queries: &[Query], sample: Sample) -> Result<Vec<LossSums>> {
        (self.rows).working(|workspace| super::pass::losses(self, workspace, queries, sample))
    }

    fn gram(&self, kind: Gram, query: &Query, sample: Sample, _: Precision) -> Result<GramSums> {
        (self.rows).working(|workspace| super::gram::gram(self, workspace, kind, query, sample))
    }

    fn descend(&self, theta: &mut Array2<f64>, run: &Descent<'_>) -> Result<Vec<f64>> {
        (self.rows).working(|workspace| super::descent::descend(self, workspace, theta, run))
    }
}
