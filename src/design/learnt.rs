//! What is learnt from the training rows.

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::formula::{Coding, Recipe, Variable};
use crate::base::column_list::{ColumnList, FeatureNames, OfNumber};
use crate::base::settings::{EXPOSURE, OFFSET, Setting};
use crate::table::{LabelIndex, Notation, Reading};

/// What a model needs in order to treat new rows as it treated those it was fitted to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Design {
    /// Their features, in this order, are the model's, unless a formula makes others of them.
    pub inputs: ColumnList<Input>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub formula: Option<Recipe>,
    /// For each fixed effect, the columns whose values make its groups.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Vec<String>>,
    pub offset: Option<Offset>,
    /// A plain offset, where `offset` is an exposure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second_offset: Option<Offset>,
    /// Spellings of a missing value, besides the usual ones.
    pub missing_markers: Vec<String>,
    /// Whether `Yes` and `yes` are one label.
    pub ignore_case: bool,
    /// The width of a training file that held the target, and whose columns had only numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unnamed_columns: Option<usize>,
    /// Whether the features have numbers for names, which are not their positions.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub named_by_numbers: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub decimal_comma: bool,
    /// Whether the other mark could part thousands.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub grouped_digits: bool,
    /// By the name of each column that had one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub units: BTreeMap<String, String>,
}

/// A column that a model reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Input {
    Number {
        name: String,
        /// What stands in for a missing value.
        impute: Option<f64>,
    },
    Category(Category),
}

/// A column of labels, which becomes one indicator a level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Category {
    pub name: String,
    /// The level that has no indicator.
    pub reference: String,
    pub levels: Vec<String>,
    /// Whether one more indicator, the last, marks a missing value.
    pub missing_level: bool,
    /// Whether a level such as `3.1` is text, which `3.10` does not match.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub spelt_exactly: bool,
}

/// A term that is added to the linear predictor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offset {
    /// `None` where the offsets came as an array.
    pub column: Option<String>,
    /// Whether the term is the column's logarithm, as for an exposure.
    pub log: bool,
}

impl Design {
    /// Columns of numbers, taken as they are.
    pub fn plain(names: &FeatureNames, has_offsets: bool) -> Self {
        let number = |name: &String| Input::Number {
            name: name.clone(),
            impute: None,
        };
        Self {
            inputs: (names.numbers())
                .map_or_else(|| names.iter().map(number).collect(), ColumnList::numbered),
            offset: has_offsets.then(Offset::default),
            ..Self::default()
        }
    }

    pub fn offsets(&self) -> impl Iterator<Item = &Offset> + Clone {
        self.offset.iter().chain(&self.second_offset)
    }

    /// Takes up to two, an exposure first.
    pub fn set_offsets(&mut self, offsets: impl IntoIterator<Item = Offset>) {
        let mut offsets = offsets.into_iter();
        (self.offset, self.second_offset) = (offsets.next(), offsets.next());
    }

    pub fn categories(&self) -> impl Iterator<Item = &Category> {
        self.inputs.listed().iter().filter_map(|input| match input {
            Input::Category(category) => Some(category),
            Input::Number { .. } => None,
        })
    }

    /// How the training rows wrote their numbers.
    pub fn notation(&self) -> Notation {
        Notation {
            decimal: if self.decimal_comma { ',' } else { '.' },
            grouped: self.grouped_digits,
        }
    }

    /// Whether new rows need offsets, from a column or from the formula.
    pub fn has_offsets(&self) -> bool {
        self.offset.is_some()
            || self
                .formula
                .as_ref()
                .is_some_and(|own| !own.offsets.is_empty())
    }

    /// Whether a reader that knew no formulas would go wrong.
    pub fn needs_formula(&self) -> bool {
        self.formula.as_ref().is_some_and(|recipe| {
            let is_column = |v: &Variable| v.coding == Coding::Number && v.name == v.value;
            !recipe.targets.is_empty()
                || !recipe.offsets.is_empty()
                || !recipe.variables.iter().all(is_column)
                || recipe.feature_names() != self.names_of_inputs()
        })
    }

    /// The number of its features, if its parts agree.
    pub fn width(&self) -> Option<usize> {
        match (&self.formula, self.inputs.numbers()) {
            (Some(recipe), _) => {
                let is_sound = recipe.is_sound(&self.inputs.iter().map(Input::name).collect());
                is_sound.then(|| recipe.width())
            }
            (None, Some(numbers)) => Some(numbers.len()),
            (None, None) => Some(self.inputs.iter().map(Input::width).sum()),
        }
    }

    /// Whether its parts agree, and give these features.
    pub fn gives(&self, features: &FeatureNames) -> bool {
        self.width() == Some(features.len()) && self.names() == *features
    }

    /// [`Self::feature_names`], which are not made yet if they only count the inputs.
    pub fn names(&self) -> FeatureNames {
        match self.inputs.numbers().filter(|_| self.formula.is_none()) {
            Some(numbers) => FeatureNames::numbered(numbers),
            None => self.feature_names().into(),
        }
    }

    pub fn feature_names(&self) -> Vec<String> {
        (self.formula.as_ref()).map_or_else(|| self.names_of_inputs(), Recipe::feature_names)
    }

    fn names_of_inputs(&self) -> Vec<String> {
        let mut names = Vec::new();
        for input in &self.inputs {
            match input {
                Input::Number { name, .. } => names.push(name.clone()),
                Input::Category(category) => {
                    let levels = category.coded_labels().skip(1);
                    names.extend(levels.map(|level| format!("{}={level}", category.name)));
                }
            }
        }
        names
    }
}

impl Offset {
    /// The setting that names its column.
    pub fn setting(&self) -> Setting {
        if self.log { EXPOSURE } else { OFFSET }
    }
}

impl Category {
    /// The reference, then the other levels.
    pub fn labels(&self) -> impl Iterator<Item = &String> {
        [&self.reference].into_iter().chain(&self.levels)
    }

    /// The same, and then any level of missing values.
    pub fn coded_labels(&self) -> impl Iterator<Item = &str> {
        (self.labels().map(String::as_str)).chain(self.missing_level.then_some("(missing)"))
    }

    /// Gives places in [`Self::labels`].
    pub fn index(&self, ignore_case: bool) -> LabelIndex<'_> {
        LabelIndex::new(self.labels(), ignore_case).spelt_exactly(self.spelt_exactly)
    }

    /// The number of its indicators.
    pub fn width(&self) -> usize {
        self.levels.len() + usize::from(self.missing_level)
    }
}

impl OfNumber for Input {
    fn of_number(number: usize) -> Self {
        Self::Number {
            name: number.to_string(),
            impute: None,
        }
    }
}

impl Input {
    pub fn name(&self) -> &str {
        match self {
            Self::Number { name, .. } | Self::Category(Category { name, .. }) => name,
        }
    }

    pub fn reading(&self) -> Reading {
        match self {
            Self::Number { .. } => Reading::Numbers,
            Self::Category(category) => Reading::among(category.labels()),
        }
    }

    /// The number of its features.
    pub fn width(&self) -> usize {
        match self {
            Self::Number { .. } => 1,
            Self::Category(category) => category.width(),
        }
    }
}
