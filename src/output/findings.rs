//! The tables of term tests, Wald tests and marginal effects.

use super::cells::{ends, p_value, stars, statistic};
use super::coefficients::{NAME_WIDTH, statistic_name, test_cells};
use super::number::{count, short, significant};
use super::section::Section;
use super::table::{Align, Table};
use super::text::shorten;
use crate::{Covariance, Fit, TermTest, WaldTest};

pub fn sections(fit: &Fit) -> Vec<Section> {
    let report = &fit.report;
    let made = [
        report
            .term_tests
            .as_ref()
            .map(|tests| term_tests(fit, tests)),
        (!report.wald_tests.is_empty()).then(|| wald_table(&report.wald_tests)),
        marginal_effects(fit),
    ];
    made.into_iter().flatten().collect()
}

fn term_tests(fit: &Fit, tests: &[TermTest]) -> Section {
    let inference = fit.report.inference.as_ref();
    let is_robust = inference.is_some_and(|known| known.covariance != Covariance::Classical);
    let has_refits = tests.iter().any(|test| test.by_refit);
    let has_wald = is_robust || !has_refits;
    let wald_name = if statistic_name(fit) == "t" {
        "Wald F"
    } else {
        "Wald χ²"
    };
    let mut columns = vec![("Term test", Align::Left), ("df", Align::Right)];
    for (name, _) in [("LR χ²", has_refits), (wald_name, has_wald)]
        .into_iter()
        .filter(|own| own.1)
    {
        columns.extend([(name, Align::Right), ("P", Align::Right)]);
    }
    let mut table = Table::new(columns.into_iter().chain([("", Align::Left)]));
    for test in tests {
        let cells = |value: Option<f64>, p: Option<f64>| {
            [value.map(statistic), p.map(p_value)].map(Option::unwrap_or_default)
        };
        let mut row = vec![shorten(&test.term, NAME_WIDTH), count(test.df)];
        row.extend(
            has_refits
                .then(|| cells(test.statistic, test.p_value))
                .into_iter()
                .flatten(),
        );
        row.extend(
            has_wald
                .then(|| cells(test.wald_statistic, test.wald_p_value))
                .into_iter()
                .flatten(),
        );
        row.extend(
            (if has_wald {
                test.wald_p_value
            } else {
                test.p_value
            })
            .map(|p| stars(p).into()),
        );
        table.push(row);
    }
    let note = (has_refits && is_robust).then(|| {
        "The likelihood ratio takes no account of the robust covariance. Wald's test does, and has the stars.".into()
    });
    Section::noted(table, note)
}

pub fn wald_table(tests: &[WaldTest]) -> Section {
    let denominator = tests.first().and_then(|test| test.denominator_df);
    let mut columns = vec![("Wald test", Align::Left), ("df", Align::Right)];
    columns.extend(
        [if denominator.is_some() { "F" } else { "χ²" }, "P"].map(|name| (name, Align::Right)),
    );
    if tests.iter().any(|test| test.estimate.is_some()) {
        columns.extend(
            ["Left - right", "Std. error", "2.5%", "97.5%"].map(|name| (name, Align::Point)),
        );
    }
    let mut table = Table::new(columns);
    for test in tests {
        let mut row = vec![
            shorten(&test.hypothesis, NAME_WIDTH),
            count(test.df),
            statistic(test.statistic),
            p_value(test.p_value),
        ];
        row.extend(test.estimate.map(|value| significant(value, 6)));
        row.extend(test.std_error.map(|value| significant(value, 4)));
        row.extend(test.interval.into_iter().flat_map(ends));
        table.push(row);
    }
    Section::noted(
        table,
        denominator.map(|df| {
            format!(
                "The denominator of F has {} degrees of freedom.",
                short(df, 6)
            )
        }),
    )
}

fn marginal_effects(fit: &Fit) -> Option<Section> {
    let (effects, name) = (fit.report.marginal_effects.as_ref()?, statistic_name(fit));
    let mut table = Table::new([
        ("Marginal effect", Align::Left),
        ("Contrast", Align::Left),
        ("Estimate", Align::Point),
        ("Std. error", Align::Point),
        (name, Align::Right),
        (&format!("P>|{name}|"), Align::Right),
        ("2.5%", Align::Point),
        ("97.5%", Align::Point),
        ("", Align::Left),
    ]);
    for effect in effects {
        let mut row =
            Vec::from([&effect.term, &effect.contrast].map(|text| shorten(text, NAME_WIDTH)));
        row.push(significant(effect.estimate, 6));
        if let Some(own) = effect.uncertainty {
            row.extend(
                test_cells(own)
                    .into_iter()
                    .chain(ends(own.interval))
                    .chain([stars(own.p_value).into()]),
            );
        }
        table.push(row);
    }
    Some(Section::noted(
        table,
        ["Changes in the predicted mean, averaged over the rows.".into()],
    ))
}
