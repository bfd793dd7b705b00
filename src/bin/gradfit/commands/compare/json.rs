//! The results as JSON.

use serde_json::{Value, json};

use super::Hardware;
use super::results::{Group, Results, Run};

pub fn json(hardware: &Hardware, results: &Results) -> Value {
    let run = |group: &Group, run: &Run| {
        json!({
            "workload": group.task,
            "data": group.source,
            "family": group.family,
            "rows": group.rows,
            "cols": group.columns,
            "solver": run.solver,
            "backend": if run.on_adapter { "gpu" } else { "cpu" },
            "cold_seconds": run.cold,
            "cold_parts": run.cold_parts,
            "setup_seconds": run.cold_parts.setup,
            "upload_seconds": run.upload,
            "verify_seconds": run.verify,
            "warm_seconds": run.warm,
            "speed_up": group.speed_up(run),
            "passes": run.passes,
            "gb_per_second": run.speed / 1e9,
            "ceiling_gb_per_second": run.ceiling / 1e9,
            "error": run.error,
            "stop_reason": run.stop_reason,
        })
    };
    let verdict = |group: &Group| {
        Some(json!({
            "workload": group.task,
            "rows": group.rows,
            "cols": group.columns,
            "speed_up": group.best_speed_up()?,
        }))
    };
    let groups = results.groups.iter();
    let runs = groups.flat_map(|group| group.runs.iter().map(move |one| run(group, one)));
    json!({
        "cpu": {
            "name": hardware.processor,
            "threads": hardware.threads,
            "ceiling_gb_per_second": hardware.cpu_ceiling / 1e9,
        },
        "device": hardware.adapter.as_ref().ok().map(|adapter| json!({
            "name": adapter.info.name,
            "type": adapter.info.kind,
            "ceiling_gb_per_second": adapter.ceiling / 1e9,
        })),
        "repeats": results.repeats,
        "runs": runs.collect::<Vec<_>>(),
        "verdicts": results.groups.iter().filter_map(verdict).collect::<Vec<_>>(),
        "notes": results.notes,
    })
}
