//! A query's own target and weights, on every backend.

use gradfit::internal::backend::cpu::CpuBackend;
use gradfit::internal::backend::gpu::{DeviceRows, Gpu};
use gradfit::internal::backend::reference::Reference;
use gradfit::internal::backend::{
    Backend, Gram, Precision, Problem, Query, Resamples, Sample, View, Weights,
};
use gradfit::{Family, Response};
use ndarray::array;

use crate::cases::{Case, Recipe, assert_close, recipe};
use crate::fitting::FAMILIES;

const ROWS: usize = 301;

fn column(value: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..ROWS).map(value).collect()
}

#[test]
fn targets_and_resamples_in_one_pass_equal_problems_of_their_own() {
    let gpu = Gpu::open(None).unwrap();
    for (family, weighted) in FAMILIES.into_iter().zip([true, false, true, false]) {
        let case = Case::new(Recipe {
            weighted,
            classes: 3,
            ..recipe((ROWS, 14), family)
        });
        let unit = if family == Family::Logistic { 0.5 } else { 1.0 };
        let targets = [1, 5].map(|run| column(|row| unit * (row / run % 3) as f64));
        let shares = [2, 3, 5].map(|period| column(|row| (row % period) as f64 / 4.0));
        let problem = Problem {
            targets: &targets,
            resamples: Resamples::Shares(&shares),
            ..case.problem()
        };
        let (mut queries, mut wanted) = (Vec::new(), Vec::new());
        for (target, weights, share) in [
            (Some(0), Weights::All, column(|_| 1.0)),
            (Some(1), Weights::Kept(2), shares[2].clone()),
            (
                None,
                Weights::LeftOut(1),
                column(|row| 1.0 - shares[1][row]),
            ),
        ] {
            let response =
                &Response::new(target.map_or(case.response.target(), |i: usize| &targets[i]))
                    .with_weights(column(|row| case.response.weight(row) * share[row]))
                    .with_offsets(column(|row| case.response.offset(row)));
            let alone = Reference::new(Problem {
                response,
                ..case.problem()
            });
            let query = case.query(3 * queries.len());
            let hessian = alone.gram(Gram::Hessian, &query, Sample::ALL, Precision::Double);
            let sums = alone.losses(std::slice::from_ref(&query), Sample::ALL);
            wanted.push((sums.unwrap().remove(0), hessian.unwrap().matrix));
            let view = View { target, weights };
            queries.push(Query { view, ..query });
        }

        let check = |backend: &dyn Backend, tolerance: f64| {
            let together = backend.losses(&queries, Sample::ALL).unwrap();
            for (index, (sums, hessian)) in wanted.iter().enumerate() {
                let single = backend
                    .losses(&queries[index..=index], Sample::ALL)
                    .unwrap();
                for got in [&together[index], &single[0]] {
                    let scalars = [got, sums].map(|sums| array![[sums.weight, sums.loss]]);
                    assert_close(&scalars[0], &scalars[1], tolerance);
                    assert_close(&got.gradient, &sums.gradient, tolerance);
                }
                let got = backend.gram(
                    Gram::Hessian,
                    &queries[index],
                    Sample::ALL,
                    backend.precision(),
                );
                assert_close(&got.unwrap().matrix, hessian, tolerance);
            }
        };
        check(&Reference::new(problem), 1e-12);
        check(&CpuBackend::new(problem), 1e-12);
        for gpu in [gpu.clone(), gpu.clone().with_memory_limit(192 << 10)] {
            let rows = DeviceRows::upload(&gpu, &case.features, &case.frame).unwrap();
            check(&*rows.bind(problem).unwrap(), 5e-6);
        }
    }
}
