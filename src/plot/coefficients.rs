//! Coefficients with their intervals, a row each.

use super::axis::Axis;
use super::chart::{Chart, Colour, Limits, Series};
use crate::output::{Entry, count, model_title, ratio_names};
use crate::{ModelTable, Result};

const MOST_ROWS: usize = 60;
/// The share of a row's height that the models of one row spread over.
const DODGE: f64 = 0.7;

/// How far above its row one of several series is drawn.
pub fn dodge(series: usize, of: usize) -> f64 {
    DODGE * ((of - 1) as f64 / 2.0 - series as f64) / of as f64
}

impl ModelTable<'_> {
    /// The table's coefficients, or its ratios, as points with their 95% intervals.
    ///
    /// Intercepts are left out unless they were chosen. So is a coefficient that is aliased or
    /// separated. Of more than 60, those furthest from no effect are drawn.
    pub fn plot(&self) -> Result<Chart> {
        let mut grid = self.grid()?;
        grid.coefficients.truncate(grid.before_intercepts);
        for entry in grid
            .coefficients
            .iter_mut()
            .flat_map(|(_, entries)| entries)
        {
            entry.take_if(|own| own.mark.is_some() && own.estimate.is_none());
        }
        let (all, is_ratio) = (grid.coefficients.len(), grid.has_ratios);
        let mut rows = Vec::from_iter(grid.coefficients.iter().enumerate());
        let size = |own: &Entry<'_>| {
            let coefficient = if is_ratio { own.value.ln() } else { own.value };
            own.estimate
                .map_or(coefficient, |known| known.statistic)
                .abs()
        };
        let largest =
            |entries: &[Option<Entry<'_>>]| entries.iter().flatten().map(size).fold(0.0, f64::max);
        rows.sort_by(|(_, a), (_, b)| largest(&b.1).total_cmp(&largest(&a.1)));
        rows.truncate(MOST_ROWS);
        rows.sort_by_key(|(place, _)| std::cmp::Reverse(*place));

        let models = grid.models.len();
        let series = |(column, label): (usize, &String)| {
            let shift = dodge(column, models);
            let entries = (1..)
                .zip(&rows)
                .filter_map(|(y, (_, row))| Some((f64::from(y), row.1[column]?)));
            let ends = entries
                .clone()
                .map(|(_, own)| own.estimate.map_or([f64::NAN; 2], |known| known.interval));
            let label = if models > 1 { label.as_str() } else { "" };
            let points = Series::markers(label, entries.map(|(y, own)| (own.value, y + shift)));
            points
                .between(Limits::Sideways, ends)
                .colour(Colour::Numbered(column))
        };
        let entries = || rows.iter().flat_map(|(_, row)| row.1.iter().flatten());
        let mut names = grid.models.iter().map(|model| Some(ratio_names(model)?.0));
        let name = names
            .next()
            .flatten()
            .filter(|&first| names.all(|own| own == Some(first)));
        let (title, x) = match is_ratio {
            true => {
                let ends = entries()
                    .flat_map(|own| own.estimate.map_or([own.value; 2], |known| known.interval));
                let name = name.unwrap_or("Ratio");
                (
                    format!("{name}s"),
                    Axis::spanning(name, ends.chain([1.0]), 6.0),
                )
            }
            false => ("Coefficients".into(), Axis::linear("Estimate")),
        };

        let mut notes = Vec::from_iter((models == 1).then(|| model_title(grid.models[0])));
        notes.extend(
            entries()
                .any(|own| own.estimate.is_some())
                .then(|| "95% intervals".into()),
        );
        notes.extend(
            (all > rows.len()).then(|| format!("the {MOST_ROWS} clearest of {}", count(all))),
        );
        let folded = Vec::from_iter(grid.folded.iter().map(|(name, _)| name.as_str()));
        notes.extend((!folded.is_empty()).then(|| format!("not drawn: {}", folded.join(", "))));
        let label =
            |(_, (name, entries)): &(usize, &(String, Vec<Option<Entry<'_>>>))| match entries
                .iter()
                .any(Option::is_some)
            {
                true => name.clone(),
                false => format!("{name} (no estimate)"),
            };
        Ok(
            Chart::new(title, x, Axis::named(rows.iter().map(label).collect()))
                .subtitle(notes.join("; "))
                .with([Series::vertical("", is_ratio.into())])
                .with(self.labels().iter().enumerate().map(series)),
        )
    }
}
