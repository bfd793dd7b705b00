//! Learning a formula's levels and bases, and which levels each term has.

use std::collections::{HashMap, HashSet};

use super::arguments::bind;
use super::evaluate::{numbers, require_numbers, switch, whole};
use super::expand::Expansion;
use super::factors::Factor;
use super::fault::{Checked, Fault};
use super::read::Formula;
use super::recipe::{Coding, Product, Recipe, Variable};
use super::sample::Sample;
use super::series::Kind;
use super::spline::{MOST_DEGREE, Spline};
use super::statistics::{Quantity, settle};
use super::syntax::Expr;
use crate::base::limits;
use crate::base::wording::quote;
use crate::{Error, Result};

const MOST_POLYNOMIAL_DEGREE: usize = 25;

impl Recipe {
    /// `targets` are the formula's once they are settled, unless the target is a column.
    pub fn learn(formula: &Formula, targets: Vec<String>, sample: &dyn Sample) -> Result<Self> {
        let (side, in_text) = (&formula.side, |fault: Fault| fault.in_text(&formula.text));
        let variables = side.variables.iter().map(|expr| variable(expr, sample));
        let variables = variables.collect::<Checked<Vec<_>>>().map_err(in_text)?;
        let offset = |expr: &Expr| {
            let expr = settle(expr, sample)?;
            require_numbers(&expr, &sample.kind(&expr)?).map(|()| expr.to_string())
        };
        let has_constant = side.intercept || !formula.effects.is_empty();
        let recipe = Self {
            text: formula.text.clone(),
            intercept: side.intercept,
            targets,
            terms: products(side, &variables, has_constant),
            variables,
            offsets: (side.offsets.iter().map(offset).collect::<Checked<_>>()).map_err(in_text)?,
        };
        let sizes = [
            (recipe.width(), limits::FEATURES, "features"),
            (
                recipe.cells_in_a_row(),
                limits::COLUMNS,
                "columns of numbers",
            ),
        ];
        if let Some((_, limit, what)) = sizes.iter().find(|(size, limit, _)| size > limit) {
            let widest = recipe.terms.iter().max_by_key(|term| recipe.width_of(term));
            return Err(Error::Limit(format!(
                "the formula is past the limit of {limit} {what}; its widest term is {}",
                quote(&widest.map(|term| recipe.name_of(term)).unwrap_or_default())
            )));
        }
        let (names, mut seen) = (recipe.feature_names(), HashSet::new());
        match names.iter().find(|name| !seen.insert(*name)) {
            Some(name) => Err(Error::Data(format!(
                "two features of the formula would both be called {}; write factor() around the \
                 column whose level it names",
                quote(name)
            ))),
            None => Ok(recipe),
        }
    }
}

fn variable(expr: &Expr, sample: &dyn Sample) -> Checked<Variable> {
    let settled = settle(expr, sample)?;
    let (value, coding) = match settled.function() {
        Some("poly") => polynomial(&settled, sample)?,
        Some(function @ ("bs" | "ns")) => spline(&settled, function == "ns", sample)?,
        _ => {
            let factor = Factor::of(&settled)?;
            let kind = sample.kind(factor.value)?;
            let levels = (factor.is_declared || kind != Kind::Numbers)
                .then(|| factor.levels(&kind, sample))
                .transpose()?;
            if levels.as_ref().is_some_and(Vec::is_empty) {
                return Err(Fault::of_kind(
                    Error::Data,
                    &expr.span,
                    "this has no value in any row",
                ));
            }
            (
                factor.value,
                levels.map_or(Coding::Number, |levels| Coding::Factor { levels }),
            )
        }
    };
    Ok(Variable {
        name: expr.to_string(),
        value: value.to_string(),
        coding,
    })
}

fn polynomial<'e>(call: &'e Expr, sample: &dyn Sample) -> Checked<(&'e Expr, Coding)> {
    let (x, [degree, raw]) = bind(call, "x", ["degree", "raw"])?;
    let degree = degree.map_or(Ok(1), |degree| whole(degree, 1..=MOST_POLYNOMIAL_DEGREE))?;
    let quantity = Quantity::new(x, sample)?;
    if switch(raw, false)? {
        return Ok((x, Coding::Powers { degree }));
    }
    if sample.distinct(x, degree)?.len() <= degree {
        let fault =
            format!("a polynomial of degree {degree} needs more than {degree} different values");
        return Err(quantity.fault(&fault));
    }
    let recurrence = quantity.recurrence(degree)?;
    match recurrence.norms.iter().all(|norm| norm.is_normal()) {
        true => Ok((x, Coding::Polynomial(recurrence))),
        false => Err(quantity.fault("these values are too large or too small for a polynomial")),
    }
}

fn spline<'e>(call: &'e Expr, natural: bool, sample: &dyn Sample) -> Checked<(&'e Expr, Coding)> {
    let (x, [df, knots, degree, intercept, boundary]) = match natural {
        true => {
            let (x, [df, knots, intercept, boundary]) =
                bind(call, "x", ["df", "knots", "intercept", "Boundary.knots"])?;
            (x, [df, knots, None, intercept, boundary])
        }
        false => bind(
            call,
            "x",
            ["df", "knots", "degree", "intercept", "Boundary.knots"],
        )?,
    };
    let quantity = Quantity::new(x, sample)?;
    let mut spline = Spline {
        degree: degree.map_or(Ok(3), |degree| whole(degree, 1..=MOST_DEGREE))?,
        knots: Vec::new(),
        boundary: match boundary.map(numbers).transpose()?.as_deref() {
            None => quantity.range()?,
            Some(&[a, b]) => [a.min(b), a.max(b)],
            Some(_) => return Err(boundary.unwrap_or(call).fault("two numbers belong here")),
        },
        intercept: switch(intercept, false)?,
        natural,
    };
    if !spline.is_sound() {
        return Err(quantity.fault("a spline needs a range of values, with two finite ends"));
    }
    if let Some(knots) = knots {
        spline.knots = numbers(knots)?;
        spline.knots.sort_by(f64::total_cmp);
        if !spline.is_sound() || spline.width() > limits::SPLINE_COLUMNS {
            let ([low, high], most) = (spline.boundary, limits::SPLINE_COLUMNS);
            let fault = format!("knots must lie from {low} to {high}, and be fewer than {most}");
            return Err(Fault::of_kind(Error::Data, &knots.span, fault));
        }
    } else if let Some(df) = df {
        let inner = whole(df, spline.width()..=limits::SPLINE_COLUMNS)? - spline.width();
        let shares = Vec::from_iter((1..=inner).map(|j| j as f64 / (inner + 1) as f64));
        spline.knots = quantity.quantiles(&shares, spline.boundary)?;
        if !move_inside(&mut spline.knots, spline.boundary) {
            let fault = "so many rows lie at one end that all the knots would; give knots = c(...)";
            return Err(quantity.fault(fault));
        }
    }
    Ok((x, Coding::Spline(spline)))
}

/// As R does, moves knots that lie on the boundary an eighth of the way to the next knot.
fn move_inside(knots: &mut [f64], boundary: [f64; 2]) -> bool {
    for end in boundary {
        let others = knots.iter().copied().filter(|&knot| knot != end);
        match others.min_by(|a, b| (a - end).abs().total_cmp(&(b - end).abs())) {
            Some(next) => (knots.iter_mut().filter(|knot| **knot == end))
                .for_each(|knot| *knot += (next - end) / 8.0),
            None => return knots.is_empty(),
        }
    }
    true
}

/// A factor loses its reference where the rest of its term lies within an earlier one.
fn products(side: &Expansion, variables: &[Variable], has_constant: bool) -> Vec<Product> {
    let is_factor = |v: &usize| matches!(variables[*v].coding, Coding::Factor { .. });
    let mut earlier: HashMap<usize, Vec<&[usize]>> = HashMap::new();
    let mut products = Vec::new();
    for term in &side.terms {
        let is_spanned = |factor: usize| {
            let rest = || term.iter().filter(move |&&other| other != factor);
            let holders = rest().map(|v| earlier.get(v).map_or(&[][..], Vec::as_slice));
            holders.min_by_key(|terms| terms.len()).is_none_or(|terms| {
                (terms.iter()).any(|other| rest().all(|v| other.binary_search(v).is_ok()))
            })
        };
        let factors = term.iter().copied().filter(is_factor);
        products.push(Product {
            variables: term.clone(),
            with_reference: factors.filter(|&factor| !is_spanned(factor)).collect(),
        });
        term.iter()
            .for_each(|&v| earlier.entry(v).or_default().push(term));
    }
    // Without a constant, the first factor takes its place.
    let first = products.iter_mut().find_map(|product| {
        let factor = product.variables.iter().copied().find(is_factor)?;
        Some((&mut product.with_reference, factor))
    });
    if let Some((kept, factor)) = first.filter(|(kept, f)| !has_constant && !kept.contains(f)) {
        kept.insert(0, factor);
    }
    products
}
