//! Between a problem's frame and the stored one, and between arrays and the shaders' records.

use ndarray::{Array2, ArrayView1, ArrayViewMut2, Zip, aview_mut1, s};

use crate::backend::gpu::kernels::job::{HOLE, Vec4};
use crate::backend::{Query, Weights};
use crate::data::Frame;

/// A record is a header, the intercept alone in a vec4, and then the coefficients.
pub const RECORD_HEAD: u32 = 2;

/// The farthest that a stored column's mean may be from 0, in its spreads. A shift costs the Hessian
/// its square in digits.
pub const LARGEST_SHIFT: f64 = 2.0;

/// Where a parameter sits among the numbers of a record. The intercept is parameter 0.
pub fn place(parameter: usize) -> usize {
    if parameter == 0 { 4 } else { 7 + parameter }
}

/// Entry `j` of a row in the problem's frame is `stretch[j] * stored[j] + shift[j]`, where entry
/// 0 is the leading 1.
pub struct Conversion {
    pub stretch: Vec<f64>,
    pub shift: Vec<f64>,
    /// The vec4s in a record.
    pub record_width: usize,
    /// Whether the response holds each resample's share of a row, and not the row's fold.
    pub has_shares: bool,
}

impl Conversion {
    pub fn new(stored: &Frame, frame: &Frame, vectors: u32) -> Self {
        let columns = (0..stored.scale.len()).map(|j| {
            let shift = (stored.center[j] - frame.center[j]) / frame.scale[j];
            (stored.scale[j] / frame.scale[j], shift)
        });
        let (stretch, shift) = [(1.0, 0.0)].into_iter().chain(columns).unzip();
        Self {
            stretch,
            shift,
            record_width: (RECORD_HEAD + vectors) as usize,
            has_shares: false,
        }
    }

    /// Appends a record for each row of `values`, with a zero header.
    pub fn push_records(&self, records: &mut Vec<Vec4>, values: &Array2<f64>) {
        for row in values.outer_iter() {
            let start = records.len();
            records.resize(start + self.record_width, Vec4::default());
            let record = records[start..].as_flattened_mut();
            record[place(0)] = row[0] as f32;
            aview_mut1(&mut record[place(1)..][..row.len() - 1])
                .zip_mut_with(&row.slice(s![1..]), |out, &value| *out = value as f32);
        }
    }

    /// The parameters that give the same predictions from stored rows, if float32 holds them.
    pub fn stored_theta(&self, theta: &Array2<f64>) -> Option<Array2<f64>> {
        let mut stored = theta * &ArrayView1::from(&self.stretch);
        let mut intercepts = stored.column_mut(0);
        intercepts += &theta.dot(&ArrayView1::from(&self.shift));
        (stored.fold(true, |all, value| all & (value.abs() < HOLE.into()))).then_some(stored)
    }

    /// Appends a query's records. Says whether float32 holds it; if not, they are zeros.
    pub fn push_query(&self, records: &mut Vec<Vec4>, query: &Query) -> bool {
        let (start, stored) = (records.len(), self.stored_theta(&query.theta));
        let in_range = stored.is_some();
        let stored = stored.unwrap_or_else(|| Array2::zeros(query.theta.dim()));
        self.push_records(records, &stored);
        // `observe` in shaders/shared/loss.wgsl reads this header.
        let (resample, left_out, kept) = match query.view.weights {
            Weights::All => (0.0, 1.0, 1.0),
            Weights::Kept(resample) => (resample as f32, 0.0, 1.0),
            Weights::LeftOut(resample) => (resample as f32, 1.0, 0.0),
            Weights::Drawn(salt) => ((salt & 0xffff) as f32, -1.0, (salt >> 16) as f32),
        };
        let resample = if self.has_shares {
            -1.0 - resample
        } else {
            resample
        };
        let target = query.view.target.map_or(0, |index| index + 1);
        records[start] = [resample, left_out, kept, target as f32];
        in_range
    }

    /// The gradient in the problem's frame, from one query's records of sums.
    pub fn gradient<T: Copy + Into<f64>>(&self, records: &[[T; 4]]) -> Array2<f64> {
        let shape = (records.len() / self.record_width, self.stretch.len());
        let mut gradient = Array2::zeros(shape);
        for (mut row, record) in (gradient.outer_iter_mut()).zip(records.chunks(self.record_width))
        {
            let record = record.as_flattened();
            let total = record[place(0)].into();
            // The coefficients' sums lie side by side. What comes before them is overwritten.
            Zip::from(&mut row)
                .and(&record[place(1) - 1..][..shape.1])
                .and(&self.stretch)
                .and(&self.shift)
                .for_each(|out, &sum, stretch, shift| *out = stretch * sum.into() + shift * total);
            row[0] = total;
        }
        gradient
    }

    /// Takes the lower triangle of a sum of outer products of stored rows to the whole sum in the
    /// problem's frame, times `factor`.
    pub fn complete_gram(&self, mut block: ArrayViewMut2<'_, f64>, factor: f64) {
        let (stretch, shift) = (&self.stretch, &self.shift);
        let sums = &block.column(0) * &ArrayView1::from(stretch);
        for i in 0..stretch.len() {
            for j in 0..=i {
                let value = stretch[i] * stretch[j] * block[[i, j]]
                    + (sums[i] * shift[j] + shift[i] * sums[j])
                    + shift[i] * shift[j] * sums[0];
                block[[i, j]] = factor * value;
                block[[j, i]] = factor * value;
            }
        }
    }
}
