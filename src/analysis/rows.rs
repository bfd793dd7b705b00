//! Labelled rows that this process holds, and their answers about a model.

use std::ops::Range;

use ndarray::{Array1, Array2, s};
use rayon::prelude::*;

use super::diagnosis::{Diagnosis, Observation};
use super::question::{Answer, Asked, Extent, Question, Scenario};
use crate::backend::cpu;
use crate::data::Frame;
use crate::design::{Inputs, Roles};
use crate::model::NewRows;
use crate::table::Source;
use crate::{Features, Link, Model, Response, Result, Warning, WeightKind};

const TASK_ROWS: usize = 1 << 13;
/// The step that measures a slope, as a share of the input's range.
const STEP: f64 = 1e-6;

pub struct ModelRows<'r> {
    model: &'r Model,
    inputs: Inputs,
    response: Response<'r>,
    /// The offsets that are not the formula's, and so stay when an input changes.
    fixed_offsets: Vec<f64>,
}

/// Features, with the linear predictor that they give before any offset.
struct Predicted {
    features: Features<'static>,
    eta: Array2<f64>,
    offsets: Vec<f64>,
}

impl<'r> ModelRows<'r> {
    /// `response` has the rows' whole offsets, and weight 0 for each row that is not to be used.
    pub fn new(model: &'r Model, inputs: Inputs, response: Response<'r>) -> Result<Self> {
        Self::check(model)?;
        let own = model.design().encode(inputs.clone())?.offsets;
        let rest = |row: usize| response.offset(row) - own.as_ref().map_or(0.0, |own| own[row]);
        let fixed_offsets = (0..response.target().len()).map(rest).collect();
        Ok(Self {
            model,
            inputs,
            response,
            fixed_offsets,
        })
    }

    /// The rows of a file that can be scored, and what became of the others.
    pub fn read(model: &'r Model, source: Source, roles: &Roles) -> Result<(Self, Vec<Warning>)> {
        Self::check(model)?;
        let (new, response) = NewRows::labelled(model, source, roles)?;
        let warnings = new
            .warnings("dropped")
            .into_iter()
            .chain(new.doubt())
            .collect();
        Ok((Self::new(model, new.inputs()?, response)?, warnings))
    }

    fn check(model: &Model) -> Result<()> {
        let purpose = "a marginal effect or a plot of the rows";
        (model.refuse_effects(purpose)).and(model.require_one_output(purpose))
    }

    fn predict(&self, inputs: Inputs) -> Result<Predicted> {
        let encoding = self.model.design().encode(inputs)?;
        let (features, offsets) = encoding.with_offsets(Some(self.fixed_offsets.clone()));
        let eta = cpu::predict(
            &features,
            &Frame::identity(features.columns()),
            self.model.parameters(),
        );
        Ok(Predicted {
            features,
            eta,
            offsets: offsets.unwrap_or_default(),
        })
    }

    /// What a row counts for in an average. A precision says nothing about how common the row is.
    fn share(&self, row: usize) -> f64 {
        match self.response.weight_kind {
            WeightKind::Sampling => self.response.weight(row),
            _ => self.response.count(row),
        }
    }

    fn tasks(&self) -> impl IndexedParallelIterator<Item = Range<usize>> {
        let rows = self.fixed_offsets.len();
        (0..rows.div_ceil(TASK_ROWS))
            .into_par_iter()
            .map(move |task| task * TASK_ROWS..rows.min((task + 1) * TASK_ROWS))
    }

    /// `Σ share * f(row, eta)`, then its gradient if `length` has room. `f` gives its slope too.
    fn total(
        &self,
        inputs: Inputs,
        length: usize,
        f: impl Fn(usize, f64) -> [f64; 2] + Sync,
    ) -> Result<Array1<f64>> {
        let Predicted {
            features,
            eta,
            offsets,
        } = self.predict(inputs)?;
        let of_task = |rows: Range<usize>| {
            let mut total = Array1::zeros(length);
            let mut add = |row: usize, cells: &[(usize, f64)]| {
                let share = self.share(row);
                if share > 0.0 {
                    let [value, slope] =
                        f(row, eta[[row, 0]] + offsets[row]).map(|own| share * own);
                    total[0] += value;
                    total
                        .get_mut(1)
                        .into_iter()
                        .for_each(|intercept| *intercept += slope);
                    cells
                        .iter()
                        .for_each(|&(column, cell)| total[2 + column] += slope * cell);
                }
            };
            match length {
                1 => rows.for_each(|row| add(row, &[])),
                _ => features.each_row(rows, add),
            }
            total
        };
        let totals: Vec<Array1<f64>> = self.tasks().map(of_task).collect();
        Ok(totals
            .iter()
            .fold(Array1::zeros(length), |all, own| all + own))
    }

    fn total_of(&self, scenario: &Scenario, length: usize) -> Result<Array1<f64>> {
        let link = |eta: f64| self.model.loss().inverse_link(eta);
        match scenario {
            Scenario::Mean(changes) => {
                let inputs = (changes.iter())
                    .fold(self.inputs.clone(), |inputs, &(input, change)| {
                        inputs.with(input, change)
                    });
                self.total(inputs, length, |_, eta| [link(eta)[0], link(eta)[1]])
            }
            Scenario::LinkSlope => self.total(self.inputs.clone(), length, |_, eta| {
                [link(eta)[1], link(eta)[2]]
            }),
            Scenario::Slope(input, extent) => {
                let steps = Vec::from_iter(
                    self.inputs
                        .values(*input)
                        .into_iter()
                        .map(|value| step_at(value, *extent)),
                );
                let side = |sign: f64| {
                    let inputs = self
                        .inputs
                        .nudged(*input, steps.iter().map(|step| sign * step).collect());
                    self.total(inputs, length, |row, eta| {
                        [link(eta)[0], link(eta)[1]].map(|own| own / (2.0 * steps[row]))
                    })
                };
                Ok(side(1.0)? - side(-1.0)?)
            }
        }
    }

    fn extent(&self, input: usize) -> Extent {
        let values = self.inputs.values(input);
        (self.response.used_rows())
            .fold(Extent::EMPTY, |all, row| all.join(Extent::of(values[row])))
    }

    fn diagnose(&self) -> Result<Diagnosis> {
        let Predicted { eta, offsets, .. } = self.predict(self.inputs.clone())?;
        let (model, response, is_rate) = (self.model, &self.response, self.model.predicts_rates());
        let of_task = |rows: Range<usize>| {
            let mut diagnosis = Diagnosis::default();
            for row in rows.filter(|&row| response.weight(row) > 0.0) {
                let (own, observed) = (eta[[row, 0]], response.target()[row]);
                let (mean, weight, copies) = (
                    model.mean_at(own + offsets[row]),
                    response.weight(row),
                    response.count(row),
                );
                let precision = weight / self.share(row);
                let residual = (observed - mean) * (precision / model.loss().variance(mean)).sqrt();
                let (predicted, exposure) = if is_rate {
                    (model.mean_at(own), offsets[row].exp())
                } else {
                    (mean, 1.0)
                };
                // A probability that has rounded to its own target has no variance left.
                let residual = if observed == mean { 0.0 } else { residual };
                diagnosis.add(
                    row,
                    &Observation {
                        predicted,
                        exposure,
                        observed,
                        weight,
                        copies,
                        residual,
                    },
                );
            }
            diagnosis
        };
        // A summary of each task is large, so only some are held at a time.
        let (mut all, tasks) = (Diagnosis::default(), self.tasks().collect::<Vec<_>>());
        for some in tasks.chunks(64) {
            let parts: Vec<Diagnosis> = some.par_iter().cloned().map(of_task).collect();
            parts.into_iter().for_each(|part| all.merge(part));
        }
        Ok(all)
    }
}

/// Near 0, an input that is never negative may be under a logarithm, and so needs finer steps.
fn step_at(value: f64, extent: Extent) -> f64 {
    let range = Some(extent.greatest - extent.least).filter(|&range| range > 0.0);
    let mut step = STEP * range.unwrap_or(value.abs().max(1.0));
    if extent.least >= 0.0 && value > 0.0 {
        step = step.min(1e-4 * value).max(1e-5 * step);
    }
    // The step that float64 can really take.
    (value + step.max(1e-14 * value.abs())) - value
}

impl Asked for ModelRows<'_> {
    fn answer(&self, question: &Question) -> Result<Answer> {
        Ok(match question {
            Question::Extents(inputs) => {
                Answer::Extents(inputs.par_iter().map(|&input| self.extent(input)).collect())
            }
            Question::Totals {
                scenarios,
                with_gradients,
            } => {
                let length = if *with_gradients {
                    1 + self.model.parameters().len()
                } else {
                    1
                };
                let mut totals = Array2::zeros((scenarios.len(), length));
                for (at, scenario) in scenarios.iter().enumerate() {
                    totals
                        .slice_mut(s![at, ..])
                        .assign(&self.total_of(scenario, length)?);
                }
                Answer::Totals(
                    self.response.used_rows().map(|row| self.share(row)).sum(),
                    totals,
                )
            }
            Question::Diagnosis => Answer::Diagnosis(self.diagnose()?),
        })
    }
}

impl Model {
    /// Whether its offsets are logarithms of exposures, so that rows compare by their rates.
    #[doc(hidden)]
    pub fn predicts_rates(&self) -> bool {
        self.uses_offset() && self.loss().link() == Link::Log
    }
}
