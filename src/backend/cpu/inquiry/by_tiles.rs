//! The vectors of [`Terms`] added to their units eight rows at a time, for one output.

use fearless_simd::dispatch;
use ndarray::Array2;

use super::terms::stacked;
use crate::backend::View;
use crate::backend::cpu::reader::Reader;
use crate::backend::cpu::responses::Responses;
use crate::backend::cpu::schedule::Rows;
use crate::backend::cpu::tile::Tile;
use crate::backend::cpu::{CpuBackend, products};
use crate::backend::inquiry::{Term, Terms};
use crate::family::Bending;
use crate::math::line::{LANES, Line};

/// Units x entries, where `codes` has each row's unit. `None` for what tiles do not suit.
pub fn sums(
    backend: &CpuBackend<'_>,
    terms: &Terms,
    rows: &Rows<'_>,
    (codes, units): (&[u32], usize),
) -> Option<Array2<f64>> {
    (backend.sparse.is_none() && terms.theta.nrows() == 1).then_some(())?;
    let sums = match (terms.kind, &terms.projection) {
        (Term::Score, None) => scores(backend, &terms.theta, rows, (codes, units)),
        (Term::Variance, Some(by)) => variances(backend, (&terms.theta, by), rows, (codes, units)),
        _ => return None,
    };
    Some(sums * terms.scale)
}

fn scores(
    backend: &CpuBackend<'_>,
    theta: &Array2<f64>,
    rows: &Rows<'_>,
    (codes, units): (&[u32], usize),
) -> Array2<f64> {
    let (loss, lines) = (backend.problem.loss, backend.source.lines);
    let mut sums = vec![Line::default(); units * lines];
    each_tile(backend, theta, rows, &mut |tile, responses, eta| {
        let groups = tile.rows.chunks(LANES).zip(tile.groups()).zip(responses);
        dispatch!(tile.level, simd => for (((rows, z), seen), eta) in groups.zip(eta.chunks_mut(1)) {
            seen.losses(simd, loss, eta);
            for (lane, &row) in rows.iter().enumerate() {
                let share = seen.weight.0[lane] * eta[0].0[lane];
                for (sum, panel) in sums[codes[row] as usize * lines..].iter_mut().zip(z) {
                    sum.store(sum.load(simd) + panel[lane].load(simd) * share);
                }
            }
        });
    });
    backend.source.unpack(&sums)
}

fn variances(
    backend: &CpuBackend<'_>,
    (theta, projection): (&Array2<f64>, &Array2<f64>),
    rows: &Rows<'_>,
    (codes, units): (&[u32], usize),
) -> Array2<f64> {
    let (loss, size) = (
        backend.problem.loss.bending(Bending::Expected),
        projection.nrows(),
    );
    let (planes, mut sums) = (
        stacked(theta, Some(projection)).theta,
        Array2::zeros((units, size)),
    );
    let flat = sums.as_slice_mut().unwrap_or_default();
    each_tile(backend, &planes, rows, &mut |tile, responses, eta| {
        let groups = tile
            .rows
            .chunks(LANES)
            .zip(responses)
            .zip(eta.chunks_mut(1 + size));
        dispatch!(tile.level, simd => for ((rows, seen), eta) in groups {
            let (root, parts) = eta.split_at_mut(1);
            seen.curvature_factors(simd, loss, root);
            let information = root[0].load(simd) * root[0].load(simd) * seen.weight.load(simd);
            for part in &mut *parts {
                part.store(part.load(simd) * part.load(simd) * information);
            }
            for (lane, &row) in rows.iter().enumerate() {
                let own = flat[codes[row] as usize * size..].iter_mut();
                own.zip(&*parts).for_each(|(sum, part)| *sum += part.0[lane]);
            }
        });
    });
    sums
}

type Visit<'v> = &'v mut dyn FnMut(Tile<'_>, &[Responses], &mut [Line]);

/// Visits the rows that count, with their responses and their products with `planes`.
fn each_tile(backend: &CpuBackend<'_>, planes: &Array2<f64>, rows: &Rows<'_>, visit: Visit<'_>) {
    let (problem, planes) = (&backend.problem, backend.source.pack(planes));
    let (mut responses, mut eta) = (Vec::new(), Vec::new());
    let keep = &|rows: &mut _| problem.keep(rows, &[View::ALL]);
    Reader::new(&backend.source, rows.len()).walk(rows, keep, &mut |tile| {
        Responses::gather(problem, tile.rows, View::ALL, &mut responses);
        products::predict(tile, &planes, &mut eta);
        visit(tile, &responses, &mut eta);
    });
}
