//! Checking a response, and numbering its classes.

use std::ops::Range;

use rayon::prelude::*;

use super::Response;
use crate::family::Loss;
use crate::math::simd::all;
use crate::{Error, Result};

/// The most classes of a multinomial fit. More is nearly always a numeric target by mistake.
pub const MAX_CLASSES: usize = 1000;
const BLOCK_ROWS: usize = 1 << 15;

fn is_binary(values: &[f64]) -> bool {
    all(values, |y| (y == 0.0) | (y == 1.0))
}

/// The results for fixed blocks of rows, in order, from all threads.
pub fn map_blocks<T: Send>(rows: usize, each: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    let firsts = (0..rows).into_par_iter().step_by(BLOCK_ROWS);
    firsts
        .map(|first| each(first..rows.min(first + BLOCK_ROWS)))
        .collect()
}

impl Response<'_> {
    /// Checks every row of positive weight. For a family with classes, the result holds indices.
    pub(crate) fn checked(mut self, loss: Loss, rows: usize) -> Result<Self> {
        let lengths = [
            ("target has", Some(self.target.len())),
            ("weights have", self.weights.as_deref().map(<[f64]>::len)),
            ("repeats have", self.repeats.as_deref().map(<[f64]>::len)),
            ("trials have", self.trials.as_deref().map(<[f64]>::len)),
            ("offsets have", self.offsets.as_deref().map(<[f64]>::len)),
        ];
        let of_clusters = (self.clusters.iter()).map(|way| ("clusters have", Some(way.ids.len())));
        for (subject, length) in lengths.into_iter().chain(of_clusters) {
            if let Some(length) = length.filter(|&length| length != rows) {
                return Err(Error::Data(format!(
                    "the features have {rows} rows, but the {subject} {length}"
                )));
            }
        }
        self = self.divide_by_trials(loss)?;
        if loss.is_softmax() && self.offsets.is_some() {
            return Err(Error::Options(
                "a multinomial fit takes no offset: added to every class, it has no effect".into(),
            ));
        }
        if self.classes.is_some() && !loss.has_classes() {
            return Err(Error::Data(format!(
                "{} holds class labels, but a {loss} fit needs numbers",
                self.name
            )));
        }
        let check = |mut rows: Range<usize>| match self.is_plainly_valid(loss, rows.clone()) {
            true => Ok(()),
            false => rows.try_for_each(|row| self.check_row(loss, row)),
        };
        map_blocks(rows, check)
            .into_iter()
            .collect::<Result<()>>()?;
        if loss.has_classes() && self.classes.is_none() {
            return self.number_classes(loss);
        }
        Ok(self)
    }

    /// The rows of positive weight.
    pub(crate) fn used_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.target.len()).filter(|&row| self.weight(row) > 0.0)
    }

    /// A quick test that the usual rows pass. The rest are judged one by one.
    fn is_plainly_valid(&self, loss: Loss, rows: Range<usize>) -> bool {
        let within = |values: Option<&[f64]>, least: f64| {
            values
                .is_none_or(|values| all(&values[rows.clone()], |x| (x >= least) & (x <= f64::MAX)))
        };

        let is_target = match &self.classes {
            Some(classes) => classes.len() >= 2 && is_binary(&self.target[rows.clone()]),
            None => within(Some(&self.target), loss.least_target().0),
        };
        is_target
            && within(self.weights.as_deref(), 0.0)
            && within(self.offsets.as_deref(), f64::MIN)
    }

    #[inline]
    fn check_row(&self, loss: Loss, row: usize) -> Result<()> {
        let (weight, y, offset) = (self.weight(row), self.target[row], self.offset(row));
        let (least, too_small) = loss.least_target();
        let is_index = |classes: &Vec<String>| {
            y >= 0.0 && y == (y as usize) as f64 && y < classes.len() as f64
                || (0.0..1.0).contains(&y) && loss.is_binary() && self.takes_shares()
        };
        let (subject, value, rule) = if !(weight.is_finite() && weight >= 0.0) {
            (
                "the weight",
                weight,
                "weights must be finite, and 0 or more",
            )
        } else if weight == 0.0 {
            return Ok(());
        } else if !y.is_finite() {
            (&*self.name, y, "a target must be a finite number")
        } else if !offset.is_finite() {
            (
                "the offset",
                offset,
                "offsets must be finite, so exposures must be positive",
            )
        } else if y < least {
            (&*self.name, y, too_small)
        } else if !self.classes.as_ref().is_none_or(is_index) {
            (&*self.name, y, "that is not the index of a class")
        } else {
            return Ok(());
        };
        Err(Error::Data(format!(
            "{subject} is {value} in row {}: {rule}",
            row + 1
        )))
    }

    fn number_classes(mut self, loss: Loss) -> Result<Self> {
        let place = |values: &[f64], y: f64| values.partition_point(|&value| value < y);
        let insert = |mut values: Vec<f64>, y: f64| {
            let at = place(&values, y);
            if values.get(at) != Some(&y) && values.len() <= MAX_CLASSES {
                // Adding 0 turns -0 into 0.
                values.insert(at, y + 0.0);
            }
            values
        };
        let distinct = |rows: Range<usize>| {
            let most = if is_binary(&self.target[rows.clone()]) {
                2
            } else {
                MAX_CLASSES + 1
            };
            let mut values = Vec::new();
            for row in rows.filter(|&row| self.weight(row) > 0.0) {
                values = insert(values, self.target[row]);
                if values.len() == most {
                    break;
                }
            }
            values
        };
        let values = map_blocks(self.target.len(), distinct)
            .into_iter()
            .flatten()
            .fold(Vec::new(), insert);
        if loss.is_binary() && values.len() > 2 && self.is_within_shares() {
            return Ok(self.into_shares());
        }
        if values.len() > MAX_CLASSES {
            return Err(Error::Limit(format!(
                "{} has more than {MAX_CLASSES} distinct values, too many to be classes; \
                 for a quantity, use the linear family",
                self.name
            )));
        }
        if values
            .iter()
            .zip(0..)
            .any(|(&value, index)| value != f64::from(index))
        {
            let target = self.target.par_iter().with_min_len(BLOCK_ROWS);
            self.target = target
                .map(|&y| place(&values, y) as f64)
                .collect::<Vec<_>>()
                .into();
        }
        self.classes = Some(values.iter().map(f64::to_string).collect());
        Ok(self)
    }
}
