//! What a report says of a fit's link, its power or theta, and Firth's penalty.

use serde_json::{Value, json};

use super::{Align, Table, shorten, significant};
use crate::{Fit, Profile};

/// The most profiles that a summary lists. The JSON has them all.
const LISTED: usize = 40;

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

pub fn profile_table(fit: &Fit) -> Option<String> {
    let numbers = ["χ²", "p", "95% low", "95% high"].map(|heading| (heading, Align::Point));
    let mut table = Table::new([("Profile", Align::Left)].into_iter().chain(numbers));
    let known = profiles(fit).filter_map(|(name, profile)| Some((name, profile?)));
    for (name, profile) in known.take(LISTED) {
        table.push([
            name.map_or("(Intercept)".into(), |name| shorten(name, 40)),
            significant(profile.statistic, 4),
            significant(profile.p_value, 3),
            significant(profile.interval[0], 5),
            significant(profile.interval[1], 5),
        ]);
    }
    let note =
        "These penalised likelihood-ratio tests and limits are sounder than Wald's, above.\n";
    (!table.rows().is_empty()).then(|| table.render() + note)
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
