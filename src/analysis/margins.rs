//! Average marginal effects, and average predictions along one column, by the delta method.

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use super::question::{Asked, Extent, Scenario};
use crate::base::wording::{quote, quote_all};
use crate::design::{Change, Predictor, Term};
use crate::model::Spread;
use crate::{Error, Estimate, Model, Result, Warning, WarningKind};

/// Each level costs a pass over the rows.
const MOST_LEVELS: usize = 100;
const MOST_CURVES: usize = 6;
const POINTS_ON_A_CURVE: usize = 41;

/// How the predicted mean changes with one column, averaged over the rows of a fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MarginalEffect {
    /// The column, which acts through every term that uses it.
    pub term: String,
    /// `dY/dX` for a number. For a factor, or a number that is 0 or 1, such as `low - high`: every
    /// row at one level, less every row at the reference.
    pub contrast: String,
    /// On the scale of the mean.
    pub estimate: f64,
    /// `None` where the effect rests on a coefficient that has no finite value.
    pub uncertainty: Option<Estimate>,
}

/// What a column is set to in every row.
#[derive(Clone)]
pub struct Setting {
    pub label: String,
    pub change: Change,
}

/// The average prediction at each setting of a column, with its 95% interval where there is one.
pub struct Curve {
    /// The setting of a second column, or nothing.
    pub label: String,
    pub points: Vec<(f64, Option<[f64; 2]>)>,
}

/// A model, and the rows to average over.
pub struct Effects<'e> {
    pub model: &'e Model,
    pub rows: &'e dyn Asked,
}

impl Effects<'_> {
    /// Of every column, in the model's order. A warning names those that have none.
    pub fn marginal(&self, warnings: &mut Vec<Warning>) -> Result<Vec<MarginalEffect>> {
        let (spread, design) = (self.model.spread("a marginal effect")?, self.model.design());
        let (mut predictors, terms) = (design.predictors(), design.terms());
        let mut leave_out = |names: Vec<String>, reason: &str| {
            let message = format!(
                "there is no marginal effect of {}: {reason}",
                quote_all(&names)
            );
            warnings.extend(
                (!names.is_empty()).then(|| Warning::new(WarningKind::Unanswered, message)),
            );
        };
        let large = predictors.extract_if(.., |own| own.levels.len() > MOST_LEVELS);
        leave_out(
            large.map(|own| own.name).collect(),
            &format!("a factor may have {MOST_LEVELS} levels at most"),
        );
        let is_aliased = |j: usize| self.model.is_held(0, j + 1);
        let is_lost = |own: &mut Predictor| {
            terms.iter().any(|term| {
                term.inputs.contains(&own.input) && term.features.clone().any(is_aliased)
            })
        };
        let lost = predictors
            .extract_if(.., is_lost)
            .map(|own| own.name)
            .collect();
        leave_out(
            lost,
            "a coefficient of its terms is aliased, so the rows do not tell what a change would do",
        );

        let extents = self
            .rows
            .extents(predictors.iter().map(|own| own.input).collect())?;
        let mut scenarios = vec![Scenario::LinkSlope];
        let mut plans = Vec::new();
        for (own, extent) in predictors.iter().zip(extents) {
            let levels = levels(own, extent);
            let plan = match self.lone_column(own, &terms) {
                _ if !levels.is_empty() => {
                    scenarios.extend(
                        levels
                            .iter()
                            .map(|level| Scenario::Mean(vec![(own.input, level.change)])),
                    );
                    Plan::Levels(levels)
                }
                Some(column) => Plan::Coefficient(column),
                None => {
                    scenarios.push(Scenario::Slope(own.input, extent));
                    Plan::Slope
                }
            };
            plans.push(plan);
        }
        let mut averages = self.rows.averages(scenarios, true)?.into_iter();
        let link_slope = averages.next().unwrap_or_default();
        let (mut effects, mut flat) = (Vec::new(), Vec::new());
        for (own, plan) in predictors.into_iter().zip(plans) {
            let mut next = || averages.next().unwrap_or_default();
            let contrasts =
                match plan {
                    Plan::Levels(levels) => {
                        let (reference, name) = (next(), &levels[0].label);
                        Vec::from_iter(levels[1..].iter().map(|level| {
                            (format!("{} - {name}", level.label), next() - &reference)
                        }))
                    }
                    Plan::Coefficient(column) => {
                        let mut average = &link_slope * self.model.coefficients()[[0, column]];
                        average[2 + column] += link_slope[0];
                        vec![("dY/dX".into(), average)]
                    }
                    Plan::Slope => vec![("dY/dX".into(), next())],
                };
            let is_measured = |average: &Array1<f64>| {
                average[0].is_finite() && average.iter().any(|&own| own != 0.0)
            };
            if !contrasts.iter().any(|(_, average)| is_measured(average)) {
                flat.push(own.name);
                continue;
            }
            effects.extend(
                contrasts
                    .into_iter()
                    .map(|(contrast, average)| MarginalEffect {
                        term: own.name.clone(),
                        contrast,
                        estimate: average[0],
                        uncertainty: std_error(&spread, &average)
                            .map(|error| spread.test(average[0], error)),
                    }),
            );
        }
        leave_out(
            flat,
            "it acts only by steps, as in cut(), or has no finite slope in some row",
        );
        Ok(effects)
    }

    /// The feature that is this column as it stands, if the column acts in no other way.
    fn lone_column(&self, predictor: &Predictor, terms: &[Term]) -> Option<usize> {
        let mut own = terms
            .iter()
            .filter(|term| term.inputs.contains(&predictor.input));
        let (term, mut offsets) = (
            own.next()?,
            self.model
                .design()
                .formula
                .iter()
                .flat_map(|recipe| &recipe.offsets),
        );
        let is_alone =
            own.next().is_none() && !offsets.any(|offset| offset.contains(&predictor.name));
        (is_alone && term.name == predictor.name).then_some(term.features.start)
    }

    /// The settings of `column`, and a curve along them for each of `by`.
    pub fn curves(
        &self,
        column: &str,
        by: Option<&str>,
    ) -> Result<(Vec<Setting>, bool, Vec<Curve>)> {
        if by == Some(column) {
            return Err(Error::Options(format!(
                "{} cannot be drawn by itself",
                quote(column)
            )));
        }
        let (input, along, is_factor) = self.settings(column, POINTS_ON_A_CURVE, MOST_LEVELS)?;
        let others = match by
            .map(|name| self.settings(name, 3, MOST_CURVES))
            .transpose()?
        {
            Some((other, settings, _)) => Vec::from_iter(
                settings
                    .into_iter()
                    .map(|own| (own.label, Some((other, own.change)))),
            ),
            None => vec![(String::new(), None)],
        };
        let spread = self.model.spread("").ok();
        let curve = |(label, other): (String, Option<(usize, Change)>)| {
            let scenario = |own: &Setting| {
                Scenario::Mean([(input, own.change)].into_iter().chain(other).collect())
            };
            let averages = self
                .rows
                .averages(along.iter().map(scenario).collect(), spread.is_some())?;
            let point = |average: &Array1<f64>| {
                let spread = spread.as_ref();
                (
                    average[0],
                    spread.and_then(|own| {
                        Some(
                            self.model
                                .limits_of_mean(own, average[0], std_error(own, average)?),
                        )
                    }),
                )
            };
            Ok(Curve {
                label,
                points: averages.iter().map(point).collect(),
            })
        };
        let curves = others.into_iter().map(curve).collect::<Result<_>>()?;
        Ok((along, is_factor, curves))
    }

    /// A column's input, its levels or else so many `points` across its range, and which of the two.
    fn settings(
        &self,
        name: &str,
        points: usize,
        most_levels: usize,
    ) -> Result<(usize, Vec<Setting>, bool)> {
        let predictors = self.model.design().predictors();
        let Some(own) = predictors.iter().find(|own| own.name == name) else {
            let known = quote_all(&Vec::from_iter(predictors.iter().map(|own| &own.name)));
            return Err(Error::Options(format!(
                "the model's terms use no column {}, only {known}",
                quote(name)
            )));
        };
        let extent = self
            .rows
            .extents(vec![own.input])?
            .pop()
            .unwrap_or(Extent::EMPTY);
        match levels(own, extent) {
            levels if levels.len() > most_levels => Err(Error::Limit(format!(
                "{} has {} levels, and at most {most_levels} can be drawn",
                quote(name),
                levels.len()
            ))),
            levels if !levels.is_empty() => Ok((own.input, levels, true)),
            _ => Ok((own.input, across(extent, points), false)),
        }
    }
}

/// How one column's effects follow from the averages.
enum Plan {
    Levels(Vec<Setting>),
    Coefficient(usize),
    Slope,
}

/// None for a number, unless it is 0 or 1.
fn levels(predictor: &Predictor, extent: Extent) -> Vec<Setting> {
    match &predictor.levels[..] {
        [] if extent.is_zero_or_one => Vec::from([0.0, 1.0].map(Setting::number)),
        levels => (levels.iter().cloned())
            .map(|(label, change)| Setting { label, change })
            .collect(),
    }
}

/// Evenly, or by even factors where the range is wide.
fn across(
    Extent {
        least, greatest, ..
    }: Extent,
    points: usize,
) -> Vec<Setting> {
    let at = |point: usize| match point as f64 / (points - 1) as f64 {
        1.0 => greatest,
        share if least > 0.0 && greatest > 30.0 * least => least * (greatest / least).powf(share),
        share => least + share * (greatest - least),
    };
    (0..points).map(at).map(Setting::number).collect()
}

impl Setting {
    fn number(value: f64) -> Self {
        let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
        Self {
            label: rounded.to_string(),
            change: Change::Value(value),
        }
    }
}

fn std_error(spread: &Spread<'_>, average: &Array1<f64>) -> Option<f64> {
    spread.std_error(average.iter().skip(1).copied().enumerate())
}
