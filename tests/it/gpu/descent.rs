//! Runs of descent steps.

use gradfit::Family;
use gradfit::internal::backend::{Backend, Batches, Descent, Penalty};
use ndarray::{Array1, Array2, Axis};
use proptest::prelude::*;
use proptest::sample::select;

use super::{Setup, config, recipes, setups};
use crate::cases::{Case, Recipe, assert_close, normal, recipe};

/// How closely the iterates follow the float64 ones.
const DRIFT: f64 = 1e-5;

fn check_descent(setup: &Setup, case: &Case, size: Option<usize>, rates: &[f64]) {
    setup.compare(case, |both| check_descent_on(both, case, size, rates));
}

/// Takes steps on batches of `size` scattered rows, the last of them short, or else on all rows.
pub fn check_descent_on(
    [gpu, reference]: [&dyn Backend; 2],
    case: &Case,
    size: Option<usize>,
    rates: &[f64],
) {
    let (count, shape) = (case.features.rows(), case.problem().shape());
    let listed = size.map_or(0, |size| size * rates.len() - size / 2);
    let rows: Vec<usize> = (0..listed).map(|i| i * 7919 % count).collect();
    let penalty = Penalty {
        l1: normal(shape, 1).mapv(|v| 2.0 * v.max(0.0)),
        l2: normal(shape, 2).mapv(|v| if v > 1.5 { 1e12 } else { v.abs() }),
        free: normal(shape, 3).mapv(|v| v > -1.0),
    };
    let run = Descent {
        rates,
        batches: size.map_or(Batches::All, |size| Batches::Listed {
            rows: &rows,
            size,
            mean_weight: 0.8,
        }),
        penalty: &penalty,
    };
    let movable = penalty.free.mapv(f64::from) * penalty.l2.mapv(|l2| f64::from(l2 < 1e12));
    let [got, again, wanted] = [gpu, gpu, reference].map(|side| {
        let mut theta = case.query(0).theta * &movable;
        let objectives = side.descend(&mut theta, &run).unwrap();
        (theta, Array1::from(objectives).insert_axis(Axis(0)))
    });
    assert_close(&got.0, &wanted.0, DRIFT);
    assert_close(&got.1, &wanted.1, DRIFT);
    assert_eq!(got.0.mapv(|v| v == 0.0), wanted.0.mapv(|v| v == 0.0));
    assert!(got == again, "a rerun differs");
}

proptest! {
    #![proptest_config(config(32))]

    #[test]
    fn steps_match(
        recipe in recipes(&[14, 37]),
        setup in setups(),
        size in select(&[None, None, Some(1usize), Some(50), Some(5000)]),
    ) {
        let case = Case::new(recipe);
        prop_assume!((0..recipe.shape.0).any(|row| case.response.weight(row) > 0.0));
        check_descent(&setup, &case, size, &[0.02, 0.01, 0.03, 0.01, 0.02]);
    }
}

#[test]
fn long_runs_follow_the_float64_iterates() {
    let case = Case::new(recipe((100, 14), Family::Logistic));
    check_descent(&Setup::default(), &case, None, &[0.05; 600]);
    check_descent(&Setup::default(), &case, Some(1), &[0.001; 5000]);
}

#[test]
fn steps_match_on_wide_rows_and_many_classes() {
    let many = Recipe {
        classes: 300,
        ..recipe((60, 9), Family::Multinomial)
    };
    for recipe in [recipe((40, 20_001), Family::Logistic), many] {
        for size in [None, Some(3)] {
            check_descent(&Setup::default(), &Case::new(recipe), size, &[0.002; 3]);
        }
    }
}

fn unpenalised(shape: (usize, usize)) -> Penalty {
    Penalty {
        l1: Array2::zeros(shape),
        l2: Array2::zeros(shape),
        free: Array2::from_elem(shape, true),
    }
}

#[test]
fn steps_below_the_rounding_of_theta_still_add_up() {
    let case = Case::new(recipe((100, 14), Family::Logistic));
    let run = Descent {
        rates: &[1e-10; 20],
        batches: Batches::All,
        penalty: &unpenalised(case.problem().shape()),
    };
    Setup::default().compare(&case, |both| {
        let [got, wanted] = both.map(|side| {
            let mut theta = case.query(0).theta;
            side.descend(&mut theta, &run).unwrap();
            (theta - case.query(0).theta) * 1e10
        });
        assert_close(&got, &wanted, DRIFT);
    });
}

#[test]
fn a_diverging_run_ends_with_numbers_that_are_not_finite() {
    let case = Case::new(recipe((100, 14), Family::Linear));
    let run = Descent {
        rates: &[50.0; 300],
        batches: Batches::All,
        penalty: &unpenalised(case.problem().shape()),
    };
    Setup::default().compare(&case, |[gpu, _]| {
        let mut theta = case.query(0).theta;
        let objectives = gpu.descend(&mut theta, &run).unwrap();
        assert_eq!(objectives.len(), 300);
        assert!(objectives[1] > objectives[0]);
        assert!(objectives[30..].iter().all(|value| !value.is_finite()));
        assert!(theta.iter().all(|value| !value.is_finite()));
    });
}
