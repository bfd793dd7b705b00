//! Everything that a fit needs from a table.

use std::sync::Arc;

use super::Model;
use crate::base::settings::INTERCEPT;
use crate::base::wording::{count, list, quote};
use crate::design::{
    Design, Input, Inputs, Learnt, Loaded, Missing, Roles, Rows, Survey, Target, find_class, means,
    read_several, totals_row,
};
use crate::table::{Matrix, Source};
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

impl Training {
    /// Reads the rows and learns from them. Without a `family`, the target decides.
    pub fn load(source: Source, roles: &Roles, family: Option<Family>) -> Result<Self> {
        let loaded = Arc::new(Loaded::read(source, roles, family)?);
        // A search would cost a mapped file a whole pass, and the fit's first pass does one anyway.
        let can_wait = matches!(loaded.table.matrix, Matrix::Mapped(_))
            && roles.missing != Missing::Impute
            && roles.formula.is_none()
            && roles.categorical.is_empty()
            && roles.references.is_empty();
        match can_wait.then(|| prepare(&loaded, None, false)) {
            Some(Ok(training)) => Ok(training),
            _ => prepare(&loaded, None, true),
        }
    }

    /// Reads some of the rows that `learnt` comes from, and learns nothing more.
    pub fn load_as(source: Source, roles: &Roles, learnt: Learnt) -> Result<Self> {
        let loaded = Loaded::read(source, roles, Some(learnt.family))?;
        prepare(&Arc::new(loaded), Some(learnt), true)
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
        let mut searched = prepare(&self.loaded, None, true)?;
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

    pub fn hints(&self) -> Vec<String> {
        Vec::from_iter(self.design.hint_of_factors(&self.loaded.table))
    }

    /// Tells a model that was fitted to these rows how to treat new ones.
    pub fn attach(&self, model: &mut Model) {
        model.encoding = self.design.clone();
    }
}

fn prepare(loaded: &Arc<Loaded>, learnt: Option<Learnt>, search: bool) -> Result<Training> {
    let (table, selection, roles) = (&loaded.table, &loaded.selection, &loaded.roles);
    let mut warnings = [&table.warnings[..], &selection.warnings].concat();
    warnings.extend(loaded.targets.iter().flat_map(|t| t.warnings.clone()));
    warnings.extend(totals_row(table)?);

    let mut rows = match learnt {
        Some(_) => Rows::complete(table, selection, roles)?,
        None => Rows::new(table, selection.weights)?,
    };
    let settled = match learnt.as_ref().and_then(|own| own.design.formula.as_ref()) {
        Some(recipe) => recipe.targets.clone(),
        None => loaded.settle_targets(&rows)?,
    };
    let computed = loaded.computed_targets(&settled, &rows)?;
    let own_targets = loaded.targets.as_ref().or(computed.as_ref());
    let target = Target::read(table, own_targets, selection, &mut rows)?;
    let family = loaded.family_for(computed.as_ref())?;
    let several = loaded.several_targets(computed.as_ref());
    let read = |columns: Vec<_>| read_several(own_targets.unwrap_or(table), &columns, &mut rows);
    let mut targets = several.map(read).transpose()?;
    let refusal = learnt
        .is_none()
        .then(|| target.check_text(&rows).err())
        .flatten();
    let trials = rows.trials(table, selection, loaded.outcomes(computed.as_ref()))?;
    let offsets = rows.offsets(table, &selection.offsets)?;
    let groups = selection.group.map(|c| rows.groups(table.column(c)));
    let (effects, clusters) = rows.effects_and_clusters(table, selection, &selection.clusters)?;
    warnings.extend(rows.about_keys(table, selection));
    let mut name = target.column.name.clone();
    let ((mut response, family, mut family_reason), mut design, found, formula) = match learnt {
        Some(Learnt {
            design,
            family,
            classes,
        }) => {
            let response =
                target.into_known(family, classes.as_deref(), roles.ignore_case, &rows)?;
            let found = design.inspect(table, &rows)?;
            ((response, family, String::new()), design, found, None)
        }
        None => {
            let survey = Survey::take(
                table,
                selection,
                roles,
                search,
                refusal.is_some(),
                &mut rows,
            );
            let mut survey = match (refusal, survey) {
                (Some(first), Err(second)) => {
                    return Err(Error::Data(format!("{first}\n{second}")));
                }
                (Some(refusal), Ok(_)) => return Err(refusal),
                (None, survey) => survey?,
            };
            warnings.extend(
                rows.losses()
                    .judge(&table.file, roles.missing, &survey.costly())?,
            );
            let asked = (family, trials.is_some());
            let decided = target.into_response(asked, roles, &rows, &mut warnings)?;
            let design = survey.learn(loaded.conventions.clone(), &rows, &mut warnings)?;
            let formula = selection.formula.as_ref().map(|formula| (formula, settled));
            (decided, design, survey.found, formula)
        }
    };
    let reference_class = (selection.reference_class.as_deref())
        .filter(|_| family.loss().is_softmax())
        .and_then(|label| find_class(response.classes.as_deref()?, label, roles))
        .and_then(|class| Some(response.classes.as_ref()?[class].clone()));
    let encoding = design.complete(formula, table, found, &mut rows)?;
    let (features, offsets) = encoding.with_offsets(offsets);
    response.weights = rows.weights().map(Into::into);
    response.offsets = offsets.map(Into::into);
    (response.weight_kind, response.clusters) = (roles.weight_kind, clusters);
    let response = response.with_shares(trials, family.loss())?;
    if let Some(targets) = &mut targets {
        (targets.weight_kind, targets.clusters) = (roles.weight_kind, response.clusters.clone());
        (targets.weights, targets.offsets) = (response.weights.clone(), response.offsets.clone());
        (name, family_reason) = (
            list(targets.names.iter().cloned()),
            "there are several targets".into(),
        );
    }
    Ok(Training {
        data: Dataset::new(features.with_groups(effects)).with_names(design.feature_names()),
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
        loaded: loaded.clone(),
        is_searched: search,
    })
}
