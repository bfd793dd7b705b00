//! The columns that a formula needs from a source.

use std::collections::HashSet;

use super::formula::Formula;
use super::roles::Roles;
use crate::base::settings::{FEATURES, FORMULA, IGNORE, TARGET};
use crate::base::wording::quote;
use crate::table::{Names, Source};
use crate::{Error, Result};

/// The formula of these roles, if they have one.
pub fn read_formula(source: &Source, roles: &Roles) -> Result<Option<Formula>> {
    let Some(text) = &roles.formula else {
        return Ok(None);
    };
    let refuse = |fault: String| Err(Error::Options(fault));
    if roles.target.is_some() || source.targets.is_some() || !roles.features.is_empty() {
        return refuse(format!(
            "{FORMULA} names the target and the features itself, so it takes no {TARGET}, \
             {FEATURES} or target file"
        ));
    }
    let names = &source.names;
    let ignored = HashSet::<_>::from_iter(names.find_all(&roles.ignore, &format!("for {IGNORE}"))?);
    let is_spare = |column| !(ignored.contains(&column) || source.index.contains(&column));
    let mut formula = Formula::read(text, names, is_spare)?;
    formula.side.intercept &= !roles.no_intercept;
    let named = columns_of(names, formula.named())?;
    if let Some(&column) = named.iter().find(|column| ignored.contains(column)) {
        let name = quote(&names.all()[column]);
        return refuse(format!(
            "the formula names {name}, which {IGNORE} leaves out; take it out of the formula"
        ));
    }
    if !formula.effects.is_empty() {
        // The effects take the intercept's place, whether or not it is written.
        formula.side.intercept = !roles.no_intercept;
    }
    if formula.side.terms.is_empty() && !formula.side.intercept {
        return refuse("the formula has neither a term nor an intercept".into());
    }
    Ok(Some(formula))
}

/// Without repeats.
pub fn columns_of<'n>(names: &Names, wanted: impl Iterator<Item = &'n str>) -> Result<Vec<usize>> {
    let mut seen = HashSet::new();
    (wanted
        .filter(|name| seen.insert(*name))
        .map(|name| names.find(name, "")))
    .collect()
}
