//! The table of coefficients, for reading and as CSV.

use std::collections::BTreeSet;

use super::arrangement::{Show, places_of};
use super::cells::{self, STARS, exact, ratio_names, write_csv};
use super::number::{count, counted, short, significant};
use super::references::references;
use super::section::Section;
use super::table::{Align, Table};
use super::text::shorten;
use crate::base::settings::{COEFFICIENTS_CSV, SHOW, SHOW_ALL, TO_JSON, TOL};
use crate::base::wording::list;
use crate::design::Term;
use crate::io::spreadsheet_safe;
use crate::{Estimate, Fit, Mark, Verdict};

/// A longer table is cut to its largest effects.
const MOST_IN_FULL: usize = 100;
const MOST_WHEN_ABRIDGED: usize = 30;
const DIGITS: usize = 6;
pub const NAME_WIDTH: usize = 48;

/// One parameter of a fit.
#[derive(Clone, Copy)]
struct Parameter<'f> {
    fit: &'f Fit,
    output: usize,
    /// 0 for the intercept.
    place: usize,
}

impl<'f> Parameter<'f> {
    /// Or its target, where there are several.
    fn class(self) -> Option<&'f str> {
        Some(&self.fit.model.output_names()?[self.output])
    }

    fn name(self) -> &'f str {
        self.fit.model.name_at(self.place)
    }

    fn value(self) -> f64 {
        self.fit.model.parameters()[[self.output, self.place]]
    }

    fn standardized(self) -> f64 {
        self.fit.report.standardized[[self.output, self.place]]
    }

    fn estimate(self) -> Option<Estimate> {
        self.fit.report.tabled((self.output, self.place))
    }

    fn verdict(self) -> Option<&'f Verdict> {
        self.fit.report.verdicts.as_ref()?[[self.output, self.place]].as_ref()
    }

    fn marks(self) -> &'f [Mark] {
        self.verdict().map_or(&[], |verdict| &verdict.marks)
    }

    fn mark_words(self) -> String {
        self.fit
            .report
            .marks((self.output, self.place))
            .unwrap_or_default()
    }

    /// Whether some digit of the estimate, as the table gives it, is not certain.
    fn is_rough(self) -> bool {
        let digits = self.verdict().and_then(|verdict| verdict.digits);
        self.estimate().is_some() && digits.is_none_or(|digits| usize::from(digits) < DIGITS)
    }

    fn ratio_cells(self) -> Vec<String> {
        let ends = self
            .estimate()
            .map(|own| cells::ends(own.interval.map(f64::exp)));
        [significant(self.value().exp(), 4)]
            .into_iter()
            .chain(ends.into_iter().flatten())
            .collect()
    }
}

fn parameters<'f>(
    fit: &'f Fit,
    outputs: impl Iterator<Item = usize>,
    places: impl Iterator<Item = usize> + Clone,
) -> Vec<Parameter<'f>> {
    let of_output = |output| {
        places
            .clone()
            .map(move |place| Parameter { fit, output, place })
    };
    outputs.flat_map(of_output).collect()
}

fn output_heading(fit: &Fit) -> Option<&'static str> {
    let heading = if fit.model.has_several_targets() {
        "Target"
    } else {
        "Class"
    };
    fit.model.output_names().map(|_| heading)
}

pub fn statistic_name(fit: &Fit) -> &'static str {
    let freedom = (fit.report.inference.as_ref()).and_then(|known| known.degrees_of_freedom);
    if freedom.is_some() { "t" } else { "z" }
}

/// The table for people, and after it that of any folded terms.
pub fn readable(fit: &Fit, show: &Show) -> Vec<Section> {
    let arrangement = show.arrange(&fit.model);
    let mut shown = parameters(
        fit,
        fit.model.contrasted_outputs(),
        arrangement.shown.iter().copied(),
    );
    let mut notes = Vec::new();
    if *show == Show::Main {
        notes.extend(abridge(&mut shown));
    } else if !arrangement.folded.is_empty() {
        let names = arrangement
            .folded
            .iter()
            .map(|term| shorten(&term.name, NAME_WIDTH));
        notes.push(format!("Also in the model: {}", list(names)));
    }
    let places = Vec::from_iter(shown.iter().map(|own| own.place));
    notes.extend(references(&fit.model, &places));
    if let Some(inference) = &fit.report.inference {
        let freedom = inference.degrees_of_freedom;
        let freedom = freedom.map(|freedom| format!(", {} degrees of freedom", short(freedom, 6)));
        notes.push(format!(
            "{}{}. {STARS}",
            fit.report.method().unwrap_or_default(),
            freedom.unwrap_or_default()
        ));
    }
    notes.extend(verdict_notes(&shown));
    let mut sections = vec![Section::noted(table(fit, &shown), notes)];
    if *show == Show::Main && !arrangement.folded.is_empty() {
        sections.push(folded(fit, &arrangement.folded));
    }
    sections
}

/// What the marks mean, and which digits are certain.
fn verdict_notes(shown: &[Parameter<'_>]) -> Vec<String> {
    let marks = BTreeSet::from_iter(shown.iter().flat_map(|own| own.marks()));
    let digits = match shown.iter().any(|own| own.is_rough()) {
        true => format!(
            "Digits counts those of the estimate that are certain; a lower {TOL} gives more."
        ),
        false => format!("The first {DIGITS} digits of each estimate are certain."),
    };
    let digits = shown
        .iter()
        .any(|own| own.estimate().is_some())
        .then_some(digits);
    digits
        .into_iter()
        .chain(
            marks
                .into_iter()
                .map(|mark| format!("{mark}: {}.", mark.meaning())),
        )
        .collect()
}

/// Where there are ratios, the interval is theirs.
fn table(fit: &Fit, shown: &[Parameter<'_>]) -> Table {
    let (has_errors, ratio) = (fit.report.inference.is_some(), ratio_names(&fit.model));
    let (statistic, has_digits) = (statistic_name(fit), shown.iter().any(|own| own.is_rough()));
    let p_heading = format!("P>|{statistic}|");
    let mut columns = Vec::from_iter(output_heading(fit).map(|heading| (heading, Align::Left)));
    columns.extend([("Term", Align::Left), ("Estimate", Align::Point)]);
    columns.extend(has_digits.then_some(("Digits", Align::Right)));
    match has_errors {
        true => columns.extend([
            ("Std. error", Align::Point),
            (statistic, Align::Right),
            (&p_heading, Align::Right),
        ]),
        false => columns.push(("Standardized", Align::Point)),
    }
    columns.extend(ratio.map(|(heading, _)| (heading, Align::Point)));
    if has_errors {
        columns.extend([("2.5%", Align::Point), ("97.5%", Align::Point)]);
    }

    let (width, mut table) = (
        columns.len(),
        Table::new(columns.into_iter().chain([("", Align::Left)])),
    );
    for &own in shown {
        let mut row = Vec::from_iter(own.class().map(|class| shorten(class, NAME_WIDTH / 2)));
        row.extend([
            shorten(own.name(), NAME_WIDTH),
            significant(own.value(), DIGITS),
        ]);
        if let Some(estimate) = own.estimate() {
            let digits = own.verdict().and_then(|verdict| verdict.digits);
            row.extend(has_digits.then(|| digits.map_or("?".into(), |digits| digits.to_string())));
            row.extend(test_cells(estimate));
            match ratio {
                Some(_) => row.extend(own.ratio_cells()),
                None => row.extend(cells::ends(estimate.interval)),
            }
        } else if !has_errors {
            row.push(significant(own.standardized(), 4));
            row.extend(
                ratio
                    .iter()
                    .filter(|_| own.place > 0)
                    .flat_map(|_| own.ratio_cells()),
            );
        }
        row.resize(width, String::new());
        let stars = own
            .estimate()
            .map_or("", |known| cells::stars(known.p_value));
        row.push(format!("{stars:3} {}", own.mark_words()).trim_end().into());
        table.push(row);
    }
    table
}

pub fn test_cells(estimate: Estimate) -> [String; 3] {
    [
        significant(estimate.std_error, 4),
        cells::statistic(estimate.statistic),
        cells::p_value(estimate.p_value),
    ]
}

/// Keeps the intercepts and the largest standardized coefficients of a long table, in order, and
/// says so.
fn abridge(shown: &mut Vec<Parameter<'_>>) -> Option<String> {
    let all = Some(shown.len()).filter(|&all| all > MOST_IN_FULL)?;
    let (mut kept, mut ranked): (Vec<usize>, Vec<usize>) =
        (0..all).partition(|&i| shown[i].place == 0);
    let slopes = ranked.len();
    ranked.retain(|&i| shown[i].value() != 0.0);
    let zeros = slopes - ranked.len();
    let size = |i: usize| shown[i].standardized().abs();
    ranked.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
    kept.truncate(MOST_WHEN_ABRIDGED);
    kept.extend(ranked.into_iter().take(MOST_WHEN_ABRIDGED));
    kept.sort_unstable();
    *shown = kept.into_iter().map(|i| shown[i]).collect();
    let hidden = all - shown.len();
    Some(format!(
        "{} {} effects are not shown. All are in {SHOW_ALL}, {COEFFICIENTS_CSV} and {TO_JSON}.",
        count(hidden),
        if hidden == zeros { "zero" } else { "smaller" },
        SHOW_ALL = SHOW_ALL.switched(true),
    ))
}

fn folded(fit: &Fit, terms: &[Term]) -> Section {
    let sizes = ["Least", "Median", "Greatest"].map(|heading| (heading, Align::Point));
    let columns = [("Folded term", Align::Left), ("Coefficients", Align::Right)];
    let mut table = Table::new(columns.into_iter().chain(sizes).chain([("", Align::Left)]));
    for term in terms.iter().take(MOST_WHEN_ABRIDGED) {
        let own = parameters(fit, fit.model.contrasted_outputs(), places_of(term));
        let mut values = Vec::from_iter(own.iter().map(|own| own.value()));
        values.sort_unstable_by(f64::total_cmp);
        let last = values.len() - 1;
        let sizes = [
            values[0],
            values[last / 2].midpoint(values[last.div_ceil(2)]),
            values[last],
        ];
        let mut marks = Vec::from_iter(own.iter().flat_map(|own| own.marks()));
        marks.sort_unstable();
        let marks = (marks.chunk_by(|a, b| a == b))
            .map(|alike| format!("{} {}", count(alike.len()), alike[0]));
        let cells = [shorten(&term.name, NAME_WIDTH), count(values.len())].into_iter();
        table.push(
            cells
                .chain(sizes.map(|size| significant(size, 4)))
                .chain([Vec::from_iter(marks).join(", ")]),
        );
    }
    let more = terms.len().saturating_sub(MOST_WHEN_ABRIDGED);
    let advice = format!(
        "{} unfolds one term, and {} all.",
        SHOW.listing(&[shorten(&terms[0].name, NAME_WIDTH)]),
        SHOW_ALL.switched(true)
    );
    let more = (more > 0).then(|| format!("And {}.", counted(more, "more folded term")));
    Section::noted(table, more.into_iter().chain([advice]))
}

/// Every parameter, at full precision.
pub fn csv(fit: &Fit) -> String {
    type Column<'c> = (String, Box<dyn Fn(Parameter<'_>) -> String + 'c>);
    fn text(name: &str, read: fn(Parameter<'_>) -> Option<&str>) -> Column<'static> {
        (
            name.to_lowercase(),
            Box::new(move |own| spreadsheet_safe(read(own).unwrap_or_default()).into_owned()),
        )
    }
    fn number<'c>(name: &str, read: impl Fn(Parameter<'_>) -> Option<f64> + 'c) -> Column<'c> {
        (name.into(), Box::new(move |own| exact(read(own))))
    }
    let has_errors = fit.report.inference.is_some();
    let ends = |name: &str, scale: fn(f64) -> f64| {
        let end = |(end, side)| {
            number(&format!("{name}_{side}"), move |own| {
                Some(scale(own.estimate()?.interval[end]))
            })
        };
        Vec::from_iter(
            ["low", "high"]
                .into_iter()
                .enumerate()
                .filter(|_| has_errors)
                .map(end),
        )
    };
    let mut columns = Vec::from_iter(output_heading(fit).map(|name| text(name, |own| own.class())));
    columns.extend([
        text("term", |own| Some(own.name())),
        number("estimate", |own| Some(own.value())),
        number("standardized", |own| Some(own.standardized())),
    ]);
    if has_errors {
        columns.extend([
            number("std_error", |own| Some(own.estimate()?.std_error)),
            number(statistic_name(fit), |own| Some(own.estimate()?.statistic)),
            number("p_value", |own| Some(own.estimate()?.p_value)),
        ]);
    }
    columns.extend(ends("ci", |end| end));
    if let Some((_, ratio)) = ratio_names(&fit.model) {
        columns.push(number(ratio, |own| Some(own.value().exp())));
        columns.extend(ends(ratio, f64::exp));
    }
    let (outputs, width) = fit.model.parameters().dim();
    let all = parameters(fit, 0..outputs, 0..width);
    if all.iter().any(|own| !own.marks().is_empty()) {
        columns.push(("mark".into(), Box::new(|own| own.mark_words())));
    }
    let headings = columns.iter().map(|(name, _)| name.clone()).collect();
    let lines = all
        .into_iter()
        .map(|own| columns.iter().map(|(_, read)| read(own)).collect());
    write_csv([headings].into_iter().chain(lines))
}
