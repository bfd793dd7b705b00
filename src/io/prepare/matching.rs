//! Finding a model's columns in a new file.

use std::collections::HashSet;

use crate::base::wording::{flag, list, quote, quote_all};
use crate::io::Roles;
use crate::io::cell::Reading;
use crate::io::names::numbered;
use crate::io::source::Source;
use crate::io::table::Wanted;
use crate::model::{Input, Model, Offset};
use crate::{Error, Family, Result, Warning, WarningKind};

/// The model's inputs come first in `wanted`. Other indices are into it.
#[derive(Default)]
pub struct Matched {
    pub wanted: Vec<Wanted>,
    pub weights: Option<usize>,
    /// The column, and whether it is an exposure.
    pub offset: Option<(usize, bool)>,
    pub warnings: Vec<Warning>,
}

impl Matched {
    pub fn new(model: &Model, source: &mut Source, roles: &Roles) -> Result<Self> {
        let inputs = &model.encoding.inputs;
        let needed: Vec<&str> = inputs.iter().map(Input::name).collect();
        source.expect(&needed);
        let names = &source.names;
        let weights = roles
            .weights
            .as_ref()
            .map(|name| names.find(name, "for --weights"));
        let weights = weights.transpose()?;
        let offset = offset_column(model, source, roles)?;

        let mut matched = Self::default();
        matched.warnings.extend(check_offset_role(model, roles)?);
        let has_index_zero = source.target().is_some() && !names.matches("0").is_empty();
        if has_index_zero && !needed.contains(&"0") {
            let message = format!(
                "{} has the index 0, which the model lacks; if the model's indices start at 1, \
                 every feature is off by one",
                source.file
            );
            matched
                .warnings
                .push(Warning::new(WarningKind::Input, message));
        }
        let absent: Vec<&str> = (needed
            .iter()
            .copied()
            .filter(|n| names.matches(n).is_empty()))
        .collect();
        let columns = if absent.is_empty() {
            check_positions(model, source)?;
            needed
                .iter()
                .map(|name| names.find(name, ""))
                .collect::<Result<Vec<_>>>()?
        } else {
            let target = roles.target.as_deref().unwrap_or(model.target());
            let mut others = names.matches(target);
            others.retain(|_| roles.target.is_some() || !names.are_numbered());
            others.extend(weights.into_iter().chain(offset.map(|(column, _)| column)));
            matched.by_position(source, &needed, &absent, &others)?
        };
        if columns.iter().collect::<HashSet<_>>().len() < columns.len() {
            let fault =
                "two of the model's features have the same name, so a file cannot tell them apart";
            return Err(Error::Data(fault.into()));
        }
        for (column, input) in columns.into_iter().zip(inputs) {
            matched.wanted.push(match input {
                Input::Number { .. } => (column, Reading::Numbers),
                Input::Category(_) => (column, Reading::Labels),
            });
        }
        matched.weights = weights.map(|column| matched.add(column));
        matched.offset = offset.map(|(column, log)| (matched.add(column), log));
        Ok(matched)
    }

    fn add(&mut self, column: usize) -> usize {
        self.wanted.push((column, Reading::Numbers));
        self.wanted.len() - 1
    }

    /// Where the model or the file has no names, the same number of columns can match in order.
    fn by_position(
        &mut self,
        source: &Source,
        needed: &[&str],
        absent: &[&str],
        others: &[usize],
    ) -> Result<Vec<usize>> {
        let (file, names) = (&source.file, source.names.all());
        let mut columns: Vec<usize> = (0..names.len()).filter(|c| !others.contains(c)).collect();
        let file_is_unnamed = source.names.are_numbered();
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
                "{file}: there is no column {}, which the model needs; {found}, and --names \
                 A,B,... renames them",
                quote_all(absent)
            )));
        }
        let unnamed = if file_is_unnamed { file } else { "the model" };
        let message = format!(
            "{unnamed} has no column names, so columns are matched in order{note}; --names \
             A,B,... matches them otherwise"
        );
        self.warnings
            .push(Warning::new(WarningKind::Input, message));
        Ok(columns)
    }

    /// Adds the target as the last of `wanted`.
    pub fn add_target(&mut self, model: &Model, source: &Source, roles: &Roles) -> Result<()> {
        let names = &source.names;
        let used: HashSet<usize> = self.wanted.iter().map(|&(column, _)| column).collect();
        let spare: Vec<usize> = (0..names.all().len())
            .filter(|c| !used.contains(c))
            .collect();
        let own = names.find(model.target(), "to score against (--target names another)");
        let column = match (&roles.target, source.target(), &spare[..]) {
            (Some(name), ..) => names.find(name, "for --target")?,
            (None, Some(column), _) => column,
            (None, None, &[only]) if own.is_err() && names.are_numbered() => {
                let name = quote(&names.all()[only]);
                let message =
                    format!("column {name} is taken for the target; --target names another");
                self.warnings
                    .push(Warning::new(WarningKind::Input, message));
                only
            }
            _ => own?,
        };
        // Labels such as `01` and `1` must stay apart, but numbers follow the file's notation.
        let is_plain = |label: &String| label.parse::<f64>().is_ok_and(|x| x.to_string() == *label);
        let is_labels = model
            .classes()
            .is_some_and(|labels| !labels.iter().all(is_plain));
        let reading = if is_labels {
            Reading::Labels
        } else {
            Reading::Numbers
        };
        self.wanted.push((column, reading));
        Ok(())
    }
}

fn offset_column(model: &Model, source: &Source, roles: &Roles) -> Result<Option<(usize, bool)>> {
    let find = |name: &str, purpose, log| Ok(Some((source.names.find(name, purpose)?, log)));
    match (&roles.offset, &roles.exposure, &model.encoding.offset) {
        (_, Some(_), _) if model.family() != Family::Poisson => Err(Error::Options(
            "--exposure is for Poisson models only".into(),
        )),
        (_, Some(name), _) => find(name, "for --exposure", true),
        (Some(name), ..) => find(name, "for --offset", false),
        (None, None, None) => Ok(None),
        (None, None, Some(offset)) => match (&offset.column, offset.log) {
            (Some(name), true) => find(
                name,
                "for the model's exposure (--exposure names another)",
                true,
            ),
            (Some(name), false) => find(
                name,
                "for the model's offset (--offset names another)",
                false,
            ),
            (None, _) => Err(Error::Options(
                "the model was fitted with offsets; name their column with --offset or --exposure"
                    .into(),
            )),
        },
    }
}

/// An exposure that is read as an offset, or the reverse, makes every prediction wrong.
fn check_offset_role(model: &Model, roles: &Roles) -> Result<Option<Warning>> {
    let (name, log) = match (&roles.offset, &roles.exposure) {
        (_, Some(name)) => (name, true),
        (Some(name), _) => (name, false),
        (None, None) => return Ok(None),
    };
    let option = |log| if log { "--exposure" } else { "--offset" };
    let (given, other) = (option(log), option(!log));
    let message = match &model.encoding.offset {
        None => format!("the model was fitted with no offset, and {given} now adds one"),
        Some(Offset {
            column: Some(own),
            log: own_log,
        }) if *own_log != log => {
            if own.eq_ignore_ascii_case(name) {
                return Err(Error::Options(format!(
                    "the model was fitted with {}, so {given} would misread that column; leave \
                     the option out",
                    flag(other, &[own])
                )));
            }
            format!(
                "the model was fitted with {other}, not {given}; an offset is the logarithm of an \
                 exposure"
            )
        }
        Some(_) => return Ok(None),
    };
    Ok(Some(Warning::new(WarningKind::Input, message)))
}

/// Without a header, leaving out the target renumbers the columns after it.
fn check_positions(model: &Model, source: &Source) -> Result<()> {
    let (encoding, names) = (&model.encoding, source.names.all());
    let (Some(width), Ok(target)) = (encoding.unnamed_columns, model.target().parse::<usize>())
    else {
        return Ok(());
    };
    let offset = encoding.offset.as_ref().and_then(|o| o.column.as_deref());
    let mut needed = encoding.inputs.iter().map(Input::name).chain(offset);
    let may_have_moved = needed.any(|name| name.parse().is_ok_and(|at: usize| at > target));
    if names.len() == width || !source.names.are_numbered() || !may_have_moved {
        return Ok(());
    }
    let mut without_target = numbered(width);
    without_target.retain(|name| name != model.target());
    Err(Error::Data(format!(
        "{}: the file has no header and {} columns, but the model's had {width}, so their \
         positions may differ; --names gives each its old number, which with only the target left \
         out is {}",
        source.file,
        names.len(),
        list(without_target.into_iter()).replace(", ", ",")
    )))
}
