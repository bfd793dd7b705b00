//! Finding a model's columns among new rows.

use std::collections::HashSet;

use super::learnt::{Design, Input};
use super::roles::Roles;
use super::selection::Selection;
use crate::base::settings::{EXPOSURE, NAMES, OFFSET, TARGET, WEIGHTS};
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
        let needed: Vec<&str> = design.inputs.iter().map(Input::name).collect();
        source.expect(&needed);
        let names = &source.names;
        let find_weights = |name: &String| names.find(name, &format!("for {WEIGHTS}"));
        let weights = roles.weights.as_ref().map(find_weights).transpose()?;
        let offset = offset_column(design, names, roles)?;

        let mut selection = Self::default();
        let warnings = &mut selection.warnings;
        warnings.extend(check_offset_role(design, roles)?);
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
            check_positions(design, target, names)?;
            let found = needed.iter().map(|name| names.find(name, ""));
            found.collect::<Result<Vec<_>>>()?
        } else {
            let mut others = names.matches(roles.target.as_deref().unwrap_or(target));
            others.retain(|_| roles.target.is_some() || !names.are_numbered());
            others.extend(weights.into_iter().chain(offset.map(|(column, _)| column)));
            by_position(names, &needed, &absent, &others, warnings)?
        };
        if columns.iter().collect::<HashSet<_>>().len() < columns.len() {
            let fault =
                "two of the model's features have the same name, so a file cannot tell them apart";
            return Err(Error::Data(fault.into()));
        }
        for (column, input) in columns.into_iter().zip(&design.inputs) {
            selection.add(match input {
                Input::Number { .. } => (column, Reading::Numbers),
                Input::Category(_) => (column, Reading::Labels),
            });
        }
        selection.add_numbers(weights, offset);
        Ok(selection)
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
        let own = names.find(target, &format!("to score against ({another})"));
        let column = match (&roles.target, source.target, &spare[..]) {
            (Some(name), ..) => names.find(name, &format!("for {TARGET}"))?,
            (None, Some(column), _) => column,
            (None, None, &[only]) if own.is_err() && names.are_numbered() => {
                let name = quote(&names.all()[only]);
                let message = format!("column {name} is taken for the target; {another}");
                self.warnings.push(Warning::input(message));
                only
            }
            _ => own?,
        };
        // Labels such as `01` and `1` must stay apart, but numbers follow the file's notation.
        let is_plain = |label: &String| label.parse::<f64>().is_ok_and(|x| x.to_string() == *label);
        self.target = Some(match classes.unwrap_or_default().iter().all(is_plain) {
            true => self.add((column, Reading::Numbers)),
            false => self.add((column, Reading::Labels)),
        });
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

/// The column that the user names, or else the design's own.
fn offset_column(design: &Design, names: &Names, roles: &Roles) -> Result<Option<(usize, bool)>> {
    let Some(offset) = roles.offset.as_ref().or(design.offset.as_ref()) else {
        return Ok(None);
    };
    let Some(name) = &offset.column else {
        return Err(Error::Options(format!(
            "the model was fitted with offsets; name their column with {OFFSET} or {EXPOSURE}"
        )));
    };
    let option = offset.setting();
    let purpose = match roles.offset {
        Some(_) => format!("for {option}"),
        None => format!("for the model's {} ({option} names another)", option.name()),
    };
    Ok(Some((names.find(name, &purpose)?, offset.log)))
}

/// An exposure that is read as an offset, or the reverse, makes every prediction wrong.
fn check_offset_role(design: &Design, roles: &Roles) -> Result<Option<Warning>> {
    let Some(asked) = &roles.offset else {
        return Ok(None);
    };
    let (given, name) = (asked.setting(), asked.column.as_deref().unwrap_or_default());
    let message = match design
        .offset
        .as_ref()
        .map(|own| (&own.column, own.setting()))
    {
        None => format!("the model was fitted with no offset, and {given} now adds one"),
        Some((Some(own), other)) if other != given && own.eq_ignore_ascii_case(name) => {
            return Err(Error::Options(format!(
                "the model was fitted with {}, so {given} would misread that column; leave the \
                 option out",
                other.listing(&[own])
            )));
        }
        Some((Some(_), other)) if other != given => format!(
            "the model was fitted with {other}, not {given}; an offset is the logarithm of an \
             exposure"
        ),
        Some(_) => return Ok(None),
    };
    Ok(Some(Warning::input(message)))
}

/// Without a header, leaving out the target renumbers the columns after it.
fn check_positions(design: &Design, target: &str, names: &Names) -> Result<()> {
    let (Some(width), Ok(place)) = (design.unnamed_columns, target.parse::<usize>()) else {
        return Ok(());
    };
    let offset = design.offset.as_ref().and_then(|o| o.column.as_deref());
    let mut needed = design.inputs.iter().map(Input::name).chain(offset);
    let may_have_moved = needed.any(|name| name.parse().is_ok_and(|at: usize| at > place));
    if names.all().len() == width || !names.are_numbered() || !may_have_moved {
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
