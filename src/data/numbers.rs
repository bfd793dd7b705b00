//! The arrays of a sparse matrix, in whichever types they came.

use std::borrow::Cow;
use std::ops::{AddAssign, Range};

/// Indices of either width. Signed ones are held as their bits, so a negative one is out of range.
#[derive(Clone, Debug)]
pub enum Indices<'a> {
    Short(Cow<'a, [u32]>),
    Long(Cow<'a, [u64]>),
}

#[derive(Clone, Debug)]
pub enum Values<'a> {
    F32(Cow<'a, [f32]>),
    F64(Cow<'a, [f64]>),
}

/// Evaluates `$body` with the [`Indices`] as a slice of their own type.
macro_rules! with_indices {
    ($indices:expr, |$name:ident| $body:expr) => {
        match $indices {
            $crate::data::Indices::Short(own) => {
                let $name: &[u32] = own;
                $body
            }
            $crate::data::Indices::Long(own) => {
                let $name: &[u64] = own;
                $body
            }
        }
    };
}

/// The same for [`Values`].
macro_rules! with_values {
    ($values:expr, |$name:ident| $body:expr) => {
        match $values {
            $crate::data::Values::F32(own) => {
                let $name: &[f32] = own;
                $body
            }
            $crate::data::Values::F64(own) => {
                let $name: &[f64] = own;
                $body
            }
        }
    };
}

pub(crate) use {with_indices, with_values};

/// An integer of 32 or 64 bits.
pub trait SparseIndex: Copy + 'static {
    #[doc(hidden)]
    fn wrap(indices: Cow<'_, [Self]>) -> Indices<'_>;
}

/// `f32` or `f64`.
pub trait SparseValue: Copy + Default + AddAssign + Send + Sync + 'static {
    #[doc(hidden)]
    fn wrap(values: Cow<'_, [Self]>) -> Values<'_>;
    #[doc(hidden)]
    fn widened(self) -> f64;
}

macro_rules! index_types {
    ($variant:ident: $($own:ty),*) => {$(
        impl SparseIndex for $own {
            fn wrap(indices: Cow<'_, [Self]>) -> Indices<'_> {
                Indices::$variant(match indices {
                    Cow::Borrowed(all) => Cow::Borrowed(bytemuck::cast_slice(all)),
                    Cow::Owned(all) => all.into_iter().map(bytemuck::cast).collect(),
                })
            }
        }
    )*};
}

index_types!(Short: i32, u32);
index_types!(Long: i64, u64);
#[cfg(target_pointer_width = "32")]
index_types!(Short: usize);
#[cfg(target_pointer_width = "64")]
index_types!(Long: usize);

impl SparseValue for f32 {
    fn wrap(values: Cow<'_, [Self]>) -> Values<'_> {
        Values::F32(values)
    }

    #[inline(always)]
    fn widened(self) -> f64 {
        self.into()
    }
}

impl SparseValue for f64 {
    fn wrap(values: Cow<'_, [Self]>) -> Values<'_> {
        Values::F64(values)
    }

    #[inline(always)]
    fn widened(self) -> f64 {
        self
    }
}

impl Indices<'_> {
    pub fn len(&self) -> usize {
        with_indices!(self, |all| all.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> usize {
        with_indices!(self, |all| all[at] as usize)
    }

    pub fn slice(&self, part: Range<usize>) -> Indices<'_> {
        with_indices!(self, |all| SparseIndex::wrap(Cow::Borrowed(&all[part])))
    }
}

impl Values<'_> {
    pub fn len(&self) -> usize {
        with_values!(self, |all| all.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> f64 {
        with_values!(self, |all| all[at].widened())
    }

    pub fn are_ones(&self) -> bool {
        with_values!(self, |all| all.iter().all(|&value| value == 1.0))
    }

    pub fn borrowed(&self) -> Values<'_> {
        with_values!(self, |all| SparseValue::wrap(Cow::Borrowed(all)))
    }
}
