//! Seeded, stratified splits of the rows: a holdout, or folds.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Part, Response, Shuffle, WeightKind};
use crate::{Error, Result};

/// Streams of the seed that no epoch of `sgd` reaches.
const HOLDOUT_STREAM: u64 = u64::MAX;
const FOLD_STREAM: u64 = u64::MAX - 1;

/// The copies that a table of counts may always be expanded to.
const ENOUGH_COPIES: usize = 1 << 22;

/// The rows that whole weights stand for. Splitting these divides a row's weight as its repeats
/// would be divided.
pub struct Copies {
    pub row_of: Vec<usize>,
    pub response: Response<'static>,
}

impl Copies {
    /// `None` unless the weights are frequencies and whole numbers, and some are over 1.
    pub fn of(response: &Response<'_>) -> Option<Self> {
        let are_counts = response.weight_kind == WeightKind::Frequency;
        let weights = response.weights.as_deref().filter(|_| are_counts)?;
        let counts = response.repeats.as_deref().unwrap_or(weights);
        let is_count = |weight: &f64| *weight >= 0.0 && weight.fract() == 0.0;
        (counts.iter().any(|&count| count > 1.0) && counts.iter().all(is_count)).then_some(())?;
        // Past the limit a copy stands for several repeats, which only adds a little to the chance in a split.
        let limit = ENOUGH_COPIES.max(4 * weights.len()) as f64;
        let unit = (counts.iter().sum::<f64>() / limit).max(1.0);
        let copies = |row: usize| (counts[row] / unit).ceil() * f64::from(weights[row] > 0.0);
        let repeats = |row: usize| std::iter::repeat_n(row, copies(row) as usize);
        let row_of: Vec<usize> = (0..weights.len()).flat_map(repeats).collect();
        let each: Vec<f64> = row_of
            .iter()
            .map(|&row| weights[row] / copies(row))
            .collect();
        let response = response.select(&row_of).with_weights(each);
        (!row_of.is_empty()).then_some(Self { row_of, response })
    }

    /// The share of each row of `original` that is kept, and the part that is `tested`.
    pub fn split(
        &self,
        original: &Response<'_>,
        tested: impl Fn(usize) -> bool,
    ) -> (Vec<f64>, Part) {
        let (mut kept, mut first) = (vec![0.0; original.target.len()], 0);
        let (mut rows, mut weights) = (Vec::new(), Vec::new());
        for copies in self.row_of.chunk_by(|a, b| a == b) {
            let (row, all) = (copies[0], copies.len());
            let out = (first..first + all).filter(|&copy| tested(copy)).count();
            kept[row] = (all - out) as f64 / all as f64;
            if out > 0 {
                rows.push(row);
                weights.push(out as f64 * self.response.weight(first));
            }
            first += all;
        }
        let response = original.select(&rows).with_weights(weights);
        (kept, Part { rows, response })
    }
}

/// The weights that a [`holdout`] leaves to be fitted, and the part to be scored. With
/// `whole_rows`, no row is in both.
pub fn hold_out(
    response: &Response<'_>,
    fraction: f64,
    seed: u64,
    whole_rows: bool,
) -> Result<(Vec<f64>, Part)> {
    let mut weights: Vec<f64> = (0..response.target.len())
        .map(|row| response.weight(row))
        .collect();
    let part = match (!whole_rows).then(|| Copies::of(response)).flatten() {
        Some(copies) => {
            let held = holdout(&copies.response, fraction, seed)?;
            copies
                .split(response, |copy| held.binary_search(&copy).is_ok())
                .1
        }
        None => response.part(holdout(response, fraction, seed)?),
    };
    for (index, &row) in part.rows.iter().enumerate() {
        // Rounding must not leave a sliver of a row that is held out whole.
        let left = weights[row] - part.response.weight(index);
        weights[row] = if left > 1e-12 * weights[row] {
            left
        } else {
            0.0
        };
    }
    Ok((weights, part))
}

/// The used rows in a random order within each stratum. The strata are the classes, or else
/// runs of `run` rows with neighbouring targets. Dealing these out in turn stratifies a split.
fn stratified_order(response: &Response<'_>, run: usize, seed: u64, stream: u64) -> Vec<usize> {
    let rows = response.target.len();
    let mut order = Shuffle::new(rows, seed, stream).slice(0..rows);
    order.retain(|&row| response.weight(row) > 0.0);
    order.par_sort_by(|&a, &b| response.target[a].total_cmp(&response.target[b]));
    if response.classes.is_none() {
        for (index, stratum) in order.chunks_mut(run).enumerate() {
            let places = Shuffle::new(stratum.len(), seed ^ stream, index as u64);
            let shuffled: Vec<usize> = places.iter().map(|place| stratum[place]).collect();
            stratum.copy_from_slice(&shuffled);
        }
    }
    order
}

/// The rows to hold out, in rising order. Every class keeps a row to be fitted.
pub fn holdout(response: &Response<'_>, fraction: f64, seed: u64) -> Result<Vec<usize>> {
    let run = (2.0 / fraction.min(1.0 - fraction)).ceil() as usize;
    let order = stratified_order(response, run, seed, HOLDOUT_STREAM);
    let due = |place: usize| (place as f64 * fraction).round() as usize;
    let mut held = Vec::new();
    for (place, &row) in order.iter().enumerate() {
        let opens_class = response.classes.is_some()
            && (place == 0 || response.class(order[place - 1]) != response.class(row));
        if held.len() < due(place + 1) && !opens_class {
            held.push(row);
        }
    }
    if held.is_empty() || held.len() == order.len() {
        return Err(Error::Data(format!(
            "a holdout of {fraction} of {} rows leaves nothing to {}",
            order.len(),
            if held.is_empty() { "score" } else { "fit" }
        )));
    }
    held.par_sort_unstable();
    Ok(held)
}

/// Each row's fold.
pub fn folds(response: &Response<'_>, count: usize, seed: u64) -> Vec<u32> {
    let mut folds = vec![0; response.target.len()];
    for (place, row) in stratified_order(response, count, seed, FOLD_STREAM)
        .into_iter()
        .enumerate()
    {
        folds[row] = (place % count) as u32;
    }
    folds
}

/// Each row's fold, with every group whole in one. The largest groups go first, each to the fold
/// that has least of the classes that it brings.
pub fn grouped_folds(
    response: &Response<'_>,
    groups: &[u64],
    count: usize,
    seed: u64,
) -> Result<Vec<u32>> {
    let mut class_sizes = vec![0.0; response.classes.as_ref().map_or(1, Vec::len)];
    let mut members: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
    for row in response.used_rows() {
        members.entry(groups[row]).or_default().push(row);
        class_sizes[response.class(row)] += 1.0;
    }
    if members.len() < count {
        return Err(Error::Data(format!(
            "there are only {} groups, too few for {count} folds; ask for fewer folds",
            members.len()
        )));
    }
    let members: Vec<Vec<usize>> = members.into_values().collect();
    let mut order = Shuffle::new(members.len(), seed, FOLD_STREAM).slice(0..members.len());
    order.sort_by_key(|&group| std::cmp::Reverse(members[group].len()));

    let mut shares = vec![vec![0.0; class_sizes.len()]; count];
    let mut folds = vec![0; groups.len()];
    for (place, rows) in order.into_iter().map(|group| &members[group]).enumerate() {
        let crowding = |fold: usize| -> f64 {
            let classes = rows.iter().map(|&row| response.class(row));
            classes
                .map(|class| shares[fold][class] / class_sizes[class])
                .sum()
        };
        let emptiest = (0..count).min_by(|&a, &b| crowding(a).total_cmp(&crowding(b)));
        // The first groups are dealt out, so that no fold is left empty.
        let fold = emptiest.filter(|_| place >= count).unwrap_or(place);
        for &row in rows {
            folds[row] = fold as u32;
            shares[fold][response.class(row)] += 1.0 / class_sizes[response.class(row)];
        }
    }
    Ok(folds)
}
