//! What several tables write in the same way.

use super::number::{counted, significant};
use super::text::shorten;
use crate::{Error, Model, Result};

pub const STARS: &str = "p < 0.001 ***, 0.01 **, 0.05 *";
pub const LABEL_WIDTH: usize = 40;

pub fn stars(p_value: f64) -> &'static str {
    &"***"[..[0.05, 0.01, 0.001]
        .iter()
        .filter(|&&level| p_value < level)
        .count()]
}

pub fn p_value(p: f64) -> String {
    match p {
        ..1e-16 => "<1e-16".into(),
        ..1e-3 => format!("{p:.1e}"),
        _ => format!("{p:.4}"),
    }
}

pub fn statistic(value: f64) -> String {
    match value.abs() < 1e6 {
        true => format!("{value:.2}").replace("-0.00", "0.00"),
        false => format!("{value:.1e}"),
    }
}

pub fn ends(interval: [f64; 2]) -> [String; 2] {
    interval.map(|end| significant(end, 4))
}

/// At full precision, for CSV.
pub fn exact(value: Option<f64>) -> String {
    // Adding zero drops the sign of a negative zero.
    value.map_or_else(String::new, |value| format!("{:?}", value + 0.0))
}

pub fn write_csv(lines: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    // Writing rows of one length to memory cannot fail.
    lines
        .into_iter()
        .for_each(|line| _ = writer.write_record(line));
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

/// What the exponential of a coefficient means: its heading, and its name as a key.
pub fn ratio_names(model: &Model) -> Option<(&'static str, &'static str)> {
    let has_contrast = model.output_names().is_none() || model.reference_output().is_some();
    model.loss().facts().ratio.filter(|_| has_contrast)
}

pub fn require_ratios(model: &Model) -> Result<&'static str> {
    ratio_names(model)
        .map(|(heading, _)| heading)
        .ok_or_else(|| {
            let title = model_title(model);
            Error::Options(format!(
                "{title}: its coefficients are not logarithms of ratios"
            ))
        })
}

pub fn model_title(model: &Model) -> String {
    let name = |text: &str| shorten(text, LABEL_WIDTH);
    let target = match model.target() {
        _ if model.has_several_targets() => counted(model.targets().len(), "target"),
        number if number.parse::<usize>().is_ok() => format!("column {number}"),
        target => name(target),
    };
    let loss = model.loss();
    let contrast = match model.classes().unwrap_or_default() {
        [] => String::new(),
        [other, modelled] if loss.is_binary() => {
            format!(": {} against {}", name(modelled), name(other))
        }
        classes => {
            let reference = model
                .reference_output()
                .map(|output| name(&classes[output]));
            let against = reference.map(|class| format!(", each against {class}"));
            format!(": {} classes{}", classes.len(), against.unwrap_or_default())
        }
    };
    format!("{} regression of {target}{contrast}", loss.facts().title)
}

/// What a prediction is, in an axis' label.
pub fn outcome(model: &Model, is_rate: bool) -> String {
    let target = shorten(model.target(), 20);
    match model.classes() {
        _ if is_rate => format!("{target} per unit of exposure"),
        Some([_, modelled]) => format!("share of {target} = {}", shorten(modelled, 12)),
        _ => target,
    }
}
