//! The results as a table, as JSON and as a chart.

use gradfit::internal::output::{
    Align, Table, count, counted, describe_device, facts, harmless, shorten, significant,
};
use gradfit::{Solver, StopReason};
use serde_json::{Value, json};

use super::Hardware;
use super::measure::{Group, Results, Run, Timing};
use super::workload::OPTIMUM_TOL;
use crate::plot::{Axis, Chart, Colour, Series};

pub fn text(hardware: &Hardware, results: &Results) -> String {
    let reads = |name: String, ceiling| format!("{name}; reads {} GB/s", gigabytes(ceiling));
    let cpu = reads(hardware.describe_cpu(), hardware.cpu_ceiling);
    let adapter = match &hardware.adapter {
        Ok(adapter) => reads(describe_device(Some(&adapter.info)), adapter.ceiling),
        Err(_) => "none".into(),
    };
    let mut text = facts(&[("CPU", cpu), ("Adapter", adapter)]);
    for group in results.groups.iter().filter(|group| !group.runs.is_empty()) {
        let (rows, columns) = (count(group.rows), count(group.columns));
        let (source, family) = (harmless(&group.source), group.family);
        text += &format!("\n{rows} x {columns}, {family} ({source})\n");
        text += &table(hardware, group).render();
    }
    let repeats = counted(results.repeats, "fit");
    text + &format!(
        "\nTimes are in milliseconds: the median of {repeats}, and their range.\n\
         Cold is setup, upload, solve and verification. Warm is the solver alone, on resident rows.\n\
         Passes and GB/s are the warm solve's. Error is the distance from the float64 optimum.\n"
    )
}

fn table(hardware: &Hardware, group: &Group) -> Table {
    use Align::{Left, Right};
    let mut table = Table::new([
        ("Solver", Left),
        ("Backend", Left),
        ("Cold", Right),
        ("", Left),
        ("Setup", Right),
        ("Upload", Right),
        ("Verify", Right),
        ("Warm", Right),
        ("", Left),
        ("Passes", Right),
        ("GB/s", Right),
        ("Of ceiling", Right),
        ("Error", Right),
        ("", Left),
    ]);
    let range = |time: Timing| format!("({}-{})", millis(time.min), millis(time.max));
    for run in &group.runs {
        let backend = ["CPU", hardware.adapter_label()][usize::from(run.on_adapter)];
        let stopped = match run.stop_reason {
            StopReason::Converged => "",
            StopReason::Separation => "separation",
            _ => "not converged",
        };
        table.push([
            run.solver.to_string(),
            backend.into(),
            millis(run.cold.median),
            range(run.cold),
            millis(run.setup),
            millis(run.upload.median),
            millis(run.verify.median),
            millis(run.warm.median),
            range(run.warm),
            format!("{:.1}", run.passes),
            gigabytes(run.speed),
            format!("{:.0}%", 100.0 * run.speed / run.ceiling),
            match run.error {
                None => "-".into(),
                Some(..OPTIMUM_TOL) => format!("<{OPTIMUM_TOL:e}"),
                Some(error) => format!("{error:.0e}"),
            },
            stopped.into(),
        ]);
    }
    table
}

fn millis(seconds: f64) -> String {
    match 1e3 * seconds {
        ..0.005 => "0".into(),
        millis @ ..1.0 => format!("{millis:.2}"),
        millis => significant(millis, 2),
    }
}

fn gigabytes(bytes: f64) -> String {
    significant(bytes / 1e9, 2)
}

pub fn json(hardware: &Hardware, results: &Results) -> Value {
    let run = |group: &Group, run: &Run| {
        json!({
            "data": group.source,
            "family": group.family,
            "rows": group.rows,
            "cols": group.columns,
            "solver": run.solver,
            "backend": if run.on_adapter { "gpu" } else { "cpu" },
            "cold_seconds": run.cold,
            "setup_seconds": run.setup,
            "upload_seconds": run.upload,
            "verify_seconds": run.verify,
            "warm_seconds": run.warm,
            "passes": run.passes,
            "gb_per_second": run.speed / 1e9,
            "ceiling_gb_per_second": run.ceiling / 1e9,
            "error": run.error,
            "stop_reason": run.stop_reason,
        })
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
        "notes": results.notes,
    })
}

/// A colour for each solver and width: solid on the CPU, dashed on the adapter. The adapter's cold
/// time, which setup and upload dominate, is drawn for the first of them.
pub fn chart(hardware: &Hardware, results: &Results) -> Chart {
    let mut lines: Vec<(usize, Solver)> = Vec::new();
    for group in &results.groups {
        for run in &group.runs {
            if !lines.contains(&(group.columns, run.solver)) {
                lines.push((group.columns, run.solver));
            }
        }
    }
    let one_width = lines.iter().all(|line| line.0 == lines[0].0);
    let adapter = hardware.adapter_label();
    let mut series = Vec::new();
    for (index, &(columns, solver)) in lines.iter().enumerate() {
        let name = match one_width {
            true => solver.to_string(),
            false => format!("{solver} x {}", count(columns)),
        };
        let line = |label: &str, on_adapter: bool, time: fn(&Run) -> Timing| {
            let groups = (results.groups.iter()).filter(|group| group.columns == columns);
            let point = |group: &Group| {
                let mut runs = group.runs.iter();
                let run = runs.find(|run| run.solver == solver && run.on_adapter == on_adapter)?;
                Some((group.rows as f64, time(run).median))
            };
            let points: Vec<_> = groups.filter_map(point).collect();
            let series = Series::marked_line(format!("{name}, {label}"), points.clone());
            (!points.is_empty()).then(|| series.colour(Colour::Numbered(index)))
        };
        series.extend(line("CPU", false, |run| run.cold));
        series.extend(line(&format!("{adapter} warm"), true, |run| run.warm).map(Series::dashed));
        let cold = line(&format!("{adapter} cold"), true, |run| run.cold).filter(|_| index == 0);
        series.extend(cold.map(|cold| cold.colour(Colour::Black).dashed()));
    }
    let mut title = "Time to fit".to_string();
    if let Some(group) = results.groups.first() {
        title += &format!(" a {} model", group.family);
        if one_width {
            title += &format!(" of {}", counted(group.columns, "column"));
        }
    }
    let mut subtitle = shorten(&hardware.describe_cpu(), 50);
    if let Ok(adapter) = &hardware.adapter {
        subtitle += &format!("; {}", describe_device(Some(&adapter.info)));
    }
    let chart = Chart::new(title, Axis::log("Rows"), Axis::log("Seconds"));
    chart.subtitle(subtitle).with(series)
}
