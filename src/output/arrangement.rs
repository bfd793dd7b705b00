//! Which of a model's coefficients a table or a plot shows, and in which order.

use std::collections::HashSet;

use crate::base::wording::{quote, quote_all};
use crate::design::Term;
use crate::{Error, Model, Result};

/// A term with more coefficients is folded.
const MOST_UNFOLDED: usize = 30;

/// The coefficients that a table or a plot shows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Show {
    /// All but those of a term that has more than 30, which is folded to one line.
    #[default]
    Main,
    /// Every one.
    All,
    /// These, in this order. Each is the name of a term or a coefficient, or else of a column,
    /// which stands for every term that uses it.
    Only(Vec<String>),
}

/// The places of a model's parameters, 0 being the intercept's, and the terms that are left out.
pub struct Arrangement {
    pub shown: Vec<usize>,
    pub folded: Vec<Term>,
}

impl Show {
    /// [`Self::Only`] of any strings.
    pub fn only(names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self::Only(names.into_iter().map(Into::into).collect())
    }

    /// Refuses a name that none of the models has.
    #[doc(hidden)]
    pub fn check(&self, models: &[&Model]) -> Result<()> {
        let Self::Only(names) = self else {
            return Ok(());
        };
        let terms = Vec::from_iter(models.iter().map(|model| model.design().terms()));
        let is_unknown = |name: &&String| {
            (models.iter().zip(&terms)).all(|(model, terms)| places(model, terms, name).is_empty())
        };
        let fault = match names.iter().find(is_unknown) {
            Some(name) => format!("there is no term {} to show", quote(name)),
            None if names.is_empty() => "no term was chosen to show".into(),
            None => return Ok(()),
        };
        let mut seen = HashSet::new();
        let known = terms.iter().flatten().map(|term| &term.name);
        let known = Vec::from_iter(known.filter(|name| seen.insert(*name)));
        Err(Error::Options(format!(
            "{fault}; the terms are {}",
            quote_all(&known)
        )))
    }

    pub(crate) fn arrange(&self, model: &Model) -> Arrangement {
        let intercept = has_intercept(model).then_some(0).into_iter();
        if model.design().inputs.numbers().is_some() && !matches!(self, Self::Only(_)) {
            // Each of what may be millions of columns is a term of its own.
            return Arrangement {
                shown: intercept.chain(1..model.parameters().ncols()).collect(),
                folded: Vec::new(),
            };
        }
        let mut terms = model.design().terms();
        let mut shown: Vec<usize> = match self {
            Self::Only(names) => {
                (names.iter().flat_map(|name| places(model, &terms, name))).collect()
            }
            Self::All => intercept.chain(terms.iter().flat_map(places_of)).collect(),
            Self::Main => {
                let small = terms
                    .iter()
                    .filter(|term| term.features.len() <= MOST_UNFOLDED);
                intercept.chain(small.flat_map(places_of)).collect()
            }
        };
        let mut is_shown = vec![false; model.parameters().ncols()];
        shown.retain(|&place| !std::mem::replace(&mut is_shown[place], true));
        terms.retain(|term| places_of(term).any(|place| !is_shown[place]));
        Arrangement {
            shown,
            folded: terms,
        }
    }
}

fn has_intercept(model: &Model) -> bool {
    let is_tested = model.estimate(0, 0).is_some();
    is_tested || model.intercepts().iter().any(|&value| value != 0.0)
}

pub fn places_of(term: &Term) -> std::ops::Range<usize> {
    term.features.start + 1..term.features.end + 1
}

/// The places that `name` stands for. Spaces and backquotes count only where they tell two names apart.
fn places(model: &Model, terms: &[Term], name: &str) -> Vec<usize> {
    fn marks(text: &str) -> impl Iterator<Item = char> {
        text.chars()
            .filter(|&mark| !mark.is_whitespace() && mark != '`')
    }
    let among = |is_it: &dyn Fn(&str) -> bool| {
        let of_term = terms.iter().find(|term| is_it(&term.name)).map(places_of);
        let own = || (1..model.parameters().ncols()).find(|&place| is_it(model.name_at(place)));
        of_term.or_else(|| own().map(|place| place..place + 1))
    };
    let named =
        among(&|known| known == name).or_else(|| among(&|known| marks(known).eq(marks(name))));
    let uses_it = |term: &&Term| {
        term.inputs
            .iter()
            .any(|&input| model.design().inputs[input].name() == name)
    };
    match named {
        Some(places) => places.collect(),
        None if name
            .trim_matches(['(', ')'])
            .eq_ignore_ascii_case("intercept") =>
        {
            vec![0]
        }
        None => terms.iter().filter(uses_it).flat_map(places_of).collect(),
    }
}
