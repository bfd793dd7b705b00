//! Sums over clusters that are few enough for each task to hold them all, so no row is moved.

use ndarray::{Array2, Axis};

use super::by_tiles;
use super::terms::TermReader;
use crate::backend::Sample;
use crate::backend::cpu::CpuBackend;
use crate::backend::cpu::schedule::Rows;
use crate::backend::inquiry::{ClusterKey, Terms, UnitSums};
use crate::data::rank;

/// The sums of one task, which should stay in the cache.
const MOST_ENTRIES: usize = 1 << 20;

/// For one way of clustering. `None` if it has too many clusters.
pub fn sums(
    backend: &CpuBackend<'_>,
    terms: &Terms,
    way: usize,
    spanning: &[ClusterKey],
) -> Option<UnitSums> {
    let response = backend.problem.response;
    let (ids, rows) = (&response.clusters.get(way)?.ids, response.target.len());
    let (found, codes) = rank(rows, |row| (response.weight(row) > 0.0).then(|| ids[row]));
    let size = (terms.projection.as_ref()).map_or(terms.theta.len(), Array2::nrows);
    (found.len() * size <= MOST_ENTRIES).then_some(())?;

    let reader = TermReader::new(backend, terms);
    let task = |rows: &Rows<'_>| {
        by_tiles::sums(backend, terms, rows, (&codes, found.len())).unwrap_or_else(|| {
            let mut sums = Array2::zeros((found.len(), size));
            let flat = sums.as_slice_mut().unwrap_or_default();
            reader.each(rows, |row, term| {
                let weight = response.weight(row) * terms.scale;
                let own = flat[codes[row] as usize * size..].iter_mut();
                own.zip(term).for_each(|(sum, term)| *sum += weight * *term);
            });
            sums
        })
    };
    let least = (backend.least_rows(&terms.theta)).max(16 * found.len());
    let units = Rows::sampled(Sample::ALL, rows).reduce(least, &task, &|all, part| *all += &part);

    let (mut sums, mut complete) = (UnitSums::zero(terms.kind, size), Vec::new());
    for (place, &id) in found.iter().enumerate() {
        let key = if way == 0 { [id, 0] } else { [0, id] };
        match spanning.binary_search(&key) {
            Ok(_) => _ = sums.open.insert(key, units.row(place).to_owned()),
            Err(_) => complete.push(place),
        }
    }
    sums.add(units.select(Axis(0), &complete).view());
    sums.clusters = complete.len();
    Some(sums)
}
