//! Predictions and scores on new rows.

use std::borrow::Cow;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use rayon::prelude::*;

use super::effects::Shifts;
use super::{LabelIndex, Model};
use crate::backend::cpu;
use crate::backend::gpu::Gpu;
use crate::backend::predict::{checked_predictions, robust_frame};
use crate::data::Frame;
use crate::{Dataset, Error, Metrics, Response, Result, Targets};

impl Model {
    /// The predicted mean or probabilities: rows x outputs.
    ///
    /// The columns are those of [`Self::feature_names`], in that order. A row that holds NaN or
    /// infinity gets NaN, as does one whose [effects](Self::effects) are unknown. The work is done on the CPU, unless `data` is a [`Dataset`] on
    /// [`Device::gpu`](crate::Device::gpu). Every row of a GPU's result is checked in float64.
    pub fn predict<'d>(&self, data: impl Into<Dataset<'d>>) -> Result<Array2<f64>> {
        self.check_offsets(false)?;
        Ok(self.means(self.linear_predictor(data)?, None))
    }

    /// The same, with a term added to each row's linear predictor: for an exposure, its logarithm.
    pub fn predict_with_offsets<'d>(
        &self,
        data: impl Into<Dataset<'d>>,
        offsets: &[f64],
    ) -> Result<Array2<f64>> {
        let data = data.into();
        self.check_rows(&data, Some(offsets))?;
        Ok(self.means(self.linear_predictor(data)?, Some(offsets)))
    }

    /// The intercepts plus the coefficients times each row, without offsets: rows x outputs.
    pub fn linear_predictor<'d>(&self, data: impl Into<Dataset<'d>>) -> Result<Array2<f64>> {
        let data = data.into();
        self.check_columns(&data)?;
        let columns = self.feature_names.len();
        let is_empty = columns == 0 || data.features().rows() == 0;
        let mut eta = match data.device.demanded()? {
            Some(gpu) if !is_empty => self.linear_predictor_on(&gpu, &data)?,
            _ => cpu::predict(data.features(), &Frame::identity(columns), &self.parameters),
        };
        if let Some(shifts) = Shifts::of(&self.effects, data.features())? {
            (eta.iter_mut().zip(shifts.values)).for_each(|(eta, shift)| *eta += shift);
        }
        eta.mapv_inplace(|eta| if eta.is_finite() { eta } else { f64::NAN });
        Ok(eta)
    }

    /// Each row's index into [`Self::classes`], from the probabilities of [`Self::predict`].
    ///
    /// A logistic model takes its last class from `threshold` up, and a multinomial model takes
    /// the most probable. A row of NaN, or a model without classes, gives `None`.
    pub fn classify(
        &self,
        probabilities: ArrayView2<'_, f64>,
        threshold: f64,
    ) -> Vec<Option<usize>> {
        let class = |row: ArrayView1<'_, f64>| {
            self.classes.as_ref()?;
            let first = *row.first().filter(|first| !first.is_nan())?;
            match self.loss().is_binary() {
                true => Some(usize::from(first >= threshold)),
                false => (0..row.len())
                    .rev()
                    .max_by(|&a, &b| row[a].total_cmp(&row[b])),
            }
        };
        probabilities.outer_iter().map(class).collect()
    }

    /// The model's metrics on labelled rows.
    ///
    /// The response's labels, or its numbers if it has none, must be among the model's classes.
    pub fn score<'d, 'r>(
        &self,
        data: impl Into<Dataset<'d>>,
        response: impl Into<Response<'r>>,
    ) -> Result<Metrics> {
        let response = response.into();
        if self.has_several_targets() {
            let fault = "the model has several targets, so score it with `score_targets`";
            return Err(Error::Options(fault.into()));
        }
        self.check_offsets(response.offsets.is_some())?;
        let eta = self.linear_predictor(data)?;
        self.score_one(eta.view(), response)
    }

    /// The metrics of each of the model's targets, which `targets` holds in the same order.
    pub fn score_targets<'d, 't>(
        &self,
        data: impl Into<Dataset<'d>>,
        targets: impl Into<Targets<'t>>,
    ) -> Result<Vec<Metrics>> {
        const AT_ONCE: usize = 8;
        let targets = targets.into();
        let (given, own) = (targets.values.columns(), self.targets.len());
        if given != own {
            return Err(Error::Data(format!(
                "the model has {own} targets, but there are {given} to score"
            )));
        }
        self.check_offsets(targets.offsets.is_some())?;
        let eta = self.linear_predictor(data)?;
        targets.check_shape(eta.nrows())?;
        let some = |first: usize| targets.responses(first..own.min(first + AT_ONCE));
        let responses = (0..own).step_by(AT_ONCE).flat_map(some);
        let columns = eta.axis_chunks_iter(Axis(1), eta.ncols() / own);
        columns
            .zip(responses)
            .map(|(eta, response)| self.score_one(eta, response))
            .collect()
    }

    fn score_one(&self, eta: ArrayView2<'_, f64>, response: Response<'_>) -> Result<Metrics> {
        let response = self.in_own_classes(response.checked(self.loss(), eta.nrows())?)?;
        if response.used_rows().next().is_none() {
            return Err(Error::Data("there are no rows to score".into()));
        }
        let is_unknown = |&row: &usize| eta.row(row).iter().any(|eta| eta.is_nan());
        match response.used_rows().find(is_unknown) {
            Some(row) => Err(Error::Data(format!(
                "row {} has a feature that is not finite{}; give it weight 0 to leave it out",
                row + 1,
                if self.effects.is_empty() {
                    ""
                } else {
                    ", or unknown effects"
                }
            ))),
            None => Ok(Metrics::measure(self.loss(), eta, &response, None)),
        }
    }

    fn in_own_classes<'r>(&self, mut response: Response<'r>) -> Result<Response<'r>> {
        let (Some(own), Some(given)) = (&self.classes, &response.classes) else {
            return Ok(response);
        };
        let index = LabelIndex::new(own, self.encoding.ignore_case);
        let classes: Vec<_> = given.iter().map(|label| index.find(label)).collect();
        let mut target = vec![0.0; response.target.len()];
        for row in response.used_rows() {
            let own = |class: usize| {
                classes[class].map(|own| own as f64).ok_or_else(|| {
                    let (label, row) = (&given[class], row + 1);
                    Error::Data(format!(
                        "the label {label:?} in row {row} is not one of the model's classes, {own:?}"
                    ))
                })
            };
            let (first, last) = response.classes_of(row).into_inner();
            target[row] = own(first)? + (own(last)? - own(first)?) * response.target[row].fract();
        }
        response.target = Cow::Owned(target);
        Ok(response.with_classes(own))
    }

    /// Refuses rows that are not like those of the fit.
    pub(crate) fn check_rows(&self, data: &Dataset<'_>, offsets: Option<&[f64]>) -> Result<()> {
        self.check_offsets(offsets.is_some())?;
        self.check_columns(data)?;
        match (offsets.map(<[f64]>::len), data.features().rows()) {
            (Some(given), rows) if given != rows => Err(Error::Data(format!(
                "the features have {rows} rows, but the offsets have {given}"
            ))),
            _ => Ok(()),
        }
    }

    fn check_columns(&self, data: &Dataset<'_>) -> Result<()> {
        let (found, columns) = (data.features().columns(), self.feature_names.len());
        if found != columns {
            return Err(Error::Data(format!(
                "the model has {columns} features, but the data have {found} columns"
            )));
        }
        Ok(())
    }

    fn check_offsets(&self, are_given: bool) -> Result<()> {
        let fault = match are_given {
            true if self.loss().is_softmax() => "a multinomial model takes no offsets",
            false if self.uses_offset() => {
                "the model was fitted with offsets, so it needs them for new rows too; give \
                 zeros to predict without"
            }
            _ => return Ok(()),
        };
        Err(Error::Options(fault.into()))
    }

    fn means(&self, eta: Array2<f64>, offsets: Option<&[f64]>) -> Array2<f64> {
        let mut eta = match eta.is_standard_layout() {
            true => eta,
            false => eta.as_standard_layout().into_owned(),
        };
        let outputs = eta.ncols();
        let rows = eta
            .as_slice_mut()
            .unwrap_or_default()
            .par_chunks_mut(outputs);
        (rows.enumerate().with_min_len(1 << 12)).for_each(|(row, eta)| {
            if let Some(offsets) = offsets {
                eta.iter_mut().for_each(|eta| *eta += offsets[row]);
            }
            self.loss().mean(eta);
        });
        eta
    }

    fn linear_predictor_on(&self, gpu: &Gpu, data: &Dataset<'_>) -> Result<Array2<f64>> {
        let rows = match data.uploaded(gpu) {
            Some(rows) => rows,
            None => data.upload(gpu, &robust_frame(data.features()))?,
        };
        checked_predictions(&rows, data.features(), &self.parameters)
    }
}
