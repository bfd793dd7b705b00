//! Finding a model's exposure and offset among new rows.

use super::learnt::{Design, Offset};
use super::roles::Roles;
use crate::base::settings::{EXPOSURE, OFFSET};
use crate::table::Names;
use crate::{Error, Result, Warning};

/// The columns that the user names, or else the design's own, each with what it was in the fit.
/// `in_file` gives the name that the rows have for one of the design's.
pub fn choose(
    design: &Design,
    names: &Names,
    roles: &Roles,
    in_file: impl Fn(&str) -> String,
) -> Result<Vec<(usize, Offset)>> {
    let mut chosen = Vec::new();
    for asked in &roles.offsets {
        let name = asked.column.as_deref().unwrap_or_default();
        let column = names.find(name, &format!("for {}", asked.setting()))?;
        let own = design.offsets().find(|own| own.log == asked.log);
        chosen.push((column, own.unwrap_or(asked).clone()));
    }
    // A model's only term gives way to one of either kind.
    let is_replaced = |own: &Offset| {
        (roles.offsets.iter()).any(|asked| asked.log == own.log || design.second_offset.is_none())
    };
    for own in design.offsets().filter(|own| !is_replaced(own)) {
        let option = own.setting();
        let name = own.column.as_deref().ok_or_else(|| {
            Error::Options(match own.log {
                true => format!(
                    "the model was fitted with an exposure; name its column with {EXPOSURE}"
                ),
                false => {
                    format!("the model was fitted with offsets; name their column with {OFFSET}")
                }
            })
        })?;
        let purpose = format!("for the model's {} ({option} names another)", option.name());
        chosen.push((names.find(&in_file(name), &purpose)?, own.clone()));
    }
    Ok(chosen)
}

/// An exposure that is read as an offset, or the reverse, makes every prediction wrong.
pub fn check_roles(design: &Design, roles: &Roles) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    for asked in &roles.offsets {
        let (given, name) = (asked.setting(), asked.column.as_deref().unwrap_or_default());
        let other = design.offsets().find(|own| own.log != asked.log);
        if let Some(
            own @ Offset {
                column: Some(column),
                ..
            },
        ) = other
            && column.eq_ignore_ascii_case(name)
        {
            return Err(Error::Options(format!(
                "the model was fitted with {}, so {given} would misread that column; leave the \
                 option out",
                own.setting().listing(&[column])
            )));
        }
        warnings.push(Warning::input(match other {
            _ if design.offsets().any(|own| own.log == asked.log) => continue,
            Some(own) if roles.offsets.len() == 1 => format!(
                "the model was fitted with {}, not {given}; an offset is the logarithm of an \
                 exposure",
                own.setting()
            ),
            _ => format!(
                "the model was fitted with no {}, and {given} now adds one",
                given.name()
            ),
        }));
    }
    Ok(warnings)
}
