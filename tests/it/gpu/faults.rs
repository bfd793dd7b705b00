//! Every fault of a device is an error that says what to do.

use std::ops::ControlFlow;
use std::process::Command;

use gradfit::internal::backend::gpu::{DeviceRows, Gpu};
use gradfit::internal::backend::{Gram, Precision, Sample};
use gradfit::{Dataset, Device, Error, Family, FitOptions, Result, Stage, Synthetic, WarningKind};

use super::gpu;
use crate::cases::{Case, recipe};
use crate::fitting::{generate, parameters, warning};

fn case() -> Case {
    Case::new(recipe((3000, 14), Family::Logistic))
}

fn evaluate(rows: &DeviceRows<'_>, case: &Case) -> Result<f64> {
    let bound = rows.bind(case.problem())?;
    Ok(bound.losses(&[case.query(0)], Sample::ALL)?[0].loss)
}

#[track_caller]
fn assert_says<T>(outcome: Result<T>, words: &str) {
    let message = outcome.err().expect("an error").to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_name_that_matches_nothing_lists_the_adapters() {
    let name = gpu().info().name.clone();
    assert_says(Gpu::open(Some("no such card")), &name);
    assert_eq!(
        Gpu::open(Some(&name.to_uppercase())).unwrap().info().name,
        name
    );
}

#[test]
fn an_index_picks_an_adapter_and_other_numbers_are_names() {
    for (index, adapter) in Device::adapters().iter().enumerate() {
        assert_eq!(adapter.index, index);
        assert_eq!(Gpu::find(Some(&index.to_string())).unwrap(), adapter);
    }
    assert_says(Gpu::open(Some("99999")), "as its index or in its name");
}

#[test]
fn auto_goes_on_without_a_device_that_is_lost_and_gpu_does_not() {
    let (x, y) = generate(Synthetic::new(3000, 5));
    let options = FitOptions::new(Family::Logistic);
    let fit = |device: Device, lost_at: Stage| {
        let gpu = Gpu::open_unshared().unwrap();
        let data = Dataset::new(&x).on(device.pinned(gpu.clone()));
        options.fit_observed(data, &y, |progress| {
            if progress.stage == lost_at {
                gpu.destroy();
            }
            ControlFlow::Continue(())
        })
    };
    let wanted = options.fit(Dataset::new(&x).on(Device::cpu()), &y).unwrap();
    for stage in [Stage::Upload, Stage::Solve] {
        assert_says(fit(Device::gpu(), stage), "was lost");
        let found = fit(Device::auto(), stage).unwrap();
        assert_eq!(parameters(&found), parameters(&wanted));
        let message = warning(&found, WarningKind::FinishedOnCpu).unwrap();
        assert!(message.contains("was lost") && found.report.device.is_none());
    }
}

#[test]
fn a_full_device_suggests_a_limit_and_recovers() {
    let (gpu, case) = (Gpu::open_unshared().unwrap(), case());
    let upload = |gpu: &Gpu| DeviceRows::upload(gpu, &case.features, &case.frame);
    assert_says(upload(&gpu.clone().with_memory_limit(10)), "one row");
    gpu.pretend_size(1000);
    assert_says(upload(&gpu), "gpu_memory");
    gpu.pretend_size(0);
    let rows = upload(&gpu).unwrap();
    gpu.pretend_size(1000);
    assert_says(evaluate(&rows, &case), "gpu_memory");
    gpu.pretend_size(0);
    assert!(evaluate(&rows, &case).unwrap() > 0.0);
}

/// Says whether this is a process in which only the calling test runs, and starts one if not.
fn is_alone() -> bool {
    const MARK: &str = "GRADFIT_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]);
    let output = command.env(MARK, "1").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("ok. 1 passed"), "{printed}");
    false
}

#[test]
fn a_lost_device_fails_every_call_and_is_then_replaced() {
    if !is_alone() {
        return;
    }
    let (lost, case) = (gpu(), case());
    let upload = |gpu: &Gpu| DeviceRows::upload(gpu, &case.features, &case.frame);
    let rows = upload(&lost).unwrap();
    let before = evaluate(&rows, &case).unwrap();
    let (bound, query) = (rows.bind(case.problem()).unwrap(), case.query(0));
    lost.destroy();
    assert_says(bound.losses(&[case.query(0)], Sample::ALL), "was lost");
    assert_says(
        bound.gram(Gram::Design, &query, Sample::ALL, Precision::Single),
        "was lost",
    );
    assert_says(rows.predict(&case.frame, &query.theta), "was lost");
    assert_says(upload(&lost), "was lost");
    assert_says(lost.read_bandwidth(), "was lost");
    assert_eq!(evaluate(&upload(&gpu()).unwrap(), &case).unwrap(), before);
}

#[test]
#[cfg(unix)]
fn a_forked_process_gets_an_error_and_does_not_hang() {
    use std::os::unix::process::CommandExt;

    if !is_alone() {
        return;
    }
    let (gpu, case) = (Gpu::open_unshared().unwrap(), case());
    let rows = DeviceRows::upload(&gpu, &case.features, &case.frame).unwrap();
    evaluate(&rows, &case).unwrap();
    let mut inherited = Some((gpu, rows));
    let in_child = move || {
        let is_refusal = |error| matches!(error, Error::Device(why) if why.contains("forked"));
        let (gpu, rows) = inherited.take().ok_or(std::io::ErrorKind::Other)?;
        let refused =
            evaluate(&rows, &case).is_err_and(is_refusal) && Gpu::open(None).is_err_and(is_refusal);
        drop((gpu, rows));
        refused
            .then_some(())
            .ok_or(std::io::ErrorKind::Other.into())
    };
    // SAFETY: the child only allocates and frees, which the C library allows after a fork.
    let status = unsafe { Command::new("true").pre_exec(in_child).status() };
    assert!(status.unwrap().success());
}
