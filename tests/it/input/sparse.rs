//! Files that leave out their zeros.

use super::*;

/// The same cells as LIBSVM and as CSV. Column 1 is a weight, and column 2 has a gap.
fn both_forms() -> (String, String) {
    let cell = |row: usize, j: usize| match j {
        1 => (1 + row % 3) as f64,
        2 if row == 5 => f64::NAN,
        _ if (row * 7 + j * j * 3 + row * j).is_multiple_of(11) || row == j => {
            (1 + (row + j) % 4) as f64
        }
        _ => 0.0,
    };
    let (mut sparse, mut dense) = (String::new(), String::from("label"));
    (1..=40).for_each(|j| dense += &format!(",{j}"));
    for row in 0..200 {
        let label = row * row % 13;
        (sparse, dense) = (format!("{sparse}\n{label}"), format!("{dense}\n{label}"));
        for (j, value) in (1..=40).map(|j| (j, cell(row, j))) {
            dense += &format!(",{value}");
            if value != 0.0 {
                sparse += &format!(" {j}:{value}");
            }
        }
    }
    (sparse, dense)
}

#[test]
fn libsvm_stays_sparse_and_takes_every_option_as_a_table_does() {
    let (sparse, dense) = both_forms();
    let training = load(&sparse, &Roles::default()).unwrap();
    assert!(training.data.features().parts().is_some());
    for options in [
        "",
        "--weights 1 --ignore 7,9",
        "--missing impute --categorical 3",
        "--offset 4 --cluster 5",
    ] {
        let options = format!("--family linear --target label --l2 0.01 {options}");
        let options = options.replace("--l2 0.01 --offset", "--offset");
        let wanted = model(fit(&dense, &format!("{options} --header")));
        let wanted = wanted["coefficients"].as_object().unwrap().iter();
        let wanted = Vec::from_iter(wanted.map(|(name, own)| (&**name, own.as_f64().unwrap())));
        assert_coefficients(fit(&sparse, &options), &wanted);
    }
}

#[test]
fn new_rows_may_have_fewer_indices_than_the_model_or_more() {
    let folder = Sandbox::new();
    folder
        .write("data", both_forms().0)
        .write("new", "0 3:2\n0 3:2 77:5\n0 3:nan\n");
    let report = (folder
        .run("fit data --family linear --l2 0.01 -o model --json")
        .exits(0))
    .json();
    let of = |value: &Value| value.as_f64().unwrap();
    let wanted = of(&report["intercept"]) + 2.0 * of(&report["coefficients"]["3"]);
    let found = folder.run("predict model new --json").exits(0).json();
    let found = &found["columns"]["prediction"];
    assert!((of(&found[0]) - wanted).abs() < 1e-12 && found[1] == found[0] && found[2].is_null());
}

#[test]
fn an_npz_has_the_rows_of_its_libsvm_twin_and_a_damaged_one_is_refused() {
    let folder = Sandbox::new();
    let [libsvm, npz] = ["data.svm", "data.npz"].map(|file| {
        folder
            .run(&format!(
                "synth --rows 300 --cols 60 --nonzeros 5 -o {file}"
            ))
            .exits(0);
        folder
            .run(&format!("fit {file} --l2 0.1 --json"))
            .exits(0)
            .json()["objective"]
            .as_f64()
    });
    assert!((libsvm.unwrap() - npz.unwrap()).abs() < 1e-6);
    let bytes = std::fs::read(folder.path("data.npz")).unwrap();
    fit(&bytes[..bytes.len() / 2], "")
        .exits(1)
        .says("cannot be read");
}
