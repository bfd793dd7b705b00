//! Parts in a frame, and the layout of parameters and sums that the kernels work in.

use fearless_simd::Level;
use ndarray::{Array2, ArrayView1};

use crate::data::{Features, Frame, Parts};

/// A scattered column whose centre is over this many times its scale has few zeros to save.
const NEARLY_FULL: f64 = 3.0;

pub struct SparseSource<'a> {
    pub(super) features: &'a Features<'a>,
    pub(super) parts: &'a Parts<'a>,
    pub(super) frame: &'a Frame,
    pub(super) level: Level,
    /// The columns that are centred row by row: the dense part's, and then the nearly full ones.
    pub(super) full: Vec<usize>,
    /// One over the scale of each scattered column, and 0 for the full ones.
    pub(super) inverse: Vec<f64>,
}

/// A number for the constant, for each full column and for each place, in each of some planes.
/// The planes of one column are adjacent.
pub(super) struct Planes {
    pub count: usize,
    pub values: Vec<f64>,
}

impl Planes {
    pub fn merge(&mut self, other: &Self) {
        (self.values.iter_mut().zip(&other.values)).for_each(|(sum, other)| *sum += other);
    }
}

impl<'a> SparseSource<'a> {
    /// `None` unless the rows are mostly zeros.
    pub fn new(features: &'a Features<'a>, frame: &'a Frame, level: Level) -> Option<Self> {
        Some(Self::of_parts((features, features.parts()?), frame, level))
    }

    pub(super) fn of_parts(
        (features, parts): (&'a Features<'a>, &'a Parts<'a>),
        frame: &'a Frame,
        level: Level,
    ) -> Self {
        let mut inverse = Vec::from_iter(frame.scale.iter().map(|scale| scale.recip()));
        let mut full = parts.dense_places().to_vec();
        full.iter().for_each(|&j| inverse[j] = 0.0);
        for (j, (inverse, center)) in inverse.iter_mut().zip(&frame.center).enumerate() {
            if center.abs() * *inverse > NEARLY_FULL {
                full.push(j);
                *inverse = 0.0;
            }
        }
        Self {
            features,
            parts,
            frame,
            level,
            full,
            inverse,
        }
    }

    /// The constant and the full columns, which come before the places in [`Planes`].
    pub(super) fn front(&self) -> usize {
        1 + self.full.len()
    }

    pub(super) fn zeros(&self, count: usize) -> Planes {
        let values = vec![0.0; count * (self.front() + self.inverse.len())];
        Planes { count, values }
    }

    /// What to multiply the rows by as they are stored, for rows of parameters in the frame.
    pub(super) fn pack<'t>(&self, theta: impl IntoIterator<Item = ArrayView1<'t, f64>>) -> Planes {
        let theta = Vec::from_iter(theta);
        let mut packed = self.zeros(theta.len());
        let count = packed.count;
        let (front, places) = packed.values.split_at_mut(count * self.front());
        for (plane, theta) in theta.iter().enumerate() {
            let theta = theta.as_standard_layout();
            let (constant, slopes) = theta.as_slice().unwrap_or_default().split_at(1);
            let (mut shift, units) = (0.0, self.inverse.iter().zip(&self.frame.center));
            let slots = places.chunks_exact_mut(count).zip(slopes).zip(units);
            for ((slot, slope), (inverse, center)) in slots {
                slot[plane] = slope * inverse;
                shift += slot[plane] * center;
            }
            front[plane] = constant[0] - shift;
            for (slot, &j) in front[count..].chunks_exact_mut(count).zip(&self.full) {
                slot[plane] = slopes[j];
            }
        }
        packed
    }

    /// Sums over the rows in the frame, a row for each plane, from those as they are stored.
    pub(super) fn unpack(&self, sums: &Planes) -> Array2<f64> {
        let count = sums.count;
        let (front, places) = sums.values.split_at(count * self.front());
        let mut unpacked = Array2::zeros((count, 1 + self.inverse.len()));
        for (plane, row) in unpacked.outer_iter_mut().enumerate() {
            let (constant, slopes) = row.into_slice().unwrap_or_default().split_at_mut(1);
            let (total, units) = (front[plane], self.inverse.iter().zip(&self.frame.center));
            let slots = places.chunks_exact(count).zip(&mut *slopes).zip(units);
            for ((slot, slope), (inverse, center)) in slots {
                *slope = (slot[plane] - center * total) * inverse;
            }
            constant[0] = total;
            for (slot, &j) in front[count..].chunks_exact(count).zip(&self.full) {
                slopes[j] = slot[plane];
            }
        }
        unpacked
    }
}
