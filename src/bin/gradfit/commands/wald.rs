//! `gradfit wald`

use std::path::PathBuf;

use clap::Args;
use gradfit::Model;
use gradfit::internal::output::wald_table;
use serde_json::json;

use crate::console::{self, Status};

const EXAMPLES: &str = "\
Examples:
  gradfit wald model.json 'armlow = armplacebo'
  gradfit wald model.json 'age = 0, I(age^2) = 0' region";

/// Test linear hypotheses about the coefficients of a saved model
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct WaldArgs {
    /// A model that was fitted with standard errors
    model: PathBuf,
    /// Equations in the coefficients' names, with commas between those of one test, or a term's name
    #[arg(required = true, value_name = "HYPOTHESIS")]
    hypotheses: Vec<String>,
    /// Print the tests as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(args: WaldArgs) -> anyhow::Result<Status> {
    let model = Model::load(&args.model)?;
    let tests = args.hypotheses.iter().map(|text| model.wald_test(text));
    let tests = tests.collect::<gradfit::Result<Vec<_>>>()?;
    match args.json {
        true => console::print_json(json!({ "wald_tests": tests })),
        false => console::print(&wald_table(&tests).text()),
    }?;
    Ok(Status::Done)
}
