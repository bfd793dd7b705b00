//! Tests, tables and plots of a fitted model.

use std::path::PathBuf;

use gradfit::internal::analysis::SpreadRows;
use gradfit::{ModelTable, Plot, Show};
use pyo3::prelude::*;

use crate::errors::exception;
use crate::model::Model;
use crate::runner::run;

/// The test, as JSON.
#[pyfunction]
pub fn wald_test(model: &Model, hypothesis: &str) -> PyResult<String> {
    let test = model.0.wald_test(hypothesis).map_err(exception)?;
    Ok(serde_json::json!(test).to_string())
}

#[derive(FromPyObject)]
pub struct Choice {
    names: Option<Vec<String>>,
    all: bool,
}

impl From<&Choice> for Show {
    fn from(choice: &Choice) -> Self {
        match &choice.names {
            Some(names) => Self::only(names),
            None if choice.all => Self::All,
            None => Self::Main,
        }
    }
}

#[derive(FromPyObject)]
pub struct Layout {
    labels: Vec<String>,
    models: Vec<Py<Model>>,
    show: Choice,
    ratios: bool,
    intervals: bool,
    stars: bool,
    digits: usize,
}

impl Layout {
    fn table(&self) -> ModelTable<'_> {
        let models = self.models.iter().map(|model| &model.get().0);
        ModelTable::new(self.labels.iter().zip(models))
            .show((&self.show).into())
            .ratios(self.ratios)
            .intervals(self.intervals)
            .stars(self.stars)
            .digits(self.digits)
    }
}

#[pyfunction]
pub fn render_table(layout: Layout, format: &str) -> PyResult<String> {
    let text = format.parse().and_then(|own| layout.table().render(own));
    text.map_err(exception)
}

#[pyfunction]
pub fn plot_table(layout: Layout) -> PyResult<Figure> {
    layout.table().plot().map(Figure).map_err(exception)
}

/// `exchange` gives a question to each `Scored`, and returns the list of their answers.
#[pyfunction]
pub fn plot_rows(
    py: Python<'_>,
    model: &Model,
    kind: &str,
    along: (String, Option<String>),
    exchange: Py<PyAny>,
) -> PyResult<Figure> {
    let (column, by) = along;
    let plot = match kind {
        "effect" => Plot::Effect { column, by },
        "residuals" => Plot::Residuals,
        "calibration" => Plot::Calibration,
        _ => Plot::Lift,
    };
    let exchange = &exchange;
    run(py, None, |caller| {
        (plot.draw(&model.0, &SpreadRows(caller.carry(exchange)))).map(Figure)
    })
}

/// A plot. A notebook shows it, and `save` writes it.
#[pyclass(frozen, module = "gradfit")]
pub struct Figure(gradfit::Chart);

#[pymethods]
impl Figure {
    /// Writes a `.svg` or a `.png` file.
    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(path).map_err(exception)
    }

    /// The text of an SVG file.
    fn svg(&self) -> String {
        self.0.svg()
    }

    fn _repr_svg_(&self) -> String {
        self.0.svg()
    }
}
