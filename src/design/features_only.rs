//! A table whose columns are all features, in order, for a caller that holds the target itself.

use std::collections::HashSet;
use std::sync::Arc;

use super::gaps::Rows;
use super::learn::Survey;
use super::learnt::{Design, Input};
use super::roles::{Missing, Roles};
use super::selection::Selection;
use crate::table::{Declared, Reading, Source};
use crate::{Error, Features, Result, Warning};

impl Design {
    /// Learns as a fit would, except that a declared level stays though no row has it: the rows may
    /// be one fold of a table.
    pub fn of_features(source: Source, missing: Missing) -> Result<(Self, Vec<Warning>)> {
        let (selection, roles) = everything(&source, missing);
        let table = source.read(&selection.wanted)?;
        let (mut rows, mut warnings) = (Rows::new(&table, None)?, table.warnings.clone());
        let mut survey = Survey::take(&table, &selection, &roles, true, false, &mut rows)?;
        let mut design = survey.learn(Self::default(), &rows, &mut warnings)?;
        for (input, column) in design.inputs.iter_mut().zip(&table.columns) {
            design
                .units
                .extend(column.unit.clone().map(|unit| (column.name.clone(), unit)));
            if let (Input::Category(category), Declared::OrderedLabels) = (input, column.declared) {
                let others = column
                    .words
                    .iter()
                    .filter(|word| **word != category.reference);
                category.levels = others.cloned().collect();
            }
        }
        Ok((design, warnings))
    }

    /// The features of a source whose columns are the inputs, and which rows have them all.
    /// A level that the design lacks is refused, unless these are the rows that it `was_learnt`
    /// from, where it lies in a row that is incomplete anyway.
    pub fn features_of(
        &self,
        source: Source,
        was_learnt: bool,
    ) -> Result<(Features<'static>, Vec<bool>, Vec<Warning>)> {
        let wanted = Vec::from_iter(self.inputs.iter().map(Input::reading).enumerate());
        let mut table = source.read(&wanted)?;
        for (column, input) in self.inputs.iter().enumerate() {
            if let Input::Number { name, .. } = input {
                self.convert(&mut table, column, name)?;
            }
        }
        let table = Arc::new(table);
        let mut rows = Rows::new(&table, None)?;
        match self.apply(&table, &mut rows)? {
            (_, Some(example)) if !was_learnt => Err(Error::Data(format!(
                "{} has {example}, which the fit has not seen; rows are lost to {}",
                table.file,
                rows.causes()
            ))),
            (encoding, _) => Ok((encoding.features, rows.kept, table.warnings.clone())),
        }
    }
}

impl Source {
    /// Which rows have a value in every column, and the warning if some do not.
    pub fn rows_without_gaps(self) -> Result<(Vec<bool>, Option<Warning>)> {
        let (selection, roles) = everything(&self, Missing::Drop);
        let table = self.read(&selection.wanted)?;
        let rows = Rows::complete(&table, &selection, &roles)?;
        let warning = rows.losses().judge(&table.file, roles.missing, &[])?;
        Ok((rows.kept, warning))
    }
}

fn everything(source: &Source, missing: Missing) -> (Selection, Roles) {
    let features = source.names.all().len();
    let selection = Selection {
        wanted: (0..features)
            .map(|column| (column, Reading::Inferred))
            .collect(),
        features,
        named: HashSet::from_iter(0..features),
        ..Selection::default()
    };
    (
        selection,
        Roles {
            missing,
            ..Roles::default()
        },
    )
}
