//! Which fold scores each row.

use super::CrossValidation;
use super::options::Folds;
use crate::data::split;
use crate::{Error, Response, Result};

/// Each row's fold, and each fold's rows of positive weight.
pub struct Assignment {
    pub fold_of_row: Vec<u32>,
    pub rows_of_fold: Vec<Vec<usize>>,
}

impl Assignment {
    pub fn new(settings: &CrossValidation, response: &Response<'_>) -> Result<Self> {
        let (rows, used) = (response.target.len(), response.used_rows().count());
        let check_length = |what: &str, length: usize| match length == rows {
            true => Ok(()),
            false => Err(Error::Data(format!(
                "there are {length} {what} for {rows} rows"
            ))),
        };
        let count = match &settings.folds {
            Folds::Count(count) => *count,
            Folds::Given(folds) => folds.iter().max().map_or(0, |&last| last as usize + 1),
        };
        if count < 2 {
            return Err(Error::Options(
                "cross-validation needs at least 2 folds".into(),
            ));
        }
        if count > used {
            return Err(Error::Data(format!(
                "there are only {used} rows, too few for {count} folds; ask for fewer folds"
            )));
        }
        let seed = settings.options.seed;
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
                split::folds(response, count, seed)
            }
        };
        let mut rows_of_fold = vec![Vec::new(); count];
        for row in response.used_rows() {
            rows_of_fold[fold_of_row[row] as usize].push(row);
        }
        if let Some(empty) = rows_of_fold.iter().position(Vec::is_empty) {
            return Err(Error::Data(format!(
                "fold {empty} has no rows of positive weight"
            )));
        }
        check_classes_are_spread(response, &fold_of_row)?;
        Ok(Self {
            fold_of_row,
            rows_of_fold,
        })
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

/// A class that lies in one fold is missing from the fit that scores that fold.
fn check_classes_are_spread(response: &Response<'_>, fold_of_row: &[u32]) -> Result<()> {
    let Some(labels) = &response.classes else {
        return Ok(());
    };
    let mut spans = vec![(u32::MAX, 0); labels.len()];
    for row in response.used_rows() {
        let (first, last) = &mut spans[response.target[row] as usize];
        (*first, *last) = (fold_of_row[row].min(*first), fold_of_row[row].max(*last));
    }
    match spans
        .into_iter()
        .zip(labels)
        .find(|((first, last), _)| first == last)
    {
        Some((_, label)) => Err(Error::Data(format!(
            "class {label} of {} lies wholly in one fold, so the fit that leaves that fold out \
             cannot learn it; each class needs rows in at least two folds or groups",
            response.name
        ))),
        None => Ok(()),
    }
}
