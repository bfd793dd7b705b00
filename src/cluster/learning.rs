//! Learning a formula from the partitions of a table, none of which leaves its machine.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use serde::de::DeserializeOwned;

use super::driver::{fit, fit_targets};
use super::message::{Exchange, merged};
use super::share::{DIGIT_BITS, Detail, Question, value_of};
use crate::design::formula::{
    Checked, Columns, Expr, Kind, LocalSample, Recipe, Recurrence, Sample, Sums, Window, settle_all,
};
use crate::design::{Census, Learnt, Loaded, Roles, Rows, Target};
use crate::model::Training;
use crate::table::Source;
use crate::{Error, Family, Fit, FitOptions, Progress, Result, Warning};

/// `header` has any row of the table, and every partition behind `exchange` is a `Share` of it.
pub fn learn(
    header: Source,
    roles: &Roles,
    family: Option<Family>,
    exchange: &Exchange<'_>,
) -> Result<(Learnt, Vec<Warning>)> {
    let loaded = Loaded::read(header, roles, family)?;
    let Loaded {
        table, selection, ..
    } = &loaded;
    let no_formula = || Error::Options("the partitions of a table need a formula".into());
    let formula = selection.formula.as_ref().ok_or_else(no_formula)?;
    let mut own_rows = Rows::new(table, None)?;

    let columns = &loaded.target_columns(&own_rows);
    let sample = Spread {
        columns,
        design: None,
        exchange,
    };
    let targets = match formula.plain_target() {
        Some(_) => Vec::new(),
        None => settle_all(&formula.targets, &formula.text, &sample)?,
    };
    let census = merged(
        exchange,
        &Question::Census(targets.clone()),
        |all: &mut Census, more| {
            all.merge(more);
            Ok(())
        },
    )?;
    let mut warnings = selection.warnings.clone();
    warnings.extend(census.losses.judge(&table.file, roles.missing, &[])?);

    let computed = loaded.computed_targets(&targets, &Rows::new(table, selection.weights)?)?;
    let values = census.targets(loaded.target(computed.as_ref()))?;
    let rows = &mut Rows::new(&values, None)?;
    let target = Target::of_column(values.column(0), selection, rows)?;
    let family = loaded.family_for(computed.as_ref())?;
    let asked = (family, loaded.has_trials(computed.as_ref()));
    let (response, family, _) = target.into_response(asked, roles, rows, &mut warnings)?;

    let mut design = census.learn(
        loaded.conventions.clone(),
        (table, selection, roles),
        &mut warnings,
    )?;
    let (inputs, _) = design.read(table, design.inspect(table, &own_rows)?, &mut own_rows);
    let known = design.clone();
    let sample = Spread {
        columns: &known.columns(&inputs),
        design: Some(serde_json::json!(design).to_string()),
        exchange,
    };
    design.formula = Some(Recipe::learn(formula, targets, &sample)?);
    let classes = response.classes;
    Ok((
        Learnt {
            design,
            family,
            classes,
        },
        warnings,
    ))
}

/// Fits the partitions behind `exchange`. Like each of them, `header` was loaded as was learnt.
pub fn fit_table(
    options: &FitOptions,
    header: &Training,
    exchange: &Exchange<'_>,
    observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Fit> {
    let (options, names) = (&options.for_training(header), header.data.names());
    let labels = &header.response.select(&[]);
    let mut fit = match &header.targets {
        Some(targets) => fit_targets(options, names, (labels, &targets.names), exchange, observer),
        None => fit(options, names, labels, exchange, observer),
    }?;
    header.attach(&mut fit.model);
    Ok(fit)
}

/// The rows of all the partitions.
struct Spread<'a> {
    /// Those of the header.
    columns: &'a dyn Columns,
    design: Option<String>,
    exchange: &'a Exchange<'a>,
}

impl Spread<'_> {
    fn ask<T: DeserializeOwned>(
        &self,
        value: &Expr,
        detail: Detail,
        merge: impl Fn(&mut T, T),
    ) -> Checked<T> {
        let question = Question::About(self.design.clone(), value.to_string(), detail);
        Ok(merged(self.exchange, &question, |all, more| {
            merge(all, more);
            Ok(())
        })?)
    }
}

impl Sample for Spread<'_> {
    fn kind(&self, value: &Expr) -> Checked<Kind> {
        let (columns, fitted, seen) = (self.columns, &[][..], &[][..]);
        Ok(
            match (LocalSample {
                columns,
                fitted,
                seen,
            })
            .kind(value)?
            {
                // The header has only one of the target's labels.
                Kind::Labels(_) if self.design.is_none() => Kind::Labels(Vec::new()),
                kind => kind,
            },
        )
    }

    fn distinct(&self, value: &Expr, most: usize) -> Checked<Vec<f64>> {
        self.ask(value, Detail::Distinct(most), |all: &mut Vec<f64>, more| {
            all.extend(more);
            all.sort_by(f64::total_cmp);
            all.dedup();
            all.truncate(most + 1);
        })
    }

    fn sums(&self, value: &Expr, recurrence: &Recurrence) -> Checked<Sums> {
        self.ask(
            value,
            Detail::Sums(recurrence.clone()),
            |all: &mut Sums, more| *all = all.merge(more),
        )
    }

    /// Exact, from counts that narrow each value down by a digit in each round.
    fn ranked(
        &self,
        value: &Expr,
        window: Window,
        ranks: &mut dyn FnMut(usize) -> Vec<usize>,
    ) -> Checked<Vec<f64>> {
        // The start of a key, and its rank among those that start so.
        let mut searches = vec![(0, 0)];
        for known_bits in (0..64).step_by(DIGIT_BITS as usize) {
            let starts = searches.iter().map(|&(start, _)| start).collect();
            let detail = Detail::Digits {
                window,
                starts,
                known_bits,
            };
            let counts = self.ask(value, detail, |all: &mut BTreeMap<u64, usize>, more| {
                (more.into_iter())
                    .for_each(|(start, count)| *all.entry(start).or_default() += count);
            })?;
            if counts.is_empty() {
                return Ok(Vec::new());
            }
            if known_bits == 0 {
                searches = ranks(counts.values().sum())
                    .into_iter()
                    .map(|rank| (0, rank))
                    .collect();
            }
            for (start, rank) in &mut searches {
                for (&longer, &count) in counts.range(*start << DIGIT_BITS..) {
                    if *rank < count {
                        *start = longer;
                        break;
                    }
                    *rank -= count;
                }
            }
        }
        Ok(searches.into_iter().map(|(key, _)| value_of(key)).collect())
    }
}
