//! What some of the rows hold, for a design that is learnt without gathering them.

use std::collections::HashMap;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::gaps::Rows;
use super::learn::Survey;
use super::learnt::{Design, Input};
use super::losses::Losses;
use super::means::means;
use super::roles::{Missing, Roles};
use super::selection::Selection;
use super::text_columns::Trouble;
use crate::base::limits;
use crate::base::wording::quote;
use crate::data::MAX_CLASSES;
use crate::table::{Column, ColumnView, Declared, Distinct, Matrix, Table, Value, Words};
use crate::{Error, Result, Warning};

/// Censuses of two sets of rows merge into that of both.
#[derive(Serialize, Deserialize)]
pub struct Census {
    pub losses: Losses,
    inputs: Vec<Tally>,
    target: Tally,
}

/// Of one column, in the rows that are kept.
#[derive(Default, Serialize, Deserialize)]
struct Tally {
    /// Empty for a feature of numbers.
    values: Vec<Value>,
    gaps: usize,
    /// Of a feature's numbers, with their weight.
    mean: (f64, f64),
}

impl Tally {
    /// Of no more values than prove that there are over `most`.
    fn of_labels(column: ColumnView<'_>, kept: &[bool], most: usize) -> Self {
        let Distinct { mut values, codes } = column.distinct(kept);
        values.truncate(most + 1);
        let gaps = codes
            .iter()
            .zip(kept)
            .filter(|(code, kept)| code.is_none() && **kept);
        Self {
            values,
            gaps: gaps.count(),
            ..Self::default()
        }
    }

    fn merge(&mut self, other: Self, most: usize) {
        let known = self.values.iter().map(|value| value.label.clone());
        let places: HashMap<_, _> = known.zip(0..).collect();
        for value in other.values {
            match places.get(&value.label) {
                Some(&place) => self.values[place as usize].count += value.count,
                None => self.values.push(value),
            }
        }
        self.values.truncate(most + 1);
        self.gaps += other.gaps;
        let ((mean, weight), (own, more)) = (&mut self.mean, other.mean);
        if more > 0.0 {
            *weight += more;
            *mean += (own - *mean) * (more / *weight);
        }
    }
}

impl Census {
    pub fn take(table: &Table, selection: &Selection, target: ColumnView<'_>, rows: &Rows) -> Self {
        let (means, all) = (means(table, selection.features, rows), 0..table.rows());
        let of_input = |(index, mean): (usize, Option<f64>)| {
            let column = table.column(index);
            if selection.has_labels(table, index) {
                return Tally::of_labels(column, &rows.kept, limits::LEVELS);
            }
            let cells = column.cells();
            let present = all.clone().filter(|&row| !cells[row].is_nan());
            Tally {
                values: Vec::new(),
                gaps: all
                    .clone()
                    .filter(|&row| rows.kept[row] && cells[row].is_nan())
                    .count(),
                mean: (
                    mean.unwrap_or(f64::NAN),
                    present.map(|row| rows.weight(row)).sum(),
                ),
            }
        };
        Self {
            losses: rows.losses(),
            inputs: means.into_iter().enumerate().map(of_input).collect(),
            target: Tally::of_labels(target, &rows.kept, MAX_CLASSES),
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.losses.merge(other.losses);
        for (own, more) in self.inputs.iter_mut().zip(other.inputs) {
            own.merge(more, limits::LEVELS);
        }
        self.target.merge(other.target, MAX_CLASSES);
    }

    /// A table of the target alone, with each of its values a few times, from which the family and
    /// the classes follow as they would from all the rows. `header` is that column of any rows.
    pub fn targets(&self, header: ColumnView<'_>) -> Result<Table> {
        let (mut words, mut cells) = (Words::default(), Vec::new());
        header.words.iter().for_each(|word| _ = words.cell(word));
        for value in &self.target.values {
            let cell = value.number.unwrap_or_else(|| words.cell(&value.label));
            cells.extend(std::iter::repeat_n(cell, value.count.min(3)));
        }
        let column = Column {
            name: header.name.clone(),
            spellings: header.spellings.clone(),
            declared: header.declared,
            ..Column::at(0, words.into_list())
        };
        let cells = Array2::from_shape_vec((cells.len(), 1), cells);
        let matrix = Matrix::Owned(cells.map_err(|fault| Error::Data(fault.to_string()))?);
        Ok(Table {
            file: header.table.file.clone(),
            ..Table::new(matrix, vec![column])
        })
    }

    /// Adds the inputs to `design`. `header` has any of the rows, and declares the columns' types.
    pub fn learn(
        self,
        mut design: Design,
        (header, selection, roles): (&Table, &Selection, &Roles),
        warnings: &mut Vec<Warning>,
    ) -> Result<Design> {
        let (survey, file) = (
            Survey::again(header, selection, roles, Vec::new()),
            &header.file,
        );
        let mut filled = Vec::new();
        for (index, Tally { values, gaps, mean }) in self.inputs.into_iter().enumerate() {
            let (column, has_numbers) = (header.column(index), mean.1 > 0.0);
            let name = column.name.clone();
            let refuse = |fault| {
                Err(Error::Data(format!(
                    "{file}: column {} {fault}",
                    quote(&name)
                )))
            };
            filled.extend((gaps > 0).then(|| (name.clone(), gaps)));
            match (column.declared, values.is_empty(), has_numbers) {
                (Declared::Unusable(what), ..) => return refuse(format!("holds {what}")),
                (_, true, false) => return refuse("has no values".into()),
                (_, false, true) => return refuse("is text in some partitions only".into()),
                (_, true, true) => {
                    let imputes =
                        roles.missing == Missing::Impute && !selection.is_never_imputed(index);
                    let impute = imputes.then_some(mean.0).filter(|mean| mean.is_finite());
                    design.inputs.push(Input::Number { name, impute });
                }
                (_, false, false) => {
                    let labels = Distinct {
                        values,
                        codes: Vec::new(),
                    };
                    if let Some(trouble) = Trouble::find(column, &labels)
                        && !selection.is_categorical(index)
                        && !selection.factors.contains(&index)
                    {
                        return Err(Trouble::refuse(file, &[trouble]));
                    }
                    let category = survey.category(index, &labels, gaps > 0, warnings)?;
                    design.inputs.push(Input::Category(category));
                }
            }
        }
        warnings.extend(super::learn::imputed(&filled));
        Ok(design)
    }
}
