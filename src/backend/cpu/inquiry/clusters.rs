//! Sums in which each cluster is a unit. The rows are read cluster by cluster, so however many
//! there are, only those that cross the end of a task or of a partition take any room.

use ndarray::Array1;
use rayon::prelude::*;

use super::terms::{Pile, TermReader};
use crate::backend::Problem;
use crate::backend::cpu::CpuBackend;
use crate::backend::cpu::schedule::Rows;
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
    if ways[0] != ways[1]
        && let Some(sums) =
            super::few_clusters::sums(backend, terms, usize::from(ways[1]), spanning)
    {
        return Ok(sums);
    }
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
        let Rows::Sampled(_, own) = rows else { return };
        let ends_cluster = |row: usize| keys.get(row + 1) != Some(&keys[row]);
        let is_last = |row: usize| ends_cluster(row) || row + 1 == own.end;
        let weight = |row: usize| response.weight(row) * terms.scale;
        reader.each_run(rows, (&weight, &is_last), &mut |row, sum| {
            let key = keys[row];
            let began_earlier = own.start > 0 && keys[own.start - 1] == key;
            if began_earlier || !ends_cluster(row) || spanning.binary_search(&key).is_ok() {
                pile.sums.open.insert(key, Array1::from(sum.to_vec()));
            } else {
                pile.push(sum);
                pile.sums.clusters += 1;
            }
        });
    });
    sums.close(spanning);
    Ok(sums)
}
