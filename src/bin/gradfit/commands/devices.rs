//! `gradfit devices`.

use anyhow::bail;
use clap::Args;
use gradfit::internal::backend::check::{self, Ceilings, Check};
use gradfit::internal::backend::cost::Machine;
use gradfit::internal::backend::gpu::Gpu;
use gradfit::internal::output::{
    Align, Table, count, counted, describe_device, facts, harmless, significant,
};
use gradfit::{Device, DeviceInfo, DeviceKind};
use indicatif::BinaryBytes;
use serde_json::json;

use crate::console::{self, Status};
use crate::progress::Bar;

/// List the adapters, with their type, limits and features, or check one
#[derive(Args)]
pub struct DevicesArgs {
    /// Run every kernel against float64 on the CPU, and time it; exit 1 if one is wrong
    #[arg(long)]
    check: bool,
    /// The adapter to check: its index, or part of its name [default: the first]
    #[arg(long, value_name = "NAME", requires = "check")]
    device: Option<String>,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(args: DevicesArgs) -> anyhow::Result<Status> {
    if args.check {
        return run_checks(&args);
    }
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

fn run_checks(args: &DevicesArgs) -> anyhow::Result<Status> {
    let bar = Bar::start("measuring the ceilings");
    let gpu = Gpu::open(args.device.as_deref())?;
    let ceilings = Ceilings::measure(&gpu);
    let starting = |kernel: &str, done, all| bar.show(kernel, done, Some(all));
    let checks = check::all(&gpu, ceilings.as_ref().ok().copied(), starting);
    let wrong = checks.iter().filter(|check| !check.passed).count();
    if wrong == 0 && gpu.info().kind != DeviceKind::Software {
        bar.show("measuring the rates for --backend auto", 0, None);
        Machine::learn(args.device.as_deref(), &gpu)?;
    }
    drop(bar);

    if args.json {
        console::print_json(json!({
            "adapters": Device::adapters(),
            "cpu_threads": rayon::current_num_threads(),
            "device": gpu.info(),
            "ceilings": ceilings.as_ref().ok(),
            "checks": checks,
            "passed": wrong == 0 && ceilings.is_ok(),
        }))?;
    } else {
        console::print(&report(gpu.info(), ceilings.as_ref().ok(), &checks))?;
    }
    if wrong > 0 {
        bail!(
            "{wrong} of {} checks failed, so this adapter computes wrongly; update its driver, \
             and until then use --backend cpu",
            checks.len()
        );
    }
    ceilings?;
    Ok(Status::Done)
}

fn report(adapter: &DeviceInfo, ceilings: Option<&Ceilings>, checks: &[Check]) -> String {
    use Align::{Left, Point, Right};
    let mut table = Table::new([
        ("Kernel", Left),
        ("Shape", Left),
        ("Error", Right),
        ("", Left),
        ("Rows", Right),
        ("ms", Point),
        ("Of ceiling", Right),
        ("", Left),
    ]);
    let mut notes = String::new();
    for check in checks {
        let shown = |value: Option<f64>, show: fn(f64) -> String| value.map_or("-".into(), show);
        table.push([
            check.kernel.into(),
            check.shape.clone(),
            shown(check.error, |error| format!("{error:.0e}")),
            if check.passed { "ok" } else { "WRONG" }.into(),
            count(check.rows),
            shown(check.seconds, |seconds| significant(1e3 * seconds, 3)),
            shown(check.share, |share| format!("{:.0}%", 100.0 * share)),
            check.bound.unwrap_or_default().into(),
        ]);
        if let Some(failure) = &check.failure {
            notes += &format!("{}, {}: {}\n", check.kernel, check.shape, harmless(failure));
        }
    }
    let mut lines = vec![("Adapter", harmless(&describe_device(Some(adapter))))];
    if let Some(ceilings) = ceilings {
        let billions = |rate: f64| significant(rate / 1e9, 3);
        lines.extend([
            (
                "Bandwidth",
                format!("{} GB/s", billions(ceilings.bytes_per_second)),
            ),
            (
                "Arithmetic",
                format!(
                    "{} GFLOP/s in float32",
                    billions(2.0 * ceilings.multiplies_per_second)
                ),
            ),
        ]);
    }
    let passed = checks.iter().filter(|check| check.passed).count();
    format!(
        "{}\n{}\n{notes}Errors are shares of the largest value, against float64 on the CPU. A time \
         is that of a whole call.\n{passed} of {} checks passed.\n",
        facts(&lines),
        table.render(),
        checks.len()
    )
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
        "{}: {}\n{}",
        adapter.index,
        harmless(&describe_device(Some(adapter))),
        facts(&lines)
    )
}
