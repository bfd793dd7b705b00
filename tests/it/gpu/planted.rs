//! With a fault planted in any kernel, a result is right or refused.

use gradfit::internal::backend::check;
use gradfit::internal::backend::gpu::{Gpu, Tuning};
use gradfit::{
    CrossValidation, Dataset, Device, Error, Family, Fit, FitOptions, Solver, Synthetic,
    WarningKind,
};
use ndarray::{Array2, s};

use crate::fitting::{error, generate, warning};

/// A shader, some of its text, and what replaces that.
type Fault = (&'static str, &'static str, &'static str);

const FUSED: Fault = (
    "fused",
    "gradient[s] += output * z",
    "gradient[s] += (output + 0.01) * z",
);
const FUSED_MANY: Fault = (
    "fused_many",
    "z[s][r] * residuals[r]",
    "z[s][r] * (residuals[r] + 0.01)",
);
const PREDICT: Fault = (
    "predict",
    "set_output(row, output, dots[d] +",
    "set_output(row, output, f32(row % 97u == 5u) + dots[d] +",
);
/// A large multiple makes every step look short.
const STIFF: Fault = (
    "hessian",
    "plane * BLOCKS + block, sum)",
    "plane * BLOCKS + block, 1e6 * sum)",
);
/// 3% more on the diagonal, which hides only the flat directions.
const RIDGED: Fault = (
    "hessian",
    "plane * BLOCKS + block, sum)",
    "plane * BLOCKS + block, select(sum, 1.03 * sum, (vec4u(0u, 1u, 2u, 3u) == vec4u(plane % 4u)) \
     & vec4<bool>(corner.x == corner.y && plane / 4u % 3u == 0u)))",
);

pub fn faulty((shader, right, wrong): Fault) -> Gpu {
    let path = format!("{}/shaders/{shader}.wgsl", env!("CARGO_MANIFEST_DIR"));
    assert!(
        std::fs::read_to_string(path).unwrap().contains(right),
        "{shader}"
    );
    let gpu = Gpu::open_unshared().unwrap();
    gpu.plant_fault(right, wrong);
    gpu
}

fn on(gpu: Gpu, x: &Array2<f64>) -> Dataset<'_> {
    Dataset::new(x).on(Device::gpu().pinned(gpu))
}

fn exact(options: &FitOptions, x: &Array2<f64>, y: &[f64]) -> Fit {
    let options = options.clone().tol(1e-11);
    options.fit(Dataset::new(x).on(Device::cpu()), y).unwrap()
}

/// Returns the fit, unless it was refused with an error.
#[track_caller]
fn right_or_refused(
    data: Dataset<'_>,
    options: &FitOptions,
    x: &Array2<f64>,
    y: &[f64],
) -> Option<Fit> {
    let fit = match options.fit(data, y) {
        Err(Error::Device(_) | Error::Diverged { .. }) => return None,
        outcome => outcome.unwrap(),
    };
    let optimum = exact(&FitOptions::new(fit.model.family()).l2(fit.report.l2), x, y);
    if fit.report.converged() {
        assert!(error(&fit, &optimum) <= 1e-6, "{:e}", error(&fit, &optimum));
        let [found, wanted] =
            [&fit, &optimum].map(|fit| fit.report.metrics.unwrap().deviance.unwrap());
        assert!(
            (found / wanted - 1.0).abs() < 1e-6,
            "{found} is not {wanted}"
        );
    }
    Some(fit)
}

/// Two columns differ by a hundredth, and the target depends on that difference.
fn nearly_collinear(rows: usize, family: Family) -> (Array2<f64>, Vec<f64>) {
    let (mut x, y) = generate(Synthetic::new(rows, 8).family(family).correlation(0.0));
    let mixed = &x.column(0) + &x.column(1) * 0.01;
    x.column_mut(1).assign(&mixed);
    (x, y)
}

#[test]
fn a_wrong_hessian_is_named_and_decides_nothing() {
    let roots: Fault = (
        "curvature",
        "= root_and_weight(",
        "= vec2f(1e3, 1.0) * root_and_weight(",
    );
    for fault in [STIFF, RIDGED, roots] {
        let gpu = faulty(fault);
        for (rows, family) in [
            (2000, Family::Linear),
            (2000, Family::Logistic),
            (60_000, Family::Logistic),
        ] {
            let (x, y) = nearly_collinear(rows, family);
            let options = FitOptions::new(family);
            let fit = right_or_refused(on(gpu.clone(), &x), &options, &x, &y).unwrap();
            assert!(
                warning(&fit, WarningKind::DeviceMismatch).is_some(),
                "{fault:?} {family}"
            );
        }
    }
}

#[test]
fn a_wrong_hessian_hides_no_redundant_column() {
    // Wide enough that the device makes the screen's Gram matrix.
    let (mut x, y) = generate(Synthetic::new(2100, 230).family(Family::Linear));
    let copy = x.column(3).to_owned();
    x.column_mut(200).assign(&copy);
    let options = FitOptions::new(Family::Linear);
    let fit = right_or_refused(on(faulty(RIDGED), &x), &options, &x, &y).unwrap();
    assert!(warning(&fit, WarningKind::RedundantColumn).is_some());
}

#[test]
fn a_fault_in_any_kernel_of_a_fit_gives_no_wrong_answer() {
    let logistic = FitOptions::new(Family::Logistic);
    let classes = FitOptions::new(Family::Multinomial).l2(0.01);
    let sgd = |size| {
        logistic
            .clone()
            .solver(Solver::Sgd)
            .batch_size(size)
            .max_iter(2)
    };
    let cases: [(Fault, FitOptions, usize); _] = [
        (FUSED, logistic.clone(), 2),
        (FUSED_MANY, classes.clone(), 3),
        (PREDICT, logistic.clone(), 2),
        (
            ("totals", "all.x, all.y", "all.x, 0.9 * all.y"),
            classes.clone(),
            41,
        ),
        (
            ("softmax", "/ total * value", "/ total * (value + 0.01)"),
            classes.clone(),
            41,
        ),
        (
            (
                "tiled_predict",
                "sums[r] + intercept",
                "1.1 * sums[r] + intercept",
            ),
            classes.clone(),
            24,
        ),
        (
            ("tiled_gradient", "+ place, sums)", "+ place, sums + 0.5)"),
            classes.clone(),
            24,
        ),
        (
            ("gradient", "place, sums[k])", "place, sums[k] + 0.5)"),
            classes,
            41,
        ),
        (
            (
                "reduce",
                "+ column] = sum;",
                "+ column] = sum + vec4f(9.0, 0.0, 0.0, 0.0);",
            ),
            logistic.clone(),
            2,
        ),
        (
            ("shared/step", "residual_sum) *", "residual_sum + 20.0) *"),
            logistic.clone().solver(Solver::Gd).max_iter(40),
            2,
        ),
        (
            ("gather", "= response[rows.x", "= 1.0 - response[rows.x"),
            sgd(1500),
            2,
        ),
        (
            (
                "small_batches",
                "Span(job.span.first + start,",
                "Span(job.span.first,",
            ),
            sgd(50),
            2,
        ),
    ];
    for (fault, options, classes) in cases {
        let family = if classes > 2 {
            Family::Multinomial
        } else {
            Family::Logistic
        };
        let (rows, groups) = if fault.0 == "reduce" {
            (60_000, Some(1024))
        } else {
            (3000, None)
        };
        let columns = if fault.0.starts_with("tiled") {
            29
        } else {
            14 - classes / 4
        };
        let (x, y) = generate(
            Synthetic::new(rows, columns)
                .family(family)
                .classes(classes),
        );
        let tuning = Tuning {
            groups,
            ..Tuning::default()
        };
        let [sound, broken] = [super::gpu(), faulty(fault)].map(|gpu| on(gpu.tuned(tuning), &x));
        let unverified = |data| {
            options
                .clone()
                .verify(false)
                .fit(data, &y)
                .ok()
                .map(|fit| fit.report.loss_history)
        };
        assert_ne!(
            unverified(&sound),
            unverified(&broken),
            "{fault:?} has no effect"
        );
        right_or_refused(broken, &options, &x, &y);
    }
}

#[test]
fn wrong_products_with_the_hessian_give_no_wrong_answer() {
    let stiff = (
        "residual",
        "seen.weight * change,",
        "1e4 * seen.weight * change,",
    );
    let (x, y) = generate(Synthetic::new(100, 2600));
    let options = FitOptions::new(Family::Logistic).l2(0.1);
    let [sound, broken] = [super::gpu(), faulty(stiff)].map(|gpu| on(gpu, &x));
    let first_step = options.clone().verify(false).max_iter(1);
    let history = |data| first_step.fit(data, &y).unwrap().report.loss_history;
    assert_ne!(history(&sound), history(&broken));
    right_or_refused(broken, &options, &x, &y);
}

#[test]
fn wrongly_generated_rows_give_no_wrong_answer() {
    let recipe = Synthetic::new(3000, 5);
    let ((x, y), (features, _)) = (generate(recipe.clone()), recipe.generate().unwrap());
    let gpu = faulty((
        "generate",
        "f32(whole) * column.scale",
        "f32(whole) * column.scale * 1.01",
    ));
    let data = Dataset::new(features).on(Device::gpu().pinned(gpu));
    let fit = right_or_refused(data, &FitOptions::new(Family::Logistic), &x, &y).unwrap();
    assert!(fit.report.converged() && warning(&fit, WarningKind::DeviceMismatch).is_some());
}

#[test]
fn a_fault_changes_no_score_of_a_cross_validation() {
    for (fault, family) in [
        (FUSED_MANY, Family::Logistic),
        (RIDGED, Family::Linear),
        (STIFF, Family::Logistic),
    ] {
        let (x, y) = nearly_collinear(2000, family);
        let search = CrossValidation::new(FitOptions::new(family))
            .folds(3)
            .penalties([1e-3, 1e-6]);
        let found = search.fit(on(faulty(fault), &x), &y).unwrap();
        let wanted = search.fit(Dataset::new(&x).on(Device::cpu()), &y).unwrap();
        for (found, wanted) in found.path.iter().zip(&wanted.path) {
            let is_close = (found.mean - wanted.mean).abs() < 1e-5;
            assert!(
                is_close || !found.converged,
                "{fault:?}: {} is not {}",
                found.mean,
                wanted.mean
            );
        }
    }
}

#[test]
fn wrong_predictions_are_refused_and_an_extreme_cell_harms_no_other_row() {
    for family in [Family::Logistic, Family::Multinomial] {
        let (mut x, y) = generate(Synthetic::new(1000, 6).family(family).classes(5));
        let model = exact(&FitOptions::new(family), &x, &y).model;
        let refusal = model
            .predict(on(faulty(PREDICT), &x))
            .unwrap_err()
            .to_string();
        assert!(refusal.contains("row 6 differs"), "{refusal}");
        assert!(model.score(on(faulty(PREDICT), &x), &y).is_err());

        x[[500, 2]] = 9_999_999_999.0;
        x.slice_mut(s![..40, 4]).fill(1e40);
        let wanted = model.predict(&x).unwrap();
        // Rows that a fit has uploaded are centred on the mean, which the cell has moved.
        let fitted = on(super::gpu(), &x);
        FitOptions::new(family)
            .max_iter(0)
            .fit(&fitted, &y)
            .unwrap();
        for data in [on(super::gpu(), &x), fitted] {
            let found = model.predict(data).unwrap();
            assert!((&found - &wanted).iter().all(|gap| gap.abs() < 1e-5));
            assert_eq!(
                model.classify(found.view(), 0.5),
                model.classify(wanted.view(), 0.5)
            );
        }
    }
}

#[test]
fn the_check_of_a_device_has_every_kernel_and_fails_only_the_wrong_ones() {
    let gpu = faulty(FUSED_MANY);
    let checks = check::all(&gpu, None, |_, _, _| {});
    for check in &checks {
        let is_wrong = check.kernel == "fused_many";
        let may_use_it = check.shape.contains("classes") || check.shape.contains("folds");
        assert!(
            if is_wrong {
                !check.passed
            } else {
                check.passed || may_use_it
            },
            "{check:?}"
        );
    }
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders")).unwrap();
    for file in folder.map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        let is_absent =
            file == "tensor_hessian.wgsl" && !gpu.info().features.contains(&"tensor".into());
        let is_ceiling = ["plain_read.wgsl", "multiply.wgsl"].contains(&&*file);
        if let Some(kernel) = file
            .strip_suffix(".wgsl")
            .filter(|_| !is_absent && !is_ceiling)
        {
            assert!(
                checks.iter().any(|check| check.kernel == kernel),
                "{kernel} is not checked"
            );
        }
    }
}
