//! `factor()`, `C()` and `relevel()`: what is a factor, and the order of its levels.

use std::collections::HashSet;

use super::arguments::{bind, required};
use super::evaluate::labels;
use super::fault::{Checked, Fault};
use super::sample::Sample;
use super::series::Kind;
use super::syntax::Expr;
use crate::Error;
use crate::base::limits;
use crate::base::settings::CATEGORICAL;
use crate::base::wording::{quote, quote_all};
use crate::table::LabelIndex;

/// A variable, less the calls that only make a factor of it.
pub struct Factor<'e> {
    pub value: &'e Expr,
    /// Whether there were any.
    pub is_declared: bool,
    /// Levels to put first, the innermost call's first, each list with whether it must be complete.
    orders: Vec<(&'e Expr, bool)>,
}

impl<'e> Factor<'e> {
    pub fn of(variable: &'e Expr) -> Checked<Self> {
        let call = variable.unbracketed();
        let (inner, order) = match call.function() {
            Some("factor") => {
                let (x, [levels]) = bind(call, "x", ["levels"])?;
                (x, levels.map(|levels| (levels, true)))
            }
            Some("relevel") => {
                let (x, [first]) = bind(call, "x", ["ref"])?;
                (x, Some((required(call, first, "ref")?, false)))
            }
            Some("C" | "as.factor") => match call.children()[..] {
                [x] => (x, None),
                _ => {
                    let fault = "a factor is always compared with its first level, which \
                                 relevel(x, ref = \"level\") chooses";
                    return Err(call.fault(fault));
                }
            },
            _ => {
                return Ok(Self {
                    value: variable,
                    is_declared: false,
                    orders: Vec::new(),
                });
            }
        };
        let mut factor = Self::of(inner)?;
        factor.is_declared = true;
        factor.orders.extend(order);
        Ok(factor)
    }

    pub fn has_usual_order(&self) -> bool {
        self.orders.is_empty()
    }

    /// Those that the fitted rows have, the reference first.
    pub fn levels(&self, kind: &Kind, sample: &dyn Sample) -> Checked<Vec<String>> {
        let cells = sample.distinct(self.value, limits::LEVELS)?;
        if cells.len() > limits::LEVELS {
            let fault = format!("this factor is past the limit of {} levels", limits::LEVELS);
            return Err(Fault::of_kind(Error::Limit, &self.value.span, fault));
        }
        if cells.iter().any(|cell| cell.abs() >= 2f64.powi(53)) {
            let declare = CATEGORICAL.listing(&self.value.columns());
            let fault =
                format!("these numbers are too long to tell apart; {declare} reads them as text");
            return Err(Fault::of_kind(Error::Data, &self.value.span, fault));
        }
        let mut levels = Vec::from_iter(cells.into_iter().map(|cell| kind.label(cell)));
        levels.dedup();
        for &(place, is_complete) in &self.orders {
            levels = reordered(&levels, place, is_complete)?;
        }
        Ok(levels)
    }
}

fn reordered(levels: &[String], place: &Expr, is_complete: bool) -> Checked<Vec<String>> {
    let fault = |message| Fault::of_kind(Error::Data, &place.span, message);
    let (index, listed) = (LabelIndex::new(levels, false), labels(place)?);
    let mut order = Vec::from_iter(listed.iter().filter_map(|label| index.find(label)));
    if !is_complete && (listed.len(), order.len()) != (1, 1) {
        let (asked, levels) = (quote(&listed.join(", ")), quote_all(levels));
        return Err(fault(format!("there is no level {asked}, only {levels}")));
    }
    let mut seen = HashSet::new();
    order.retain(|&level| seen.insert(level));
    let rest = Vec::from_iter((0..levels.len()).filter(|level| !seen.contains(level)));
    if is_complete && !rest.is_empty() {
        let rest = quote_all(&Vec::from_iter(rest.iter().map(|&level| &levels[level])));
        return Err(fault(format!(
            "these levels lack {rest}, which some rows have"
        )));
    }
    Ok(order
        .iter()
        .chain(&rest)
        .map(|&level| levels[level].clone())
        .collect())
}
