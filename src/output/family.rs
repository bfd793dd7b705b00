//! What a report says of a fit's link, its power or theta, and Firth's penalty.

use serde_json::{Value, json};

use super::significant;
use crate::{Fit, Profile};

pub fn facts(fit: &Fit) -> Vec<(&'static str, String)> {
    let (model, report) = (&fit.model, &fit.report);
    let theta = model.theta().map(|theta| match report.theta_std_error {
        Some(error) => format!(
            "{} (standard error {})",
            significant(theta, 5),
            significant(error, 3)
        ),
        None => significant(theta, 5),
    });
    let lines = [
        (
            "Link",
            model.loss().notable_link().map(|link| link.to_string()),
        ),
        ("Power", model.power().map(|power| power.to_string())),
        ("Theta", theta),
        ("Penalty", report.firth.as_ref().map(|_| "Firth's".into())),
    ];
    (lines.into_iter())
        .filter_map(|(name, value)| Some((name, value?)))
        .collect()
}

/// Each profile after the name of its column, of which the intercept has none.
fn profiles(fit: &Fit) -> impl Iterator<Item = (Option<&String>, Option<Profile>)> {
    let names = [None]
        .into_iter()
        .chain(fit.model.feature_names().iter().map(Some));
    names.zip(
        fit.report
            .firth
            .iter()
            .flat_map(|own| own.profiles.iter().copied()),
    )
}

pub fn firth_json(fit: &Fit) -> Value {
    let Some(firth) = &fit.report.firth else {
        return Value::Null;
    };
    let plain = fit
        .report
        .metrics
        .and_then(|metrics| metrics.log_likelihood);
    let named = profiles(fit).filter_map(|(name, profile)| Some((name?.clone(), json!(profile))));
    json!({
        "penalty": firth.penalty,
        "penalised_log_likelihood": plain.map(|plain| plain + firth.penalty),
        "intercept_profile": firth.profiles.first(),
        "profiles": (!firth.profiles.is_empty()).then(|| Value::Object(named.collect())),
    })
}
