//! What a model predicts as one column changes.

use super::axis::Axis;
use super::chart::{Chart, Colour, Limits, Series};
use super::coefficients::dodge;
use crate::Result;
use crate::analysis::{Curve, Effects, Setting};
use crate::design::Change;
use crate::output::{model_title, outcome, shorten};

/// The average prediction with `column` set to each of its levels, or to values across its range.
pub fn effect(effects: &Effects<'_>, column: &str, by: Option<&str>) -> Result<Chart> {
    let (settings, is_factor, curves) = effects.curves(column, by)?;
    let value = |own: &Setting| match own.change {
        Change::Value(value) => value,
        _ => f64::NAN,
    };
    let series = |(index, curve): (usize, &Curve)| {
        let label = by
            .map(|by| format!("{} = {}", shorten(by, 16), curve.label))
            .unwrap_or_default();
        let means = curve.points.iter().map(|(mean, _)| *mean);
        let ends = curve
            .points
            .iter()
            .map(|(_, ends)| ends.unwrap_or([f64::NAN; 2]));
        let rows = (1..=settings.len())
            .rev()
            .map(|row| row as f64 + dodge(index, curves.len()));
        let series = match is_factor {
            true => Series::markers(label, means.zip(rows)).between(Limits::Sideways, ends),
            false => Series::line(label, settings.iter().map(value).zip(means))
                .between(Limits::Band, ends),
        };
        series.colour(Colour::Numbered(index))
    };
    let mean = Axis::linear(format!("Predicted {}", outcome(effects.model, false)));
    let (x, y) = match is_factor {
        true => (
            mean,
            Axis::named(settings.iter().rev().map(|own| own.label.clone()).collect()),
        ),
        false => (
            Axis::spanning(column, settings.iter().map(value), 30.0),
            mean,
        ),
    };
    let has_limits = curves
        .iter()
        .flat_map(|curve| &curve.points)
        .any(|(_, ends)| ends.is_some());
    let limits = if has_limits {
        ", with 95% intervals"
    } else {
        ""
    };
    Ok(Chart::new(format!("Effect of {column}"), x, y)
        .subtitle(format!(
            "{}; averaged over the rows{limits}",
            model_title(effects.model)
        ))
        .with(curves.iter().enumerate().map(series)))
}
