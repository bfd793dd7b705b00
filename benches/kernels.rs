//! The CPU's fused pass and Hessian, beside its plain read bandwidth. A GPU's kernels are timed by
//! `gradfit devices --check`.
//!
//! Arguments select the benchmarks whose `cpu/KERNEL/COLUMNS` contains one of them. `KERNELS_JSON`
//! names a file for the table's figures, which `benches/peers.py` reads.

use std::time::{Duration, Instant};

use gradfit::internal::backend::cpu::{self, CpuBackend};
use gradfit::internal::backend::{
    Backend, Gram, Precision, Problem, Query, Resamples, Sample, View,
};
use gradfit::internal::data::Frame;
use gradfit::{Family, Features, Response, Synthetic};
use ndarray::Array2;
use serde::Serialize;

const WIDTHS: [usize; 3] = [16, 128, 1024];
/// Far more than any cache holds.
const VALUES: usize = 128_000_000;
const LEAST_RUNS: usize = 10;
const LEAST_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
enum Kernel {
    Fused,
    FiveFolds,
    Hessian,
    HessianF64,
}

const KERNELS: [(&str, Kernel); 4] = [
    ("fused", Kernel::Fused),
    ("five_folds", Kernel::FiveFolds),
    ("hessian", Kernel::Hessian),
    ("hessian_f64", Kernel::HessianF64),
];

/// A kernel's best time.
#[derive(Serialize)]
struct Best {
    backend: &'static str,
    kernel: &'static str,
    rows: usize,
    cols: usize,
    seconds: f64,
    bytes_per_second: f64,
    ceiling: f64,
    /// Of one triangle of a Hessian.
    flops: Option<f64>,
}

struct Workload {
    features: Features<'static>,
    response: Response<'static>,
    folds: Vec<u32>,
    frame: Frame,
    theta: Array2<f64>,
}

impl Workload {
    fn new(rows: usize, columns: usize) -> Self {
        let recipe = Synthetic::new(rows, columns).correlation(0.9);
        let (x, y) = recipe.blocks().unwrap().read(0..rows);
        Self {
            features: x.into(),
            response: y.into(),
            folds: (0..rows)
                .map(|row| (row % 1009 * 7919 % 5) as u32)
                .collect(),
            frame: Frame::identity(columns),
            theta: recipe.parameters().unwrap(),
        }
    }

    fn problem(&self, kernel: Kernel) -> Problem<'_> {
        Problem {
            features: &self.features,
            response: &self.response,
            targets: &[],
            resamples: match kernel {
                Kernel::FiveFolds => Resamples::Folds(&self.folds),
                _ => Resamples::None,
            },
            loss: Family::Logistic.loss(),
            outputs: 1,
            frame: &self.frame,
        }
    }

    fn run(&self, kernel: Kernel, backend: &dyn Backend) {
        let query = |view| Query {
            theta: self.theta.clone(),
            view,
        };
        let losses = |queries: &[Query]| _ = backend.losses(queries, Sample::ALL).unwrap();
        let gram =
            |precision| backend.gram(Gram::Hessian, &query(View::ALL), Sample::ALL, precision);
        match kernel {
            Kernel::Fused => losses(&[query(View::ALL)]),
            Kernel::FiveFolds => losses(&[0, 1, 2, 3, 4].map(|fold| query(View::kept(fold)))),
            Kernel::Hessian => _ = gram(Precision::Single).unwrap(),
            Kernel::HessianF64 => _ = gram(Precision::Double).unwrap(),
        }
    }
}

fn bench(name: &'static str, kernel: Kernel, cols: usize) -> Best {
    let is_hessian = matches!(kernel, Kernel::Hessian | Kernel::HessianF64);
    // A wide Hessian is bound by arithmetic, so fewer rows tell the same story sooner.
    let share = if is_hessian && cols > 128 { 8 } else { 1 };
    let rows = VALUES / cols / share;
    let data = Workload::new(rows, cols);
    let backend = CpuBackend::new(data.problem(kernel));
    let (began, mut runs, mut best) = (Instant::now(), 0, Duration::MAX);
    while runs < LEAST_RUNS || began.elapsed() < LEAST_TIME {
        let start = Instant::now();
        data.run(kernel, &backend);
        best = best.min(start.elapsed());
        runs += 1;
    }
    let seconds = best.as_secs_f64();
    Best {
        backend: "cpu",
        kernel: name,
        rows,
        cols,
        seconds,
        bytes_per_second: (rows * cols * size_of::<f32>()) as f64 / seconds,
        ceiling: cpu::read_bandwidth(),
        flops: is_hessian.then(|| (rows * (cols + 1) * (cols + 2)) as f64 / seconds),
    }
}

fn main() {
    let (flags, filters): (Vec<String>, Vec<String>) = std::env::args()
        .skip(1)
        .partition(|arg| arg.starts_with('-'));
    // `cargo test --all-targets` runs this too, but without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return;
    }
    let mut results = Vec::new();
    for (name, kernel) in KERNELS {
        for cols in WIDTHS {
            let path = format!("cpu/{name}/{cols}");
            if filters.is_empty() || filters.iter().any(|filter| path.contains(filter)) {
                eprintln!("Timing {path}");
                results.push(bench(name, kernel, cols));
            }
        }
    }

    println!("\nBackend   Kernel           Rows x cols      ms     GB/s  of ceiling  GFLOP/s");
    for best in &results {
        let flops = best.flops.map(|flops| format!("{:.0}", flops / 1e9));
        println!(
            "{:8}  {:11}  {:>8} x {:<4} {:7.2}  {:7.2}  {:3.0}% {:5.1}  {:>7}",
            best.backend,
            best.kernel,
            best.rows,
            best.cols,
            best.seconds * 1e3,
            best.bytes_per_second / 1e9,
            100.0 * best.bytes_per_second / best.ceiling,
            best.ceiling / 1e9,
            flops.unwrap_or_default(),
        );
    }
    if let Some(path) = std::env::var_os("KERNELS_JSON") {
        std::fs::write(path, serde_json::to_string(&results).unwrap()).unwrap();
    }
}
