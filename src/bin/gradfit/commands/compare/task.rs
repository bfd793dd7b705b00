//! The kinds of work that are timed.

use std::fmt;

use clap::ValueEnum;
use gradfit::{CrossValidation, Dataset, Fit, FitOptions, Response};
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
}

impl Task {
    /// The fit that the work ends in, whose report covers all of it.
    pub fn run(
        self,
        options: &FitOptions,
        data: &Dataset<'_>,
        response: &Response<'_>,
    ) -> gradfit::Result<Fit> {
        match self {
            Self::Fit | Self::Classes => options.fit(data, response),
            Self::Cv => {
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
