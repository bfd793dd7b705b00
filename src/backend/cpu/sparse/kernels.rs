//! The loops over scattered entries. `by_row` has a number for each plane of each of `rows`, and
//! `by_place` one for each plane of each column.

use fearless_simd::{Level, dispatch};

use super::codes;
use crate::data::{Parts, SparseRows, SparseValue, with_indices, with_values};

/// What is done with the entries of each row.
trait Kernel {
    /// `index` counts the rows in hand. With `ONES`, the values need not be read.
    fn row<const ONES: bool, I: Index, V: SparseValue>(
        &mut self,
        index: usize,
        places: &[I],
        values: &[V],
    );
}

trait Index: Copy {
    fn get(self) -> usize;
}

impl Index for u32 {
    #[inline(always)]
    fn get(self) -> usize {
        self as usize
    }
}

impl Index for u64 {
    #[inline(always)]
    fn get(self) -> usize {
        self as usize
    }
}

/// The numbers to read, and those to add to, in one plane or in `planes` of them.
struct Gather<'k, const ONE: bool>(&'k [f64], &'k mut [f64], usize);
struct Scatter<'k, const ONE: bool>(&'k [f64], &'k mut [f64], usize);

/// Adds each row's entries times `by_place` to `by_row`.
pub fn gather(level: Level, at: (&Parts<'_>, &[usize]), by_place: &[f64], by_row: &mut [f64]) {
    match by_place.len() / at.0.columns {
        1 => {
            run::<false>(at, Gather::<true>(by_place, by_row, 1));
            codes::gather(&at.0.factors, at.1, by_place, by_row);
        }
        planes => {
            dispatch!(level, _simd => run::<true>(at, Gather::<false>(by_place, by_row, planes)))
        }
    }
}

/// Adds each row's entries times `by_row` to `by_place`.
pub fn scatter(level: Level, at: (&Parts<'_>, &[usize]), by_row: &[f64], by_place: &mut [f64]) {
    match by_place.len() / at.0.columns {
        1 => {
            run::<false>(at, Scatter::<true>(by_row, by_place, 1));
            codes::scatter(&at.0.factors, at.1, by_row, by_place);
        }
        planes => {
            dispatch!(level, _simd => run::<true>(at, Scatter::<false>(by_row, by_place, planes)))
        }
    }
}

/// Without `INDICATORS`, the factors that have no values are left out.
#[inline(always)]
fn run<const INDICATORS: bool>((parts, rows): (&Parts<'_>, &[usize]), mut kernel: impl Kernel) {
    if let Some(sparse) = &parts.sparse {
        let (_, indices, values) = sparse.arrays();
        with_indices!(indices, |indices| with_values!(values, |values| {
            match sparse.is_all_ones() {
                true => each_span::<true, _, _>((sparse, rows), indices, values, &mut kernel),
                false => each_span::<false, _, _>((sparse, rows), indices, values, &mut kernel),
            }
        }));
    }
    for factor in (parts.factors.iter()).filter(|own| INDICATORS || own.values.is_some()) {
        let (codes, values) = (&*factor.codes, factor.values.as_deref());
        for (index, &row) in rows.iter().enumerate() {
            let code = codes[row] as usize;
            if code < factor.levels {
                let place = [(factor.first + code) as u64];
                match values {
                    Some(values) => kernel.row::<false, _, _>(index, &place, &[values[row]]),
                    None => kernel.row::<true, _, _>(index, &place, &[1.0]),
                }
            }
        }
    }
}

#[inline(always)]
fn each_span<const ONES: bool, I: Index, V: SparseValue>(
    (sparse, rows): (&SparseRows<'_>, &[usize]),
    indices: &[I],
    values: &[V],
    kernel: &mut impl Kernel,
) {
    for (index, &row) in rows.iter().enumerate() {
        let span = sparse.span(row);
        kernel.row::<ONES, I, V>(index, &indices[span.clone()], &values[span]);
    }
}

#[inline(always)]
fn times<const ONES: bool>(value: &impl SparseValue, factor: f64) -> f64 {
    if ONES {
        factor
    } else {
        value.widened() * factor
    }
}

impl<const ONE: bool> Kernel for Gather<'_, ONE> {
    #[inline(always)]
    fn row<const ONES: bool, I: Index, V: SparseValue>(
        &mut self,
        index: usize,
        places: &[I],
        values: &[V],
    ) {
        let Self(by_place, by_row, planes) = self;
        if !ONE {
            let sums = &mut by_row[index * *planes..][..*planes];
            for (place, value) in places.iter().zip(values) {
                let factors = &by_place[place.get() * *planes..][..*planes];
                for (sum, &factor) in sums.iter_mut().zip(factors) {
                    *sum += times::<ONES>(value, factor);
                }
            }
            return;
        }
        let term = |place: &I, value: &V| times::<ONES>(value, by_place[place.get()]);
        let ((places, last_places), (values, last_values)) =
            (places.as_chunks::<4>(), values.as_chunks::<4>());
        let mut sum = by_row[index];
        // Only one addition in four waits for the one before.
        for (at, x) in places.iter().zip(values) {
            sum += (term(&at[0], &x[0]) + term(&at[1], &x[1]))
                + (term(&at[2], &x[2]) + term(&at[3], &x[3]));
        }
        for (place, value) in last_places.iter().zip(last_values) {
            sum += term(place, value);
        }
        by_row[index] = sum;
    }
}

impl<const ONE: bool> Kernel for Scatter<'_, ONE> {
    #[inline(always)]
    fn row<const ONES: bool, I: Index, V: SparseValue>(
        &mut self,
        index: usize,
        places: &[I],
        values: &[V],
    ) {
        let Self(by_row, by_place, planes) = self;
        if !ONE {
            let factors = &by_row[index * *planes..][..*planes];
            for (place, value) in places.iter().zip(values) {
                let sums = &mut by_place[place.get() * *planes..][..*planes];
                for (sum, &factor) in sums.iter_mut().zip(factors) {
                    *sum += times::<ONES>(value, factor);
                }
            }
            return;
        }
        let factor = by_row[index];
        let mut add = |(place, value): (&I, &V)| {
            by_place[place.get()] += times::<ONES>(value, factor);
        };
        let ((places, last_places), (values, last_values)) =
            (places.as_chunks::<4>(), values.as_chunks::<4>());
        for (places, values) in places.iter().zip(values) {
            places.iter().zip(values).for_each(&mut add);
        }
        last_places.iter().zip(last_values).for_each(add);
    }
}
