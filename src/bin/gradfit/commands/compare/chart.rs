//! The results as a chart of time against rows.

use gradfit::Solver;
use gradfit::internal::output::{count, counted, describe_device, shorten};

use super::results::{Group, Results, Run, Timing};
use super::{Hardware, Task};
use crate::plot::{Axis, Chart, Colour, Series};

/// A colour for each task, width and solver: solid on the CPU, dashed on the adapter. The adapter's cold
/// time, which setup and upload dominate, is drawn for the first of them.
pub fn chart(hardware: &Hardware, results: &Results) -> Chart {
    // Beside the first task's lines, another's single point would only crowd the legend.
    let sizes = |task| {
        results
            .groups
            .iter()
            .filter(move |group| group.task == task)
    };
    let is_drawn = |task| task == results.groups[0].task || sizes(task).count() > 1;
    let mut lines: Vec<(Task, usize, Solver)> = Vec::new();
    for group in results.groups.iter().filter(|group| is_drawn(group.task)) {
        for run in &group.runs {
            if !lines.contains(&(group.task, group.columns, run.solver)) {
                lines.push((group.task, group.columns, run.solver));
            }
        }
    }
    let one_task = lines.iter().all(|line| line.0 == lines[0].0);
    let one_width = lines.iter().all(|line| line.1 == lines[0].1);
    let adapter = hardware.adapter_label();
    let mut series = Vec::new();
    for (index, &(task, columns, solver)) in lines.iter().enumerate() {
        let mut name = match one_width {
            true => solver.to_string(),
            false => format!("{solver} x {}", count(columns)),
        };
        if !one_task {
            name = format!("{task}, {name}");
        }
        let line = |label: &str, on_adapter: bool, time: fn(&Run) -> Timing| {
            let groups = sizes(task).filter(|group| group.columns == columns);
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
    if let Some(group) = results.groups.first().filter(|_| one_task) {
        title += &format!(" a {} model", group.family);
        if one_width {
            title += &format!(" of {}", counted(group.columns, "column"));
        }
        title.extend(group.detail.iter().map(|detail| format!(", {detail}")));
    }
    let mut subtitle = shorten(&hardware.describe_cpu(), 50);
    if let Ok(adapter) = &hardware.adapter {
        subtitle += &format!("; {}", describe_device(Some(&adapter.info)));
    }
    let chart = Chart::new(title, Axis::log("Rows"), Axis::log("Seconds"));
    chart.subtitle(subtitle).with(series)
}
