//! Formulas: against R's model matrices, on bad input, and from the command.

mod commands;
mod faults;
mod matrices;

use std::path::PathBuf;

use gradfit::internal::design::{Roles, Training};
use gradfit::internal::io::{ReadOptions, open};
use gradfit::internal::table::Source;

fn file(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/data/formulas", name]
        .iter()
        .collect()
}

fn source(name: &str) -> Source {
    open(&file(name), &ReadOptions::default(), None).unwrap()
}

fn load_from(source: Source, formula: &str) -> gradfit::Result<Training> {
    let roles = Roles {
        formula: Some(formula.into()),
        ..Roles::default()
    };
    Training::load(source, &roles, None)
}

fn load(formula: &str) -> gradfit::Result<Training> {
    load_from(source("rows.csv"), formula)
}
