//! The commands `synth` and `compare`.

use gradfit::{Family, Synthetic};

use crate::command::Sandbox;

#[test]
fn synth_writes_the_rows_of_the_library_with_the_target_last() {
    let recipe = Synthetic::new(50, 3).family(Family::Linear);
    let (features, response) = recipe.correlation(-0.3).seed(4).generate().unwrap();
    let command = "synth -o - --rows 50 --cols 3 --family linear --correlation -0.3 --seed 4";
    let written = Sandbox::new().run(command).exits(0).stdout;
    let lines: Vec<&str> = written.lines().collect();
    assert_eq!((lines[0], lines.len()), ("x1,x2,x3,y", 51));
    for (row, line) in lines[1..].iter().enumerate() {
        let cells = line.split(',').map(|cell| cell.parse::<f32>().unwrap());
        let mut expected = features.row(row).unwrap();
        expected.push(response.target()[row]);
        assert_eq!(cells.map(f64::from).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_fit_of_a_file_of_several_blocks_finds_the_true_coefficients() {
    let sandbox = Sandbox::new();
    let truth = sandbox.run("synth -o x.npy --rows 0.3M --cols 8 --json");
    let truth = truth.exits(0).json();
    let fit = sandbox
        .run("fit x.npy --backend cpu --json")
        .exits(0)
        .json();
    assert_eq!(fit["rows_used"], 300_000);
    let found = fit["coefficients"].as_object().unwrap();
    assert_eq!(found.len(), 8);
    for (j, found) in found.values().enumerate() {
        let wanted = truth["coefficients"][0][j].as_f64().unwrap();
        assert!(
            (found.as_f64().unwrap() - wanted).abs() < 0.03,
            "column {j}"
        );
    }
}

#[test]
fn synth_writes_the_words_of_the_library_without_their_zeros() {
    let recipe = Synthetic::new(40, 500).nonzeros(9).factors([5]).seed(4);
    let ((features, response), sandbox) = (recipe.generate().unwrap(), Sandbox::new());
    let command = "synth -o x.svm --rows 40 --cols 500 --nonzeros 9 --factors 5 --seed 4";
    sandbox.run(command).exits(0);
    let written = sandbox.read("x.svm");
    assert_eq!(written.lines().count(), 40);
    for (row, line) in written.lines().enumerate() {
        let (mut words, mut cells) = (line.split(' '), vec![0.0; 504]);
        assert_eq!(words.next().unwrap().parse(), Ok(response.target()[row]));
        for (index, value) in words.map(|word| word.split_once(':').unwrap()) {
            cells[index.parse::<usize>().unwrap() - 1] = value.parse::<f32>().unwrap().into();
        }
        assert_eq!(cells, features.row(row).unwrap());
    }
}

#[test]
fn a_fit_of_a_table_with_factors_finds_the_true_coefficients() {
    let sandbox = Sandbox::new();
    let truth =
        sandbox.run("synth -o x.csv --rows 20k --cols 1 --factors 3,12 --family linear --json");
    let truth = truth.exits(0).json();
    let fit = sandbox
        .run("fit x.csv --backend cpu --json")
        .exits(0)
        .json();
    let found = fit["coefficients"].as_object().unwrap();
    assert_eq!(found.len(), 1 + 2 + 11);
    for (j, (name, found)) in found.iter().enumerate() {
        let wanted = truth["coefficients"][0][j].as_f64().unwrap();
        assert!((found.as_f64().unwrap() - wanted).abs() < 0.15, "{name}");
    }
}

#[test]
fn wrong_options_are_refused() {
    let sandbox = Sandbox::new();
    for (command, status, message) in [
        ("synth -o x.csv --rows 0", 2, "above 0"),
        ("synth -o x.csv --correlation 1", 2, "below 1"),
        ("synth -o x.csv --classes 4", 2, "multinomial"),
        ("synth -o x.csv --cols 1e12", 1, "at most"),
        ("compare --solver lbfgs --l1 0.1", 2, "l1"),
        ("compare x.csv --rows 100", 2, "cannot be used with"),
        ("compare x.csv --workload classes", 2, "its own data"),
        ("compare --backend cpu --device 0", 2, "does not use"),
        ("compare --target y", 2, "DATA"),
        ("compare --rows 100 --features x1", 2, "cannot be used with"),
        ("synth -o x.csv --nonzeros 5", 2, ".svm or .npz"),
        ("synth -o x.svm --cols 4 --nonzeros 5", 2, "from 1 to"),
        ("synth -o x.csv --factors 3,1", 2, "2 levels"),
        ("synth -o x.svm --nonzeros 5 --targets 2", 2, "one target"),
        ("compare --device no-such-adapter", 1, "no-such-adapter"),
    ] {
        sandbox.run(command).exits(status).says(message);
    }
    assert!(!sandbox.path("x.csv").exists());
}

#[test]
fn compare_times_every_shape_and_solver_on_both_backends() {
    let sandbox = Sandbox::new();
    let command = "compare --rows 2k,500 --cols 5 --solver auto,gd --max-iter 12 --repeats 2 \
                   --family linear --plot chart.svg --json";
    let report = sandbox.run(command).exits(0).json();
    let runs = report["runs"].as_array().unwrap();
    assert_eq!(runs.len(), 8, "{report}");
    for (index, run) in runs.iter().enumerate() {
        assert_eq!(run["rows"], [500, 2000][index / 4]);
        assert_eq!(run["backend"], ["cpu", "gpu"][index % 2]);
        // Twelve steps of gd are far too few, and the report must show it.
        let exact = run["solver"] == "auto";
        assert_eq!(run["error"].as_f64().unwrap() < 1e-6, exact, "{run}");
        assert_eq!(run["stop_reason"] == "converged", exact);
        let cold = ["min", "median", "max"].map(|key| run["cold_seconds"][key].as_f64().unwrap());
        assert!(cold.is_sorted() && cold[0] > run["setup_seconds"].as_f64().unwrap());
        let parts = run["cold_parts"].as_object().unwrap().values();
        let total: f64 = parts.map(|part| part.as_f64().unwrap()).sum();
        assert!((total - cold[1]).abs() < 1e-9, "{run}");
        let on_cpu = runs[index / 2 * 2]["cold_seconds"]["median"]
            .as_f64()
            .unwrap();
        let speed_up = (index % 2 == 1).then_some(on_cpu / cold[1]);
        assert_eq!(run["speed_up"]["cold"].as_f64(), speed_up);
        assert!(run["ceiling_gb_per_second"].as_f64().unwrap() > 0.0);
    }
    // The verdict leaves out gd, which has no answer.
    assert_eq!(report["verdicts"][1]["speed_up"], runs[5]["speed_up"]);
    let is_software = report["device"]["type"] == "software";
    assert_eq!(sandbox.read("chart.svg").contains("GPU warm"), !is_software);
}

#[test]
fn compare_times_cross_validation_and_many_classes() {
    let command =
        "compare --workload classes,cv --rows 600 --cols 3 --classes 5 --repeats 1 --json";
    let report = Sandbox::new().run(command).exits(0).json();
    let runs = report["runs"].as_array().unwrap();
    assert_eq!(runs.len(), 4, "{report}");
    for (index, run) in runs.iter().enumerate() {
        assert_eq!(run["workload"], ["cv", "classes"][index / 2]);
        assert_eq!(run["family"], ["logistic", "multinomial"][index / 2]);
        assert!(run["error"].as_f64().unwrap() < 1e-6, "{run}");
    }
    assert_eq!(report["verdicts"].as_array().unwrap().len(), 2);
}

#[test]
fn compare_times_words_and_factors() {
    let command = "compare --rows 300 --cols 40 --nonzeros 3 --factors 9 --repeats 1 --json";
    let report = Sandbox::new().run(command).exits(0).json();
    let runs = report["runs"].as_array().unwrap();
    assert_eq!(runs.len(), 2, "{report}");
    for run in runs {
        assert_eq!(run["cols"], 48);
        assert!(run["error"].as_f64().unwrap() < 1e-6, "{run}");
    }
}

#[test]
fn compare_times_one_backend_alone() {
    for backend in ["cpu", "gpu"] {
        let command =
            format!("compare --rows 300 --cols 3 --solver auto --backend {backend} --json");
        let report = Sandbox::new().run(&command).exits(0).json();
        assert_eq!(report["runs"].as_array().unwrap().len(), 1);
        assert_eq!(report["runs"][0]["backend"], backend);
        assert_eq!(report["device"].is_null(), backend == "cpu");
        assert_eq!(report["verdicts"], serde_json::json!([]));
    }
}

#[test]
fn compare_takes_a_file() {
    let sandbox = Sandbox::new();
    let command = "compare anes96.csv --target vote --solver newton --repeats 1";
    let outcome = sandbox.copy("data/anes96.csv").run(command).exits(0);
    outcome
        .prints("logistic (anes96.csv)")
        .prints("newton  CPU")
        .prints("Faster, each with its best solver");
}
