//! The target of a fit: its family, and its classes if it has any.

use super::gaps::{Rows, check_gap};
use super::levels::Lookalikes;
use super::text_columns::Trouble;
use crate::base::wording::{flag, quote, quote_all};
use crate::data::MAX_CLASSES;
use crate::io::Roles;
use crate::io::table::{Distinct, Table, Value};
use crate::model::{LabelIndex, numeric_value};
use crate::{Error, Family, Response, Result, Warning};

/// A target column whose missing rows have been dropped.
pub struct Target<'t> {
    table: &'t Table,
    column: usize,
    cells: Vec<f64>,
    /// The first row with a weight that holds a word.
    first_word: Option<usize>,
    is_declared_categorical: bool,
    is_default: bool,
}

impl<'t> Target<'t> {
    pub fn read(
        (table, column): (&'t Table, usize),
        is_declared_categorical: bool,
        is_default: bool,
        rows: &mut Rows,
    ) -> Result<Self> {
        let cells = table.cells(column);
        let (mut missing, mut first_word) = (Vec::new(), None);
        for (row, &cell) in cells.iter().enumerate() {
            if cell.is_finite() || !rows.live[row] {
                continue;
            }
            if table.columns[column].word(cell).is_some() {
                first_word.get_or_insert(row);
            } else {
                check_gap(table, row, column, cell)?;
                missing.push(row);
            }
        }
        rows.drop_rows(table, column, &missing, false);
        Ok(Self {
            table,
            column,
            cells,
            first_word,
            is_declared_categorical,
            is_default,
        })
    }

    pub fn name(&self) -> &'t str {
        &self.table.columns[self.column].name
    }

    fn has_words(&self) -> bool {
        self.first_word.is_some()
    }

    fn distinct(&self, chosen: &[bool]) -> Distinct {
        self.table.distinct_of(self.column, &self.cells, chosen)
    }

    fn error(&self, fault: &str) -> Error {
        let note = match self.is_default {
            true => "\nIt is the target because it is the last column; --target chooses another.",
            false => "",
        };
        let (file, name) = (&self.table.file, quote(self.name()));
        Error::Data(format!("{file}: the target {name} {fault}{note}"))
    }

    /// Refuses text that is no set of classes.
    pub fn check_text(&self, rows: &Rows) -> Result<()> {
        if !self.has_words() || self.is_declared_categorical {
            return Ok(());
        }
        match Trouble::find(self.table, self.column, &self.distinct(&rows.live)) {
            Some(trouble) => Err(self.error(&format!(
                "{} (if each value really is a class, add {})",
                trouble.cause,
                flag("--categorical", &[self.name()])
            ))),
            None => Ok(()),
        }
    }

    /// Whether the used rows hold over two values. Usually the first few rows settle it.
    fn has_many_values(&self, kept: &[bool]) -> bool {
        let mut seen = Vec::new();
        let cells = self.cells.iter().zip(kept).filter(|(_, kept)| **kept);
        cells.map(|(cell, _)| (cell + 0.0).to_bits()).any(|bits| {
            if !seen.contains(&bits) {
                seen.push(bits);
            }
            seen.len() > 2
        })
    }

    /// The response without weights or offsets, its family, and the reason for that family.
    pub fn into_response(
        self,
        asked: Option<Family>,
        roles: &Roles,
        rows: &Rows,
        warnings: &mut Vec<Warning>,
    ) -> Result<(Response<'static>, Family, String)> {
        let is_text = self.has_words() || self.is_declared_categorical;
        let family = match (asked, &roles.exposure) {
            (Some(family), _) => Some((family, "as asked")),
            (None, Some(_)) => Some((Family::Poisson, "--exposure was given")),
            (None, None) => (!is_text && self.has_many_values(&rows.kept)).then_some((
                Family::Linear,
                "the target has more than two numeric values",
            )),
        };
        let name = self.name();
        let (response, family, reason) = match family {
            Some((family, reason)) if !family.has_classes() => {
                (self.into_numbers(family, rows)?, family, reason)
            }
            _ => {
                let distinct = self.distinct(&rows.kept);
                let mut labels = self.classes(&distinct, asked, roles, warnings)?;
                let (family, reason) = family.unwrap_or(match labels.len() {
                    2 => (Family::Logistic, "the target has two values"),
                    _ => (Family::Multinomial, "the target has more than two labels"),
                });
                if let (Some(positive), Family::Logistic) = (&roles.positive, family) {
                    let found = LabelIndex::new(&labels, roles.ignore_case).find(positive);
                    let class = found.ok_or_else(|| {
                        let (positive, labels) = (quote(positive), quote_all(&labels));
                        self.error(&format!(
                            "has no label {positive} for --positive, only {labels}"
                        ))
                    })?;
                    labels.swap(class, 1);
                }
                let index = LabelIndex::new(&labels, roles.ignore_case);
                let values = distinct.values.iter();
                let classes: Vec<_> = values.map(|v| index.find(&v.label).unwrap_or(0)).collect();
                let class = |code: &Option<u32>| code.map_or(0, |code| classes[code as usize]);
                let target: Vec<f64> = distinct.codes.iter().map(|c| class(c) as f64).collect();
                (Response::new(target).with_classes(&labels), family, reason)
            }
        };
        if roles.positive.is_some() && family != Family::Logistic {
            return Err(Error::Options(format!(
                "--positive chooses between the two classes of a logistic fit, but this fit is \
                 {family} ({reason})"
            )));
        }
        Ok((response.named(name), family, reason.into()))
    }

    pub fn into_numbers(self, family: Family, rows: &Rows) -> Result<Response<'static>> {
        let (table, column) = (self.table, self.column);
        if let Some(row) = self.first_word {
            let word = table.columns[column]
                .word(self.cells[row])
                .unwrap_or_default();
            let fault = format!("has {}, but a {family} model needs numbers", quote(word));
            return Err(table.error(row, column, &fault));
        }
        if family == Family::Poisson {
            rows.require(
                table,
                column,
                &self.cells,
                |y| y >= 0.0,
                "a count cannot be negative",
            )?;
        }
        Ok(Response::new(self.cells))
    }

    /// Indices into a model's `classes`.
    pub fn into_classes(
        self,
        classes: &[String],
        ignore_case: bool,
        rows: &Rows,
    ) -> Result<Response<'static>> {
        let (distinct, index) = (
            self.distinct(&rows.kept),
            LabelIndex::new(classes, ignore_case),
        );
        let mut found = Vec::new();
        for value in &distinct.values {
            found.push(index.find(&value.label).ok_or_else(|| {
                let (label, classes) = (quote(&value.label), quote_all(classes));
                let fault = format!("has {label}, but the model's classes are {classes}");
                self.table.error(value.first_row, self.column, &fault)
            })? as f64);
        }
        let class = |code: &Option<u32>| code.map_or(0.0, |code| found[code as usize]);
        let target: Vec<f64> = distinct.codes.iter().map(class).collect();
        Ok(Response::new(target).with_classes(classes))
    }

    /// Many numbers that have fractions, or that seldom repeat.
    fn is_quantity(&self, distinct: &Distinct) -> bool {
        const FEW_CLASSES: usize = 20;
        let values = &distinct.values;
        let rows: usize = values.iter().map(|value| value.count).sum();
        let has_fraction = |value: &Value| value.number.is_some_and(|x| x.fract() != 0.0);
        !(self.is_declared_categorical || self.has_words())
            && values.len() > FEW_CLASSES
            && (2 * values.len() > rows || values.iter().any(has_fraction))
    }

    /// The labels in rising order: as numbers if all are, and otherwise by their bytes.
    fn classes(
        &self,
        distinct: &Distinct,
        asked: Option<Family>,
        roles: &Roles,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<String>> {
        let values = &distinct.values;
        if values.len() > MAX_CLASSES {
            let (found, limit) = (values.len(), MAX_CLASSES);
            let fault = format!(
                "has {found} different values, and the limit is {limit} classes; for a quantity, \
                 use --family linear"
            );
            return Err(Error::Limit(self.error(&fault).to_string()));
        }
        if asked == Some(Family::Multinomial) && self.is_quantity(distinct) {
            return Err(self.error(&format!(
                "has {} different numbers, and looks like a quantity; use --family linear (if each \
                 value really is a class, add {})",
                values.len(),
                flag("--categorical", &[self.name()])
            )));
        }
        let lookalikes = Lookalikes::new(roles.ignore_case, self.is_declared_categorical);
        let mut labels = lookalikes.labels(self.table, self.column, values, warnings)?;
        if labels.iter().all(|label| numeric_value(label).is_some()) {
            let value = |label: &String| numeric_value(label).unwrap_or_default();
            labels.sort_by(|a, b| value(a).total_cmp(&value(b)));
        }
        match &labels[..] {
            [only] => Err(self.error(&format!(
                "is {} in every row that is used; with one class there is nothing to fit",
                quote(only)
            ))),
            [_, _, _, ..] if asked == Some(Family::Logistic) => Err(self.error(&format!(
                "has {} values ({}), but a logistic fit needs two; use --family multinomial{}",
                labels.len(),
                quote_all(&labels),
                if self.has_words() { "" } else { " or linear" }
            ))),
            _ => Ok(labels),
        }
    }
}
