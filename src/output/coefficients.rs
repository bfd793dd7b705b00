//! The table of coefficients, for reading and as CSV.

use super::{Align, Table, count, shorten, significant};

use crate::base::settings::{COEFFICIENTS_CSV, TO_JSON};
use crate::family::Dispersion;
use crate::io::spreadsheet_safe;
use crate::{Estimate, Fit};

/// A longer table is cut to its largest effects.
const MOST_TERMS_IN_FULL: usize = 100;
const TERMS_WHEN_ABRIDGED: usize = 30;
const NAME_WIDTH: usize = 48;

/// One parameter, with all that is known of it.
struct Term<'a> {
    /// Or its target, where there are several.
    class: Option<&'a str>,
    /// `None` for the intercept.
    name: Option<&'a str>,
    value: f64,
    standardized: f64,
    estimate: Option<Estimate>,
}

impl Term<'_> {
    fn label(&self) -> &str {
        self.name.unwrap_or("(intercept)")
    }
}

fn terms(fit: &Fit) -> Vec<Term<'_>> {
    let Fit { model, report } = fit;
    let classes = model.output_names();
    let inference = report.inference.as_ref();
    let term = |((output, index), &standardized): ((usize, usize), &f64)| {
        let column = index.checked_sub(1);
        Term {
            class: classes.map(|classes| classes[output].as_str()),
            name: column.map(|column| model.feature_names()[column].as_str()),
            value: match column {
                Some(column) => model.coefficients()[[output, column]],
                None => model.intercepts()[output],
            },
            standardized,
            estimate: inference.and_then(|known| known.estimates[[output, index]]),
        }
    };
    report.standardized.indexed_iter().map(term).collect()
}

fn has_many_outputs(fit: &Fit) -> bool {
    fit.model.output_names().is_some()
}

fn output_heading(fit: &Fit) -> &'static str {
    if fit.model.has_several_targets() {
        "Target"
    } else {
        "Class"
    }
}

/// The class that a multinomial fit holds at zero.
pub(super) fn reference_class(fit: &Fit) -> Option<&str> {
    Some(fit.model.classes()?.get(fit.report.reference_class?)?)
}

/// What the exponential of a coefficient means: its heading, and its name in CSV.
fn ratio_names(fit: &Fit) -> Option<(&'static str, &'static str)> {
    let has_contrast = !has_many_outputs(fit) || reference_class(fit).is_some();
    fit.model.loss().facts().ratio.filter(|_| has_contrast)
}

fn statistic_name(fit: &Fit) -> &'static str {
    match fit.model.loss().facts().dispersion {
        Dispersion::Estimated => "t",
        Dispersion::Assumed | Dispersion::Implied => "z",
    }
}

/// The table for people, with its footnotes.
pub(super) fn readable(fit: &Fit) -> String {
    let mut terms = terms(fit);
    let reference = reference_class(fit);
    terms.retain(|term| reference.is_none() || term.class != reference);
    let all = terms.len();
    let zeros = terms
        .iter()
        .filter(|term| term.name.is_some() && term.value == 0.0)
        .count();
    let terms = abridge(terms);

    let inference = fit.report.inference.as_ref();
    let ratio = ratio_names(fit).filter(|_| inference.is_none());
    let statistic = statistic_name(fit);
    let p_heading = format!("P>|{statistic}|");
    let mut columns =
        Vec::from_iter(has_many_outputs(fit).then_some((output_heading(fit), Align::Left)));
    columns.extend([("Term", Align::Left), ("Estimate", Align::Point)]);
    match inference {
        Some(_) => columns.extend([
            ("Std. error", Align::Point),
            (statistic, Align::Right),
            (&p_heading, Align::Right),
            ("2.5%", Align::Point),
            ("97.5%", Align::Point),
            ("", Align::Left),
        ]),
        None => columns.push(("Standardized", Align::Point)),
    }
    columns.extend(ratio.map(|(heading, _)| (heading, Align::Point)));

    let mut table = Table::new(columns);
    for term in &terms {
        let mut cells = Vec::from_iter(term.class.map(|class| shorten(class, NAME_WIDTH / 2)));
        cells.extend([
            shorten(term.label(), NAME_WIDTH),
            significant(term.value, 6),
        ]);
        match inference {
            Some(_) => cells.extend(term.estimate.into_iter().flat_map(estimate_cells)),
            None => cells.push(significant(term.standardized, 4)),
        }
        cells.extend(
            ratio
                .and(term.name)
                .map(|_| significant(term.value.exp(), 4)),
        );
        table.push(cells);
    }

    let mut text = table.render();
    if terms.len() < all {
        let hidden = all - terms.len();
        let which = if hidden == zeros { "zero" } else { "smaller" };
        text += &format!(
            "{} {which} effects are not shown. All {} terms are in {COEFFICIENTS_CSV} and {TO_JSON}.\n",
            count(hidden),
            count(all)
        );
    }
    if let Some(inference) = inference {
        text += &inference.description();
        if let Some(freedom) = inference.degrees_of_freedom {
            text += &format!(", {} degrees of freedom", super::short(freedom, 6));
        }
        text += ". p < 0.001 ***, 0.01 **, 0.05 *\n";
    }
    text
}

/// Keeps the intercepts and the largest standardized coefficients of a long table, in order.
fn abridge(terms: Vec<Term<'_>>) -> Vec<Term<'_>> {
    if terms.len() <= MOST_TERMS_IN_FULL {
        return terms;
    }
    let (mut kept, mut ranked): (Vec<_>, Vec<_>) =
        (terms.into_iter().enumerate()).partition(|(_, term)| term.name.is_none());
    ranked.retain(|(_, term)| term.value != 0.0);
    ranked.sort_by(|(_, a), (_, b)| b.standardized.abs().total_cmp(&a.standardized.abs()));
    kept.truncate(TERMS_WHEN_ABRIDGED);
    kept.extend(ranked.into_iter().take(TERMS_WHEN_ABRIDGED));
    kept.sort_by_key(|(index, _)| *index);
    kept.into_iter().map(|(_, term)| term).collect()
}

fn estimate_cells(estimate: Estimate) -> [String; 6] {
    let p = estimate.p_value;
    let stars = [0.05, 0.01, 0.001].iter().filter(|&&level| p < level);
    [
        significant(estimate.std_error, 4),
        if estimate.statistic.abs() < 1e6 {
            format!("{:.2}", estimate.statistic).replace("-0.00", "0.00")
        } else {
            format!("{:.1e}", estimate.statistic)
        },
        match p {
            ..1e-16 => "<1e-16".into(),
            ..1e-3 => format!("{p:.1e}"),
            _ => format!("{p:.4}"),
        },
        significant(estimate.interval[0], 4),
        significant(estimate.interval[1], 4),
        "*".repeat(stars.count()),
    ]
}

/// Every term, at full precision.
pub(super) fn csv(fit: &Fit) -> String {
    let terms = terms(fit);
    let mut columns: Vec<(String, Vec<String>)> = Vec::new();
    let text_cell = |text: &str| spreadsheet_safe(text).into_owned();
    if has_many_outputs(fit) {
        let classes = terms.iter().filter_map(|term| term.class.map(text_cell));
        columns.push((output_heading(fit).to_lowercase(), classes.collect()));
    }
    let labels = terms.iter().map(|term| text_cell(term.label()));
    columns.push(("term".into(), labels.collect()));

    let mut add = |name: &str, read: &dyn Fn(&Term<'_>) -> Option<f64>| {
        // Adding zero drops the sign of a negative zero.
        let cell = |term| read(term).map_or_else(String::new, |value| format!("{:?}", value + 0.0));
        columns.push((name.into(), terms.iter().map(cell).collect()));
    };
    let ends = [(0, "low"), (1, "high")];
    let has_inference = fit.report.inference.is_some();
    add("estimate", &|term| Some(term.value));
    add("standardized", &|term| Some(term.standardized));
    if has_inference {
        add("std_error", &|term| Some(term.estimate?.std_error));
        add(statistic_name(fit), &|term| Some(term.estimate?.statistic));
        add("p_value", &|term| Some(term.estimate?.p_value));
        for (end, name) in ends {
            add(&format!("ci_{name}"), &|term| {
                Some(term.estimate?.interval[end])
            });
        }
    }
    if let Some((_, ratio)) = ratio_names(fit) {
        add(ratio, &|term| Some(term.value.exp()));
        for (end, name) in ends.into_iter().filter(|_| has_inference) {
            let read = |term: &Term<'_>| Some(term.estimate?.interval[end].exp());
            add(&format!("{ratio}_{name}"), &read);
        }
    }

    let mut bytes = Vec::new();
    let mut writer = csv::Writer::from_writer(&mut bytes);
    // Writing rows of one length to memory cannot fail.
    _ = writer.write_record(columns.iter().map(|(name, _)| name));
    for row in 0..terms.len() {
        _ = writer.write_record(columns.iter().map(|(_, cells)| &cells[row]));
    }
    drop(writer);
    String::from_utf8_lossy(&bytes).into_owned()
}
