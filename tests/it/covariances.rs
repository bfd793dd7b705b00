//! Covariances, against their definitions and against refits.

use std::cell::RefCell;
use std::ops::ControlFlow;

use gradfit::internal::cluster::{self, Partition};
use gradfit::{
    Covariance, Dataset, Device, Family, Fit, FitOptions, Inference, Mark, Response, Synthetic,
    WarningKind, WeightKind,
};
use ndarray::{Array2, Axis, array, s};

use crate::cluster::response;
use crate::command::{BACKENDS, Sandbox};
use crate::fitting::{FAMILIES, assert_close, generate, parameters, warning};

pub fn inference(fit: &Fit) -> &Inference {
    fit.report.inference.as_ref().unwrap()
}

pub fn std_errors(fit: &Fit) -> Vec<f64> {
    let estimates = inference(fit).estimates.iter().flatten();
    estimates.map(|known| known.std_error).collect()
}

pub fn marks(fit: &Fit) -> Vec<Vec<Mark>> {
    let verdicts = fit.report.verdicts.iter().flatten().flatten();
    verdicts.map(|verdict| verdict.marks.clone()).collect()
}

pub fn exactly(family: Family, covariance: Covariance) -> FitOptions {
    FitOptions::new(family).tol(1e-11).std_errors(covariance)
}

pub fn cycle(rows: usize, period: usize) -> Vec<u64> {
    (0..rows).map(|row| (row % period) as u64).collect()
}

/// A fit of partitions that end at these rows. `of_rows` gives the response of a range.
pub fn in_parts(
    (options, family): (&FitOptions, Family),
    x: &Array2<f64>,
    ends: &[usize],
    device: &Device,
    of_rows: impl Fn(std::ops::Range<usize>) -> Response<'static>,
) -> Fit {
    let partition = |(number, ends): (usize, &[usize])| {
        let data = Dataset::new(x.slice(s![ends[0]..ends[1], ..]).to_owned()).on(device.clone());
        let partition = Partition::new(data, of_rows(ends[0]..ends[1]), family);
        partition.unwrap().numbered(number)
    };
    let parts = RefCell::new(Vec::from_iter(ends.windows(2).enumerate().map(partition)));
    let exchange = |call: Vec<u8>| {
        let mut parts = parts.borrow_mut();
        parts.iter_mut().map(|part| part.answer(&call)).collect()
    };
    let names = (0..x.ncols()).map(|j| j.to_string()).collect();
    cluster::fit(options, names, &of_rows(0..0), &exchange, |_| {
        ControlFlow::Continue(())
    })
    .unwrap()
}

#[test]
fn a_frequency_weight_is_the_row_repeated_under_every_covariance() {
    use Covariance::*;
    for family in FAMILIES {
        let (x, y) = generate(Synthetic::new(150, 3).family(family));
        let counts = Vec::from_iter((0..150).map(|row| (row * 7 % 4) as f64));
        let rows = Vec::from_iter((0..150).flat_map(|row| vec![row; counts[row] as usize]));
        for covariance in [Classical, Hc0, Hc1, Hc2, Hc3, Cluster] {
            let fit = |rows: &[usize], weights: Option<&[f64]>| {
                let mut response = Response::new(Vec::from_iter(rows.iter().map(|&row| y[row])));
                if covariance == Cluster {
                    let ids = Vec::from_iter(rows.iter().map(|&row| row as u64 % 23));
                    response = response.with_clusters("g", ids);
                }
                if let Some(weights) = weights {
                    response = response.with_weights(weights.to_vec());
                }
                exactly(family, covariance).fit(x.select(Axis(0), rows), response)
            };
            let weighted = fit(&Vec::from_iter(0..150), Some(&counts));
            if family == Family::Multinomial && matches!(covariance, Hc2 | Hc3) {
                assert!(weighted.unwrap_err().to_string().contains("leverage"));
                continue;
            }
            let (found, wanted) = (weighted.unwrap(), fit(&rows, None).unwrap());
            let what = format!("{family} {covariance}");
            assert_close(&std_errors(&found), &std_errors(&wanted), 1e-8, &what);
        }
    }
}

#[test]
fn hc3_sums_the_squared_changes_from_leaving_each_row_out() {
    let (x, y) = generate(Synthetic::new(30, 2).family(Family::Linear));
    let weights = Vec::from_iter((0..30).map(|row| 0.3 + (row % 5) as f64));
    let fit = |weights: Vec<f64>| {
        let response = Response::new(&y).with_weights(weights);
        let response = response.with_weight_kind(WeightKind::Precision);
        exactly(Family::Linear, Covariance::Hc3)
            .fit(&x, response)
            .unwrap()
    };
    let (whole, mut sums) = (fit(weights.clone()), Array2::zeros((3, 3)));
    for row in 0..30 {
        let mut without = weights.clone();
        without[row] = 0.0;
        let (all, rest) = (parameters(&whole), parameters(&fit(without)));
        sums += &Array2::from_shape_fn((3, 3), |(i, j)| (rest[i] - all[i]) * (rest[j] - all[j]));
    }
    let matrix = inference(&whole).matrix();
    assert_close(
        matrix.as_slice().unwrap(),
        sums.as_slice().unwrap(),
        1e-8,
        "matrix",
    );
}

#[test]
fn sampling_weights_of_any_size_give_the_same_sandwich() {
    let (x, y) = generate(Synthetic::new(200, 2).family(Family::Logistic));
    let fit = |unit: f64, kind: WeightKind| {
        let weights = Vec::from_iter((0..200).map(|row| unit * (1.5 + (row % 7) as f64)));
        let response = Response::new(&y)
            .with_weights(weights)
            .with_weight_kind(kind);
        exactly(Family::Logistic, Covariance::Classical)
            .fit(&x, response)
            .unwrap()
    };
    let plain = fit(1.0, WeightKind::Sampling);
    assert_eq!(inference(&plain).covariance, Covariance::Hc1);
    assert!(plain.report.warnings.is_empty());
    for unit in [1e-170, 1e170] {
        let scaled = fit(unit, WeightKind::Sampling);
        assert_close(&std_errors(&scaled), &std_errors(&plain), 1e-9, "errors");
    }
    let counted = fit(1.0, WeightKind::Frequency);
    let message = warning(&counted, WarningKind::FractionalWeights).unwrap();
    assert!(message.contains("one of them is 1.5"), "{message}");
}

#[test]
fn clusters_may_span_tasks_and_partitions() {
    let rows = 12_000;
    for family in [Family::Poisson, Family::Multinomial] {
        let (x, y) = generate(Synthetic::new(rows, 2).family(family));
        let runs = Vec::from_iter((0..rows).map(|row| (row as f64).sqrt() as u64));
        let of_rows = |range: std::ops::Range<usize>| {
            (response(family, &y[range.clone()]))
                .with_clusters("run", runs[range.clone()].to_vec())
                .with_clusters("turn", cycle(rows, 61)[range].to_vec())
        };
        let options = exactly(family, Covariance::Cluster);
        let whole = options.fit(&x, of_rows(0..rows)).unwrap();
        let ends = [0, 0, 1, 5000, rows];
        let parts = in_parts((&options, family), &x, &ends, &Device::cpu(), of_rows);
        assert_eq!(
            inference(&parts).clusters,
            [("run".into(), 110), ("turn".into(), 61)]
        );
        assert_close(&std_errors(&parts), &std_errors(&whole), 1e-8, "errors");

        // With a cluster for each row, the factor for small samples is HC1's.
        let apart = response(family, &y).with_clusters("row", cycle(rows, rows));
        let hc1 = exactly(family, Covariance::Hc1).fit(&x, &y).unwrap();
        assert_close(
            &std_errors(&options.fit(&x, apart).unwrap()),
            &std_errors(&hc1),
            1e-8,
            "HC1",
        );
    }
}

#[test]
fn a_two_way_matrix_with_a_negative_variance_is_repaired() {
    // The residuals cancel in each row and each column of a chessboard.
    let (a, b) = (cycle(144, 12), Vec::from_iter((0..144).map(|row| row / 12)));
    let x = Array2::from_shape_fn((144, 1), |(row, _)| (a[row] % 2) as f64);
    let y = Vec::from_iter((0..144).map(|row| ((a[row] + b[row]) % 2) as f64));
    let response = Response::new(y)
        .with_clusters("a", &a)
        .with_clusters("b", &b);
    let fit = exactly(Family::Linear, Covariance::Cluster)
        .fit(&x, response)
        .unwrap();
    assert!(inference(&fit).repaired && warning(&fit, WarningKind::RepairedCovariance).is_some());
    assert!(std_errors(&fit).iter().all(|error| error.is_finite()));
}

#[test]
fn a_combination_keeps_its_digits_beside_a_column_far_from_zero() {
    let (x, y) = generate(Synthetic::new(100, 1).family(Family::Linear));
    let x = (x * 1024.0).round();
    for covariance in [Covariance::Classical, Covariance::Hc3] {
        let at = |shift: f64| {
            let fit = exactly(Family::Linear, covariance)
                .fit(&x + shift, &y)
                .unwrap();
            inference(&fit)
                .std_error_of(array![1.0, shift + 500.0].view())
                .unwrap()
        };
        assert_close(&[at(1e12)], &[at(0.0)], 1e-6, "the error of a prediction");
    }
}

#[test]
fn nearly_collinear_columns_keep_their_sandwich() {
    let (x, y) = generate(Synthetic::new(300, 2).family(Family::Logistic));
    let x = (x * 1024.0).round();
    let tiny = 2f64.powi(-23);
    let mixed = x.dot(&array![[1.0, 1.0], [0.0, tiny]]);
    for covariance in [Covariance::Hc1, Covariance::Hc3] {
        let error = |x: &Array2<f64>| {
            let options = FitOptions::new(Family::Logistic).std_errors(covariance);
            std_errors(&options.fit(x, &y).unwrap())[2]
        };
        assert_close(
            &[error(&mixed) * tiny],
            &[error(&x)],
            1e-5,
            "the last error",
        );
    }
}

#[test]
fn the_command_clusters_by_a_column_and_refuses_what_contradicts_it() {
    let folder = Sandbox::new();
    let row = |i: usize| format!("{},f{},{},{}\n", i % 7, i % 12, i % 5, i * i % 11);
    let rows = String::from_iter((0..120).map(row));
    folder.write("data.csv", format!("x,firm,site,y\n{rows}1,,1,1\n"));
    for backend in BACKENDS {
        let line = format!("fit data.csv --cluster firm,site --backend {backend} --json");
        let outcome = folder.run(&line).exits(0).says("very few clusters");
        let report = outcome.json();
        assert_eq!(report["rows_used"], 120);
        assert_eq!(report["degrees_of_freedom"], 4.0);
        assert_eq!(report["coefficients"].as_object().unwrap().len(), 1);
        assert_eq!(report["inference"]["clusters"][0]["count"], 12);
        assert_eq!(report["verdicts"]["x"]["marks"][0], "few_clusters");
    }
    for (flags, advice) in [
        ("--covariance cluster", "need --cluster"),
        ("--cluster firm --covariance hc3", "no account of clusters"),
        ("--cluster firm,site --bootstrap 100", "one column"),
        ("--covariance hc3 --bootstrap 100", "choose one"),
        ("--bootstrap 0", "from 2 to"),
        ("--bootstrap 100 --l2 1", "penalised"),
    ] {
        folder
            .run(&format!("fit data.csv {flags}"))
            .exits(2)
            .says(advice);
    }
}
