//! The coefficients of several models, matched by name.

use std::collections::{HashMap, HashSet};

use crate::output::arrangement::Show;
use crate::{Estimate, Model};

pub struct Grid<'m> {
    pub models: &'m [&'m Model],
    pub show: &'m Show,
    pub coefficients: Vec<Row<Entry<'m>>>,
    /// The terms that are left out, the fixed effects, and the models that have them.
    pub folded: Vec<Row<()>>,
    /// The rows that come before any intercepts that were not chosen.
    pub before_intercepts: usize,
    pub has_ratios: bool,
}

/// A name, and what each model has under it.
pub type Row<T> = (String, Vec<Option<T>>);

/// One coefficient, or its ratio.
#[derive(Clone, Copy)]
pub struct Entry<'m> {
    pub value: f64,
    pub estimate: Option<Estimate>,
    pub mark: Option<&'m str>,
}

/// Rows in the order in which their names first come.
struct Rows<T> {
    all: Vec<Row<T>>,
    places: HashMap<String, usize>,
    models: usize,
}

impl<T: Clone> Rows<T> {
    fn new(models: usize) -> Self {
        Self {
            all: Vec::new(),
            places: HashMap::new(),
            models,
        }
    }

    fn set(&mut self, name: String, column: usize, value: T) {
        let place = *self.places.entry(name).or_insert_with_key(|name| {
            self.all.push((name.clone(), vec![None; self.models]));
            self.all.len() - 1
        });
        self.all[place].1[column] = Some(value);
    }
}

impl<'m> Grid<'m> {
    /// The intercepts come last, unless they were chosen.
    pub fn new(models: &'m [&'m Model], show: &'m Show, ratios: bool) -> Self {
        let mut coefficients = Rows::new(models.len());
        let mut add = |show: &Show, is_wanted: fn(&usize) -> bool| {
            for (column, &model) in models.iter().enumerate() {
                let shown = show.arrange(model).shown;
                for output in model.contrasted_outputs() {
                    for place in shown.iter().copied().filter(is_wanted) {
                        let entry = Entry::new(model, output, place, ratios);
                        coefficients.set(model.parameter_name(output, place), column, entry);
                    }
                }
            }
            coefficients.all.len()
        };
        let before_intercepts = match show {
            Show::Only(names) => names
                .iter()
                .fold(0, |_, name| add(&Show::only([name]), |_| true)),
            _ => {
                let slopes = add(show, |&place| place > 0);
                add(show, |&place| place == 0);
                slopes
            }
        };
        let mut folded = Rows::new(models.len());
        let names = models.iter().flat_map(|model| show.arrange(model).folded);
        let names = HashSet::<_>::from_iter(names.map(|term| term.name));
        for (column, model) in models.iter().enumerate() {
            for term in model
                .design()
                .terms()
                .into_iter()
                .filter(|term| names.contains(&term.name))
            {
                folded.set(term.name, column, ());
            }
        }
        for (column, model) in models.iter().enumerate() {
            for effect in model.effects() {
                folded.set(format!("{} effects", effect.name()), column, ());
            }
        }
        Self {
            models,
            show,
            before_intercepts,
            has_ratios: ratios,
            coefficients: coefficients.all,
            folded: folded.all,
        }
    }
}

impl<'m> Entry<'m> {
    fn new(model: &'m Model, output: usize, place: usize, as_ratio: bool) -> Self {
        let mut entry = Self {
            value: model.parameters()[[output, place]],
            estimate: model.estimate(output, place),
            mark: model.mark(output, place),
        };
        if as_ratio {
            entry.value = entry.value.exp();
            if let Some(own) = &mut entry.estimate {
                (own.std_error, own.interval) =
                    (own.std_error * entry.value, own.interval.map(f64::exp));
            }
        }
        entry
    }
}
