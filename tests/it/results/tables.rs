//! The report's table of coefficients, and several models side by side.

use gradfit::{Covariance, Dataset, Family, FitOptions};
use ndarray::array;

use super::{assert_near, folder, hostile, run};
use crate::command::Sandbox;

/// The words of the line that starts with this one.
fn row<'t>(text: &'t str, first: &str) -> Vec<&'t str> {
    let mut lines = text
        .lines()
        .map(|line| Vec::from_iter(line.split_whitespace()));
    lines
        .find(|words| words.first() == Some(&first))
        .unwrap_or_default()
}

#[test]
fn odds_ratios_have_woolfs_interval() {
    let folder = Sandbox::new();
    folder.write("d.csv", "x,n,y\n0,40,0\n0,10,1\n1,20,0\n1,30,1\n");
    let fit = "fit d.csv --weights n --std-errors";
    let reach = 1.959963985
        * [40.0, 10.0, 20.0, 30.0]
            .map(f64::recip)
            .iter()
            .sum::<f64>()
            .sqrt();
    let report = folder.run(&format!("{fit} --json")).json();
    assert_eq!(report["ratio"], "odds_ratio");
    assert_near(&report["ratios"]["x"], 6.0, 1e-6);
    assert_near(&report["ratio_intervals"]["x"][0], 6.0 / reach.exp(), 1e-6);
    assert_near(&report["intercept_ratio"], 0.25, 1e-6);
    let text = folder.run(fit).prints("Odds ratio").stdout;
    assert!(
        row(&text, "x").join(" ").contains(" 6.000 2.453 14.68 "),
        "{text}"
    );
    assert!(folder.run(&format!("{fit} --family linear --json")).json()["ratios"].is_null());
}

#[test]
fn many_levels_are_folded_until_they_are_asked_for() {
    let (folder, fit) = (
        folder(),
        "fit motor.csv --formula 'cost ~ agent + poly(age, 2) + body'",
    );
    let text = run(&folder, &format!("{fit} --std-errors -o m.json"))
        .exits(0)
        .stdout;
    assert!(
        !text.contains("agentA200") && text.contains("bodyvan"),
        "{text}"
    );
    assert_eq!(row(&text, "agent")[1], "31");
    run(&folder, &format!("{fit} --show-all")).prints("agentA200");
    let chosen = run(&folder, &format!("{fit} --show 'agentA200,poly(age,2)'"))
        .prints("Also in the model: agent, body");
    assert!(
        chosen.stdout.find("agentA200 ").unwrap() < chosen.stdout.find("poly(age, 2)1").unwrap()
    );
    run(&folder, &format!("{fit} --show agnt"))
        .exits(0)
        .says("no term \"agnt\"")
        .prints("bodyvan");

    run(
        &folder,
        "fit motor.csv --formula 'cost ~ body' --std-errors -o short.json",
    )
    .exits(0);
    let text = folder
        .run("table short.json m.json --show age")
        .prints("poly(age, 2)2")
        .stdout;
    assert_eq!(
        [row(&text, "body"), row(&text, "agent")],
        [["body", "Yes", "Yes"], ["agent", "No", "Yes"]]
    );
}

#[test]
fn a_table_has_the_numbers_of_each_fit() {
    let folder = folder();
    let fits = [("a", "arm"), ("b", "age + arm")].map(|(name, terms)| {
        run(
            &folder,
            &format!(
                "fit trial.csv --formula 'responded ~ {terms}' --robust-se -o {name}.json --json"
            ),
        )
        .json()
    });
    folder
        .run("table a.json b.json --ratios --labels Crude,Adjusted -o t.csv")
        .exits(0);
    let text = folder.read("t.csv");
    let lines = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split(','))));
    assert_eq!(
        Vec::from_iter(lines[1..6].iter().map(|line| line[0])),
        ["armlow", "armplacebo", "age", "(intercept)", "Rows"]
    );
    assert_eq!((lines[0][7], lines[3][1]), ("Adjusted ratio", ""));
    for (fit, first) in fits.iter().zip([1, 7]) {
        assert_near(
            &fit["ratios"]["armlow"],
            lines[1][first].parse().unwrap(),
            1e-15,
        );
        assert_near(
            &fit["ratio_intervals"]["armlow"][1],
            lines[1][first + 4].parse().unwrap(),
            1e-15,
        );
    }
    run(&folder, "fit trial.csv --formula 'change ~ arm' -o c.json").exits(0);
    folder
        .run("table a.json c.json --ratios")
        .exits(2)
        .says("not logarithms of ratios");
    folder
        .run("table a.json c.json --labels one")
        .exits(2)
        .says("1 label for 2 models");
    folder
        .run("table a.json -o t.docx")
        .exits(2)
        .says("no table format");
    folder
        .run("table a.json -o a.json --format csv")
        .exits(2)
        .says("is an input");
}

#[test]
fn names_stay_text_in_every_format() {
    let folder = Sandbox::new();
    hostile(&folder);
    let table = |format: &str| {
        run(
            &folder,
            &format!("table hostile.json --labels '=cmd|<b>' --format {format}"),
        )
        .exits(0)
    };
    let markdown = table("markdown")
        .prints(r"g=x&#124;y \*z\* \[u\](v)")
        .prints("&lt;script&gt;")
        .stdout;
    assert!(
        markdown
            .lines()
            .take_while(|line| !line.is_empty())
            .all(|line| line.matches('|').count() == 3)
    );
    table("latex")
        .prints(r"\textbackslash{}input\{f\} 5\% \$m\$ \&\_\#\textasciitilde{}\textasciicircum{}");
    let html = table("html").prints("=cmd|&lt;b&gt;").stdout;
    assert!(!html.contains("<script"));
    table("csv")
        .prints(",'=cmd|<b> estimate,")
        .prints("\n'@sum,");
}

#[test]
fn a_report_as_html_escapes_names_in_its_warnings_too() {
    let data = Dataset::new(array![[1.0, 2.0], [2.0, 4.0], [4.0, 8.0], [5.0, 10.0]])
        .with_names(["x", "<img src=x>"]);
    let options = FitOptions::new(Family::Linear).std_errors(Covariance::Classical);
    let html = options
        .fit(data, vec![3.0, 4.0, 9.0, 9.0])
        .unwrap()
        .to_html();
    assert!(
        !html.contains("<img") && html.matches("&lt;img src=x&gt;").count() == 2,
        "{html}"
    );
    assert!(html.contains(">1.70000</td>"), "{html}");
}
