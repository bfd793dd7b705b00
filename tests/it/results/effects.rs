//! Marginal effects, and the intervals of predictions.

use gradfit::{Covariance, Family, FitOptions, Model, Synthetic};
use ndarray::{Array2, array};
use serde_json::Value;

use super::{assert_near, folder, run};
use crate::command::{BACKENDS, Sandbox};
use crate::fitting::generate;

fn effects(folder: &Sandbox, fit: &str) -> Value {
    run(folder, &format!("fit {fit} --marginal-effects --json"))
        .exits(0)
        .json()
}

#[test]
fn marginal_effects_go_through_every_term() {
    let wanted = [
        ("low - high", -0.156022011, 0.0577069065),
        ("placebo - high", -0.235962781, 0.0549871937),
        ("male - female", -0.0487676119, 0.0430993647),
        ("dY/dX", -0.00277363937, 0.00183614562),
        ("dY/dX", -0.0460989178, 0.0138361493),
    ];
    for backend in BACKENDS {
        let formula = "'responded ~ arm*sex + age + I(age^2) + log(crp)'";
        let report = effects(
            &folder(),
            &format!("trial.csv --formula {formula} --backend {backend}"),
        );
        assert_eq!(
            report["marginal_effects"].as_array().unwrap().len(),
            wanted.len()
        );
        for (index, (contrast, estimate, std_error)) in wanted.into_iter().enumerate() {
            let effect = &report["marginal_effects"][index];
            assert_eq!(effect["contrast"], contrast);
            assert_near(&effect["estimate"], estimate, 1e-5);
            assert_near(&effect["std_error"], std_error, 1e-5);
        }
    }
}

#[test]
fn a_plain_column_has_the_effect_that_its_measured_slope_has() {
    let folder = folder();
    let [plain, measured] = ["age", "I(age)"].map(|age| {
        let formula = format!("'claims ~ {age} + body + offset(log(exposure))'");
        effects(
            &folder,
            &format!("motor.csv --formula {formula} --family poisson"),
        )["marginal_effects"]
            .take()
    });
    for key in ["estimate", "std_error"] {
        assert_near(&plain[0][key], measured[0][key].as_f64().unwrap(), 1e-7);
    }
}

#[test]
fn a_logarithm_has_its_slope_over_six_decades_and_rows_count_by_their_kind_of_weight() {
    let rows = Vec::from_iter((0..25).map(|row| {
        (
            10f64.powf(f64::from(row) / 4.0 - 3.0),
            f64::from(1 + row % 3),
        )
    }));
    let line = |&(x, w): &(f64, f64)| format!("{x},{w},{}\n", x.ln() + w / 10.0);
    let folder = Sandbox::new();
    folder.write(
        "d.csv",
        "x,w,y\n".to_owned() + &String::from_iter(rows.iter().map(line)),
    );
    for (kind, power) in [("frequency", 1), ("sampling", 1), ("precision", 0)] {
        let report = effects(
            &folder,
            &format!("d.csv --formula 'y ~ log(x)' --weights w --weight-kind {kind}"),
        );
        let total = |of: fn(f64) -> f64| {
            rows.iter()
                .map(|&(x, w)| w.powi(power) * of(x))
                .sum::<f64>()
        };
        let wanted =
            report["coefficients"]["log(x)"].as_f64().unwrap() * total(f64::recip) / total(|_| 1.0);
        assert_near(&report["marginal_effects"][0]["estimate"], wanted, 1e-6);
    }
}

#[test]
fn a_column_with_no_slope_is_named_and_one_of_zeros_and_ones_is_a_contrast() {
    let report = effects(
        &folder(),
        "trial.csv --formula 'change ~ cut(age, c(0, 50, 100)) + nausea'",
    );
    assert_eq!(report["marginal_effects"].as_array().unwrap().len(), 1);
    assert_eq!(report["marginal_effects"][0]["contrast"], "1 - 0");
    assert_near(
        &report["marginal_effects"][0]["std_error"],
        report["std_errors"]["nausea"].as_f64().unwrap(),
        1e-9,
    );
    assert!(
        report["warnings"]
            .to_string()
            .contains("no marginal effect of \\\"age\\\"")
    );
}

#[test]
fn a_saved_model_gives_the_limits_of_its_predictions() {
    let folder = folder();
    folder.write(
        "new.csv",
        "arm,sex,age,crp\nlow,male,50,2\nother,male,50,2\n",
    );
    let fit = "fit trial.csv --formula 'responded ~ arm*sex + age + log(crp)' -o m.json";
    run(&folder, fit).exits(0);
    run(&folder, "predict m.json new.csv --interval")
        .exits(2)
        .says("fit it with --std-errors");
    run(&folder, &format!("{fit} --std-errors")).exits(0);
    let columns = &run(&folder, "predict m.json new.csv --interval --json").json()["columns"];
    for (name, side) in [("low", -1.0), ("high", 1.0)] {
        let log_odds: f64 = -0.0512881472327 + side * 1.959963985 * 0.211492921428;
        assert_near(&columns[name][0], 1.0 / (1.0 + (-log_odds).exp()), 1e-6);
        assert!(columns[name][1].is_null());
    }
}

#[test]
fn limits_keep_their_digits_far_from_zero_and_the_file_stays_of_version_1() {
    let limits = |shift: f64| {
        let x = array![[1.0], [2.0], [4.0], [5.0]] + shift;
        let options = FitOptions::new(Family::Linear).std_errors(Covariance::Classical);
        let model = options.fit(&x, vec![3.0, 4.0, 9.0, 9.0]).unwrap().model;
        assert!(model.to_json().contains("\"version\": 1,"));
        assert_eq!(Model::from_json(&model.to_json()).unwrap(), model);
        model.predict_intervals(&x, None).unwrap()
    };
    let gap = (limits(0.0) - limits(1e9)).abs();
    assert!(gap.iter().all(|&gap| gap < 1e-5), "{gap}");
}

#[test]
fn a_limit_stops_where_the_link_would_jump() {
    let (x, y) = (array![[1.0], [2.0], [3.0], [4.0]], vec![1.0, 5.0, 2.0, 9.0]);
    let options = FitOptions::new(Family::Gamma).link(gradfit::Link::Inverse);
    let model = options
        .std_errors(Covariance::Classical)
        .fit(&x, y)
        .unwrap()
        .model;
    let (mean, limits) = (
        model.predict(&x).unwrap()[[3, 0]],
        model.predict_intervals(&x, None).unwrap(),
    );
    assert!(
        0.0 < limits[[3, 0]] && limits[[3, 0]] < mean && limits[[3, 1]] == f64::INFINITY,
        "{limits}"
    );
}

#[test]
fn a_large_covariance_is_not_saved() {
    let (x, y) = generate(Synthetic::new(30, 2));
    let options = FitOptions::new(Family::Linear).std_errors(Covariance::Classical);
    let mut wide = Array2::zeros((30, 500));
    wide.slice_mut(ndarray::s![.., ..2]).assign(&x);
    let model = options.fit(&wide, y).unwrap().model;
    assert!(model.predict_intervals(&wide, None).is_ok());
    let saved = Model::from_json(&model.to_json()).unwrap();
    let refusal = saved
        .predict_intervals(&wide, None)
        .unwrap_err()
        .to_string();
    assert!(
        refusal.contains("at most 500 parameters, and this model has 501"),
        "{refusal}"
    );
}

#[test]
fn statistics_that_do_not_suit_the_model_are_refused() {
    let folder = folder();
    folder
        .run("fit trial.csv --target change --features age,bmi --std-errors -o m.json")
        .exits(0);
    for list in [
        "/statistics/estimates",
        "/statistics/marks",
        "/statistics/root",
        "/statistics/root/1",
    ] {
        let mut file: Value = serde_json::from_str(&folder.read("m.json")).unwrap();
        file.pointer_mut(list)
            .unwrap()
            .as_array_mut()
            .unwrap()
            .pop();
        let refusal = Model::from_json(&file.to_string()).unwrap_err().to_string();
        assert!(refusal.contains("statistics do not suit"), "{refusal}");
    }
}
