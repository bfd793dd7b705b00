//! Every family under every link, and the targets and files that go with them.

use gradfit::internal::family::Loss;
use gradfit::{
    Covariance, CrossValidation, Dataset, Device, Family, FitOptions, Link, Model, Response,
    Synthetic, WarningKind,
};
use ndarray::{Array2, array};
use serde_json::{Value, json};

use crate::command::{BACKENDS, Sandbox};
use crate::covariances::{in_parts, std_errors};
use crate::fitting::{assert_close, error, generate, parameters, warning};

fn losses() -> impl Iterator<Item = Loss> {
    let all = Family::ALL.iter().flat_map(|family| family.losses());
    all.filter(|loss| !loss.is_canonical())
}

fn problem(loss: Loss) -> (FitOptions, Array2<f64>, Vec<f64>) {
    let (family, link) = (loss.family(), loss.link());
    let (x, y) = generate(Synthetic::new(1500, 3).family(family).link(link));
    (FitOptions::new(family).link(link), x, y)
}

/// With one parameter for each group, every link fits the groups' means.
#[test]
fn a_saturated_model_gives_the_means_of_its_groups() {
    let x = Array2::from_shape_fn((8, 1), |(row, _)| (row / 4) as f64);
    for loss in losses() {
        let (y, means) = match loss.is_binary() {
            true => (vec![0., 0., 1., 0., 1., 1., 0., 1.], [0.25, 0.75]),
            false => (vec![1., 1., 1., 9., 2., 3., 20., 3.], [3.0, 7.0]),
        };
        let options = FitOptions::new(loss.family()).link(loss.link());
        let model = options.tol(1e-10).fit(&x, y).unwrap().model;
        let found = model.predict(array![[0.0], [1.0]]).unwrap();
        let what = format!("{loss} under {}", loss.link());
        assert_close(&found.column(0).to_vec(), &means, 1e-8, &what);
    }
}

#[test]
fn the_gpu_alone_comes_near_the_optimum() {
    for loss in losses() {
        let (options, x, y) = problem(loss);
        let options = match loss.family() {
            Family::NegativeBinomial => options.theta(2.0),
            _ => options,
        };
        let best = options.clone().tol(1e-10).fit(&x, &y).unwrap();
        let data = Dataset::new(&x).on(Device::gpu());
        let own = options.verify(false).tol(1e-5).fit(data, &y).unwrap();
        let what = format!("{loss} under {}: {:?}", loss.link(), own.report.warnings);
        assert!(best.report.converged(), "{what}");
        assert!(own.report.work.dispatches > 0, "{what}");
        assert!(error(&own, &best) < 1e-3, "{what}");
    }
}

#[test]
fn partitions_give_the_fit_of_the_whole() {
    for (family, link) in [
        (Family::Gamma, Link::Inverse),
        (Family::Tweedie, Link::Log),
        (Family::NegativeBinomial, Link::Log),
        (Family::Logistic, Link::Probit),
    ] {
        let (options, x, y) = problem(Loss::new(family, Some(link), None));
        let options = options.tol(1e-10).std_errors(Covariance::Hc3);
        let of_rows = |rows: std::ops::Range<usize>| match family.has_classes() {
            true => Response::new(y[rows].to_vec()).with_classes(["0", "1"]),
            false => Response::new(y[rows].to_vec()),
        };
        let whole = options.fit(&x, of_rows(0..1500)).unwrap();
        let spread = in_parts(
            (&options, family),
            &x,
            &[0, 7, 1500],
            &Device::cpu(),
            of_rows,
        );
        assert_close(&parameters(&spread), &parameters(&whole), 1e-7, "estimates");
        assert_close(&std_errors(&spread), &std_errors(&whole), 1e-7, "errors");
    }
}

/// At a lasso's optimum, no move of one coefficient lowers the objective.
#[test]
fn penalties_and_cross_validation_take_every_pair() {
    for loss in losses().filter(|loss| loss.is_convex() && !loss.has_walls()) {
        let (options, x, y) = problem(loss);
        let search = CrossValidation::new(options.tol(1e-9)).l1_ratio(0.5);
        let chosen = search.folds(3).path_length(4).fit(&x, &y).unwrap();
        let (model, report) = (&chosen.fit.model, &chosen.fit.report);
        assert!(chosen.path.iter().all(|point| point.converged), "{loss}");
        let objective = |slopes: &ndarray::Array1<f64>| {
            let eta = x.dot(slopes) + model.intercepts()[0];
            let losses =
                (eta.iter().zip(&y)).map(|(&eta, &y)| model.loss().loss(&[eta], y, &mut [0.0]));
            losses.sum::<f64>() / 1500.0
                + report.l2 / 2.0 * slopes.dot(slopes)
                + report.l1 * slopes.abs().sum()
        };
        let best = model.coefficients().row(0).to_owned();
        for (column, step) in (0..3).flat_map(|column| [(column, -1e-5), (column, 1e-5)]) {
            let mut moved = best.clone();
            moved[column] += step;
            assert!(objective(&moved) > objective(&best), "{loss}");
        }
    }
}

#[test]
fn an_optimum_on_the_boundary_is_reached_and_named() {
    let x = array![[0.0], [0.0], [0.0], [0.0], [1.0], [1.0]];
    let options = FitOptions::new(Family::Logistic).link(Link::Log);
    let fit = options.fit(&x, vec![0., 1., 0., 0., 1., 1.]).unwrap();
    assert!(warning(&fit, WarningKind::Boundary).is_some());
    assert_close(&parameters(&fit), &[-(4f64.ln()), 4f64.ln()], 1e-5, "risks");
}

/// In a table of two by two, Firth's penalty adds a half to each cell.
#[test]
fn firths_fit_is_finite_under_separation() {
    let folder = Sandbox::new();
    folder.write("d", "x,y,n\n0,0,5\n0,1,3\n1,1,4\n");
    for backend in BACKENDS {
        let line =
            format!("fit d --target y --weights n --firth --std-errors --json --backend {backend}");
        let report = folder.run(&line).exits(0).json();
        let slope = report["coefficients"]["x"].as_f64().unwrap();
        assert!((slope - (4.5_f64 / 0.5 / (3.5 / 5.5)).ln()).abs() < 1e-5);
        let [low, high] =
            [0, 1].map(|end| report["firth"]["profiles"]["x"]["interval"][end].as_f64());
        assert!(high.unwrap() - slope > slope - low.unwrap());
    }
}

#[test]
fn trials_shares_and_outcomes_are_the_rows_that_they_stand_for() {
    let folder = Sandbox::new();
    let grouped =
        "x,dead,alive,n,share\n0,1,3,4,0.25\n1,2,3,5,0.4\n2,0,0,0,0\n3,7,1,8,0.875\n4,1,,,1\n";
    folder.write("grouped", grouped);
    folder.write(
        "single",
        "x,y,w\n0,1,1\n0,0,3\n1,1,2\n1,0,3\n3,1,7\n3,0,1\n",
    );
    let numbers = |report: &Value| {
        [
            &report["intercept"],
            &report["coefficients"]["x"],
            &report["std_errors"]["x"],
        ]
        .map(|own| own.as_f64().unwrap())
    };
    let flags = "--std-errors --tol 1e-10 --json -o m";
    let wanted = numbers(
        &folder
            .run(&format!("fit single --target y --weights w {flags}"))
            .json(),
    );
    for (fit, score) in [
        ("--target dead --features x --trials n", "--trials n"),
        (
            "--formula share~x --family binomial --weights n",
            "--weights n",
        ),
        ("--formula cbind(dead,alive)~x --family binomial", ""),
    ] {
        let report = folder
            .run(&format!("fit grouped {fit} {flags}"))
            .exits(0)
            .json();
        assert_close(&numbers(&report), &wanted, 1e-8, fit);
        assert_eq!(report["rows_used"], 3, "{fit}");
        let scored = folder
            .run(&format!("score m grouped {score} --json"))
            .exits(0)
            .json();
        let [found, own] = [scored, report].map(|all| all["metrics"]["deviance"].as_f64().unwrap());
        assert_close(&[found], &[own], 1e-8, fit);
    }
}

#[test]
fn what_a_family_cannot_take_is_refused() {
    let folder = Sandbox::new();
    folder.write("d", "x,n,y\n1,3,0\n2,4,2\n3,2,5\n4,6,1\n");
    for (flags, status, reason) in [
        ("--family gamma", 1, "line 2"),
        ("--family gamma --link probit", 2, "no probit link"),
        ("--family poisson --power 1.5", 2, "--family tweedie"),
        ("--family tweedie --power 0.5", 2, "not 0.5"),
        (
            "--family poisson --link sqrt --exposure n",
            2,
            "log or cloglog",
        ),
        ("--family poisson --trials n", 2, "logistic fits only"),
        ("--trials n", 1, "of 2 trials"),
        ("--family logistic", 1, "--trials if it counts successes"),
    ] {
        let outcome = folder.run(&format!("fit d --target y {flags}"));
        outcome.exits(status).says(reason);
    }
}

/// A reader of version 1 would take a probit for a logit.
#[test]
fn a_model_file_requires_its_link_and_its_parameter() {
    for (text, requires, mean) in [
        (
            include_str!("../fixtures/model-v2-probit.json"),
            json!(["link"]),
            0.841_344_746_068_543,
        ),
        (
            include_str!("../fixtures/model-v2-tweedie.json"),
            json!(["link", "power"]),
            1f64.exp(),
        ),
        (
            include_str!("../fixtures/model-v2-negative-binomial.json"),
            json!(["link", "theta"]),
            1.0,
        ),
    ] {
        let model = Model::from_json(text).unwrap();
        assert_eq!(model.to_json(), text);
        assert_eq!(text.parse::<Value>().unwrap()["requires"], requires);
        assert_close(
            &[model.predict(array![[2.0]]).unwrap()[[0, 0]]],
            &[mean],
            1e-12,
            text,
        );
    }
}
