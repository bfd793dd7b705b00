//! The levels of a column of labels.

use std::collections::HashMap;

use crate::base::settings::{CATEGORICAL, IGNORE_CASE};
use crate::base::wording::quote;
use crate::table::{ColumnView, Value, folded};
use crate::{Error, Result, Warning};

/// The labels in byte order. Those that differ only as `Yes` and `yes` do are refused, unless
/// `ignore_case` gives them their commonest spelling, or the column `is_declared` categorical.
pub fn levels(
    column: ColumnView<'_>,
    values: &[Value],
    ignore_case: bool,
    is_declared: bool,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<String>> {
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
        let (one, other) = (quote(&second.label), quote(&first.label));
        let place = column.table.place(first.first_row);
        let both = column.remark(
            second.first_row,
            &format!("has {one} beside {other} ({place})"),
        );
        let merge = IGNORE_CASE.switched(true);
        if ignore_case {
            labels = commonest.into_values().collect();
        } else if is_declared {
            let message = format!("{both}; they stay apart unless you add {merge}");
            warnings.push(Warning::input(message));
        } else {
            return Err(Error::Data(format!(
                "{both}; add {merge} if they are the same, or {} if they differ",
                CATEGORICAL.listing(&[&column.name])
            )));
        }
    }
    let mut labels: Vec<String> = labels.iter().map(|value| value.label.clone()).collect();
    labels.sort();
    Ok(labels)
}
