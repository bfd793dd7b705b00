//! Holdouts and cross-validation.

use gradfit::internal::data::split;
use gradfit::{
    CrossValidation, Dataset, Device, Error, Family, FitOptions, Metric, Response, Synthetic,
};

use crate::fitting::{FAMILIES, assert_close, devices, error, generate};

fn one_in_ten() -> Response<'static> {
    let target: Vec<f64> = (0..200).map(|row| f64::from(row >= 180)).collect();
    Response::new(target).with_classes(["no", "yes"])
}

#[test]
fn folds_and_holdouts_are_stratified_and_follow_the_seed() {
    let folds = split::folds(&one_in_ten(), 5, 0);
    for fold in 0..5 {
        let count = |rows: &[u32]| rows.iter().filter(|&&f| f == fold).count();
        assert_eq!((count(&folds[..180]), count(&folds[180..])), (36, 4));
    }
    assert_ne!(folds, split::folds(&one_in_ten(), 5, 1));

    let held = split::holdout(&one_in_ten(), 0.25, 0).unwrap();
    assert_eq!(
        (held.len(), held.iter().filter(|&&row| row >= 180).count()),
        (50, 5)
    );
    let numeric = Response::new((0..200).map(f64::from).collect::<Vec<_>>());
    assert_ne!(
        split::holdout(&numeric, 0.2, 0).unwrap(),
        split::holdout(&numeric, 0.2, 1).unwrap()
    );
}

#[test]
fn a_group_stays_in_one_fold() {
    let groups: Vec<u64> = (0..200).map(|row| row / 4).collect();
    let folds = split::grouped_folds(&one_in_ten(), &groups, 5, 0).unwrap();
    assert!(folds.chunks(4).all(|group| group == [group[0]; 4]));
    assert!((0..5).all(|fold| folds[..180].contains(&fold) && folds[180..].contains(&fold)));
}

#[test]
fn a_holdout_is_scored_and_not_fitted() {
    let (x, y) = generate(Synthetic::new(200, 3).family(Family::Linear));
    let options = FitOptions::new(Family::Linear);
    let fit = options.clone().holdout(0.25).fit(&x, &y).unwrap();
    let held = split::holdout(&Response::new(&y), 0.25, 0).unwrap();
    let weights = |held_out| {
        (0..200)
            .map(|row| f64::from(held.contains(&row) == held_out))
            .collect::<Vec<_>>()
    };

    let direct = options
        .fit(&x, Response::new(&y).with_weights(weights(false)))
        .unwrap();
    let scored = direct
        .model
        .score(&x, Response::new(&y).with_weights(weights(true)))
        .unwrap();
    let report = &fit.report;
    assert_eq!(
        (report.rows_used, report.rows_held_out, report.rows_dropped),
        (150, 50, 0)
    );
    assert_eq!(fit.model.coefficients(), direct.model.coefficients());
    let found = report.holdout_metrics.unwrap().rmse.unwrap();
    assert_close(&[found], &[scored.rmse.unwrap()], 1e-12, "rmse");
}

#[test]
fn a_large_path_shares_its_passes_and_equals_separate_fits() {
    let (x, y) = generate(Synthetic::new(40_000, 40).correlation(0.9));
    let folds: Vec<u32> = (0..40_000).map(|row| row % 3).collect();
    let options = FitOptions::new(Family::Logistic);
    let in_fold_one = |inside| {
        folds
            .iter()
            .map(|&fold| f64::from((fold == 1) == inside))
            .collect::<Vec<_>>()
    };
    for (device, l1_ratio) in devices().into_iter().zip([0.5, 0.0]) {
        let chosen = CrossValidation::new(options.clone())
            .fold_of_each_row(folds.clone())
            .l1_ratio(l1_ratio)
            .path_length(8)
            .fit(Dataset::new(&x).on(device), &y)
            .unwrap();
        assert!(
            chosen.fit.report.passes < 8.0 * 8.0,
            "{}",
            chosen.fit.report.passes
        );
        for point in chosen.path.iter().step_by(3) {
            let alone = options
                .clone()
                .l1(point.penalty * l1_ratio)
                .l2(point.penalty * (1.0 - l1_ratio));
            let fit = alone
                .fit(&x, Response::new(&y).with_weights(in_fold_one(false)))
                .unwrap();
            let scored = fit
                .model
                .score(&x, Response::new(&y).with_weights(in_fold_one(true)))
                .unwrap();
            assert_close(
                &[point.scores[1]],
                &[scored.log_loss.unwrap()],
                1e-6,
                "score",
            );
        }
    }
}

#[test]
fn the_default_lasso_path_starts_empty_and_refits_its_best() {
    for family in FAMILIES {
        let (x, y) = generate(Synthetic::new(300, 6).family(family));
        let options = FitOptions::new(family);
        let at = |l1| options.clone().l1(l1).fit(&x, &y).unwrap();
        let chosen = CrossValidation::new(options.clone())
            .l1_ratio(1.0)
            .folds(12)
            .fit(&x, &y)
            .unwrap();
        assert!(
            at(chosen.path[0].penalty)
                .model
                .coefficients()
                .iter()
                .all(|&w| w == 0.0)
        );
        assert!(
            at(chosen.path[1].penalty)
                .model
                .coefficients()
                .iter()
                .any(|&w| w != 0.0)
        );
        let best = &chosen.path[chosen.best];
        assert!(
            chosen
                .path
                .iter()
                .all(|point| point.converged && point.mean >= best.mean),
            "{family}"
        );
        assert_eq!(error(&chosen.fit, &at(best.penalty)), 0.0);
    }
}

#[test]
fn a_path_may_end_at_no_penalty() {
    for family in FAMILIES {
        let (x, y) = generate(Synthetic::new(300, 3).family(family));
        let settings = CrossValidation::new(FitOptions::new(family)).penalties([0.0, 1e-9, 1.0]);
        let path = settings
            .fit(Dataset::new(&x).on(Device::gpu()), &y)
            .unwrap()
            .path;
        assert_close(&path[2].scores, &path[1].scores, 1e-5, "scores");
    }
}

#[test]
fn impossible_settings_are_refused() {
    let (x, mut y) = generate(Synthetic::new(40, 2));
    let settings = CrossValidation::new(FitOptions::new(Family::Multinomial));
    for wrong in [
        settings.clone().folds(1),
        settings.clone().l1_ratio(1.5),
        settings.clone().penalties([-1.0]),
        settings.clone().metric(Metric::Auc),
    ] {
        assert!(matches!(wrong.fit(&x, &y), Err(Error::Options(_))));
    }
    y[..2].fill(2.0);
    let message = settings.fit(&x, &y).unwrap_err().to_string();
    assert!(
        message.contains("class 2 of y has only 2 of the 5 rows"),
        "{message}"
    );
}

#[test]
fn a_table_of_counts_splits_as_its_expanded_rows_do() {
    for (family, device) in FAMILIES.into_iter().zip(devices().into_iter().cycle()) {
        let (x, y) = generate(Synthetic::new(24, 2).family(family));
        let counts: Vec<usize> = (0..24).map(|row| row * 7 % 20).collect();
        let rows: Vec<usize> = (0..24).flat_map(|row| vec![row; counts[row]]).collect();
        let long_x = x.select(ndarray::Axis(0), &rows);
        let long_y: Vec<f64> = rows.iter().map(|&row| y[row]).collect();
        let counted =
            Response::new(&y).with_weights(counts.iter().map(|&n| n as f64).collect::<Vec<_>>());
        let data = Dataset::new(&x).on(device);

        let options = FitOptions::new(family).l2(0.1).holdout(0.3);
        let fits =
            [options.fit(&data, &counted), options.fit(&long_x, &long_y)].map(Result::unwrap);
        let [found, wanted] = fits
            .each_ref()
            .map(|fit| fit.report.holdout_metrics.unwrap().deviance.unwrap());
        assert_close(&[found], &[wanted], 1e-6, "holdout");
        assert_eq!(fits[0].report.rows_dropped, 2);
        let whole = options
            .whole_rows(true)
            .fit(&data, &counted)
            .unwrap()
            .report;
        assert_eq!(whole.rows_used + whole.rows_held_out, 22);

        let plain = CrossValidation::new(FitOptions::new(family))
            .folds(3)
            .penalties([0.01, 1.0]);
        let grouped = |rows: &[usize]| {
            plain
                .clone()
                .groups(rows.iter().map(|&row| row as u64 / 2).collect())
        };
        let all: Vec<usize> = (0..24).collect();
        for (short, long) in [
            (plain.clone(), plain.clone()),
            (grouped(&all), grouped(&rows)),
        ] {
            let paths =
                [short.fit(&data, &counted), long.fit(&long_x, &long_y)].map(|cv| cv.unwrap().path);
            for (found, wanted) in paths[0].iter().zip(&paths[1]) {
                assert_close(&found.scores, &wanted.scores, 1e-4, "folds");
            }
        }
    }
}

#[test]
fn any_splits_score_as_separate_fits_do() {
    let mut splits: Vec<(Vec<usize>, Vec<usize>)> = [60, 90, 120]
        .map(|end| ((0..end).collect(), (end..end + 30).collect()))
        .into();
    splits.push((
        (0..150).map(|i| i * i % 101).collect(),
        vec![149, 3, 3, 110],
    ));
    for (family, device) in FAMILIES
        .into_iter()
        .zip(devices().into_iter().rev().cycle())
    {
        let (x, y) = generate(Synthetic::new(160, 3).family(family));
        let listed = |rows: &[usize]| {
            let times = |row| rows.iter().filter(|&&other| other == row).count() as f64;
            Response::new(&y).with_weights((0..160).map(times).collect::<Vec<_>>())
        };
        let settings = CrossValidation::new(FitOptions::new(family))
            .l1_ratio(0.5)
            .penalties([0.02])
            .metric(Metric::Deviance);
        let chosen = settings
            .clone()
            .splits(splits.clone())
            .fit(Dataset::new(&x).on(device), &y)
            .unwrap();
        let alone = |(fitted, scored): &(Vec<usize>, Vec<usize>)| {
            let fit = FitOptions::new(family)
                .l1(0.01)
                .l2(0.01)
                .fit(&x, listed(fitted))
                .unwrap();
            fit.model
                .score(&x, listed(scored))
                .unwrap()
                .deviance
                .unwrap()
                / scored.len() as f64
        };
        let wanted: Vec<f64> = splits.iter().map(alone).collect();
        assert_close(&chosen.path[0].scores, &wanted, 1e-4, "scores");

        let single = settings
            .clone()
            .splits([splits[0].clone()])
            .fit(&x, &y)
            .unwrap();
        assert_close(
            &[single.path[0].mean, single.path[0].sd],
            &[wanted[0], 0.0],
            1e-6,
            "one split",
        );
        for wrong in [
            (vec![], vec![1]),
            ((0..99).collect(), vec![]),
            (vec![160], vec![1]),
        ] {
            assert!(matches!(
                settings.clone().splits([wrong]).fit(&x, &y),
                Err(Error::Data(_))
            ));
        }
    }
}
