//! Means and spreads of scattered columns, from the sums of their stored values.

use super::shares;
use crate::backend::Sample;
use crate::backend::cpu::schedule::Rows;
use crate::data::{Features, Moments, Parts};

/// Where the square of the mean makes more than this share of the mean square, the spread is
/// measured from the cells.
const NEARLY_FULL: f64 = 0.9;

/// `of_dense` gives the moments of columns that have all their cells.
pub fn moments(
    (features, parts): (&Features<'_>, &Parts<'_>),
    (weights, sample): (Option<&[f64]>, Sample),
    of_dense: &dyn Fn(&Features<'_>) -> Moments,
) -> Moments {
    let task = |rows: &Rows<'_>| {
        let (mut total, mut sums) = (0.0, vec![[0.0; 2]; parts.columns]);
        for row in rows.reads(1).flatten() {
            let weight = weights.map_or(1.0, |weights| weights[row]);
            if weight > 0.0 {
                total += weight;
                parts.each_scattered(row, |place, value| {
                    let [sum, squares] = &mut sums[place];
                    (*sum, *squares) = (*sum + weight * value, *squares + weight * value * value);
                });
            }
        }
        (total, sums)
    };
    let rows = Rows::sampled(sample, parts.rows);
    features.meter.host_rows.add(rows.len());
    let tasks = shares::tasks(shares::entries(parts, &rows), parts.columns);
    let (weight, sums) = shares::reduce(parts, (&rows, tasks), &task, &|all, part| {
        all.0 += part.0;
        let others = part.1.as_flattened();
        (all.1.as_flattened_mut().iter_mut().zip(others)).for_each(|(sum, other)| *sum += other);
    });
    let (mut moments, mut full) = (Moments::empty(parts.columns), Vec::new());
    if weight == 0.0 {
        return moments;
    }
    moments.weight = weight;
    for (j, [sum, squares]) in sums.into_iter().enumerate() {
        let mean = sum / weight;
        (moments.mean[j], moments.squares[j]) = (mean, squares - sum * mean);
        // Values too large to square may still have a spread that is not.
        if sum * mean > NEARLY_FULL * squares || squares.is_infinite() && mean.is_finite() {
            full.push(j);
        }
    }
    let dense = parts
        .dense_features()
        .map(|own| (own, parts.dense_places()));
    let picked = (!full.is_empty()).then(|| (parts.picked(&full), &full[..]));
    for (columns, places) in dense.into_iter().chain(picked) {
        let own = of_dense(&columns);
        for (at, &j) in places.iter().enumerate() {
            (moments.mean[j], moments.squares[j]) = (own.mean[at], own.squares[at]);
        }
    }
    moments
}
