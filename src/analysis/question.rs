//! What can be asked of a model's rows, and how the answers of several sets of rows merge.

use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use super::diagnosis::Diagnosis;
use crate::design::Change;
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
pub enum Question {
    /// Of these inputs.
    Extents(Vec<usize>),
    Totals {
        scenarios: Vec<Scenario>,
        with_gradients: bool,
    },
    Diagnosis,
}

/// A number for each row.
#[derive(Clone, Serialize, Deserialize)]
pub enum Scenario {
    /// The predicted mean, with these inputs changed.
    Mean(Vec<(usize, Change)>),
    /// Its slope by an input.
    Slope(usize, Extent),
    /// Its slope by the linear predictor.
    LinkSlope,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Extents(Vec<Extent>),
    /// The rows' weight, and for each scenario the weighted sum, followed by its gradient.
    Totals(f64, Array2<f64>),
    Diagnosis(Diagnosis),
}

/// The values that an input takes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Extent {
    pub least: f64,
    pub greatest: f64,
    pub is_zero_or_one: bool,
}

impl Extent {
    pub const EMPTY: Self = Self {
        least: f64::INFINITY,
        greatest: f64::NEG_INFINITY,
        is_zero_or_one: true,
    };

    pub fn of(value: f64) -> Self {
        Self {
            least: value,
            greatest: value,
            is_zero_or_one: value == 0.0 || value == 1.0,
        }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
            is_zero_or_one: self.is_zero_or_one && other.is_zero_or_one,
        }
    }
}

fn unlike() -> Error {
    Error::Data(
        "the partitions' answers do not match; install one version of gradfit everywhere".into(),
    )
}

impl Answer {
    fn merged(self, other: Self) -> Result<Self> {
        Ok(match (self, other) {
            (Self::Extents(all), Self::Extents(more)) => {
                Self::Extents(all.into_iter().zip(more).map(|(a, b)| a.join(b)).collect())
            }
            (Self::Totals(weight, all), Self::Totals(added, more)) if all.dim() == more.dim() => {
                Self::Totals(weight + added, all + more)
            }
            (Self::Diagnosis(mut all), Self::Diagnosis(more)) => {
                all.merge(more);
                Self::Diagnosis(all)
            }
            _ => return Err(unlike()),
        })
    }
}

/// Rows that answer questions, here or on other machines.
pub trait Asked {
    fn answer(&self, question: &Question) -> Result<Answer>;

    /// For a partition, whose questions and answers travel as bytes.
    fn answer_bytes(&self, question: &[u8]) -> Result<Vec<u8>> {
        let question = postcard::from_bytes(question).map_err(|_| unlike())?;
        postcard::to_stdvec(&self.answer(&question)?).map_err(|_| unlike())
    }

    fn extents(&self, inputs: Vec<usize>) -> Result<Vec<Extent>> {
        match self.answer(&Question::Extents(inputs))? {
            Answer::Extents(extents) => Ok(extents),
            _ => Err(unlike()),
        }
    }

    /// Each scenario's average, followed by its gradient.
    fn averages(&self, scenarios: Vec<Scenario>, with_gradients: bool) -> Result<Vec<Array1<f64>>> {
        match self.answer(&Question::Totals {
            scenarios,
            with_gradients,
        })? {
            Answer::Totals(0.0, _) => Err(no_rows()),
            Answer::Totals(weight, totals) => {
                Ok(totals.outer_iter().map(|own| &own / weight).collect())
            }
            _ => Err(unlike()),
        }
    }

    fn diagnosis(&self) -> Result<Diagnosis> {
        match self.answer(&Question::Diagnosis)? {
            Answer::Diagnosis(diagnosis) if diagnosis.rows == 0 => Err(no_rows()),
            Answer::Diagnosis(diagnosis) => Ok(diagnosis),
            _ => Err(unlike()),
        }
    }
}

fn no_rows() -> Error {
    Error::Data("no row has a weight, a target and every column that the model needs".into())
}

/// Gives a question to every partition, and returns their answers, always in the same order.
pub struct SpreadRows<F>(pub F);

impl<F: Fn(Vec<u8>) -> Result<Vec<Vec<u8>>>> Asked for SpreadRows<F> {
    fn answer(&self, question: &Question) -> Result<Answer> {
        let answers = self.0(postcard::to_stdvec(question).map_err(|_| unlike())?)?;
        let answers = answers
            .iter()
            .map(|own| postcard::from_bytes(own).map_err(|_| unlike()));
        answers
            .reduce(|all: Result<Answer>, more| all?.merged(more?))
            .unwrap_or_else(|| Err(no_rows()))
    }
}
