//! Fixed effects, against the same model with an indicator for every group.

mod command;
mod partitions;
mod removal;
mod solving;

use gradfit::{Dataset, Device, Family, Fit, FitOptions, Groups, Response, Synthetic};
use ndarray::{Array2, s};

use crate::fitting::{assert_close, generate};

/// Rows with their groups under each effect.
#[derive(Clone)]
struct Panel {
    x: Array2<f64>,
    y: Vec<f64>,
    groups: Vec<Vec<usize>>,
}

/// A fixed number below `limit`, with no pattern.
fn scattered(row: usize, salt: usize, limit: usize) -> usize {
    let mixed = ((row + 1000 * salt + 1) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as usize % limit
}

impl Panel {
    /// The first column is correlated with the groups, so that it matters whether they are fitted.
    fn new(family: Family, (rows, columns): (usize, usize), sizes: &[usize]) -> Self {
        let (mut x, y) = generate(Synthetic::new(rows, columns).family(family));
        let of_effect =
            |(salt, &size)| Vec::from_iter((0..rows).map(|row| scattered(row, salt, size)));
        let groups = Vec::from_iter(sizes.iter().enumerate().map(of_effect));
        for (row, value) in x.column_mut(0).iter_mut().enumerate() {
            *value += groups.iter().map(|own| (own[row] % 3) as f64).sum::<f64>() / 4.0;
        }
        Self { x, y, groups }
    }

    fn part(&self, rows: std::ops::Range<usize>) -> Dataset<'static> {
        let data = Dataset::new(self.x.slice(s![rows.clone(), ..]).to_owned()).on(Device::cpu());
        (self.groups.iter().enumerate()).fold(data, |data, (effect, own)| {
            data.with_effect(Groups::new(format!("g{effect}"), &own[rows.clone()]))
        })
    }

    fn data(&self) -> Dataset<'static> {
        self.part(0..self.y.len())
    }

    /// The columns, and then an indicator for every group but the first of each effect.
    fn expanded(&self) -> Dataset<'static> {
        let sizes = self.groups.iter().map(|own| own.iter().max().unwrap());
        let mut x = Array2::zeros((self.y.len(), self.x.ncols() + sizes.sum::<usize>()));
        x.slice_mut(s![.., ..self.x.ncols()]).assign(&self.x);
        let mut first = self.x.ncols();
        for own in &self.groups {
            for (row, group) in own.iter().enumerate().filter(|(_, group)| **group > 0) {
                x[[row, first + group - 1]] = 1.0;
            }
            first += own.iter().max().unwrap();
        }
        Dataset::new(x).on(Device::cpu())
    }

    /// Fits both ways, and holds the slopes, their errors and the deviance to each other.
    #[track_caller]
    fn agrees(&self, options: &FitOptions, response: &Response<'_>) -> (Fit, Fit) {
        let options = options.clone().tol(1e-9);
        let absorbed = options.fit(self.data(), response).unwrap();
        let plain = options.fit(self.expanded(), response).unwrap();
        assert!(
            absorbed.report.converged(),
            "{:?}",
            absorbed.report.warnings
        );
        assert_eq!(absorbed.report.rows_used, plain.report.rows_used);
        assert_same(&absorbed, &plain, self.x.ncols(), 1e-7);
        (absorbed, plain)
    }
}

fn slopes(fit: &Fit, columns: usize) -> Vec<f64> {
    fit.model.coefficients().slice(s![0, ..columns]).to_vec()
}

fn errors(fit: &Fit, columns: usize) -> Vec<f64> {
    let estimates = fit
        .report
        .inference
        .iter()
        .flat_map(|known| &known.estimates);
    let own = estimates.skip(1).take(columns);
    own.map(|own| own.map_or(0.0, |own| own.std_error))
        .collect()
}

#[track_caller]
fn assert_same(found: &Fit, right: &Fit, columns: usize, tolerance: f64) {
    assert_close(
        &slopes(found, columns),
        &slopes(right, columns),
        tolerance,
        "slopes",
    );
    assert_close(
        &errors(found, columns),
        &errors(right, columns),
        tolerance,
        "errors",
    );
    let deviance = |fit: &Fit| [fit.report.metrics.unwrap().deviance.unwrap()];
    assert_close(&deviance(found), &deviance(right), tolerance, "deviance");
}
