//! LIBSVM, .npy and Parquet, and the tables that gradfit writes.

use gradfit::internal::base::write_atomically;
use gradfit::internal::design::{Roles, Training};
use gradfit::internal::io::{ReadOptions, open, write_table};
use gradfit::internal::table::Cells;
use ndarray::{Array2, ShapeBuilder, array};

use super::{fit, gzip, load, model, npy, rows, strings};
use crate::command::Sandbox;

fn numbers() -> Array2<f64> {
    Array2::from_shape_fn((9, 4), |(i, j)| ((i * i + 3 * i * j + j) % 11) as f64 - 4.0)
}

fn as_csv(array: &Array2<f64>) -> String {
    let line =
        |row: ndarray::ArrayView1<'_, f64>| row.map(f64::to_string).to_vec().join(",") + "\n";
    array.outer_iter().map(line).collect()
}

#[test]
fn libsvm_fills_in_zeros_and_keeps_its_labels() {
    let text = "# note\n-1\n+1 qid:3 3:-2 1:0.5 # why\r\n\n-1 2:1e2 \n";
    let training = load(text, &Roles::default()).unwrap();
    assert_eq!(training.data.names(), ["1", "2", "3"]);
    assert_eq!(
        rows(&training),
        [[0.; 4], [0.5, 0., -2., 1.], [0., 100., 0., 0.]]
    );
    assert_eq!(
        fit(text, "--l2 1").json()["classes"],
        serde_json::json!(["-1", "+1"])
    );

    let from_zero = load("1 0:5 1:6\n2 1:7\n", &Roles::default()).unwrap();
    assert_eq!(from_zero.data.names(), ["0", "1"]);
    fit("1 1:1\n0 2:x\n", "")
        .exits(1)
        .says("line 2")
        .says("\"2:x\"");
    fit("1 1:1\n0 2:1 2:3\n", "")
        .exits(1)
        .says("line 2")
        .says("twice");
}

#[test]
fn every_kind_of_npy_fits_like_its_csv() {
    let array = numbers();
    let mut by_columns = Array2::zeros(array.dim().f());
    by_columns.assign(&array);
    let mut big_endian = npy(&array);
    let (mark, data) = (big_endian.iter().position(|&b| b == b'<'), 8 * array.len());
    big_endian[mark.unwrap()] = b'>';
    big_endian
        .rchunks_mut(8)
        .take(data / 8)
        .for_each(<[u8]>::reverse);
    let files = [
        npy(&array),
        npy(&array.mapv(|x| x as f32)),
        npy(&array.mapv(|x| x as i16)),
        npy(&by_columns),
        gzip(&npy(&by_columns.mapv(|x| x as i64))),
        big_endian,
    ];
    for target in ["1", "2", "4"] {
        let roles = Roles {
            target: Some(target.into()),
            ..Roles::default()
        };
        let expected = rows(&load(as_csv(&array), &roles).unwrap());
        for file in &files {
            assert_eq!(rows(&load(file, &roles).unwrap()), expected);
        }
    }
}

#[test]
fn missing_values_in_a_mapped_file_are_found_after_all() {
    let mut array = numbers();
    array[[2, 1]] = f64::NAN;
    array[[5, 3]] = f64::NAN;
    for options in ["", "--missing impute", "--holdout 0.2"] {
        let mapped = fit(npy(&array), options)
            .says("\"2\" (1)")
            .says("\"4\" (1)");
        assert_eq!(model(mapped), model(fit(as_csv(&array), options)));
    }
    array[[5, 3]] = 0.0;
    fit(npy(&array), "--missing error")
        .exits(1)
        .says("row 3: column \"2\"");
    array[[7, 0]] = f64::INFINITY;
    fit(npy(&array), "")
        .exits(1)
        .says("row 8: column \"1\" is infinite");
}

#[test]
fn a_npy_header_is_not_believed() {
    let with_header = |header: &str| {
        let length = (header.len() as u16 + 1).to_le_bytes();
        [
            b"\x93NUMPY\x01\x00",
            &length[..],
            header.as_bytes(),
            b"\n",
            &[0; 64],
        ]
        .concat()
    };
    let shaped = |descr, shape| {
        with_header(&format!(
            "{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}"
        ))
    };
    fit(shaped("<f8", "(1000000000000, 128)"), "")
        .exits(1)
        .says("1024000000000000 bytes");
    fit(shaped("<f8", "(2, 2, 2)"), "")
        .exits(1)
        .says("3 dimensions");
    fit(shaped("|O", "(4, 2)"), "").exits(1).says("float32");
    fit(with_header(&"[".repeat(5000)), "")
        .exits(1)
        .says("header");
    fit(b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "")
        .exits(1)
        .says("limit");
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_types_become_numbers_and_labels() {
    // Written by pyarrow, in two row groups.
    let file = include_bytes!("../../fixtures/types.parquet");
    let roles = Roles {
        ignore: strings(&["id", "day", "tags"]),
        ..Roles::default()
    };
    let training = load(file, &roles).unwrap();
    let names = ["double", "half", "unsigned", "money", "flag", "town=Zürich"];
    assert_eq!(training.data.names(), names);
    let expected = [
        [1.5, 0.5, 1.0, 12.34, 1.0, 0.0, 3.0],
        [-2.25, -1.0, 4e9, -0.05, 0.0, 1.0, -1.0],
        [4.0, 3.0, 4.0, 7.5, 0.0, 0.0, 8.0],
    ];
    assert_eq!(rows(&training), expected);
    fit(file, "").exits(1).says("\"tags\" holds lists");
    fit(file, "--features day")
        .exits(1)
        .says("\"2024-01-05\" on row 1");
    fit(file, "--features id --categorical id --l2 1").prints("id=1152921504606846978");
    fit(&file[..file.len() / 2], "").exits(1).says("Parquet");
}

#[test]
fn written_tables_read_back_exactly() {
    let x = array![
        [0.1, -1e-300],
        [f64::NAN, 2.0],
        [1.0 / 3.0, 1e21],
        [5.0, 0.0]
    ];
    let y = array![[1.5f32], [2.0], [-3.25], [4.0]];
    let expected = [
        [0.1, -1e-300, 1.5],
        [1.0 / 3.0, 1e21, -3.25],
        [5.0, 0.0, 4.0],
    ];
    let folder = Sandbox::new();
    let parquet = cfg!(feature = "parquet").then_some("t.parquet");
    for name in ["t.csv", "t.TSV", "t.csv.gz", "t.npy"]
        .into_iter()
        .chain(parquet)
    {
        let path = folder.path(name);
        write_table(&path, &strings(&["a", "b,c", "y"]), 4, &|write| {
            let blocks = x.axis_chunks_iter(ndarray::Axis(0), 3);
            (blocks.zip(y.axis_chunks_iter(ndarray::Axis(0), 3)))
                .try_for_each(|(x, y)| write(&[Cells::F64(x), Cells::F32(y)]))
        })
        .unwrap();
        let source = open(&path, &ReadOptions::default(), None).unwrap();
        let mut training = Training::load(source, &Roles::default(), None).unwrap();
        training.search().unwrap();
        assert_eq!(rows(&training), expected, "{name}");
    }
}

#[test]
fn a_failed_write_leaves_the_old_file() {
    let folder = Sandbox::new();
    let path = folder.write("out", "old").path("out");
    let outcome = write_atomically(&path, |out| {
        out.write_all(&[b'x'; 1 << 20])?;
        Err(std::io::ErrorKind::StorageFull.into())
    });
    assert!(outcome.is_err());
    assert_eq!(folder.read("out"), "old");
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[cfg(feature = "parquet")]
#[test]
fn a_panic_in_the_parquet_crate_is_one_message() {
    let mut file = include_bytes!("../../fixtures/types.parquet").to_vec();
    file[304] = 2;
    let outcome = fit(file, "--ignore id,day,tags").exits(1).says("damaged");
    assert_eq!(outcome.stderr.lines().count(), 1, "{outcome:?}");
}
