//! Damaged bytes give an error or a usable result, and never a panic.

use gradfit::Model;
use gradfit::internal::design::{Missing, NewRows, Roles};
use gradfit::internal::io::{ReadOptions, open};
use ndarray::Array2;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{HOUSES, gzip, load, npy, rows};
use crate::command::Sandbox;

const MODEL: &str = include_str!("../../fixtures/model-v1-linear.json");

const BINARIES: [&[u8]; 6] = [
    include_bytes!("../../fixtures/declared.parquet"),
    include_bytes!("../../fixtures/embedding.parquet"),
    include_bytes!("../../fixtures/sales.xls"),
    include_bytes!("../../fixtures/sales.xlsx"),
    include_bytes!("../../fixtures/survey-114.dta"),
    include_bytes!("../../fixtures/survey-118.dta"),
];

/// `original` with one byte changed, so that its offsets still hold.
fn overwritten(original: &'static [u8]) -> impl Strategy<Value = Vec<u8>> {
    (0..original.len(), any::<u8>())
        .prop_map(|(at, byte)| [&original[..at], &[byte], &original[at + 1..]].concat())
}

/// `original` with some stretches replaced, mostly by bytes that mean something to a parser.
fn mangled(original: impl AsRef<[u8]>) -> impl Strategy<Value = Vec<u8>> {
    let original = original.as_ref().to_vec();
    let marks = select(&b"\",;\t |\n\r#:.-+e019?([{}])'\0\xff"[..]);
    let insertion = prop::collection::vec(prop_oneof![4 => marks, 1 => any::<u8>()], 0..4);
    let removal = prop_oneof![8 => 0..3usize, 1 => 0..400usize];
    prop::collection::vec((any::<Index>(), removal, insertion), 1..6).prop_map(move |edits| {
        let mut bytes = original.clone();
        for (place, removal, insertion) in edits {
            let start = place.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + removal), insertion);
        }
        bytes
    })
}

/// Whatever is accepted must be finite in every row that is used.
fn check(bytes: Vec<u8>, imputes: bool) {
    let roles = Roles {
        missing: if imputes {
            Missing::Impute
        } else {
            Missing::Drop
        },
        ..Roles::default()
    };
    if let Ok(mut training) = load(bytes, &roles)
        && training.search().is_ok()
    {
        assert_eq!(
            training.data.names().len(),
            training.data.features().columns()
        );
        assert!(rows(&training).concat().iter().all(|x| x.is_finite()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn delimited(bytes in mangled(HOUSES), imputes: bool) {
        check(bytes, imputes);
    }

    #[test]
    fn aligned(bytes in mangled("Title\n\"a b\" y\n 1,5  2\n 3,25  \"x\"\n 4  2\n"), imputes: bool) {
        check(bytes, imputes);
    }

    #[test]
    fn nothing_but_marks(text in "[\",;\t \n\r#1a.]{0,24}", imputes: bool) {
        check(text.into_bytes(), imputes);
    }

    #[test]
    fn gzipped(bytes in mangled(gzip(HOUSES.as_bytes()))) {
        check(bytes, false);
    }

    #[test]
    fn libsvm(bytes in mangled("+1 1:0.5 3:2\n-1 2:1e3\n+1 1:-1 2:2 3:3\n"), imputes: bool) {
        check(bytes, imputes);
    }

    #[test]
    fn numpy(bytes in mangled(npy(&Array2::<f32>::eye(6))), imputes: bool) {
        check(bytes, imputes);
    }

    #[test]
    fn binary_formats(
        bytes in select(&BINARIES[..]).prop_flat_map(|bytes| prop_oneof![mangled(bytes), overwritten(bytes)])
    ) {
        check(bytes, false);
    }

    #[test]
    fn model_file(bytes in mangled(MODEL)) {
        let folder = Sandbox::new();
        if let Ok(model) = Model::load(folder.write("model", bytes).path("model")) {
            let row = Array2::<f64>::ones((1, model.feature_names().len()));
            prop_assert_eq!(model.linear_predictor(row).unwrap().dim(), (1, 1));
            prop_assert_eq!(Model::from_json(&model.to_json()).unwrap(), model);
        }
    }

    #[test]
    fn rows_to_predict(bytes in mangled(HOUSES)) {
        let (folder, model) = (Sandbox::new(), Model::from_json(MODEL).unwrap());
        let path = folder.write("rows", bytes).path("rows");
        let options = ReadOptions { keep_empty_rows: true, ..ReadOptions::default() };
        let read = |rows| NewRows::for_prediction(&model, rows, &Roles::default(), &["town".into()]);
        if let Ok(new) = open(&path, &options, Some(&model)).and_then(read) {
            prop_assert_eq!(new.predict(gradfit::Device::cpu()).unwrap().nrows(), new.rows());
        }
    }
}
