//! Learning a design from the rows of a fit.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::gaps::{Found, Rows, check_gap};
use super::learnt::{Category, Design, Input};
use super::levels::{case_clash, levels};
use super::means::means;
use super::oddities::{compact_dates, row_counter};
use super::roles::{Missing, Roles};
use super::selection::Selection;
use super::text_columns::Trouble;
use crate::base::limits;
use crate::base::settings::{IGNORE, IGNORE_CASE, NAMES, REFERENCE};
use crate::base::wording::{count, list, quote, quote_all};
use crate::table::{Declared, Distinct, LabelIndex, Table, check_features, numeric_value, tidy};
use crate::{Error, Result, Warning, WarningKind};

/// The cells that repay the start of a task.
const TASK_CELLS: usize = 1 << 16;

/// What the columns of a fit's features hold.
pub struct Survey<'a> {
    table: &'a Table,
    selection: &'a Selection,
    roles: &'a Roles,
    pub found: Vec<Found>,
    costly: Vec<usize>,
}

impl<'a> Survey<'a> {
    /// Decides each column's type, refuses those that have none, and drops incomplete rows.
    /// Without `search`, numeric columns are taken to be complete. A fit that `is_refused_anyway`
    /// is told of every fault now.
    pub fn take(
        table: &'a Table,
        selection: &'a Selection,
        roles: &'a Roles,
        search: bool,
        is_refused_anyway: bool,
        rows: &mut Rows,
    ) -> Result<Self> {
        let mut troubles = BTreeMap::new();
        let labels = |index, troubles: &mut BTreeMap<_, _>, distinct: Option<Distinct>| {
            let (column, is_declared) = (table.column(index), selection.is_categorical(index));
            if let Declared::Unusable(what) = column.declared {
                troubles.insert(index, Trouble::new(column, format!("holds {what}")));
            }
            let labels = distinct?;
            if !is_declared && !selection.factors.contains(&index) {
                troubles.extend(Trouble::find(column, &labels).map(|found| (index, found)));
            }
            (is_declared || labels.values.iter().any(|v| v.number.is_none())).then_some(labels)
        };
        let features = 0..selection.features;
        let distinct = |index| {
            let column = table.column(index);
            let may_be_labels = selection.is_categorical(index) || !column.words.is_empty();
            may_be_labels.then(|| column.distinct(&rows.live))
        };
        let least_columns = (TASK_CELLS / table.rows().max(1)).max(1);
        let all = features.clone().into_par_iter().with_min_len(least_columns);
        let first_look = (all
            .map(distinct)
            .collect::<Vec<_>>()
            .into_iter()
            .enumerate())
        .map(|(index, found)| labels(index, &mut troubles, found));
        let found = match rows.inspect(table, first_look, search) {
            Ok(found) => found,
            // An infinity ends the search, and must not hide the faults of other columns.
            Err(fault) => {
                let of_column = |index| {
                    Some((
                        index,
                        Trouble::of_infinity(table.column(index), &rows.live)?,
                    ))
                };
                troubles.extend(features.clone().filter_map(of_column));
                if troubles.len() < 2 {
                    return Err(fault);
                }
                let second_look = features.map(|index| match troubles.contains_key(&index) {
                    true => Some(table.column(index).distinct(&rows.live)),
                    false => labels(index, &mut troubles, distinct(index)),
                });
                rows.inspect(table, second_look, search)?
            }
        };
        let mut survey = Self {
            table,
            selection,
            roles,
            found,
            costly: Vec::new(),
        };
        let drops = roles.missing != Missing::Impute;
        if drops {
            survey.costly = rows.costly(&survey.found, |index| troubles.contains_key(&index));
        }
        if !troubles.is_empty() || is_refused_anyway || survey.has_unlike_faults(rows) {
            survey.refuse(troubles, rows)?;
        }
        for (index, found) in survey.found.iter().enumerate() {
            if drops || found.labels.is_none() && selection.is_never_imputed(index) {
                rows.drop_rows(table.column(index), &found.missing, drops);
            }
        }
        Ok(survey)
    }

    /// The columns that later steps would refuse, one at a time.
    fn later_faults(&self, rows: &Rows) -> impl Iterator<Item = (usize, String)> {
        let live = rows.counts().0;
        let fault = move |(index, found): (usize, &Found)| {
            let (column, gaps) = (self.table.column(index), found.missing.len());
            let values = found
                .labels
                .as_ref()
                .map_or(&[][..], |labels| &labels.values);
            let may_clash = !self.roles.ignore_case && !self.selection.is_categorical(index);
            let cause = if gaps == live || self.costly.contains(&index) {
                format!("is missing in {gaps} of {}", count(live, "row"))
            } else if values.len() > limits::LEVELS {
                format!(
                    "has {} levels, and the limit is {}",
                    values.len(),
                    limits::LEVELS
                )
            } else {
                let (_, both) = may_clash.then(|| case_clash(column, values))??;
                format!("{both}, which {} merges", IGNORE_CASE.switched(true))
            };
            Some((index, cause))
        };
        self.found.iter().enumerate().filter_map(fault)
    }

    /// Whether later steps would refuse several columns, and not all in one message.
    fn has_unlike_faults(&self, rows: &Rows) -> bool {
        let faults = self.later_faults(rows).count();
        // A label that clashes may lie in a row that is dropped, and then does no harm.
        let keeps_all = rows.counts().1 == 0
            && (self.roles.missing == Missing::Impute
                || self.found.iter().all(|f| f.missing.is_empty()));
        faults > self.costly.len().max(1) && (keeps_all || !self.costly.is_empty())
    }

    /// Columns that would be refused next join the message, so that one setting settles everything.
    fn refuse(&self, mut troubles: BTreeMap<usize, Trouble>, rows: &Rows) -> Result<()> {
        for (index, cause) in self.later_faults(rows) {
            (troubles.entry(index))
                .or_insert_with(|| Trouble::new(self.table.column(index), cause));
        }
        match troubles.is_empty() {
            true => Ok(()),
            false => Err(Trouble::refuse(
                &self.table.file,
                &Vec::from_iter(troubles.into_values()),
            )),
        }
    }

    /// The features to leave out, if missing values would cost over half of the rows.
    pub fn costly(&self) -> Vec<&str> {
        (self
            .costly
            .iter()
            .map(|&index| self.table.columns[index].name.as_str()))
        .collect()
    }

    /// Of columns whose types are settled, to learn again from fewer rows.
    pub fn again(
        table: &'a Table,
        selection: &'a Selection,
        roles: &'a Roles,
        found: Vec<Found>,
    ) -> Self {
        let costly = Vec::new();
        Self {
            table,
            selection,
            roles,
            found,
            costly,
        }
    }

    /// Adds the inputs to `design`. Levels and means come from the rows that are kept, and the
    /// survey narrows to those.
    pub fn learn(
        &mut self,
        mut design: Design,
        rows: &Rows,
        warnings: &mut Vec<Warning>,
    ) -> Result<Design> {
        let (table, file, (live, dropped)) = (self.table, &self.table.file, rows.counts());
        let means =
            (self.roles.missing == Missing::Impute).then(|| means(table, self.found.len(), rows));
        let mut filled = Vec::new();
        for index in 0..self.found.len() {
            let (column, found) = (table.column(index), &mut self.found[index]);
            found.missing.retain(|&row| rows.kept[row]);
            if dropped > 0 {
                found.labels = found.labels.take().map(|_| column.distinct(&rows.kept));
            }
            let (name, gaps) = (column.name.clone(), found.missing.len());
            if gaps == live - dropped {
                let (ignore, name) = (IGNORE.listing(&[&name]), quote(&name));
                let fault = format!("{file}: column {name} has no values; add {ignore}");
                return Err(Error::Data(fault));
            }
            filled.extend((gaps > 0).then(|| (name.clone(), gaps)));
            design.inputs.push(match &self.found[index].labels {
                Some(labels) => {
                    Input::Category(self.category(index, labels, gaps > 0, warnings)?)
                }
                None => {
                    if !self.selection.named.contains(&index) {
                        warnings.extend(row_counter(column).or_else(|| compact_dates(column)));
                    }
                    let impute = (means.as_ref().and_then(|means| means[index]))
                        .filter(|_| !self.selection.is_never_imputed(index));
                    Input::Number { name, impute }
                }
            });
        }
        check_features(file, design.inputs.iter().map(Input::width).sum())?;
        warnings.extend(imputed(&filled));
        // A column may already have the name that an indicator gets.
        let mut seen = HashSet::new();
        match design
            .feature_names()
            .iter()
            .find(|name| !seen.insert(*name))
        {
            Some(name) => Err(Error::Data(format!(
                "{file}: two features would both be called {name:?}; rename a column, or give new \
                 names with {NAMES}"
            ))),
            None => Ok(design),
        }
    }

    pub(super) fn category(
        &self,
        index: usize,
        Distinct { values, .. }: &Distinct,
        missing_level: bool,
        warnings: &mut Vec<Warning>,
    ) -> Result<Category> {
        let (column, ignore_case) = (self.table.column(index), self.roles.ignore_case);
        let (file, name) = (&self.table.file, quote(&column.name));
        if values.len() > limits::LEVELS {
            return Err(Error::Limit(format!(
                "{file}: column {name} has {} levels, and the limit is {}; merge some, or add {}",
                values.len(),
                limits::LEVELS,
                IGNORE.listing(&[&column.name])
            )));
        }
        for value in values {
            check_gap(column, value.first_row, value.number.unwrap_or_default())?;
        }
        let is_declared = self.selection.is_categorical(index);
        let mut levels = levels(column, values, ignore_case, is_declared, warnings)?;
        let chosen = self.selection.references.iter().rfind(|(c, _)| *c == index);
        let reference = chosen.map_or(Ok(0), |(_, level)| {
            let found = LabelIndex::new(&levels, ignore_case).find(&tidy(level));
            found.ok_or_else(|| {
                let (level, levels) = (quote(level), quote_all(&levels));
                Error::Data(format!(
                    "{file}: column {name} has no level {level} for {REFERENCE}, only {levels}"
                ))
            })
        })?;
        let numbers = || levels.iter().map(|level| numeric_value(level));
        let is_text = column.declared.is_labels() || numbers().any(|number| number.is_none());
        let category = Category {
            name: column.name.clone(),
            spelt_exactly: is_text && numbers().flatten().any(|number| number.fract() != 0.0),
            reference: levels.remove(reference),
            levels,
            missing_level,
        };
        if category.width() == 0 {
            let level = quote(&category.reference);
            let message = format!("column {name} is {level} in every row, so it has no effect");
            warnings.push(Warning::new(WarningKind::RedundantColumn, message));
        }
        Ok(category)
    }
}

/// The warning for these columns, each with its number of gaps.
pub fn imputed(columns: &[(String, usize)]) -> Option<Warning> {
    let counts = columns
        .iter()
        .map(|(name, gaps)| format!("{} ({gaps})", quote(name)));
    (!columns.is_empty())
        .then(|| Warning::input(format!("imputed missing values in {}", list(counts))))
}
