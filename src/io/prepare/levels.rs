//! The levels of a column of labels, and each row's indicator.

use std::collections::HashMap;

use crate::base::wording::{flag, quote};
use crate::io::table::{Distinct, Table, Value};
use crate::model::{Category, LabelIndex, folded};
use crate::{Error, Result, Warning, WarningKind};

/// What to do about labels that differ only as `Yes` and `yes` do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lookalikes {
    Refuse,
    KeepApart,
    Merge,
}

impl Lookalikes {
    pub fn new(ignore_case: bool, is_declared_categorical: bool) -> Self {
        match (ignore_case, is_declared_categorical) {
            (true, _) => Self::Merge,
            (false, true) => Self::KeepApart,
            (false, false) => Self::Refuse,
        }
    }

    /// The labels in byte order. Merged ones take their commonest spelling.
    pub fn labels(
        self,
        table: &Table,
        column: usize,
        values: &[Value],
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<String>> {
        let name = &table.columns[column].name;
        let mut commonest: HashMap<String, &Value> = HashMap::new();
        let mut clash = None;
        for value in values {
            let known = commonest.entry(folded(&value.label)).or_insert(value);
            if known.first_row != value.first_row {
                clash.get_or_insert((*known, value));
                if value.count > known.count {
                    *known = value;
                }
            }
        }
        let mut labels: Vec<&Value> = values.iter().collect();
        if let Some((first, second)) = clash {
            let both = format!(
                "{}, {}: column {} has {} beside {} ({})",
                table.file,
                table.place(second.first_row),
                quote(name),
                quote(&second.label),
                quote(&first.label),
                table.place(first.first_row),
            );
            match self {
                Self::Merge => labels = commonest.into_values().collect(),
                Self::KeepApart => {
                    let message = format!("{both}; they stay apart unless you add --ignore-case");
                    warnings.push(Warning::new(WarningKind::Input, message));
                }
                Self::Refuse => {
                    return Err(Error::Data(format!(
                        "{both}; add --ignore-case if they are the same, or {} if they differ",
                        flag("--categorical", &[name])
                    )));
                }
            }
        }
        let mut labels: Vec<String> = labels.iter().map(|value| value.label.clone()).collect();
        labels.sort();
        Ok(labels)
    }
}

/// A column of labels, matched to a model's levels.
pub struct Indicators {
    /// For each row, which indicator is 1.
    pub hot: Vec<Option<u32>>,
    /// The rows whose label is none of the levels.
    pub unseen: Vec<usize>,
}

impl Indicators {
    pub fn new(category: &Category, distinct: &Distinct, ignore_case: bool) -> Self {
        let labels = [&category.reference].into_iter().chain(&category.levels);
        let index = LabelIndex::new(labels, ignore_case);
        let places: Vec<_> = distinct
            .values
            .iter()
            .map(|v| index.find(&v.label))
            .collect();
        let missing = category.missing_level.then_some(category.levels.len());
        let mut unseen = Vec::new();
        let hot = distinct.codes.iter().enumerate().map(|(row, code)| {
            let indicator = match code.map(|code| places[code as usize]) {
                None => missing,
                Some(Some(place)) => place.checked_sub(1),
                Some(None) => {
                    unseen.push(row);
                    None
                }
            };
            indicator.map(|indicator| indicator as u32)
        });
        Self {
            hot: hot.collect(),
            unseen,
        }
    }
}
