//! Timing the same few calls on both backends.

use std::time::Instant;

use ndarray::Array2;

use super::{Load, Machine, Rates};
use crate::backend::cpu::CpuBackend;
use crate::backend::gpu::{DeviceRows, Forecast, Gpu};
use crate::backend::{
    Backend, Batches, Descent, Gram, Penalty, Precision, Problem, Query, Resamples, Sample, View,
};
use crate::data::{Frame, Shuffle};
use crate::{DeviceKind, Family, Features, Response, Result, Synthetic};

/// 256 MB, which few caches hold. Where one does, the CPU seems faster, which is the safe side.
const ROWS: usize = 1 << 19;
const SOFTWARE_ROWS: usize = 1 << 14;
const COLUMNS: usize = 128;
const QUERIES: usize = 8;
const STEPS: usize = 16;
const BATCHES: [usize; 2] = [256, 1024];

pub fn machine(gpu: &Gpu) -> Result<Machine> {
    let rows = if gpu.info().kind == DeviceKind::Software {
        SOFTWARE_ROWS
    } else {
        ROWS
    };
    let (x, y) = Synthetic::new(rows, COLUMNS).blocks()?.read(0..rows);
    let (features, response) = (Features::from(x), Response::new(y));
    let problem = Problem {
        features: &features,
        response: &response,
        targets: &[],
        resamples: Resamples::None,
        loss: Family::Logistic.loss(),
        outputs: 1,
        frame: &Frame::identity(COLUMNS),
    };
    let load = &Load {
        rows,
        columns: COLUMNS,
        entries: None,
        is_uploaded: false,
        is_open: false,
        memory_limit: None,
    };
    let forecast = Forecast {
        queries: QUERIES,
        hessians: true,
        batch_size: Some(BATCHES[0]),
        descent: true,
        ..Forecast::of(problem.loss, 1, &response)
    };
    let upload = || DeviceRows::upload_measuring(gpu, &features, None);
    // The first upload also makes the staging buffers and the kernels.
    let first = seconds(1, || gpu.preparing(&features, &forecast, upload))?;
    let later = seconds(2, upload)?;
    let (uploaded, _) = upload()?;
    let on_gpu = rates(&*uploaded.bind(problem)?, load)?;
    Ok(Machine {
        identity: Machine::identity(gpu),
        cpu: rates(&CpuBackend::new(problem), load)?,
        gpu: on_gpu,
        setup: gpu.opening_seconds() + (first - later).max(0.0),
        upload: later / load.values(),
        memory_bytes: gpu.info().memory_bytes,
    })
}

/// The best time of a call.
pub fn seconds<T>(trials: usize, mut call: impl FnMut() -> Result<T>) -> Result<f64> {
    (0..trials).try_fold(f64::INFINITY, |best, _| {
        let (start, _value) = (Instant::now(), call()?);
        Ok(start.elapsed().as_secs_f64().min(best))
    })
}

fn rates(backend: &dyn Backend, load: &Load) -> Result<Rates> {
    let theta = Array2::from_elem((1, 1 + COLUMNS), 0.01);
    let query = Query {
        theta: theta.clone(),
        view: View::ALL,
    };
    let pass =
        |queries, sample| seconds(3, || backend.losses(&vec![query.clone(); queries], sample));
    let round_trip = pass(1, Sample::of(1, load.rows))?;
    let (one, many) = (pass(1, Sample::ALL)?, pass(QUERIES, Sample::ALL)?);
    let gram = || backend.gram(Gram::Hessian, &query, Sample::ALL, Precision::Single);
    let hessian = seconds(2, gram)?;

    let penalty = &Penalty {
        l1: Array2::zeros(theta.dim()),
        l2: Array2::zeros(theta.dim()),
        free: theta.mapv(|_| true),
    };
    let step = |size: usize| {
        let batches = Batches::Listed {
            rows: &Shuffle::new(load.rows, 0, 0).slice(0..STEPS * size),
            size,
            mean_weight: 1.0,
        };
        let run = Descent {
            rates: &[0.01; STEPS],
            batches,
            penalty,
        };
        let all = seconds(3, || backend.descend(&mut theta.clone(), &run));
        all.map(|all| (all - round_trip).max(0.0) / STEPS as f64)
    };
    let (short, long) = (step(BATCHES[0])?, step(BATCHES[1])?);
    let batch_row = (long - short).max(0.0) / (BATCHES[1] - BATCHES[0]) as f64;
    Ok(Rates {
        value: (one - round_trip).max(0.0) / load.values(),
        plane: (many - one).max(0.0) / ((QUERIES - 1) as f64 * load.values()),
        multiply: (hessian - one).max(0.0) / (0.5 * (load.rows * theta.len().pow(2)) as f64),
        round_trip,
        step: (short - batch_row * BATCHES[0] as f64).max(0.0),
        batch_value: batch_row * load.rows as f64 / load.values(),
    })
}
