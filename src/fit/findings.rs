//! What a finished fit tells its model.

use std::sync::Arc;

use super::report::{Fit, Report};
use crate::Estimate;
use crate::model::Statistics;

impl Report {
    /// A parameter's estimate as tables give it: under Firth's penalty, with the test and the limits
    /// of its profile, whose statistic becomes a signed root.
    pub(crate) fn tabled(&self, at: (usize, usize)) -> Option<Estimate> {
        let wald = self.inference.as_ref()?.estimates[at]?;
        let profile = self
            .firth
            .as_ref()
            .and_then(|firth| *firth.profiles.get(at.1)?);
        Some(profile.map_or(wald, |own| Estimate {
            statistic: own.statistic.max(0.0).sqrt().copysign(wald.statistic),
            p_value: own.p_value,
            interval: own.interval,
            ..wald
        }))
    }

    /// The kind of standard errors, as words that begin a sentence.
    pub(crate) fn method(&self) -> Option<String> {
        let method = self.inference.as_ref()?.description();
        Some(
            match self
                .firth
                .as_ref()
                .map(|firth| firth.profiles.iter().any(Option::is_some))
            {
                Some(true) => method + " under Firth's penalty; tests and limits from its profiles",
                Some(false) => method + " under Firth's penalty",
                None => method,
            },
        )
    }

    /// In words. `at` is an output, and 0 for the intercept or 1 more than a column.
    pub(crate) fn marks(&self, at: (usize, usize)) -> Option<String> {
        let marks = &self.verdicts.as_ref()?[at].as_ref()?.marks;
        (!marks.is_empty())
            .then(|| Vec::from_iter(marks.iter().map(ToString::to_string)).join(", "))
    }
}

impl Fit {
    /// Gives the model its standard errors, if there are any.
    pub(crate) fn keep_statistics(&mut self) {
        let Self { model, report } = self;
        let Some(inference) = &report.inference else {
            return;
        };
        // A model file has no way to write anything else.
        let is_finite = |own: &Estimate| {
            [own.std_error, own.statistic, own.p_value]
                .iter()
                .chain(&own.interval)
                .all(|x| x.is_finite())
        };
        let (parameters, root) = (inference.estimates.len(), &inference.root);
        let has_root = root.nrows() == parameters && root.iter().all(|x| x.is_finite());
        model.statistics = Some(Arc::new(Statistics {
            method: report.method().unwrap_or_default(),
            degrees_of_freedom: inference.degrees_of_freedom,
            clusters: inference
                .clusters
                .iter()
                .map(|(_, clusters)| *clusters)
                .min(),
            rows: report.rows_used,
            metrics: report.metrics,
            estimates: (inference.estimates.indexed_iter())
                .map(|(at, _)| report.tabled(at).filter(is_finite))
                .collect(),
            marks: (inference
                .estimates
                .indexed_iter()
                .map(|(at, _)| report.marks(at)))
            .collect(),
            root: has_root.then(|| root.outer_iter().map(|row| row.to_vec()).collect()),
        }));
    }
}
