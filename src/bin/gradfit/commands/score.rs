//! `gradfit score`

use std::path::PathBuf;

use clap::Args;
use gradfit::Model;
use gradfit::internal::design::NewRows;
use gradfit::internal::io::{display_name, open};
use gradfit::internal::output::{count, facts, metrics_json};
use serde_json::json;

use crate::args::data::{FileArgs, LabelArgs, OffsetArgs};
use crate::args::device::DeviceArgs;
use crate::console::{self, Status};
use crate::progress::Bar;

/// Report a model's metrics on labelled rows
#[derive(Args)]
pub struct ScoreArgs {
    /// A model saved by `fit -o` or `cv -o`
    model: PathBuf,
    /// The rows to score, in any format that `fit` reads. Columns are found by name
    data: PathBuf,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    labels: LabelArgs,
    #[command(flatten)]
    offset: OffsetArgs,
    #[command(flatten)]
    file: FileArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: ScoreArgs) -> anyhow::Result<Status> {
    let device = args.device.start()?;
    let model = Model::load(&args.model)?;
    let source = display_name(&args.data);
    let roles = args.labels.add_to(args.offset.roles());
    let bar = Bar::start(&format!("reading {source}"));
    let rows = open(&args.data, &args.labels.options(&args.file), Some(&model))?;
    let (new, metrics) = NewRows::score(&model, rows, &roles, device)?;
    drop(bar);

    let mut warnings = new.warnings("dropped");
    warnings.extend(new.doubt());
    console::warn(&warnings);
    let target = roles.target.as_deref().unwrap_or(model.target());
    let (used, dropped) = (new.rows_used(), new.rows() - new.rows_used());
    if args.json {
        console::print_json(json!({
            "family": model.family(),
            "target": target,
            "classes": model.classes(),
            "rows_used": used,
            "rows_dropped": dropped,
            "metrics": metrics_json(&metrics),
            "warnings": warnings,
        }))?;
    } else {
        let heading = facts(&[
            ("Data", source),
            ("Target", target.to_owned()),
            ("Family", model.family().to_string()),
            (
                "Rows",
                format!("{} used, {} dropped", count(used), count(dropped)),
            ),
        ]);
        console::print(&format!("{heading}\n{}", metrics.summary()))?;
    }
    Ok(Status::Done)
}
