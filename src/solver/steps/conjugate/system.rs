//! The equations of one Newton step, in arrays shaped like `theta`.
//!
//! A softmax ignores a shift of one column's coefficient in every class. Holding one class at 0
//! instead leaves a nearly flat direction, so such columns are solved for with a sum of 0.

use std::cell::Cell;

use ndarray::{Array1, Array2, ArrayView1, Axis, Zip};

use crate::Result;
use crate::backend::{Backend, Precision, Query};
use crate::solver::{Objective, Point, largest};

pub struct System<'s> {
    pub objective: &'s Objective<'s>,
    pub query: Query,
    pub theta: Array1<f64>,
    /// The right-hand side.
    pub downhill: Array2<f64>,
    /// Whether a column has any parameter that takes part.
    pub is_solved: Vec<bool>,
    /// The products made so far.
    pub products: Cell<usize>,
    /// The parameters that take no part.
    held: Vec<(usize, usize)>,
    /// One over the classes for the columns that sum to 0, and 0 for the others.
    centring: Array1<f64>,
    /// The parameters that take part here, but are held at 0 in a step.
    anchors: Vec<(usize, usize)>,
}

impl<'s> System<'s> {
    pub fn new(objective: &'s Objective<'s>, point: &Point) -> Self {
        let (space, query) = (objective.space, objective.query(&point.theta));
        let (penalty, (outputs, width)) = (&space.penalty, space.shape());
        let mut downhill = match space.has_l1() {
            true => -space.unpack(&space.steepest(point)),
            false => -space.unpack(&point.gradient),
        };
        let mut held_in = vec![Vec::new(); width];
        Zip::indexed(&penalty.free).for_each(|at, &free| {
            // Zeros that the L1 penalty holds in place take no part either.
            if !free || penalty.l1[at] > 0.0 && query.theta[at] == 0.0 && downhill[at] == 0.0 {
                held_in[at.1].push(at);
            }
        });
        let mut anchors = Vec::new();
        for held in held_in.iter_mut().filter(|_| outputs > 1) {
            if let [only] = held[..]
                && penalty.l1[only] + penalty.l2[only] == 0.0
            {
                downhill[only] = -downhill.column(only.1).sum();
                anchors.append(held);
            }
        }
        let centring = |held: &Vec<_>| f64::from(outputs > 1 && held.is_empty()) / outputs as f64;
        let mut system = Self {
            objective,
            query,
            theta: point.theta.clone(),
            downhill: Array2::zeros((0, 0)),
            is_solved: held_in.iter().map(|held| held.len() < outputs).collect(),
            products: Cell::new(0),
            centring: held_in.iter().map(centring).collect(),
            held: held_in.concat(),
            anchors,
        };
        system.downhill = system.projected(downhill);
        system
    }

    /// The L2 penalty of each column.
    pub fn ridge(&self) -> ArrayView1<'_, f64> {
        self.objective.space.penalty.l2.row(0)
    }

    /// Whether there are too few rows to bend the loss in every direction.
    pub fn lacks_rows(&self) -> bool {
        self.objective.sums.rows < self.is_solved.iter().filter(|&&is| is).count()
    }

    /// The part of `vector` that the equations are about.
    pub fn projected(&self, mut vector: Array2<f64>) -> Array2<f64> {
        self.held.iter().for_each(|&at| vector[at] = 0.0);
        if vector.nrows() > 1 {
            vector -= &(vector.sum_axis(Axis(0)) * &self.centring);
        }
        vector
    }

    /// The objective's Hessian times `vector`: from the device, if there is one and it will do.
    pub fn times(&self, vector: &Array2<f64>, precision: Precision) -> Result<Array2<f64>> {
        let sums = &self.objective.sums;
        match precision {
            Precision::Half | Precision::Single => self.times_on(sums.rough, vector, precision),
            Precision::Double => self.times_on(sums.main, vector, precision),
        }
    }

    pub fn times_on(
        &self,
        backend: &dyn Backend,
        vector: &Array2<f64>,
        precision: Precision,
    ) -> Result<Array2<f64>> {
        let (sums, sample) = (&self.objective.sums, self.objective.sample);
        let size = largest(vector);
        if size == 0.0 {
            return Ok(vector.clone());
        }
        (sums.pulse)()?;
        sums.count(sample);
        self.products.update(|products| products + 1);
        let unit = vector * size.recip();
        let product = backend.hessian_product(&self.query, &unit, sample, precision)?;
        let (mut bent, scale) = (product.matrix, size / product.weight);
        Zip::from(&mut bent)
            .and(vector)
            .and_broadcast(self.ridge())
            .for_each(|bent, &entry, &l2| *bent = *bent * scale + l2 * entry);
        Ok(self.projected(bent))
    }

    /// A solution as a change of the free parameters.
    pub fn step(&self, solution: &Array2<f64>) -> Array1<f64> {
        let mut shifts = Array1::zeros(solution.ncols());
        self.anchors
            .iter()
            .for_each(|&at| shifts[at.1] = solution[at]);
        self.objective.space.pack(&(solution - &shifts))
    }

    /// The length of that change, in the measure of the tolerance.
    pub fn size(&self, solution: &Array2<f64>) -> f64 {
        (self.objective.space).relative_size(&self.step(solution), &self.theta)
    }
}

pub fn dot(a: &Array2<f64>, b: &Array2<f64>) -> f64 {
    a.flatten().dot(&b.flatten())
}
