//! `gradfit cv`, from the outside.

use crate::command::{BACKENDS, Sandbox};

#[test]
fn the_saved_model_is_the_fit_at_the_best_penalty() {
    let sandbox = Sandbox::new();
    sandbox.copy("data/anes96.csv");
    for backend in BACKENDS {
        let path = "--penalties 0.01,100,1 --folds 3";
        let arguments = format!("cv anes96.csv {path} --json -o model.json --backend {backend}");
        let cv = sandbox.run(&arguments).exits(0).json();
        assert_eq!(cv["path"][0]["penalty"], 100.0);
        assert_eq!(cv["path"][0]["scores"].as_array().unwrap().len(), 3);
        assert_eq!(cv["best_penalty"], 0.01);
        assert_eq!(cv["fit"]["backend"], backend);

        let direct = sandbox
            .run("fit anes96.csv --l2 0.01 --json")
            .exits(0)
            .json();
        let saved = gradfit::Model::load(sandbox.path("model.json")).unwrap();
        let expected = direct["intercept"].as_f64().unwrap();
        assert!((saved.intercepts()[0] - expected).abs() < 1e-4);
    }
}

#[test]
fn the_report_and_the_plots_mark_the_best() {
    let sandbox = Sandbox::new();
    sandbox.copy("data/anes96.csv");
    let plots = "--plot score.svg --plot-path path.svg";
    (sandbox
        .run(&format!(
            "cv anes96.csv --l1-ratio 1 --metric auc --group age {plots}"
        ))
        .exits(0))
    .prints("lasso penalty on 5 folds")
    .prints("<- best")
    .prints("Logistic regression of vote");
    let (score, path) = (sandbox.read("score.svg"), sandbox.read("path.svg"));
    assert!(score.contains("AUC") && score.contains("best: "));
    assert!(path.contains("selfLR") && path.contains("best: "));
}

#[test]
fn wrong_options_are_refused_before_the_data_are_read() {
    let cases = [
        ("--l2 1", "--penalties"),
        ("--l1 1", "--l1-ratio"),
        ("--folds 1", "folds"),
        ("--l1-ratio 2", "ratio"),
        ("--penalties=1,-1", "penalt"),
        ("--metric f1", "log_loss"),
    ];
    for (arguments, message) in cases {
        Sandbox::new()
            .run(&format!("cv absent.csv {arguments}"))
            .exits(2)
            .says(message);
    }
}

/// The error on the test rows of each split in time, with a penalty that is too small to matter.
fn errors_in_time(rows: &str, options: &str) -> Vec<f64> {
    let folder = Sandbox::new();
    let command =
        format!("cv in --time-splits --folds 2 --penalties 1e-12 --metric mae --json {options}");
    let report = folder.write("in", rows).run(&command).exits(0).json();
    crate::fitting::numbers(&report["path"][0]["scores"])
}

#[test]
fn splits_in_time_learn_only_from_earlier_rows() {
    // The first test is 3 above the line through the first rows, and the second 1 above the line
    // through all four.
    let errors = errors_in_time("x,y\n0,0\n2,2\n0,3\n2,5\n4,6.5\n6,8.5\n", "");
    crate::fitting::assert_close(&errors, &[3.0, 1.0], 1e-6, "errors");
}

#[test]
fn each_fold_imputes_the_mean_of_its_own_rows() {
    // y is x, and a missing x has the mean of the rows before it.
    let rows = "x,y\n0,0\n2,2\nNA,1\n10,10\nNA,4\n100,100\n";
    let first = errors_in_time(rows, "--missing impute")[0];
    assert!(first < 1e-6, "{first}");
}

#[test]
fn a_column_can_give_the_folds() {
    // The rows of "b" lie 3 above those of "a", and the only row of "c" is dropped.
    let rows = "x,site,y\n0,c,NA\n0,a,0\n2,a,2\n0,b,3\n2,b,5\n";
    let folder = Sandbox::new();
    let command = "cv in --fold-column site --penalties 1e-12 --metric mae --json";
    let report = folder.write("in", rows).run(command).exits(0).json();
    let errors = crate::fitting::numbers(&report["path"][0]["scores"]);
    crate::fitting::assert_close(&errors, &[3.0, 3.0], 1e-6, "errors");
    (folder.run("cv in --fold-column town").exits(1)).says("for --fold-column");
}
