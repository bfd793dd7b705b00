//! A finished fit, and what is asked about it.

use crate::backend::{Backend, ExactBackend};
use crate::data::{Frame, Moments};
use crate::solver::{Objective, Space, Sums};
use crate::{Response, Warning, WarningKind};

use super::kind::Covariance;

#[derive(Clone, Copy)]
pub struct Subject<'s> {
    /// In float64, on `rows`.
    pub objective: Objective<'s>,
    pub rows: &'s dyn ExactBackend,
    /// The GPU, where there is one, and whether the CPU is to check its results.
    pub device: Option<(&'s dyn Backend, bool)>,
    pub frame: &'s Frame,
    pub moments: &'s Moments,
    /// The response, or one like it with no rows.
    pub labels: &'s Response<'s>,
    pub covariance: Covariance,
    pub replicates: usize,
    pub seed: u64,
    pub tol: f64,
    pub absorbed: Absorbed,
}

/// The parameters of fixed effects, which have been swept out of the columns.
#[derive(Clone, Copy, Default)]
pub struct Absorbed {
    pub all: usize,
    /// Those that a sandwich's factor for small samples counts.
    pub counted: usize,
    /// Whether the last column, which is not free, squares to the effects' part of a leverage.
    pub leverage_column: bool,
}

impl Subject<'_> {
    /// The same for some of the rows, which only the CPU has, and some of the parameters.
    pub fn narrowed<'n>(&'n self, rows: &'n dyn ExactBackend, space: &'n Space) -> Subject<'n> {
        let sums = Sums {
            main: rows,
            rough: rows,
            exact: Some(rows),
            ..self.objective.sums
        };
        Subject {
            objective: Objective {
                sums,
                space,
                ..self.objective
            },
            rows,
            device: None,
            ..*self
        }
    }
}

pub fn no_std_errors(reason: &str) -> Warning {
    let message = format!("there are no standard errors: {reason}");
    Warning::new(WarningKind::NoStdErrors, message)
}
