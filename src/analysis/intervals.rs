//! Confidence limits of predicted means.

use ndarray::Array2;
use rayon::prelude::*;

use crate::model::Spread;
use crate::{Dataset, Error, Model, Result};

const TASK_ROWS: usize = 1 << 10;

impl Model {
    /// The 95% confidence limits of each row's predicted mean: rows x 2, the lower first.
    ///
    /// They are those of the linear predictor, passed through the link, and say nothing of how far a
    /// new observation may stray. The model must have been fitted with standard errors. A row that
    /// cannot be predicted, or that rests on a separated coefficient, gets NaN.
    pub fn predict_intervals<'d>(
        &self,
        data: impl Into<Dataset<'d>>,
        offsets: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        self.refuse_effects("an interval of a prediction")?;
        self.require_one_output("an interval")?;
        let (data, spread) = (data.into(), self.spread("an interval")?);
        self.check_rows(&data, offsets)?;
        let mut limits = vec![[f64::NAN; 2]; data.features().rows()];
        (limits.par_chunks_mut(TASK_ROWS).enumerate()).for_each(|(task, limits)| {
            let first = task * TASK_ROWS;
            data.features()
                .each_row(first..first + limits.len(), |row, cells| {
                    let factors = cells.iter().map(|&(column, value)| (column + 1, value));
                    let factors = factors.chain([(0, 1.0)]);
                    let part = |(place, value): (usize, f64)| value * self.parameters()[[0, place]];
                    let eta = factors.clone().map(part).sum::<f64>()
                        + offsets.map_or(0.0, |all| all[row]);
                    if let Some(error) = spread.std_error(factors) {
                        limits[row - first] = self.mean_limits(eta, spread.interval(eta, error));
                    }
                });
        });
        Ok(limits.into())
    }

    /// The means at these ends of an interval around `eta`, in order. They stop at the ends of the
    /// family's range, beyond which a link may turn back or jump.
    fn mean_limits(&self, eta: f64, ends: [f64; 2]) -> [f64; 2] {
        let (loss, mean) = (self.loss(), self.mean_at(eta));
        let [low, high] = loss.parts().range;
        let within = |end: f64| match (loss.has_walls() && low < eta && eta < high, end) {
            (true, end) => end.clamp(low, high),
            (false, end) => end,
        };
        let [first, second] = ends.map(|end| self.mean_at(within(end)));
        match first <= second {
            _ if mean.is_nan() => [f64::NAN; 2],
            true => [first, second],
            false => [second, first],
        }
    }

    /// The limits of a mean with this standard error, made on the scale of the link.
    pub(super) fn limits_of_mean(
        &self,
        spread: &Spread<'_>,
        mean: f64,
        std_error: f64,
    ) -> [f64; 2] {
        let eta = self.loss().linked(mean);
        let slope = self.loss().inverse_link(eta)[1].abs();
        self.mean_limits(eta, spread.interval(eta, std_error / slope))
    }

    pub(super) fn mean_at(&self, eta: f64) -> f64 {
        self.loss().inverse_link(eta)[0]
    }

    /// `purpose` is what needs it, as the subject of a sentence.
    pub(crate) fn require_one_output(&self, purpose: &str) -> Result<()> {
        match self.output_names() {
            Some(_) => Err(Error::Options(format!(
                "{purpose} needs a model of one target, with two classes at most"
            ))),
            None => Ok(()),
        }
    }
}
