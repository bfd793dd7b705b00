//! Loading the numbers of a row, whatever their type.

use fearless_simd::{f32x8, f64x8, prelude::*};

use crate::data::Element;
use crate::math::line::LANES;

/// A type that rows are stored in.
pub trait Stored: Element {
    fn widen<S: Simd>(simd: S, values: &[Self; LANES]) -> f64x8<S>;

    /// The values themselves, if they are float32.
    #[inline(always)]
    fn as_single(_: &[Self]) -> Option<&[f32]> {
        None
    }
}

impl Stored for f32 {
    #[inline(always)]
    fn widen<S: Simd>(simd: S, values: &[Self; LANES]) -> f64x8<S> {
        let narrow = f32x8::load_array_ref(simd, values);
        // The unused half folds away, which leaves one conversion straight from memory.
        narrow.combine(narrow).widen().0
    }

    #[inline(always)]
    fn as_single(values: &[Self]) -> Option<&[f32]> {
        Some(values)
    }
}

impl Stored for f64 {
    #[inline(always)]
    fn widen<S: Simd>(simd: S, values: &[Self; LANES]) -> f64x8<S> {
        f64x8::load_array_ref(simd, values)
    }
}
