//! The entries of some rows, or of their columns, on their way to the device.

use std::ops::Range;

use rayon::prelude::*;

/// The entries that repay a thread of the transposition, each of which reads all the indices.
const TASK_ENTRIES: usize = 1 << 18;
const MOST_TASKS: usize = 16;

/// Numbered lists of an index and a value for each entry.
#[derive(Default)]
pub struct Lists {
    pub ends: Vec<u32>,
    pub indices: Vec<u32>,
    pub values: Vec<f32>,
}

impl Lists {
    pub fn end_list(&mut self) {
        self.ends.push(self.indices.len() as u32);
    }

    pub fn append(&mut self, other: Self) {
        let before = self.indices.len() as u32;
        self.ends.extend(other.ends.iter().map(|end| before + end));
        self.indices.extend(other.indices);
        self.values.extend(other.values);
    }

    /// Each list's number, and where its entries lie.
    pub fn spans(&self) -> impl Iterator<Item = (u32, Range<u32>)> {
        let starts = [0].iter().chain(&self.ends);
        (0..).zip(starts.zip(&self.ends).map(|(&start, &end)| start..end))
    }

    /// A list for each index below `width`, of the lists that have it, in their order.
    pub fn transposed(&self, width: usize) -> Self {
        let (mut ends, entries) = (vec![0; width], self.indices.len());
        (self.indices.iter()).for_each(|&index| ends[index as usize] += 1);
        // Each is its list's start for now, and moves on as the list fills.
        (ends.iter_mut()).fold(0, |start, count| start + std::mem::replace(count, start));

        let (mut indices, mut values) = (vec![0; entries], vec![0.0; entries]);
        let most = rayon::current_num_threads().min(MOST_TASKS);
        let share = entries.div_ceil(most).max(TASK_ENTRIES);
        let (mut tasks, mut first, mut done) = (Vec::new(), 0, 0);
        let mut rest = (&mut ends[..], &mut indices[..], &mut values[..]);
        while !rest.0.is_empty() {
            let lists = (rest.0).partition_point(|&start| (start as usize) < done + share);
            let end = rest.0.get(lists).map_or(entries, |&start| start as usize);
            let (ends, indices, values) = (
                rest.0.split_at_mut(lists),
                rest.1.split_at_mut(end - done),
                rest.2.split_at_mut(end - done),
            );
            tasks.push((first, done, ends.0, indices.0, values.0));
            (rest, first, done) = ((ends.1, indices.1, values.1), first + lists, end);
        }
        (tasks.into_par_iter()).for_each(|(first, done, ends, indices, values)| {
            for (list, span) in self.spans() {
                for at in span.start as usize..span.end as usize {
                    if let Some(end) = ends.get_mut((self.indices[at] as usize).wrapping_sub(first))
                    {
                        let place = *end as usize - done;
                        (indices[place], values[place]) = (list, self.values[at]);
                        *end += 1;
                    }
                }
            }
        });
        Self {
            ends,
            indices,
            values,
        }
    }
}
