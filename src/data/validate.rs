//! Checking a response, and numbering its classes.

use super::Response;
use crate::{Error, Family, Result};

/// The most classes of a multinomial fit. More is nearly always a numeric target by mistake.
pub const MAX_CLASSES: usize = 1000;

impl Response<'_> {
    /// Checks every row of positive weight. For a family with classes, the result holds indices.
    pub(crate) fn checked(mut self, family: Family, rows: usize) -> Result<Self> {
        let lengths = [
            ("target has", Some(self.target.len())),
            ("weights have", self.weights.as_deref().map(<[f64]>::len)),
            ("offsets have", self.offsets.as_deref().map(<[f64]>::len)),
        ];
        for (subject, length) in lengths {
            if let Some(length) = length.filter(|&length| length != rows) {
                return Err(Error::Data(format!(
                    "the features have {rows} rows, but the {subject} {length}"
                )));
            }
        }
        if family == Family::Multinomial && self.offsets.is_some() {
            return Err(Error::Options(
                "a multinomial fit takes no offset: added to every class, it has no effect".into(),
            ));
        }
        if self.classes.is_some() && !family.has_classes() {
            return Err(Error::Data(format!(
                "{} holds class labels, but a {family} fit needs numbers",
                self.name
            )));
        }
        (0..rows).try_for_each(|row| self.check_row(family, row))?;
        if family.has_classes() && self.classes.is_none() {
            self.number_classes()?;
        }
        Ok(self)
    }

    /// The rows of positive weight.
    pub(crate) fn used_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.target.len()).filter(|&row| self.weight(row) > 0.0)
    }

    #[inline]
    fn check_row(&self, family: Family, row: usize) -> Result<()> {
        let (weight, y, offset) = (self.weight(row), self.target[row], self.offset(row));
        let is_index = |classes: &Vec<String>| {
            y >= 0.0 && y == (y as usize) as f64 && y < classes.len() as f64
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
        } else if family == Family::Poisson && y < 0.0 {
            (
                &*self.name,
                y,
                "a Poisson fit needs counts, which cannot be negative",
            )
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

    fn number_classes(&mut self) -> Result<()> {
        let mut values: Vec<f64> = Vec::new();
        let place = |values: &[f64], y: f64| values.partition_point(|&value| value < y);
        for row in self.used_rows() {
            // Adding 0 turns -0 into 0.
            let y = self.target[row] + 0.0;
            let at = place(&values, y);
            if values.get(at) != Some(&y) {
                values.insert(at, y);
            }
            if values.len() > MAX_CLASSES {
                return Err(Error::Limit(format!(
                    "{} has more than {MAX_CLASSES} distinct values, too many to be classes; \
                     for a quantity, use the linear family",
                    self.name
                )));
            }
        }
        if values
            .iter()
            .zip(0..)
            .any(|(&value, index)| value != f64::from(index))
        {
            self.target = self
                .target
                .iter()
                .map(|&y| place(&values, y) as f64)
                .collect();
        }
        self.classes = Some(values.iter().map(f64::to_string).collect());
        Ok(())
    }
}
