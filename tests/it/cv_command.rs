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
