//! The kinds of work that are timed.

use std::fmt;

use clap::ValueEnum;
use gradfit::{CrossValidation, Dataset, Fit, FitOptions, Response, Targets};
use serde::Serialize;

pub const FOLDS: usize = 5;
pub const PENALTIES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// One fit
    Fit,
    /// Cross-validation of a ridge penalty
    Cv,
    /// One multinomial fit of many classes
    Classes,
    /// One linear fit of many targets
    Targets,
}

/// What is to be predicted.
pub enum Wanted {
    One(Response<'static>),
    Several(Targets<'static>),
}

impl Task {
    /// The fit that the work ends in, whose report covers all of it.
    pub fn run(
        self,
        options: &FitOptions,
        data: &Dataset<'_>,
        wanted: &Wanted,
    ) -> gradfit::Result<Fit> {
        match (self, wanted) {
            (_, Wanted::Several(targets)) => options.fit_targets(data, targets),
            (Self::Fit | Self::Classes | Self::Targets, Wanted::One(response)) => {
                options.fit(data, response)
            }
            (Self::Cv, Wanted::One(response)) => {
                let search = CrossValidation::new(options.clone()).folds(FOLDS);
                Ok(search.path_length(PENALTIES).fit(data, response)?.fit)
            }
        }
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.to_possible_value().ok_or(fmt::Error)?;
        f.write_str(value.get_name())
    }
}
