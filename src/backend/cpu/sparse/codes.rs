//! The loops over the codes of plain indicators, for one plane.
//!
//! Whether a row is in a reference level cannot be predicted, so nothing branches on it. A row meets
//! several factors at once, since additions to the same few levels would wait for each other.

use std::cell::Cell;
use std::hint::select_unpredictable;

use crate::data::Factor;

const AT_ONCE: usize = 4;

fn plain<'f, 'c>(factors: &'f [Factor<'c>]) -> impl Iterator<Item = &'f Factor<'c>> {
    (factors.iter()).filter(|own| own.values.is_none() && own.levels > 0)
}

pub fn gather(factors: &[Factor<'_>], rows: &[usize], by_place: &[f64], by_row: &mut [f64]) {
    for factor in plain(factors) {
        let (codes, numbers) = (&factor.codes[..], &by_place[factor.places()]);
        for (sum, &row) in by_row.iter_mut().zip(rows) {
            let (code, levels) = (codes[row] as usize, numbers.len());
            // A choice between floats would be compiled to a branch.
            let bits = numbers[code.min(levels - 1)].to_bits();
            *sum += f64::from_bits(select_unpredictable(code < levels, bits, 0));
        }
    }
}

/// A factor's codes, and a sum for each of its levels.
struct Lookup<'l> {
    codes: &'l [u32],
    sums: &'l [Cell<f64>],
    /// It takes the share of a row with no level.
    spare: Cell<f64>,
}

impl Lookup<'_> {
    #[inline(always)]
    fn sum(&self, row: usize) -> &Cell<f64> {
        let (code, levels) = (self.codes[row] as usize, self.sums.len());
        select_unpredictable(code < levels, &self.sums[code.min(levels - 1)], &self.spare)
    }
}

pub fn scatter(factors: &[Factor<'_>], rows: &[usize], by_row: &[f64], by_place: &mut [f64]) {
    #[inline(always)]
    fn add(lookups: &[Lookup<'_>], rows: &[usize], by_row: &[f64]) {
        for (share, &row) in by_row.iter().zip(rows) {
            (lookups.iter()).for_each(|own| own.sum(row).update(|sum| sum + share));
        }
    }
    let by_place = Cell::from_mut(by_place).as_slice_of_cells();
    let lookups = Vec::from_iter(plain(factors).map(|factor| Lookup {
        codes: &factor.codes,
        sums: &by_place[factor.places()],
        spare: Cell::default(),
    }));
    let (groups, rest) = lookups.as_chunks::<AT_ONCE>();
    groups.iter().for_each(|group| add(group, rows, by_row));
    if !rest.is_empty() {
        add(rest, rows, by_row);
    }
}
