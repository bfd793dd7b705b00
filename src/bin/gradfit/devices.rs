//! `gradfit devices`.

use clap::Args;
use gradfit::internal::backend::gpu::Gpu;
use gradfit::internal::output::{counted, describe_device, facts, harmless};
use gradfit::{Device, DeviceInfo, DeviceKind};
use indicatif::BinaryBytes;
use serde_json::json;

use crate::console::{self, Status};

/// List the adapters, with their type, limits and features
#[derive(Args)]
pub struct DevicesArgs {
    /// Print the list as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(args: DevicesArgs) -> anyhow::Result<Status> {
    let (adapters, threads) = (Device::adapters(), rayon::current_num_threads());
    if args.json {
        console::print_json(json!({ "adapters": adapters, "cpu_threads": threads }))?;
    } else {
        let mut parts: Vec<String> = adapters.iter().map(describe).collect();
        parts.push(format!("CPU, {}\n", counted(threads, "thread")));
        console::print(&parts.join("\n"))?;
    }
    // The failure to open one says what to install on this system.
    if adapters.is_empty()
        && let Err(advice) = Gpu::open(None)
    {
        console::say("note", &advice.to_string());
    }
    Ok(Status::Done)
}

fn describe(adapter: &DeviceInfo) -> String {
    let or_none = |text: String| if text.is_empty() { "none".into() } else { text };
    let lanes = adapter.subgroup_lanes.map(|lanes| match lanes {
        (least, most) if least == most => format!("{least} lanes"),
        (least, most) => format!("{least} to {most} lanes"),
    });
    let workgroup = format!(
        "{} threads, {} of memory",
        adapter.max_workgroup_threads,
        BinaryBytes(adapter.max_workgroup_bytes.into())
    );
    let memory = adapter.memory_bytes.map(|n| BinaryBytes(n).to_string());
    let mut lines = vec![
        ("  Driver", format!("{} {}", adapter.api, adapter.driver)),
        ("  Memory", memory.unwrap_or_else(|| "unknown".into())),
        (
            "  Binding",
            BinaryBytes(adapter.max_binding_bytes).to_string(),
        ),
        ("  Workgroup", workgroup),
        ("  Subgroup", or_none(lanes.unwrap_or_default())),
        ("  Features", or_none(adapter.features.join(", "))),
    ];
    if adapter.kind == DeviceKind::Software {
        lines.push((
            "  Note",
            "it runs shaders on the CPU, so --backend auto never takes it".into(),
        ));
    }
    format!(
        "{}\n{}",
        harmless(&describe_device(Some(adapter))),
        facts(&lines)
    )
}
