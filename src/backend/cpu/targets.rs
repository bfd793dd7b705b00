//! The squared losses of many targets, from one read of the rows, as matrix products.

use fearless_simd::Level;
use ndarray::{Array1, Array2, ArrayView2, s};
use serde::{Deserialize, Serialize};

use super::schedule::Rows;
use super::sparse::SparseSource;
use crate::backend::Sample;
use crate::data::{Block, Element, Features, Frame, Scratch};
use crate::math::product::add_product;

/// The rows of one product: enough to repay adding it to the sums.
const DEPTH: usize = 256;
const TASK_ROWS: usize = 4 * DEPTH;

/// For each target, what `LossSums` holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TargetSums {
    pub weight: f64,
    pub losses: Array1<f64>,
    /// Targets x (1 + columns).
    pub gradients: Array2<f64>,
}

/// Columns, and the coordinates to take them in.
type Framed<'f> = (&'f Features<'f>, &'f Frame);

impl TargetSums {
    /// At `theta`, which has a row for each target. Without it they are at zero, for half the work.
    pub fn of(
        features: Framed<'_>,
        targets: Framed<'_>,
        weights: Option<&[f64]>,
        theta: Option<&Array2<f64>>,
    ) -> Self {
        let (width, count) = (1 + features.0.columns(), targets.0.columns());
        if let Some(sparse) = SparseSource::new(features.0, features.1, Level::new()) {
            let columns = Vec::from_iter(1..=count);
            let some = &|rows: &[usize]| targets.0.gather_in(targets.1, rows, &columns);
            let (weight, squares, gradients) = sparse.misfits((count, some), weights, theta);
            return Self {
                weight,
                losses: 0.5 * squares,
                gradients,
            };
        }
        let task = |rows: &Rows<'_>| {
            let mut sums = Self {
                weight: 0.0,
                losses: Array1::zeros(count),
                gradients: Array2::zeros((count, width)),
            };
            let depth = DEPTH.min(rows.len());
            let (mut z, mut misfit) = (Array2::ones((depth, width)), Array2::zeros((depth, count)));
            let [mut of_features, mut of_targets] = [(); 2].map(|()| Scratch::default());
            let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
            for start in (0..rows.len()).step_by(DEPTH) {
                let mut kept = Vec::with_capacity(depth);
                for range in rows.part(start, DEPTH).reads(width + count) {
                    let places = Vec::from_iter(
                        (0..range.len()).filter(|place| weight(range.start + place) > 0.0),
                    );
                    stage(
                        features.0.read(range.clone(), &mut of_features),
                        &places,
                        features.1,
                        &mut z,
                        kept.len(),
                    );
                    stage(
                        targets.0.read(range.clone(), &mut of_targets),
                        &places,
                        targets.1,
                        &mut misfit,
                        kept.len(),
                    );
                    kept.extend(places.iter().map(|place| weight(range.start + place)));
                }
                let (z, mut misfit) = (
                    z.slice(s![..kept.len(), ..]),
                    misfit.slice_mut(s![..kept.len(), ..]),
                );
                if let Some(theta) = theta {
                    add_product(misfit.view_mut(), -1.0, z, theta.t());
                }
                for (mut misfit, weight) in misfit.outer_iter_mut().zip(kept) {
                    sums.weight += weight;
                    (sums.losses).zip_mut_with(&misfit, |loss, misfit| {
                        *loss += 0.5 * weight * misfit * misfit
                    });
                    if weight != 1.0 {
                        misfit *= weight;
                    }
                }
                add_product(sums.gradients.view_mut(), -1.0, misfit.t(), z);
            }
            sums
        };
        let rows = Rows::sampled(Sample::ALL, features.0.rows());
        rows.reduce(TASK_ROWS, &task, &|all, part| all.merge(&part))
    }

    pub fn merge(&mut self, other: &Self) {
        self.weight += other.weight;
        self.losses += &other.losses;
        self.gradients += &other.gradients;
    }
}

/// Writes some rows of a block, in a frame, to the last columns of `out` from its row `first` on.
fn stage(block: Block<'_>, places: &[usize], frame: &Frame, out: &mut Array2<f64>, first: usize) {
    fn of<T: Element>(
        x: ArrayView2<'_, T>,
        places: &[usize],
        frame: &Frame,
        out: &mut Array2<f64>,
        first: usize,
    ) {
        let inverses = Vec::from_iter(frame.scale.iter().map(|scale| scale.recip()));
        let width = out.ncols();
        let rows = out
            .as_slice_mut()
            .unwrap_or_default()
            .chunks_exact_mut(width);
        for (out, &place) in rows.skip(first).zip(places) {
            let values = x.row(place).to_slice().unwrap_or_default();
            let cells = out[width - values.len()..].iter_mut().zip(values);
            for ((out, &value), (center, inverse)) in cells.zip(frame.center.iter().zip(&inverses))
            {
                *out = (value.into() - center) * inverse;
            }
        }
    }
    match block {
        Block::F32(x) => of(x, places, frame, out, first),
        Block::F64(x) => of(x, places, frame, out, first),
    }
}
