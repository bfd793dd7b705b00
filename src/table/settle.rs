//! What the words of a column mean, which can be told only once all of it has been read.

use std::collections::HashSet;

use ndarray::ArrayViewMut1;

use super::cell::{CellReader, Reading, Words, is_usual_marker, word_index};
use super::columns::{Column, Declared};
use super::labels::truth_value;
use super::notation::Notation;
use super::units::{Amount, PERCENT};
use crate::base::limits;
use crate::base::settings::CATEGORICAL;
use crate::base::wording::quote;

/// Up to this many distinct values may be labels, however they look.
pub const FEW_VALUES: usize = 10;

/// Whether so many different values in so many cells are too many for labels.
pub fn is_mostly_unique(distinct: usize, cells: usize) -> bool {
    2 * distinct > cells && distinct > FEW_VALUES || distinct == cells && cells >= 5
}

/// A column whose words may yet become numbers.
pub struct Unsettled<'a, 'c> {
    pub column: &'a mut Column,
    pub cells: ArrayViewMut1<'c, f64>,
    pub reader: &'a CellReader,
}

impl Unsettled<'_, '_> {
    /// Gives anything that the user should be told, to follow the column's name.
    pub fn settle(mut self, reading: Reading) -> Option<String> {
        if self.column.words.is_empty() || !reading.allows_numbers() {
            return None;
        }
        if reading == Reading::Inferred && self.column.declared == Declared::OrderedLabels {
            return None;
        }
        let note = if reading == Reading::Inferred && self.column.declared.is_labels() {
            self.read_declared_text()
        } else {
            self.read_numbers();
            None
        };
        self.read_truth_values();
        let note = note.or_else(|| self.read_amounts(reading));
        if self.column.words.is_empty() {
            self.column.declared = Declared::Nothing;
        }
        note
    }

    /// The number that each word spells.
    fn numbers(&self) -> Vec<Option<f64>> {
        let number = |word: &String| self.reader.notation.parse(word);
        self.column.words.iter().map(number).collect()
    }

    /// The cells of each word, and of all the values.
    fn counts(&self) -> (Vec<usize>, usize) {
        let (mut counts, mut present) = (vec![0; self.column.words.len()], 0);
        for &cell in &self.cells {
            word_index(cell).inspect(|&index| counts[index] += 1);
            present += usize::from(!cell.is_nan() || word_index(cell).is_some());
        }
        (counts, present)
    }

    /// Puts these numbers in place of their words.
    fn replace(&mut self, numbers: &[Option<f64>]) {
        if numbers.iter().all(Option::is_none) {
            return;
        }
        let mut left = Words::default();
        let words = self.column.words.iter().zip(numbers);
        let new: Vec<f64> = (words.map(|(word, number)| match number {
            Some(number) => self.reader.number(*number),
            None => left.cell(word),
        }))
        .collect();
        (self.cells).mapv_inplace(|cell| word_index(cell).map_or(cell, |index| new[index]));
        self.column.words = left.into_list();
    }

    /// Numbers among text keep their spelling, and a second spelling stays a word of its own.
    fn read_numbers(&mut self) {
        let mut numbers = self.numbers();
        let found = numbers.iter().flatten().count();
        if found == 0 {
            return;
        }
        let mut words = self.column.words.iter().zip(&numbers);
        let has_text = words.any(|(word, x)| x.is_none() && truth_value(word).is_none());
        let (counts, present) = self.counts();
        let of_numbers = counts.iter().zip(&numbers).filter(|(_, x)| x.is_some());
        let is_mostly_numbers = 2 * of_numbers.map(|(count, _)| count).sum::<usize>() > present;
        if has_text
            && found <= limits::NUMERIC_LEVELS
            && (found <= FEW_VALUES || !is_mostly_numbers)
        {
            let mut seen = HashSet::new();
            for (word, number) in self.column.words.iter().zip(&mut numbers) {
                *number = number.filter(|x| seen.insert((x + 0.0).to_bits()));
                (self.column.spellings).extend(number.map(|number| (number, word.clone())));
            }
        }
        self.replace(&numbers);
    }

    /// Digits that are declared to be text are labels, unless they are plainly a quantity.
    fn read_declared_text(&mut self) -> Option<String> {
        let words = || {
            self.column
                .words
                .iter()
                .filter(|word| !is_usual_marker(word))
        };
        let is_value = |word: &String| {
            Notation::any_reads(Amount::of(word).digits) || truth_value(word).is_some()
        };
        if !words().all(is_value) {
            return None;
        }
        // Among numbers, NA is no label.
        let gap = |word: &String| is_usual_marker(word).then_some(f64::NAN);
        self.replace(&Vec::from_iter(self.column.words.iter().map(gap)));
        let numbers = self.numbers();
        let (distinct, present) = (numbers.len(), self.counts().1);
        let has_fractions = numbers.iter().flatten().any(|x| x.fract() != 0.0);
        let is_quantity = is_mostly_unique(distinct, present)
            || distinct > limits::NUMERIC_LEVELS
            || has_fractions && distinct > 5 * FEW_VALUES;
        if numbers.contains(&None) {
            return None;
        }
        if !is_quantity {
            let note = "holds digits that are stored as text, so they are labels; if they are a \
                        quantity, store them as numbers";
            return (self.column.declared == Declared::LooseLabels).then(|| note.into());
        }
        self.replace(&numbers);
        Some(format!(
            "is stored as text, but is read as numbers, since it has {distinct} different ones; \
             if they are labels, add {}",
            CATEGORICAL.listing(&[&self.column.name])
        ))
    }

    /// Turns `TRUE` and `FALSE` into 1 and 0, if the column holds nothing else.
    fn read_truth_values(&mut self) {
        let values = Vec::from_iter(
            self.column
                .words
                .iter()
                .map_while(|w| truth_value(w).map(Some)),
        );
        let is_truth = |&cell: &f64| cell.is_nan() || cell == 0.0 || cell == 1.0;
        if values.is_empty() || values.len() < self.column.words.len() {
            return;
        }
        if self.cells.iter().all(is_truth) {
            let words = self.column.words.clone();
            self.column.spellings = values.iter().flatten().copied().zip(words).collect();
            self.replace(&values);
        }
    }

    /// Reads money and percentages, where most of the column is one kind of them.
    fn read_amounts(&mut self, reading: Reading) -> Option<String> {
        let words = &self.column.words;
        let is_amount = |amount: &Amount<'_>| Notation::any_reads(amount.digits);
        let amounts = || words.iter().map(|word| Amount::of(word)).filter(is_amount);
        let symbol = amounts().find_map(|amount| amount.symbol)?;
        let digits = [amounts().map(|amount| amount.digits).collect::<Vec<_>>()];
        let own = self.reader.notation;
        let notation = match digits[0].iter().all(|digits| own.parse(digits).is_some()) {
            true => own,
            false => Notation::infer(&digits).unwrap_or(own),
        };
        let value = |word: &String| {
            let amount = Amount::of(word);
            let is_alike = amount.symbol.map_or(symbol != PERCENT, |own| own == symbol);
            amount.value(notation).filter(|_| is_alike)
        };
        let values: Vec<_> = words.iter().map(value).collect();
        let (counts, present) = self.counts();
        let read = counts.iter().zip(&values).filter(|(_, x)| x.is_some());
        let is_mostly_amounts = 2 * read.map(|(count, _)| count).sum::<usize>() > present;
        // A bare 15 beside 15% could mean either.
        let is_doubtful = symbol == PERCENT && self.cells.iter().any(|x| x.abs() > 0.0);
        if is_doubtful || !(is_mostly_amounts || reading == Reading::Numbers) {
            return None;
        }
        let (word, value) =
            (words.iter().zip(&values)).find_map(|(w, x)| Some((quote(w), (*x)?)))?;
        self.replace(&values);
        self.column.unit = Some(symbol.into());
        (reading == Reading::Inferred && symbol == PERCENT)
            .then(|| format!("is read as numbers, so that {word} is {}", value as f32))
    }
}
