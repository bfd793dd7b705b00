use gradfit::{
    Covariance, CrossValidation, Dataset, Device, Family, FitOptions, Groups, Link, Model,
    Response, Solver, WarningKind, WeightKind,
};
use ndarray::{Array2, Axis, array, concatenate};

use super::{Panel, assert_same, scattered, slopes};
use crate::fitting::{assert_close, warning};

const FAMILIES: [Family; 3] = [Family::Linear, Family::Poisson, Family::Logistic];

#[test]
fn effects_equal_their_indicators() {
    for (family, sizes) in FAMILIES
        .into_iter()
        .zip([&[4, 11, 3][..], &[9, 4], &[3, 7]])
    {
        let panel = Panel::new(family, (300, 2), sizes);
        let weights = Vec::from_iter((0..300).map(|row| scattered(row, 7, 4) as f64));
        let offsets = Vec::from_iter((0..300).map(|row| scattered(row, 8, 10) as f64 / 20.0));
        for (kind, covariance) in [
            (WeightKind::Frequency, Covariance::Classical),
            (WeightKind::Precision, Covariance::Hc1),
        ] {
            let response = Response::new(&panel.y)
                .with_weights(&weights)
                .with_offsets(&offsets);
            let options = FitOptions::new(family).std_errors(covariance);
            let (absorbed, plain) = panel.agrees(&options, &response.with_weight_kind(kind));
            let saved = Model::from_json(&absorbed.model.to_json()).unwrap();
            let found = saved.predict_with_offsets(panel.data(), &offsets).unwrap();
            let right = plain
                .model
                .predict_with_offsets(panel.expanded(), &offsets)
                .unwrap();
            assert_close(
                found.as_slice().unwrap(),
                right.as_slice().unwrap(),
                1e-6,
                "means",
            );
            for later in &saved.effects()[1..] {
                assert!(later.is_identified() && later.values().iter().sum::<f64>().abs() < 1e-12);
            }
        }
    }
}

#[test]
fn other_links_wide_rows_and_leverages_agree_too() {
    let hc3 = |family| FitOptions::new(family).std_errors(Covariance::Hc3);
    let panel = Panel::new(Family::Logistic, (200, 2), &[5]);
    panel.agrees(
        &hc3(Family::Logistic).link(Link::Probit),
        &Response::new(&panel.y),
    );
    let panel = Panel::new(Family::Poisson, (200, 9), &[6]);
    let amounts = Vec::from_iter(panel.y.iter().map(|y| 300.0 * (y + 0.5)));
    panel.agrees(&hc3(Family::Gamma), &Response::new(amounts));
}

#[test]
fn a_long_chain_of_groups_is_solved_within_its_bound() {
    // Each worker links a firm to the next, and a column drifts along the chain.
    let mut panel = Panel::new(Family::Linear, (4 * 400, 2), &[]);
    let firms = Vec::from_iter((0..1600).map(|row| row / 4 + row % 2));
    panel.groups = vec![(0..1600).map(|row| row / 4).collect(), firms.clone()];
    let plain = panel.clone();
    for (row, &firm) in firms.iter().enumerate() {
        panel.x[[row, 0]] += (firm as f64 / 40.0).powi(2);
        panel.y[row] -= firm as f64;
    }
    let fit = FitOptions::new(Family::Linear)
        .fit(panel.data(), &panel.y)
        .unwrap();
    assert!(fit.report.converged());
    // On a chain, the effects span the indicators of the pairs, which one effect fits exactly.
    let pairs = Groups::new("pair", (0..1600).map(|row| (row / 4) * 2 + row % 2));
    let exact =
        FitOptions::new(Family::Linear).fit(Dataset::new(&plain.x).with_effect(pairs), &plain.y);
    assert_close(
        &slopes(&fit, 2),
        &slopes(&exact.unwrap(), 2),
        1e-8,
        "slopes",
    );
    assert!(
        fit.model
            .effects()
            .iter()
            .all(|effect| effect.is_identified())
    );
}

#[test]
fn columns_that_the_effects_determine_are_aliased() {
    for (family, device) in [
        (Family::Linear, Device::cpu()),
        (Family::Poisson, Device::gpu()),
    ] {
        let panel = Panel::new(family, (200, 2), &[8, 5]);
        let of_groups =
            |row: usize| (panel.groups[0][row] as f64).sqrt() - panel.groups[1][row] as f64;
        let more = Array2::from_shape_fn((200, 2), |(row, j)| {
            of_groups(row) + j as f64 * panel.x[[row, 1]]
        });
        let x = concatenate(Axis(1), &[panel.x.view(), more.view()]).unwrap();
        let options = FitOptions::new(family)
            .std_errors(Covariance::Classical)
            .tol(1e-9);
        let fit = options
            .fit(Panel { x, ..panel.clone() }.data().on(device), &panel.y)
            .unwrap();
        assert_same(&fit, &options.fit(panel.data(), &panel.y).unwrap(), 2, 1e-7);
        assert_eq!(slopes(&fit, 4)[2..], [0.0, 0.0]);
        assert!(
            warning(&fit, WarningKind::RedundantColumn)
                .unwrap()
                .contains("absorb 3,")
        );
    }
}

#[test]
fn the_gpu_gets_close_by_itself() {
    for family in FAMILIES {
        let panel = Panel::new(family, (600, 2), &[20, 5]);
        let options = FitOptions::new(family);
        let exact = options.fit(panel.data(), &panel.y).unwrap();
        let own = options
            .verify(false)
            .fit(panel.data().on(Device::gpu()), &panel.y)
            .unwrap();
        assert!(own.report.converged() && own.report.work.dispatches > 0);
        assert_ne!(slopes(&own, 2), slopes(&exact, 2));
        assert_same(&own, &exact, 2, 1e-3);
    }
}

#[test]
fn rows_whose_effects_are_unknown_have_no_prediction() {
    // Workers 0 and 1 share firms 0 and 1, and nothing links them to worker 2 and firm 2.
    let data = |x: Array2<f64>, workers: &[u8], firms: &[u8]| {
        let data = Dataset::new(x).with_effect(Groups::new("worker", workers));
        data.with_effect(Groups::new("firm", firms))
    };
    let x = array![[1.0], [2.0], [5.0], [3.0], [1.0], [4.0], [2.0]];
    let y = vec![1.0, 12.0, 105.0, 113.0, 101.0, 54.0, 52.0];
    let rows = data(x, &[0, 0, 1, 1, 1, 2, 2], &[0, 1, 0, 1, 0, 2, 2]);
    let model = FitOptions::new(Family::Linear).fit(rows, y).unwrap().model;
    assert!(!model.effects()[1].is_identified());
    let means = model
        .predict(data(Array2::zeros((4, 1)), &[1, 2, 0, 3], &[1, 2, 2, 0]))
        .unwrap();
    assert_close(
        &[means[[0, 0]], means[[1, 0]]],
        &[110.0, 50.0],
        1e-9,
        "means",
    );
    assert!(means[[2, 0]].is_nan() && means[[3, 0]].is_nan());
    assert!(
        model
            .predict(array![[1.0]])
            .unwrap_err()
            .to_string()
            .contains("group of each")
    );
}

#[test]
fn what_cannot_be_honoured_is_refused() {
    let panel = Panel::new(Family::Poisson, (60, 1), &[4, 3]);
    let plain = || FitOptions::new(Family::Poisson);
    for (options, reason) in [
        (plain().l2(0.1), "no penalty"),
        (plain().solver(Solver::Sgd), "solver of their own"),
        (plain().holdout(0.2), "holdout"),
        (plain().link(Link::Identity), "impossible"),
        (plain().std_errors(Covariance::Hc2), "leverage"),
        (plain().term_tests(true), "term tests"),
        (FitOptions::new(Family::Multinomial), "each class"),
        (FitOptions::new(Family::NegativeBinomial), "theta"),
    ] {
        let fault = options.fit(panel.data(), &panel.y).unwrap_err().to_string();
        assert!(fault.contains(reason), "{fault}");
    }
    let fault = CrossValidation::new(plain())
        .fit(panel.data(), &panel.y)
        .unwrap_err();
    assert!(fault.to_string().contains("cross-validation"));
}
