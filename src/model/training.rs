//! Everything that a fit needs from a table.

use std::sync::Arc;

use super::Model;
use crate::base::settings::INTERCEPT;
use crate::base::wording::{list, quote};
use crate::design::{
    Design, Input, Missing, Offset, Roles, Rows, Selection, Survey, Target, read_targets,
    totals_row,
};
use crate::table::{Matrix, Source, Table};
use crate::{Dataset, Error, Family, Response, Result, Warning};

/// Rows that are ready to fit. A dropped row stays in place, with weight 0.
pub struct Training {
    pub data: Dataset<'static>,
    pub response: Response<'static>,
    pub family: Family,
    pub family_reason: String,
    pub target: String,
    /// Whether the target was taken because it is the last column.
    pub target_is_default: bool,
    pub groups: Option<Vec<u64>>,
    /// [`Self::run`] may add to these.
    pub warnings: Vec<Warning>,
    design: Design,
    /// Kept while the features have not been searched for missing values.
    unsearched: Option<Box<Loaded>>,
}

/// The tables, and what the user asked of them.
struct Loaded {
    table: Arc<Table>,
    targets: Option<Table>,
    selection: Selection,
    roles: Roles,
    family: Option<Family>,
    /// All of the design but its inputs.
    conventions: Design,
}

impl Training {
    /// Reads the rows and learns from them. Without a `family`, the target decides.
    pub fn load(mut source: Source, roles: &Roles, family: Option<Family>) -> Result<Self> {
        roles.check(family)?;
        let selection = Selection::new(&source, roles)?;
        let names = source.names.all();
        let is_unnamed = selection.target.is_some() && source.names.are_numbered();
        let conventions = Design {
            inputs: Vec::new(),
            offset: selection.offset.map(|(column, log)| Offset {
                column: Some(names[selection.wanted[column].0].clone()),
                log,
            }),
            missing_markers: source.cells.markers.clone(),
            ignore_case: roles.ignore_case,
            unnamed_columns: is_unnamed.then_some(names.len()),
            decimal_comma: source.cells.notation.decimal == ',',
        };
        let targets = source.targets.take();
        let table = Arc::new(source.read(&selection.wanted)?);
        let loaded = Loaded {
            targets: (targets.map(|open| read_targets(open, roles, &table))).transpose()?,
            table,
            selection,
            roles: roles.clone(),
            family,
            conventions,
        };
        // A search would cost a mapped file a whole pass, and the fit's first pass does one anyway.
        let can_wait = matches!(loaded.table.matrix, Matrix::Mapped(_))
            && roles.missing != Missing::Impute
            && roles.categorical.is_empty()
            && roles.references.is_empty();
        match can_wait.then(|| loaded.prepare(false)) {
            Some(Ok(training)) => Ok(Self {
                unsearched: Some(Box::new(loaded)),
                ..training
            }),
            _ => loaded.prepare(true),
        }
    }

    /// Calls `work`. If it rejects data that were not searched for missing values, they are
    /// searched now, and `work` is called again without the rows that have any.
    pub fn run<T>(&mut self, mut work: impl FnMut(&Self) -> Result<T>) -> Result<T> {
        let outcome = work(self);
        if matches!(outcome, Err(Error::Data(_))) && self.search()? {
            return work(self);
        }
        outcome
    }

    /// Searches for missing values, unless that is done. Says whether it changed anything.
    pub fn search(&mut self) -> Result<bool> {
        let Some(loaded) = self.unsearched.take() else {
            return Ok(false);
        };
        let mut searched = loaded.prepare(true)?;
        let has_changed = searched.response.weights != self.response.weights;
        if has_changed {
            searched.data = searched.data.on(self.data.device.clone());
            *self = searched;
        }
        Ok(has_changed)
    }

    /// R gives every level an indicator when there is no intercept, so its users expect that.
    pub fn warn_of_references_without_intercept(&mut self) {
        let reference = |input: &Input| match input {
            Input::Category(c) => Some(quote(&format!("{}={}", c.name, c.reference))),
            Input::Number { .. } => None,
        };
        let references: Vec<String> = self.design.inputs.iter().filter_map(reference).collect();
        if !references.is_empty() {
            let message = format!(
                "with {}, the effect of {} is held at 0, since a reference level has \
                 no indicator; leave the option out to give each level its own",
                INTERCEPT.switched(false),
                list(references.into_iter())
            );
            self.warnings.push(Warning::input(message));
        }
    }

    /// Tells a model that was fitted to these rows how to treat new ones.
    pub fn attach(&self, model: &mut Model) {
        model.encoding = self.design.clone();
    }
}

impl Loaded {
    fn prepare(&self, search: bool) -> Result<Training> {
        let (table, selection, roles) = (&self.table, &self.selection, &self.roles);
        let mut warnings = table.warnings.clone();
        warnings.extend(self.targets.iter().flat_map(|t| t.warnings.clone()));
        warnings.extend(totals_row(table)?);

        let mut rows = Rows::new(table, selection.weights)?;
        let target = Target::read(table, self.targets.as_ref(), selection, &mut rows)?;
        target.check_text(&rows)?;
        let offsets = rows.offsets(table, selection.offset)?;
        let groups = selection.group.map(|c| rows.groups(table.column(c)));
        let mut survey = Survey::take(table, selection, roles, search, &mut rows)?;
        warnings.extend(rows.judge(&table.file, roles.missing)?);

        let name = target.column.name.clone();
        let (mut response, family, family_reason) =
            target.into_response(self.family, roles, &rows, &mut warnings)?;
        response.weights = rows.weights().map(Into::into);
        response.offsets = offsets.map(Into::into);
        let design = survey.learn(self.conventions.clone(), &rows, &mut warnings)?;
        let (features, _) = design.apply(table, survey.found, &mut rows);
        Ok(Training {
            data: Dataset::new(features).with_names(design.feature_names()),
            response,
            family,
            family_reason,
            target: name,
            target_is_default: selection.target_is_default,
            groups,
            warnings,
            design,
            unsearched: None,
        })
    }
}
