//! The plots of a model, and the sums behind them.

use gradfit::Model;
use gradfit::internal::analysis::{Asked, Effects, ModelRows, SpreadRows};
use gradfit::internal::design::Roles;
use gradfit::internal::io::{ReadOptions, open};

use super::{assert_near, folder, hostile, run};
use crate::command::Sandbox;

fn rows<'m>(folder: &Sandbox, name: &str, model: &'m Model) -> ModelRows<'m> {
    let source = open(&folder.path(name), &ReadOptions::default(), Some(model)).unwrap();
    ModelRows::read(model, source, &Roles::default()).unwrap().0
}

#[test]
fn groups_are_of_rates_and_a_curve_is_of_average_predictions() {
    let folder = Sandbox::new();
    folder.write("d.csv", "g,years,n\na,1,1\na,3,3\nb,2,9\nb,2,3\n");
    run(&folder, "fit d.csv --formula 'n ~ g + offset(log(years))' --family poisson --std-errors --tol 1e-12 -o m.json").exits(0);
    let model = &Model::load(folder.path("m.json")).unwrap();
    let rows = &rows(&folder, "d.csv", model);
    let groups = rows.diagnosis().unwrap().groups(10);
    assert_eq!(groups.len(), 2);
    assert_near(&groups[1].predicted().into(), 3.0, 1e-9);
    assert_near(&groups[1].observed().0.into(), 3.0, 1e-9);
    assert_near(&groups[1].observed().1.into(), 18f64.sqrt() / 4.0, 1e-9);

    // The mean exposure is 2, and the logarithm of a rate of 12 events has a variance of 1/12.
    let (mean, limits) = Effects { model, rows }.curves("g", None).unwrap().2[0].points[1];
    assert_near(&mean.into(), 6.0, 1e-9);
    assert_near(
        &limits.unwrap()[1].into(),
        6.0 * (1.959963985 / 12f64.sqrt()).exp(),
        1e-8,
    );
}

#[test]
fn parts_of_the_rows_give_the_groups_of_the_whole() {
    let line = |row: u32| {
        format!(
            "{},{}\n",
            f64::from(row * 7919 % 10_007) / 100.0 - 30.0,
            row * 7919 % 10_007 / 100 + row % 9
        )
    };
    let folder = Sandbox::new();
    for (name, range) in [
        ("all.csv", 0..9000),
        ("a.csv", 0..500),
        ("b.csv", 500..9000),
    ] {
        folder.write(
            name,
            "x,y\n".to_owned() + &String::from_iter(range.map(line)),
        );
    }
    folder.run("fit all.csv --family linear -o m.json").exits(0);
    let model = &Model::load(folder.path("m.json")).unwrap();
    let parts = ["a.csv", "b.csv"].map(|name| rows(&folder, name, model));
    let spread = SpreadRows(|question: Vec<u8>| {
        parts
            .iter()
            .map(|part| part.answer_bytes(&question))
            .collect()
    });
    let [merged, whole] = [
        spread.diagnosis(),
        rows(&folder, "all.csv", model).diagnosis(),
    ]
    .map(Result::unwrap);
    assert_eq!(
        (merged.rows, merged.sample().len(), merged.groups(10).len()),
        (9000, 2000, 10)
    );
    for (merged, whole) in merged.groups(10).iter().zip(whole.groups(10)) {
        assert_near(&merged.size.into(), 900.0, 0.02);
        assert_near(&merged.observed().0.into(), whole.observed().0, 1e-12);
    }
}

#[test]
fn every_plot_keeps_names_as_text() {
    let folder = Sandbox::new();
    hostile(&folder);
    for (plot, text) in [
        (
            "coefficients hostile.json hostile.json --ratios",
            "g=&lt;script&gt;alert(1)&lt;/script&gt;",
        ),
        ("effect hostile.json hostile.csv --of g", "5% $m$ &amp;_#~^"),
        (
            "effect hostile.json hostile.csv --of @sum --by g",
            "g = &lt;script&gt;",
        ),
        ("residuals hostile.json hostile.csv", "Pearson residual"),
        ("calibration hostile.json hostile.csv", "Observed y"),
        ("lift hostile.json hostile.csv", "60 rows"),
    ] {
        folder.run(&format!("plot {plot} -o p.svg")).exits(0);
        let svg = folder.read("p.svg");
        assert!(
            svg.contains(text) && !svg.contains("<script") && !svg.contains("NaN"),
            "{plot}: {svg}"
        );
    }
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    let folder = folder();
    folder
        .run("fit motor.csv --target cost --features age,agent -o m.json")
        .exits(0);
    folder
        .run("fit motor.csv --target body --features age -o classes.json")
        .exits(0);
    for (plot, status, reason) in [
        (
            "effect m.json motor.csv --of band",
            2,
            "only \"age\", \"agent\"",
        ),
        (
            "effect m.json motor.csv --of age --by agent",
            1,
            "32 levels, and at most 6",
        ),
        ("lift classes.json motor.csv", 2, "two classes at most"),
        ("lift m.json trial.csv", 1, "agent"),
    ] {
        folder
            .run(&format!("plot {plot} -o p.svg"))
            .exits(status)
            .says(reason);
    }
}
