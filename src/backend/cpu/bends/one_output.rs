//! The Hessian of one output times a vector, in float64 and straight from the source.

use fearless_simd::{dispatch, f64x8, prelude::*};
use ndarray::{Array2, ArrayView2};

use super::kept::Tape;
use crate::backend::cpu::lookahead::Lookahead;
use crate::backend::cpu::reader::{Blocks, Chosen};
use crate::backend::cpu::responses::Responses;
use crate::backend::cpu::schedule::{Rows, least_rows};
use crate::backend::cpu::stored::Stored;
use crate::backend::cpu::tile::group_of;
use crate::backend::cpu::{CpuBackend, wide};
use crate::backend::{GramSums, Query, Sample, View};
use crate::data::Block;
use crate::math::line::{LANES, Line};

struct Task<'t> {
    backend: &'t CpuBackend<'t>,
    view: View,
    theta: &'t [Line],
    vector: Option<&'t [Line]>,
    tape: Tape<'t>,
    ahead: Lookahead,
    sums: Vec<Line>,
}

/// With no vector, only the intercept's own curvature is summed.
pub fn product(
    backend: &CpuBackend<'_>,
    (query, sample): (&Query, Sample),
    vector: Option<&Array2<f64>>,
) -> GramSums {
    let (problem, source) = (&backend.problem, &backend.source);
    let kept = backend.bends.at(problem, (query, sample), size_of::<f64>());
    let (theta, vector) = (source.pack(&query.theta), vector.map(|v| source.pack(v)));
    let task = |rows: &Rows<'_>| {
        let mut task = Task {
            backend,
            view: query.view,
            theta: &theta,
            vector: vector.as_deref(),
            tape: kept.tape(rows),
            ahead: Lookahead::default(),
            sums: vec![Line::default(); source.lines],
        };
        let keep = &|rows: &mut _| problem.keep(rows, &[query.view]);
        Blocks::long().walk(
            problem.features,
            rows,
            keep,
            &mut |block, chosen| match block {
                Block::F32(x) => task.add(x, chosen),
                Block::F64(x) => task.add(x, chosen),
            },
        );
        (task.tape.finish(), task.sums)
    };
    let rows = Rows::sampled(sample, problem.features.rows());
    let (weight, sums) = rows.reduce(least_rows(query.theta.len()), &task, &|all, part| {
        all.0 += part.0;
        Line::add_all(&mut all.1, &part.1);
    });
    GramSums {
        weight,
        matrix: source.unpack(&sums),
        is_half: false,
    }
}

impl Task<'_> {
    fn add<T: Stored>(&mut self, x: ArrayView2<'_, T>, chosen: Chosen<'_>) {
        let (problem, source, ahead) = (&self.backend.problem, &self.backend.source, &self.ahead);
        chosen.runs(x, LANES, ahead, |rows, _| {
            let group = &group_of(&x, rows, chosen.first);
            let bends = self.tape.next(1, |bends| {
                let mut seen = Responses::default();
                seen.observe(problem, rows, self.view);
                dispatch!(source.level, simd => {
                    if !problem.loss.is_quadratic() {
                        bends[0] = wide::predict(simd, source, group, self.theta, ahead);
                    }
                    seen.curvature_factors(simd, problem.loss, bends);
                    let (root, weight) = (bends[0].load(simd), seen.weight.load(simd));
                    bends[0].store(weight.simd_gt(0.0).select(root * root * weight, f64x8::splat(simd, 0.0)));
                    weight.reduce_sum()
                })
            })[0];
            let Some(vector) = self.vector else {
                let at = source.position(0);
                self.sums[at / LANES].0[at % LANES] += bends.0.iter().sum::<f64>();
                return;
            };
            dispatch!(source.level, simd => {
                let mut bent = wide::predict(simd, source, group, vector, ahead);
                bent.store(bent.load(simd) * bends.load(simd));
                wide::accumulate(simd, source, group, &bent, &mut self.sums, ahead);
            });
        });
    }
}
