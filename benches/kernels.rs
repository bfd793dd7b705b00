//! The fused pass and the Hessian on both backends, beside each device's plain read bandwidth.
//!
//! After criterion's own output comes a table of the best times. `KERNELS_JSON` names a file for
//! the same figures, which `benches/peers.py` reads.

use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode, Throughput};
use gradfit::internal::backend::cpu::{self, CpuBackend};
use gradfit::internal::backend::gpu::{DeviceRows, Gpu};
use gradfit::internal::backend::{
    Backend, Batches, Descent, Fold, Gram, Penalty, Precision, Problem, Query, Sample,
};
use gradfit::internal::data::Frame;
use gradfit::{DeviceKind, Family, Features, Response, Synthetic};
use ndarray::Array2;
use serde::Serialize;

const WIDTHS: [usize; 3] = [16, 128, 1024];
const DESCENT_STEPS: usize = 32;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kernel {
    Fused,
    /// Fused passes back to back, which hides the round trip to a GPU as its ceiling does.
    Descent,
    FiveFolds,
    Hessian,
    HessianF64,
}

/// A device, and how many values each kernel is timed on.
struct Place {
    /// `cpu`, `gpu` or `software`.
    name: &'static str,
    gpu: Option<Gpu>,
    values: usize,
}

/// A kernel's best time.
#[derive(Serialize)]
struct Best {
    backend: &'static str,
    kernel: String,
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
    /// The CPU reads stored rows. A GPU makes its own.
    fn new(rows: usize, columns: usize, stored: bool) -> Self {
        let recipe = Synthetic::new(rows, columns).correlation(0.9);
        let (features, response) = if stored {
            let (x, y) = recipe.blocks().unwrap().read(0..rows);
            (x.into(), y.into())
        } else {
            recipe.generate().unwrap()
        };
        Self {
            features,
            response,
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
            folds: (kernel == Kernel::FiveFolds).then_some(&self.folds),
            family: Family::Logistic,
            outputs: 1,
            frame: &self.frame,
        }
    }

    fn descend(&self, backend: &dyn Backend) {
        let zeros = Array2::zeros(self.theta.dim());
        let run = Descent {
            rates: &[0.01; DESCENT_STEPS],
            batches: Batches::All,
            penalty: &Penalty {
                l1: zeros.clone(),
                l2: zeros,
                free: self.theta.mapv(|_| true),
            },
        };
        backend.descend(&mut self.theta.clone(), &run).unwrap();
    }

    fn run(&self, kernel: Kernel, backend: &dyn Backend) {
        let query = |fold| Query {
            theta: self.theta.clone(),
            fold,
        };
        let losses = |queries: &[Query]| _ = backend.losses(queries, Sample::ALL).unwrap();
        let gram =
            |precision| backend.gram(Gram::Hessian, &query(Fold::All), Sample::ALL, precision);
        match kernel {
            Kernel::Fused => losses(&[query(Fold::All)]),
            Kernel::Descent => self.descend(backend),
            Kernel::FiveFolds => losses(&[0, 1, 2, 3, 4].map(|fold| query(Fold::Without(fold)))),
            Kernel::Hessian => _ = gram(Precision::Single).unwrap(),
            Kernel::HessianF64 => _ = gram(Precision::Double).unwrap(),
        }
    }
}

fn places() -> Vec<Place> {
    let place = |name, gpu, values| Place { name, gpu, values };
    let mut places = vec![place("cpu", None, 128_000_000)];
    match Gpu::open(None) {
        Ok(gpu) if gpu.info().kind == DeviceKind::Software => {
            places.push(place("software", Some(gpu), 1_024_000));
        }
        Ok(gpu) => places.push(place("gpu", Some(gpu), 512_000_000)),
        Err(error) => eprintln!("Only the CPU is timed: {error}"),
    }
    places
}

/// Times one kernel, unless criterion's filter leaves it out.
fn bench(criterion: &mut Criterion, place: &Place, kernel: Kernel, cols: usize) -> Option<Best> {
    let is_hessian = matches!(kernel, Kernel::Hessian | Kernel::HessianF64);
    // A wide Hessian is bound by arithmetic, so fewer rows tell the same story sooner.
    let share = if is_hessian && cols > 128 && place.name != "gpu" {
        8
    } else {
        1
    };
    let rows = place.values / cols / share;
    let bytes = rows * cols * size_of::<f32>();
    let passes = if kernel == Kernel::Descent {
        DESCENT_STEPS
    } else {
        1
    };
    let name = serde_json::to_value(kernel).ok()?.as_str()?.to_owned();

    let (mut data, mut uploaded, mut best) = (None, None, Duration::MAX);
    let mut group = criterion.benchmark_group(format!("{}/{name}", place.name));
    group.sampling_mode(SamplingMode::Flat);
    group.throughput(Throughput::BytesDecimal((passes * bytes) as u64));
    group.bench_function(cols.to_string(), |bencher| {
        let data = data.get_or_insert_with(|| Workload::new(rows, cols, place.gpu.is_none()));
        let backend: Box<dyn Backend> = match &place.gpu {
            None => Box::new(CpuBackend::new(data.problem(kernel))),
            Some(gpu) => uploaded
                .get_or_insert_with(|| {
                    DeviceRows::upload(gpu, &data.features, &data.frame).unwrap()
                })
                .bind(data.problem(kernel))
                .unwrap(),
        };
        if best == Duration::MAX {
            // The first call compiles shaders.
            data.run(kernel, &*backend);
        }
        bencher.iter(|| {
            let start = Instant::now();
            data.run(kernel, &*backend);
            best = best.min(start.elapsed());
        });
    });
    group.finish();
    data?;
    drop(uploaded);
    let seconds = best.as_secs_f64() / passes as f64;
    Some(Best {
        backend: place.name,
        kernel: name,
        rows,
        cols,
        seconds,
        bytes_per_second: bytes as f64 / seconds,
        ceiling: match &place.gpu {
            Some(gpu) => gpu.read_bandwidth().unwrap(),
            None => cpu::read_bandwidth(),
        },
        flops: is_hessian.then(|| (rows * (cols + 1) * (cols + 2)) as f64 / seconds),
    })
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let mut results = Vec::new();
    for place in places() {
        use Kernel::{Descent, FiveFolds, Fused, Hessian, HessianF64};
        let kernels = match place.gpu {
            Some(_) => [Fused, Descent, FiveFolds, Hessian],
            None => [Fused, FiveFolds, Hessian, HessianF64],
        };
        for kernel in kernels {
            results.extend(WIDTHS.map(|cols| bench(&mut criterion, &place, kernel, cols)));
        }
    }
    let results: Vec<Best> = results.into_iter().flatten().collect();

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
