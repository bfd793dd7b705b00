//! The tuned CPU backend against the plain reference.

use fearless_simd::Level;
use gradfit::internal::backend::cpu::{self, CpuBackend};
use gradfit::internal::backend::reference::Reference;
use gradfit::internal::backend::{
    Backend, Batches, Descent, ExactBackend, Extent, Gram, Penalty, Precision, Query, Sample, View,
};
use gradfit::internal::data::Frame;
use gradfit::{Family, Features, Response};
use ndarray::{Array2, ArrayView2, Axis, array, s};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::cases::{Case, Layout, Recipe, assert_close, normal, recipe};

fn recipes() -> impl Strategy<Value = Recipe> {
    use {Family::*, Layout::*};
    let shape = prop_oneof![
        (1..300usize, 1..42usize),
        (1..20usize, 1..10usize),
        (4000..9000usize, 1..5usize)
    ];
    let family = select(&[Linear, Logistic, Poisson, Multinomial]);
    let layout = select(&[
        Single,
        Double,
        WithGaps,
        Reversed,
        ColumnMajor,
        ColumnMajorDouble,
        Generated,
    ]);
    let wider = prop_oneof![4 => (1..300usize, 48..60usize), 1 => (2000..3000usize, 48..50usize)];
    let stored = prop_oneof![3 => (shape, layout), 2 => (wider, select(&[Sparse, Binary, Mixed]))];
    (stored, family, 2..6usize, any::<(bool, u64)>()).prop_map(
        |((shape, layout), family, classes, (weighted, seed))| Recipe {
            shape,
            family,
            classes,
            layout,
            weighted,
            seed,
        },
    )
}

impl Case {
    /// A backend for each instruction set of this processor that has kernels of its own shape.
    fn backends(&self) -> impl Iterator<Item = CpuBackend<'_>> {
        let levels = [
            Some(Level::new()),
            Some(Level::baseline()),
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx2().map(Level::Avx2),
        ];
        let backend = |level| CpuBackend::with_level(self.problem(), level);
        levels.into_iter().flatten().map(backend)
    }

    fn check_losses(&self, queries: std::ops::Range<usize>, sample: Sample) {
        let queries: Vec<Query> = queries.map(|index| self.query(index)).collect();
        let wanted = Reference::new(self.problem()).losses(&queries, sample);
        for backend in self.backends() {
            let got = backend.losses(&queries, sample).unwrap();
            assert_eq!(got.len(), queries.len());
            for (got, wanted) in got.iter().zip(wanted.as_ref().unwrap()) {
                let scalars = [got, wanted].map(|sums| array![[sums.weight, sums.loss]]);
                assert_close(&scalars[0], &scalars[1], 1e-12);
                assert_close(&got.gradient, &wanted.gradient, 1e-12);
            }
        }
    }

    fn check_gram(&self, kind: Gram, query: &Query, sample: Sample) {
        let reference = Reference::new(self.problem());
        let wanted = reference.gram(kind, query, sample, Precision::Double);
        let wanted = wanted.unwrap();
        for backend in self.backends() {
            for (precision, tolerance) in [(Precision::Double, 1e-12), (Precision::Single, 2e-6)] {
                let got = backend.gram(kind, query, sample, precision).unwrap();
                assert_close(&array![[got.weight]], &array![[wanted.weight]], 1e-12);
                assert_close(&got.matrix, &wanted.matrix, tolerance);
                assert_eq!(got.matrix, got.matrix.t());
            }
            if kind != Gram::Scores {
                let vectors = normal((2, wanted.matrix.nrows()), 4);
                let got = backend.products(kind, query, sample, &vectors).unwrap();
                assert_close(&array![[got.weight]], &array![[wanted.weight]], 1e-12);
                assert_close(&got.matrix, &vectors.dot(&wanted.matrix), 1e-12);
            }
        }
    }

    fn check_curvature(&self, query: &Query, sample: Sample) {
        let (reference, vector) = (Reference::new(self.problem()), normal(query.theta.dim(), 4));
        let sums = |backend: &dyn ExactBackend, query: &Query, precision| {
            [
                backend.hessian_product(query, &vector, sample, precision),
                backend.intercept_curvature(query, sample, Extent::Diagonal, precision),
                backend.intercept_curvature(query, sample, Extent::Whole, precision),
                backend.hessian_product(query, &vector, sample, precision),
            ]
            .map(Result::unwrap)
        };
        let wanted = sums(&reference, query, Precision::Double);
        for backend in self.backends() {
            for (precision, tolerance) in [(Precision::Double, 1e-12), (Precision::Single, 1e-5)] {
                // What it keeps from other parameters must not serve these.
                let other = Query {
                    theta: &query.theta * 2.0,
                    view: query.view,
                };
                _ = backend.hessian_product(&other, &vector, sample, precision);
                if sample.every > 1 {
                    // This leaves its own residuals for the products.
                    _ = backend.losses(std::slice::from_ref(query), sample);
                }
                let got = sums(&backend, query, precision);
                assert_eq!(got[0], got[3]);
                for (got, wanted) in got.iter().zip(&wanted) {
                    assert_close(&array![[got.weight]], &array![[wanted.weight]], 1e-12);
                    assert_close(&got.matrix, &wanted.matrix, tolerance);
                }
            }
        }
    }

    fn descend(&self, backend: &dyn Backend, size: usize) -> Array2<f64> {
        let (count, shape) = (self.features.rows(), self.problem().shape());
        let rows: Vec<usize> = (0..size * 7 / 2).map(|i| i * 7919 % count).collect();
        let penalty = Penalty {
            l1: normal(shape, 1).mapv(|v| v.max(0.0)) * f64::from(!size.is_multiple_of(4)),
            l2: normal(shape, 2).mapv(f64::abs) * (size % 2) as f64,
            free: normal(shape, 3).mapv(|v| v > -1.0),
        };
        let run = Descent {
            rates: &[0.02, 0.01, 0.03, 0.01],
            batches: Batches::Listed {
                rows: &rows,
                size,
                mean_weight: 0.8,
            },
            penalty: &penalty,
        };
        let mut theta = self.query(0).theta * penalty.free.mapv(f64::from);
        backend.descend(&mut theta, &run).unwrap();
        theta
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn losses_match(recipe in recipes(), first in 0..3usize, count in 0..6usize, every in 1..4usize) {
        Case::new(recipe).check_losses(first..first + count, Sample { every });
    }

    #[test]
    fn grams_match(recipe in recipes(), query in 0..3usize, every in 1..4usize) {
        let case = Case::new(recipe);
        for kind in [Gram::Design, Gram::Hessian, Gram::Scores] {
            case.check_gram(kind, &case.query(query), Sample { every });
        }
    }

    #[test]
    fn curvature_matches(recipe in recipes(), query in 0..3usize, every in 1..4usize) {
        let case = Case::new(recipe);
        case.check_curvature(&case.query(query), Sample { every });
    }

    #[test]
    fn descent_matches(recipe in recipes(), size in select(&[1usize, 3, 8, 50, 200, 8000])) {
        let case = Case::new(recipe);
        let wanted = case.descend(&Reference::new(case.problem()), size);
        for backend in case.backends() {
            assert_close(&case.descend(&backend, size), &wanted, 1e-11);
        }
    }

    #[test]
    fn factors_and_margins_match(recipe in recipes(), query in 0..3usize) {
        let case = Case::new(recipe);
        let (query, reference) = (case.query(query), Reference::new(case.problem()));
        let backend = CpuBackend::new(case.problem());
        let both: [&dyn ExactBackend; 2] = [&backend, &reference];
        let kinds = if recipe.family == Family::Multinomial { 1 } else { 2 };
        for &kind in &[Gram::Design, Gram::Hessian][..kinds] {
            let [got, wanted] = both.map(|side| side.triangular_factor(kind, &query).unwrap());
            assert!(got.indexed_iter().all(|((i, j), &value)| i <= j || value == 0.0));
            assert_close(&got.t().dot(&got), &wanted.t().dot(&wanted), 1e-11);
        }
        let ranges = both.map(|side| side.margins(&query).unwrap());
        let [got, wanted] = ranges.map(|range| array![[range.lowest, range.highest]]);
        assert_close(&got, &wanted, 1e-12);
    }

    #[test]
    fn predictions_and_moments_match(recipe in recipes()) {
        let case = Case::new(recipe);
        let theta = case.query(0).theta;
        let got = cpu::predict(&case.features, &case.frame, &theta);
        let wanted = Reference::new(case.problem()).predict(&theta);
        let mark = |eta: Array2<f64>| eta.mapv(|value| if value.is_nan() { 9.0 } else { value });
        assert_close(&mark(got), &mark(wanted), 1e-13);

        let rows = recipe.shape.0;
        let weights: Vec<f64> = (0..rows).map(|row| case.response.weight(row)).collect();
        let x = crate::stored::expanded(&case.features);
        check_moments(&case.features, x.view(), recipe.weighted.then_some(&weights));
    }
}

#[test]
fn squares_of_many_outputs_match_at_every_edge() {
    for (shape, classes, layout) in [
        ((700, 64), 8, Layout::WithGaps),
        ((130, 127), 13, Layout::Double),
        ((65, 177), 3, Layout::ColumnMajor),
        ((33, 70), 67, Layout::Single),
    ] {
        let case = Case::new(Recipe {
            classes,
            layout,
            ..recipe(shape, Family::Multinomial)
        });
        case.check_losses(0..3, Sample::ALL);
        case.check_losses(1..2, Sample { every: 2 });
        case.check_curvature(&case.query(1), Sample::ALL);
        case.check_curvature(&case.query(0), Sample { every: 2 });
    }
    Case::new(recipe((200, 95), Family::Poisson)).check_losses(0..9, Sample::ALL);
}

/// Compares with the two-pass formulas.
fn check_moments(features: &Features<'_>, x: ArrayView2<'_, f64>, weights: Option<&[f64]>) {
    let got = cpu::moments(features, weights);
    let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    let rows = || (0..x.nrows()).filter(|&row| weight(row) > 0.0);
    let total: f64 = rows().map(weight).sum();
    assert!((got.weight - total).abs() <= 1e-12 * total);
    for (j, x) in x.axis_iter(Axis(1)).enumerate().filter(|_| total > 0.0) {
        let average =
            |term: &dyn Fn(f64) -> f64| rows().map(|i| weight(i) * term(x[i])).sum::<f64>() / total;
        let rough = average(&|x| x);
        let mean = rough + average(&|x| x - rough);
        let sd = average(&|x| (x - mean).powi(2)).sqrt();
        // A mean cannot be stored more finely than this, and merged blocks inherit that.
        let allowed = 1e-12 * sd + 4.0 * f64::EPSILON * mean.abs();
        assert!((got.mean[j] - mean).abs() <= allowed, "mean {j}");
        assert!((got.population_sd(j) - sd).abs() <= allowed, "spread {j}");
    }
}

#[test]
fn wide_rows_and_many_classes_match() {
    for (shape, layout) in [
        ((300, 20_001), Layout::WithGaps),
        ((700, 517), Layout::Double),
        ((90, 512), Layout::ColumnMajor),
    ] {
        let case = Case::new(Recipe {
            layout,
            ..recipe(shape, Family::Logistic)
        });
        case.check_losses(0..2, Sample::ALL);
        case.check_losses(1..2, Sample::ALL);
        case.check_losses(0..1, Sample { every: 2 });
        let wanted = case.descend(&Reference::new(case.problem()), 20);
        assert_close(
            &case.descend(&CpuBackend::new(case.problem()), 20),
            &wanted,
            1e-11,
        );
    }
    Case::new(recipe((700, 128), Family::Multinomial)).check_losses(0..5, Sample::ALL);
    for (shape, family, every) in [
        ((4500, 520), Family::Poisson, 24),
        ((2200, 75), Family::Multinomial, 12),
        ((4500, 128), Family::Logistic, 1),
    ] {
        let case = Case::new(recipe(shape, family));
        case.check_gram(Gram::Hessian, &case.query(1), Sample { every });
    }
}

#[test]
fn a_shared_matrix_takes_every_batch_of_rows() {
    let x = normal((4200, 515), 0);
    let mut case = Case::new(recipe(x.dim(), Family::Linear));
    (case.features, case.frame) = (x.clone().into(), Frame::identity(515));
    case.response = Response::new(vec![0.0; 4200]);
    let backend = CpuBackend::new(case.problem());
    let got = backend.gram(Gram::Design, &case.query(0), Sample::ALL, Precision::Double);
    let got = got.unwrap().matrix.slice_move(s![1.., 1..]);
    assert_close(&got, &x.t().dot(&x), 1e-13);
}

#[test]
fn results_have_the_same_bits_on_any_number_of_threads() {
    for (shape, layout) in [
        ((30_000, 21), Layout::WithGaps),
        ((2300, 530), Layout::WithGaps),
        ((30_000, 60), Layout::Mixed),
    ] {
        let case = Case::new(Recipe {
            layout,
            ..recipe(shape, Family::Logistic)
        });
        let (backend, query) = (CpuBackend::new(case.problem()), case.query(1));
        let everything = || {
            let gram = backend.gram(Gram::Hessian, &query, Sample::ALL, Precision::Single);
            (
                backend.losses(&[case.query(0)], Sample::ALL).unwrap(),
                gram.unwrap(),
                backend.triangular_factor(Gram::Hessian, &query).unwrap(),
                case.descend(&backend, 6000),
                cpu::moments(&normal(shape, 0).into(), None),
            )
        };
        let [one, three, eight] = [1, 3, 8].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
            pool.build().unwrap().install(everything)
        });
        assert!(one == three && one == eight);
    }
}

#[test]
fn moments_survive_far_origins_outliers_and_heavy_weights() {
    // Eleven columns, so that each kind meets both the vector loop and the scalar one.
    let mut x = normal((5000, 11), 0);
    for first in [0, 8] {
        x.column_mut(first).fill(0.1);
        x.column_mut(first + 1).mapv_inplace(|v| 1.7e12 + 1e3 * v);
        x[[0, first + 2]] = 1e14;
    }
    for first_weight in [1.0, 1e-30, 1e15] {
        let mut weights = vec![0.3; 5000];
        weights[0] = first_weight;
        let features = Features::from(&x);
        check_moments(&features, x.view(), Some(&weights));
        let moments = cpu::moments(&features, Some(&weights));
        for j in [0, 8] {
            assert_eq!((moments.mean[j], moments.squares[j]), (0.1, 0.0));
        }
    }
    (x[[4321, 3]], x[[0, 10]]) = (f64::NAN, f64::INFINITY);
    let moments = cpu::moments(&Features::from(&x), None);
    for j in 0..11 {
        let finite = moments.mean[j].is_finite() && moments.squares[j].is_finite();
        assert_eq!(finite, j != 3 && j != 10);
    }
}

#[test]
fn a_column_far_from_zero_keeps_its_digits() {
    let mut case = Case::new(recipe((500, 11), Family::Logistic));
    case.features = (normal((500, 11), 0) + 1.7e12).into();
    case.frame.center.fill(1.7e12);
    case.check_losses(0..1, Sample::ALL);
    case.check_gram(Gram::Hessian, &case.query(0), Sample::ALL);
}

#[test]
fn float32_products_take_weights_of_any_size() {
    let mut case = Case::new(recipe((200, 5), Family::Logistic));
    case.features = normal((200, 5), 0).into();
    let matrices = [1.0, 1e-60, 1e60].map(|weight| {
        case.response = Response::new(vec![1.0; 200]).with_weights(vec![weight; 200]);
        let (backend, query) = (CpuBackend::new(case.problem()), case.query(0));
        let sums = backend.gram(Gram::Hessian, &query, Sample::ALL, Precision::Single);
        sums.unwrap().matrix / weight
    });
    assert_close(&matrices[1], &matrices[0], 1e-12);
    assert_close(&matrices[2], &matrices[0], 1e-12);
}

#[test]
fn an_overflow_spoils_only_the_queries_whose_rows_it_is_in() {
    let mut case = Case::new(recipe((20, 1), Family::Poisson));
    case.features = Array2::from_shape_fn((20, 1), |(row, _)| 1e4 * f64::from(row == 7)).into();
    case.folds = (0..20).map(|row| u32::from(row == 7)).collect();
    case.response = Response::new(vec![1.0; 20]);
    let queries = [View::ALL, View::kept(1)].map(|view| Query {
        theta: array![[0.0, 1.0]],
        view,
    });
    let sums = CpuBackend::new(case.problem()).losses(&queries, Sample::ALL);
    let sums = sums.unwrap();
    assert!(!sums[0].loss.is_finite());
    assert!(sums[1].loss.is_finite() && sums[1].gradient.iter().all(|g| g.is_finite()));
}

#[test]
fn a_redundant_column_keeps_a_pivot_of_mere_rounding() {
    let rows = 1_000_000;
    let mut x = normal((rows, 9), 0);
    let sum = &x.column(0) + &x.column(2);
    x.column_mut(5).assign(&sum);
    let mut case = Case::new(recipe((1, 9), Family::Linear));
    (case.features, case.folds) = (x.into(), vec![0; rows]);
    case.response = Response::new(vec![0.0; rows]);
    for backend in case.backends() {
        let factor = backend.triangular_factor(Gram::Design, &case.query(0));
        let pivots = factor.unwrap().diag().to_owned() / (rows as f64).sqrt();
        assert!(pivots[6] < 10.0 * f64::EPSILON, "{pivots}");
        assert!(pivots[7] > 0.01, "{pivots}");
    }
}

#[test]
fn no_rows_and_no_columns_are_summed_like_any_others() {
    for (rows, columns) in [(0, 3), (20, 0), (0, 0)] {
        let mut case = Case::new(recipe((20, 3), Family::Logistic));
        case.features = Array2::<f32>::zeros((rows, columns)).into();
        case.frame = Frame::identity(columns);
        case.response = Response::new(vec![1.0; rows]);
        case.check_losses(0..2, Sample::ALL);
        case.check_gram(Gram::Hessian, &case.query(0), Sample::ALL);
        let factor =
            CpuBackend::new(case.problem()).triangular_factor(Gram::Design, &case.query(0));
        assert_eq!(factor.unwrap()[[0, 0]], (rows as f64).sqrt());
        assert_eq!(cpu::moments(&case.features, None).weight, rows as f64);
        let predictions = cpu::predict(&case.features, &case.frame, &case.query(0).theta);
        assert_eq!(predictions.dim(), (rows, 1));
    }
}
