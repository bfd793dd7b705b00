//! A softmax's Hessian: its products with a vector, and its block among the intercepts.
//!
//! What is kept of a row is its residuals and its class. They are its probabilities, except that
//! they do not round away how far the true class's is from 1.

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use fearless_simd::{dispatch, f64x8, prelude::*};
use ndarray::Array2;

use super::kept::{Kept, Tape};
use crate::backend::cpu::CpuBackend;
use crate::backend::cpu::responses::Responses;
use crate::backend::cpu::schedule::Rows;
use crate::backend::cpu::squares::{self, Real, SPAN_LINES, Sheet, Span, Square};
use crate::backend::{Extent, GramSums, Query, Sample};
use crate::math::line::{LANES, Line};

pub struct Softmax<'s, T> {
    backend: &'s CpuBackend<'s>,
    query: &'s Query,
    sample: Sample,
    kept: Arc<Kept>,
    /// Packed only if some rows' curvature is not known.
    theta: OnceLock<Vec<Span>>,
    /// The unit of the weights, so that those of any size stay in the range of float32.
    heaviest: f64,
    real: PhantomData<T>,
}

/// The curvature of a sheet's rows.
#[derive(Clone, Copy)]
struct Bends<'b> {
    weights: &'b Span,
    classes: &'b Span,
    residuals: &'b [Span],
}

/// Adds a sheet's terms to some sums. It gets room for a span of each output too.
type Add<'a, T> = dyn Fn(&mut Sheet<'_, T>, Bends<'_>, &mut [Span], &mut [Span]) + Sync + 'a;

impl<'s, T: Real> Softmax<'s, T> {
    pub fn new(backend: &'s CpuBackend<'s>, (query, sample): (&'s Query, Sample)) -> Self {
        let problem = &backend.problem;
        let weights = problem.response.weights.as_deref();
        Self {
            backend,
            query,
            sample,
            kept: backend
                .bends
                .at(problem, (query, sample), Self::row_bytes(backend)),
            theta: OnceLock::new(),
            heaviest: weights.map_or(1.0, |all| all.iter().fold(0.0, |most, w| w.max(most))),
            real: PhantomData,
        }
    }

    fn row_bytes(backend: &CpuBackend<'_>) -> usize {
        (backend.problem.outputs + 2) * size_of::<T>()
    }

    pub fn product(&self, vector: &Array2<f64>) -> GramSums {
        let source = &self.backend.source;
        let vector = squares::pack::<T>(source, &Vec::from_iter(vector.outer_iter()));
        let (weight, sums) = self.sum(vector.len(), &|sheet, bends, change, sums| {
            sheet.predict(&vector, change);
            dispatch!(source.level, simd => bends.bend::<_, T>(simd, change));
            sheet.accumulate(change, sums);
        });
        GramSums {
            weight,
            matrix: squares::unpack::<T>(source, &sums, self.heaviest),
            is_half: false,
        }
    }

    pub fn intercepts(&self, extent: Extent) -> GramSums {
        let (weight, matrix) = match extent {
            Extent::Diagonal => self.diagonal(),
            Extent::Whole => self.among_intercepts(),
        };
        GramSums {
            weight,
            matrix: matrix * self.heaviest,
            is_half: false,
        }
    }

    fn diagonal(&self) -> (f64, Array2<f64>) {
        let (level, outputs) = (self.backend.source.level, self.backend.problem.outputs);
        let (weight, sums) = self.sum(outputs, &|_, bends, _, sums| {
            dispatch!(level, simd => for (sum, residuals) in sums.iter_mut().zip(bends.residuals) {
                for line in 0..SPAN_LINES {
                    let size = T::load(simd, &residuals[line]).abs();
                    let (bend, sum) = ((-size).mul_add(size, size), &mut sum[line]);
                    T::store(sum, bend.mul_add(T::load(simd, &bends.weights[line]), T::load(simd, sum)));
                }
            });
        });
        let total =
            |(_, class): (usize, usize)| T::values(&sums[class]).iter().map(|&v| v.into()).sum();
        (weight, Array2::from_shape_fn((1, outputs), total))
    }

    fn among_intercepts(&self) -> (f64, Array2<f64>) {
        let (level, outputs) = (self.backend.source.level, self.backend.problem.outputs);
        let size = outputs.div_ceil(T::SIDE) * outputs;
        let (weight, sums) = self.sum(size, &|sheet, bends, shares, sums| {
            bends.weighted_probabilities::<T>(shares);
            let mut square = vec![Span::default(); sheet.rows.len()];
            for (first, sums) in (0..outputs).step_by(T::SIDE).zip(sums.chunks_mut(outputs)) {
                let width = T::SIDE.min(outputs - first);
                for (row, span) in square.iter_mut().enumerate() {
                    for (value, share) in T::values_mut(span).iter_mut().zip(&shares[first..]) {
                        *value = T::values(share)[row];
                    }
                }
                let (left, right) = (
                    &shares[first..],
                    Square {
                        spans: &square,
                        width,
                    },
                );
                squares::multiply::<T>(level, left, right, &mut sums[first..], sheet.ahead);
            }
        });
        let mut matrix = Array2::from_shape_fn((outputs, outputs), |(a, b)| {
            let (low, high) = (a.min(b), a.max(b));
            -T::values(&sums[low / T::SIDE * outputs + high])[low % T::SIDE].into()
        });
        // Each row sums to zero, which gives the diagonal without the cancellation in `p - p²`.
        for (class, mut row) in matrix.outer_iter_mut().enumerate() {
            row[class] = 0.0;
            row[class] = -row.sum();
        }
        (weight, matrix)
    }

    /// The rows' weight, and the sums of `size` spans that `add` makes of all the sheets.
    fn sum(&self, size: usize, add: &Add<'_, T>) -> (f64, Vec<Span>) {
        let (problem, source) = (&self.backend.problem, &self.backend.source);
        let task = |rows: &Rows<'_>| {
            let (mut tape, mut sums) = (self.kept.tape(rows), vec![Span::default(); size]);
            let mut room = vec![Span::default(); problem.outputs];
            let keep = &|rows: &mut _| problem.keep(rows, &[self.query.view]);
            squares::walk(source, rows, keep, &mut |sheet| {
                let make = |lines: &mut [Line]| self.measure(sheet, lines.as_chunks_mut().0);
                let spans = tape
                    .next((2 + problem.outputs) * SPAN_LINES, make)
                    .as_chunks()
                    .0;
                let bends = Bends {
                    weights: &spans[0],
                    classes: &spans[1],
                    residuals: &spans[2..],
                };
                add(sheet, bends, &mut room, &mut sums);
            });
            (tape.finish(), sums)
        };
        let rows = Rows::sampled(self.sample, problem.features.rows());
        rows.reduce(squares::least_rows(rows.len()), &task, &|all, part| {
            all.0 += part.0;
            squares::add_all::<T>(&mut all.1, &part.1);
        })
    }

    /// Writes the spans of a sheet's [`Bends`], and returns its weight.
    fn measure(&self, sheet: &mut Sheet<'_, T>, spans: &mut [Span]) -> f64 {
        let (problem, source) = (&self.backend.problem, &self.backend.source);
        let pack = || squares::pack::<T>(source, &Vec::from_iter(self.query.theta.outer_iter()));
        sheet.predict(self.theta.get_or_init(pack), &mut spans[2..]);
        let (mut groups, mut eta) = (Vec::new(), vec![Line::default(); problem.outputs]);
        Responses::gather(problem, sheet.rows, self.query.view, &mut groups);
        groups.resize(T::SIDE / LANES, Responses::default());
        dispatch!(source.level, simd => {
            let mut total = 0.0;
            for (group, seen) in groups.iter().enumerate() {
                for (eta, span) in eta.iter_mut().zip(&spans[2..]) {
                    eta.store(T::get(simd, span, group));
                }
                seen.losses(simd, problem.loss, &mut eta);
                total += self.write(seen, (&eta, f64x8::splat(simd, 1.0)), spans, group);
            }
            total
        })
    }

    /// Writes one group's part of a sheet's [`Bends`], and returns its weight. Its residuals come
    /// with what they are still to be multiplied by.
    #[inline(always)]
    fn write<S: Simd>(
        &self,
        seen: &Responses,
        (residuals, factor): (&[Line], f64x8<S>),
        spans: &mut [Span],
        group: usize,
    ) -> f64 {
        let simd = factor.token();
        let (zero, weight) = (f64x8::splat(simd, 0.0), seen.weight.load(simd));
        let counts = (weight / self.heaviest).simd_gt(T::NEGLIGIBLE);
        T::put(
            &mut spans[0],
            group,
            counts.select(weight / self.heaviest, zero),
        );
        T::put(&mut spans[1], group, counts.select(seen.y.load(simd), zero));
        for (residual, span) in residuals.iter().zip(&mut spans[2..]) {
            let residual = counts.select(residual.load(simd) * factor, zero);
            let is_negligible = residual.abs().simd_lt(T::NEGLIGIBLE);
            T::put(span, group, is_negligible.select(zero, residual));
        }
        weight.reduce_sum()
    }
}

impl<'s> Softmax<'s, f32> {
    /// For an evaluation to keep its residuals in, if float32 products have been following them.
    pub fn listening(backend: &'s CpuBackend<'s>, at: (&'s Query, Sample)) -> Option<Self> {
        let is_wanted = backend.bends.keeps(Self::row_bytes(backend));
        is_wanted.then(|| Self::new(backend, at))
    }

    pub fn tape(&self, rows: &Rows<'_>) -> Tape<'_> {
        self.kept.tape(rows)
    }

    /// Keeps the weighted residuals of a sheet, which have a line for each output of each group.
    pub fn keep(&self, tape: &mut Tape<'_>, sheet: &Sheet<'_, f64>, weighted: &[Line]) {
        let (problem, mut groups) = (&self.backend.problem, Vec::new());
        Responses::gather(problem, sheet.rows, self.query.view, &mut groups);
        let first = usize::from(sheet.is_second_half) * <f64 as Real>::SIDE / LANES;
        let make = |lines: &mut [Line]| {
            dispatch!(self.backend.source.level, simd => {
                let (spans, mut total) = (lines.as_chunks_mut().0, 0.0);
                for ((group, seen), weighted) in (first..).zip(&groups).zip(weighted.chunks(problem.outputs)) {
                    let factor = f64x8::splat(simd, 1.0) / seen.weight.load(simd);
                    total += self.write(seen, (weighted, factor), spans, group);
                }
                total
            })
        };
        match sheet.is_second_half {
            true => tape.amend((2 + problem.outputs) * SPAN_LINES, make),
            false => _ = tape.next((2 + problem.outputs) * SPAN_LINES, make),
        }
    }
}

impl Bends<'_> {
    fn class<T: Real>(self, row: usize) -> usize {
        T::values(self.classes)[row].into() as usize
    }

    /// Replaces a change in the linear predictors by the weighted curvature times it.
    #[inline(always)]
    fn bend<S: Simd, T: Real>(self, simd: S, change: &mut [Span]) {
        // Measured from the true class's own change, a row that is sure of it loses no digits.
        let (mut origins, mut means) = (Span::default(), Span::default());
        for (row, origin) in T::values_mut(&mut origins).iter_mut().enumerate() {
            *origin = T::values(&change[self.class::<T>(row)])[row];
        }
        let mut sums = [T::Vector::splat(simd, T::default()); SPAN_LINES];
        for (residuals, change) in self.residuals.iter().zip(&*change) {
            for (line, sum) in sums.iter_mut().enumerate() {
                let gap = T::load(simd, &change[line]) - T::load(simd, &origins[line]);
                *sum = T::load(simd, &residuals[line]).mul_add(gap, *sum);
            }
        }
        for (residuals, change) in self.residuals.iter().zip(&mut *change) {
            for (line, &mean) in sums.iter().enumerate() {
                let gap = T::load(simd, &change[line]) - T::load(simd, &origins[line]) - mean;
                let share = T::load(simd, &residuals[line]) * T::load(simd, &self.weights[line]);
                T::store(&mut change[line], share * gap);
            }
        }
        for (line, &mean) in sums.iter().enumerate() {
            T::store(&mut means[line], mean * T::load(simd, &self.weights[line]));
        }
        for (row, &mean) in T::values(&means).iter().enumerate() {
            let own = &mut T::values_mut(&mut change[self.class::<T>(row)])[row];
            *own = T::of((*own).into() - mean.into());
        }
    }

    /// Sets `shares` to the probabilities, times the root of the weight.
    fn weighted_probabilities<T: Real>(self, shares: &mut [Span]) {
        let roots: Vec<f64> = (T::values(self.weights).iter().map(|&w| w.into().sqrt())).collect();
        for (share, residuals) in shares.iter_mut().zip(self.residuals) {
            let rows = T::values_mut(share).iter_mut().zip(T::values(residuals));
            for ((share, &residual), root) in rows.zip(&roots) {
                *share = T::of(residual.into() * root);
            }
        }
        for (row, root) in roots.iter().enumerate() {
            let class = self.class::<T>(row);
            let own = 1.0 + T::values(&self.residuals[class])[row].into();
            T::values_mut(&mut shares[class])[row] = T::of(own.max(0.0) * root);
        }
    }
}
