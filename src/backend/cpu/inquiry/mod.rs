//! The answers to an [`Inquiry`].

mod by_tiles;
mod clusters;
mod few_clusters;
mod firth;
pub mod reweighed;
mod rows;
mod terms;
mod theta;

use super::CpuBackend;
use crate::Result;
use crate::backend::inquiry::{Finding, Inquiry, Term, Unit};

pub fn answer(backend: &CpuBackend<'_>, inquiry: &Inquiry) -> Result<Finding> {
    Ok(match inquiry {
        Inquiry::Theta(parameters, at) => Finding::Sums(theta::sums(backend, parameters, *at)),
        Inquiry::Totals(theta) => Finding::Totals(rows::totals(backend, theta.as_ref())),
        Inquiry::Firth(theta, root) => Finding::Sums(firth::sums(backend, theta, root)?),
        Inquiry::Clusters(ways) => Finding::Clusters(clusters::keys(backend, *ways)?),
        Inquiry::Independent(columns, salts) => {
            Finding::Independent(reweighed::independent(backend, columns, salts)?)
        }
        Inquiry::Units(terms, unit) => Finding::Units(match unit {
            Unit::Observation if terms.kind == Term::Variance => rows::events(backend, terms),
            Unit::Observation => rows::sums(backend, terms, None)?,
            Unit::Leveraged { root, power } => rows::sums(backend, terms, Some((root, *power)))?,
            Unit::Cluster(ways, spanning) => clusters::sums(backend, terms, *ways, spanning)?,
        }),
    })
}
