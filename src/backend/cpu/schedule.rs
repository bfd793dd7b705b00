//! How rows are shared among threads. The shares, and the order in which their sums merge, depend
//! on the shape of the work alone, so a result has the same bits on any number of threads.

use std::ops::Range;

use crate::backend::Sample;

/// Enough tasks to balance a large machine, and few enough that merging them costs nothing.
const MOST_TASKS: usize = 512;
/// The values that repay the start of a task.
const TASK_VALUES: usize = 1 << 17;
/// The values of one read. Gathered or generated rows then stay in the second-level cache.
const READ_VALUES: usize = 1 << 16;

/// Some of the rows.
#[derive(Clone, Debug)]
pub enum Rows<'a> {
    /// These positions among the rows of a sample, starting at the start of a run.
    Sampled(Sample, Range<usize>),
    Listed(&'a [usize]),
}

impl Rows<'_> {
    /// The whole of a sample of `rows` rows.
    pub fn sampled(sample: Sample, rows: usize) -> Self {
        Self::Sampled(sample, 0..sample.before(rows))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Sampled(_, positions) => positions.len(),
            Self::Listed(rows) => rows.len(),
        }
    }

    /// At most `count` rows, after skipping `skipped`.
    pub fn part(&self, skipped: usize, count: usize) -> Self {
        let end = (skipped + count).min(self.len());
        match self {
            Self::Sampled(sample, all) => {
                Self::Sampled(*sample, all.start + skipped..all.start + end)
            }
            Self::Listed(rows) => Self::Listed(&rows[skipped..end]),
        }
    }

    /// The ranges in which to read rows of this many columns.
    pub fn reads(&self, columns: usize) -> impl Iterator<Item = Range<usize>> {
        let longest = (READ_VALUES / columns.max(1)).clamp(16, 512);
        let mut step = 1 << longest.ilog2();
        match self {
            Self::Sampled(Sample { every: 0 | 1 }, _) => {}
            Self::Sampled(..) => step = step.min(Sample::RUN),
            Self::Listed(_) => step = 1,
        }
        (0..self.len()).step_by(step).map(move |skipped| {
            let first = match self {
                Self::Sampled(sample, all) => sample.row(all.start + skipped),
                Self::Listed(rows) => rows[skipped],
            };
            first..first + step.min(self.len() - skipped)
        })
    }

    /// Runs `task` on shares of at least `least` rows, and merges the results in a fixed tree.
    pub fn reduce<T: Send>(
        &self,
        least: usize,
        task: &(dyn Fn(&Rows<'_>) -> T + Sync),
        merge: &(dyn Fn(&mut T, T) + Sync),
    ) -> T {
        self.reduce_finely(least.max(self.len() / MOST_TASKS), task, merge)
    }

    /// The same, with no limit on the number of shares.
    pub fn reduce_finely<T: Send>(
        &self,
        least: usize,
        task: &(dyn Fn(&Rows<'_>) -> T + Sync),
        merge: &(dyn Fn(&mut T, T) + Sync),
    ) -> T {
        if self.len() < 2 * least.max(Sample::RUN) {
            return task(self);
        }
        let half = (self.len() / 2).next_multiple_of(Sample::RUN);
        let (mut left, right) = rayon::join(
            || self.part(0, half).reduce_finely(least, task, merge),
            || self.part(half, half + 1).reduce_finely(least, task, merge),
        );
        merge(&mut left, right);
        left
    }
}

/// The fewest rows worth a task of their own, when each costs about `values` operations.
pub fn least_rows(values: usize) -> usize {
    // Even the narrowest row pays for its response and its loss.
    (TASK_VALUES / (values + 32)).max(128)
}
