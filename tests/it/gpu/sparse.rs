//! Rows that are a dense part, a sparse part and factor codes.

use gradfit::internal::backend::gpu::{DeviceRows, Gpu};
use gradfit::internal::backend::reference::Reference;
use gradfit::internal::backend::{
    Backend, Batches, Descent, Draws, Gram, Penalty, Precision, Problem, Query, Resamples, Sample,
    View,
};
use gradfit::internal::data::{Factor, Frame, Parts, Shuffle};
use gradfit::{Dataset, Device, Family, Features, FitOptions, Response, SparseRows};
use ndarray::{Array2, array};
use proptest::prelude::*;
use proptest::sample::select;

use super::{ROUNDING, Setup, config, gpu};
use crate::cases::{Case, Recipe, assert_close, normal, recipe};

const DENSE: [usize; 2] = [3, 7];
const WORDS: usize = 10;
const LEVELS: usize = 12;

/// Words from `WORDS` on, of which the first is in most rows and far from 0, and then two factors.
/// The second row has every word, and rows of no weight hold NaN.
fn sparse_case(recipe: Recipe, has_dense: bool) -> Case {
    let (rows, columns) = recipe.shape;
    let mut case = Case::new(Recipe {
        shape: (rows, 1),
        ..recipe
    });
    let (noise, words) = (normal((rows, 8), recipe.seed), columns - WORDS - 2 * LEVELS);
    let code = |row: usize, j: usize, levels: usize| {
        (noise[[row, j]].powi(2) * levels as f64 / 4.0) as usize % levels
    };
    let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in 0..rows {
        let mut add = |word: usize, value: f64| {
            indices.push((WORDS + word) as u32);
            values.push(if case.response.weight(row) > 0.0 {
                value
            } else {
                f64::NAN
            });
        };
        match row % 50 {
            1 if row == 1 => (0..words).for_each(|word| add(word, 0.1)),
            2 => {}
            _ => {
                add(0, 5.0 + noise[[row, 0]]);
                add(1 + code(row, 1, words - 1), noise[[row, 2]]);
                add(words - 1 - code(row, 3, words - 1), 1.0);
            }
        }
        starts.push(indices.len() as u32);
    }
    let factor = |first: usize, j| {
        let codes = (0..rows).map(|row| (code(row, j, LEVELS + 1) as u32).wrapping_sub(1));
        Factor::new(first..first + LEVELS, Vec::from_iter(codes))
    };
    let mut parts = Parts::new(rows, columns)
        .with_sparse(SparseRows::new(columns, starts, indices, values).unwrap())
        .with_factor(factor(WORDS + words, 4))
        .with_factor(factor(columns - LEVELS, 5).times(noise.column(6).to_vec()));
    case.frame = Frame {
        center: Vec::from_iter((0..columns).map(|j| 0.01 * (j % 5) as f64)),
        scale: Vec::from_iter((0..columns).map(|j| 0.5 + 0.1 * (j % 7) as f64)),
        ..case.frame
    };
    if has_dense {
        parts = parts.with_dense(normal((rows, 2), 1) + 1e6, DENSE.into());
        DENSE.into_iter().for_each(|j| case.frame.center[j] = 1e6);
        case.frame.center[WORDS] = 5.0;
    }
    case.features = Features::from_source(parts);
    case
}

fn layouts() -> impl Strategy<Value = (Recipe, bool, Setup)> {
    use gradfit::Family::*;
    let shape = (prop_oneof![3..6usize, 6..300usize], select(&[60usize, 200]));
    let family = select(&[Linear, Logistic, Poisson, Multinomial]);
    let setup = select(&[(None, None), (Some(40), None), (None, Some(0.0))]);
    (shape, family, setup, any::<(bool, u64)>()).prop_map(|(shape, family, setup, drawn)| {
        let recipe = Recipe {
            classes: 3,
            seed: drawn.1,
            ..recipe(shape, family)
        };
        let setup = Setup {
            chunk_rows: setup.0,
            resident: setup.1,
            ..Setup::default()
        };
        // A few rows of which one is full are not mostly zeros.
        let shape = (shape.0 + 6, shape.1);
        (Recipe { shape, ..recipe }, drawn.0, setup)
    })
}

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn sums_match(
        (recipe, has_dense, setup) in layouts(),
        count in select(&[0usize, 1, 2, 5]),
        every in 1..4usize,
    ) {
        let (case, sample) = (sparse_case(recipe, has_dense), Sample { every });
        prop_assert!(case.features.parts().is_some());
        setup.check_losses(&case, 1..1 + count, sample);
        setup.check_product(&case, count, sample, Precision::Single);
        let theta = normal((count.max(1), 1 + recipe.shape.1), 3);
        let got = setup.upload(&case).predict(&case.frame, &theta).unwrap();
        let wanted = Reference::new(case.problem()).predict(&theta);
        let mark = |eta: Array2<f64>| eta.mapv(|value| if value.is_nan() { 9.0 } else { value });
        assert_close(&mark(got), &mark(wanted), ROUNDING);
    }
}

#[test]
fn grams_match() {
    for (family, kind, has_dense) in [
        (Family::Poisson, Gram::Hessian, true),
        (Family::Gamma, Gram::Information, false),
        (Family::Multinomial, Gram::Hessian, false),
        (Family::Multinomial, Gram::Design, true),
    ] {
        let recipe = Recipe {
            classes: 3,
            ..recipe((140, 50), family)
        };
        Setup::default().check_gram(&sparse_case(recipe, has_dense), kind, 1, Sample::ALL);
    }
}

#[test]
fn bootstrap_replicates_match() {
    let case = sparse_case(recipe((150, 60), Family::Poisson), true);
    let problem = Problem {
        resamples: Resamples::Drawn(Draws::new(&case.response, 0)),
        ..case.problem()
    };
    let queries = [1, 2, 3].map(|salt| Query {
        view: View::drawn(salt),
        ..case.query(0)
    });
    let rows = Setup::default().upload(&case);
    let [got, wanted] = [
        &*rows.bind(problem).unwrap(),
        &Reference::new(problem) as &dyn Backend,
    ]
    .map(|side| side.losses(&queries, Sample::ALL).unwrap());
    assert_ne!(wanted[0].weight, wanted[1].weight);
    for (got, wanted) in got.iter().zip(&wanted) {
        assert_close(&got.gradient, &wanted.gradient, ROUNDING);
    }
}

#[test]
fn a_row_and_a_column_that_take_three_rounds_match() {
    for shape in [(9, 17_000), (28_000, 40)] {
        let case = sparse_case(recipe(shape, Family::Logistic), false);
        Setup::default().check_losses(&case, 0..1, Sample::ALL);
    }
}

#[test]
fn rows_beyond_the_memory_limit_stream() {
    let case = sparse_case(recipe((1500, 60), Family::Logistic), true);
    let (device, limit) = (Gpu::open_unshared().unwrap(), 280 << 10);
    let limited = device.clone().with_memory_limit(limit);
    let rows = DeviceRows::upload(&limited, &case.features, &case.frame).unwrap();
    assert!((1..1500).contains(&rows.resident_rows()));
    let losses = |side: &dyn Backend| side.losses(&[case.query(1)], Sample::ALL).unwrap();
    let got = losses(&*rows.bind(case.problem()).unwrap());
    let wanted = losses(&Reference::new(case.problem()));
    assert_close(&got[0].gradient, &wanted[0].gradient, ROUNDING);
    // The workspace's list of jobs is beside the limit.
    assert!(device.peak_bytes() <= limit + (64 << 10));
}

#[test]
fn descent_matches() {
    let case = sparse_case(recipe((90, 60), Family::Logistic), true);
    let (start, order) = (case.query(0).theta, Shuffle::new(90, 1, 0).slice(0..90));
    let listed = Batches::Listed {
        rows: &order,
        size: 40,
        mean_weight: 0.8,
    };
    let penalty = &Penalty {
        l1: start.mapv(|_| 0.01),
        l2: start.mapv(|_| 0.1),
        free: start.mapv(|_| true),
    };
    let setup = Setup {
        chunk_rows: Some(40),
        ..Setup::default()
    };
    for batches in [Batches::All, listed] {
        let rates = &[0.1; 3];
        setup.compare(&case, |both| {
            let [got, wanted] = both.map(|side| {
                let (mut theta, run) = (
                    start.clone(),
                    Descent {
                        rates,
                        batches,
                        penalty,
                    },
                );
                side.descend(&mut theta, &run).unwrap();
                theta - &start
            });
            assert_close(&got, &wanted, ROUNDING);
        });
    }
}

#[test]
fn ten_million_columns_are_never_expanded() {
    let columns = 10_000_000;
    let x = SparseRows::new(columns, &[0, 2, 3], &[5, 9_999_999, 5], &[2.0, 3.0, 4.0]).unwrap();
    let mut case = Case::new(Recipe {
        weighted: false,
        ..recipe((2, 1), Family::Linear)
    });
    (case.features, case.frame) = (x.into(), Frame::identity(columns));
    case.response = Response::new(vec![1.0, 10.0]);
    let mut query = Query {
        theta: Array2::zeros((1, 1 + columns)),
        view: View::ALL,
    };
    query.theta[[0, columns]] = 1.0;
    let gpu = gpu();
    let rows = DeviceRows::upload(&gpu, &case.features, &case.frame).unwrap();
    let sums = (rows.bind(case.problem()).unwrap()).losses(&[query], Sample::ALL);
    let gradient = &sums.unwrap()[0].gradient;
    // The residuals are 3 - 1 and 0 - 10.
    assert_eq!(
        [0, 6, columns].map(|j| gradient[[0, j]]),
        [-8.0, -36.0, 6.0]
    );
}

#[test]
fn a_round_that_does_not_finish_is_an_error() {
    let device = Gpu::open_unshared().unwrap();
    device.plant_fault(
        "if thread == 0u && all(group",
        "if BY_ROWS && thread == 0u && all(group",
    );
    let case = sparse_case(recipe((30, 60), Family::Linear), false);
    let rows = DeviceRows::upload(&device, &case.features, &case.frame).unwrap();
    let sums = (rows.bind(case.problem()).unwrap()).losses(&[case.query(0)], Sample::ALL);
    assert!(sums.unwrap_err().to_string().contains("watchdog"));
}

#[test]
fn a_full_column_far_from_zero_keeps_its_digits_without_verification() {
    let (rows, noise) = (200, normal((200, 2), 4));
    let indices = (0..rows).flat_map(|row| [0, 1 + row % 20]);
    let values = (0..rows).flat_map(|row| [1.7e9 + noise[[row as usize, 0]], 1.0]);
    let starts = Vec::from_iter((0..=rows).map(|row| 2 * row));
    let x = SparseRows::new(21, starts, Vec::from_iter(indices), Vec::from_iter(values)).unwrap();
    let y = noise.dot(&array![2.0, 1.0]).to_vec();
    let options = FitOptions::new(Family::Linear).l2(0.01);
    let wanted = options.fit(Dataset::new(&x).on(Device::cpu()), &y).unwrap();
    let got = (options.verify(false)).fit(Dataset::new(&x).on(Device::gpu()), &y);
    let [got, wanted] = [got.unwrap(), wanted].map(|fit| fit.model.coefficients().to_owned());
    assert_close(&got, &wanted, 1e-4);
}
