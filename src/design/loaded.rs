//! The columns of a fit, read but not yet learnt from.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::computed_target::TargetColumns;
use super::gaps::Rows;
use super::learnt::{Design, Offset};
use super::roles::Roles;
use super::selection::{Selection, read_targets, target_reading};
use super::shares::are_outcomes;
use crate::table::{ColumnView, Source, Table};
use crate::{Error, Family, Result};

/// The tables, and what the user asked of them.
pub struct Loaded {
    pub table: Arc<Table>,
    /// Where the targets are in a file of their own.
    pub targets: Option<Table>,
    pub selection: Selection,
    pub roles: Roles,
    family: Option<Family>,
    /// All of the design but its inputs.
    pub conventions: Design,
}

/// What the partitions of a table must agree on.
#[derive(Serialize, Deserialize)]
pub struct Learnt {
    pub design: Design,
    pub family: Family,
    pub classes: Option<Vec<String>>,
}

impl Loaded {
    pub fn read(mut source: Source, roles: &Roles, family: Option<Family>) -> Result<Self> {
        roles.check(family)?;
        let selection = Selection::new(&source, roles, family)?;
        let (names, notation) = (source.names.all(), source.cells.notation);
        let name = |column: usize| &names[selection.wanted[column].0];
        let is_unnamed = source.names.are_numbered();
        let mut conventions = Design {
            missing_markers: source.cells.markers.clone(),
            ignore_case: roles.ignore_case,
            unnamed_columns: (is_unnamed && selection.target.is_some()).then_some(names.len()),
            named_by_numbers: !is_unnamed
                && source.target.is_none()
                && (0..selection.features).all(|column| name(column).parse::<usize>().is_ok()),
            decimal_comma: notation.decimal == ',',
            grouped_digits: notation.grouped,
            ..Design::default()
        };
        conventions.effects =
            (selection.formula.iter().flat_map(|own| own.effects.clone())).collect();
        conventions.set_offsets(selection.offsets.iter().map(|&(column, log)| Offset {
            column: Some(name(column).clone()),
            log,
        }));
        let targets = source.targets.take();
        let table = Arc::new(source.read(&selection.wanted)?);
        let units = table
            .columns
            .iter()
            .filter_map(|c| Some((c.name.clone(), c.unit.clone()?)));
        conventions.units = units.collect();
        let read = |open| read_targets(open, roles, target_reading(roles, family), &table);
        Ok(Self {
            targets: targets.map(read).transpose()?,
            table,
            selection,
            roles: roles.clone(),
            family,
            conventions,
        })
    }

    pub fn target_columns<'a>(&'a self, rows: &'a Rows) -> TargetColumns<'a> {
        TargetColumns::new(&self.table, &self.selection.target_columns, &rows.live)
    }

    /// The targets that a formula computes, if it does, as a recipe holds them.
    pub fn settle_targets(&self, rows: &Rows) -> Result<Vec<String>> {
        let formula = self.selection.formula.as_ref();
        let computed = formula.filter(|formula| formula.plain_target().is_none());
        computed.map_or(Ok(Vec::new()), |own| self.target_columns(rows).settle(own))
    }

    /// Their values.
    pub fn computed_targets(&self, settled: &[String], rows: &Rows) -> Result<Option<Table>> {
        let formula = self
            .selection
            .formula
            .as_ref()
            .filter(|_| !settled.is_empty());
        let names = formula.map(|own| Vec::from_iter(own.targets.iter().map(ToString::to_string)));
        names
            .map(|names| self.target_columns(rows).compute(settled, &names))
            .transpose()
    }

    /// The target, or the first of several.
    pub fn target<'a>(&'a self, computed: Option<&'a Table>) -> ColumnView<'a> {
        let table = self.targets.as_ref().or(computed).unwrap_or(&self.table);
        table.column(self.selection.target.unwrap_or(0))
    }

    /// The successes and the failures, if those are what the formula has computed.
    pub fn outcomes<'a>(&self, computed: Option<&'a Table>) -> Option<&'a Table> {
        computed.filter(|_| are_outcomes(computed, self.family))
    }

    /// Whether the target counts successes among trials.
    pub fn has_trials(&self, computed: Option<&Table>) -> bool {
        self.selection.trials.is_some() || self.outcomes(computed).is_some()
    }

    pub fn several_targets(&self, computed: Option<&Table>) -> Option<Vec<usize>> {
        let several = (self.selection).several_targets(self.targets.as_ref().or(computed));
        several.filter(|_| self.outcomes(computed).is_none())
    }

    /// The family that was asked for, or that several targets imply.
    pub fn family_for(&self, computed: Option<&Table>) -> Result<Option<Family>> {
        if self.several_targets(computed).is_none() {
            return Ok(self.family);
        }
        match self.family.unwrap_or(Family::Linear) {
            own if own.loss().is_quadratic() && self.roles.implied_family().is_none() => {
                Ok(Some(own))
            }
            _ => Err(Error::Options(
                "only a linear fit takes several targets".into(),
            )),
        }
    }
}
