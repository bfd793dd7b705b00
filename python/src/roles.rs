//! The part that each column of a frame plays. It mirrors `_roles.py`.

use gradfit::Family;
use gradfit::internal::design::{self, Missing, Offset};
use pyo3::prelude::*;

#[derive(FromPyObject)]
pub struct Roles {
    formula: Option<String>,
    family: Option<String>,
    link: Option<String>,
    intercept: bool,
    weights: Option<String>,
    weight_kind: String,
    trials: Option<String>,
    cluster: Vec<String>,
    offset: Option<String>,
    exposure: Option<String>,
    ignore: Vec<String>,
    categorical: Vec<String>,
    reference: Vec<String>,
    positive: Option<String>,
    ignore_case: bool,
    missing: String,
    pub na: Vec<String>,
}

impl Roles {
    pub fn build(&self) -> gradfit::Result<(design::Roles, Option<Family>)> {
        let offsets = [(self.exposure.clone(), true), (self.offset.clone(), false)];
        let offsets = offsets
            .into_iter()
            .map(|(column, log)| Offset { column, log });
        let roles = design::Roles {
            formula: self.formula.clone(),
            link: self.link.as_deref().map(str::parse).transpose()?,
            trials: self.trials.clone(),
            no_intercept: !self.intercept,
            weights: self.weights.clone(),
            weight_kind: self.weight_kind.parse()?,
            clusters: self.cluster.clone(),
            offsets: offsets.filter(|offset| offset.column.is_some()).collect(),
            ignore: self.ignore.clone(),
            categorical: self.categorical.clone(),
            references: self.reference.clone(),
            positive: self.positive.clone(),
            ignore_case: self.ignore_case,
            missing: match &*self.missing {
                "impute" => Missing::Impute,
                "error" => Missing::Error,
                _ => Missing::Drop,
            },
            ..design::Roles::default()
        };
        Ok((roles, self.family.as_deref().map(str::parse).transpose()?))
    }
}
