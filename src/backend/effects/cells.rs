//! Which groups meet in which rows: the pattern of the effects' block of the Hessian.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const MOST_TASKS: usize = 64;
const LEAST_TASK_CELLS: usize = 1 << 14;

/// The groups of all the effects as one list of *levels*, those of the main effect first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    /// The levels of each effect, in the order in which the effects were given.
    pub places: Vec<Range<usize>>,
    pub main: usize,
}

impl Layout {
    pub fn new(sizes: &[usize], main: usize) -> Self {
        let mut next = sizes[main];
        let place = |(effect, &size): (usize, &usize)| match effect == main {
            true => 0..size,
            false => {
                next += size;
                next - size..next
            }
        };
        let places = sizes.iter().enumerate().map(place).collect();
        Self { places, main }
    }

    pub fn levels(&self) -> usize {
        self.places.iter().map(Range::len).sum()
    }

    pub fn main_levels(&self) -> usize {
        self.places[self.main].len()
    }

    /// Where an effect's groups start among the other levels.
    fn shift(&self, effect: usize) -> u32 {
        (self.places[effect].start - self.main_levels()) as u32
    }

    fn other_effects(&self) -> impl Iterator<Item = usize> {
        (0..self.places.len()).filter(|&effect| effect != self.main)
    }
}

/// Rows, or sets of rows that share all their groups, in the order of their main group.
pub struct Cells {
    pub layout: Layout,
    /// The main groups that occur, and the cells of each: a *run*.
    pub groups: Vec<u32>,
    starts: Vec<u32>,
    /// Each cell's level in every other effect, counted from the end of the main effect's.
    others: Vec<u32>,
    /// Runs that are summed together. They follow from the data alone, so reruns agree.
    pub tasks: Vec<Range<usize>>,
}

impl Cells {
    /// Sorts the `chosen` entries of `codes`, which has a list for each effect. Also returns the
    /// entry that each cell came from. `width` is the size of the rows that tasks will sum.
    pub fn sorted(
        layout: &Layout,
        codes: &[&[u32]],
        chosen: impl Iterator<Item = usize> + Clone,
        width: usize,
    ) -> (Self, Vec<usize>) {
        let main = codes[layout.main];
        let mut next = vec![0u32; layout.main_levels()];
        (chosen.clone()).for_each(|entry| next[main[entry] as usize] += 1);
        let (mut groups, mut starts, mut count) = (Vec::new(), vec![0], 0);
        for (group, next) in (0..).zip(&mut next).filter(|(_, size)| **size > 0) {
            count += std::mem::replace(next, count);
            groups.push(group);
            starts.push(count);
        }
        let mut order = vec![0; count as usize];
        for entry in chosen {
            let next = &mut next[main[entry] as usize];
            order[*next as usize] = entry;
            *next += 1;
        }

        let sources = Vec::from_iter(layout.other_effects().map(|k| (codes[k], layout.shift(k))));
        let mut others = vec![0; order.len() * sources.len()];
        let blocks = others.par_chunks_mut(LEAST_TASK_CELLS * sources.len().max(1));
        (blocks.zip(order.par_chunks(LEAST_TASK_CELLS))).for_each(|(others, order)| {
            for (cell, &entry) in others.chunks_exact_mut(sources.len()).zip(order) {
                for (level, (codes, shift)) in cell.iter_mut().zip(&sources) {
                    *level = codes[entry] + shift;
                }
            }
        });
        let cells = Self {
            // A task has sums of its own for the other levels, and has to repay merging them.
            tasks: tasks(
                &starts,
                8 * (layout.levels() - layout.main_levels() + width),
            ),
            layout: layout.clone(),
            groups,
            starts,
            others,
        };
        (cells, order)
    }

    pub fn count(&self) -> usize {
        self.starts[self.groups.len()] as usize
    }

    /// The number of effects beside the main one.
    #[inline]
    pub fn breadth(&self) -> usize {
        self.layout.places.len() - 1
    }

    pub fn other_levels(&self) -> usize {
        self.layout.levels() - self.layout.main_levels()
    }

    #[inline]
    pub fn of_runs(&self, runs: Range<usize>) -> Range<usize> {
        self.starts[runs.start] as usize..self.starts[runs.end] as usize
    }

    #[inline]
    pub fn of_run(&self, run: usize) -> Range<usize> {
        self.of_runs(run..run + 1)
    }

    pub fn run_of(&self, cell: usize) -> usize {
        self.starts.partition_point(|&start| start as usize <= cell) - 1
    }

    /// The other levels of some cells, one cell after another.
    #[inline]
    pub fn others(&self, cells: Range<usize>) -> &[u32] {
        &self.others[cells.start * self.breadth()..cells.end * self.breadth()]
    }

    /// For each effect, the group of each cell.
    pub fn codes(&self) -> Vec<Vec<u32>> {
        let (layout, mut codes) = (&self.layout, vec![Vec::new(); 1 + self.breadth()]);
        for (run, &group) in self.groups.iter().enumerate() {
            codes[layout.main].resize(self.of_run(run).end, group);
        }
        for (place, effect) in layout.other_effects().enumerate() {
            let levels = self.others.iter().skip(place).step_by(self.breadth());
            codes[effect].extend(levels.map(|level| level - layout.shift(effect)));
        }
        codes
    }

    /// Cuts a list into a piece for each task, of the length that `size` gives for its runs.
    pub fn pieces<'v, T>(
        &self,
        mut values: &'v mut [T],
        size: impl Fn(Range<usize>) -> usize,
    ) -> Vec<&'v mut [T]> {
        let cut = |runs: &Range<usize>| values.split_off_mut(..size(runs.clone()));
        self.tasks
            .iter()
            .map(cut)
            .map(Option::unwrap_or_default)
            .collect()
    }
}

fn tasks(starts: &[u32], least_cells: usize) -> Vec<Range<usize>> {
    let (runs, cells) = (starts.len() - 1, starts[starts.len() - 1] as usize);
    let count = (cells / least_cells.max(LEAST_TASK_CELLS)).clamp(1, MOST_TASKS);
    let count = 1 << count.ilog2();
    let edge = |task: usize| starts.partition_point(|&at| (at as usize) < cells * task / count);
    let all = (0..count).map(|task| edge(task)..edge(task + 1).min(runs));
    all.filter(|runs| !runs.is_empty()).collect()
}
