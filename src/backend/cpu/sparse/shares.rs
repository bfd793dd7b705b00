//! Sharing rows among threads by their entries. The shares depend on the rows alone, so a sum has
//! the same bits on any number of threads.

use crate::backend::Sample;
use crate::backend::cpu::schedule::Rows;
use crate::data::Parts;

const MOST_TASKS: usize = 512;
/// The entries that repay the start of a task.
const TASK_ENTRIES: usize = 1 << 16;
/// A row's response and loss cost as much as this many entries.
const ROW_ENTRIES: usize = 4;
/// Up to this many tasks, the threads that they keep busy are worth a dearer merge.
const FEW_TASKS: usize = 8;

/// The entries of some rows, or an estimate where those are a sample.
pub fn entries(parts: &Parts<'_>, rows: &Rows<'_>) -> usize {
    let each = ROW_ENTRIES + parts.dense_places().len() + parts.factors.len();
    let sparse = parts.sparse.as_ref().map_or(0, |sparse| match rows {
        Rows::Listed(rows) => rows.iter().map(|&row| sparse.span(row).len()).sum(),
        Rows::Sampled(_, positions) if positions.is_empty() => 0,
        Rows::Sampled(sample, positions) => {
            let [first, last] = [positions.start, positions.end - 1].map(|at| sample.row(at));
            (sparse.span(last).end - sparse.span(first).start) / sample.every.max(1)
        }
    });
    sparse + each * rows.len()
}

/// How many tasks this much work repays, when each has to clear and merge `sums` numbers.
pub fn tasks(work: usize, sums: usize) -> usize {
    let at_ratio = |ratio: usize| work / TASK_ENTRIES.max(sums.saturating_mul(ratio));
    let tasks = at_ratio(16).max(at_ratio(3).min(FEW_TASKS));
    1 << tasks.clamp(1, MOST_TASKS).ilog2()
}

/// Runs `task` on about `tasks` shares of equal work, and merges the results in a fixed tree.
pub fn reduce<T: Send>(
    parts: &Parts<'_>,
    (rows, tasks): (&Rows<'_>, usize),
    task: &(dyn Fn(&Rows<'_>) -> T + Sync),
    merge: &(dyn Fn(&mut T, T) + Sync),
) -> T {
    let runs = rows.len().div_ceil(Sample::RUN);
    if tasks < 2 || runs < 2 {
        return task(rows);
    }
    let (half, mut low, mut high) = (entries(parts, rows) / 2, 1, runs - 1);
    while low < high {
        let middle = (low + high) / 2;
        match entries(parts, &rows.part(0, middle * Sample::RUN)) < half {
            true => low = middle + 1,
            false => high = middle,
        }
    }
    let split = low * Sample::RUN;
    let side = |rows: Rows<'_>| reduce(parts, (&rows, tasks / 2), task, merge);
    let (mut left, right) = rayon::join(
        || side(rows.part(0, split)),
        || side(rows.part(split, rows.len())),
    );
    merge(&mut left, right);
    left
}
