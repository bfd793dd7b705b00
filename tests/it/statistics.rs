//! Inference, metrics and cross-validation against statsmodels and scikit-learn.

use gradfit::ndarray::Array2;
use gradfit::{
    Covariance, CrossValidation, Dataset, Device, Estimate, Family, Fit, FitOptions, Response,
    WarningKind,
};
use serde_json::Value;

use crate::fitting::{assert_close, devices, numbers, parameters, warning};

struct Peers(Value);

impl Peers {
    fn load() -> Self {
        Self(serde_json::from_str(include_str!("../data/peers/expected.json")).unwrap())
    }

    fn data(&self, device: Device) -> Dataset<'static> {
        let values = numbers(&self.0["x"]);
        Dataset::new(Array2::from_shape_vec((values.len() / 4, 4), values).unwrap()).on(device)
    }

    fn response(&self, family: Family) -> Response<'static> {
        let target = numbers(&self.0["targets"][family.to_string()]);
        Response::new(target).with_weights(numbers(&self.0["weights"]))
    }

    fn cases(&self, key: &str) -> impl Iterator<Item = (Family, &Value, Device)> {
        let cases = self.0[key].as_array().unwrap().iter();
        cases.flat_map(|case| {
            let family = case["family"].as_str().unwrap().parse().unwrap();
            devices().map(|device| (family, case, device))
        })
    }

    fn unpenalised(&self, case: (Family, &Value, Device), covariance: Covariance) -> Fit {
        let (family, case, device) = case;
        let mut response = self.response(family);
        if family != Family::Multinomial {
            response = response.with_offsets(numbers(&self.0["offsets"]));
        }
        let options = FitOptions::new(family)
            .intercept(case["intercept"] == true)
            .tol(1e-10);
        let fit = options
            .std_errors(covariance)
            .fit(self.data(device), response)
            .unwrap();
        assert!(fit.report.converged(), "{case}");
        fit
    }
}

fn estimates(fit: &Fit, part: fn(&Estimate) -> f64) -> Vec<f64> {
    let estimates = &fit.report.inference.as_ref().unwrap().estimates;
    estimates.iter().flatten().map(part).collect()
}

#[test]
fn coefficients_and_classical_errors_match_with_weights_and_offsets() {
    let peers = Peers::load();
    for case in peers.cases("fits") {
        let (family, expected) = (case.0, case.1);
        let fit = peers.unpenalised(case, Covariance::Classical);
        let free: Vec<f64> = parameters(&fit).into_iter().filter(|&p| p != 0.0).collect();
        let found = [
            ("parameters", free),
            ("std_errors", estimates(&fit, |e| e.std_error)),
            ("p_values", estimates(&fit, |e| e.p_value)),
            ("lower", estimates(&fit, |e| e.interval[0])),
        ];
        for (key, found) in found {
            assert_close(
                &found,
                &numbers(&expected[key]),
                1e-6,
                &format!("{family} {key}"),
            );
        }
    }
}

#[test]
fn robust_errors_and_metrics_match() {
    let peers = Peers::load();
    for case in peers.cases("fits") {
        let (family, expected) = (case.0, case.1);
        let fit = peers.unpenalised(case, Covariance::Robust);
        let found = estimates(&fit, |e| e.std_error);
        assert_close(
            &found,
            &numbers(&expected["robust"]),
            1e-6,
            &format!("{family} robust"),
        );
        let metrics = serde_json::to_value(fit.report.metrics).unwrap();
        for (name, value) in expected["metrics"].as_object().unwrap() {
            let (found, value) = (metrics[name].as_f64().unwrap(), value.as_f64().unwrap());
            assert_close(&[found], &[value], 1e-8, &format!("{family} {name}"));
        }
    }
}

#[test]
fn cross_validation_scores_match() {
    let peers = Peers::load();
    for (family, case, device) in peers.cases("cv") {
        let chosen = CrossValidation::new(FitOptions::new(family))
            .fold_of_each_row(serde_json::from_value(peers.0["folds"].clone()).unwrap())
            .l1_ratio(case["l1_ratio"].as_f64().unwrap())
            .penalties(numbers(&case["penalties"]))
            .metric(case["metric"].as_str().unwrap().parse().unwrap())
            .fit(peers.data(device), peers.response(family))
            .unwrap();
        let scores: Vec<f64> = chosen.path.iter().flat_map(|p| p.scores.clone()).collect();
        assert_close(
            &scores,
            &numbers(&case["scores"]),
            1e-5,
            &format!("{family} scores"),
        );
        assert!(chosen.path.iter().all(|point| point.converged));
    }
}

#[test]
fn a_standardized_lasso_matches_and_has_exact_zeros() {
    let peers = Peers::load();
    let case = &peers.0["standardized_lasso"];
    let expected = numbers(&case["coefficients"]);
    assert!(expected.contains(&0.0));
    for device in devices() {
        let options = FitOptions::new(Family::Linear).l1(case["l1"].as_f64().unwrap());
        let response = peers.response(Family::Linear);
        let fit = options
            .standardize(true)
            .fit(peers.data(device), response)
            .unwrap();
        assert_close(&parameters(&fit)[1..], &expected, 1e-6, "coefficients");
    }
}

#[test]
fn only_overdispersed_counts_get_the_warning() {
    let peers = Peers::load();
    let poisson = FitOptions::new(Family::Poisson);
    let wide = poisson.fit(peers.data(Device::cpu()), peers.response(Family::Poisson));
    assert!(warning(&wide.unwrap(), WarningKind::Overdispersion).is_some());

    let (x, y) = gradfit::Synthetic::new(500, 3)
        .family(Family::Poisson)
        .generate()
        .unwrap();
    assert_eq!(
        warning(&poisson.fit(x, y).unwrap(), WarningKind::Overdispersion),
        None
    );
}

#[test]
fn errors_shrink_with_the_root_of_a_hundred_million_rows() {
    let peers = Peers::load();
    let fit = |copies: f64| {
        let target = numbers(&peers.0["targets"]["linear"]);
        let weights = vec![copies; target.len()];
        let options = FitOptions::new(Family::Linear).std_errors(Covariance::Classical);
        let response = Response::new(target).with_weights(weights);
        options.fit(peers.data(Device::cpu()), response).unwrap()
    };
    let (few, many) = (fit(1.0), fit(666_000.0));
    let shrink = ((150.0 - 5.0) / (150.0 * 666_000.0 - 5.0f64)).sqrt();
    let expected: Vec<f64> = estimates(&few, |e| e.std_error)
        .iter()
        .map(|e| e * shrink)
        .collect();
    assert_close(
        &estimates(&many, |e| e.std_error),
        &expected,
        1e-9,
        "errors",
    );
    let reach = estimates(&many, |e| {
        (e.interval[1] - e.interval[0]) / (2.0 * e.std_error)
    });
    assert_close(&reach, &[1.959964; 5], 1e-6, "intervals");
}
