//! From the sums of a sweep to better projections, and to the effects' own Newton step.

use ndarray::{Array2, ArrayView2, s};

use super::conjugate::{Conjugate, add};
use super::network::Network;
use crate::Result;
use crate::backend::effects::{Point, SweepSums};
use crate::math::line::{LANES, Line};
use crate::math::product::add_product;

/// How small a residual of the other levels is to become, as [`Network::sizes`] measures it.
#[derive(Clone, Copy)]
pub struct Goal {
    /// It is enough to reach this share of the present residual,
    pub share: f64,
    /// or these sizes, for a projection and for the effects' step.
    pub projections: f64,
    pub effects: f64,
}

impl Goal {
    pub fn exactly(size: f64) -> Self {
        Self {
            share: 0.0,
            projections: size,
            effects: size,
        }
    }
}

/// The Newton system of the slopes, with the effects eliminated. It is of means, not of sums.
pub struct Reduced {
    pub hessian: Array2<f64>,
    /// The negative gradient.
    pub pull: Vec<f64>,
    /// What the diagonal was before this solve's correction was taken from it.
    pub uncorrected: Vec<f64>,
    /// The step of each level's effect, if the slopes stayed as they are.
    pub effects: Vec<f64>,
    /// How far that step would lower the quadratic model.
    pub fall: f64,
    /// For each column and then for that step: the most that its root mean square over the rows is off.
    pub slack: Vec<f64>,
}

/// Corrects the point's projections. The network has the weights of this sweep.
pub fn reduce(
    (network, solver): (&Network<'_>, &mut Conjugate<'_>),
    sums: &SweepSums,
    point: &mut Point,
    goal: Goal,
) -> Result<Reduced> {
    let (cells, lines, columns) = (network.cells, point.lines(), point.slopes.len());
    let main_levels = cells.layout.main_levels();
    let mut pulls = vec![Line::default(); point.table.len()];
    for (&group, sums) in sums.groups.iter().zip(sums.main.chunks_exact(lines)) {
        Line::add_all(&mut pulls[group as usize * lines..], sums);
    }
    pulls[main_levels * lines..].copy_from_slice(&sums.others);

    let mut change = vec![Line::default(); pulls.len()];
    let (mut left, mut slack) = (sums.others.clone(), Vec::new());
    for k in 0..lines {
        let given = Vec::from_iter(sums.others.iter().skip(k).step_by(lines).copied());
        let settle = |others: &[Line]| {
            let of_groups = cells
                .groups
                .iter()
                .map(|&group| pulls[group as usize * lines + k]);
            let (mut main, mut residual) = (Vec::from_iter(of_groups), given.clone());
            add(
                &mut residual,
                [-1.0; LANES],
                &network.times(others, Some(&mut main)),
            );
            (main, residual)
        };
        let mut others = vec![Line::default(); given.len()];
        let (mut main, mut residual) = settle(&others);
        let sizes = network.sizes(&residual);
        let goals = std::array::from_fn(|lane| match k * LANES + lane == columns {
            true => goal.effects.max(goal.share * sizes[lane]),
            false => goal.projections.max(goal.share * sizes[lane]),
        });
        if let Some(solution) = solver.solve(network, residual.clone(), goals)? {
            others = solution;
            (main, residual) = settle(&others);
        }
        for (&group, line) in cells.groups.iter().zip(main) {
            change[group as usize * lines + k] = line;
        }
        for (level, (line, residual)) in others.into_iter().zip(&residual).enumerate() {
            change[(main_levels + level) * lines + k] = line;
            left[level * lines + k] = *residual;
        }
        let stretch = network.least_curvature().sqrt().recip();
        slack.extend(network.sizes(&residual).map(|size| size * stretch));
    }
    slack.truncate(columns + 1);

    // The products of the newly swept columns, with no pass: G - Rᵀ Δ - Δᵀ (R - H Δ).
    let mut products = sums.products.clone();
    let of_others = &change[main_levels * lines..];
    for (a, b) in [(&pulls[..], &change[..]), (of_others, &left[..])] {
        if let (Some(a), Some(b)) = (as_matrix(a, lines), as_matrix(b, lines)) {
            add_product(products.view_mut(), -1.0, a.t(), b);
        }
    }
    products /= network.total;
    let hessian = products.slice(s![..columns, ..columns]);

    let mut effects = Vec::with_capacity(cells.layout.levels());
    let steps = bytemuck::cast_slice_mut::<_, f64>(&mut change).chunks_exact_mut(lines * LANES);
    effects.extend(steps.map(|row| std::mem::take(&mut row[columns])));
    Line::add_all(&mut point.table, &change);
    Ok(Reduced {
        hessian: (&hessian + &hessian.t()) / 2.0,
        pull: products.slice(s![columns, ..columns]).to_vec(),
        uncorrected: Vec::from_iter((0..columns).map(|j| sums.products[[j, j]] / network.total)),
        effects,
        fall: (sums.products[[columns, columns]] / network.total - products[[columns, columns]])
            / 2.0,
        slack,
    })
}

fn as_matrix(values: &[Line], lines: usize) -> Option<ArrayView2<'_, f64>> {
    let shape = (values.len() / lines, lines * LANES);
    ArrayView2::from_shape(shape, bytemuck::cast_slice(values)).ok()
}
