//! `gradfit paper`, from the outside.

use serde_json::Value;

use crate::command::{BACKENDS, Outcome, Sandbox};

fn rounded(values: &Value, decimals: usize) -> Vec<String> {
    let values = values.as_array().unwrap().iter();
    values
        .map(|value| format!("{:.decimals$}", value.as_f64().unwrap()))
        .collect()
}

#[test]
fn without_data_the_report_says_that_it_is_generated() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run("paper --large-rows 2000 -o out/paper").exits(0);
    let text = outcome.prints("GENERATED").prints("OpenClassroom").stdout;
    assert!(!text.contains("430413") && !text.contains("0.1483"));

    let page = sandbox.read("out/paper/index.html");
    for figure in 1..=10 {
        assert!(
            sandbox
                .read(&format!("out/paper/figure-{figure}.svg"))
                .starts_with("<svg")
        );
        assert!(page.contains(&format!("Figure {figure}.")));
    }
    assert!(sandbox.read("out/paper/figure-4.svg").contains("generated"));
    assert!(page.contains("Table 1.") && page.contains("Table 2."));
    assert!(!page.contains("src=") && !page.contains("href="));
}

#[test]
fn the_methods_behave_as_the_paper_says_on_both_backends() {
    for backend in BACKENDS {
        let arguments = format!("paper --large-rows 5000 --json --backend {backend}");
        let results = Sandbox::new().run(&arguments).exits(0).json();
        assert_eq!(results["backend"], backend);
        assert_eq!(results["descent"]["batch"]["rises"], 0);
        assert!(results["descent"]["stochastic"]["rises"].as_u64().unwrap() > 10);

        let excess = |method: usize, passes: f64| {
            let points = results["conclusion"]["large"]["methods"][method]["points"].as_array();
            let point = points
                .unwrap()
                .iter()
                .find(|point| point["passes"] == passes);
            point.unwrap()["excess_loss"].as_f64().unwrap()
        };
        let (gd, sgd, newton) = (0, 1, 2);
        assert!(excess(sgd, 1.0) < excess(gd, 1.0));
        assert!(excess(newton, 4.0) < excess(sgd, 4.0).min(excess(gd, 4.0)));
    }
}

#[test]
fn other_files_are_not_taken_for_the_papers() {
    let sandbox = Sandbox::new();
    sandbox.run("paper --data .").exits(1).says("ex3x.dat");
    sandbox
        .write("ex3x.dat", "1 2\n3 5\n4 4\n")
        .write("ex3y.dat", "1\n2\n4\n");
    sandbox.run("paper --data .").exits(1).says("47");
}

#[test]
#[ignore = "set GRADFIT_PAPER_DATA to the folder of the paper's data, which cannot be redistributed"]
fn the_papers_results_are_computed_on_both_backends() {
    let folder = std::env::var_os("GRADFIT_PAPER_DATA").expect("GRADFIT_PAPER_DATA is not set");
    let folder = std::fs::canonicalize(folder).unwrap();
    for backend in BACKENDS {
        let run = |extra: &str| {
            let sandbox = Sandbox::new();
            let arguments = format!("paper --large-rows 200 --backend {backend} {extra} --data");
            Outcome::of(sandbox.command(&arguments).arg(&folder)).exits(0)
        };
        let results = run("--json").json();
        let (houses, admissions) = (&results["houses"], &results["admissions"]);
        assert_eq!(results["backend"], backend);
        assert_eq!(houses["best_rate"], 1.0);
        assert_eq!(rounded(&houses["theta"], 0), ["340413", "110631", "-6649"]);
        assert_eq!(
            rounded(&admissions["theta"], 4),
            ["-16.3787", "0.1483", "0.1589"]
        );
        assert_eq!(
            format!("{:.4}", admissions["p_not_admitted"].as_f64().unwrap()),
            "0.6680"
        );
        run("").prints("(340413, 110631, -6649)").prints("misprint");
    }
}
