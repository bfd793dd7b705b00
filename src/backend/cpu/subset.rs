//! The loss, gradient and Hessian of some parameters, from a gathered copy of their columns.

use std::ops::Range;

use ndarray::{Array2, Axis};

use super::schedule::Rows;
use crate::backend::{LossSums, Problem, Sample, Subset};
use crate::math::inner_products::LowerRows;

/// The rows that are gathered at a time.
const DEPTH: usize = 256;
/// Up to this many entries, each task has a Hessian of its own. Beyond, threads share one.
const LARGEST_PRIVATE: usize = 1 << 16;

struct Pass<'p> {
    problem: &'p Problem<'p>,
    subset: &'p Subset,
    columns: Vec<usize>,
    /// Outputs x `columns`.
    theta: Array2<f64>,
    /// The output of each parameter, and its place among `columns`.
    places: Vec<(usize, usize)>,
}

/// Two factors of each row and output. Those of `own` multiply to an output's own curvature, and
/// those of `shared` to minus its curvature with another.
struct Roots {
    own: Array2<f64>,
    shared: Array2<f64>,
}

pub fn sums(problem: &Problem<'_>, subset: &Subset) -> (LossSums, Array2<f64>) {
    let (columns, width) = (subset.columns(), subset.query.theta.ncols());
    let place = |flat: &usize| (flat / width, columns.partition_point(|&j| j < flat % width));
    let pass = Pass {
        problem,
        subset,
        theta: subset.query.theta.select(Axis(1), &columns),
        places: subset.parameters.iter().map(place).collect(),
        columns,
    };
    let (size, wanted) = (pass.places.len(), pass.places.len() - subset.known);
    let task = |rows: &Rows<'_>| {
        let mut sums = (
            LossSums::zero(pass.theta.dim()),
            LowerRows::zeros(wanted, size),
        );
        let mut kept: Vec<usize> = rows.reads(1).flatten().collect();
        problem.keep(&mut kept, &[subset.query.view]);
        kept.chunks(DEPTH)
            .for_each(|rows| pass.add(rows, &mut sums));
        sums
    };
    let rows = Rows::sampled(Sample::ALL, problem.features.rows());
    let least = match wanted * size <= LARGEST_PRIVATE {
        true => 4 * DEPTH,
        false => rows.len(),
    };
    let (mut losses, hessian) = rows.reduce(least, &task, &|all, part| {
        all.0.merge(&part.0);
        all.1.merge(&part.1);
    });
    let mut gradient = Array2::zeros(subset.query.theta.dim());
    for (&j, slopes) in pass.columns.iter().zip(losses.gradient.columns()) {
        gradient.column_mut(j).assign(&slopes);
    }
    losses.gradient = gradient;
    (losses, hessian.mirrored())
}

impl Pass<'_> {
    fn add(&self, rows: &[usize], (losses, hessian): &mut (LossSums, LowerRows)) {
        let Problem {
            features, frame, ..
        } = self.problem;
        let z = features.gather_in(frame, rows, &self.columns);
        let mut residuals = product(&z, &self.theta);
        let roots = self.weigh(rows, &mut residuals, losses);
        match residuals.ncols() {
            1 => (z.outer_iter().zip(&residuals))
                .for_each(|(z, &residual)| losses.gradient.row_mut(0).scaled_add(residual, &z)),
            _ => losses.gradient += &residuals.t().dot(&z),
        }
        if self.subset.known == self.places.len() {
            return;
        }
        let scaled = |roots: &Array2<f64>| {
            let mut values = Array2::zeros((rows.len(), self.places.len()));
            for (i, mut values) in values.outer_iter_mut().enumerate() {
                let (z, roots) = (z.row(i), roots.row(i));
                for (value, &(output, j)) in values.iter_mut().zip(&self.places) {
                    *value = roots[output] * z[j];
                }
            }
            values
        };
        let own = scaled(&roots.own);
        (self.outputs()).for_each(|run| hessian.add(own.t(), (run.clone(), run), 1.0));
        if self.problem.outputs > 1 {
            let shared = scaled(&roots.shared);
            for run in self.outputs() {
                hessian.add(shared.t(), (run.clone(), 0..run.start), -1.0);
            }
        }
    }

    /// The places of each output's parameters.
    fn outputs(&self) -> impl Iterator<Item = Range<usize>> {
        let runs = self.places.chunk_by(|a, b| a.0 == b.0);
        runs.scan(0, |end, run| {
            Some(std::mem::replace(end, *end + run.len())..*end)
        })
    }

    /// Replaces `eta` by weighted residuals, and adds up weights and losses.
    fn weigh(&self, rows: &[usize], eta: &mut Array2<f64>, losses: &mut LossSums) -> Roots {
        let (loss, zeros) = (self.problem.loss, || Array2::zeros(eta.dim()));
        let (mut own, mut shared) = (zeros(), zeros());
        let (mut shifted, mut residual) = (vec![0.0; eta.ncols()], vec![0.0; eta.ncols()]);
        for (i, (&row, mut eta)) in rows.iter().zip(eta.outer_iter_mut()).enumerate() {
            let seen = self.problem.observation(row, self.subset.query.view);
            (shifted.iter_mut().zip(&eta)).for_each(|(sum, eta)| *sum = eta + seen.offset);
            losses.weight += seen.weight;
            losses.loss += seen.weight * loss.loss(&shifted, seen.y, &mut residual);
            (eta.iter_mut().zip(&residual)).for_each(|(eta, slope)| *eta = seen.weight * slope);
            // Smaller factors add nothing but subnormal products, which are very slow.
            let root = |square: f64| if square < 1e-280 { 0.0 } else { square.sqrt() };
            if loss.is_softmax() {
                loss.mean(&mut shifted);
                for (output, &share) in shifted.iter().enumerate() {
                    // Of the row's own class, the residual keeps more digits than 1 - share.
                    let rest = if residual[output] < 0.0 {
                        -residual[output]
                    } else {
                        1.0 - share
                    };
                    own[[i, output]] = root(seen.weight * share * rest);
                    shared[[i, output]] = root(seen.weight * share * share);
                }
            } else {
                loss.curvature(&shifted, seen.y, &mut residual);
                own[[i, 0]] = root(seen.weight * residual[0]);
            }
        }
        Roots { own, shared }
    }
}

/// `z thetaᵀ`. One output would fill a small part of a matrix product's registers.
fn product(z: &Array2<f64>, theta: &Array2<f64>) -> Array2<f64> {
    match theta.nrows() {
        1 => z.dot(&theta.row(0).to_owned()).insert_axis(Axis(1)),
        _ => z.dot(&theta.t()),
    }
}
