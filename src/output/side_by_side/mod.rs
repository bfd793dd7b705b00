//! Several models in one table.

mod grid;
mod layout;

use std::str::FromStr;

use serde::Deserialize;

pub use self::grid::{Entry, Grid};
use self::layout::Style;
use super::arrangement::Show;
use super::cells::require_ratios;
use super::section::html_block;
use crate::{Error, Model, Result};

/// Models side by side, a column each, as a paper prints them.
///
/// ```
/// use gradfit::{Covariance, Family, FitOptions, ModelTable, TableFormat};
/// use ndarray::array;
///
/// let (x, y) = (array![[1.0], [2.0], [4.0], [5.0]], vec![3.0, 4.0, 9.0, 9.0]);
/// let fit = |family| FitOptions::new(family).std_errors(Covariance::Classical).fit(&x, y.clone());
/// let (linear, poisson) = (fit(Family::Linear)?, fit(Family::Poisson)?);
/// let table = ModelTable::new([("Linear", &linear.model), ("Poisson", &poisson.model)]);
/// assert!(table.render(TableFormat::Latex)?.starts_with("\\begin{tabular}"));
/// # Ok::<(), gradfit::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ModelTable<'m> {
    labels: Vec<String>,
    models: Vec<&'m Model>,
    show: Show,
    style: Style,
}

/// How a [`ModelTable`] is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TableFormat {
    /// Aligned columns, for a terminal.
    #[serde(alias = "txt")]
    Text,
    /// A pipe table.
    #[serde(alias = "md")]
    Markdown,
    /// A `tabular`, which needs no package.
    #[serde(alias = "tex")]
    Latex,
    /// A fragment of a page.
    Html,
    /// Six columns for each model, at full precision: the estimate or ratio, its standard error,
    /// the p-value, the two ends of its interval, and any mark.
    Csv,
}

impl<'m> ModelTable<'m> {
    /// Each model with the heading of its column.
    pub fn new(models: impl IntoIterator<Item = (impl Into<String>, &'m Model)>) -> Self {
        let (labels, models) = models
            .into_iter()
            .map(|(label, model)| (label.into(), model))
            .unzip();
        let style = Style {
            ratios: false,
            intervals: false,
            stars: true,
            digits: 3,
        };
        Self {
            labels,
            models,
            show: Show::Main,
            style,
        }
    }

    /// The coefficients to show. A term that is left out gets one row, which says who has it.
    pub fn show(self, show: Show) -> Self {
        Self { show, ..self }
    }

    /// Whether to give odds or rate ratios, with their intervals, in place of coefficients.
    pub fn ratios(mut self, ratios: bool) -> Self {
        self.style.ratios = ratios;
        self
    }

    /// Whether to give 95% intervals in place of standard errors.
    pub fn intervals(mut self, intervals: bool) -> Self {
        self.style.intervals = intervals;
        self
    }

    /// Whether stars mark small p-values. They do by default.
    pub fn stars(mut self, stars: bool) -> Self {
        self.style.stars = stars;
        self
    }

    /// The significant digits, from 1 to 17. The default is 3.
    pub fn digits(mut self, digits: usize) -> Self {
        self.style.digits = digits;
        self
    }

    /// The table. Names and labels stay text in every format.
    pub fn render(&self, format: TableFormat) -> Result<String> {
        let grid = self.grid()?;
        let section = || self.style.section(&self.labels, &grid);
        Ok(match format {
            TableFormat::Text => section().text(),
            TableFormat::Markdown => section().markdown(),
            TableFormat::Latex => section().latex(),
            TableFormat::Html => html_block(&section().html()),
            TableFormat::Csv => self.style.csv(&self.labels, &grid),
        })
    }

    #[doc(hidden)]
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    #[doc(hidden)]
    pub fn grid(&self) -> Result<Grid<'_>> {
        if self.models.is_empty() {
            return Err(Error::Options("a table needs at least one model".into()));
        }
        if !(1..=17).contains(&self.style.digits) {
            let fault = format!("a table has from 1 to 17 digits, not {}", self.style.digits);
            return Err(Error::Options(fault));
        }
        if self.style.ratios {
            self.models
                .iter()
                .try_for_each(|model| require_ratios(model).map(drop))?;
        }
        self.show.check(&self.models)?;
        Ok(Grid::new(&self.models, &self.show, self.style.ratios))
    }
}

impl FromStr for TableFormat {
    type Err = Error;

    /// From a format's name, or the extension of its files.
    fn from_str(name: &str) -> Result<Self> {
        serde_json::from_value(name.to_lowercase().into()).map_err(|_| {
            Error::Options(format!(
                "no table format is called {name:?}; use text, markdown, latex, html or csv"
            ))
        })
    }
}
