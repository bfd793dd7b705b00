//! Partitions give the metrics, standard errors and cross-validation of their rows together.

use std::cell::RefCell;
use std::ops::ControlFlow;

use gradfit::internal::cluster::{self, Partition};
use gradfit::{
    Covariance, CrossValidation, Dataset, Device, Family, FitOptions, Metric, Metrics, Response,
    Result, Synthetic, WarningKind,
};
use ndarray::{Array2, s};

use crate::fitting::{FAMILIES, assert_close, devices, generate, parameters, warning};

pub fn response(family: Family, y: &[f64]) -> Response<'static> {
    let response = Response::new(y.to_vec());
    match family.loss().outputs(3) {
        _ if !family.has_classes() => response,
        1 => response.with_classes(["0", "1"]),
        _ => response.with_classes(["0", "1", "2"]),
    }
}

/// Partitions of the rows between these ends.
pub fn exchange(
    family: Family,
    (x, y): &(Array2<f64>, Vec<f64>),
    ends: &[usize],
    device: &Device,
) -> impl Fn(Vec<u8>) -> Result<Vec<Vec<u8>>> + use<> {
    let partition = |ends: &[usize]| {
        let data = Dataset::new(x.slice(s![ends[0]..ends[1], ..]).to_owned()).on(device.clone());
        Partition::new(data, response(family, &y[ends[0]..ends[1]]), family).unwrap()
    };
    let parts: RefCell<Vec<_>> = RefCell::new(ends.windows(2).map(partition).collect());
    move |call| {
        parts
            .borrow_mut()
            .iter_mut()
            .map(|part| part.answer(&call))
            .collect()
    }
}

fn names() -> Vec<String> {
    ["a", "b", "c"].map(String::from).into()
}

fn values(metrics: Option<Metrics>) -> Vec<f64> {
    let all = serde_json::to_value(metrics.unwrap()).unwrap();
    let all = all.as_object().unwrap().values();
    all.map(|value| value.as_f64().unwrap_or(0.0)).collect()
}

#[test]
fn metrics_and_standard_errors_merge() {
    for family in FAMILIES {
        let rows = generate(Synthetic::new(400, 3).family(family));
        let options = FitOptions::new(family).std_errors(Covariance::Robust);
        let whole = options.fit(&rows.0, &rows.1).unwrap().report;
        let exchange = exchange(family, &rows, &[0, 0, 1, 150, 400], &Device::cpu());
        let parts = cluster::fit(&options, names(), &response(family, &[]), &exchange, |_| {
            ControlFlow::Continue(())
        });
        let parts = parts.unwrap().report;
        assert_close(
            &values(parts.metrics),
            &values(whole.metrics),
            1e-9,
            "metrics",
        );
        let [found, wanted] = [parts, whole].map(|report| {
            let estimates = report.inference.unwrap().estimates.into_iter().flatten();
            estimates.map(|known| known.std_error).collect::<Vec<_>>()
        });
        assert_close(&found, &wanted, 1e-8, "standard errors");
    }
}

/// With a fold for each row, it makes no difference how the partitions deal theirs.
#[test]
fn leaving_one_out_is_the_same_on_a_partition() {
    let (family, rows) = (Family::Poisson, 12);
    let data = generate(Synthetic::new(rows, 3).family(family));
    let settings = CrossValidation::new(FitOptions::new(family))
        .folds(rows)
        .penalties([1.0, 0.1]);
    let exchange = exchange(family, &data, &[0, 0, rows], &Device::cpu());
    let found = cluster::cross_validate(
        &settings,
        names(),
        &response(family, &[]),
        &exchange,
        |_| ControlFlow::Continue(()),
    );
    let paths = [found, settings.fit(&data.0, &data.1)].map(|chosen| chosen.unwrap().path);
    let [found, wanted] = paths.map(|path| {
        path.iter()
            .flat_map(|at| [at.mean, at.sd])
            .collect::<Vec<_>>()
    });
    assert_close(&found, &wanted, 1e-8, "scores");
}

/// Copies of one partition deal alike, so their folds are those of one copy.
#[test]
fn the_scores_of_folds_merge() {
    for (family, metric) in
        FAMILIES
            .into_iter()
            .zip([Metric::R2, Metric::Auc, Metric::Deviance, Metric::LogLoss])
    {
        let (x, y) = generate(Synthetic::new(200, 3).family(family));
        let settings = CrossValidation::new(FitOptions::new(family))
            .metric(metric)
            .penalties([0.01]);
        let scores = |mut chosen: gradfit::CvFit| {
            chosen.path[0].scores.sort_by(f64::total_cmp);
            chosen.path.remove(0).scores
        };
        let wanted = scores(settings.fit(&x, &y).unwrap());
        let twice = (ndarray::concatenate![ndarray::Axis(0), x, x], y.repeat(2));
        for device in devices() {
            let exchange = exchange(family, &twice, &[0, 200, 200, 400], &device);
            let found = cluster::cross_validate(
                &settings,
                names(),
                &response(family, &[]),
                &exchange,
                |_| ControlFlow::Continue(()),
            );
            assert_close(&scores(found.unwrap()), &wanted, 1e-5, "scores");
        }
    }
}

#[test]
fn a_far_cell_in_one_partition_is_known_to_the_driver() {
    let family = Family::Logistic;
    let (mut rows, options) = (
        generate(Synthetic::new(900, 3)),
        FitOptions::new(family).l1(1e-3),
    );
    for value in [9999999999.0, -9999999999.0] {
        rows.0[[500, 1]] = value;
        let whole = options
            .fit(Dataset::new(&rows.0).with_names(names()), &rows.1)
            .unwrap();
        let exchange = exchange(family, &rows, &[0, 0, 300, 600, 900], &Device::cpu());
        let parts = cluster::fit(&options, names(), &response(family, &[]), &exchange, |_| {
            ControlFlow::Continue(())
        })
        .unwrap();
        assert_close(&parameters(&parts), &parameters(&whole), 1e-5, "parameters");
        assert!(
            warning(&parts, WarningKind::ExtremeValue)
                .unwrap()
                .contains("in row 501,")
        );
    }
}
