use gradfit::{Covariance, Family, FitOptions, Response, StopReason, WarningKind};
use ndarray::{Array2, Axis, concatenate};

use super::{Panel, assert_same};
use crate::fitting::warning;

impl Panel {
    /// With more rows, each a target and its groups.
    pub(super) fn and(&self, rows: &[(f64, [usize; 2])]) -> Self {
        let more = Array2::from_shape_fn((rows.len(), self.x.ncols()), |(row, _)| row as f64 / 7.0);
        let mut all = self.clone();
        all.x = concatenate(Axis(0), &[self.x.view(), more.view()]).unwrap();
        for (y, groups) in rows {
            all.y.push(*y);
            (all.groups.iter_mut().zip(groups)).for_each(|(own, group)| own.push(*group));
        }
        all
    }
}

fn classical(family: Family) -> FitOptions {
    FitOptions::new(family)
        .std_errors(Covariance::Classical)
        .tol(1e-9)
}

#[test]
fn removal_follows_a_chain_to_its_end() {
    let core = Panel::new(Family::Poisson, (150, 2), &[6, 4]);
    // Without the zeros of worker 20, each row of the chain is alone in its turn.
    let chain = [
        (0.0, [20, 10]),
        (0.0, [20, 0]),
        (2.0, [21, 10]),
        (1.0, [21, 11]),
        (3.0, [0, 11]),
    ];
    let (all, options) = (core.and(&chain), classical(Family::Poisson));
    let fit = options.fit(all.data(), &all.y).unwrap();
    assert_same(
        &fit,
        &options.fit(core.expanded(), &core.y).unwrap(),
        2,
        1e-7,
    );
    let counts = fit.report.fixed_effects.unwrap();
    assert_eq!((counts.rows_one_sided, counts.rows_alone), (2, 3));
    assert_eq!(
        (counts.effects[1].groups, counts.effects[1].groups_removed),
        (4, 2)
    );
    assert_eq!((fit.report.rows_used, fit.report.rows_dropped), (150, 0));
    assert!(
        fit.model
            .predict(all.part(150..155))
            .unwrap()
            .iter()
            .all(|mean| mean.is_nan())
    );
}

#[test]
fn a_repeated_row_is_not_alone() {
    let all = Panel::new(Family::Linear, (40, 1), &[3, 2]).and(&[(1.0, [3, 0])]);
    let response = Response::new(&all.y).with_weights([vec![1.0; 40], vec![2.0]].concat());
    all.agrees(&classical(Family::Linear), &response);
}

#[test]
fn rows_that_effects_separate_together_are_named_and_left_out() {
    // Worker 6 and firm 4 have counts only with each other, so their one other row can go to 0.
    let core = Panel::new(Family::Poisson, (150, 2), &[6, 4]).and(&[(2.0, [6, 4]), (5.0, [6, 4])]);
    let (all, options) = (core.and(&[(0.0, [6, 1])]), classical(Family::Poisson));
    let fit = options.fit(all.data(), &all.y).unwrap();
    assert_same(&fit, &options.fit(core.data(), &core.y).unwrap(), 2, 1e-7);
    assert!(
        warning(&fit, WarningKind::Separation)
            .unwrap()
            .contains("1 row")
    );
    assert!(fit.report.converged());
}

#[test]
fn a_column_that_separates_is_named() {
    let core = Panel::new(Family::Poisson, (150, 2), &[6, 4]);
    let mut all = core.and(&[(0.0, [1, 1]), (0.0, [2, 3])]);
    let mark = Array2::from_shape_fn((152, 1), |(row, _)| f64::from(row >= 150));
    all.x = concatenate(Axis(1), &[all.x.view(), mark.view()]).unwrap();
    for device in crate::fitting::devices() {
        let options = classical(Family::Poisson);
        let fit = options
            .fit(all.data().with_names(["a", "b", "ban"]).on(device), &all.y)
            .unwrap();
        assert_same(
            &fit,
            &options.fit(core.expanded(), &core.y).unwrap(),
            2,
            1e-7,
        );
        assert_eq!(fit.report.stop_reason, StopReason::Separation);
        assert!(
            warning(&fit, WarningKind::Separation)
                .unwrap()
                .contains("by ban,")
        );
        assert!(fit.report.inference.unwrap().estimates[[0, 3]].is_none());
    }
}

#[test]
fn no_rows_left_is_an_error() {
    let mut panel = Panel::new(Family::Linear, (9, 1), &[]);
    panel.groups = vec![(0..9).collect()];
    let fault = classical(Family::Linear)
        .fit(panel.data(), &panel.y)
        .unwrap_err();
    assert!(
        fault.to_string().contains("9 rows alone in a group"),
        "{fault}"
    );
}
