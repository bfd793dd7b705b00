//! Words and factors whose frequencies follow Zipf's law, as in text and in logs of clicks.

use std::ops::Range;

use ndarray::{Array2, s};
use rayon::prelude::*;

use super::Synthetic;
use super::target::Truth;
use crate::Result;
use crate::data::{Factor, Generator, Parts, SparseRows};
use crate::math::random::Stream;

const TASK_ROWS: usize = 1024;
/// The rows whose linear predictors set the size of the true coefficients, and their most entries.
const TRIAL: (usize, usize) = (2048, 1 << 20);

/// Makes any rows of a [`Synthetic`] data set with words or factors.
pub struct SyntheticParts {
    rows: usize,
    /// The words, or else the numbers, which come before the factors' indicators.
    columns: usize,
    /// The words that a row draws.
    draws: usize,
    numbers: Option<Generator>,
    levels: Vec<usize>,
    seed: u64,
    truth: Truth,
}

/// Some rows, each part row by row.
#[derive(Default)]
pub struct DrawnRows {
    pub numbers: Vec<f32>,
    /// Where each row's words end.
    ends: Vec<usize>,
    words: Vec<u32>,
    values: Vec<f32>,
    /// Level 0 is the commonest, and has no column.
    pub levels: Vec<u32>,
    pub targets: Vec<f64>,
}

/// One of `0..count`, with a chance of about 1 / (1 + its rank).
fn skewed(stream: &mut Stream, count: usize) -> u32 {
    let rank = libm::pow(1.0 + count as f64, stream.uniform()) as usize;
    (rank.clamp(1, count) - 1) as u32
}

impl SyntheticParts {
    pub(super) fn new(recipe: &Synthetic) -> Self {
        let (draws, columns) = (recipe.nonzeros.unwrap_or(0), recipe.columns);
        let shape = (recipe.rows, if draws == 0 { columns } else { 0 });
        let numbers = Generator::new(shape, recipe.correlation, recipe.messy, recipe.seed);
        let mut made = Self {
            rows: recipe.rows,
            columns,
            draws,
            truth: Truth::new(recipe, &numbers),
            numbers: (shape.1 > 0).then_some(numbers),
            levels: recipe.factors.clone(),
            seed: recipe.seed,
        };
        made.truth.parameters = made.draw_parameters(recipe);
        made
    }

    /// Outputs x (1 + columns), with the intercept first.
    pub fn parameters(&self) -> &Array2<f64> {
        &self.truth.parameters
    }

    /// The features, with an indicator for every level but the first.
    pub fn width(&self) -> usize {
        self.columns + self.levels.iter().map(|levels| levels - 1).sum::<usize>()
    }

    /// About how many cells a row stores.
    pub fn row_entries(&self) -> usize {
        self.number_count() + self.draws + self.levels.len()
    }

    fn number_count(&self) -> usize {
        self.numbers.as_ref().map_or(0, |_| self.columns)
    }

    /// Keeps the numbers' own, and gives the other columns as much of the variance together.
    fn draw_parameters(&self, recipe: &Synthetic) -> Array2<f64> {
        let (own, numbers) = (&self.truth.parameters, self.number_count());
        let mut all = Array2::zeros((own.nrows(), 1 + self.width()));
        // It is the commonest words that are informative.
        let idle = recipe.informative.unwrap_or(self.columns)..self.columns;
        for (output, mut row) in all.outer_iter_mut().enumerate() {
            let mut stream = Stream::new(self.seed, Stream::SPARSE_COEFFICIENTS, output as u64);
            for j in (numbers..self.width()).filter(|j| !idle.contains(j)) {
                row[1 + j] = stream.normal();
            }
        }
        let rows = (TRIAL.1 / self.row_entries()).clamp(2, TRIAL.0);
        let (trial, mut eta) = (self.features(0..rows), Array2::zeros((rows, all.nrows())));
        for (row, mut eta) in eta.outer_iter_mut().enumerate() {
            self.each_entry(&trial, row, |j, x| eta.scaled_add(x, &all.column(1 + j)));
        }
        let share = if numbers > 0 { 0.5_f64.sqrt() } else { 1.0 };
        for (output, mut row) in all.outer_iter_mut().enumerate() {
            let (eta, spread) = (eta.column(output), share * self.truth.spread());
            let size = Some(spread / eta.std(0.0)).filter(|size| *size < 1e6);
            row *= size.unwrap_or(1.0);
            row[0] = -size.unwrap_or(1.0) * eta.mean().unwrap_or(0.0);
            (row.slice_mut(s![..=numbers])).scaled_add(share, &own.row(output));
        }
        all
    }

    fn features(&self, rows: Range<usize>) -> DrawnRows {
        let (mut drawn, mut words) = (DrawnRows::default(), Vec::new());
        if let Some(numbers) = &self.numbers {
            drawn.numbers.resize(rows.len() * self.columns, 0.0);
            numbers.fill(rows.start, &mut drawn.numbers);
        }
        for row in rows {
            let stream = &mut Stream::new(self.seed, Stream::SPARSE_CELLS, row as u64);
            (drawn.levels).extend(self.levels.iter().map(|&levels| skewed(stream, levels)));
            words.clear();
            words.extend((0..self.draws).map(|_| skewed(stream, self.columns)));
            words.sort_unstable();
            // As in tf-idf: a rare word counts for more, and a row has length 1.
            let start = drawn.values.len();
            for same in words.chunk_by(|a, b| a == b) {
                drawn.words.push(same[0]);
                (drawn.values).push(same.len() as f32 * libm::logf(2.0 + same[0] as f32));
            }
            let own = &mut drawn.values[start..];
            let length = own.iter().map(|x| x * x).sum::<f32>().sqrt();
            own.iter_mut().for_each(|x| *x /= length);
            drawn.ends.push(drawn.words.len());
        }
        drawn
    }

    /// Calls `visit` with the column and the value of each stored cell of a row, in order.
    pub fn each_entry(&self, drawn: &DrawnRows, row: usize, mut visit: impl FnMut(usize, f64)) {
        let (numbers, factors) = (self.number_count(), self.levels.len());
        let own = drawn.numbers[row * numbers..][..numbers].iter();
        own.enumerate().for_each(|(j, &x)| visit(j, x.into()));
        let start = row.checked_sub(1).map_or(0, |last| drawn.ends[last]);
        for at in start..drawn.ends[row] {
            visit(drawn.words[at] as usize, drawn.values[at].into());
        }
        for (places, &level) in self.places().zip(&drawn.levels[row * factors..]) {
            if level > 0 {
                visit(places.start + level as usize - 1, 1.0);
            }
        }
    }

    fn places(&self) -> impl Iterator<Item = Range<usize>> {
        self.levels.iter().scan(self.columns, |first, levels| {
            Some(std::mem::replace(first, *first + levels - 1)..*first)
        })
    }

    /// These rows with their targets, made on all threads.
    pub fn read(&self, rows: Range<usize>) -> DrawnRows {
        let parameters = self.parameters();
        let task = |first: usize| {
            let mut drawn = self.features(first..rows.end.min(first + TASK_ROWS));
            let mut targets = vec![0.0; drawn.ends.len() * self.truth.targets];
            for (row, targets) in targets.chunks_mut(self.truth.targets).enumerate() {
                let mut eta = parameters.column(0).to_vec();
                self.each_entry(&drawn, row, |j, x| {
                    (eta.iter_mut().enumerate())
                        .for_each(|(k, eta)| *eta += x * parameters[[k, 1 + j]]);
                });
                self.truth.draw(first + row, &eta, targets);
            }
            drawn.targets = targets;
            drawn
        };
        let (firsts, mut all) = (rows.clone().into_par_iter(), DrawnRows::default());
        for part in firsts.step_by(TASK_ROWS).map(task).collect::<Vec<_>>() {
            (all.ends).extend(part.ends.iter().map(|end| all.words.len() + end));
            all.numbers.extend(part.numbers);
            all.words.extend(part.words);
            all.values.extend(part.values);
            all.levels.extend(part.levels);
            all.targets.extend(part.targets);
        }
        all
    }

    /// All the rows, and their targets row by row.
    pub(super) fn whole(&self) -> Result<(Parts<'static>, Vec<f64>)> {
        let (mut drawn, width) = (self.read(0..self.rows), self.width());
        let mut parts = Parts::new(self.rows, width);
        if let Ok(numbers) = Array2::from_shape_vec((self.rows, self.columns), drawn.numbers) {
            parts = parts.with_dense(numbers, (0..self.columns).collect());
        }
        if self.draws > 0 {
            drawn.ends.insert(0, 0);
            parts = parts.with_sparse(SparseRows::new(
                width,
                drawn.ends,
                drawn.words,
                drawn.values,
            )?);
        }
        for (factor, places) in self.places().enumerate() {
            let levels = drawn.levels.iter().skip(factor).step_by(self.levels.len());
            let codes = levels.map(|level| level.checked_sub(1).unwrap_or(Factor::NONE));
            parts = parts.with_factor(Factor::new(places, Vec::from_iter(codes)));
        }
        Ok((parts, drawn.targets))
    }
}
