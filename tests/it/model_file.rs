//! Saving and loading models, and using them from the library.

use gradfit::{Dataset, Device, Error, Family, FitOptions, Model, Response};
use ndarray::{Array2, array};
use serde_json::{Value, json};

use crate::command::Sandbox;

/// Files of version 1. They never change, since every release must read them.
const FIXTURES: [&str; 4] = [
    include_str!("../fixtures/model-v1-linear.json"),
    include_str!("../fixtures/model-v1-logistic.json"),
    include_str!("../fixtures/model-v1-poisson.json"),
    include_str!("../fixtures/model-v1-multinomial.json"),
];

fn edited(key: &str, value: Value) -> String {
    let mut document: Value = serde_json::from_str(FIXTURES[1]).unwrap();
    document[key] = value;
    document.to_string()
}

#[test]
fn version_1_is_written_as_it_is_read() {
    for text in FIXTURES {
        assert_eq!(Model::from_json(text).unwrap().to_json(), text);
    }
    let extended = Model::from_json(&edited("added_later", json!([1])));
    assert_eq!(extended.unwrap(), Model::from_json(FIXTURES[1]).unwrap());
}

#[test]
fn version_2_is_written_only_for_what_version_1_would_misread() {
    let text = include_str!("../fixtures/model-v2-poisson.json");
    assert_eq!(Model::from_json(text).unwrap().to_json(), text);
    let folder = Sandbox::new();
    folder
        .write("m", text)
        .write("new", "wait,region,release,years,shift\n4,NA,3.1,2,-3\n");
    let found = folder.run("predict m new --json").json()["columns"]["prediction"][0].as_f64();
    assert!((found.unwrap() - 2.0).abs() < 1e-12);

    folder.write("rows", "x,t,s,n\n1,1,0,2\n2,2,1,9\n3,1,1,4\n4,3,0,8\n");
    for (options, version) in [
        ("--exposure t --decimal .", 1),
        ("--exposure t --offset s", 2),
    ] {
        folder.run(&format!("fit rows -o m {options}")).exits(0);
        assert_eq!(
            folder.read("m").parse::<Value>().unwrap()["version"],
            version
        );
    }
}

#[test]
fn a_damaged_or_newer_file_says_so() {
    let cases = [
        (FIXTURES[1][..200].to_owned(), "damaged"),
        (
            edited("coefficients", json!([[1.0]])),
            "one coefficient for each feature",
        ),
        (edited("intercepts", json!([null])), "damaged"),
        (edited("classes", json!(["yes"])), "classes"),
        (edited("classes", json!(["yes", "yes"])), "repeats a class"),
        (
            edited("requires", json!(["probit"])),
            "\"probit\", from a newer",
        ),
        (edited("features", json!(["a", "b", "c"])), "encoding"),
        (edited("converged", json!(false)), "stop_reason"),
        (
            r#"{"format": "gradfit-model", "version": 3}"#.into(),
            "newer gradfit",
        ),
        (r#"{"family": "linear"}"#.into(), "not a gradfit model"),
        ("a,b\n1,2\n".into(), "not a gradfit model"),
    ];
    for (text, phrase) in cases {
        match Model::from_json(&text) {
            Err(Error::ModelFile(message)) => assert!(message.contains(phrase), "{message}"),
            other => panic!("{other:?} for {text}"),
        }
    }
}

#[test]
fn models_pass_between_the_library_and_the_command_line() {
    let x = array![[0.1, 4.0], [2.0, 1.0], [3.0, 5.0], [4.0, 2.0]];
    let (y, folder) = (vec![3.0, 1.0, 6.0, 4.0], Sandbox::new());
    folder.write("t.csv", "a,b,y\n0.1,4,3\n2,1,1\n3,5,6\n4,2,4\n");
    let fitted = FitOptions::new(Family::Linear).fit(&x, &y).unwrap().model;
    fitted.save(folder.path("library.json")).unwrap();
    assert_eq!(Model::load(folder.path("library.json")).unwrap(), fitted);

    let printed = folder
        .run("predict library.json t.csv")
        .exits(0)
        .says("matched in order");
    let printed = printed
        .stdout
        .lines()
        .skip(1)
        .map(|line| line.parse().unwrap());
    assert_eq!(
        Vec::<f64>::from_iter(printed),
        fitted.predict(&x).unwrap().column(0).to_vec()
    );

    folder.run("fit t.csv -o command.json").exits(0);
    let loaded = Model::load(folder.path("command.json")).unwrap();
    assert_eq!(loaded.predict(&x).unwrap(), fitted.predict(&x).unwrap());
}

#[test]
fn misuse_is_an_error() {
    let [_, logistic, poisson, _] = FIXTURES.map(|text| Model::from_json(text).unwrap());
    let message = |outcome: gradfit::Result<Array2<f64>>| outcome.unwrap_err().to_string();
    assert!(message(logistic.predict(array![[1.0]])).contains("3 features"));
    assert!(message(poisson.predict(array![[1.0]])).contains("offsets"));
    assert!(message(poisson.predict_with_offsets(array![[1.0]], &[])).contains("1 rows"));
    let stranger = Response::new(vec![0.0]).with_classes(["maybe"]);
    assert!(logistic.score(array![[1.0, 0.0, 0.0]], stranger).is_err());
}

#[test]
fn scores_follow_labels_and_not_their_order() {
    let model = Model::from_json(FIXTURES[1]).unwrap();
    let x = array![[4.0, 0.0, 0.0], [0.0, 0.0, 1.0], [f64::NAN, 0.0, 0.0]];
    let response = Response::new(vec![0.0, 1.0, 0.0]).with_classes(["yes", "no"]);
    assert!(model.score(&x, &response).is_err());
    let metrics = model
        .score(&x, response.with_weights(vec![1.0, 1.0, 0.0]))
        .unwrap();
    let loss = ((-1f64).exp().ln_1p() + (-3f64).exp().ln_1p()) / 2.0;
    assert!((metrics.log_loss.unwrap() - loss).abs() < 1e-15);
    assert_eq!(metrics.accuracy, Some(1.0));
}

#[test]
fn the_gpu_keeps_the_digits_of_columns_far_from_zero() {
    let mut x = Array2::from_shape_fn((300, 2), |(i, j)| match j {
        0 => 1.7e12 + (i * 37 % 300) as f64,
        _ => (i % 7) as f64,
    });
    let y: Vec<f64> = (x.outer_iter().map(|x| 1e9 + (x[0] - 1.7e12) + x[1] * x[1])).collect();
    let model = FitOptions::new(Family::Linear).fit(&x, &y).unwrap().model;
    x[[5, 1]] = f64::NAN;
    let on_cpu = model.predict(&x).unwrap();
    let on_gpu = model.predict(Dataset::new(&x).on(Device::gpu())).unwrap();
    for (row, (cpu, gpu)) in on_cpu.iter().zip(&on_gpu).enumerate() {
        match row {
            5 => assert!(cpu.is_nan() && gpu.is_nan()),
            _ => assert!((cpu - gpu).abs() < 2e-3, "{cpu} against {gpu}"),
        }
    }
}

#[test]
fn the_decimal_comma_is_saved_and_settles_new_rows_that_prove_no_mark() {
    let folder = Sandbox::new();
    folder.write("commas", "x;y\n0,5;1\n1,5;3\n2,5;5\n");
    folder.run("fit commas -o model.json").exits(0);
    let predicted = |rows: &str| {
        let outcome = folder
            .write("new", rows)
            .run("predict model.json new --json");
        crate::fitting::numbers(&outcome.exits(0).json()["columns"]["prediction"])
    };
    for rows in ["id;x\n1;1,250\n", "id;x\n1;1.25\n"] {
        crate::fitting::assert_close(&predicted(rows), &[2.5], 1e-9, rows);
    }
}
