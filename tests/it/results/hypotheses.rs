//! Term tests and Wald tests.

use gradfit::{Dataset, Family, FitOptions};
use ndarray::array;
use serde_json::Value;

use super::{assert_near, folder, run};
use crate::command::BACKENDS;

#[test]
fn term_tests_are_those_of_drop1() {
    type Test = (&'static str, u64, f64);
    let cases: [(&str, &[Test]); 6] = [
        (
            "trial.csv --formula 'responded ~ arm*sex + age + log(crp)'",
            &[
                ("age", 1, 1.998107191),
                ("log(crp)", 1, 10.135718038),
                ("arm:sex", 2, 0.652932265),
            ],
        ),
        (
            "trial.csv --target change --features arm,sex,age",
            &[
                ("arm", 2, 69.96911285),
                ("sex", 1, 0.09837268),
                ("age", 1, 18.67500138),
            ],
        ),
        (
            "trial.csv --formula 'change ~ arm + age + I(2*age)'",
            &[
                ("arm", 2, 69.87935051),
                ("age", 0, 0.0),
                ("I(2 * age)", 0, 0.0),
            ],
        ),
        (
            "trial.csv --formula 'baseline ~ arm + age' --family linear --link log",
            &[("arm", 2, 0.7534889648), ("age", 1, 1.5700866646)],
        ),
        (
            "trial.csv --formula 'baseline ~ arm + age' --family gamma --link inverse",
            &[("arm", 2, 0.733955431), ("age", 1, 1.559744071)],
        ),
        (
            "motor.csv --formula 'claims ~ region + age + offset(log(exposure))' --family negative-binomial",
            &[("region", 4, 38.63906367), ("age", 1, 0.23363165)],
        ),
    ];
    let folder = folder();
    for (index, (fit, wanted)) in cases.into_iter().enumerate() {
        for backend in &BACKENDS[..if index == 0 { 2 } else { 1 }] {
            let report = run(
                &folder,
                &format!("fit {fit} --term-tests --backend {backend} --json"),
            )
            .exits(0)
            .json();
            let tests = report["term_tests"].as_array().unwrap();
            assert_eq!(tests.len(), wanted.len(), "{fit}");
            for (test, &(term, df, statistic)) in tests.iter().zip(wanted) {
                assert_eq!(
                    (&test["term"], &test["df"]),
                    (&term.into(), &df.into()),
                    "{fit}"
                );
                assert_near(&test["statistic"], statistic, 1e-5);
            }
        }
    }
}

#[test]
fn sampling_weights_have_no_likelihood_so_their_terms_get_wald_tests() {
    let fit =
        "fit trial.csv --formula 'responded ~ arm + age' --weights weight --weight-kind sampling";
    let report = run(&folder(), &format!("{fit} --term-tests --wald arm --json"))
        .exits(0)
        .json();
    let (term, wald) = (&report["term_tests"][0], &report["wald_tests"][0]);
    assert_eq!(
        (&term["by_refit"], &term["statistic"]),
        (&false.into(), &wald["statistic"])
    );
    assert_near(
        &report["term_tests"][1]["p_value"],
        report["p_values"]["age"].as_f64().unwrap(),
        1e-9,
    );
}

#[test]
fn the_columns_of_an_array_are_terms() {
    let data = Dataset::new(array![[1.0], [2.0], [3.0], [4.0]]).with_names(["x"]);
    let options = FitOptions::new(Family::Linear)
        .term_tests(true)
        .wald("x = 1");
    let report = options.fit(&data, vec![1.0, 3.0, 2.0, 4.0]).unwrap().report;
    // The sum of squares falls from 5 to 1.8, and the slope is 0.8 with a variance of 0.18.
    let statistic = report.term_tests.unwrap()[0].statistic.unwrap();
    assert_near(&statistic.into(), 4.0 * (5.0f64 / 1.8).ln(), 1e-9);
    assert_near(&report.wald_tests[0].statistic.into(), 0.04 / 0.18, 1e-9);
    let refusal = options
        .marginal_effects(true)
        .fit(&data, vec![1.0, 3.0, 2.0, 4.0]);
    assert!(
        refusal
            .unwrap_err()
            .to_string()
            .contains("columns of a table")
    );
}

#[test]
fn one_hypothesis_has_one_statistic_however_it_is_written() {
    let folder = folder();
    run(
        &folder,
        "fit trial.csv --target change --features arm,sex,age --std-errors -o m.json",
    )
    .exits(0);
    let forms = [
        "arm",
        "arm = 0",
        "arm=low, arm=placebo",
        "`arm=low`=`arm=placebo`=0",
        "arm=low == arm=placebo; 2*arm=low + arm=placebo/4 + 1e3 = 1000",
        "arm=low = 0, -arm=placebo = 0, arm=low - arm=placebo",
    ];
    for form in forms {
        let test = &run(&folder, &format!("wald m.json '{form}' --json"))
            .exits(0)
            .json()["wald_tests"][0];
        // From anova() of the two fits.
        assert_near(&test["statistic"], 37.08739, 1e-6);
        assert_near(&test["p_value"], 8.9638e-16, 1e-4);
        assert_eq!(
            (&test["df"], &test["denominator_df"]),
            (&2.into(), &515.0.into()),
            "{form}"
        );
    }
}

#[test]
fn a_difference_is_the_coefficient_under_another_reference() {
    let (folder, fit) = (
        folder(),
        "fit trial.csv --target responded --features arm,age --cluster site --json",
    );
    let test =
        &run(&folder, &format!("{fit} --wald 'arm=low = arm=placebo'")).json()["wald_tests"][0];
    let other: Value = run(&folder, &format!("{fit} --reference arm=placebo")).json();
    for (key, table) in [
        ("estimate", "coefficients"),
        ("std_error", "std_errors"),
        ("p_value", "p_values"),
    ] {
        assert_near(&test[key], other[table]["arm=low"].as_f64().unwrap(), 1e-5);
    }
}

#[test]
fn hypotheses_that_cannot_be_tested_are_refused() {
    let folder = folder();
    let fit = "fit trial.csv --formula 'change ~ arm + age + I(2*age) + bmi'";
    run(&folder, &format!("{fit} --cluster sex -o m.json")).exits(0);
    for (hypothesis, reason) in [
        ("armlo = 0", "the model has \"armlow\""),
        ("age * bmi", "must be linear"),
        ("age / 0", "finite"),
        ("age bmi", "at \"bmi\""),
        ("age =", "at its end"),
        ("arm = 1", "a whole term"),
        ("age = 0, age = 1", "cannot hold"),
        ("age = age", "says nothing"),
        ("I(2 * age) = 1", "has no standard error"),
        ("arm", "2 clusters can test at most 1 equation"),
    ] {
        run(&folder, &format!("wald m.json '{hypothesis}'"))
            .exits(2)
            .says(reason);
    }
    run(&folder, &format!("{fit} --wald agee"))
        .exits(2)
        .says("at \"agee\"");
    run(&folder, &format!("{fit} -o plain.json")).exits(0);
    run(&folder, "wald plain.json age")
        .exits(2)
        .says("fit it with --std-errors");
}
