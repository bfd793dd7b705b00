//! The directions that a softmax ignores: one column's coefficient, shifted in every class.
//!
//! Only the penalty bends the objective that way, often by less than rounding. So the best shift is
//! taken in closed form at every point, and steps are kept out of those directions.

use ndarray::{Array1, Array2};

/// For each column that is free in every class, where its parameters lie among the free ones.
pub fn groups(free: &[usize], (classes, width): (usize, usize)) -> Vec<Vec<usize>> {
    let mut by_column = vec![Vec::new(); if classes > 1 { width } else { 0 }];
    for (packed, flat) in free.iter().enumerate().filter(|_| classes > 1) {
        by_column[flat % width].push(packed);
    }
    by_column.retain(|group| group.len() == classes);
    by_column
}

/// Shifts each group to where its penalty is least.
pub fn settle(groups: &[Vec<usize>], l1: &Array1<f64>, l2: &Array1<f64>, theta: &mut Array1<f64>) {
    for group in groups {
        let (l1, l2, classes) = (l1[group[0]], l2[group[0]], group.len() as f64);
        if l1 == 0.0 && l2 > 0.0 {
            let mean = group.iter().map(|&i| theta[i]).sum::<f64>() / classes;
            group.iter().for_each(|&i| theta[i] -= mean);
            continue;
        }
        let mut candidates: Vec<f64> = group.iter().map(|&i| theta[i]).collect();
        let mean = candidates.iter().sum::<f64>() / classes;
        // The minimum is the median of the kinks and of each smooth piece's own minimum.
        candidates.extend(
            (0..=group.len()).map(|below| match classes - 2.0 * below as f64 {
                surplus if surplus * l1 != 0.0 => mean + surplus * l1 / (classes * l2),
                _ if l2 > 0.0 => mean,
                _ => 0.0,
            }),
        );
        let shift = *candidates
            .select_nth_unstable_by(group.len(), f64::total_cmp)
            .1;
        group.iter().for_each(|&i| theta[i] -= shift);
    }
}

/// Adds curvature along the shift of each of `groups`. At a settled point with none of the group
/// at a kink there is no slope that way, so the step stays as it was.
pub fn pin<'g>(hessian: &mut Array2<f64>, groups: impl IntoIterator<Item = &'g Vec<usize>>) {
    for group in groups {
        let diagonal = group.iter().map(|&a| hessian[[a, a]]);
        let added = diagonal.fold(f64::INFINITY, f64::min);
        for &a in group {
            group.iter().for_each(|&b| hessian[[a, b]] += added);
        }
    }
}
