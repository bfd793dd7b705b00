//! Cells so far from the rest of their column that they alone make its spread, as a marker of
//! missing values such as -9999999999 does.

use serde::{Deserialize, Serialize};

use super::features::Features;
use super::moments::Moments;
use super::suspects::{DOMINANCE, Distances, Suspect};

/// How many times further out far cells must be than any other cell. A long tail has no such gap.
const GAP: f64 = 30.0;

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

impl Extreme {
    /// The columns that have far cells. `moments` are those of `features`, and finite.
    pub fn find(features: &Features<'_>, weights: Option<&[f64]>, moments: &Moments) -> Vec<Self> {
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let suspects = Suspect::find(features, weight, moments);
        if suspects.is_empty() {
            return Vec::new();
        }
        let distances = match features.parts() {
            Some(_) => Suspect::measure_stored(&suspects, features, weight),
            None => Suspect::measure_all(&suspects, features, weight),
        };
        let judge = |(suspect, all): (&Suspect, Distances)| {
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
            // Of millions of sparse columns, most may be zeros but for a few large cells.
            let is_rare = features.parts().is_some() && found.bulk.squares[0] == 0.0;
            (all.nearest_beyond > GAP * all.furthest_within && !is_rare).then_some(found)
        };
        suspects.iter().zip(distances).filter_map(judge).collect()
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
