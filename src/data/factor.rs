//! Adjacent columns of which each row has at most one, stored as a code a row.

use std::borrow::Cow;
use std::ops::Range;

/// The indicators of a factor's levels, each perhaps times a value.
#[derive(Clone, Debug)]
pub struct Factor<'a> {
    /// The place of level 0 among the features.
    pub first: usize,
    pub levels: usize,
    /// Each row's level. One that is not below `levels`, such as [`Self::NONE`], has no column.
    pub codes: Cow<'a, [u32]>,
    /// What each row has in place of 1, as in an interaction with a number.
    pub values: Option<Cow<'a, [f64]>>,
}

impl<'a> Factor<'a> {
    /// The code of a row in the reference level.
    pub const NONE: u32 = u32::MAX;

    /// Indicators in these places among the features.
    pub fn new(places: Range<usize>, codes: impl Into<Cow<'a, [u32]>>) -> Self {
        Self {
            first: places.start,
            levels: places.len(),
            codes: codes.into(),
            values: None,
        }
    }

    pub fn times(mut self, values: impl Into<Cow<'a, [f64]>>) -> Self {
        self.values = Some(values.into());
        self
    }

    pub fn places(&self) -> Range<usize> {
        self.first..self.first + self.levels
    }

    /// A row's place among the features, and its value there.
    #[inline]
    pub fn entry(&self, row: usize) -> Option<(usize, f64)> {
        let code = self.codes[row] as usize;
        let value = || self.values.as_ref().map_or(1.0, |values| values[row]);
        (code < self.levels).then(|| (self.first + code, value()))
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Factor<'_> {
        Factor {
            codes: Cow::Borrowed(&self.codes[rows.clone()]),
            values: (self.values.as_deref()).map(|values| Cow::Borrowed(&values[rows])),
            ..*self
        }
    }

    pub(super) fn select(&self, rows: &[usize]) -> Factor<'static> {
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        Factor {
            codes: rows.iter().map(|&row| self.codes[row]).collect(),
            values: self.values.as_deref().map(pick),
            ..*self
        }
    }
}
