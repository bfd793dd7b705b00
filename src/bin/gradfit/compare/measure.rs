//! Timing fits.

use std::collections::HashMap;

use gradfit::internal::output::count;
use gradfit::{Device, Family, Solver, StopReason};
use serde::Serialize;

use super::{CompareArgs, Hardware, Workload};
use crate::progress::Bar;

pub struct Results {
    pub groups: Vec<Group>,
    pub notes: Vec<String>,
    pub repeats: usize,
}

/// The runs on one data set.
pub struct Group {
    pub source: String,
    pub family: Family,
    pub rows: usize,
    pub columns: usize,
    pub runs: Vec<Run>,
}

/// One solver on one backend.
pub struct Run {
    pub solver: Solver,
    pub on_adapter: bool,
    /// From rows on the host and an unopened device, to verified coefficients.
    pub cold: Timing,
    pub setup: f64,
    pub upload: Timing,
    pub verify: Timing,
    /// The solver alone, on rows that are already on the device.
    pub warm: Timing,
    /// The reads of the data in a warm solve.
    pub passes: f64,
    /// The speed of those reads and the device's limit, in bytes a second.
    pub speed: f64,
    pub ceiling: f64,
    pub error: Option<f64>,
    pub stop_reason: StopReason,
}

/// Seconds, over the repeats.
#[derive(Clone, Copy, Serialize)]
pub struct Timing {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}

impl Timing {
    /// There must be at least one value.
    fn of(seconds: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted: Vec<f64> = seconds.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len() - 1;
        Self {
            median: sorted[last / 2].midpoint(sorted[last.div_ceil(2)]),
            min: sorted[0],
            max: sorted[last],
        }
    }
}

pub struct Bench<'b> {
    args: &'b CompareArgs,
    hardware: &'b Hardware,
    bar: &'b Bar,
    /// A process compiles the shaders for a number of columns once, but every cold fit would.
    compile_seconds: HashMap<usize, f64>,
    results: Results,
}

impl<'b> Bench<'b> {
    pub fn new(args: &'b CompareArgs, hardware: &'b Hardware, bar: &'b Bar) -> Self {
        let notes = match &hardware.adapter {
            Err(reason) => vec![format!("only the CPU is timed: {reason}")],
            Ok(_) if hardware.is_software() => vec![SOFTWARE.into()],
            Ok(_) => Vec::new(),
        };
        Self {
            args,
            hardware,
            bar,
            compile_seconds: HashMap::new(),
            results: Results {
                groups: Vec::new(),
                notes,
                repeats: args.repeats.get(),
            },
        }
    }

    /// Times every solver on every backend. One that fails leaves a note, and the others go on.
    pub fn run(&mut self, workload: Workload) {
        let features = workload.data.features();
        let (rows, columns) = (features.rows(), features.columns());
        let shape = format!("{} x {}", count(rows), count(columns));
        if workload.error(&workload.optimum).is_none() {
            let reasons = workload.optimum.report.warnings.iter();
            let reasons: String = reasons.map(|why| format!("; {}", why.message)).collect();
            let note = format!("{shape} has no exact optimum to measure errors from{reasons}");
            self.results.notes.push(note);
        }
        let mut runs = Vec::new();
        for &solver in &self.args.solver {
            let backends = [(false, "CPU"), (true, self.hardware.adapter_label())];
            for &(on_adapter, name) in &backends[..1 + usize::from(self.hardware.adapter.is_ok())] {
                let label = format!("{solver} on {shape}, {name}");
                match self.time(&workload, solver, on_adapter, &label) {
                    Ok(run) => runs.push(run),
                    Err(error) => self.results.notes.push(format!("{label}: {error}")),
                }
            }
        }
        self.results.groups.push(Group {
            source: workload.source,
            family: workload.family,
            rows,
            columns,
            runs,
        });
    }

    pub fn finish(self) -> Results {
        self.results
    }

    fn time(
        &mut self,
        workload: &Workload,
        solver: Solver,
        on_adapter: bool,
        label: &str,
    ) -> gradfit::Result<Run> {
        let adapter = self.hardware.adapter.as_ref().ok().filter(|_| on_adapter);
        let device = adapter.map_or(Device::cpu(), |adapter| adapter.device.clone());
        let options = self.args.options(workload.family, solver);
        let (features, response) = (workload.data.features(), &workload.response);
        let (mut cold, mut warm) = (Vec::new(), Vec::new());
        let (fit, passes) = loop {
            self.bar.show(label, cold.len(), Some(self.results.repeats));
            // Choosing a device forgets the upload and the columns' moments.
            let data = workload.data.clone().on(device.clone());
            let fit = options.fit(&data, response)?;
            let again = adapter.map(|_| options.clone().verify(false).fit(&data, response));
            let again = again.transpose()?;
            let report = &again.as_ref().unwrap_or(&fit).report;
            cold.push(fit.report.seconds);
            warm.push(report.seconds.solve + report.seconds.verify);
            let passes = report.passes;
            if cold.len() == self.results.repeats {
                break (fit, passes);
            }
        };
        let setup = adapter.map_or(0.0, |adapter| {
            let compiling = self.compile_seconds.entry(features.columns()).or_default();
            *compiling += cold[0].setup;
            adapter.opening_seconds + *compiling
        });
        let warm = Timing::of(warm);
        let value_bytes = if on_adapter {
            4
        } else {
            features.value_bytes()
        };
        let bytes = features.rows() as f64 * (features.columns() * value_bytes) as f64;
        Ok(Run {
            solver,
            on_adapter,
            cold: Timing::of(cold.iter().map(|fit| fit.total - fit.setup + setup)),
            setup,
            upload: Timing::of(cold.iter().map(|fit| fit.upload)),
            verify: Timing::of(cold.iter().map(|fit| fit.verify)),
            warm,
            passes,
            speed: passes * bytes / warm.median,
            ceiling: adapter.map_or(self.hardware.cpu_ceiling, |adapter| adapter.ceiling),
            error: workload.error(&fit),
            stop_reason: fit.report.stop_reason,
        })
    }
}

const SOFTWARE: &str =
    "the adapter is software: it runs the shaders on the CPU, and its times say nothing of a GPU's";
