//! The rows of a fit, with the model drawn through them.

use gradfit::internal::output::{count, shorten};
use gradfit::{Dataset, Device, Features, Model, Response};
use ndarray::{Array1, Array2, ArrayView1};

use super::boundary::boundary;
use super::describe_model;
use crate::plot::{Axis, Chart, Colour, Series};

const MOST_ROWS: usize = 2000;
const MOST_VALUES: usize = 1 << 23;
const POINTS_ON_A_CURVE: usize = 200;

/// The fitted curve for one feature, the decision boundary for two, and otherwise the target
/// against the predictions. Where the model has classes, `response` holds their indices.
pub fn data_chart(
    model: &Model,
    features: &Features<'_>,
    response: &Response<'_>,
) -> anyhow::Result<Chart> {
    let sample = Sample::draw(model, features, response);
    let in_plain_view = !model.uses_offset();
    let chart = match features.columns() {
        1 if in_plain_view => sample.fitted_curve()?,
        2 if in_plain_view && model.loss().has_classes() => sample.decision_boundary(),
        _ if model.loss().is_binary() => sample.against_log_odds()?,
        _ if model.loss().is_softmax() => sample.true_class_probabilities()?,
        _ => sample.against_predictions()?,
    };
    let rows = match (sample.target.len(), sample.population) {
        (drawn, all) if drawn < all => format!("{} of {} rows", count(drawn), count(all)),
        (_, all) => format!("{} rows", count(all)),
    };
    Ok(chart.subtitle(format!("{}; {rows}", describe_model(model))))
}

/// The least and the greatest.
pub(super) fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let empty = (f64::INFINITY, f64::NEG_INFINITY);
    values.fold(empty, |(low, high), value| {
        (low.min(value), high.max(value))
    })
}

struct Sample<'m> {
    model: &'m Model,
    features: Array2<f64>,
    target: Vec<f64>,
    offsets: Vec<f64>,
    population: usize,
}

impl<'m> Sample<'m> {
    fn draw(model: &'m Model, features: &Features<'_>, response: &Response<'_>) -> Self {
        let used = || (0..features.rows()).filter(|&row| response.weight(row) > 0.0);
        let population = used().count();
        let wanted = (MOST_VALUES / features.columns().max(1)).clamp(1, MOST_ROWS);
        // Multiples of the golden ratio spread evenly, and fall in step with no period of the rows.
        let spread = |row: usize| (row as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) as f64;
        let limit = wanted as f64 / population as f64 * u64::MAX as f64;
        let rows: Vec<usize> = used().filter(|&row| spread(row) <= limit).collect();

        let mut values = Array2::zeros((rows.len(), features.columns()));
        for (mut slot, &row) in values.outer_iter_mut().zip(&rows) {
            slot.assign(&Array1::from(features.row(row).unwrap_or_default()));
        }
        Self {
            model,
            features: values,
            target: rows.iter().map(|&row| response.target()[row]).collect(),
            offsets: rows.iter().map(|&row| response.offset(row)).collect(),
            population,
        }
    }

    fn classes(&self) -> &[String] {
        self.model.classes().unwrap_or_default()
    }

    /// A bare number says little, so it gets the target's name.
    fn class_label(&self, class: &str) -> String {
        match class.parse::<f64>() {
            Ok(_) => format!("{} = {class}", shorten(self.model.target(), 20)),
            Err(_) => class.into(),
        }
    }

    fn feature_axis(&self, column: usize) -> Axis {
        Axis::linear(&self.model.feature_names()[column])
    }

    fn probability_axis(&self) -> Axis {
        Axis::linear(match self.classes().last() {
            Some(class) if self.model.loss().is_binary() => {
                format!("Probability of {}", self.class_label(class))
            }
            _ => "Probability".into(),
        })
    }

    fn rows_of(&self, class: usize) -> impl Iterator<Item = usize> {
        (0..self.target.len()).filter(move |&row| self.target[row] == class as f64)
    }

    /// Markers for each class, at `place(row, class)`.
    fn by_class(&self, place: impl Fn(usize, usize) -> (f64, f64)) -> Vec<Series> {
        let series = |(class, label): (usize, &String)| {
            let points = self.rows_of(class).map(|row| place(row, class));
            Series::markers(self.class_label(label), points).colour(Colour::Numbered(class))
        };
        self.classes().iter().enumerate().map(series).collect()
    }

    fn observed(&self, x: ArrayView1<'_, f64>) -> Vec<Series> {
        match self.model.loss() {
            loss if loss.is_binary() => self.by_class(|row, class| (x[row], class as f64)),
            loss if loss.is_softmax() => {
                let gap = 0.05 / self.classes().len() as f64;
                self.by_class(|row, class| (x[row], -gap * (class + 1) as f64))
            }
            _ => {
                let points = x.iter().copied().zip(self.target.iter().copied());
                vec![Series::markers("observed", points)]
            }
        }
    }

    fn predict(&self, rows: &Array2<f64>, offsets: &[f64]) -> gradfit::Result<Array2<f64>> {
        let rows = Dataset::new(rows).on(Device::cpu());
        if self.model.uses_offset() {
            self.model.predict_with_offsets(rows, offsets)
        } else {
            self.model.predict(rows)
        }
    }

    fn fitted_curve(&self) -> gradfit::Result<Chart> {
        let x = self.features.column(0);
        let grid = grid(x);
        let rows = grid.clone().insert_axis(ndarray::Axis(1));
        let fitted = self.predict(&rows, &[])?;
        let curves = fitted.columns().into_iter().enumerate().map(|(output, y)| {
            let points = grid.iter().copied().zip(y.iter().copied());
            match self.model.loss().is_softmax() {
                true => Series::line("", points).colour(Colour::Numbered(output)),
                false => Series::line("fitted", points).colour(Colour::Black),
            }
        });
        let (title, y_axis) = match self.model.loss() {
            loss if loss.has_classes() => ("Data and fitted probability", self.probability_axis()),
            loss if loss.is_quadratic() => {
                ("Data and fitted line", Axis::linear(self.model.target()))
            }
            _ => ("Data and fitted mean", Axis::linear(self.model.target())),
        };
        let chart = Chart::new(title, self.feature_axis(0), y_axis);
        Ok(chart.with(self.observed(x)).with(curves))
    }

    fn decision_boundary(&self) -> Chart {
        let (x, y) = (self.features.column(0), self.features.column(1));
        let ((left, right), (bottom, top)) = (range(x.iter().copied()), range(y.iter().copied()));
        let pieces = boundary(self.model, (left, bottom), (right, top));
        let title = if pieces.is_empty() {
            "Data; one class is predicted throughout"
        } else {
            "Data and decision boundary"
        };
        let lines = pieces.into_iter().enumerate().map(|(index, ends)| {
            let label = if index == 0 { "decision boundary" } else { "" };
            Series::line(label, ends).colour(Colour::Black)
        });
        Chart::new(title, self.feature_axis(0), self.feature_axis(1))
            .with(self.by_class(|row, _| (x[row], y[row])))
            .with(lines)
    }

    fn against_predictions(&self) -> gradfit::Result<Chart> {
        let predicted = self.predict(&self.features, &self.offsets)?;
        let (low, high) = range(predicted.iter().copied());
        let perfect = Series::line("perfect prediction", [(low, low), (high, high)]);
        let target = self.model.target();
        let x_axis = Axis::linear(format!("Predicted {target}"));
        let chart = Chart::new("Observed against predicted", x_axis, Axis::linear(target));
        let observed = self.observed(predicted.column(0));
        Ok(chart.with(observed).with([perfect.colour(Colour::Black)]))
    }

    fn against_log_odds(&self) -> gradfit::Result<Chart> {
        let rows = Dataset::new(&self.features).on(Device::cpu());
        let eta = &self.model.linear_predictor(rows)?.column(0) + &ndarray::aview1(&self.offsets);
        let sigmoid = grid(eta.view())
            .into_iter()
            .map(|z| (z, 1.0 / (1.0 + (-z).exp())));
        let x_axis = Axis::linear("Predicted log odds");
        let chart = Chart::new(
            "Data and fitted probability",
            x_axis,
            self.probability_axis(),
        );
        let fitted = Series::line("fitted", sigmoid).colour(Colour::Black);
        Ok(chart.with(self.observed(eta.view())).with([fitted]))
    }

    fn true_class_probabilities(&self) -> gradfit::Result<Chart> {
        let predicted = self.predict(&self.features, &self.offsets)?;
        let lines = self.classes().iter().enumerate().map(|(class, label)| {
            let mut own: Vec<f64> =
                (self.rows_of(class).map(|row| predicted[[row, class]])).collect();
            own.sort_by(|a, b| b.total_cmp(a));
            let shares = Array1::linspace(0.0, 100.0, own.len());
            Series::line(self.class_label(label), shares.into_iter().zip(own))
        });
        let x_axis = Axis::linear("Rows of the class, the surest first (%)");
        let title = "Probability given to the true class";
        Ok(Chart::new(title, x_axis, self.probability_axis()).with(lines))
    }
}

fn grid(values: ArrayView1<'_, f64>) -> Array1<f64> {
    let (low, high) = range(values.iter().copied());
    Array1::linspace(low, high, POINTS_ON_A_CURVE)
}
