//! How a model's predictions meet the rows: residuals, calibration and lift.

use super::axis::Axis;
use super::chart::{Chart, Colour, Limits, Series};
use crate::analysis::{Bin, Diagnosis};
use crate::output::{count, model_title, outcome, short};
use crate::{Link, Model};

const GROUPS: usize = 10;
const RESIDUAL_GROUPS: usize = 20;

fn two_errors((mean, error): (f64, f64)) -> [f64; 2] {
    [mean - 2.0 * error, mean + 2.0 * error]
}

fn subtitle(model: &Model, diagnosis: &Diagnosis) -> String {
    format!("{}; {} rows", model_title(model), count(diagnosis.rows))
}

pub fn residuals(model: &Model, diagnosis: &Diagnosis) -> Chart {
    let groups = diagnosis.groups(RESIDUAL_GROUPS);
    let means = groups
        .iter()
        .map(|group| (group.predicted(), group.residual().0));
    let means = Series::marked_line("mean ± 2 std. errors", means).colour(Colour::Numbered(5));
    let label = match diagnosis.sample().len() {
        some if some < diagnosis.rows => format!("{} of the rows", count(some)),
        _ => "rows".into(),
    };
    let name = format!("Predicted {}", outcome(model, model.predicts_rates()));
    let predicted = Axis::spanning(
        &name,
        diagnosis
            .sample()
            .map(|(predicted, _)| predicted)
            .filter(|_| model.loss().link() == Link::Log),
        6.0,
    );
    Chart::new("Residuals", predicted, Axis::linear("Pearson residual"))
        .subtitle(subtitle(model, diagnosis))
        .with([
            Series::markers(label, diagnosis.sample()).colour(Colour::Numbered(4)),
            Series::horizontal("", 0.0),
            means.between(
                Limits::Band,
                groups.iter().map(|group| two_errors(group.residual())),
            ),
        ])
}

pub fn calibration(model: &Model, diagnosis: &Diagnosis) -> Chart {
    let (groups, outcome) = (
        diagnosis.groups(GROUPS),
        outcome(model, model.predicts_rates()),
    );
    let points = groups
        .iter()
        .map(|group| (group.predicted(), group.observed().0));
    let points = Series::markers(format!("{} groups, ± 2 std. errors", groups.len()), points);
    let ends = [groups.first(), groups.last()]
        .into_iter()
        .flatten()
        .map(Bin::predicted);
    let perfect = Series::line("perfect calibration", ends.map(|end| (end, end)));
    let axis = |side: &str| Axis::linear(format!("{side} {outcome}"));
    Chart::new("Calibration", axis("Predicted"), axis("Observed"))
        .subtitle(subtitle(model, diagnosis))
        .with([
            perfect.colour(Colour::Black).dashed(),
            (points.colour(Colour::Numbered(0))).between(
                Limits::Upright,
                groups.iter().map(|group| two_errors(group.observed())),
            ),
        ])
}

pub fn lift(model: &Model, diagnosis: &Diagnosis) -> Chart {
    let groups = diagnosis.groups(GROUPS);
    let along = |read: fn(&Bin) -> f64| (1..).map(f64::from).zip(groups.iter().map(read));
    let mut subtitle = subtitle(model, diagnosis);
    if let [first, .., last] = &groups[..]
        && first.observed().0 > 0.0
    {
        let lift = short(last.observed().0 / first.observed().0, 3);
        subtitle += &format!("; the last group has {lift} times the mean of the first");
    }
    let overall = diagnosis
        .groups(1)
        .into_iter()
        .map(|all| Series::horizontal("all rows", all.observed().0));
    let x = Axis::count("Group, from the lowest predictions to the highest");
    let y = Axis::linear(format!("Mean {}", outcome(model, model.predicts_rates())));
    Chart::new("Lift", x, y)
        .subtitle(subtitle)
        .with([
            Series::marked_line(
                "observed ± 2 std. errors",
                along(|group| group.observed().0),
            )
            .between(
                Limits::Band,
                groups.iter().map(|group| two_errors(group.observed())),
            ),
            Series::marked_line("predicted", along(Bin::predicted)),
        ])
        .with(overall)
}
