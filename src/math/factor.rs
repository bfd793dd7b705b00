//! A Cholesky factor that gains and loses rows at the square of its size, and not the cube.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, Mat, MatRef, Par};
use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use ndarray::Array1;

use super::linalg::irregular_vector;
use super::line::LANES;

/// The candidates that [`Factor::extend`] takes at a time, which makes it a blocked factorisation.
pub const BLOCK: usize = 64;

/// The upper triangular `R` with `Rᵀ R` equal to some rows and columns of a symmetric matrix.
#[derive(Clone, Default)]
pub struct Factor {
    /// Row by row, `stride` apart.
    upper: Vec<f64>,
    stride: usize,
    members: Vec<usize>,
}

impl Factor {
    /// The rows of the matrix that it covers, in its own order.
    pub fn members(&self) -> &[usize] {
        &self.members
    }

    /// Follows the matrix's rows to their new places.
    pub fn renumber(&mut self, place: impl Fn(usize) -> usize) {
        (self.members.iter_mut()).for_each(|member| *member = place(*member));
    }

    pub fn clear(&mut self) {
        self.members.clear();
    }

    /// Adds `candidates` in turn. `admit` is given each with its squared pivot, which is what the
    /// members leave of its diagonal entry. It returns the one to use, or `None` to pass it over.
    pub fn extend(
        &mut self,
        candidates: &[usize],
        entry: impl Fn(usize, usize) -> f64,
        mut admit: impl FnMut(usize, f64) -> Option<f64>,
    ) {
        self.reserve(self.members.len() + candidates.len());
        for block in candidates.chunks(BLOCK) {
            let (old, stride) = (self.members.len(), self.stride);
            let mut cross = Mat::from_fn(old, block.len(), |i, j| entry(block[j], self.members[i]));
            let mut left = Mat::from_fn(block.len(), block.len(), |i, j| entry(block[j], block[i]));
            let lower = MatRef::from_column_major_slice_with_stride(&self.upper, old, old, stride);
            solve_lower_triangular_in_place(lower, cross.as_mut(), Par::Seq);
            matmul(
                &mut left,
                Accum::Add,
                cross.transpose(),
                &cross,
                -1.0,
                Par::Seq,
            );
            let mut admitted = Vec::new();
            for (j, &candidate) in block.iter().enumerate() {
                let Some(square) = admit(candidate, left[(j, j)]) else {
                    continue;
                };
                let mut column = left.col_as_slice(j).to_vec();
                let pivot = square.sqrt();
                column[j + 1..].iter_mut().for_each(|value| *value /= pivot);
                column[j] = pivot;
                for later in j + 1..block.len() {
                    let rest = &mut left.col_as_slice_mut(later)[later..];
                    add_multiple(rest, -column[later], &column[later..]);
                }
                admitted.push((j, column));
                self.members.push(candidate);
            }
            let rows = self.upper.chunks_mut(stride).take(self.members.len());
            for (i, row) in rows.enumerate() {
                for (value, &(j, _)) in row[old..].iter_mut().zip(&admitted) {
                    *value = match i.checked_sub(old) {
                        None => cross[(i, j)],
                        Some(new) => admitted[new].1[j],
                    };
                }
            }
        }
    }

    /// Makes room for this many members.
    pub fn reserve(&mut self, size: usize) {
        if size <= self.stride {
            return;
        }
        // An odd number of cache lines keeps a column from falling into one set of the cache.
        let stride = (size.max(self.stride * 5 / 4).div_ceil(LANES) | 1) * LANES;
        let mut upper = vec![0.0; stride * stride];
        for i in 0..self.members.len() {
            let row = self.row(i);
            upper[i * stride + i..][..row.len()].copy_from_slice(row);
        }
        (self.upper, self.stride) = (upper, stride);
    }

    /// Takes out the member at `place`. `halfway` is a result of [`Self::forward`], and remains
    /// that of the same vector, less this entry.
    pub fn remove(&mut self, place: usize, halfway: &mut Vec<f64>) {
        let (size, stride) = (self.members.len(), self.stride);
        for row in self.upper.chunks_mut(stride).take(place) {
            row.copy_within(place + 1..size, place);
        }
        // Each rotation folds the row that is left over into the next, which moves up and left.
        let mut spare = self.row(place)[1..].to_vec();
        dispatch!(Level::new(), _simd => for i in place..size - 1 {
            let (new, next) = self.upper[i * stride..].split_at_mut(stride);
            let (spare, next) = (&mut spare[i - place..], &next[i + 1..size]);
            let length = spare[0].hypot(next[0]);
            let (cos, sin) = (spare[0] / length, next[0] / length);
            for ((new, spare), next) in new[i..].iter_mut().zip(spare).zip(next) {
                (*new, *spare) = (cos * *spare + sin * next, cos * next - sin * *spare);
            }
            let (own, next) = (halfway[i], halfway[i + 1]);
            (halfway[i], halfway[i + 1]) = (cos * own + sin * next, cos * next - sin * own);
        });
        halfway.pop();
        self.members.remove(place);
    }

    /// `R⁻ᵀ b`: the first half of a solve.
    pub fn forward(&self, mut b: Vec<f64>) -> Vec<f64> {
        dispatch!(Level::new(), _simd => for i in 0..b.len() {
            let row = self.row(i);
            b[i] /= row[0];
            let known = b[i];
            add_multiple(&mut b[i + 1..], -known, &row[1..]);
        });
        b
    }

    /// `R⁻¹ b`: the second half.
    pub fn backward(&self, mut b: Vec<f64>) -> Vec<f64> {
        dispatch!(Level::new(), simd => for i in (0..b.len()).rev() {
            let row = self.row(i);
            b[i] = (b[i] - dot(simd, &row[1..], &b[i + 1..])) / row[0];
        });
        b
    }

    pub fn solve(&self, b: Vec<f64>) -> Vec<f64> {
        self.backward(self.forward(b))
    }

    /// An estimate of the condition number at unit diagonal, by a few steps of power iteration.
    pub fn condition(&self, diagonal: impl Fn(usize) -> f64) -> f64 {
        let dominant = |power: f64, times: &dyn Fn(Vec<f64>) -> Vec<f64>| {
            let scale = |&member: &usize| diagonal(member).powf(power);
            let scales: Array1<f64> = self.members.iter().map(scale).collect();
            let mut vector = irregular_vector(scales.len());
            for _ in 0..4 {
                let unit = &vector / vector.dot(&vector).sqrt();
                vector = &scales * Array1::from(times((unit * &scales).to_vec()));
            }
            vector.dot(&vector).sqrt()
        };
        dominant(-0.5, &|vector| self.times(&vector)) * dominant(0.5, &|vector| self.solve(vector))
    }

    fn times(&self, vector: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; vector.len()];
        dispatch!(Level::new(), simd => for i in 0..vector.len() {
            let row = self.row(i);
            add_multiple(&mut product[i..], dot(simd, row, &vector[i..]), row);
        });
        product
    }

    /// From the diagonal on.
    #[inline(always)]
    fn row(&self, i: usize) -> &[f64] {
        &self.upper[i * self.stride..][i..self.members.len()]
    }
}

/// It takes on the instruction set of its caller.
#[inline(always)]
pub fn add_multiple(sums: &mut [f64], factor: f64, values: &[f64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_end), (right, right_end)) = (left.as_chunks(), right.as_chunks());
    let mut sums = [f64x8::splat(simd, 0.0); 2];
    for (left, right) in left.iter().zip(right) {
        let (left, right) = (
            f64x8::load_array_ref(simd, left),
            f64x8::load_array_ref(simd, right),
        );
        sums = [sums[1], left.mul_add(right, sums[0])];
    }
    let end: f64 = left_end.iter().zip(right_end).map(|(a, b)| a * b).sum();
    (sums[0] + sums[1]).reduce_sum() + end
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::linalg::noise;

    #[test]
    fn solves_stay_exact_as_members_come_and_go() {
        let rows = noise((400, 150));
        let matrix = rows.t().dot(&rows);
        let entry = |i, j| matrix[[i, j]];
        let mut factor = Factor::default();
        factor.extend(&Vec::from_iter(0..30), entry, |_, square| Some(square));
        let admit = |row, square| (row % 7 > 0).then_some(square);
        factor.extend(&Vec::from_iter(30..150), entry, admit);
        assert_eq!(factor.members().len(), 133);

        let wanted = |&row: &usize| (row as f64).cos();
        let mut halfway = factor.forward(factor.members().iter().map(wanted).collect());
        for place in [132, 0, 64, 17] {
            factor.remove(place, &mut halfway);
        }
        let (members, solution) = (factor.members(), factor.backward(halfway));
        for row in members {
            let terms = members.iter().zip(&solution);
            let found: f64 = terms.map(|(&j, x)| entry(*row, j) * x).sum();
            assert!((found - wanted(row)).abs() < 1e-12);
        }
    }
}
