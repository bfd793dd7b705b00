//! A grid of coefficients as a table for people, or as CSV.

use super::grid::{Entry, Grid, Row};
use crate::io::spreadsheet_safe;
use crate::output::cells::{STARS, exact, model_title, ratio_names, stars, write_csv};
use crate::output::number::{count, significant};
use crate::output::references::references;
use crate::output::section::Section;
use crate::output::table::{Align, Table};
use crate::{Metrics, Model, StopReason};

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub ratios: bool,
    pub intervals: bool,
    pub stars: bool,
    pub digits: usize,
}

type Score = fn(&Metrics) -> Option<f64>;

/// With the decimals of each.
const SCORES: [(&str, Score, usize); 3] = [
    ("R²", |own| own.r2, 3),
    (
        "Deviance",
        |own| own.deviance.filter(|_| own.r2.is_none()),
        1,
    ),
    ("AIC", |own| own.aic, 1),
];

impl Style {
    pub fn section(self, labels: &[String], grid: &Grid<'_>) -> Section {
        let headings = labels.iter().map(|label| (label.as_str(), Align::Right));
        let mut table = Table::new([("", Align::Left)].into_iter().chain(headings));
        let mut push = |label: &str, cells: Vec<Option<String>>| {
            if cells.iter().any(Option::is_some) {
                let cells = cells.into_iter().map(Option::unwrap_or_default);
                table.push([label.to_owned()].into_iter().chain(cells));
            }
            table.rows().len()
        };
        let mut foot = 0;
        for (name, entries) in &grid.coefficients {
            push(
                name,
                entries
                    .iter()
                    .map(|own| Some(self.value((*own)?)))
                    .collect(),
            );
            foot = push("", entries.iter().map(|own| self.doubt((*own)?)).collect());
        }
        for (name, has) in &grid.folded {
            push(
                name,
                has.iter()
                    .map(|has| Some(has.map_or("No", |()| "Yes").into()))
                    .collect(),
            );
        }
        for ((name, values), decimals) in totals(grid.models) {
            let cell = |value: Option<f64>| match (value?, decimals) {
                (whole, 0) => Some(count(whole as usize)),
                (value @ ..1e11, _) if value.abs() >= 0.1 => Some(format!("{value:.decimals$}")),
                (value, _) => Some(significant(value, self.digits)),
            };
            push(&name, values.into_iter().map(cell).collect());
        }
        Section {
            table,
            notes: self.notes(labels, grid),
            foot: Some(foot),
        }
    }

    fn value(self, entry: Entry<'_>) -> String {
        let estimate = entry.estimate.filter(|_| self.stars);
        match entry.mark.filter(|_| entry.estimate.is_none()) {
            Some(mark) => mark.into(),
            None => {
                significant(entry.value, self.digits)
                    + estimate.map_or("", |own| stars(own.p_value))
            }
        }
    }

    fn doubt(self, entry: Entry<'_>) -> Option<String> {
        let (estimate, number) = (entry.estimate?, |value| significant(value, self.digits));
        let mark = if entry.mark.is_some() { "†" } else { "" };
        Some(match self.intervals || self.ratios {
            true => format!("[{}]{mark}", estimate.interval.map(number).join(", ")),
            false => format!("({}){mark}", number(estimate.std_error)),
        })
    }

    fn notes(self, labels: &[String], grid: &Grid<'_>) -> Vec<String> {
        let show = grid.show;
        // Says each thing once, and of whom unless it holds for all.
        let each = |say: &dyn Fn(usize, &Model) -> Option<String>| {
            let said = Vec::from_iter(
                grid.models
                    .iter()
                    .enumerate()
                    .map(|(i, model)| say(i, model)),
            );
            let is_new = |&i: &usize| !said[..i].contains(&said[i]);
            let note = |first: usize| {
                let whose = labels
                    .iter()
                    .zip(&said)
                    .filter(|(_, own)| **own == said[first]);
                let whose = Vec::from_iter(whose.map(|(label, _)| label.as_str()));
                Some(match (said[first].as_ref()?, whose.len() == labels.len()) {
                    (text, true) => format!("{text}."),
                    (text, false) => format!("In {}: {text}.", whose.join(", ")),
                })
            };
            Vec::from_iter((0..said.len()).filter(is_new).filter_map(note))
        };
        let mut notes = each(&|_, model| {
            let ratio = ratio_names(model).filter(|_| self.ratios);
            let ratio = ratio.map(|(name, _)| format!("; {}s", name.to_lowercase()));
            Some(model_title(model) + &ratio.unwrap_or_default())
        });
        notes.extend(each(&|_, model| {
            references(model, &show.arrange(model).shown)
        }));
        notes.extend(each(&|_, model| Some(model.statistics()?.method.clone())));
        notes.extend(each(&|_, model| {
            let reason = model.stop_reason();
            (reason != StopReason::Converged)
                .then(|| format!("The fit did not converge ({reason})"))
        }));
        notes.extend(each(&|column, _| {
            let entries = grid
                .coefficients
                .iter()
                .filter_map(|(_, entries)| entries[column]);
            let mut marks = Vec::from_iter(entries.filter_map(|own| own.estimate.and(own.mark)));
            marks.sort_unstable();
            marks.dedup();
            (!marks.is_empty()).then(|| format!("† marks {}", marks.join(", or ")))
        }));
        if grid.models.iter().any(|model| model.statistics().is_some()) {
            let below = match self.intervals || self.ratios {
                true => "Brackets hold 95% intervals.",
                false => "Parentheses hold standard errors.",
            };
            notes.push(if self.stars {
                format!("{below} {STARS}")
            } else {
                below.into()
            });
        }
        notes
    }

    pub fn csv(self, labels: &[String], grid: &Grid<'_>) -> String {
        let first = if self.ratios { "ratio" } else { "estimate" };
        let parts = [first, "std_error", "p_value", "ci_low", "ci_high", "mark"];
        let safe = |text: &str| spreadsheet_safe(text).into_owned();
        let line = |name: &str, cells: &mut dyn Iterator<Item = [String; 6]>| {
            Vec::from_iter([safe(name)].into_iter().chain(cells.flatten()))
        };
        let alone = |cell: String| {
            std::array::from_fn(|i| if i == 0 { cell.clone() } else { String::new() })
        };
        let cells = |entry: &Option<Entry<'_>>| {
            let estimate = entry.and_then(|own| own.estimate);
            let known = entry.filter(|own| own.estimate.is_some() || own.mark.is_none());
            [
                exact(known.map(|own| own.value)),
                exact(estimate.map(|own| own.std_error)),
                exact(estimate.map(|own| own.p_value)),
                exact(estimate.map(|own| own.interval[0])),
                exact(estimate.map(|own| own.interval[1])),
                entry.and_then(|own| own.mark).map(safe).unwrap_or_default(),
            ]
        };
        let heading = |label: &String| parts.map(|part| safe(&format!("{label} {part}")));
        let mut lines = vec![line("term", &mut labels.iter().map(heading))];
        for (name, entries) in &grid.coefficients {
            lines.push(line(name, &mut entries.iter().map(cells)));
        }
        for (name, has) in &grid.folded {
            lines.push(line(
                name,
                &mut has
                    .iter()
                    .map(|has| alone(has.map_or("No", |()| "Yes").into())),
            ));
        }
        for ((name, values), _) in totals(grid.models) {
            lines.push(line(
                &name,
                &mut values.into_iter().map(|value| alone(exact(value))),
            ));
        }
        write_csv(lines)
    }
}

/// What is known of each fit as a whole, with the decimals to show.
fn totals(models: &[&Model]) -> Vec<(Row<f64>, usize)> {
    let each = || models.iter().map(|model| model.statistics());
    let rows = each().map(|own| Some(own?.rows as f64));
    let mut totals = vec![(("Rows".to_owned(), Vec::from_iter(rows)), 0)];
    for (name, score, decimals) in SCORES {
        let values = each().map(|own| score(own?.metrics.as_ref()?));
        totals.push(((name.into(), values.collect()), decimals));
    }
    totals.retain(|((_, values), _)| values.iter().any(Option::is_some));
    totals
}
