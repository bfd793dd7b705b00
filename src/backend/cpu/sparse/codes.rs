//! The loops over the codes of plain indicators, for one plane.
//!
//! Whether a row is in a reference level cannot be predicted, so nothing branches on it. A row meets
//! several factors at once, since additions to the same few levels would wait for each other.

use std::cell::Cell;
use std::hint::select_unpredictable;

use crate::data::Factor;

const AT_ONCE: usize = 4;

/// A factor's codes, and a number for each of its levels.
struct Lookup<'l, T> {
    codes: &'l [u32],
    numbers: &'l [T],
    /// It stands in for the number of a row with no level.
    spare: T,
}

impl<'l, T: Default> Lookup<'l, T> {
    fn all(factors: &'l [Factor<'_>], by_place: &'l [T]) -> Vec<Self> {
        let plain = factors
            .iter()
            .filter(|own| own.values.is_none() && own.levels > 0);
        let lookup = |factor: &'l Factor<'_>| Self {
            codes: &factor.codes,
            numbers: &by_place[factor.places()],
            spare: T::default(),
        };
        plain.map(lookup).collect()
    }

    /// A choice between floats would be compiled to a branch, so this one is between references.
    #[inline(always)]
    fn number(&self, row: usize) -> &T {
        let (code, levels) = (self.codes[row] as usize, self.numbers.len());
        select_unpredictable(
            code < levels,
            &self.numbers[code.min(levels - 1)],
            &self.spare,
        )
    }
}

pub fn gather(factors: &[Factor<'_>], rows: &[usize], by_place: &[f64], by_row: &mut [f64]) {
    for lookup in Lookup::all(factors, by_place) {
        (by_row.iter_mut().zip(rows)).for_each(|(sum, &row)| *sum += lookup.number(row));
    }
}

pub fn scatter(factors: &[Factor<'_>], rows: &[usize], by_row: &[f64], by_place: &mut [f64]) {
    #[inline(always)]
    fn add(lookups: &[Lookup<'_, Cell<f64>>], rows: &[usize], by_row: &[f64]) {
        for (share, &row) in by_row.iter().zip(rows) {
            (lookups.iter()).for_each(|own| own.number(row).update(|sum| sum + share));
        }
    }
    let lookups = Lookup::all(factors, Cell::from_mut(by_place).as_slice_of_cells());
    let (groups, rest) = lookups.as_chunks::<AT_ONCE>();
    groups.iter().for_each(|group| add(group, rows, by_row));
    if !rest.is_empty() {
        add(rest, rows, by_row);
    }
}
