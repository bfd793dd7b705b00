//! Whether each group of an effect lies within one cluster.

use serde::{Deserialize, Serialize};

use crate::data::{Features, Response};

/// For each effect and way of clustering: each group's cluster, or `None` once a group has two.
#[derive(Serialize, Deserialize)]
pub struct Nesting(Vec<Vec<Option<Vec<Option<u64>>>>>);

impl Nesting {
    pub fn of(features: &Features<'_>, response: &Response<'_>) -> Self {
        let homes = |codes: &[u32], groups: usize, ids: &[u64]| {
            let mut homes = vec![None; groups];
            let is_at_home =
                |row: usize| *homes[codes[row] as usize].get_or_insert(ids[row]) == ids[row];
            response.used_rows().all(is_at_home).then_some(homes)
        };
        let of_effects = features.groups().iter().map(|own| {
            let ways = response.clusters.iter();
            ways.map(|way| homes(own.codes(), own.labels().len(), &way.ids))
                .collect()
        });
        Self(of_effects.collect())
    }

    pub fn merge(&mut self, other: Self) {
        for (all, more) in self
            .0
            .iter_mut()
            .flatten()
            .zip(other.0.into_iter().flatten())
        {
            *all = all.take().zip(more).and_then(|(mut all, more)| {
                let mut pairs = all.iter_mut().zip(more);
                (pairs.all(|(home, id)| id.is_none_or(|id| *home.get_or_insert(id) == id)))
                    .then_some(all)
            });
        }
    }

    /// For each effect, whether it is nested in either way of clustering.
    pub fn nested(&self) -> Vec<bool> {
        Vec::from_iter(self.0.iter().map(|ways| ways.iter().any(Option::is_some)))
    }
}
