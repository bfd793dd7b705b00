//! What a fit would cost on the CPU and on a GPU: one formula, with each backend's own rates.

mod measure;
mod method;

use serde::{Deserialize, Serialize};

pub use method::{LARGEST_MATRIX, PRECONDITIONING_ROWS_PER_COLUMN, ROWS_PER_COLUMN, Size};

use super::gpu::{Gpu, SPARSE_DEVICE_MATRIX};
use super::kept;
use crate::Result;

/// A row's response and loss cost as much as this many of its values.
const ROW_OVERHEAD: f64 = 16.0;
/// From this many rows, a batch of `sgd` is shared out like a pass, and read about half as fast.
const PARALLEL_BATCH: usize = 2048;
/// The estimates are rough, so a GPU must promise to take no more than this share of the time.
const MARGIN: f64 = 0.8;
/// No driver opens a card and loads its kernels sooner.
const LEAST_SETUP_SECONDS: f64 = 0.2;
/// An entry of sparse rows costs as much as this many dense values, since its factor is fetched
/// from anywhere. Each plane pays that again.
const ENTRY_VALUES: f64 = 6.0;
/// Packing sparse rows for a device, in passes of the host.
const PACKING_PASSES: f64 = 20.0;
/// One thread converts a parameter for the device, and its gradient back, in this many values' time.
const PARAMETER_VALUES: f64 = 30.0;

/// The work that a solver expects, whatever the number of rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Demand {
    /// Evaluations of all the rows.
    pub passes: f64,
    /// The outputs of all the queries in each.
    pub planes: f64,
    /// Hessians, as shares of all the rows.
    pub hessians: f64,
    pub parameters: f64,
    pub round_trips: f64,
    /// The epochs of `sgd`, and the rows in a batch.
    pub epochs: Option<(f64, usize)>,
    /// The passes with which the host checks a GPU.
    pub checks: f64,
}

/// The rows, and where they are.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub rows: usize,
    pub columns: usize,
    /// The cells that are stored, if the rows are sparse.
    pub entries: Option<usize>,
    /// Whether they are on the device already.
    pub is_uploaded: bool,
    /// Whether opening the device is shared among so much work that it does not count.
    pub is_open: bool,
    pub memory_limit: Option<u64>,
}

/// One backend's seconds for each unit of work.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Rates {
    /// A value, in a pass of one output.
    value: f64,
    /// A value, for each further output.
    plane: f64,
    /// A multiply in one triangle of a Hessian.
    multiply: f64,
    round_trip: f64,
    /// A step of `sgd`, and a value in its batch.
    step: f64,
    batch_value: f64,
}

/// The rates of a host and one of its adapters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Machine {
    /// Whose rates these are.
    identity: String,
    cpu: Rates,
    gpu: Rates,
    setup: f64,
    /// A value.
    upload: f64,
    memory_bytes: Option<u64>,
}

impl Load {
    fn values(&self) -> f64 {
        let dense = self.rows as f64 * self.columns as f64;
        let stored = self
            .entries
            .map_or(dense, |entries| ENTRY_VALUES * entries as f64);
        stored + self.rows as f64 * ROW_OVERHEAD
    }
}

impl Rates {
    /// A slow processor's, for deciding whether anything is worth measuring.
    fn nominal() -> Self {
        let threads = rayon::current_num_threads().min(16) as f64;
        Self {
            value: 1.0 / (1e9 * threads),
            plane: 1.0 / (3e9 * threads),
            multiply: 1.0 / (2e10 * threads),
            round_trip: 0.0,
            step: 1e-6,
            batch_value: 1e-9,
        }
    }

    fn pass(&self, load: &Load, planes: f64) -> f64 {
        let plane = load.entries.map_or(self.plane, |_| self.value);
        load.values() * (self.value + (planes - 1.0).max(0.0) * plane)
    }

    fn hessian(&self, load: &Load, demand: &Demand) -> f64 {
        let (rows, pass) = (load.rows as f64, self.pass(load, 1.0));
        let outputs = demand.parameters / (1 + load.columns) as f64;
        pass + match load.entries {
            Some(entries) => 0.25 * entries as f64 / rows * outputs.powi(2) * pass,
            None => rows * 0.5 * demand.parameters.powi(2) * self.multiply,
        }
    }

    fn seconds(&self, load: &Load, demand: &Demand) -> f64 {
        let (rows, pass) = (load.rows as f64, self.pass(load, demand.planes));
        let steps = demand.epochs.map_or(0.0, |(epochs, size)| {
            let reading = match size < PARALLEL_BATCH {
                true => load.values() * self.batch_value * demand.planes,
                false => 2.0 * pass,
            };
            epochs * (rows / size as f64 * self.step + reading)
        });
        demand.passes * pass
            + demand.hessians * self.hessian(load, demand)
            + demand.round_trips * self.round_trip
            + steps
    }
}

/// Whether any GPU could end this work sooner. If not, no driver need be loaded.
pub fn could_repay_a_gpu(load: &Load, demand: &Demand) -> bool {
    load.is_uploaded || load.is_open || Rates::nominal().seconds(load, demand) > LEAST_SETUP_SECONDS
}

impl Machine {
    /// What was last measured for the adapter that `name` picks. Keeping it makes a rerun take
    /// the same path, and spares a fit that the CPU wins the loading of a driver.
    pub fn recall(name: Option<&str>) -> Option<Self> {
        serde_json::from_slice(&kept::load(&Self::file(name))?).ok()
    }

    /// Measures the host and `gpu`, which `name` picked, and keeps the result.
    pub fn learn(name: Option<&str>, gpu: &Gpu) -> Result<Self> {
        let machine = measure::machine(gpu)?;
        if let Ok(json) = serde_json::to_vec(&machine) {
            kept::save(&Self::file(name), &json);
        }
        Ok(machine)
    }

    fn file(name: Option<&str>) -> String {
        let name = kept::checksum(name.unwrap_or_default().as_bytes());
        let (version, threads) = (env!("CARGO_PKG_VERSION"), rayon::current_num_threads());
        format!("rates-{version}-{threads}-{name:08x}")
    }

    fn identity(gpu: &Gpu) -> String {
        let info = gpu.info();
        format!("{} {} {}", info.name, info.api, info.driver)
    }

    pub fn describes(&self, gpu: &Gpu) -> bool {
        self.identity == Self::identity(gpu)
    }

    pub fn prefers_gpu(&self, load: &Load, demand: &Demand) -> bool {
        let upload = load.values() * self.upload;
        let room = [self.memory_bytes, load.memory_limit]
            .into_iter()
            .flatten()
            .min();
        let resident = room.map_or(1.0, |room| {
            (0.7 * room as f64 / (4.0 * load.values())).min(1.0)
        });
        let sweeps = demand.passes + demand.hessians + demand.epochs.map_or(0.0, |(all, _)| all);
        let mut on_gpu = self.gpu.seconds(load, demand)
            + sweeps * (1.0 - resident) * upload
            + demand.checks * self.cpu.pass(load, demand.planes);
        let mut on_cpu = self.cpu.seconds(load, demand);
        if !load.is_uploaded {
            on_gpu += upload + if load.is_open { 0.0 } else { self.setup };
            // The moments, which an upload takes on its way.
            on_cpu += self.cpu.pass(load, 1.0);
        }
        if load.entries.is_some() {
            on_gpu += self.sparse_overheads(load, demand);
        }
        on_gpu < MARGIN * on_cpu
    }

    /// What sparse rows cost a GPU beyond their passes.
    fn sparse_overheads(&self, load: &Load, demand: &Demand) -> f64 {
        let (epochs, steps) = (demand.epochs).map_or((0.0, 0.0), |(epochs, size)| {
            (epochs, epochs * (load.rows / size) as f64)
        });
        let packings = f64::from(!load.is_uploaded) + epochs;
        let parameters = demand.planes * load.columns as f64;
        let call = self.gpu.round_trip + parameters * PARAMETER_VALUES * self.cpu.batch_value;
        let hessian = match demand.parameters <= SPARSE_DEVICE_MATRIX as f64 {
            true => self.gpu.pass(load, 1.5 * demand.planes * demand.parameters),
            false => self.cpu.hessian(load, demand),
        };
        packings * PACKING_PASSES * self.cpu.pass(load, 1.0)
            + (demand.passes + steps) * call
            + demand.hessians * hessian
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOAD: Load = Load {
        rows: 4_000_000,
        columns: 128,
        entries: None,
        is_uploaded: false,
        is_open: false,
        memory_limit: None,
    };

    fn passes(passes: f64) -> Demand {
        Demand {
            passes,
            planes: 1.0,
            round_trips: passes,
            checks: 1.0,
            ..Demand::default()
        }
    }

    /// A pass over `LOAD` takes the host 58 ms, and the device that over `speedup`.
    fn machine(speedup: f64) -> Machine {
        let rates = |value: f64, round_trip| Rates {
            value,
            plane: value / 4.0,
            multiply: value / 20.0,
            round_trip,
            step: round_trip / 10.0,
            batch_value: value,
        };
        Machine {
            identity: String::new(),
            cpu: rates(1e-10, 0.0),
            gpu: rates(1e-10 / speedup, 1e-4),
            setup: 0.5,
            upload: 2e-10,
            memory_bytes: Some(16 << 30),
        }
    }

    #[test]
    fn a_gpu_is_taken_only_where_its_own_time_and_all_overheads_leave_a_gain() {
        let (fast, few, many) = (machine(50.0), passes(5.0), passes(100.0));
        assert!(!fast.prefers_gpu(&LOAD, &few) && fast.prefers_gpu(&LOAD, &many));
        assert!(!machine(1.0).prefers_gpu(&LOAD, &many));
        let mut load = LOAD;
        load.is_uploaded = true;
        assert!(fast.prefers_gpu(&load, &few));
        load.rows = 1000;
        assert!(
            !fast.prefers_gpu(&load, &many),
            "round trips are all it does"
        );
        load = LOAD;
        load.memory_limit = Some(100 << 20);
        assert!(!fast.prefers_gpu(&load, &many), "every pass is an upload");
    }

    #[test]
    fn sparse_rows_are_priced_by_their_entries_and_their_packing() {
        let sparse = |columns, entries| Load {
            columns,
            entries: Some(entries),
            ..LOAD
        };
        let (fast, text) = (machine(50.0), sparse(1_000_000, 200_000_000));
        assert!(fast.prefers_gpu(&text, &passes(90.0)) && !fast.prefers_gpu(&text, &passes(15.0)));
        let by_batches = Demand {
            epochs: Some((90.0, 1024)),
            ..passes(90.0)
        };
        assert!(!fast.prefers_gpu(&text, &by_batches));
        let wide = sparse(60_000_000, 200_000_000);
        assert!(
            !fast.prefers_gpu(&wide, &passes(90.0)),
            "parameters travel on every pass"
        );
    }

    #[test]
    fn small_work_loads_no_driver() {
        let small = Load {
            rows: 10_000,
            ..LOAD
        };
        assert!(!could_repay_a_gpu(&small, &passes(6.0)));
        assert!(could_repay_a_gpu(&LOAD, &passes(100.0)));
    }
}
