//! Learning how to encode the feature columns of a fit.

use std::sync::Arc;

use rayon::prelude::*;

use super::design::Design;
use super::gaps::{Rows, check_gap, rows_without_label};
use super::levels::{Indicators, Lookalikes};
use super::oddities::row_counter;
use super::selection::Selection;
use super::text_columns::Trouble;
use crate::base::limits;
use crate::base::wording::{count, flag, list, quote, quote_all};
use crate::io::cell::tidy;
use crate::io::source::check_columns;
use crate::io::table::{Table, cell_of};
use crate::io::{Missing, Roles};
use crate::model::{Category, Input, LabelIndex};
use crate::{Error, Features, Result, Warning, WarningKind};

pub struct FeatureColumns<'a> {
    table: &'a Arc<Table>,
    selection: &'a Selection,
    roles: &'a Roles,
    is_labels: Vec<bool>,
    /// The rows that each column lacks.
    missing: Vec<Vec<usize>>,
}

impl<'a> FeatureColumns<'a> {
    /// Decides each column's type, refuses those that have none, and drops incomplete rows.
    /// Without `search`, numeric columns are taken to be complete.
    pub fn survey(
        table: &'a Arc<Table>,
        selection: &'a Selection,
        roles: &'a Roles,
        search: bool,
        rows: &mut Rows,
    ) -> Result<Self> {
        let columns = 0..selection.features;
        let mut is_labels = vec![false; columns.len()];
        let mut missing = vec![Vec::new(); columns.len()];
        let mut troubles = Vec::new();
        for column in columns.clone() {
            let is_declared = selection.is_categorical(column);
            if !is_declared && table.columns[column].words.is_empty() {
                continue;
            }
            let distinct = table.distinct(column, &rows.live);
            is_labels[column] = is_declared || distinct.values.iter().any(|v| v.number.is_none());
            missing[column] = rows_without_label(&distinct, &rows.live);
            if !is_declared {
                troubles.extend(Trouble::find(table, column, &distinct));
            }
        }
        let numeric: Vec<usize> = columns.clone().filter(|&c| !is_labels[c]).collect();
        if search {
            for (&column, found) in numeric.iter().zip(rows.search(table, &numeric)?) {
                missing[column] = found;
            }
        }
        let features = Self {
            table,
            selection,
            roles,
            is_labels,
            missing,
        };
        features.refuse(troubles, rows.counts().0)?;
        if roles.missing != Missing::Impute {
            columns.for_each(|c| rows.drop_rows(table, c, &features.missing[c], true));
        }
        Ok(features)
    }

    /// Columns that would be refused next join the message, so that one flag settles everything.
    fn refuse(&self, mut troubles: Vec<Trouble>, rows: usize) -> Result<()> {
        let is_refused_anyway = !troubles.is_empty();
        for (column, missing) in self.table.columns.iter().zip(&self.missing) {
            let is_sparse = 2 * missing.len() > rows && self.roles.missing != Missing::Impute;
            let share = format!("is missing in {} of {}", missing.len(), count(rows, "row"));
            match troubles.iter_mut().find(|t| t.name == column.name) {
                Some(trouble) if is_sparse => trouble.cause += &format!(", and {share}"),
                None if is_sparse && is_refused_anyway => troubles.push(Trouble {
                    name: column.name.clone(),
                    cause: share,
                    is_numbers: false,
                }),
                _ => {}
            }
        }
        match troubles.is_empty() {
            true => Ok(()),
            false => Err(Trouble::refuse(&self.table.file, &troubles)),
        }
    }

    /// Levels and means come from the rows that are kept, and no others.
    pub fn encode(
        self,
        rows: &Rows,
        warnings: &mut Vec<Warning>,
    ) -> Result<(Vec<Input>, Features<'static>)> {
        let (table, imputes) = (self.table, self.roles.missing == Missing::Impute);
        let (mut inputs, mut design, mut filled) = (Vec::new(), Design::new(table), Vec::new());
        let means = match imputes {
            true => self.means(rows),
            false => vec![None; self.missing.len()],
        };
        for (column, missing) in self.missing.iter().enumerate() {
            let name = table.columns[column].name.clone();
            let gaps = missing.iter().filter(|&&row| rows.kept[row]).count();
            if gaps > 0 {
                if gaps == rows.kept.iter().filter(|&&kept| kept).count() {
                    let (file, ignore, name) =
                        (&table.file, flag("--ignore", &[&name]), quote(&name));
                    let fault = format!("{file}: column {name} has no values; add {ignore}");
                    return Err(Error::Data(fault));
                }
                filled.push(format!("{} ({gaps})", quote(&name)));
            }
            inputs.push(if self.is_labels[column] {
                Input::Category(self.category(column, gaps > 0, rows, &mut design, warnings)?)
            } else {
                warnings.extend(row_counter(table, column));
                let impute = means[column];
                design.push_number(column, impute.filter(|_| gaps > 0));
                Input::Number { name, impute }
            });
        }
        check_columns(&table.file, inputs.iter().map(Input::width).sum())?;
        if !filled.is_empty() {
            let message = format!("imputed missing values in {}", list(filled.into_iter()));
            warnings.push(Warning::new(WarningKind::Input, message));
        }
        Ok((inputs, design.into_features()))
    }

    /// The weighted mean of each column's numbers, from one pass over the table.
    fn means(&self, rows: &Rows) -> Vec<Option<f64>> {
        const BLOCK_ROWS: usize = 1 << 14;
        // A running mean leaves a constant column exactly constant.
        let add = |(mean, total): &mut (f64, f64), (value, weight): (f64, f64)| {
            if weight > 0.0 && !value.is_nan() {
                *total += weight;
                *mean += (value - *mean) * (weight / *total);
            }
        };
        let (table, start) = (self.table, vec![(0.0, 0.0); self.missing.len()]);
        let of_block = |first: usize| {
            let (cells, mut means) = (table.matrix.view(), start.clone());
            for row in first..table.rows().min(first + BLOCK_ROWS) {
                for (mean, column) in means.iter_mut().zip(&table.columns) {
                    add(mean, (cell_of(&cells, [row, column.at]), rows.weight(row)));
                }
            }
            means
        };
        let firsts = (0..table.rows()).into_par_iter().step_by(BLOCK_ROWS);
        let mut means = start.clone();
        for block in firsts.map(of_block).collect::<Vec<_>>() {
            (means.iter_mut().zip(block)).for_each(|(mean, part)| add(mean, part));
        }
        let finite = |(mean, _): (f64, f64)| mean.is_finite().then_some(mean);
        means.into_iter().map(finite).collect()
    }

    fn category(
        &self,
        column: usize,
        missing_level: bool,
        rows: &Rows,
        design: &mut Design,
        warnings: &mut Vec<Warning>,
    ) -> Result<Category> {
        let (table, ignore_case) = (self.table, self.roles.ignore_case);
        let (file, name) = (&table.file, &table.columns[column].name);
        let distinct = table.distinct(column, &rows.kept);
        if distinct.values.len() > limits::LEVELS {
            return Err(Error::Limit(format!(
                "{file}: column {} has {} levels, and the limit is {}; merge some, or add {}",
                quote(name),
                distinct.values.len(),
                limits::LEVELS,
                flag("--ignore", &[name])
            )));
        }
        for value in &distinct.values {
            check_gap(
                table,
                value.first_row,
                column,
                value.number.unwrap_or_default(),
            )?;
        }
        let lookalikes = Lookalikes::new(ignore_case, self.selection.is_categorical(column));
        let mut levels = lookalikes.labels(table, column, &distinct.values, warnings)?;
        let chosen = self
            .selection
            .references
            .iter()
            .rfind(|(c, _)| *c == column);
        let reference = chosen.map_or(Ok(0), |(_, level)| {
            let found = LabelIndex::new(&levels, ignore_case).find(&tidy(level));
            found.ok_or_else(|| {
                let (name, level, levels) = (quote(name), quote(level), quote_all(&levels));
                Error::Data(format!(
                    "{file}: column {name} has no level {level} for --reference, only {levels}"
                ))
            })
        })?;
        let category = Category {
            name: name.clone(),
            reference: levels.remove(reference),
            levels,
            missing_level,
        };
        let width = category.width();
        if width == 0 {
            let (name, level) = (quote(name), quote(&category.reference));
            let message = format!("column {name} is {level} in every row, so it has no effect");
            warnings.push(Warning::new(WarningKind::RedundantColumn, message));
        }
        design.push_indicators(
            Indicators::new(&category, &distinct, ignore_case).hot,
            width,
        );
        Ok(category)
    }
}
