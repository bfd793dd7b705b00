//! Losses, gradients, Hessians and predictions.

use gradfit::Family;
use gradfit::internal::backend::reference::Reference;
use gradfit::internal::backend::{Gram, Precision, Sample};
use ndarray::Array2;
use proptest::prelude::*;
use proptest::sample::select;

use super::{ROUNDING, Setup, config, recipes, setups};
use crate::cases::{Case, Recipe, assert_close, normal, recipe};

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn losses_match(
        recipe in recipes(&[1, 14, 37]),
        setup in setups(),
        first in 0..3usize,
        count in select(&[0usize, 1, 1, 1, 2, 5]),
        every in 1..4usize,
    ) {
        setup.check_losses(&Case::new(recipe), first..first + count, Sample { every });
    }

    #[test]
    fn grams_match(
        recipe in recipes(&[1, 14, 37]),
        setup in setups(),
        kind in select(&[Gram::Design, Gram::Hessian, Gram::Hessian]),
        query in 0..3usize,
        every in 1..4usize,
    ) {
        setup.check_gram(&Case::new(recipe), kind, query, Sample { every });
    }

    #[test]
    fn products_match(
        recipe in recipes(&[1, 14, 37]),
        setup in setups(),
        query in 0..3usize,
        every in 1..4usize,
    ) {
        setup.check_product(&Case::new(recipe), query, Sample { every }, Precision::Single);
    }

    #[test]
    fn predictions_match(
        recipe in recipes(&[1, 14, 37, 300]),
        setup in setups(),
        outputs in select(&[1usize, 3, 9]),
    ) {
        check_predictions(&setup, &Case::new(recipe), outputs);
    }
}

fn check_predictions(setup: &Setup, case: &Case, outputs: usize) {
    let theta = normal((outputs, case.problem().shape().1), 3);
    let got = setup.upload(case).predict(&case.frame, &theta).unwrap();
    let wanted = Reference::new(case.problem()).predict(&theta);
    let mark = |eta: Array2<f64>| eta.mapv(|value| if value.is_nan() { 9.0 } else { value });
    assert_close(&mark(got), &mark(wanted), ROUNDING);
}

/// Portable shaders over small chunks, some of them streamed.
const AWKWARD: Setup = Setup {
    portable: true,
    groups: None,
    chunk_rows: Some(23),
    resident: Some(0.5),
    other_frame: true,
    without_folds: false,
};

#[test]
fn every_way_of_sharing_a_row_matches() {
    let target_only = Setup {
        without_folds: true,
        ..Setup::default()
    };
    let case = Case::new(Recipe {
        weighted: false,
        ..recipe((150, 128), Family::Logistic)
    });
    target_only.check_losses(&case, 0..1, Sample::ALL);
    for columns in [7, 64, 130, 1024, 2500, 8192] {
        let case = Case::new(recipe((150, columns), Family::Logistic));
        Setup::default().check_losses(&case, 0..1, Sample::ALL);
    }
    AWKWARD.check_losses(
        &Case::new(recipe((150, 128), Family::Logistic)),
        1..2,
        Sample::ALL,
    );
}

#[test]
fn rows_too_wide_for_registers_match() {
    let case = Case::new(recipe((70, 20_001), Family::Logistic));
    for (setup, queries) in [(Setup::default(), 0..1), (AWKWARD, 0..3)] {
        setup.check_losses(&case, queries, Sample::ALL);
    }
    check_predictions(&Setup::default(), &case, 2);
}

#[test]
fn any_number_of_classes_and_folds_matches() {
    for (columns, classes, queries) in [(128, 10, 3), (5, 40, 1), (1100, 4, 1), (9, 300, 2)] {
        let recipe = Recipe {
            classes,
            ..recipe((200, columns), Family::Multinomial)
        };
        let setup = if classes == 40 {
            AWKWARD
        } else {
            Setup::default()
        };
        setup.check_losses(&Case::new(recipe), 0..queries, Sample::ALL);
    }
    let case = Case::new(recipe((500, 128), Family::Logistic));
    Setup::default().check_losses(&case, 0..45, Sample::ALL);
}

#[test]
fn matrix_products_of_many_outputs_match_at_every_edge_of_a_tile() {
    for (shape, classes, queries, setup) in [
        ((1, 29), 24, 1, Setup::default()),
        ((300, 130), 100, 1, Setup::default()),
        ((129, 33), 1000, 1, Setup::default()),
        ((200, 47), 9, 5, AWKWARD),
        ((150, 257), 131, 1, AWKWARD),
    ] {
        let case = Case::new(Recipe {
            classes,
            ..recipe(shape, Family::Multinomial)
        });
        setup.check_losses(&case, 0..queries, Sample::ALL);
        setup.check_product(&case, 1, Sample { every: 2 }, Precision::Single);
    }
}

#[test]
fn hessians_of_several_tiles_match() {
    for (columns, family, setup) in [
        (128, Family::Logistic, Setup::default()),
        (128, Family::Poisson, AWKWARD),
        (256, Family::Logistic, Setup::default()),
        (267, Family::Linear, AWKWARD),
    ] {
        let case = Case::new(recipe((150, columns), family));
        setup.check_gram(&case, Gram::Hessian, 1, Sample::ALL);
    }
    let case = Case::new(Recipe {
        classes: 3,
        ..recipe((90, 130), Family::Multinomial)
    });
    AWKWARD.check_gram(&case, Gram::Hessian, 0, Sample::ALL);
}

#[test]
fn long_runs_of_rows_are_split_before_a_driver_cuts_a_loop() {
    let setup = Setup {
        groups: Some(1),
        ..Setup::default()
    };
    for family in [Family::Logistic, Family::Multinomial] {
        let case = Case::new(Recipe {
            classes: 3,
            ..recipe((150_000, 14), family)
        });
        setup.check_losses(&case, 0..1, Sample::ALL);
        setup.check_gram(&case, Gram::Design, 0, Sample::ALL);
    }
}
