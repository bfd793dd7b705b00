//! `gradfit effects`

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use clap::Args;
use gradfit::internal::io::{display_name, write_table};
use gradfit::internal::table::Cells;
use gradfit::ndarray::{Axis, aview1};
use gradfit::{Effect, Model, Warning, WarningKind};

use crate::console::{self, Status, usage};
use crate::files;

/// Write a model's fixed effects, one row for each group
#[derive(Args)]
pub struct EffectsArgs {
    /// A model saved by `fit -o`, whose formula has a |
    model: PathBuf,
    /// Write to a .csv, .tsv or .parquet file [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: EffectsArgs) -> anyhow::Result<Status> {
    files::check_outputs([&*args.model], args.output.as_deref())?;
    let model = Model::load(&args.model)?;
    let effects = model.effects();
    if effects.is_empty() {
        return Err(usage(format!(
            "{} has no fixed effects; they follow | in the --formula of a fit",
            display_name(&args.model)
        )));
    }
    let doubt = |effect: &Effect| {
        let message = format!(
            "the effects of {:?} are not identified: these are one solution of many",
            effect.name()
        );
        (!effect.is_identified()).then(|| Warning::new(WarningKind::RedundantColumn, message))
    };
    console::warn(&Vec::from_iter(effects.iter().filter_map(doubt)));

    let names = ["effect", "group", "value"].map(String::from);
    let rows = effects.iter().map(|effect| effect.groups().len()).sum();
    let output = args.output.as_deref().unwrap_or(Path::new("-"));
    files::writing(|| {
        write_table(output, &names, rows, &|write| {
            effects.iter().try_for_each(|effect| write(&cells(effect)))
        })
    })?;
    Ok(Status::Done)
}

fn cells(effect: &Effect) -> [Cells<'_>; 3] {
    let labels = effect.groups().iter().map(|label| Some(Cow::from(label)));
    [
        Cells::Text(vec![Some(effect.name().into()); effect.groups().len()]),
        Cells::Text(labels.collect()),
        Cells::F64(aview1(effect.values()).insert_axis(Axis(1))),
    ]
}
