//! Wald tests of linear hypotheses.

use ndarray::{Array1, s};
use serde::{Deserialize, Serialize};

use super::hypothesis::{self, Equation};
use crate::base::wording::{count, quote};
use crate::inference::length;
use crate::math::tail::joint_tail;
use crate::model::Spread;
use crate::{Error, Model, Result};

/// An equation with less of its own than this follows from those before it.
const REPEATED: f64 = 1e-12;
/// The root of a sandwich is itself no more exact than this.
const SINGULAR: f64 = 1e-7;

/// The outcome of [`Model::wald_test`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WaldTest {
    /// As it was written.
    pub hypothesis: String,
    /// The number of its independent equations.
    pub df: usize,
    /// That of F's denominator, where the coefficients have t statistics.
    pub denominator_df: Option<f64>,
    /// F if there is a denominator, and otherwise χ².
    pub statistic: f64,
    /// The chance of so large a statistic, if the hypothesis holds.
    pub p_value: f64,
    /// For a single equation, its left side less its right.
    pub estimate: Option<f64>,
    /// The standard error of that.
    pub std_error: Option<f64>,
    /// The ends of its 95% interval.
    pub interval: Option<[f64; 2]>,
}

impl Model {
    /// Tests a linear hypothesis by the covariance that the model was fitted with.
    ///
    /// It is written with the coefficients' names, as in `a = b` or `2*a + b = 1`. Equations that
    /// are to hold together have commas between them, or form a chain: `a = b = 0`. A term's name
    /// alone says that all its coefficients are 0. Any name may stand in backquotes.
    ///
    /// ```
    /// use gradfit::{Covariance, Dataset, Family, FitOptions};
    /// use ndarray::array;
    ///
    /// let data = Dataset::new(array![[1.0], [2.0], [4.0], [5.0]]).with_names(["dose"]);
    /// let options = FitOptions::new(Family::Linear).std_errors(Covariance::Classical);
    /// let model = options.fit(data, vec![3.0, 4.0, 9.0, 9.0])?.model;
    /// assert!(model.wald_test("dose = 2")?.p_value > 0.05);
    /// # Ok::<(), gradfit::Error>(())
    /// ```
    pub fn wald_test(&self, hypothesis: &str) -> Result<WaldTest> {
        let spread = self.spread("a Wald test")?;
        let equations = hypothesis::read(hypothesis, self)?;
        test(self, &spread, hypothesis, equations).map_err(|reason| {
            Error::Options(format!(
                "the hypothesis {} cannot be tested: {reason}",
                quote(hypothesis)
            ))
        })
    }

    /// Refuses a hypothesis that cannot be read, whatever the parameters turn out to be.
    pub(crate) fn check_hypothesis(&self, hypothesis: &str) -> Result<()> {
        hypothesis::read(hypothesis, self).map(drop)
    }

    /// The test that these parameters are all 0, less those that were not estimated.
    pub(crate) fn wald_test_of_zeros(
        &self,
        parameters: impl Iterator<Item = usize>,
    ) -> Option<WaldTest> {
        let (spread, all) = (self.spread("").ok()?, self.parameters());
        let is_free = |&at: &usize| !self.is_held(at / all.ncols(), at % all.ncols());
        let equation = |at| Equation::from_shape_fn(all.len() + 1, |place| (place == at).into());
        test(
            self,
            &spread,
            "",
            parameters.filter(is_free).map(equation).collect(),
        )
        .ok()
    }
}

fn test(
    model: &Model,
    spread: &Spread<'_>,
    text: &str,
    equations: Vec<Equation>,
) -> Result<WaldTest, String> {
    let (parameters, statistics) = (model.parameters().flatten(), spread.statistics);
    let (width, reference) = (model.parameters().ncols(), model.reference_output());
    let (mut written, mut whitened) = (Basis::default(), Basis::default());
    let mut first = None;
    for equation in equations {
        let (factors, constant) = (equation.slice(s![..-1]), equation[parameters.len()]);
        let is_untested = |&at: &usize| {
            factors[at] != 0.0
                && statistics.estimates[at].is_none()
                && Some(at / width) != reference
        };
        if let Some(at) = (0..factors.len()).find(is_untested) {
            let name = model.parameter_name(at / width, at % width);
            return Err(format!("{} has no standard error", quote(&name)));
        }
        match written.add(factors.to_owned(), constant, REPEATED) {
            Ok(()) => {}
            Err(left) if left.abs() <= 1e-9 * written.largest_value.max(constant.abs()) => continue,
            Err(_) => return Err("it cannot hold, whatever the coefficients are".into()),
        }
        let value = factors.dot(&parameters) + constant;
        let row = spread
            .combine(factors.iter().copied().enumerate())
            .unwrap_or_default();
        first.get_or_insert((value, length(row.view())));
        if let Some(clusters) = statistics
            .clusters
            .filter(|&clusters| written.rows.len() >= clusters)
        {
            return Err(format!(
                "{clusters} clusters can test at most {}",
                count(clusters.saturating_sub(1), "equation")
            ));
        }
        (whitened.add(row, value, SINGULAR))
            .map_err(|_| "the covariance of its equations is singular")?;
    }
    let (value, std_error) = first.ok_or("it says nothing about the coefficients")?;
    let (df, freedom) = (whitened.rows.len(), statistics.degrees_of_freedom);
    let chi_squared = whitened
        .rows
        .iter()
        .map(|(_, value)| value * value)
        .sum::<f64>()
        .min(f64::MAX);
    let single = |number| (df == 1).then_some(number);
    Ok(WaldTest {
        hypothesis: text.trim().into(),
        df,
        denominator_df: freedom,
        statistic: chi_squared / freedom.map_or(1.0, |_| df as f64),
        p_value: joint_tail(chi_squared, df, freedom),
        estimate: single(value),
        std_error: single(std_error),
        interval: (df == 1).then(|| spread.interval(value, std_error)),
    })
}

/// Orthonormal rows, each with a value that went through the same steps.
#[derive(Default)]
struct Basis {
    rows: Vec<(Array1<f64>, f64)>,
    largest_value: f64,
}

impl Basis {
    /// If less than the share `least` of the row is new, returns what is left of its value.
    fn add(&mut self, mut row: Array1<f64>, mut value: f64, least: f64) -> Result<(), f64> {
        let whole = length(row.view());
        self.largest_value = self.largest_value.max(value.abs());
        // The second round removes what rounding left of the first.
        for (known, known_value) in self.rows.iter().chain(&self.rows) {
            let share = row.dot(known);
            row.scaled_add(-share, known);
            value -= share * known_value;
        }
        match length(row.view()) {
            own if own > least * whole => self.rows.push((row / own, value / own)),
            _ => return Err(value),
        }
        Ok(())
    }
}
