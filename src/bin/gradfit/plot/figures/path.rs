//! A cross-validation, along its path of penalties.

use gradfit::internal::output::{count, metric_label, short};
use gradfit::{CvFit, PathPoint};

use super::describe_model;
use crate::plot::{Axis, Chart, Colour, Series};

const NAMED_PATHS: usize = 12;
const MOST_PATHS: usize = 200;
/// The scores of more folds, as of single rows, spread so widely that they would flatten the curve.
const MOST_SPREAD_FOLDS: usize = 20;

/// The metric against the penalty.
pub fn score_chart(cv: &CvFit) -> Chart {
    let means = cv.path.iter().map(|point| (point.penalty, point.mean));
    let folds = cv.path.first().map_or(0, |point| point.scores.len());
    let (label, share) = match folds {
        ..=MOST_SPREAD_FOLDS => ("mean ± 1 std. dev.", 1.0),
        _ => ("mean ± 1 std. error", (folds as f64).sqrt().recip()),
    };
    let means = Series::marked_line(label, means);
    let metric = Axis::linear(metric_label(cv.metric));
    Chart::new("Cross-validated score by penalty", penalty_axis(cv), metric)
        .subtitle(format!("{}; {folds} folds", subject(cv)))
        .with([means.spread(cv.path.iter().map(|point| share * point.sd))])
        .with(best_line(cv))
}

/// The coefficients against the penalty, with the largest named.
pub fn coefficient_paths(cv: &CvFit) -> Chart {
    let model = &cv.fit.model;
    let indices = ndarray::indices(model.coefficients().dim()).into_iter();
    let reach = |index: (usize, usize)| {
        let sizes = cv.path.iter().map(|point| point.standardized[index].abs());
        (index, sizes.fold(0.0, f64::max))
    };
    let mut largest: Vec<_> = indices.map(reach).collect();
    largest.sort_by(|a, b| b.1.total_cmp(&a.1));
    let all = largest.len();
    largest.truncate(MOST_PATHS);

    let points =
        |index| (cv.path.iter()).map(move |at: &PathPoint| (at.penalty, at.standardized[index]));
    let name = |(output, column): (usize, usize)| match model.classes() {
        Some(classes) if model.loss().is_softmax() => {
            format!("{}: {}", classes[output], model.feature_names()[column])
        }
        _ => model.feature_names()[column].clone(),
    };
    let (named, unnamed) = largest.split_at(all.min(NAMED_PATHS));
    let unnamed = unnamed.iter().enumerate().map(|(rank, &(index, _))| {
        let label = (rank == 0).then(|| format!("{} smaller", count(unnamed.len())));
        Series::line(label.unwrap_or_default(), points(index)).colour(Colour::Grey)
    });
    let named = named.iter().enumerate().map(|(rank, &(index, _))| {
        Series::line(name(index), points(index)).colour(Colour::Numbered(rank))
    });

    let mut subtitle = format!("{}; mean over the folds", subject(cv));
    if all > MOST_PATHS {
        subtitle += &format!("; the {MOST_PATHS} largest of {}", count(all));
    }
    let y_axis = Axis::linear("Standardized coefficient");
    Chart::new("Coefficient paths", penalty_axis(cv), y_axis)
        .subtitle(subtitle)
        .with(unnamed.chain(named).chain(best_line(cv)))
}

fn subject(cv: &CvFit) -> String {
    let ratio = short(cv.l1_ratio, 3);
    format!("{}; l1 ratio {ratio}", describe_model(&cv.fit.model))
}

fn penalty_axis(cv: &CvFit) -> Axis {
    if cv.path.iter().all(|point| point.penalty > 0.0) {
        Axis::log("Penalty (log scale)")
    } else {
        Axis::linear("Penalty")
    }
}

fn best_line(cv: &CvFit) -> Option<Series> {
    let penalty = cv.path.get(cv.best)?.penalty;
    Some(Series::vertical(
        format!("best: {}", short(penalty, 3)),
        penalty,
    ))
}
