//! Which rows each fit of a cross-validation learns from, and which score it.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::CrossValidation;
use super::options::Folds;
use crate::backend::{Problem, Resamples, Weights};
use crate::data::{Part, split};
use crate::metrics::Tally;
use crate::{Error, Response, Result};

pub struct Splits {
    fold_of_row: Vec<u32>,
    tested: Vec<Part>,
}

/// What each split holds. Those of parts of the rows merge.
#[derive(Serialize, Deserialize)]
pub struct Census {
    pub tested_rows: Vec<usize>,
    /// Splits x classes: whether the class has a row to learn from.
    is_learnt: Array2<bool>,
}

impl Splits {
    pub fn new(settings: &CrossValidation, response: &Response<'_>) -> Result<Self> {
        let (rows, seed) = (response.target.len(), settings.options.seed);
        let check_length = |what: &str, length: usize| match length == rows {
            true => Ok(()),
            false => Err(Error::Data(format!(
                "there are {length} {what} for {rows} rows"
            ))),
        };
        let count = settings.folds.count(response.used_rows().count())?;
        let fold_of_row = match (&settings.folds, &settings.groups) {
            (Folds::Given(folds), _) => {
                check_length("folds", folds.len()).map(|()| folds.clone())?
            }
            (Folds::Count(_), Some(groups)) => {
                check_length("groups", groups.len())?;
                split::grouped_folds(response, groups, count, seed)?
            }
            (Folds::Count(_), None) => {
                check_class_sizes(response, count)?;
                return Ok(Self::dealt(response, count, seed, 0));
            }
        };
        Ok(Self::of_folds(response, fold_of_row, count))
    }

    /// Seeded, stratified folds, of which the one numbered `first` gets the first row.
    pub fn dealt(response: &Response<'_>, count: usize, seed: u64, first: usize) -> Self {
        let mut folds = split::folds(response, count, seed);
        (folds.iter_mut()).for_each(|fold| *fold = ((*fold as usize + first) % count) as u32);
        Self::of_folds(response, folds, count)
    }

    fn of_folds(response: &Response<'_>, fold_of_row: Vec<u32>, count: usize) -> Self {
        let mut tested = vec![Vec::new(); count];
        for row in response.used_rows() {
            tested[fold_of_row[row] as usize].push(row);
        }
        Self {
            fold_of_row,
            tested: tested.into_iter().map(|rows| response.part(rows)).collect(),
        }
    }

    pub fn resamples(&self) -> Resamples<'_> {
        Resamples::Folds(&self.fold_of_row)
    }

    pub fn census(&self, response: &Response<'_>) -> Census {
        let classes = response.classes.as_ref().map_or(1, Vec::len);
        let mut is_learnt = Array2::from_elem((self.tested.len(), classes), false);
        for (split, mut is_learnt) in (0..).zip(is_learnt.outer_iter_mut()) {
            let is_kept = |&row: &usize| self.resamples().share(row, Weights::Kept(split)) > 0.0;
            let is_new =
                |&row: &usize| !std::mem::replace(&mut is_learnt[response.class(row)], true);
            // The first few rows usually show every class.
            response
                .used_rows()
                .filter(is_kept)
                .filter(is_new)
                .nth(classes.saturating_sub(1));
        }
        Census {
            tested_rows: self.tested.iter().map(|part| part.rows.len()).collect(),
            is_learnt,
        }
    }

    /// [`Tally::of_fits`] on the rows that one split tests.
    pub fn tally(
        &self,
        all: &Problem<'_>,
        split: usize,
        thetas: &Array2<f64>,
        ranked: bool,
    ) -> Vec<Tally> {
        let Part { rows, response } = &self.tested[split];
        let features = &all.features.select(rows);
        Tally::of_fits(
            &Problem {
                features,
                response,
                ..*all
            },
            thetas,
            ranked,
        )
    }
}

impl Census {
    pub fn merge(&mut self, other: &Self) {
        let counts = self.tested_rows.iter_mut().zip(&other.tested_rows);
        counts.for_each(|(all, more)| *all += more);
        self.is_learnt |= &other.is_learnt;
    }

    /// Refuses splits that cannot be fitted or scored.
    pub fn check(&self, labels: &Response<'_>) -> Result<()> {
        let empty = self.tested_rows.iter().position(|&rows| rows == 0);
        let unlearnt = self.is_learnt.indexed_iter().find(|(_, learnt)| !**learnt);
        Err(Error::Data(match (empty, unlearnt, &labels.classes) {
            (None, None, _) => return Ok(()),
            (Some(empty), ..) => format!("fold {empty} has no rows of positive weight"),
            (_, Some(((split, _), _)), None) => format!("fold {split} leaves no rows to fit"),
            (_, Some(((_, class), _)), Some(classes)) => format!(
                "class {} of {} lies wholly in one fold, so the fit that leaves that fold out \
                 cannot learn it; each class needs rows in at least two folds or groups",
                classes[class], labels.name
            ),
        }))
    }
}

fn check_class_sizes(response: &Response<'_>, folds: usize) -> Result<()> {
    let Some(labels) = &response.classes else {
        return Ok(());
    };
    let mut sizes = vec![0; labels.len()];
    response
        .used_rows()
        .for_each(|row| sizes[response.target[row] as usize] += 1);
    match sizes.into_iter().zip(labels).min() {
        Some((size, label)) if size < folds => Err(Error::Data(format!(
            "class {label} of {} has only {size} of the {folds} rows that {folds} folds need; \
             ask for fewer folds, or merge it with another class",
            response.name
        ))),
        _ => Ok(()),
    }
}
