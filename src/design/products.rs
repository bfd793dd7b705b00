//! The features of a formula's terms.

use std::cell::OnceCell;
use std::collections::HashMap;

use ndarray::Array2;

use super::encoded::{Encoder, Spread};
use super::formula::{
    Coding, Kind, Product, Recipe, Series, Variable, evaluate_saved, parse_saved,
};
use super::inputs::NamedInputs;
use crate::data::Factor;
use crate::table::{LabelIndex, check_cells};
use crate::{Features, Result};

/// What a design makes of some rows.
pub struct Encoding {
    pub features: Features<'static>,
    /// The sum of a formula's own.
    pub offsets: Option<Vec<f64>>,
    pub(super) undefined: Vec<Undefined>,
}

/// A part of a formula that some rows give no finite value, or no known level.
pub(super) struct Undefined {
    pub name: String,
    /// Its expression.
    pub value: String,
    /// Those that lack an input are among them.
    pub rows: Vec<usize>,
    /// The level that a row has, if it has one.
    pub label: Box<dyn Fn(usize) -> Option<String>>,
}

impl Encoding {
    /// The features, and the formula's offsets plus these.
    pub fn with_offsets(self, others: Option<Vec<f64>>) -> (Features<'static>, Option<Vec<f64>>) {
        (self.features, sum(self.offsets, others))
    }
}

fn sum(one: Option<Vec<f64>>, other: Option<Vec<f64>>) -> Option<Vec<f64>> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one.iter().zip(other).map(|(a, b)| a + b).collect()),
        (one, other) => one.or(other),
    }
}

/// A variable in every row.
enum Evaluated {
    /// Places among its levels, or [`Factor::NONE`].
    Codes(Vec<u32>),
    Columns(Array2<f64>),
}

pub(super) fn encode_terms(recipe: &Recipe, inputs: &NamedInputs<'_>) -> Result<Encoding> {
    let table = &inputs.inputs.table;
    let (mut encoder, mut undefined, rows) = (Encoder::new(table), Vec::new(), table.rows());
    let known = Vec::from_iter(recipe.variables.iter().map(|_| OnceCell::new()));
    for term in &recipe.terms {
        if let [only] = term.variables[..]
            && let Variable {
                value,
                coding: Coding::Number,
                ..
            } = &recipe.variables[only]
            && let Some((at, impute)) = parse_saved(value)?
                .column()
                .and_then(|c| inputs.in_place(c))
        {
            encoder.push_column(at, impute);
            continue;
        }
        let variables = term.variables.iter().map(|&index| &recipe.variables[index]);
        let numeric = variables.filter(|own| !matches!(own.coding, Coding::Factor { .. }));
        check_cells(
            &table.file,
            rows as u128,
            numeric.map(|own| own.coding.width()).product(),
        )?;
        for &index in term
            .variables
            .iter()
            .filter(|&&index| known[index].get().is_none())
        {
            _ = known[index].set(evaluate(&recipe.variables[index], inputs, &mut undefined)?);
        }
        let own = term
            .variables
            .iter()
            .filter_map(|&index| Some((index, known[index].get()?)));
        multiply(recipe, term, own, &mut encoder);
    }
    let mut offsets = None;
    for value in &recipe.offsets {
        let cells = every_row(evaluate_saved(value, inputs, false)?, rows).cells;
        undefined.extend(not_finite(&format!("offset({value})"), value, &cells));
        offsets = sum(offsets, Some(cells));
    }
    Ok(Encoding {
        features: encoder.finish()?,
        offsets,
        undefined,
    })
}

fn every_row(mut series: Series, rows: usize) -> Series {
    if series.cells.len() != rows {
        series.cells = vec![series.at(0); rows];
    }
    series
}

fn not_finite(name: &str, value: &str, cells: &[f64]) -> Option<Undefined> {
    let rows = Vec::from_iter((0..cells.len()).filter(|&row| !cells[row].is_finite()));
    (!rows.is_empty()).then(|| Undefined {
        name: name.into(),
        value: value.into(),
        rows,
        label: Box::new(|_| None),
    })
}

fn evaluate(
    Variable {
        name,
        value,
        coding,
    }: &Variable,
    inputs: &NamedInputs<'_>,
    undefined: &mut Vec<Undefined>,
) -> Result<Evaluated> {
    let series = evaluate_saved(value, inputs, matches!(coding, Coding::Factor { .. }))?;
    let series = every_row(series, inputs.inputs.table.rows());
    let Coding::Factor { levels } = coding else {
        undefined.extend(not_finite(name, value, &series.cells));
        return Ok(Evaluated::Columns(coding.columns(series.cells)));
    };
    let codes = codes(&series, levels);
    let rows = Vec::from_iter((0..codes.len()).filter(|&row| codes[row] == Factor::NONE));
    if !rows.is_empty() {
        let Series { cells, kind } = series;
        undefined.push(Undefined {
            name: name.clone(),
            value: value.clone(),
            rows,
            label: Box::new(move |row| cells[row].is_finite().then(|| kind.label(cells[row]))),
        });
    }
    Ok(Evaluated::Codes(codes))
}

fn codes(series: &Series, levels: &[String]) -> Vec<u32> {
    let index = LabelIndex::new(levels, false);
    let find =
        |cell: f64| (index.find(&series.kind.label(cell))).map_or(Factor::NONE, |at| at as u32);
    // Labels and small whole numbers need no hashing.
    let small = match &series.kind {
        Kind::Labels(labels) => labels.len(),
        Kind::Truths => 2,
        Kind::Numbers => 1 << 12,
    };
    let (mut small, mut others) = (vec![None; small], HashMap::new());
    let code = |&cell: &f64| match small.get_mut(cell as usize) {
        _ if !cell.is_finite() => Factor::NONE,
        Some(known) if cell as usize as f64 == cell => *known.get_or_insert_with(|| find(cell)),
        _ => *others.entry(cell.to_bits()).or_insert_with(|| find(cell)),
    };
    series.cells.iter().map(code).collect()
}

/// The factors of a term become one code a row, and its other variables one block of products.
fn multiply<'e>(
    recipe: &Recipe,
    term: &Product,
    variables: impl Iterator<Item = (usize, &'e Evaluated)>,
    encoder: &mut Encoder,
) {
    let (mut cell, mut values): (Option<Vec<u32>>, Option<Array2<f64>>) = (None, None);
    let (mut shifts, mut stride) = (vec![0], 1);
    let width = recipe.width_of(term);
    if width == 0 {
        return;
    }
    for (index, evaluated) in variables {
        let kept = recipe.columns_in(term, index);
        match evaluated {
            Evaluated::Codes(codes) => {
                let cell = cell.get_or_insert_with(|| vec![0; codes.len()]);
                for (cell, &code) in cell.iter_mut().zip(codes) {
                    let level = code.wrapping_sub(kept.start as u32);
                    let has_cell = (*cell != Factor::NONE) & ((level as usize) < kept.len());
                    let moved = cell.wrapping_add(level.wrapping_mul(stride));
                    *cell = std::hint::select_unpredictable(has_cell, moved, Factor::NONE);
                }
            }
            Evaluated::Columns(own) => {
                let before = shifts.len();
                let moved = |k| shifts[k % before] + (k / before) as u32 * stride;
                shifts = (0..before * own.ncols()).map(moved).collect();
                values = Some(match values {
                    None => own.clone(),
                    Some(old) => Array2::from_shape_fn((own.nrows(), shifts.len()), |(row, k)| {
                        old[[row, k % before]] * own[[row, k / before]]
                    }),
                });
            }
        }
        stride *= kept.len() as u32;
    }
    match (cell, values) {
        (Some(codes), Some(values)) if shifts.len() > 1 => {
            encoder.push_spread(
                Spread {
                    codes,
                    shifts,
                    values,
                },
                width,
            );
        }
        (Some(codes), times) => {
            encoder.push_factor(
                codes,
                times.map(|own| own.into_raw_vec_and_offset().0),
                width,
            );
        }
        (None, values) => encoder.push_computed(values.unwrap_or_default()),
    }
}
