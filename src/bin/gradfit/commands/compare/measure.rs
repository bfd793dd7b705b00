//! Timing fits.

use std::collections::HashMap;

use gradfit::internal::output::count;
use gradfit::{Device, Family, Features, Solver};

use super::results::{Group, Parts, Results, Run, Timing};
use super::{CompareArgs, Hardware, Task, Workload};
use crate::args::device::Backend;
use crate::progress::Bar;

pub struct Bench<'b> {
    args: &'b CompareArgs,
    hardware: &'b Hardware,
    bar: &'b Bar,
    /// A process compiles the shaders for a family and a width once, but every cold fit would.
    compile_seconds: HashMap<(Family, usize), f64>,
    /// The work whose shaders have been run.
    primed: Vec<(Task, usize, Solver)>,
    results: Results,
}

impl<'b> Bench<'b> {
    pub fn new(args: &'b CompareArgs, hardware: &'b Hardware, bar: &'b Bar) -> Self {
        let mut notes = match &hardware.adapter {
            Err(reason) => Vec::from_iter(
                reason
                    .iter()
                    .map(|why| format!("only the CPU is timed: {why}")),
            ),
            Ok(_) if hardware.is_software() => vec![SOFTWARE.into()],
            Ok(_) => Vec::new(),
        };
        if cfg!(debug_assertions) {
            notes.push("this is a debug build, which slows the CPU most; use --release".into());
        }
        Self {
            args,
            hardware,
            bar,
            compile_seconds: HashMap::new(),
            primed: Vec::new(),
            results: Results {
                groups: Vec::new(),
                notes,
                repeats: args.repeats.get(),
            },
        }
    }

    /// Times every solver on every backend. One that fails leaves a note, and the others go on.
    pub fn run(&mut self, workload: &Workload) {
        let features = workload.data.features();
        let (rows, columns) = (features.rows(), features.columns());
        let (task, detail) = (workload.task, workload.detail());
        let mut shape = format!("{} x {}", count(rows), count(columns));
        shape.extend(detail.iter().map(|detail| format!(", {detail}")));
        if workload.error(&workload.optimum).is_none() {
            let reasons = workload.optimum.report.warnings.iter();
            let reasons: String = reasons.map(|why| format!("; {}", why.message)).collect();
            let note = format!("{shape} has no exact optimum to measure errors from{reasons}");
            self.results.notes.push(note);
        }
        let mut runs = Vec::new();
        let mut backends = Vec::new();
        if self.args.device.backend != Backend::Gpu {
            backends.push((false, "CPU"));
        }
        if self.hardware.adapter.is_ok() {
            backends.push((true, self.hardware.adapter_label()));
        }
        for &solver in self.args.solvers(task) {
            for &(on_adapter, name) in &backends {
                let label = format!("{solver} on {shape}, {name}");
                match self.time(workload, solver, on_adapter, &label) {
                    Ok(run) => runs.push(run),
                    Err(error) => self.results.notes.push(format!("{label}: {error}")),
                }
            }
        }
        self.results.groups.push(Group {
            task,
            detail,
            source: workload.source.clone(),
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
        let options = self.args.options(workload.task, workload.family, solver);
        let (features, response) = (workload.data.features(), &workload.response);
        // Choosing a device forgets the upload and the columns' moments.
        let fresh = || workload.data.clone().on(device.clone());
        let run = |options, data: &_| workload.task.run(options, data, response);
        let unverified = options.clone().verify(false);
        let work = (workload.task, features.columns(), solver);
        self.bar.show(label, 0, Some(self.results.repeats));
        let is_new = on_adapter && !self.primed.contains(&work);
        self.primed.extend(is_new.then_some(work));
        let first = is_new.then(|| run(&options, &fresh()));
        let first = first.transpose()?.map(|fit| fit.report.seconds);
        let (mut cold, mut warm) = (Vec::new(), Vec::new());
        let (fit, passes) = loop {
            self.bar.show(label, cold.len(), Some(self.results.repeats));
            let data = fresh();
            let fit = run(&options, &data)?;
            let again = adapter.map(|_| run(&unverified, &data));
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
            let compiling = self
                .compile_seconds
                .entry((workload.family, features.columns()))
                .or_default();
            // Some drivers finish compiling at the first dispatch, which no fit counts as setup.
            let usual = Timing::of(cold.iter().map(|fit| fit.total - fit.setup)).median;
            *compiling +=
                cold[0].setup + first.map_or(0.0, |fit| (fit.total - usual).max(fit.setup));
            adapter.opening_seconds + *compiling
        });
        let parts = |fit: &gradfit::Seconds| Parts {
            setup,
            upload: fit.upload,
            solve: (fit.total - fit.setup - fit.upload - fit.verify).max(0.0),
            verify: fit.verify,
        };
        let cold: Vec<Parts> = cold.iter().map(parts).collect();
        let warm = Timing::of(warm);
        let value_bytes = if on_adapter {
            4
        } else {
            features.value_bytes()
        };
        let bytes = stored_bytes(features, value_bytes) as f64;
        Ok(Run {
            solver,
            on_adapter,
            cold: Timing::of(cold.iter().map(Parts::total)),
            cold_parts: Parts::of_median(&cold),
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

/// What a pass must read at least once. An index or a factor's code takes 4 bytes.
fn stored_bytes(features: &Features<'_>, value_bytes: usize) -> usize {
    let Some(parts) = features.parts() else {
        return features.entries() * value_bytes;
    };
    let sparse = parts.sparse.as_ref().map_or(0, |sparse| sparse.entries());
    let row = parts.dense_places().len() * value_bytes + 4 * parts.factors.len();
    sparse * (4 + value_bytes) + parts.rows * row
}

const SOFTWARE: &str =
    "the adapter is software: it runs the shaders on the CPU, and its times say nothing of a GPU's";
