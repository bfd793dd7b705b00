//! Which rows each fit of a cross-validation learns from, and which score it.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::CrossValidation;
use super::options::Folds;
use crate::backend::{Problem, Resamples, Weights};
use crate::data::Part;
use crate::data::split::{self, Copies};
use crate::metrics::Tally;
use crate::{Error, Response, Result};

/// The most shares of rows that splits may hold: 2 GiB.
const MOST_SHARES: usize = 1 << 28;

/// How to deal rows into seeded, stratified folds.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Dealing {
    pub folds: usize,
    pub seed: u64,
    pub whole_rows: bool,
}

#[allow(missing_docs, reason = "internal")]
/// One part's share of splits that were made for all the rows. Indices count its own rows.
pub enum GivenSplits {
    FoldOfEachRow(Vec<u32>),
    Listed {
        splits: Vec<(Vec<usize>, Vec<usize>)>,
        /// The most times that a split fits one row, in any part.
        most_repeats: usize,
    },
}

pub struct Splits {
    /// Empty if there are `shares`.
    fold_of_row: Vec<u32>,
    shares: Vec<Vec<f64>>,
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
        let is_dealt = matches!(settings.folds, Folds::Count(_)) && !settings.options.whole_rows;
        let copies = is_dealt.then(|| Copies::of(response)).flatten();
        let dealt = copies.as_ref().map_or(response, |copies| &copies.response);
        let count = settings.folds.count(dealt.used_rows().count())?;
        let folds = match (&settings.folds, &settings.groups) {
            (Folds::Splits(splits), _) => return Self::listed(response, splits, 1),
            (Folds::EachRow, _) => {
                let mut folds = vec![0; rows];
                (response.used_rows().zip(0..)).for_each(|(row, fold)| folds[row] = fold);
                folds
            }
            (Folds::Given(folds), _) => {
                check_length("folds", folds.len()).map(|()| folds.clone())?
            }
            (Folds::Count(_), Some(groups)) => {
                check_length("groups", groups.len())?;
                let of_copies =
                    |copies: &Copies| copies.row_of.iter().map(|&row| groups[row]).collect();
                let expanded: Option<Vec<u64>> = copies.as_ref().map(of_copies);
                split::grouped_folds(dealt, expanded.as_ref().unwrap_or(groups), count, seed)?
            }
            (Folds::Count(_), None) => {
                check_class_sizes(dealt, count)?;
                split::folds(dealt, count, seed)
            }
        };
        Self::of_folds(response, copies, folds, count)
    }

    /// The folds of one part of the rows. The one numbered `first` gets the first row.
    pub fn dealt(response: &Response<'_>, how: Dealing, first: usize) -> Result<Self> {
        let copies = (!how.whole_rows).then(|| Copies::of(response)).flatten();
        let dealt = copies.as_ref().map_or(response, |copies| &copies.response);
        let turned = |fold: u32| ((fold as usize + first) % how.folds) as u32;
        let folds = split::folds(dealt, how.folds, how.seed)
            .into_iter()
            .map(turned)
            .collect();
        Self::of_folds(response, copies, folds, how.folds)
    }

    /// The same, of `count` splits that the user made.
    pub fn given(response: &Response<'_>, given: &GivenSplits, count: usize) -> Result<Self> {
        match given {
            GivenSplits::FoldOfEachRow(folds)
                if folds.len() == response.target.len()
                    && folds.iter().all(|&fold| (fold as usize) < count) =>
            {
                Self::of_folds(response, None, folds.clone(), count)
            }
            GivenSplits::Listed {
                splits,
                most_repeats,
            } if splits.len() == count => Self::listed(response, splits, *most_repeats),
            _ => Err(Error::Data("the splits do not suit these rows".into())),
        }
    }

    /// `folds` are those of the copies, if there are any, and otherwise of the rows.
    fn of_folds(
        response: &Response<'_>,
        copies: Option<Copies>,
        folds: Vec<u32>,
        count: usize,
    ) -> Result<Self> {
        if let Some(copies) = copies {
            let split = |fold| copies.split(response, |copy| folds[copy] as usize == fold);
            return Self::of_shares(response, (0..count).map(split));
        }
        let mut tested = vec![Vec::new(); count];
        for row in response.used_rows() {
            tested[folds[row] as usize].push(row);
        }
        Ok(Self {
            fold_of_row: folds,
            shares: Vec::new(),
            tested: tested.into_iter().map(|rows| response.part(rows)).collect(),
        })
    }

    fn listed(
        response: &Response<'_>,
        splits: &[(Vec<usize>, Vec<usize>)],
        most_repeats: usize,
    ) -> Result<Self> {
        let rows = response.target.len();
        let mut named = splits
            .iter()
            .flat_map(|(fitted, scored)| fitted.iter().chain(scored));
        if let Some(row) = named.find(|&&row| row >= rows) {
            return Err(Error::Data(format!(
                "a split has the index {row}, but there are only {rows} rows"
            )));
        }
        let split = |(fitted, scored): &(Vec<usize>, Vec<usize>)| {
            let mut shares = vec![0.0; rows];
            fitted.iter().for_each(|&row| shares[row] += 1.0);
            let most = shares
                .iter()
                .copied()
                .fold(most_repeats.max(1) as f64, f64::max);
            shares.iter_mut().for_each(|share| *share /= most);
            let used = scored.iter().filter(|&&row| response.weight(row) > 0.0);
            (shares, response.part(used.copied().collect()))
        };
        Self::of_shares(response, splits.iter().map(split))
    }

    fn of_shares(
        response: &Response<'_>,
        splits: impl ExactSizeIterator<Item = (Vec<f64>, Part)>,
    ) -> Result<Self> {
        let (count, rows) = (splits.len(), response.target.len());
        if count.saturating_mul(rows) > MOST_SHARES {
            return Err(Error::Limit(format!(
                "{count} splits of {rows} rows need a weight for each row in each, and the limit \
                 is {MOST_SHARES} weights; ask for fewer splits"
            )));
        }
        let (shares, tested) = splits.unzip();
        Ok(Self {
            fold_of_row: Vec::new(),
            shares,
            tested,
        })
    }

    /// The share of each row's weight that one split learns from.
    pub fn shares_of(&self, split: usize, response: &Response<'_>) -> Vec<f64> {
        let share = |row| self.resamples().share(row, Weights::Kept(split as u32));
        (0..response.target.len()).map(share).collect()
    }

    /// With `only` one of the splits, if that is given.
    pub fn narrowed(mut self, only: Option<usize>, response: &Response<'_>) -> Self {
        let Some(split) = only else { return self };
        Self {
            shares: vec![self.shares_of(split, response)],
            fold_of_row: Vec::new(),
            tested: vec![self.tested.swap_remove(split)],
        }
    }

    pub fn tested(&self) -> &[Part] {
        &self.tested
    }

    pub fn resamples(&self) -> Resamples<'_> {
        match self.shares.is_empty() {
            true => Resamples::Folds(&self.fold_of_row),
            false => Resamples::Shares(&self.shares),
        }
    }

    pub fn census(&self, response: &Response<'_>) -> Census {
        let classes = response.classes.as_ref().map_or(1, Vec::len);
        let mut is_learnt = Array2::from_elem((self.tested.len(), classes), false);
        for (split, mut is_learnt) in (0..).zip(is_learnt.outer_iter_mut()) {
            let is_kept = |&row: &usize| self.resamples().share(row, Weights::Kept(split)) > 0.0;
            let is_new = |&class: &usize| !std::mem::replace(&mut is_learnt[class], true);
            // The first few rows usually show every class.
            response
                .used_rows()
                .filter(is_kept)
                .flat_map(|row| response.classes_of(row))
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
                "class {} of {} lies wholly in the rows that one fit leaves out, so that fit \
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
        .flat_map(|row| response.classes_of(row))
        .for_each(|class| sizes[class] += 1);
    match sizes.into_iter().zip(labels).min() {
        Some((size, label)) if size < folds => Err(Error::Data(format!(
            "class {label} of {} has only {size} of the {folds} rows that {folds} folds need; \
             ask for fewer folds, or merge it with another class",
            response.name
        ))),
        _ => Ok(()),
    }
}
