use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

use gradfit::internal::cluster::{self, Partition};
use gradfit::{Covariance, Family, FitOptions, Response};

use super::{Panel, assert_same};
use crate::fitting::{assert_close, devices};

#[test]
fn partitions_give_the_fit_of_their_rows_together_even_if_one_is_lost() {
    let extra = [
        (2.0, [9, 4]),
        (5.0, [9, 4]),
        (0.0, [9, 1]),
        (1.0, [12, 0]),
        (0.0, [13, 0]),
        (0.0, [13, 0]),
    ];
    let panel = Panel::new(Family::Poisson, (194, 2), &[9, 4]).and(&extra);
    let clusters = Vec::from_iter(panel.groups[0].iter().map(|&group| group as u64 / 2));
    let response = |rows: std::ops::Range<usize>| {
        Response::new(panel.y[rows.clone()].to_vec()).with_clusters("pair", clusters[rows].to_vec())
    };
    let options = FitOptions::new(Family::Poisson)
        .std_errors(Covariance::Cluster)
        .tol(1e-9);
    let whole = options.fit(panel.data(), response(0..200)).unwrap();
    let counts = whole.report.fixed_effects.as_ref().unwrap();
    assert_eq!(
        (counts.parameters, counts.parameters_counted),
        (2 + 1 + 9 + 4, 2 + 1 + 4)
    );

    for device in devices() {
        let ranges = [0..70, 70..70, 70..195, 195..200];
        let make = |rows: &std::ops::Range<usize>| {
            let data = panel.part(rows.clone()).on(device.clone());
            Partition::new(data, response(rows.clone()), Family::Poisson).unwrap()
        };
        let (parts, calls) = (
            RefCell::new(Vec::from_iter(ranges.iter().map(make))),
            Cell::new(0),
        );
        let exchange = |call: Vec<u8>| {
            if calls.replace(calls.get() + 1) == 9 {
                parts.borrow_mut()[2] = make(&ranges[2]);
            }
            parts
                .borrow_mut()
                .iter_mut()
                .map(|part| part.answer(&call))
                .collect()
        };
        let (names, go_on) = (vec!["1".into(), "2".into()], |_: &_| {
            ControlFlow::Continue(())
        });
        let fit = cluster::fit(&options, names, &response(0..0), &exchange, go_on).unwrap();
        assert_same(&fit, &whole, 2, 1e-7);
        assert_eq!(fit.report.fixed_effects, whole.report.fixed_effects);
        let means =
            |fit: &gradfit::Fit| Vec::from_iter(fit.model.predict(panel.part(0..196)).unwrap());
        assert_close(&means(&fit), &means(&whole), 1e-6, "means");
    }
}
