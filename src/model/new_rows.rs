//! Rows to predict or to score, treated exactly as a model's training rows were.

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::Model;
use super::effects::Shifts;
use crate::base::settings::{KEEP, TARGET};
use crate::base::wording::count;
use crate::data::SHARE_CLASSES;
use crate::design::{
    Inputs, Roles, Rows, Selection, Target, TargetColumns, are_outcomes, read_several,
    read_targets, scored_reading,
};
use crate::table::{Cells, Names, Reading, Source, Table};
use crate::{Dataset, Device, Error, Metrics, Response, Result, StopReason, Warning, WarningKind};

pub struct NewRows<'m> {
    model: &'m Model,
    table: Arc<Table>,
    data: Dataset<'static>,
    offsets: Option<Vec<f64>>,
    rows: Rows,
    /// The columns of the table that are passed through.
    copied: Range<usize>,
    /// An example of a level that the model does not have.
    unseen: Option<String>,
    warnings: Vec<Warning>,
}

impl<'m> NewRows<'m> {
    /// Reads the model's columns and those to `keep`. Of the roles, only an offset counts.
    pub fn for_prediction(
        model: &'m Model,
        mut source: Source,
        roles: &Roles,
        keep: &[String],
    ) -> Result<Self> {
        let mut selection = choose(model, &mut source, roles)?;
        let first = selection.wanted.len();
        for column in source.names.find_all(keep, &format!("for {KEEP}"))? {
            selection.add((column, Reading::Verbatim));
        }
        Ok(Self {
            copied: first..selection.wanted.len(),
            ..Self::read(model, source, &selection)?
        })
    }

    /// Reads labelled rows, and returns the metrics of those that can be scored.
    pub fn score(
        model: &'m Model,
        source: Source,
        roles: &Roles,
        device: Device,
    ) -> Result<(Self, Metrics)> {
        let (new, response) = Self::labelled(model, source, roles)?;
        new.require_rows()?;
        let metrics = model.score(new.data.clone().on(device), response)?;
        Ok((new, metrics))
    }

    /// Reads labelled rows, of which there may be none. One that cannot be scored has weight 0.
    pub fn labelled(
        model: &'m Model,
        mut source: Source,
        roles: &Roles,
    ) -> Result<(Self, Response<'static>)> {
        let mut selection = choose(model, &mut source, roles)?;
        let targets = source.targets.take();
        let is_computed = selection.add_target_columns(&model.encoding, &source, roles)?;
        if targets.is_none() && !is_computed {
            selection.add_target(model.target(), model.classes(), &source, roles)?;
        }
        let mut new = Self::read(model, source, &selection)?;
        let read = |open| read_targets(open, roles, scored_reading(model.classes()), &new.table);
        let targets = (targets.map(read).transpose()?).or(new.computed_targets(&selection)?);
        let target = Target::read(&new.table, targets.as_ref(), &selection, &mut new.rows)?;
        let outcomes =
            (targets.as_ref()).filter(|_| are_outcomes(targets.as_ref(), Some(model.family())));
        let trials = new.rows.trials(&new.table, &selection, outcomes)?;
        let is_share = trials.is_some()
            || model.classes().is_some_and(|own| *own == SHARE_CLASSES)
                && target.holds_shares(&new.rows.kept);
        let mut response = match model.classes().filter(|_| !is_share) {
            Some(classes) => {
                let labels = target.distinct(&new.rows.kept);
                target.in_classes(&labels, classes, model.encoding.ignore_case)?
            }
            None => target.into_numbers(model.family(), &new.rows)?,
        };
        response.weights = new.rows.weights().map(Into::into);
        response.offsets = new.offsets.take().map(Into::into);
        let response = response
            .named(model.target())
            .with_weight_kind(roles.weight_kind);
        let response = response.with_shares(trials, model.loss())?;
        Ok((new, response))
    }

    /// The same for a model of several targets, with the metrics of each.
    pub fn score_targets(
        model: &'m Model,
        mut source: Source,
        roles: &Roles,
        device: Device,
    ) -> Result<(Self, Vec<Metrics>)> {
        let mut selection = choose(model, &mut source, roles)?;
        let own_file = source.targets.take();
        let is_computed = selection.add_target_columns(&model.encoding, &source, roles)?;
        if own_file.is_none() && !is_computed {
            selection.add_targets(model.targets(), &source, roles)?;
        }
        let mut new = Self::read(model, source, &selection)?;
        let every = &Roles {
            all_targets: true,
            ..roles.clone()
        };
        let own = (own_file.map(|open| read_targets(open, every, Reading::Numbers, &new.table)))
            .transpose()?
            .or(new.computed_targets(&selection)?);
        let columns = match &own {
            Some(own) if roles.target.is_none() => {
                let names = Names::new(
                    &own.file,
                    own.columns
                        .iter()
                        .map(|column| column.name.clone())
                        .collect(),
                );
                let find = |name: &String| {
                    names.find(name, &format!("to score against ({TARGET} names others)"))
                };
                model.targets().iter().map(find).collect::<Result<_>>()?
            }
            Some(own) => (0..own.columns.len()).collect(),
            None => selection.more_targets,
        };
        let mut targets =
            read_several(own.as_ref().unwrap_or(&new.table), &columns, &mut new.rows)?;
        new.require_rows()?;
        targets.weights = new.rows.weights().map(Into::into);
        targets.offsets = new.offsets.take().map(Into::into);
        let metrics = model.score_targets(new.data.clone().on(device), targets)?;
        Ok((new, metrics))
    }

    fn computed_targets(&self, selection: &Selection) -> Result<Option<Table>> {
        let Some(recipe) = (self.model.encoding.formula.as_ref()).filter(|r| !r.targets.is_empty())
        else {
            return Ok(None);
        };
        let columns = TargetColumns::new(&self.table, &selection.target_columns, &self.rows.live);
        // The failures of a binomial target are no target of the model.
        let unnamed = recipe.targets.iter().skip(self.model.targets().len());
        let names = Vec::from_iter(self.model.targets().iter().chain(unnamed).cloned());
        columns.compute(&recipe.targets, &names).map(Some)
    }

    fn require_rows(&self) -> Result<()> {
        if self.rows_used() > 0 {
            return Ok(());
        }
        let cause = self.loss().unwrap_or_else(|| "every weight is 0".into());
        Err(Error::Data(format!(
            "{}: no row can be scored: {cause}",
            self.table.file
        )))
    }

    fn read(model: &'m Model, source: Source, selection: &Selection) -> Result<Self> {
        let (mut table, design) = (source.read(&selection.wanted)?, &model.encoding);
        for (column, name) in &selection.learnt_names {
            design.convert(&mut table, *column, name)?;
        }
        let table = Arc::new(table);
        let mut rows = Rows::new(&table, selection.weights)?;
        let offsets = rows.offsets(&table, &selection.offsets)?;
        let (encoding, mut unseen) = design.apply(&table, &mut rows)?;
        let (features, offsets) = encoding.with_offsets(offsets);
        let features = features.with_groups(rows.effects_and_clusters(&table, selection, &[])?.0);
        let mut warnings = [&table.warnings[..], &selection.warnings].concat();
        if let Some(shifts) = Shifts::of(&model.effects, &features)? {
            unseen = unseen.or(shifts.drop_unknown(&table, &mut rows, &mut warnings));
        }
        Ok(Self {
            model,
            data: Dataset::new(features),
            warnings,
            table,
            offsets,
            rows,
            copied: 0..0,
            unseen,
        })
    }

    /// The model's means or probabilities, with NaN for each row that cannot be predicted.
    pub fn predict(&self, device: Device) -> Result<Array2<f64>> {
        let data = self.data.clone().on(device);
        self.for_kept_rows(|offsets| match offsets {
            Some(offsets) => self.model.predict_with_offsets(data, offsets),
            None => self.model.predict(data),
        })
    }

    /// Likewise the confidence limits of the means.
    pub fn intervals(&self) -> Result<Array2<f64>> {
        self.for_kept_rows(|offsets| self.model.predict_intervals(&self.data, offsets))
    }

    /// The columns that the features are made of, to change and encode again.
    pub fn inputs(&self) -> Result<Inputs> {
        let weights = Vec::from_iter((0..self.rows()).map(|row| self.rows.weight(row)));
        let (design, mut rows) = (&self.model.encoding, Rows::weighted(&weights, &weights));
        Ok((design.read(&self.table, design.inspect(&self.table, &rows)?, &mut rows)).0)
    }

    fn for_kept_rows(
        &self,
        work: impl FnOnce(Option<&[f64]>) -> Result<Array2<f64>>,
    ) -> Result<Array2<f64>> {
        let mut means = work(self.offsets.as_deref())?;
        for row in (0..self.rows()).filter(|&row| !self.rows.kept[row]) {
            means.row_mut(row).fill(f64::NAN);
        }
        Ok(means)
    }

    pub fn rows(&self) -> usize {
        self.table.rows()
    }

    pub fn rows_used(&self) -> usize {
        let (live, dropped) = self.rows.counts();
        live - dropped
    }

    /// `outcome` says what became of the rows that could not be used.
    pub fn warnings(&self, outcome: &str) -> Vec<Warning> {
        let loss = self.loss().map(|cause| {
            let (live, dropped) = self.rows.counts();
            let message = format!("{outcome} {dropped} of {}: {cause}", count(live, "row"));
            Warning::new(WarningKind::RowsDropped, message)
        });
        self.warnings.iter().cloned().chain(loss).collect()
    }

    /// The caveat of a model whose fit did not converge.
    pub fn doubt(&self) -> Option<Warning> {
        let reason = self.model.stop_reason();
        let message = format!("the fit that made this model did not converge ({reason})");
        (reason != StopReason::Converged).then(|| Warning::new(WarningKind::NotConverged, message))
    }

    fn loss(&self) -> Option<String> {
        let causes = self.rows.causes();
        (!causes.is_empty()).then(|| match &self.unseen {
            Some(example) => format!(
                "missing values or levels that the model has not seen, such as {example}, in {causes}"
            ),
            None if self.model.formula().is_some() => format!("no value in {causes}"),
            None => format!("missing values in {causes}"),
        })
    }

    pub fn copied_names(&self) -> impl Iterator<Item = &str> {
        (self.table.columns[self.copied.clone()].iter()).map(|column| column.name.as_str())
    }

    /// Some rows of the columns that are passed through.
    pub fn copied(&self, rows: Range<usize>) -> Vec<Cells<'_>> {
        let copy = |column| self.table.block(rows.clone(), column);
        self.copied.clone().map(copy).collect()
    }
}

fn choose(model: &Model, source: &mut Source, roles: &Roles) -> Result<Selection> {
    roles.check_exposure(model.loss())?;
    Selection::matching(&model.encoding, model.target(), source, roles)
}
