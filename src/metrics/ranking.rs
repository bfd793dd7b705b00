//! The area under the ROC curve. Rows are dealt into ranges of scores, which threads sort apart.

use ndarray::ArrayView2;
use rayon::prelude::*;

use crate::Response;
use crate::data::map_blocks;

/// A range of about this many rows is sorted in the cache.
const RANGE_ROWS: usize = 1 << 14;
const MOST_RANGES: usize = 256;

/// A score's key, and the row's weight: negated, unless the row is of the modelled class.
pub type Entry = (u64, f64);

/// The weights of some rows, and of the pairs among them that are ranked rightly.
#[derive(Clone, Copy, Default)]
struct Pairs {
    negative: f64,
    positive: f64,
    ranked: f64,
}

impl Pairs {
    /// Adds rows that all score higher.
    fn then(self, higher: Self) -> Self {
        Self {
            negative: self.negative + higher.negative,
            positive: self.positive + higher.positive,
            ranked: self.ranked + higher.ranked + self.negative * higher.positive,
        }
    }

    fn of_ties(ties: &[Entry]) -> Self {
        let side = |sign: f64| ties.iter().map(|tie| (sign * tie.1).max(0.0)).sum::<f64>();
        let (negative, positive) = (side(-1.0), side(1.0));
        Self {
            negative,
            positive,
            ranked: 0.5 * negative * positive,
        }
    }
}

/// The entries of some rows, by number. A share has two: its successes and its failures.
pub fn entries<'e>(
    eta: ArrayView2<'e, f64>,
    response: &'e Response<'e>,
) -> (usize, impl Fn(usize) -> Entry + Sync + 'e) {
    let is_share = |y: &f64| *y > 0.0 && *y < 1.0;
    let has_shares = response
        .target
        .par_iter()
        .with_min_len(RANGE_ROWS)
        .any(is_share);
    let entry = move |index: usize| {
        let row = index >> usize::from(has_shares);
        let y = response.target[row];
        let part = match has_shares {
            true => y - (index % 2) as f64,
            false => 2.0 * y - 1.0,
        };
        (
            sort_key(eta[[row, 0]] + response.offset(row)),
            part * response.weight(row),
        )
    };
    (eta.nrows() << usize::from(has_shares), entry)
}

/// The chance that a positive row outranks a negative one, with ties counting half.
pub fn area_under_roc(rows: usize, entry: impl Fn(usize) -> Entry + Sync) -> Option<f64> {
    let ranges = (rows / RANGE_ROWS).clamp(1, MOST_RANGES);
    let mut bounds: Vec<u64> = (0..rows)
        .step_by((rows / (16 * ranges)).max(1))
        .map(|row| entry(row).0)
        .collect();
    bounds.sort_unstable();
    let bounds: Vec<u64> = (1..ranges)
        .map(|i| bounds[i * bounds.len() / ranges])
        .collect();

    let dealt = map_blocks(rows, |rows| {
        let room = || Vec::with_capacity(3 * rows.len() / (2 * ranges));
        let mut dealt: Vec<Vec<Entry>> = (0..ranges).map(|_| room()).collect();
        // A row of weight 0 may have any target, even NaN.
        for entry in rows.map(&entry).filter(|entry| entry.1.abs() > 0.0) {
            dealt[bounds.partition_point(|&bound| bound < entry.0)].push(entry);
        }
        dealt
    });
    let of_range = |range: usize| {
        let mut entries = Vec::from_iter(dealt.iter().map(|block| &block[range][..])).concat();
        entries.sort_unstable_by_key(|entry| entry.0);
        let ties = entries.chunk_by(|a, b| a.0 == b.0);
        ties.map(Pairs::of_ties).fold(Pairs::default(), Pairs::then)
    };
    let by_range: Vec<Pairs> = (0..ranges).into_par_iter().map(of_range).collect();
    let all = by_range.into_iter().fold(Pairs::default(), Pairs::then);
    let pairs = all.negative * all.positive;
    (pairs > 0.0).then(|| all.ranked / pairs)
}

/// An integer that sorts as `value` does, and several times faster.
fn sort_key(value: f64) -> u64 {
    // Adding 0 turns -0 into 0.
    let bits = (value + 0.0).to_bits();
    if value < 0.0 { !bits } else { bits | 1 << 63 }
}
