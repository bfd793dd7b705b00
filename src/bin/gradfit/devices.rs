//! `gradfit devices`.

use clap::Args;
use gradfit::Device;
use gradfit::internal::output::{describe_device, harmless};
use serde_json::json;

use crate::console::{self, Status};

/// List the adapters, with their type, limits and features
#[derive(Args)]
pub struct DevicesArgs {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: DevicesArgs) -> anyhow::Result<Status> {
    let adapters = Device::adapters();
    if args.json {
        console::print_json(json!({ "adapters": adapters }))?;
        return Ok(Status::Done);
    }
    for adapter in &adapters {
        console::print(&(harmless(&describe_device(Some(adapter))) + "\n"))?;
    }
    Ok(Status::Done)
}
