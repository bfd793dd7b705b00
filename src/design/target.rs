//! The target of a fit: its family, and its classes if it has any.

use super::gaps::Rows;
use super::levels::levels;
use super::oddities::class_of_first_row;
use super::roles::Roles;
use super::selection::Selection;
use super::text_columns::Trouble;
use crate::base::settings::{CATEGORICAL, FAMILY, POSITIVE, REFERENCE, Setting, TARGET, TRIALS};
use crate::base::wording::{quote, quote_all};
use crate::data::MAX_CLASSES;
use crate::family::Loss;
use crate::table::{
    ColumnView, Declared, Distinct, LabelIndex, Table, Value, numeric_value, tidy, unusable,
};
use crate::{Error, Family, Response, Result, Warning};

/// The class that a user means by `label`.
pub fn find_class(classes: &[String], label: &str, roles: &Roles) -> Option<usize> {
    LabelIndex::new(classes, roles.ignore_case).find(&tidy(label))
}

/// A target column whose missing rows have been dropped.
pub struct Target<'t> {
    pub column: ColumnView<'t>,
    cells: Vec<f64>,
    /// The first row with a weight that holds a word.
    first_word: Option<usize>,
    is_declared_categorical: bool,
    is_default: bool,
    reference: Option<String>,
}

impl<'t> Target<'t> {
    /// Takes the column that is selected, or else the one column of `targets`.
    pub fn read(
        table: &'t Table,
        targets: Option<&'t Table>,
        selection: &Selection,
        rows: &mut Rows,
    ) -> Result<Self> {
        let column = targets
            .unwrap_or(table)
            .column(selection.target.unwrap_or(0));
        Self::of_column(column, selection, rows)
    }

    pub fn of_column(
        column: ColumnView<'t>,
        selection: &Selection,
        rows: &mut Rows,
    ) -> Result<Self> {
        let own = selection.target;
        if let Declared::Unusable(what) = column.declared {
            return Err(unusable(&column.table.file, &column.name, what));
        }
        let cells = rows.required(column, true)?;
        let is_word = |&row: &usize| rows.live[row] && column.word(cells[row]).is_some();
        Ok(Self {
            first_word: (0..cells.len()).find(is_word),
            column,
            cells,
            is_declared_categorical: own.is_some_and(|c| selection.is_categorical(c)),
            is_default: selection.target_is_default,
            reference: selection.reference_class.clone(),
        })
    }

    fn has_words(&self) -> bool {
        self.first_word.is_some()
    }

    pub fn distinct(&self, chosen: &[bool]) -> Distinct {
        self.column.distinct_of(&self.cells, chosen)
    }

    fn error(&self, fault: &str) -> Error {
        let (file, name) = (&self.column.table.file, quote(&self.column.name));
        let mut message = format!("{file}: the target {name} {fault}");
        if self.is_default {
            message += &format!(
                "\nIt is the target because it is the last column; {TARGET} chooses another."
            );
        }
        Error::Data(message)
    }

    /// For a column that the user may yet declare to hold classes.
    fn unless_classes(&self, fault: &str) -> Error {
        let declare = CATEGORICAL.listing(&[&self.column.name]);
        self.error(&format!(
            "{fault} (if each value really is a class, add {declare})"
        ))
    }

    fn class(
        &self,
        labels: &[String],
        label: &str,
        option: Setting,
        roles: &Roles,
    ) -> Result<usize> {
        find_class(labels, label, roles).ok_or_else(|| {
            let (label, labels) = (quote(label), quote_all(labels));
            self.error(&format!("has no label {label} for {option}, only {labels}"))
        })
    }

    /// Refuses text that is no set of classes.
    pub fn check_text(&self, rows: &Rows) -> Result<()> {
        if !self.has_words() || self.is_declared_categorical {
            return Ok(());
        }
        let trouble = Trouble::find(self.column, &self.distinct(&rows.live));
        trouble.map_or(Ok(()), |trouble| Err(self.unless_classes(&trouble.cause)))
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

    /// Whether the used rows hold numbers from 0 to 1, of which some lie between.
    pub fn holds_shares(&self, kept: &[bool]) -> bool {
        let cells = self.cells.iter().zip(kept).filter(|(_, kept)| **kept);
        let mut cells = cells.map(|(&cell, _)| cell);
        cells.clone().all(|cell| (0.0..=1.0).contains(&cell))
            && cells.any(|cell| cell.fract() != 0.0)
            && !self.is_declared_categorical
    }

    /// The response without weights, offsets or trials, its family, and the reason for that family.
    pub fn into_response(
        self,
        (asked, has_trials): (Option<Family>, bool),
        roles: &Roles,
        rows: &Rows,
        warnings: &mut Vec<Warning>,
    ) -> Result<(Response<'static>, Family, String)> {
        let is_text = self.has_words() || self.is_declared_categorical;
        let name = self.column.name.clone();
        let implied =
            (roles.implied_family()).map(|(family, by)| (family, format!("{by} was given")));
        let many = "the target has more than two numeric values";
        let decided = match (asked, &implied) {
            (Some(family), _) => Some((family, "as asked")),
            (None, Some((family, reason))) => Some((*family, &**reason)),
            (None, None) => {
                (!is_text && self.has_many_values(&rows.kept)).then_some((Family::Linear, many))
            }
        };
        let is_share = has_trials
            || asked.is_some_and(|family| family.loss().is_binary())
                && self.has_many_values(&rows.kept)
                && self.holds_shares(&rows.kept);
        let (response, (family, reason)) = match decided {
            Some(_) if is_share && (self.reference.is_some() || roles.positive.is_some()) => {
                return Err(Error::Options(format!(
                    "{POSITIVE} and {REFERENCE} choose among the target's classes, but it holds \
                     shares or successes"
                )));
            }
            Some((family, _)) if !family.has_classes() && self.reference.is_some() => {
                let fault =
                    format!("{REFERENCE} names the target, but a {family} fit has no classes");
                return Err(Error::Options(fault));
            }
            Some(decided) if is_share || !decided.0.has_classes() => {
                (self.into_numbers(decided.0, rows)?, decided)
            }
            _ => {
                let distinct = self.distinct(&rows.kept);
                let mut labels = self.classes(&distinct, asked, roles, warnings)?;
                let decided = decided.unwrap_or(match labels.len() {
                    2 => (Family::Logistic, "the target has two values"),
                    _ => (Family::Multinomial, "the target has more than two labels"),
                });
                let is_binary = decided.0.loss().is_binary();
                if let Some(reference) = &self.reference {
                    let class = self.class(&labels, reference, REFERENCE, roles)?;
                    labels.swap(class, if is_binary { 0 } else { class });
                }
                if let Some(positive) = roles.positive.as_ref().filter(|_| is_binary) {
                    let class = self.class(&labels, positive, POSITIVE, roles)?;
                    if class == 0 && self.reference.is_some() {
                        let fault =
                            format!("{POSITIVE} and {REFERENCE} both name {}", quote(positive));
                        return Err(Error::Options(fault));
                    }
                    labels.swap(class, 1);
                }
                let response = self.in_classes(&distinct, &labels, roles.ignore_case)?;
                (response, decided)
            }
        };
        if roles.positive.is_some() && !family.loss().is_binary() {
            return Err(Error::Options(format!(
                "{POSITIVE} chooses between the two classes of a logistic fit, but this fit is \
                 {family} ({reason})"
            )));
        }
        Ok((response.named(name), family, reason.into()))
    }

    pub fn into_numbers(self, family: Family, rows: &Rows) -> Result<Response<'static>> {
        if let Some(row) = self.first_word {
            let word = quote(self.column.word(self.cells[row]).unwrap_or_default());
            let fault = format!("has {word}, but a {family} model needs numbers");
            return Err(self.column.error(row, &fault));
        }
        let (least, rule) = family.loosest().least_target();
        if least > f64::MIN {
            rows.require(self.column, &self.cells, |y| y >= least, rule)?;
        }
        Ok(Response::new(self.cells))
    }

    /// The response of rows whose family and classes are known.
    pub fn into_known(
        self,
        family: Family,
        classes: Option<&[String]>,
        ignore_case: bool,
        rows: &Rows,
    ) -> Result<Response<'static>> {
        let name = self.column.name.clone();
        let response = match classes {
            Some(classes) => self.in_classes(&self.distinct(&rows.kept), classes, ignore_case),
            None => self.into_numbers(family, rows),
        };
        Ok(response?.named(name))
    }

    /// Indices into `classes`.
    pub fn in_classes(
        &self,
        distinct: &Distinct,
        classes: &[String],
        ignore_case: bool,
    ) -> Result<Response<'static>> {
        let index = LabelIndex::new(classes, ignore_case);
        let mut found = Vec::new();
        for value in &distinct.values {
            found.push(index.find(&value.label).ok_or_else(|| {
                let (label, classes) = (quote(&value.label), quote_all(classes));
                let fault = format!("has {label}, but the model's classes are {classes}");
                self.column.error(value.first_row, &fault)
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
        let (values, linear) = (&distinct.values, FAMILY.to(Family::Linear));
        if values.len() > MAX_CLASSES {
            let fault = format!(
                "has {} different values, and the limit is {MAX_CLASSES} classes; for a quantity, \
                 use {linear}",
                values.len()
            );
            return Err(Error::Limit(self.error(&fault).to_string()));
        }
        let asked = asked.map(Family::loss);
        if asked.is_some_and(Loss::is_softmax) && self.is_quantity(distinct) {
            return Err(self.unless_classes(&format!(
                "has {} different numbers, and looks like a quantity; use {linear}",
                values.len()
            )));
        }
        let (merges, is_declared) = (roles.ignore_case, self.is_declared_categorical);
        let mut labels = levels(self.column, values, merges, is_declared, warnings)?;
        warnings.extend(class_of_first_row(self.column, values));
        let is_ordered = self.column.declared == Declared::OrderedLabels;
        if !is_ordered && labels.iter().all(|label| numeric_value(label).is_some()) {
            let value = |label: &String| numeric_value(label).unwrap_or_default();
            labels.sort_by(|a, b| value(a).total_cmp(&value(b)));
        }
        match &labels[..] {
            [only] => Err(self.error(&format!(
                "is {} in every row that is used; with one class there is nothing to fit",
                quote(only)
            ))),
            [_, _, _, ..] if asked.is_some_and(Loss::is_binary) => Err(self.error(&format!(
                "has {} values ({}), but a logistic fit needs two; use {}{}",
                labels.len(),
                quote_all(&labels),
                FAMILY.to(Family::Multinomial),
                match self.has_words() {
                    true => String::new(),
                    false => format!(" or linear, or {TRIALS} if it counts successes"),
                }
            ))),
            _ => Ok(labels),
        }
    }
}
