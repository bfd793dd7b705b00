//! Cross-validation of features that are themselves learnt from the rows, as imputed means are.

use std::ops::ControlFlow;

use ndarray::aview1;

use super::{CrossValidation, CvFit, Search, Splits, best_of};
use crate::fit::{LocalRows, Stopwatch};
use crate::{Dataset, Progress, Response, Result};

impl CrossValidation {
    /// As [`Self::fit_observed`], but each split is fitted and scored on the features that
    /// `relearn` makes from the weights of its fitted rows. The splits therefore share no pass.
    #[doc(hidden)]
    pub fn fit_relearning<'d>(
        &self,
        data: &Dataset<'d>,
        response: &Response<'_>,
        relearn: impl Fn(&[f64]) -> Result<Dataset<'d>>,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<CvFit> {
        let started = std::time::Instant::now();
        // This settles the penalties, and gives the result its shape.
        let mut cv = self.run(data.clone(), response.into(), None, &mut observer)?;
        let along = self
            .clone()
            .penalties(cv.path.iter().map(|point| point.penalty));
        let rows = LocalRows::new(
            &self.options,
            data.clone(),
            response.into(),
            &Stopwatch::start(),
        )?;
        let (splits, mut passes) = (Splits::new(self, &rows.response)?, cv.fit.report.passes);
        for split in 0..cv.path[0].scores.len() {
            let shares = splits
                .shares_of(split, &rows.response)
                .into_iter()
                .enumerate();
            let weights =
                Vec::from_iter(shares.map(|(row, share)| share * rows.response.weight(row)));
            let own = along.run(
                relearn(&weights)?,
                response.into(),
                Some(split),
                &mut observer,
            )?;
            passes += own.fit.report.passes;
            for (point, own) in cv.path.iter_mut().zip(own.path) {
                point.scores[split] = own.mean;
                point.converged &= own.converged;
            }
        }
        for point in &mut cv.path {
            let scores = aview1(&point.scores);
            point.mean = scores.sum() / scores.len() as f64;
            point.sd = if scores.len() > 1 {
                scores.std(1.0)
            } else {
                0.0
            };
        }
        let best = best_of(&cv.path, cv.metric);
        let options = self.options_at(cv.path[best].penalty);
        let mut fit = options.fit_observed(data, response, observer)?;
        let search = Search {
            path: cv.path,
            passes,
            redone_on_cpu: None,
            kernel: None,
        };
        fit.report.passes += search.passes;
        fit.report.seconds.total = started.elapsed().as_secs_f64();
        fit.report.warnings.extend(search.warnings(best, cv.metric));
        Ok(CvFit {
            path: search.path,
            best,
            fit,
            ..cv
        })
    }
}
