//! Everything that a fit needs from a table.

use std::sync::Arc;

use super::Model;
use crate::base::settings::INTERCEPT;
use crate::base::wording::{count, list, quote};
use crate::design::{
    Design, Input, Inputs, Missing, Offset, Roles, Rows, Selection, Survey, Target, TargetColumns,
    find_class, means, read_several, read_targets, target_reading, totals_row,
};
use crate::table::{Matrix, Source, Table};
use crate::{Dataset, Error, Family, Response, Result, Targets, Warning};

/// Rows that are ready to fit. A dropped row stays in place, with weight 0.
pub struct Training {
    pub data: Dataset<'static>,
    pub response: Response<'static>,
    /// Where there are several. `response` is then the first.
    pub targets: Option<Targets<'static>>,
    pub family: Family,
    pub family_reason: String,
    pub target: String,
    /// Whether the target was taken because it is the last column.
    pub target_is_default: bool,
    /// The class that a multinomial fit is to hold at zero.
    pub reference_class: Option<String>,
    pub groups: Option<Vec<u64>>,
    /// [`Self::run`] may add to these.
    pub warnings: Vec<Warning>,
    design: Design,
    loaded: Arc<Loaded>,
    /// Whether the features have been searched for missing values.
    is_searched: bool,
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
        let loaded = Arc::new(Loaded {
            targets: targets.map(read).transpose()?,
            table,
            selection,
            roles: roles.clone(),
            family,
            conventions,
        });
        // A search would cost a mapped file a whole pass, and the fit's first pass does one anyway.
        let can_wait = matches!(loaded.table.matrix, Matrix::Mapped(_))
            && roles.missing != Missing::Impute
            && roles.formula.is_none()
            && roles.categorical.is_empty()
            && roles.references.is_empty();
        match can_wait.then(|| loaded.prepare(false)) {
            Some(Ok(training)) => Ok(training),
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
        if std::mem::replace(&mut self.is_searched, true) {
            return Ok(false);
        }
        let mut searched = self.loaded.prepare(true)?;
        let has_changed = searched.response.weights != self.response.weights;
        if has_changed {
            searched.data = searched.data.on(self.data.device.clone());
            *self = searched;
        }
        Ok(has_changed)
    }

    /// Whether the features depend on which rows they are learnt from.
    pub fn has_learnt_from_rows(&self) -> bool {
        self.loaded.roles.missing == Missing::Impute
            || self.design.categories().next().is_some()
            || self.design.needs_formula()
    }

    pub fn design(&self) -> &Design {
        &self.design
    }

    /// Whether the fit is to have one.
    pub fn has_intercept(&self) -> bool {
        let formula = self.design.formula.as_ref();
        formula.map_or(!self.loaded.roles.no_intercept, |recipe| recipe.intercept)
    }

    /// The columns that the features are made of, to change and encode again.
    pub fn inputs(&self) -> Result<Inputs> {
        let (table, weights) = (&self.loaded.table, self.weights());
        let mut rows = Rows::weighted(&weights, &weights);
        Ok((self
            .design
            .read(table, self.design.inspect(table, &rows)?, &mut rows))
        .0)
    }

    /// Learns means and levels again, from the rows that have weight here, so that those held out
    /// are as new to the model as later ones will be.
    pub fn learn_from(&mut self, weights: &[f64]) -> Result<()> {
        let Loaded {
            table,
            selection,
            roles,
            conventions,
            ..
        } = &*self.loaded;
        let all = self.weights();
        let mut rows = Rows::weighted(&all, &all);
        let found = self.design.inspect(table, &rows)?;
        let mut survey = Survey::again(table, selection, roles, found);
        let fitted = Rows::weighted(weights, &all);
        // It fails only if a column, or its chosen reference, has no value among the fitted rows.
        let design = survey.learn(conventions.clone(), &fitted, &mut Vec::new());
        let design = design.and_then(|mut design| {
            if let (Some(formula), Some(old)) = (&selection.formula, &self.design.formula) {
                let fitted = &mut Rows::weighted(weights, weights);
                let found = design.inspect(table, fitted)?;
                design.complete(Some((formula, old.targets.clone())), table, found, fitted)?;
                // The response stays as it is.
                (design.formula.iter_mut()).for_each(|new| new.offsets.clone_from(&old.offsets));
            }
            Ok(design)
        });
        let Some(design) = design.ok().filter(|design| *design != self.design) else {
            return Ok(());
        };
        let features = design.apply(table, &mut rows)?.0.features;
        if let (_, unseen @ 1..) = rows.counts() {
            self.warnings.push(Warning::input(format!(
                "the holdout has levels that no fitted row has, in {}; its {} scored at the \
                 reference level",
                rows.causes(),
                count(unseen, "such row") + if unseen == 1 { " is" } else { " are" }
            )));
        }
        let data = Dataset::new(features).with_names(design.feature_names());
        (self.data, self.design) = (data.on(self.data.device.clone()), design);
        Ok(())
    }

    /// Whether a mean stands in for some number.
    pub fn has_imputed_means(&self) -> bool {
        let table = &self.loaded.table;
        let has_gap = |index| {
            let column = table.column(index);
            !column.is_sparse() && column.cells().iter().any(|cell| cell.is_nan())
        };
        let mut inputs = self.design.inputs.iter().enumerate();
        inputs.any(|(index, input)| {
            matches!(
                input,
                Input::Number {
                    impute: Some(_),
                    ..
                }
            ) && has_gap(index)
        })
    }

    /// The same features, with the means of the rows that have weight here. A level that those
    /// rows lack can stay, since nothing is learnt about it.
    pub fn with_means_of(&self, weights: &[f64]) -> Result<Dataset<'static>> {
        let (table, mut design) = (&self.loaded.table, self.design.clone());
        let mut rows = Rows::weighted(weights, &self.weights());
        let means = means(table, design.inputs.len(), &rows);
        for (input, mean) in design.inputs.iter_mut().zip(means) {
            if let Input::Number { impute, .. } = input {
                *impute = impute.and(mean).or(*impute);
            }
        }
        let features = design.apply(table, &mut rows)?.0.features;
        let data = Dataset::new(features).with_names(design.feature_names());
        Ok(data.on(self.data.device.clone()))
    }

    fn weights(&self) -> Vec<f64> {
        (0..self.loaded.table.rows())
            .map(|row| self.response.weight(row))
            .collect()
    }

    /// R gives every level an indicator when there is no intercept, so its users expect that.
    pub fn warn_of_references_without_intercept(&mut self) {
        let references = self.design.categories();
        let references =
            Vec::from_iter(references.map(|c| quote(&format!("{}={}", c.name, c.reference))));
        if !references.is_empty() && self.design.formula.is_none() {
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
    /// The targets that a formula computes: as a recipe holds them, and in every row.
    fn computed_targets(&self, rows: &Rows) -> Result<(Vec<String>, Option<Table>)> {
        let formula = self.selection.formula.as_ref();
        let Some(formula) = formula.filter(|formula| formula.plain_target().is_none()) else {
            return Ok((Vec::new(), None));
        };
        let columns = TargetColumns::new(&self.table, &self.selection.target_columns, &rows.live);
        let settled = columns.settle(formula)?;
        let names = Vec::from_iter(formula.targets.iter().map(ToString::to_string));
        let table = columns.compute(&settled, &names)?;
        Ok((settled, Some(table)))
    }

    fn prepare(self: &Arc<Self>, search: bool) -> Result<Training> {
        let (table, selection, roles) = (&self.table, &self.selection, &self.roles);
        let mut warnings = [&table.warnings[..], &selection.warnings].concat();
        warnings.extend(self.targets.iter().flat_map(|t| t.warnings.clone()));
        warnings.extend(totals_row(table)?);

        let mut rows = Rows::new(table, selection.weights)?;
        let (settled, computed) = self.computed_targets(&rows)?;
        let own_targets = self.targets.as_ref().or(computed.as_ref());
        let target = Target::read(table, own_targets, selection, &mut rows)?;
        let mut family = self.family;
        let mut targets = None;
        if let Some(columns) = selection.several_targets(own_targets) {
            let own = *family.get_or_insert(Family::Linear);
            if !own.loss().is_quadratic() || roles.has_exposure() {
                return Err(Error::Options(
                    "only a linear fit takes several targets".into(),
                ));
            }
            targets = Some(read_several(
                own_targets.unwrap_or(table),
                &columns,
                &mut rows,
            )?);
        }
        let refusal = target.check_text(&rows).err();
        let offsets = rows.offsets(table, &selection.offsets)?;
        let groups = selection.group.map(|c| rows.groups(table.column(c)));
        let clusters = (selection.clusters.iter()).map(|&c| rows.clusters(table.column(c)));
        let clusters = Vec::from_iter(clusters);
        let survey = Survey::take(
            table,
            selection,
            roles,
            search,
            refusal.is_some(),
            &mut rows,
        );
        let mut survey = match (refusal, survey) {
            (Some(first), Err(second)) => return Err(Error::Data(format!("{first}\n{second}"))),
            (Some(refusal), Ok(_)) => return Err(refusal),
            (None, survey) => survey?,
        };
        warnings.extend(rows.judge(&table.file, roles.missing, &survey.costly())?);

        let mut name = target.column.name.clone();
        let (mut response, family, mut family_reason) =
            target.into_response(family, roles, &rows, &mut warnings)?;
        let reference_class = (selection.reference_class.as_deref())
            .filter(|_| family.loss().is_softmax())
            .and_then(|label| find_class(response.classes.as_deref()?, label, roles))
            .and_then(|class| Some(response.classes.as_ref()?[class].clone()));
        let mut design = survey.learn(self.conventions.clone(), &rows, &mut warnings)?;
        let formula = selection.formula.as_ref().map(|formula| (formula, settled));
        let encoding = design.complete(formula, table, survey.found, &mut rows)?;
        let (features, offsets) = encoding.with_offsets(offsets);
        response.weights = rows.weights().map(Into::into);
        response.offsets = offsets.map(Into::into);
        (response.weight_kind, response.clusters) = (roles.weight_kind, clusters);
        if let Some(targets) = &mut targets {
            (targets.weight_kind, targets.clusters) =
                (roles.weight_kind, response.clusters.clone());
            (targets.weights, targets.offsets) =
                (response.weights.clone(), response.offsets.clone());
            (name, family_reason) = (
                list(targets.names.iter().cloned()),
                "there are several targets".into(),
            );
        }
        Ok(Training {
            data: Dataset::new(features).with_names(design.feature_names()),
            response,
            targets,
            family,
            family_reason,
            target: name,
            target_is_default: selection.target_is_default,
            reference_class,
            groups,
            warnings,
            design,
            loaded: self.clone(),
            is_searched: search,
        })
    }
}
