//! Columns that may have far cells, and how far from its median each of their cells lies.

use std::collections::BTreeMap;

use ndarray::{Axis, Zip};

use super::features::{Block, Features, Scratch};
use super::moments::Moments;
use super::validate::map_blocks;

/// The rows that show what a column is usually like. Most fits need read no others.
const GLANCE: usize = 64;
/// How many times the far cells must multiply a column's spread.
pub const DOMINANCE: f64 = 100.0;
/// The cells of a glance that are copied at once.
const HELD_CELLS: usize = 1 << 17;
const READ_ROWS: usize = 64;

/// A column whose spread is far more than a glance suggests.
pub struct Suspect {
    pub column: usize,
    pub median: f64,
    /// The distance from the median beyond which a cell is far.
    pub fence: f64,
}

/// Distances from a suspect's median, over some rows.
#[derive(Clone, Copy)]
pub struct Distances {
    /// `Σ weight * distance^k` within the fence, for k of 0, 1 and 2.
    pub sums: [f64; 3],
    pub furthest_within: f64,
    pub nearest_beyond: f64,
    pub beyond: usize,
    pub first: Option<(usize, f64)>,
}

impl Suspect {
    pub fn find(
        features: &Features<'_>,
        weight: impl Fn(usize) -> f64,
        moments: &Moments,
    ) -> Vec<Self> {
        let start = |part: usize| part * features.rows() / GLANCE;
        let first_used = |part| (start(part)..start(part + 1)).find(|&row| weight(row) > 0.0);
        let rows: Vec<usize> = (0..GLANCE).filter_map(first_used).collect();
        // So few rows are no read of the data.
        let features = &features.metered(&Default::default());
        if features.parts().is_some() {
            return Self::find_among_stored(features, &rows, moments);
        }
        // Of two cells that are far apart, one is far from the median. That clears most columns.
        let gaps: Vec<f64> = (0..features.columns())
            .map(|column| 2.0 * moments.population_sd(column) / (0.3 * DOMINANCE))
            .collect();
        let step = 2 * (HELD_CELLS / (2 * gaps.len()).max(1)).max(1);
        let glances = || {
            rows.chunks(step)
                .map(|rows| features.select(rows).to_dense())
        };
        let mut wide_pairs = vec![0; gaps.len()];
        for glance in glances() {
            for pair in (glance.axis_chunks_iter(Axis(0), 2)).filter(|pair| pair.nrows() == 2) {
                let cells = Zip::from(&mut wide_pairs).and(pair.row(0)).and(pair.row(1));
                (cells.and(&gaps))
                    .for_each(|count, a, b, gap| *count += usize::from((a - b).abs() > *gap));
            }
        }
        let open = (0..gaps.len()).filter(|&column| wide_pairs[column] < rows.len() / 4 + 2);
        let mut open = Vec::from_iter(open.map(|column| (column, Vec::new())));
        for glance in glances().take(if open.is_empty() { 0 } else { GLANCE }) {
            (open.iter_mut()).for_each(|(column, values)| values.extend(glance.column(*column)));
        }
        let examine = |(column, values)| Self::examine(column, values, moments);
        open.into_iter().filter_map(examine).collect()
    }

    fn find_among_stored(features: &Features<'_>, rows: &[usize], moments: &Moments) -> Vec<Self> {
        let mut glance = BTreeMap::<usize, Vec<f64>>::new();
        for &row in rows {
            features.each_row(row..row + 1, |_, entries| {
                (entries.iter()).for_each(|&(j, value)| glance.entry(j).or_default().push(value));
            });
        }
        let examine = |column: usize| match glance.remove(&column) {
            Some(mut values) => {
                values.resize(rows.len(), 0.0);
                Self::examine(column, values, moments)
            }
            None => Self::beyond(column, (0.0, None), moments),
        };
        (0..features.columns()).filter_map(examine).collect()
    }

    /// `values` are the column's in the rows of a glance.
    fn examine(column: usize, mut values: Vec<f64>, moments: &Moments) -> Option<Self> {
        let median = quantile(&mut values, 0.5)?;
        (values.iter_mut()).for_each(|value| *value = (*value - median).abs());
        values.retain(|&distance| distance > 0.0);
        Self::beyond(column, (median, quantile(&mut values, 0.75)), moments)
    }

    fn beyond(
        column: usize,
        (median, usual): (f64, Option<f64>),
        moments: &Moments,
    ) -> Option<Self> {
        // A column that shows no variation may be a rare indicator.
        let (usual, spread) = (usual.unwrap_or(1.0), moments.population_sd(column));
        (spread > 0.3 * DOMINANCE * usual).then_some(Self {
            column,
            median,
            fence: spread.min(1e6 * usual),
        })
    }

    pub fn measure_all(
        suspects: &[Self],
        features: &Features<'_>,
        weight: impl Fn(usize) -> f64 + Sync,
    ) -> Vec<Distances> {
        let blocks = map_blocks(features.rows(), |rows| {
            let (mut all, scratch) = (
                vec![Distances::NONE; suspects.len()],
                &mut Scratch::default(),
            );
            for first in rows.clone().step_by(READ_ROWS) {
                let read = first..rows.end.min(first + READ_ROWS);
                let block = features.read(read.clone(), scratch);
                for row in read.filter(|&row| weight(row) > 0.0) {
                    for (all, suspect) in all.iter_mut().zip(suspects) {
                        let value = match block {
                            Block::F32(x) => x[[row - first, suspect.column]].into(),
                            Block::F64(x) => x[[row - first, suspect.column]],
                        };
                        *all = all.then(suspect.measure(row, value, weight(row)));
                    }
                }
            }
            all
        });
        let of_blocks = |index: usize| blocks.iter().map(move |block| block[index]);
        let all = |index| of_blocks(index).fold(Distances::NONE, Distances::then);
        (0..suspects.len()).map(all).collect()
    }

    /// The same from the stored cells. The zeros of a column whose median is 0 only add weight.
    pub fn measure_stored(
        suspects: &[Self],
        features: &Features<'_>,
        weight: impl Fn(usize) -> f64,
    ) -> Vec<Distances> {
        let off_zero = Vec::from_iter((0..suspects.len()).filter(|&at| suspects[at].median != 0.0));
        let mut all = vec![Distances::NONE; suspects.len()];
        // The weight of all the rows, and for each suspect that of its measured ones and the last.
        let (mut total, mut measured) = (0.0, vec![(0.0, None); suspects.len()]);
        features.each_row(0..features.rows(), |row, entries| {
            let place = |j| suspects.binary_search_by_key(&j, |own| own.column).ok();
            let stored = entries
                .iter()
                .filter_map(|&(j, value)| Some((place(j)?, value)));
            total += weight(row);
            for (at, value) in stored.chain(off_zero.iter().map(|&at| (at, 0.0))) {
                if weight(row) > 0.0 && measured[at].1 != Some(row) {
                    all[at] = all[at].then(suspects[at].measure(row, value, weight(row)));
                    measured[at] = (measured[at].0 + weight(row), Some(row));
                }
            }
        });
        (all.iter_mut().zip(measured)).for_each(|(all, (own, _))| all.sums[0] += total - own);
        all
    }

    fn measure(&self, row: usize, value: f64, weight: f64) -> Distances {
        let distance = value - self.median;
        match distance.abs() <= self.fence {
            true => Distances {
                sums: [weight, weight * distance, weight * distance * distance],
                furthest_within: distance.abs(),
                ..Distances::NONE
            },
            false => Distances {
                nearest_beyond: distance.abs(),
                beyond: 1,
                first: Some((row, value)),
                ..Distances::NONE
            },
        }
    }
}

impl Distances {
    const NONE: Self = Self {
        sums: [0.0; 3],
        furthest_within: 0.0,
        nearest_beyond: f64::INFINITY,
        beyond: 0,
        first: None,
    };

    fn then(self, later: Self) -> Self {
        Self {
            sums: std::array::from_fn(|power| self.sums[power] + later.sums[power]),
            furthest_within: self.furthest_within.max(later.furthest_within),
            nearest_beyond: self.nearest_beyond.min(later.nearest_beyond),
            beyond: self.beyond + later.beyond,
            first: self.first.or(later.first),
        }
    }
}

fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    let place = (values.len().checked_sub(1)? as f64 * share) as usize;
    Some(*values.select_nth_unstable_by(place, f64::total_cmp).1)
}
