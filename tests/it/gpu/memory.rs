//! Memory limits, full devices, generated rows and threads.

use gradfit::internal::backend::cpu::CpuBackend;
use gradfit::internal::backend::gpu::{DeviceRows, Gpu};
use gradfit::internal::backend::{
    Backend, Gram, Precision, Problem, Query, Resamples, Sample, View,
};
use gradfit::internal::data::Frame;
use gradfit::{Family, Features, Response, Synthetic};

use super::descent::check_descent_on;
use super::{ROUNDING, Setup, gpu};
use crate::cases::{Case, assert_close, normal, recipe};

/// Runs every operation on 4.8 MB of rows, and returns the share that stayed on the device.
fn use_everything(gpu: &Gpu) -> f64 {
    let case = Case::new(recipe((60_000, 14), Family::Logistic));
    let rows = DeviceRows::upload(gpu, &case.features, &case.frame).unwrap();
    let (bound, cpu) = (
        rows.bind(case.problem()).unwrap(),
        CpuBackend::new(case.problem()),
    );
    let both: [&dyn Backend; 2] = [&*bound, &cpu];
    let queries = [case.query(1)];
    let [got, wanted] = both.map(|side| side.losses(&queries, Sample::ALL).unwrap());
    assert_close(&got[0].gradient, &wanted[0].gradient, ROUNDING);
    let gram =
        |side: &dyn Backend| side.gram(Gram::Hessian, &queries[0], Sample::ALL, Precision::Double);
    let [got, wanted] = both.map(|side| gram(side).unwrap());
    assert_close(&got.matrix, &wanted.matrix, ROUNDING);
    check_descent_on(both, &case, Some(5000), &[0.1; 3]);
    let eta = rows.predict(&case.frame, &queries[0].theta).unwrap();
    assert_eq!(eta.nrows(), 60_000);
    rows.resident_rows() as f64 / 60_000.0
}

#[test]
fn a_memory_limit_is_kept_and_mostly_holds_rows() {
    let gpu = Gpu::open_unshared().unwrap().with_memory_limit(3 << 20);
    let resident = use_everything(&gpu);
    assert!(gpu.peak_bytes() <= 3 << 20, "{} bytes", gpu.peak_bytes());
    assert!((0.45..0.66).contains(&resident), "{resident}");
}

#[test]
fn rows_that_a_full_device_refuses_are_streamed() {
    let gpu = Gpu::open_unshared().unwrap();
    gpu.pretend_size(3 << 20);
    let resident = use_everything(&gpu);
    assert!(resident > 0.0 && resident < 0.66, "{resident}");
}

#[test]
fn rows_that_only_just_fit_leave_room_to_work() {
    // The rows take 3,840,000 bytes.
    for free in [3_850_000, 4_200_000, 7_000_000] {
        let gpu = Gpu::open_unshared().unwrap();
        gpu.pretend_size(free);
        assert!(use_everything(&gpu) > 0.2, "{free}");
    }
}

#[test]
fn generated_rows_stream_past_four_billion_values() {
    let (count, columns) = (4_200_000, 1024);
    let synthetic = Synthetic::new(1, columns).correlation(0.9).generate();
    let mut generator = synthetic.unwrap().0.generator().unwrap().clone();
    generator.rows = count;
    let features = Features::from_source(generator);
    let problem = Problem {
        features: &features,
        response: &Response::new(vec![0.0; count]),
        targets: &[],
        resamples: Resamples::None,
        loss: Family::Logistic.loss(),
        outputs: 1,
        frame: &Frame::identity(columns),
    };
    // The third run of this sample starts just past 2^32 values.
    let sample = Sample { every: 32_769 };
    let queries = [Query {
        theta: normal(problem.shape(), 0) / 32.0,
        view: View::ALL,
    }];
    let gpu = gpu().with_memory_limit(64 << 20);
    let rows = DeviceRows::upload(&gpu, &features, problem.frame).unwrap();
    let got = rows
        .bind(problem)
        .unwrap()
        .losses(&queries, sample)
        .unwrap();
    let wanted = CpuBackend::new(problem).losses(&queries, sample).unwrap();
    assert_eq!((got[0].weight, wanted[0].weight), (192.0, 192.0));
    assert_close(&got[0].gradient, &wanted[0].gradient, ROUNDING);
}

#[test]
fn threads_share_one_upload() {
    let case = Case::new(recipe((3000, 14), Family::Logistic));
    let setup = Setup {
        resident: Some(0.6),
        ..Setup::default()
    };
    let rows = setup.upload(&case);
    let evaluate = |index| {
        let bound = rows.bind(case.problem()).unwrap();
        bound.losses(&[case.query(index)], Sample::ALL).unwrap()
    };
    std::thread::scope(|scope| {
        for (index, alone) in (0..4)
            .map(evaluate)
            .collect::<Vec<_>>()
            .into_iter()
            .enumerate()
        {
            scope.spawn(move || assert!((0..20).all(|_| evaluate(index) == alone)));
        }
    });
}

#[test]
fn a_plain_read_has_a_finite_speed() {
    let speed = gpu().with_memory_limit(8 << 20).read_bandwidth().unwrap();
    assert!(speed.is_finite() && speed > 0.0);
}
