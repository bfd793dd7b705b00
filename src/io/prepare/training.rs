//! Everything that a fit needs from a file.

use std::path::Path;
use std::sync::Arc;

use super::features::FeatureColumns;
use super::gaps::{Rows, rows_without_label};
use super::oddities;
use super::selection::{Selection, read_target_file};
use super::target::Target;
use crate::base::wording::{list, quote};
use crate::io::source::Source;
use crate::io::table::{Matrix, Table};
use crate::io::{Missing, ReadOptions, Roles};
use crate::model::{Encoding, Input, Offset};
use crate::{Dataset, Error, Family, Model, Response, Result, Warning, WarningKind};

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
    encoding: Encoding,
    /// Kept while the features have not been searched for missing values.
    unsearched: Option<Box<Loaded>>,
}

/// The tables, and what the user asked of them.
struct Loaded {
    table: Arc<Table>,
    target_file: Option<Table>,
    selection: Selection,
    roles: Roles,
    family: Option<Family>,
    missing_markers: Vec<String>,
    unnamed_columns: Option<usize>,
}

impl Training {
    /// Reads a file. Without a `family`, the target decides.
    pub fn load(
        path: &Path,
        options: &ReadOptions,
        roles: &Roles,
        family: Option<Family>,
    ) -> Result<Self> {
        if let (Some(_), Some(family)) = (&roles.exposure, family.filter(|f| *f != Family::Poisson))
        {
            return Err(Error::Options(format!(
                "--exposure is for Poisson fits only; a {family} fit can take --offset"
            )));
        }
        let source = Source::open(path, options, roles.target_file.is_some())?;
        let selection = Selection::new(&source, roles)?;
        let is_unnamed = selection.target.is_some() && source.names.are_numbered();
        let unnamed_columns = is_unnamed.then_some(source.names.all().len());
        let table = source.read(&selection.wanted)?;
        let shape = (table.file.as_str(), table.rows());
        let read_target = |path| read_target_file(path, roles.target.as_deref(), options, shape);
        let loaded = Loaded {
            target_file: roles.target_file.as_deref().map(read_target).transpose()?,
            table: Arc::new(table),
            selection,
            roles: roles.clone(),
            family,
            missing_markers: options.missing_markers.clone(),
            unnamed_columns,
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
        let references: Vec<String> = self.encoding.inputs.iter().filter_map(reference).collect();
        if !references.is_empty() {
            let message = format!(
                "with --no-intercept, the effect of {} is held at 0, since a reference level has \
                 no indicator; leave the option out to give each level its own",
                list(references.into_iter())
            );
            self.warnings
                .push(Warning::new(WarningKind::Input, message));
        }
    }

    /// Tells a model that was fitted to these rows how to treat new ones.
    pub fn attach(&self, model: &mut Model) {
        model.encoding = self.encoding.clone();
    }
}

impl Loaded {
    fn prepare(&self, search: bool) -> Result<Training> {
        let (table, selection, roles) = (&self.table, &self.selection, &self.roles);
        let mut warnings = table.warnings.clone();
        warnings.extend(self.target_file.iter().flat_map(|t| t.warnings.clone()));
        warnings.extend(oddities::totals_row(table)?);

        let mut rows = Rows::new(table, selection.weights)?;
        let target = Target::read(
            match &self.target_file {
                Some(file) => (file, 0),
                None => (table, selection.target.unwrap_or_default()),
            },
            selection
                .target
                .is_some_and(|c| selection.is_categorical(c)),
            selection.target_is_default,
            &mut rows,
        )?;
        target.check_text(&rows)?;
        let offsets = selection
            .offset
            .map(|(c, log)| rows.offsets(table, c, log))
            .transpose()?;
        let groups = selection.group.map(|column| {
            let groups = table.distinct(column, &rows.live);
            rows.drop_rows(
                table,
                column,
                &rows_without_label(&groups, &rows.live),
                false,
            );
            let number = |code: &Option<u32>| code.map_or(0, u64::from);
            groups.codes.iter().map(number).collect()
        });
        let features = FeatureColumns::survey(table, selection, roles, search, &mut rows)?;
        warnings.extend(rows.judge(&table.file, roles.missing)?);

        let name = target.name().to_owned();
        let (mut response, family, family_reason) =
            target.into_response(self.family, roles, &rows, &mut warnings)?;
        response.weights = rows.weights().map(Into::into);
        response.offsets = offsets.map(Into::into);
        let (inputs, features) = features.encode(&rows, &mut warnings)?;
        let encoding = Encoding {
            inputs,
            offset: selection.offset.map(|(column, log)| Offset {
                column: Some(table.columns[column].name.clone()),
                log,
            }),
            missing_markers: self.missing_markers.clone(),
            ignore_case: roles.ignore_case,
            unnamed_columns: self.unnamed_columns,
        };
        Ok(Training {
            data: Dataset::new(features).with_names(unique_names(&encoding, &table.file)?),
            response,
            family,
            family_reason,
            target: name,
            target_is_default: selection.target_is_default,
            groups,
            warnings,
            encoding,
            unsearched: None,
        })
    }
}

/// A column may already have the name that an indicator gets.
fn unique_names(encoding: &Encoding, file: &str) -> Result<Vec<String>> {
    let names = encoding.feature_names();
    let mut seen = std::collections::HashSet::new();
    match names.iter().find(|name| !seen.insert(*name)) {
        Some(name) => Err(Error::Data(format!(
            "{file}: two features would both be called {name:?}; rename a column, or give new \
             names with --names"
        ))),
        None => Ok(names),
    }
}
