//! The tuned CPU backend: threads, SIMD and float64 sums.
//!
//! `schedule` shares the rows among threads, and `reader` brings them into the cache, centred and
//! scaled. Every summary is then made of a few kernels over tiles, each of which picks its
//! instruction set at run time.

mod bandwidth;
mod bends;
mod descend;
mod exact;

mod fused;
mod gram;
mod held;
mod householder;
mod inquiry;
mod lookahead;
mod moments;
mod narrow;
mod products;
mod reader;
mod record;
mod responses;
mod schedule;
mod sparse;
mod squares;
mod stored;
mod subset;
mod syrk;
mod targets;
mod tile;
mod wide;

use std::sync::Mutex;

use fearless_simd::Level;
use ndarray::Array2;
use rayon::prelude::*;

pub use bandwidth::read_bandwidth;
pub use held::HeldRows;
pub use moments::{MomentSums, moments, sample_moments};
pub use record::Record;
pub use targets::TargetSums;

use super::{
    Backend, Batches, Descent, Gram, GramSums, LossSums, Precision, Problem, Query, Sample,
};
use crate::Result;
use crate::data::{Features, Frame};
use crate::family::{Bending, Loss};
use crate::math::line::{LANES, Line};
use gram::GramPass;
use reader::Reader;
use schedule::{Rows, least_rows};
use sparse::SparseSource;
use syrk::SingleLine;
use tile::Source;

/// Sums over the original rows, on the current rayon pool.
pub struct CpuBackend<'a> {
    problem: Problem<'a>,
    source: Source<'a>,
    /// Present if the rows are mostly zeros. Only a QR factor then expands them.
    sparse: Option<SparseSource<'a>>,
    /// Present if whole passes of one query are recorded.
    record: Option<Mutex<Option<Record>>>,
    bends: bends::Latest,
}

impl<'a> CpuBackend<'a> {
    /// A backend that uses the best instruction set of this processor.
    pub fn new(problem: Problem<'a>) -> Self {
        Self::with_level(problem, Level::new())
    }

    /// A backend that uses the given instruction set, so that tests reach all of them.
    pub fn with_level(problem: Problem<'a>, level: Level) -> Self {
        let source = Source::new(problem.features, problem.frame, level);
        Self {
            problem,
            source,
            sparse: SparseSource::new(problem.features, problem.frame, level),
            record: None,
            bends: bends::Latest::default(),
        }
    }

    fn with_loss(&self, loss: Loss) -> Self {
        Self::with_level(
            Problem {
                loss,
                ..self.problem
            },
            self.source.level,
        )
    }

    /// The same rows, with the expected information for a Hessian.
    fn informed(&self) -> Self {
        self.with_loss(self.problem.loss.bending(Bending::Expected))
    }

    /// Makes it keep the linear predictors of its last pass over all the rows.
    pub fn recording(mut self) -> Self {
        self.record = Some(Mutex::default());
        self
    }

    pub fn take_record(&self) -> Option<Record> {
        self.record.as_ref()?.lock().ok()?.take()
    }
}

impl Backend for CpuBackend<'_> {
    fn precision(&self) -> Precision {
        Precision::Double
    }

    fn under(&self, loss: Loss) -> Result<Box<dyn Backend + '_>> {
        Ok(Box::new(self.with_loss(loss)))
    }

    fn losses(&self, queries: &[Query], sample: Sample) -> Result<Vec<LossSums>> {
        Ok(self.fused_losses(queries, sample))
    }

    fn gram(
        &self,
        kind: Gram,
        query: &Query,
        sample: Sample,
        precision: Precision,
    ) -> Result<GramSums> {
        if kind == Gram::Information {
            return (self.informed()).gram(Gram::Hessian, query, sample, precision);
        }
        if let Some(sparse) = &self.sparse {
            return Ok(sparse.gram(self, (kind, query, sample), None));
        }
        let pass = GramPass::new(self, kind, query);
        Ok(match precision {
            Precision::Half | Precision::Single => pass.run::<SingleLine>(sample),
            Precision::Double => pass.run::<Line>(sample),
        })
    }

    fn hessian_product(
        &self,
        query: &Query,
        vector: &Array2<f64>,
        sample: Sample,
        precision: Precision,
    ) -> Result<GramSums> {
        let at = (Gram::Hessian, query, sample);
        Ok(match &self.sparse {
            Some(sparse) => sparse.products(self, at, vector.outer_iter().collect()),
            None => self.bent((query, sample), vector, precision),
        })
    }

    fn descend(&self, theta: &mut Array2<f64>, run: &Descent<'_>) -> Result<Vec<f64>> {
        match run.batches {
            Batches::All => run.by_full_passes(self, theta),
            Batches::Listed {
                rows,
                size,
                mean_weight,
            } => {
                let steps = rows.chunks(size).zip(run.rates);
                let batch = (size, size as f64 * mean_weight);
                match &self.sparse {
                    Some(sparse) => sparse.descend(self, theta, (steps, batch.1), run.penalty),
                    None => self.descend_batches(theta, steps, batch, run.penalty),
                }
                Ok(Vec::new())
            }
        }
    }
}

/// `theta z` of every row, without offsets: rows x `theta.nrows()`.
pub fn predict(features: &Features<'_>, frame: &Frame, theta: &Array2<f64>) -> Array2<f64> {
    if let Some(sparse) = SparseSource::new(features, frame, Level::new()) {
        return sparse.predict(theta);
    }
    let source = Source::new(features, frame, Level::new());
    let (packed, outputs) = (source.pack(theta), theta.nrows());
    let all = Rows::sampled(Sample::ALL, features.rows());
    let step = (2 * least_rows(theta.len())).next_multiple_of(Sample::RUN);
    let mut predictions = Array2::zeros((features.rows(), outputs));
    let values = predictions.as_slice_mut().unwrap_or_default();
    let tasks = values.par_chunks_mut(step * outputs.max(1)).enumerate();
    tasks.for_each_init(
        || (Reader::new(&source, all.len()), Vec::new()),
        |(reader, eta), (task, values)| {
            let mut rows = values.chunks_mut(outputs);
            reader.walk(&all.part(task * step, step), &|_| {}, &mut |tile| {
                products::predict(tile, &packed, eta);
                for (index, row) in (0..tile.rows.len()).zip(&mut rows) {
                    for (value, line) in row.iter_mut().zip(&eta[index / LANES * outputs..]) {
                        *value = line.0[index % LANES];
                    }
                }
            });
        },
    );
    predictions
}
