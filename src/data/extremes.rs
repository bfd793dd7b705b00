//! Cells so far from the rest of their column that they alone make its spread, as a marker of
//! missing values such as -9999999999 does.

use ndarray::{Axis, Zip};
use serde::{Deserialize, Serialize};

use super::features::{Block, Features, Scratch};
use super::moments::Moments;
use super::validate::map_blocks;

/// The rows that show what a column is usually like. Most fits need read no others.
const GLANCE: usize = 64;
/// How many times the far cells must multiply a column's spread.
const DOMINANCE: f64 = 100.0;
/// How many times further out they must be than any other cell. A long tail has no such gap.
const GAP: f64 = 30.0;
const READ_ROWS: usize = 64;

/// The far cells of one column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extreme {
    pub column: usize,
    /// The moments of all its other cells.
    pub bulk: Moments,
    pub cells: usize,
    /// The row and value of the first.
    pub first: (usize, f64),
}

/// A column whose spread is far more than a glance suggests.
struct Suspect {
    column: usize,
    median: f64,
    /// The distance from the median beyond which a cell is far.
    fence: f64,
}

/// Distances from a suspect's median, over some rows.
#[derive(Clone, Copy)]
struct Distances {
    /// `Σ weight * distance^k` within the fence, for k of 0, 1 and 2.
    sums: [f64; 3],
    furthest_within: f64,
    nearest_beyond: f64,
    beyond: usize,
    first: Option<(usize, f64)>,
}

impl Extreme {
    /// The columns that have far cells. `moments` are those of `features`, and finite.
    pub fn find(features: &Features<'_>, weights: Option<&[f64]>, moments: &Moments) -> Vec<Self> {
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let suspects = Suspect::find(features, weight, moments);
        if suspects.is_empty() {
            return Vec::new();
        }
        let blocks = map_blocks(features.rows(), |rows| {
            let (mut all, scratch) = (
                vec![Distances::NONE; suspects.len()],
                &mut Scratch::default(),
            );
            for first in rows.clone().step_by(READ_ROWS) {
                let read = first..rows.end.min(first + READ_ROWS);
                let block = features.read(read.clone(), scratch);
                for row in read.filter(|&row| weight(row) > 0.0) {
                    for (all, suspect) in all.iter_mut().zip(&suspects) {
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
        let judge = |(index, suspect): (usize, &Suspect)| {
            let all = blocks
                .iter()
                .map(|block| block[index])
                .fold(Distances::NONE, Distances::then);
            let [weight, sum, squares] = all.sums;
            let found = Self {
                column: suspect.column,
                bulk: Moments {
                    weight,
                    mean: vec![suspect.median + sum / weight],
                    squares: vec![squares - sum * (sum / weight)],
                },
                cells: all.beyond,
                first: all.first?,
            };
            (all.nearest_beyond > GAP * all.furthest_within).then_some(found)
        };
        suspects.iter().enumerate().filter_map(judge).collect()
    }

    /// Whether the far cells make nearly all of the spread in `moments`, and the others some.
    pub fn dominates(&self, moments: &Moments) -> bool {
        let spread = DOMINANCE * self.bulk.population_sd(0);
        !self.bulk.is_constant(0) && spread < moments.population_sd(self.column)
    }

    /// Adds what was found in later rows, which begin at row `first`. Each list comes with the
    /// moments of its rows.
    pub fn merge(
        (all, own): (&mut Vec<Self>, &Moments),
        (more, theirs): (&[Self], &Moments),
        first: usize,
    ) {
        for found in &mut *all {
            let other = more.iter().find(|other| other.column == found.column);
            found.cells += other.map_or(0, |other| other.cells);
            found
                .bulk
                .merge(&other.map_or(theirs.of_column(found.column), |other| other.bulk.clone()));
        }
        for mut other in more.iter().cloned() {
            if all.iter().all(|found| found.column != other.column) {
                other.bulk.merge(&own.of_column(other.column));
                other.first.0 += first;
                all.push(other);
            }
        }
    }
}

impl Suspect {
    fn find(
        features: &Features<'_>,
        weight: impl Fn(usize) -> f64,
        moments: &Moments,
    ) -> Vec<Self> {
        let start = |part: usize| part * features.rows() / GLANCE;
        let first_used = |part| (start(part)..start(part + 1)).find(|&row| weight(row) > 0.0);
        let rows: Vec<usize> = (0..GLANCE).filter_map(first_used).collect();
        // So few rows are no read of the data.
        let glance = features
            .metered(&Default::default())
            .select(&rows)
            .to_dense();
        let examine = |column: usize| {
            let (mut values, spread) = (
                glance.column(column).to_vec(),
                moments.population_sd(column),
            );
            let median = quantile(&mut values, 0.5)?;
            values
                .iter_mut()
                .for_each(|value| *value = (*value - median).abs());
            values.retain(|&distance| distance > 0.0);
            // A column that shows no variation may be a rare indicator.
            let usual = quantile(&mut values, 0.75).unwrap_or(1.0);
            let fence = spread.min(1e6 * usual);
            (spread > 0.3 * DOMINANCE * usual).then_some(Self {
                column,
                median,
                fence,
            })
        };
        // Of two cells that are far apart, one is far from the median. That clears most columns.
        let gaps: Vec<f64> = (0..features.columns())
            .map(|column| 2.0 * moments.population_sd(column) / (0.3 * DOMINANCE))
            .collect();
        let mut wide_pairs = vec![0; gaps.len()];
        for pair in glance
            .axis_chunks_iter(Axis(0), 2)
            .filter(|pair| pair.nrows() == 2)
        {
            let cells = Zip::from(&mut wide_pairs)
                .and(pair.row(0))
                .and(pair.row(1))
                .and(&gaps);
            cells.for_each(|count, a, b, gap| *count += usize::from((a - b).abs() > *gap));
        }
        let is_open = |&column: &usize| wide_pairs[column] < rows.len() / 4 + 2;
        (0..features.columns())
            .filter(is_open)
            .filter_map(examine)
            .collect()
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
