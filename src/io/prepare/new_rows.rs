//! Rows to predict or to score, treated exactly as a model's training rows were.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use ndarray::{Array2, s};

use super::design::Design;
use super::gaps::{Rows, rows_without_label};
use super::levels::Indicators;
use super::matching::Matched;
use super::selection::read_target_file;
use super::target::Target;
use crate::base::wording::{count, quote};
use crate::data::Block;
use crate::io::cell::Reading;
use crate::io::source::Source;
use crate::io::table::Table;
use crate::io::{Cells, ReadOptions, Roles};
use crate::model::Input;
use crate::{Dataset, Device, Error, Metrics, Model, Result, Warning, WarningKind};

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
        path: &Path,
        options: &ReadOptions,
        roles: &Roles,
        keep: &[String],
    ) -> Result<Self> {
        let mut source = open(model, path, options, true)?;
        let mut matched = Matched::new(model, &mut source, roles)?;
        let kept = source.names.find_all(keep, "for --keep")?;
        let copied = matched.wanted.len()..matched.wanted.len() + kept.len();
        matched
            .wanted
            .extend(kept.into_iter().map(|column| (column, Reading::Verbatim)));
        let table = source.read(&matched.wanted)?;
        Ok(Self {
            copied,
            ..Self::encode(model, table, matched)?
        })
    }

    /// Reads labelled rows, and returns the metrics of those that can be scored.
    pub fn score(
        model: &'m Model,
        path: &Path,
        options: &ReadOptions,
        roles: &Roles,
        device: Device,
    ) -> Result<(Self, Metrics)> {
        let mut source = open(model, path, options, roles.target_file.is_some())?;
        let mut matched = Matched::new(model, &mut source, roles)?;
        let column = matched.wanted.len();
        if roles.target_file.is_none() {
            matched.add_target(model, &source, roles)?;
        }
        let table = source.read(&matched.wanted)?;
        let mut new = Self::encode(model, table, matched)?;
        let shape = (new.table.file.as_str(), new.table.rows());
        let read_target = |path| read_target_file(path, roles.target.as_deref(), options, shape);
        let target_file = roles.target_file.as_deref().map(read_target).transpose()?;
        let place = target_file
            .as_ref()
            .map_or((&*new.table, column), |file| (file, 0));
        let target = Target::read(place, false, false, &mut new.rows)?;
        if new.rows_used() == 0 {
            let cause = new.loss().unwrap_or_else(|| "every weight is 0".into());
            let fault = format!("{}: no row can be scored: {cause}", new.table.file);
            return Err(Error::Data(fault));
        }
        let mut response = match model.classes() {
            Some(classes) => target.into_classes(classes, model.encoding.ignore_case, &new.rows)?,
            None => target.into_numbers(model.family(), &new.rows)?,
        };
        response.weights = new.rows.weights().map(Into::into);
        response.offsets = new.offsets.take().map(Into::into);
        let metrics = model.score(new.data.clone().on(device), response)?;
        Ok((new, metrics))
    }

    fn encode(model: &'m Model, table: Table, matched: Matched) -> Result<Self> {
        let (table, encoding) = (Arc::new(table), &model.encoding);
        let mut rows = Rows::new(&table, matched.weights)?;
        let offsets = matched
            .offset
            .map(|(c, log)| rows.offsets(&table, c, log))
            .transpose()?;
        let is_number = |&column: &usize| matches!(encoding.inputs[column], Input::Number { .. });
        let numeric: Vec<usize> = (0..encoding.inputs.len()).filter(is_number).collect();
        let mut numeric_gaps = rows.search(&table, &numeric)?.into_iter();
        let (mut design, mut unseen) = (Design::new(&table), None);
        for (column, input) in encoding.inputs.iter().enumerate() {
            let lost = match input {
                Input::Number { impute, .. } => {
                    let missing = numeric_gaps.next().unwrap_or_default();
                    design.push_number(column, impute.filter(|_| !missing.is_empty()));
                    if impute.is_some() {
                        Vec::new()
                    } else {
                        missing
                    }
                }
                Input::Category(category) => {
                    let distinct = table.distinct(column, &rows.live);
                    let found = Indicators::new(category, &distinct, encoding.ignore_case);
                    design.push_indicators(found.hot, input.width());
                    let mut lost = found.unseen;
                    if let (None, Some(&row)) = (&unseen, lost.first()) {
                        let label = table.columns[column].label(table.cell(row, column));
                        let label = quote(&label.unwrap_or_default());
                        unseen = Some(format!("{label} on {}", table.place(row)));
                    }
                    if !category.missing_level {
                        lost.extend(rows_without_label(&distinct, &rows.live));
                    }
                    lost
                }
            };
            rows.drop_rows(&table, column, &lost, true);
        }
        Ok(Self {
            model,
            data: Dataset::new(design.into_features()),
            warnings: [table.warnings.clone(), matched.warnings].concat(),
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
        let mut means = match &self.offsets {
            Some(offsets) => self.model.predict_with_offsets(data, offsets)?,
            None => self.model.predict(data)?,
        };
        for (mut row, _) in means
            .outer_iter_mut()
            .zip(&self.rows.kept)
            .filter(|(_, kept)| !**kept)
        {
            row.fill(f64::NAN);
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

    fn loss(&self) -> Option<String> {
        let causes = self.rows.causes();
        (!causes.is_empty()).then(|| match &self.unseen {
            Some(example) => format!(
                "missing values or levels that the model has not seen, such as {example}, in {causes}"
            ),
            None => format!("missing values in {causes}"),
        })
    }

    pub fn copied_names(&self) -> impl Iterator<Item = &str> {
        (self.table.columns[self.copied.clone()].iter()).map(|column| column.name.as_str())
    }

    /// Some rows of the columns that are passed through.
    pub fn copied(&self, rows: Range<usize>) -> Vec<Cells<'_>> {
        let copy = |index: usize| {
            let column = &self.table.columns[index];
            let part = s![rows.clone(), column.at..=column.at];
            let text = |&cell: &f64| match column.word(cell) {
                Some(word) => Some(Cow::Borrowed(word)),
                None => column.label(cell).map(Cow::Owned),
            };
            match self.table.matrix.view() {
                Block::F32(cells) => Cells::F32(cells.slice_move(part)),
                Block::F64(cells) if column.words.is_empty() => Cells::F64(cells.slice_move(part)),
                Block::F64(cells) => Cells::Text(cells.slice(part).iter().map(text).collect()),
            }
        };
        self.copied.clone().map(copy).collect()
    }
}

fn open(
    model: &Model,
    path: &Path,
    options: &ReadOptions,
    keep_empty_rows: bool,
) -> Result<Source> {
    let mut options = options.clone();
    options
        .missing_markers
        .extend_from_slice(&model.encoding.missing_markers);
    Source::open(path, &options, keep_empty_rows)
}
