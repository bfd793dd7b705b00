//! The lines of a report that tell of its fixed effects.

use super::{count, shorten, significant};
use crate::{EffectCount, EffectsReport};

pub fn lines<'l>(report: &EffectsReport) -> Vec<(&'l str, String)> {
    let headings = ["Effects"].into_iter().chain(std::iter::repeat(""));
    let mut lines = Vec::from_iter(headings.zip(report.effects.iter().map(describe)));
    let removed = [
        (report.rows_alone, "alone in a group"),
        (report.rows_one_sided, "in one-sided groups"),
        (report.rows_separated, "separated"),
    ];
    let removed = removed.iter().filter(|(rows, _)| *rows > 0);
    let removed = Vec::from_iter(removed.map(|(rows, why)| format!("{} {why}", count(*rows))));
    lines.extend((!removed.is_empty()).then(|| ("Rows removed", removed.join(", "))));
    lines.extend((report.within_r2).map(|r2| ("Within R²", significant(r2, 6))));
    lines
}

fn describe(effect: &EffectCount) -> String {
    let noun = if effect.groups == 1 {
        "group"
    } else {
        "groups"
    };
    let notes = [
        Some(format!("{} {noun}", count(effect.groups))),
        (effect.groups_removed > 0).then(|| format!("{} removed", count(effect.groups_removed))),
        effect.nested.then(|| "nested in clusters".into()),
        (!effect.identified).then(|| "values not identified".into()),
    ];
    let notes = Vec::from_iter(notes.into_iter().flatten());
    format!("{}: {}", shorten(&effect.name, 60), notes.join(", "))
}
