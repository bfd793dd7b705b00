//! The answers to an [`Inquiry`].

mod clusters;
mod rows;
mod terms;
mod theta;

use super::CpuBackend;
use crate::Result;
use crate::backend::inquiry::{Finding, Inquiry, Unit};

pub fn answer(backend: &CpuBackend<'_>, inquiry: &Inquiry) -> Result<Finding> {
    Ok(match inquiry {
        Inquiry::Totals(theta) => Finding::Totals(rows::totals(backend, theta)),
        Inquiry::Theta(parameters, at) => Finding::Sums(theta::sums(backend, parameters, *at)),
        Inquiry::Clusters(ways) => Finding::Clusters(clusters::keys(backend, *ways)?),
        Inquiry::Units(terms, unit) => Finding::Units(match unit {
            Unit::Observation => rows::sums(backend, terms, None)?,
            Unit::Leveraged { root, power } => rows::sums(backend, terms, Some((root, *power)))?,
            Unit::Cluster(ways, spanning) => clusters::sums(backend, terms, *ways, spanning)?,
        }),
    })
}
