//! The levels that a table's coefficients are contrasts with.

use std::collections::HashSet;

use super::arrangement::places_of;
use super::cells::LABEL_WIDTH;
use super::text::shorten;
use crate::Model;
use crate::base::wording::list;
use crate::design::Predictor;

/// A note on the factors that have a coefficient in one of these places.
pub fn references(model: &Model, shown: &[usize]) -> Option<String> {
    let design = model.design();
    (design.formula.is_some() || design.categories().next().is_some()).then_some(())?;
    let shown = HashSet::<_>::from_iter(shown);
    let mut terms = design.terms();
    terms.retain(|term| term.variables.len() == 1 && places_of(term).any(|at| shown.contains(&at)));
    let widths = HashSet::<_>::from_iter(
        terms
            .iter()
            .map(|term| (&term.inputs[..], term.features.len())),
    );
    let reference = |own: Predictor| {
        let ((level, _), others) = own.levels.split_first()?;
        let has_contrasts = widths.contains(&(&[own.input][..], others.len()));
        has_contrasts.then(|| {
            format!(
                "{} = {}",
                shorten(&own.name, LABEL_WIDTH),
                shorten(level, LABEL_WIDTH)
            )
        })
    };
    let references = Vec::from_iter(design.predictors().into_iter().filter_map(reference));
    (!references.is_empty()).then(|| format!("Reference levels: {}", list(references.into_iter())))
}
