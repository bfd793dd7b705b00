//! Removing the groups that carry no information, until none is left.
//!
//! A group of one observation is fitted exactly by its own effect, and one whose targets all lie
//! at the same end of their range has an infinite effect. Either's rows say nothing of any other
//! parameter, and taking them away may leave another group in the same state.

use rayon::prelude::*;

use crate::backend::effects::Census;

const NONE: u32 = u32::MAX;

pub struct Removal {
    /// For each effect and group.
    pub kept: Vec<Vec<bool>>,
    /// The groups of each effect that had rows before.
    pub found: Vec<usize>,
    /// The rows that went because they were alone in a group, or their group's targets were alike.
    pub alone: usize,
    pub one_sided: usize,
}

/// A group's observations, up to two for each entry, and its entries that resist a rise and a fall.
#[derive(Clone, Copy, Default)]
struct Count([u32; 3]);

impl Count {
    fn of(mark: u8) -> Self {
        let has = |bit: u8| u32::from(mark & bit != 0);
        let observations = u32::from(mark != 0) + has(Census::SEVERAL);
        Self([
            observations,
            has(Census::RESISTS_RISE),
            has(Census::RESISTS_FALL),
        ])
    }

    fn is_empty(self) -> bool {
        self.0[0] == 0
    }

    fn is_useless(self) -> bool {
        !self.is_empty() && (self.0[0] == 1 || self.0.contains(&0))
    }
}

impl Removal {
    /// `sizes` has the number of groups of each effect.
    pub fn of(mut census: Census<'_>, sizes: &[usize]) -> Self {
        let count = |(codes, &size): (&std::borrow::Cow<'_, [u32]>, &usize)| {
            let mut counts = vec![Count::default(); size];
            for (&code, &mark) in codes
                .iter()
                .zip(&census.marks)
                .filter(|entry| *entry.1 != 0)
            {
                let (sum, more) = (&mut counts[code as usize].0, Count::of(mark).0);
                *sum = [sum[0] + more[0], sum[1] + more[1], sum[2] + more[2]];
            }
            counts
        };
        let mut counts: Vec<Vec<Count>> = census.codes.par_iter().zip(sizes).map(count).collect();
        let filled = |counts: &Vec<Count>| Vec::from_iter(counts.iter().map(|own| !own.is_empty()));
        let found = counts.iter().map(filled);
        let mut removal = Self {
            found: Vec::from_iter(found.map(|own| own.into_iter().filter(|&is| is).count())),
            kept: Vec::new(),
            alone: 0,
            one_sided: 0,
        };
        let mut waiting = std::collections::VecDeque::new();
        for (effect, counts) in counts.iter().enumerate() {
            let useless = (0..counts.len()).filter(|&group| counts[group].is_useless());
            waiting.extend(useless.map(|group| (effect, group)));
        }
        let members: Vec<_> = match waiting.is_empty() {
            true => Vec::new(),
            false => (census.codes.par_iter().zip(sizes))
                .map(|(codes, &size)| Members::of(codes, &census.marks, size))
                .collect(),
        };
        while let Some((effect, group)) = waiting.pop_front() {
            let total = match counts[effect][group].0[0] {
                1 => &mut removal.alone,
                _ => &mut removal.one_sided,
            };
            for entry in members[effect].of_group(group) {
                let less = Count::of(std::mem::take(&mut census.marks[entry]));
                if less.is_empty() {
                    continue;
                }
                *total += census.rows.get(entry).map_or(1, |&rows| rows as usize);
                for (effect, (counts, codes)) in counts.iter_mut().zip(&census.codes).enumerate() {
                    let group = codes[entry] as usize;
                    let before = counts[group];
                    counts[group] = Count(std::array::from_fn(|k| before.0[k] - less.0[k]));
                    if counts[group].is_useless() && !before.is_useless() {
                        waiting.push_back((effect, group));
                    }
                }
            }
        }
        removal.kept = counts.iter().map(filled).collect();
        removal
    }

    /// The groups of each effect that remain.
    pub fn sizes(&self) -> Vec<usize> {
        let count = |kept: &Vec<bool>| kept.iter().filter(|&&is_kept| is_kept).count();
        self.kept.iter().map(count).collect()
    }
}

/// The entries of each group, as linked lists.
struct Members {
    last: Vec<u32>,
    before: Vec<u32>,
}

impl Members {
    fn of(codes: &[u32], marks: &[u8], groups: usize) -> Self {
        let mut last = vec![NONE; groups];
        let link = |(entry, (&code, &mark))| match mark {
            0 => NONE,
            _ => std::mem::replace(&mut last[code as usize], entry),
        };
        let before = (0..).zip(codes.iter().zip(marks)).map(link).collect();
        Self { last, before }
    }

    fn of_group(&self, group: usize) -> impl Iterator<Item = usize> {
        let entry = |link: u32| (link != NONE).then_some(link as usize);
        std::iter::successors(entry(self.last[group]), move |&at| entry(self.before[at]))
    }
}
