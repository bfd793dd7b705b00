//! Finding a model's columns among new rows.

use std::collections::HashSet;

use super::formula::parse_saved;
use super::learnt::{Design, Input, Offset};
use super::offsets;
use super::roles::Roles;
use super::selection::Selection;
use super::several_targets::named_targets;
use crate::base::settings::{NAMES, Setting, TARGET, TRIALS, WEIGHTS};
use crate::base::wording::{list, quote, quote_all};
use crate::table::{Names, Reading, Source, numbered};
use crate::{Error, Result, Warning};

impl Selection {
    /// The columns of a design whose target was called `target`.
    pub fn matching(
        design: &Design,
        target: &str,
        source: &mut Source,
        roles: &Roles,
    ) -> Result<Self> {
        let mut selection = Self {
            counts_from_zero: counts_from_zero(design, target, source),
            ..Self::default()
        };
        let needed = Vec::from_iter(
            design
                .inputs
                .iter()
                .map(|input| selection.in_file(input.name())),
        );
        let needed: Vec<&str> = needed.iter().map(String::as_str).collect();
        source.expect(&needed);
        let names = &source.names;
        let find = |name: &Option<String>, setting: Setting| {
            let find = |name: &String| names.find(name, &format!("for {setting}"));
            name.as_ref().map(find).transpose()
        };
        let counts = [find(&roles.weights, WEIGHTS)?, find(&roles.trials, TRIALS)?];
        let offsets = offsets::choose(design, names, roles, |name| selection.in_file(name))?;
        let offset_columns = Vec::from_iter(offsets.iter().map(|(column, own)| (*column, own.log)));

        let warnings = &mut selection.warnings;
        warnings.extend(offsets::check_roles(design, roles)?);
        if selection.counts_from_zero {
            warnings.push(Warning::input(format!(
                "{} names its columns from 0, and the model counts them from 1, so they are \
                 matched in order",
                names.file
            )));
        } else if design.named_by_numbers && names.are_numbered() && !needed.contains(&"0") {
            warnings.push(Warning::input(format!(
                "the model's columns had numbers for names, which are now taken for positions \
                 from 1; {} names the columns otherwise",
                NAMES.to("A,B,...")
            )));
        }
        let has_index_zero = source.target.is_some() && !names.matches("0").is_empty();
        if has_index_zero && !needed.contains(&"0") {
            warnings.push(Warning::input(format!(
                "{} has the index 0, which the model lacks; if the model's indices start at 1, \
                 every feature is off by one",
                names.file
            )));
        }
        let mut absent = needed.clone();
        absent.retain(|name| names.matches(name).is_empty());
        let columns = if absent.is_empty() {
            check_positions(
                design,
                target,
                names,
                selection.counts_from_zero || names.are_numbered(),
            )?;
            let found = needed.iter().map(|name| names.find(name, ""));
            found.collect::<Result<Vec<_>>>()?
        } else {
            let mut others = names.matches(roles.target.as_deref().unwrap_or(target));
            others.retain(|_| roles.target.is_some() || !names.are_numbered());
            others.extend(
                counts
                    .into_iter()
                    .flatten()
                    .chain(offsets.iter().map(|(column, _)| *column)),
            );
            by_position(names, &needed, &absent, &others, warnings)?
        };
        if columns.iter().collect::<HashSet<_>>().len() < columns.len() {
            let fault =
                "two of the model's features have the same name, so a file cannot tell them apart";
            return Err(Error::Data(fault.into()));
        }
        for (column, input) in columns.into_iter().zip(&design.inputs) {
            let index = selection.add((column, input.reading()));
            if let Input::Number { name, .. } = input {
                selection.learnt_names.push((index, name.clone()));
            }
        }
        selection.add_effects(&design.effects, names)?;
        selection.add_numbers(counts, &offset_columns);
        let offsets = selection.offsets.iter().zip(offsets);
        // One that came as an array goes by its role.
        let name = |own: Offset| own.column.clone().unwrap_or_else(|| own.setting().name());
        let named = offsets.map(|(&(index, _), (_, own))| (index, name(own)));
        selection.learnt_names.extend(named);
        Ok(selection)
    }

    /// What new rows call a column of the model.
    fn in_file(&self, name: &str) -> String {
        if self.counts_from_zero {
            one_less(name)
        } else {
            name.into()
        }
    }

    /// Adds the column to score against, for a model of this target and these classes.
    pub fn add_target(
        &mut self,
        target: &str,
        classes: Option<&[String]>,
        source: &Source,
        roles: &Roles,
    ) -> Result<()> {
        let names = &source.names;
        let used: HashSet<usize> = self.wanted.iter().map(|&(column, _)| column).collect();
        let spare = Vec::from_iter((0..names.all().len()).filter(|c| !used.contains(c)));
        let another = format!("{TARGET} names another");
        let own = names.find(
            &self.in_file(target),
            &format!("to score against ({another})"),
        );
        let is_lost = own.as_ref().map_or(true, |column| used.contains(column));
        let column = match (&roles.target, source.target, &spare[..]) {
            (Some(name), ..) => names.find(name, &format!("for {TARGET}"))?,
            (None, Some(column), _) => column,
            (None, None, &[only]) if is_lost && names.are_numbered() => {
                let name = quote(&names.all()[only]);
                let message = format!("column {name} is taken for the target; {another}");
                self.warnings.push(Warning::input(message));
                only
            }
            _ => own?,
        };
        let index = self.add((column, scored_reading(classes)));
        self.target = Some(index);
        self.learnt_names.push((index, target.into()));
        Ok(())
    }

    /// Adds the columns that a formula computes its target from, and says whether there are any.
    pub fn add_target_columns(
        &mut self,
        design: &Design,
        source: &Source,
        roles: &Roles,
    ) -> Result<bool> {
        for text in design.formula.iter().flat_map(|recipe| &recipe.targets) {
            if roles.target.is_some() {
                return Err(Error::Options(format!(
                    "the model computes its target, as {}, so {TARGET} cannot name another",
                    quote(text)
                )));
            }
            for name in parse_saved(text)?.columns() {
                let column = source.names.find(&self.in_file(name), "to score against")?;
                let index = self.add((column, Reading::Inferred));
                self.target_columns.push((index, name.into()));
                self.learnt_names.push((index, name.into()));
            }
        }
        Ok(!self.target_columns.is_empty())
    }

    /// Adds the columns to score against, for a model of these several targets.
    pub fn add_targets(
        &mut self,
        targets: &[String],
        source: &Source,
        roles: &Roles,
    ) -> Result<()> {
        let (names, purpose) = (
            &source.names,
            format!("to score against ({TARGET} names others)"),
        );
        let columns = match &roles.target {
            Some(text) => named_targets(names, text)?.unwrap_or_default(),
            None => (targets
                .iter()
                .map(|own| names.find(&self.in_file(own), &purpose)))
            .collect::<Result<_>>()?,
        };
        if columns.len() != targets.len() {
            let fault = format!(
                "{TARGET} must name a column for each of {}",
                quote_all(targets)
            );
            return Err(Error::Options(fault));
        }
        for (column, name) in columns.into_iter().zip(targets) {
            let index = self.add((column, Reading::Numbers));
            self.more_targets.push(index);
            self.learnt_names.push((index, name.clone()));
        }
        Ok(())
    }
}

/// Where the model or the file has no names, the same number of columns can match in order.
fn by_position(
    names: &Names,
    needed: &[&str],
    absent: &[&str],
    others: &[usize],
    warnings: &mut Vec<Warning>,
) -> Result<Vec<usize>> {
    let (file, file_is_unnamed, names) = (&names.file, names.are_numbered(), names.all());
    let rename = NAMES.to("A,B,...");
    let mut columns: Vec<usize> = (0..names.len()).filter(|c| !others.contains(c)).collect();
    let model_is_unnamed = needed == numbered(needed.len());
    let mut note = "";
    if file_is_unnamed && !model_is_unnamed && columns.len() == needed.len() + 1 {
        columns.pop();
        note = ", and the last is taken for the target";
    }
    if !(file_is_unnamed || model_is_unnamed) || columns.len() != needed.len() {
        let found = match file_is_unnamed {
            true => format!("the file has no header and {} columns", names.len()),
            false => format!("the file has {}", quote_all(names)),
        };
        return Err(Error::Data(format!(
            "{file}: there is no column {}, which the model needs; {found}, and {rename} \
             renames them",
            quote_all(absent)
        )));
    }
    let unnamed = if file_is_unnamed { file } else { "the model" };
    let message = format!(
        "{unnamed} has no column names, so columns are matched in order{note}; {rename} \
         matches them otherwise"
    );
    warnings.push(Warning::input(message));
    Ok(columns)
}

/// How to read the target of a model with these classes.
pub fn scored_reading(classes: Option<&[String]>) -> Reading {
    // Labels such as `01` and `1` must stay apart, but numbers follow the file's notation.
    let is_plain = |label: &String| label.parse::<f64>().is_ok_and(|x| x.to_string() == *label);
    match classes.filter(|classes| !classes.iter().all(is_plain)) {
        Some(classes) => Reading::among(classes),
        None => Reading::Numbers,
    }
}

/// Whether the model knows its columns by their positions, and the file has pandas' `0`, `1`, ...
fn counts_from_zero(design: &Design, target: &str, source: &Source) -> bool {
    let names = design.inputs.iter().map(Input::name);
    let is_array = names.eq(numbered(design.inputs.len())) && target.parse::<usize>().is_err();
    let has = |name: &str| !source.names.matches(name).is_empty();
    (design.unnamed_columns.is_some() || is_array && !design.named_by_numbers)
        && source.target.is_none()
        && has("0")
        && design
            .inputs
            .iter()
            .all(|input| has(&one_less(input.name())))
}

fn one_less(name: &str) -> String {
    name.parse::<usize>()
        .map_or(name.into(), |number| number.saturating_sub(1).to_string())
}

/// Without a header, leaving out the target renumbers the columns after it.
fn check_positions(design: &Design, target: &str, names: &Names, is_unnamed: bool) -> Result<()> {
    let (Some(width), Ok(place)) = (design.unnamed_columns, target.parse::<usize>()) else {
        return Ok(());
    };
    let offsets = design
        .offsets()
        .filter_map(|offset| offset.column.as_deref());
    let mut needed = design.inputs.iter().map(Input::name).chain(offsets);
    let may_have_moved = needed.any(|name| name.parse().is_ok_and(|at: usize| at > place));
    if names.all().len() == width || !is_unnamed || !may_have_moved {
        return Ok(());
    }
    let mut without_target = numbered(width);
    without_target.retain(|name| name != target);
    Err(Error::Data(format!(
        "{}: the file has no header and {} columns, but the model's had {width}, so their \
         positions may differ; {NAMES} gives each its old number, which with only the target left \
         out is {}",
        names.file,
        names.all().len(),
        list(without_target.into_iter()).replace(", ", ",")
    )))
}
