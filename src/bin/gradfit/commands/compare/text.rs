//! The results as tables.

use gradfit::StopReason;
use gradfit::internal::output::{
    Align, Table, count, counted, describe_device, facts, harmless, significant,
};

use super::Hardware;
use super::results::{Group, Results, SpeedUp, Timing};
use super::workload::OPTIMUM_TOL;

/// A smaller speed-up is within the noise of a few repeats.
const CLEAR_LEAD: f64 = 1.2;

pub fn text(hardware: &Hardware, results: &Results) -> String {
    let reads = |name: String, ceiling| format!("{name}; reads {} GB/s", gigabytes(ceiling));
    let cpu = reads(hardware.describe_cpu(), hardware.cpu_ceiling);
    let adapter = match &hardware.adapter {
        Ok(adapter) => reads(describe_device(Some(&adapter.info)), adapter.ceiling),
        Err(_) => "none in use".into(),
    };
    let mut text = facts(&[("CPU", cpu), ("Adapter", adapter)]);
    for group in results.groups.iter().filter(|group| !group.runs.is_empty()) {
        let (work, source) = (describe(group), harmless(&group.source));
        text += &format!("\n{work} ({source})\n");
        text += &table(hardware, group).render();
    }
    let repeats = counted(results.repeats, "fit");
    text += &format!(
        "\nTimes are in milliseconds: the median of {repeats}, and half of their range.\n\
         Cold is Setup + Upload + Solve + Verify. Warm is the solver alone, on resident rows.\n\
         Speed-up is the CPU's time over the adapter's, which is charged for Verify when warm too.\n\
         Passes and GB/s are the warm solve's. Error is the distance from the float64 optimum.\n"
    );
    text + &verdict(hardware, results)
}

fn describe(group: &Group) -> String {
    let (rows, columns, family) = (count(group.rows), count(group.columns), group.family);
    match &group.detail {
        Some(detail) => format!("{rows} x {columns}, {family}, {detail}"),
        None => format!("{rows} x {columns}, {family}"),
    }
}

/// Which backend is faster for what, where both have been timed.
fn verdict(hardware: &Hardware, results: &Results) -> String {
    let adapter = hardware.adapter_label();
    let winner = |speed_up: f64| match speed_up {
        _ if speed_up >= CLEAR_LEAD => format!("{adapter}, {}", times(speed_up)),
        _ if speed_up.recip() >= CLEAR_LEAD => format!("CPU, {}", times(speed_up.recip())),
        _ => "about the same".into(),
    };
    let headings = [
        "Faster, each with its best solver",
        "Once",
        "Again, on resident rows",
    ];
    let mut table = Table::new(headings.map(|heading| (heading, Align::Left)));
    let mut all = Vec::new();
    for group in &results.groups {
        if let Some(best) = group.best_speed_up() {
            table.push([describe(group), winner(best.cold), winner(best.warm)]);
            all.push(best);
        }
    }
    if all.is_empty() {
        return String::new();
    }
    let wins = |time: fn(&SpeedUp) -> f64| {
        let won = all.iter().filter(|&best| time(best) >= CLEAR_LEAD);
        won.count()
    };
    let advice = match (wins(|best| best.cold), wins(|best| best.warm)) {
        _ if hardware.is_software() => {
            "This adapter is software, not a GPU, so --backend auto takes the CPU.".into()
        }
        (0, 0) => "Use the CPU: the GPU is not clearly faster for any of this work.".into(),
        (0, _) => {
            "Use the CPU for one fit. The GPU pays only when a Dataset is fitted again.".into()
        }
        (won, _) if won == all.len() => "Use the GPU: it is faster even from a cold start.".into(),
        (won, _) => format!(
            "Use the GPU for {won} of these {}, and the CPU for the rest.",
            all.len()
        ),
    };
    format!("\n{}\n{advice}\n", table.render())
}

fn table(hardware: &Hardware, group: &Group) -> Table {
    use Align::{Left, Right};
    let mut table = Table::new([
        ("Solver", Left),
        ("Backend", Left),
        ("Cold", Right),
        ("", Left),
        ("Speed-up", Right),
        ("Setup", Right),
        ("Upload", Right),
        ("Solve", Right),
        ("Verify", Right),
        ("Warm", Right),
        ("", Left),
        ("Speed-up", Right),
        ("Passes", Right),
        ("GB/s", Right),
        ("Of ceiling", Right),
        ("Error", Right),
        ("", Left),
    ]);
    let range = |time: Timing| format!("±{:.0}%", 50.0 * (time.max - time.min) / time.median);
    for run in &group.runs {
        let backend = ["CPU", hardware.adapter_label()][usize::from(run.on_adapter)];
        let stopped = match run.stop_reason {
            StopReason::Converged => "",
            StopReason::Separation => "separation",
            _ => "not converged",
        };
        let (speed_up, parts) = (group.speed_up(run), run.cold_parts);
        table.push([
            run.solver.to_string(),
            backend.into(),
            millis(run.cold.median),
            range(run.cold),
            speed_up.map_or(String::new(), |speed_up| times(speed_up.cold)),
            millis(parts.setup),
            millis(parts.upload),
            millis(parts.solve),
            millis(parts.verify),
            millis(run.warm.median),
            range(run.warm),
            speed_up.map_or(String::new(), |speed_up| times(speed_up.warm)),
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

fn times(ratio: f64) -> String {
    format!("{}x", significant(ratio, 2))
}

fn gigabytes(bytes: f64) -> String {
    significant(bytes / 1e9, 2)
}
