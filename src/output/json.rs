//! The JSON documents. Scripts rely on their keys, so add to them and never rename.

use ndarray::Array2;
use serde_json::{Map, Value, json};

use super::cells::ratio_names;
use super::uncertainty::add_uncertainty;
use crate::base::wording::is_harmful;
use crate::{CvFit, Estimate, Fit, MarginalEffect, Metrics, Model};

/// Indented JSON, with every negative zero written as zero.
pub fn render_json(mut document: Value) -> String {
    drop_signs_of_zeros(&mut document);
    let mut text = String::new();
    // serde_json leaves some control characters as they are, and a terminal would obey them.
    for character in format!("{document:#}").chars() {
        match character != '\n' && is_harmful(character) {
            true => text += &format!("\\u{:04x}", u32::from(character)),
            false => text.push(character),
        }
    }
    text
}

fn drop_signs_of_zeros(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() && number.as_f64() == Some(0.0) => {
            *value = json!(0.0);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_signs_of_zeros),
        Value::Object(entries) => entries.values_mut().for_each(drop_signs_of_zeros),
        _ => {}
    }
}

/// The document of a fit.
pub fn fit_json(fit: &Fit) -> Value {
    fit_document(fit, Tables::Whole)
}

/// Whether a document has its tables of a number for each coefficient.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tables {
    Whole,
    /// For a caller that has the same numbers as arrays. They can take longer to write than to fit.
    Null,
}

pub fn fit_document(fit: &Fit, tables: Tables) -> Value {
    let Fit { model, report } = fit;
    let of_target = |target: usize| {
        let own = &report.targets[target];
        json!({
            "objective": own.objective,
            "stop_reason": own.stop_reason,
            "metrics": own.metrics.as_ref().map(metrics_json),
            "holdout_metrics": own.holdout_metrics.as_ref().map(metrics_json),
        })
    };
    let has_several = model.has_several_targets() && report.targets.len() == model.targets().len();
    let (intercepts, coefficients) = (model.intercepts(), model.coefficients());
    let (z_intercept, z_coefficients) = split(model, tables, &report.standardized, |z| json!(z));
    let mut document = json!({
        "family": model.family(),
        "link": model.link(),
        "power": model.power(),
        "theta": model.theta(),
        "theta_std_error": report.theta_std_error,
        "solver": report.solver,
        "backend": if report.device.is_some() { "gpu" } else { "cpu" },
        "device": report.device,
        "target": (!model.has_several_targets()).then(|| model.target()),
        "targets": has_several.then(|| keyed(model.targets(), of_target)),
        "rows_used": report.rows_used,
        "rows_dropped": report.rows_dropped,
        "rows_held_out": report.rows_held_out,
        "fixed_effects": report.fixed_effects,
        "classes": model.classes(),
        "l1": report.l1,
        "l2": report.l2,
        "intercept": by_output(model, |output| json!(intercepts[output])),
        "coefficients": by_name(model, tables, |output, column| json!(coefficients[[output, column]])),
        "standardized": { "intercept": z_intercept, "coefficients": z_coefficients },
    });
    add_inference(&mut document, fit, tables);
    add_ratios(&mut document, fit, tables);
    let rest = [
        ("firth", super::family::firth_json(fit)),
        ("term_tests", json!(report.term_tests)),
        ("wald_tests", json!(report.wald_tests)),
        (
            "marginal_effects",
            json!(
                (report.marginal_effects.as_ref())
                    .map(|all| Vec::from_iter(all.iter().map(effect_json)))
            ),
        ),
        ("objective", json!(report.objective)),
        ("loss_history", json!(report.loss_history)),
        ("metrics", json!(report.metrics.as_ref().map(metrics_json))),
        (
            "holdout_metrics",
            json!(report.holdout_metrics.as_ref().map(metrics_json)),
        ),
        ("converged", json!(report.converged())),
        ("stop_reason", json!(report.stop_reason)),
        ("iterations", json!(report.iterations)),
        ("passes", json!(report.passes)),
        ("learning_rate", json!(report.learning_rate)),
        ("stability_limit", json!(report.stability_limit)),
        ("verification", json!(report.verification)),
        ("warnings", json!(report.warnings)),
        ("hints", json!(report.hints)),
        ("work", json!(report.work)),
        ("seconds", json!(report.seconds)),
    ];
    for (key, value) in rest {
        document[key] = value;
    }
    document
}

fn add_inference(document: &mut Value, fit: &Fit, tables: Tables) {
    let inference = fit.report.inference.as_ref();
    document["covariance"] = json!(inference.map(|known| known.covariance));
    document["degrees_of_freedom"] = json!(inference.and_then(|known| known.degrees_of_freedom));
    add_uncertainty(document, fit);
    let verdicts = fit.report.verdicts.as_ref();
    let verdicts = verdicts.map(|all| split(&fit.model, Tables::Whole, all, |one| json!(one)));
    let (of_intercept, of_coefficients) = verdicts.unwrap_or_default();
    document["intercept_verdict"] = of_intercept;
    document["verdicts"] = of_coefficients;
    let mut add = |name: &str, read: fn(Estimate) -> Value| {
        let read = |estimate: &Option<Estimate>| json!(estimate.map(read));
        let parts = inference.map(|known| split(&fit.model, tables, &known.estimates, read));
        let (of_intercept, of_coefficients) = parts.unwrap_or_default();
        document[format!("intercept_{name}")] = of_intercept;
        document[format!("{name}s")] = of_coefficients;
    };
    add("std_error", |estimate| json!(estimate.std_error));
    add("statistic", |estimate| json!(estimate.statistic));
    add("p_value", |estimate| json!(estimate.p_value));
    add("interval", |estimate| json!(estimate.interval));
}

fn add_ratios(document: &mut Value, fit: &Fit, tables: Tables) {
    let (model, name) = (&fit.model, ratio_names(&fit.model).map(|(_, key)| key));
    let ratios = name.map(|_| split(model, tables, model.parameters(), |own| json!(own.exp())));
    let ends = |own: &Option<Estimate>| json!(own.map(|own| own.interval.map(f64::exp)));
    let intervals = (name.and(fit.report.inference.as_ref()))
        .map(|known| split(model, tables, &known.estimates, ends));
    document["ratio"] = json!(name);
    for (key, parts) in [("ratio", ratios), ("ratio_interval", intervals)] {
        let (of_intercept, of_coefficients) = parts.unwrap_or_default();
        document[format!("intercept_{key}")] = of_intercept;
        document[format!("{key}s")] = of_coefficients;
    }
}

fn effect_json(effect: &MarginalEffect) -> Value {
    let own = effect.uncertainty;
    json!({
        "term": effect.term,
        "contrast": effect.contrast,
        "estimate": effect.estimate,
        "std_error": own.map(|own| own.std_error),
        "statistic": own.map(|own| own.statistic),
        "p_value": own.map(|own| own.p_value),
        "interval": own.map(|own| own.interval),
    })
}

/// The document of a cross-validation.
pub fn cv_json(cv: &CvFit) -> Value {
    cv_document(cv, Tables::Whole)
}

pub fn cv_document(cv: &CvFit, tables: Tables) -> Value {
    let point_json = |point: &crate::PathPoint| {
        let standardized = |output, column| json!(point.standardized[[output, column]]);
        json!({
            "penalty": point.penalty,
            "mean": point.mean,
            "sd": point.sd,
            "scores": point.scores,
            "converged": point.converged,
            "standardized": by_name(&cv.fit.model, tables, standardized),
        })
    };
    let best = cv.path.get(cv.best);
    json!({
        "metric": cv.metric,
        "folds": best.map(|point| point.scores.len()),
        "l1_ratio": cv.l1_ratio,
        "best": cv.best,
        "best_penalty": best.map(|point| point.penalty),
        "best_score": best.map(|point| point.mean),
        "path": cv.path.iter().map(point_json).collect::<Value>(),
        "fit": fit_document(&cv.fit, tables),
    })
}

/// The scores that apply, by name.
pub fn metrics_json(metrics: &Metrics) -> Value {
    let mut scores = json!(metrics);
    if let Some(scores) = scores.as_object_mut() {
        scores.retain(|_, score| !score.is_null());
    }
    scores
}

/// The intercept's part and the coefficients' part of an array of outputs x (1 + columns).
fn split<T>(
    model: &Model,
    tables: Tables,
    array: &Array2<T>,
    show: impl Fn(&T) -> Value,
) -> (Value, Value) {
    (
        by_output(model, |output| show(&array[[output, 0]])),
        by_name(model, tables, |output, column| {
            show(&array[[output, column + 1]])
        }),
    )
}

fn by_name(model: &Model, tables: Tables, value: impl Fn(usize, usize) -> Value) -> Value {
    if tables == Tables::Null {
        return Value::Null;
    }
    by_output(model, |output| {
        keyed(model.feature_names(), |column| value(output, column))
    })
}

fn by_output(model: &Model, value: impl Fn(usize) -> Value) -> Value {
    match model.output_names() {
        Some(names) => keyed(names, value),
        None => value(0),
    }
}

fn keyed(keys: &[String], value: impl Fn(usize) -> Value) -> Value {
    let entries = keys.iter().cloned().zip((0..).map(value));
    Value::Object(entries.collect::<Map<_, _>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zero_has_no_sign_and_counts_stay_whole() {
        let text = render_json(json!({"a": [-0.0], "b": 0}));
        assert_eq!(text.replace([' ', '\n'], ""), r#"{"a":[0.0],"b":0}"#);
    }
}
