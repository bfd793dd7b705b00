//! Sums in which each cluster is a unit. The rows are read cluster by cluster, so however many
//! there are, only those that cross the end of a task or of a partition take any room.

use ndarray::Array1;
use rayon::prelude::*;

use super::terms::{Pile, TermReader};
use crate::backend::Problem;
use crate::backend::cpu::CpuBackend;
use crate::backend::inquiry::{ClusterKey, ClusterKeys, Terms, UnitSums, Ways};
use crate::{Error, Response, Result};

/// The rows that count, each after its cluster's key.
fn sorted(response: &Response<'_>, ways: Ways) -> Result<Vec<(ClusterKey, usize)>> {
    if (0..2).any(|way| ways[way] && way >= response.clusters.len()) {
        return Err(Error::Data("some of the rows have no clusters".into()));
    }
    let id = |way: usize, row: usize| match ways[way] {
        true => response.clusters[way].ids[row],
        false => 0,
    };
    let mut rows =
        Vec::from_iter((response.used_rows()).map(|row| ([id(0, row), id(1, row)], row)));
    rows.par_sort_unstable();
    Ok(rows)
}

pub fn keys(backend: &CpuBackend<'_>, ways: Ways) -> Result<ClusterKeys> {
    let rows = sorted(backend.problem.response, ways)?;
    let mut all = Vec::from_iter(rows.into_iter().map(|(key, _)| key));
    all.dedup();
    Ok(ClusterKeys {
        all,
        spanning: Vec::new(),
    })
}

pub fn sums(
    backend: &CpuBackend<'_>,
    terms: &Terms,
    ways: Ways,
    spanning: &[ClusterKey],
) -> Result<UnitSums> {
    let problem = backend.problem;
    let (keys, order): (Vec<_>, Vec<_>) = sorted(problem.response, ways)?.into_iter().unzip();
    let (features, response) = (
        &problem.features.select(&order),
        &problem.response.select(&order),
    );
    let in_order = CpuBackend::new(Problem {
        features,
        response,
        ..problem
    });
    let reader = TermReader::new(&in_order, terms);
    let mut sums = reader.reduce(&|rows, pile: &mut Pile| {
        // The cluster in hand: the first of its rows that this task has, and their sum.
        let (mut first, mut sum) = (None, Vec::new());
        reader.each(rows, |row, term| {
            let (key, weight) = (keys[row], response.weight(row) * terms.scale);
            let start = *first.get_or_insert(row);
            sum.resize(term.len(), 0.0);
            (sum.iter_mut().zip(term)).for_each(|(sum, term)| *sum += weight * *term);
            if keys.get(row + 1) != Some(&key) {
                let began_earlier = start > 0 && keys[start - 1] == key;
                if began_earlier || spanning.binary_search(&key).is_ok() {
                    pile.sums.open.insert(key, Array1::from(sum.clone()));
                } else {
                    pile.push(&sum);
                    pile.sums.clusters += 1;
                }
                sum.clear();
                first = None;
            }
        });
        if let Some(start) = first {
            pile.sums.open.insert(keys[start], sum.into());
        }
    });
    sums.close(spanning);
    Ok(sums)
}
