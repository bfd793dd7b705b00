//! Formulas that are wrong, too large, or no formulas at all.

use gradfit::{Columns, Error, Model};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use super::{load, load_from};

fn refusal(formula: &str) -> Error {
    load(formula)
        .err()
        .unwrap_or_else(|| panic!("{formula} was accepted"))
}

#[test]
fn a_fault_is_pointed_at() {
    let cases = [
        ("y ~ a + spikey", "spikey", "did you mean \"spiky\"?"),
        ("y ~ lgo(x)", "lgo(x)", "did you mean \"log\"?"),
        ("y ~ log(x + a)", "a", "holds text"),
        ("y ~ (a + b", "(", "never closed"),
        ("y ~ a b", "b", "an operator such as + is missing"),
        ("y ~ a + * b", "*", "a name is missing"),
        ("y ~ a$b", "$", "backticks"),
        ("y ~ 2*x", "2", "arithmetic goes in I()"),
        ("y ~ a + y", "y", "the target cannot be a term"),
        ("y ~ a:offset(x)", "offset(x)", "part of an interaction"),
        ("y ~ x + (1 | a)", "1 | a", "no random effects"),
        ("y ~ ns(x, 3, degree = 2)", "2", "takes only x, df"),
        ("y ~ bs(x, df = 2)", "2", "from 3 to"),
        ("y ~ ns(x, knots = 99)", "99", "knots must lie from"),
        ("y ~ poly(k, 3)", "k", "more than 3 different values"),
        ("y ~ log(poly(x, 2))", "poly(x, 2)", "only as a whole term"),
        ("y ~ relevel(a, 'q')", "'q'", "no level \"q\""),
        ("y ~ factor(k, c(2, 5))", "c(2, 5)", "lack \"10\""),
        ("y ~ I(a == 'pp')", "'pp'", "did you mean \"p\"?"),
        ("y ~ max(x, 3)", "max(x, 3)", "pmax()"),
    ];
    for (formula, place, advice) in cases {
        let message = refusal(formula).to_string();
        let [fault, shown, marks] = message.lines().collect::<Vec<_>>()[..] else {
            panic!("{message}");
        };
        assert!(fault.contains(advice), "{message}");
        assert_eq!(
            &shown[marks.find('^').unwrap()..marks.len()],
            place,
            "{message}"
        );
    }
}

#[test]
fn a_row_without_a_value_is_named_and_not_dropped() {
    for formula in [
        "y ~ log(spiky)",
        "log(spiky) ~ x",
        "y ~ offset(1/spiky)",
        "y ~ cut(spiky, 0:9)",
    ] {
        let message = refusal(formula).to_string();
        assert!(
            message.contains("line ") && message.contains("\"spiky\" is 0"),
            "{message}"
        );
    }
}

#[test]
fn limits_are_stated() {
    let deep =
        |open: &str, close: &str| format!("y ~ {}x{}", open.repeat(9999), close.repeat(9999));
    let many = Vec::from_iter((0..40).map(|power| format!("I(x^{power})")));
    let wide = "y ~ bs(x, 200):bs(z, 200):bs(y, 200)";
    let long = format!("y ~ x{}", " + x".repeat(300_000));
    let crossed = [
        format!("y ~ {}", many.join("*")),
        format!("y ~ ({})^40", many.join("+")),
    ];
    let nested = [
        deep("(", ")"),
        deep("I(", ")"),
        deep("-", ""),
        deep("x^", ""),
    ];
    for formula in [wide.into(), long].iter().chain(&crossed).chain(&nested) {
        let error = refusal(formula);
        assert!(
            matches!(error, Error::Limit(_)) && error.to_string().len() < 400,
            "{error}"
        );
    }
    // Length is not depth.
    load(&format!("y ~ I(x{0}){0}", " + x".repeat(5000))).unwrap();
}

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })
}

fn one_of(words: &'static str) -> impl Strategy<Value = String> + Clone {
    prop::sample::select(Vec::from_iter(words.split(' '))).prop_map(String::from)
}

/// Grammatical text, with little regard to sense.
fn expression() -> impl Strategy<Value = String> {
    const CALLS: &str = "I log factor relevel poly bs ns cut scale mean quantile ifelse c seq \
                         pmin round offset cbind";
    let leaves = one_of("x x x g g `é\\`` y 0 1 2 3 0.5 1e308 Inf TRUE 'a' .");
    leaves.prop_recursive(4, 12, 3, |inner| {
        let arguments = prop::collection::vec(inner.clone(), 0..4);
        let operator = one_of("+ + - * / : ^ %in% %% %/% == < & |");
        prop_oneof![
            (one_of(CALLS), arguments).prop_map(|(f, all)| format!("{f}({})", all.join(","))),
            (inner.clone(), operator, inner.clone()).prop_map(|(a, o, b)| a + &o + &b),
            (one_of("( -( !("), inner).prop_map(|(open, a)| open + &a + ")"),
        ]
    })
}

#[test]
fn no_text_causes_a_panic_and_what_is_accepted_can_be_saved() {
    let rows = Columns::new()
        .numbers("y", [1, 4, 2, 8, 5, 7])
        .numbers("x", [0.5, 1.0, 2.0, 2.0, 3.5, 9.0])
        .numbers("é`", [1.0, f64::NAN, -1.0, 0.0, 1.0, 2.0])
        .text("g", ["a", "b", "a", "c", "b", "a"]);
    let piece = prop_oneof![
        6 => expression(),
        1 => one_of("( ) , = ~ ` ' \\ + . e 1e- % \n \u{202e} 漢"),
    ];
    let side = || prop::collection::vec(piece.clone(), 1..3).prop_map(|all| all.join("+"));
    let formulas = (prop_oneof![3 => Just("y".into()), 1 => side()], side());
    let accepted = std::cell::Cell::new(0);
    let check = |(left, right): (String, String)| {
        if let Ok(training) = load_from(rows.source(&[]), &format!("{left}~{right}")) {
            accepted.set(accepted.get() + 1);
            let text = serde_json::to_string(training.design()).unwrap();
            let design: gradfit::internal::design::Design = serde_json::from_str(&text).unwrap();
            prop_assert!(
                design == *training.design() && design.gives(&training.data.names().into())
            );
            let features = training.data.features();
            prop_assert!(features.row(0).unwrap().iter().all(|cell| cell.is_finite()));
        }
        Ok(())
    };
    runner(10_000).run(&formulas, check).unwrap();
    assert!(
        accepted.get() > 300,
        "only {} were accepted",
        accepted.get()
    );
}

#[test]
fn a_damaged_recipe_is_refused() {
    let text = include_str!("../../fixtures/model-v2-formula.json");
    let edits = [
        ("\"value\": \"x\"", "\"value\": \"other\""),
        ("\"value\": \"x\"", "\"value\": \"x +\""),
        ("\"degree\": 3", "\"degree\": 4"),
        ("\"knots\": [", "\"knots\": [1e9,"),
        ("\"norms\": [", "\"norms\": [1,"),
        ("\"with_reference\": []", "\"with_reference\": [0]"),
        ("\"variables\": [\n            0", "\"variables\": [99"),
    ];
    for (old, new) in edits {
        assert!(text.contains(old), "{old}");
        let error = Model::from_json(&text.replacen(old, new, 1)).unwrap_err();
        assert!(error.to_string().contains("damaged"), "{error}");
    }
}
