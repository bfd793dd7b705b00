//! Linear predictors of sparse rows.

use super::rounds::{Part, Sums};
use crate::Result;
use crate::backend::Sample;
use crate::backend::gpu::device::workspace::{Area, Workspace};
use crate::backend::gpu::kernels::job::Vec4;
use crate::backend::gpu::rows::layout::chunks::SparseChunks;
use crate::backend::gpu::rows::stored::DeviceRows;

impl SparseChunks {
    /// Shows `reader` the first row of each part, and its predictions an output after another.
    pub fn each_part(
        &self,
        (rows, workspace): (&DeviceRows<'_>, &mut Workspace),
        (records, outputs): (Vec<Vec4>, usize),
        reader: &mut dyn FnMut(usize, &[f32]),
    ) -> Result<()> {
        let mut sums = Sums::start((rows, self), workspace, records, (0, 0))?;
        for chunk in &self.all {
            let group = &chunk.bring(workspace, None, |row| row)?;
            let (whole, most) = (chunk.span(Sample::ALL), sums.most_rows());
            for span in whole.into_iter().flat_map(|whole| whole.parts(most)) {
                sums.predict(workspace, Part { chunk, group, span })?;
                let (first, values) = (span.first as usize, span.count as usize * outputs);
                workspace.read(Area::Eta, 0..values.div_ceil(4) as u64, |planes| {
                    reader(chunk.rows.start + first, &planes.as_flattened()[..values]);
                })?;
            }
        }
        sums.finish(workspace, 0, |_| ())
    }
}
