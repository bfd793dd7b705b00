//! The levels of a column of labels.

use std::collections::HashMap;
use std::hash::Hash;

use crate::base::settings::{CATEGORICAL, IGNORE_CASE};
use crate::base::wording::quote;
use crate::table::{ColumnView, Declared, Value, exact_value, folded};
use crate::{Result, Warning};

/// The first two values that have the same key, in words that follow the column's name.
fn twins<K: Eq + Hash>(
    column: ColumnView<'_>,
    values: &[Value],
    key: impl Fn(&str) -> Option<K>,
) -> Option<(usize, String)> {
    let mut seen = HashMap::new();
    let (first, second) = values
        .iter()
        .find_map(|v| Some((seen.insert(key(&v.label)?, v)?, v)))?;
    let (one, other) = (quote(&second.label), quote(&first.label));
    let place = column.table.place(first.first_row);
    Some((
        second.first_row,
        format!("has {one} beside {other} ({place})"),
    ))
}

/// What is wrong with labels that differ only as `Yes` and `yes` do, and the row of the second.
pub fn case_clash(column: ColumnView<'_>, values: &[Value]) -> Option<(usize, String)> {
    // Codes with labels differ, however those are spelt.
    let key = |label: &str| (column.declared != Declared::OrderedLabels).then(|| folded(label));
    twins(column, values, key)
}

/// The labels in the source's own order, or else in byte order. Those that differ only as `Yes`
/// and `yes` do are refused, unless `ignore_case` gives them their commonest spelling, or the
/// column `is_declared` categorical.
pub fn levels(
    column: ColumnView<'_>,
    values: &[Value],
    ignore_case: bool,
    is_declared: bool,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<String>> {
    let (mut labels, merge) = (Vec::from_iter(values), IGNORE_CASE.switched(true));
    match case_clash(column, values) {
        Some(_) if ignore_case => {
            let mut commonest: HashMap<String, &Value> = HashMap::new();
            for value in values {
                let known = commonest.entry(folded(&value.label)).or_insert(value);
                if value.count > known.count {
                    *known = value;
                }
            }
            labels = commonest.into_values().collect();
        }
        Some((row, both)) if is_declared => {
            let note = format!("{both}; they stay apart unless you add {merge}");
            warnings.push(Warning::input(column.remark(row, &note)));
        }
        Some((row, both)) => {
            let declare = CATEGORICAL.listing(&[&column.name]);
            let fault =
                format!("{both}; add {merge} if they are the same, or {declare} if they differ");
            return Err(column.error(row, &fault));
        }
        None => {}
    }
    if let Some((row, both)) = twins(column, values, exact_value) {
        let note =
            format!("{both}; as text they are two labels, so spell them alike if they are one");
        warnings.push(Warning::input(column.remark(row, &note)));
    }
    labels.sort_by_key(|value| &value.label);
    if column.declared == Declared::OrderedLabels {
        let places: HashMap<&String, usize> = column.words.iter().zip(0..).collect();
        labels.sort_by_key(|value| places.get(&value.label).copied().unwrap_or(usize::MAX));
    }
    Ok(labels.iter().map(|value| value.label.clone()).collect())
}
