//! The two number types that squares are multiplied in.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fearless_simd::{SimdFloatElement, f32x8, f32x16, f64x8, prelude::*};

use crate::backend::cpu::stored::Stored;
use crate::backend::cpu::tile::Source;
use crate::math::line::{LANES, Line};

/// The cache lines along one side of a square.
pub const SPAN_LINES: usize = 4;

/// One row of a square, in either type.
pub type Span = [Line; SPAN_LINES];

pub trait Real: SimdFloatElement + Pod + Default + Into<f64> + Send + Sync {
    /// The values in a cache line.
    const LANES: usize = size_of::<Line>() / size_of::<Self>();
    /// The values in a [`Span`].
    const SIDE: usize = SPAN_LINES * Self::LANES;
    /// Smaller factors add nothing but subnormal products, which are very slow.
    const NEGLIGIBLE: f64;
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;

    fn of(value: f64) -> Self;
    /// The `group`th eight values of a span.
    fn get<S: Simd>(simd: S, span: &Span, group: usize) -> f64x8<S>;
    fn put<S: Simd>(span: &mut Span, group: usize, values: f64x8<S>);
    /// One line's worth of a row's columns, centred and scaled.
    fn scaled<S: Simd, X: Stored>(
        simd: S,
        source: &Source<'_>,
        row: &[X],
        line: usize,
    ) -> Self::Vector<S>;

    #[inline(always)]
    fn values(span: &Span) -> &[Self] {
        cast_slice(span)
    }

    #[inline(always)]
    fn values_mut(span: &mut Span) -> &mut [Self] {
        cast_slice_mut(span)
    }

    #[inline(always)]
    fn load<S: Simd>(simd: S, line: &Line) -> Self::Vector<S> {
        Self::Vector::from_slice(simd, cast_slice(&line.0))
    }

    #[inline(always)]
    fn store<S: Simd>(line: &mut Line, values: Self::Vector<S>) {
        values.store_slice(cast_slice_mut(&mut line.0));
    }
}

impl Real for f64 {
    const NEGLIGIBLE: f64 = 1e-140;
    type Vector<S: Simd> = f64x8<S>;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn get<S: Simd>(simd: S, span: &Span, group: usize) -> f64x8<S> {
        span[group].load(simd)
    }

    #[inline(always)]
    fn put<S: Simd>(span: &mut Span, group: usize, values: f64x8<S>) {
        span[group].store(values);
    }

    #[inline(always)]
    fn scaled<S: Simd, X: Stored>(
        simd: S,
        source: &Source<'_>,
        row: &[X],
        line: usize,
    ) -> f64x8<S> {
        let centred = X::widen(simd, &row.as_chunks().0[line]) - source.center[line].load(simd);
        centred * source.inverse_scale[line].load(simd)
    }
}

impl Real for f32 {
    const NEGLIGIBLE: f64 = 1e-15;
    type Vector<S: Simd> = f32x16<S>;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn get<S: Simd>(simd: S, span: &Span, group: usize) -> f64x8<S> {
        Self::widen(simd, &Self::values(span).as_chunks().0[group])
    }

    #[inline(always)]
    fn put<S: Simd>(span: &mut Span, group: usize, values: f64x8<S>) {
        let narrow: f32x8<S> = values.narrow(values).split().0;
        narrow.store_array(&mut Self::values_mut(span).as_chunks_mut::<LANES>().0[group]);
    }

    #[inline(always)]
    fn scaled<S: Simd, X: Stored>(
        simd: S,
        source: &Source<'_>,
        row: &[X],
        line: usize,
    ) -> f32x16<S> {
        let Some(row) = X::as_single(row) else {
            let low = f64::scaled(simd, source, row, 2 * line);
            return low.narrow(f64::scaled(simd, source, row, 2 * line + 1));
        };
        let [center, scale, shift] = &source.in_single[line];
        let centred =
            f32x16::load_array_ref(simd, &row.as_chunks().0[line]) - Self::load(simd, center);
        centred.mul_add(Self::load(simd, scale), Self::load(simd, shift))
    }
}
