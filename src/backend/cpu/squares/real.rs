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
    /// What centres and scales one line's worth of any row's columns.
    fn scaler<S: Simd, X: Stored>(
        simd: S,
        source: &Source<'_>,
        line: usize,
    ) -> impl Fn(&[X]) -> Self::Vector<S>;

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
    fn scaler<S: Simd, X: Stored>(
        simd: S,
        source: &Source<'_>,
        line: usize,
    ) -> impl Fn(&[X]) -> f64x8<S> {
        let (center, scale) = (
            source.center[line].load(simd),
            source.inverse_scale[line].load(simd),
        );
        #[inline(always)]
        move |row| (X::widen(simd, &row.as_chunks().0[line]) - center) * scale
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
    fn scaler<S: Simd, X: Stored>(
        simd: S,
        source: &Source<'_>,
        line: usize,
    ) -> impl Fn(&[X]) -> f32x16<S> {
        let low = f64::scaler::<S, X>(simd, source, 2 * line);
        let high = f64::scaler::<S, X>(simd, source, 2 * line + 1);
        let [center, scale, shift] = &source.in_single[line];
        let (center, scale, shift) = (
            Self::load(simd, center),
            Self::load(simd, scale),
            Self::load(simd, shift),
        );
        #[inline(always)]
        move |row| match X::as_single(row) {
            Some(row) => (f32x16::load_array_ref(simd, &row.as_chunks().0[line]) - center)
                .mul_add(scale, shift),
            None => low(row).narrow(high(row)),
        }
    }
}
