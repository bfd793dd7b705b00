//! The groups of a fixed effect.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::hash::Hash;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::validate::map_blocks;
use crate::base::wording::quote;
use crate::{Error, Result};

const TASK_ROWS: usize = 1 << 14;

/// The group of each row, for one fixed effect. Cloning shares them.
///
/// A model knows a group by its label, which is its key as text. See
/// [`Dataset::with_effect`](crate::Dataset::with_effect).
#[derive(Clone)]
pub struct Groups {
    name: String,
    labels: GroupLabels,
    codes: Arc<Vec<u32>>,
}

/// The distinct labels of some groups. Cloning shares them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct GroupLabels(Arc<Vec<String>>);

impl From<Vec<String>> for GroupLabels {
    fn from(labels: Vec<String>) -> Self {
        Self(Arc::new(labels))
    }
}

impl From<GroupLabels> for Vec<String> {
    fn from(labels: GroupLabels) -> Self {
        Arc::unwrap_or_clone(labels.0)
    }
}

impl Deref for GroupLabels {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl Groups {
    /// The code of a row whose key is missing. In a fit, such a row must have weight 0.
    pub(crate) const NONE: u32 = u32::MAX;

    /// From each row's key: a number, a string, or anything else that prints distinctly.
    pub fn new<K: Hash + Ord + Display>(
        name: impl Into<String>,
        keys: impl IntoIterator<Item = K>,
    ) -> Self {
        let mut known = HashMap::new();
        let code = |key| {
            let next = known.len() as u32;
            *known.entry(key).or_insert(next)
        };
        let mut codes = Vec::from_iter(keys.into_iter().map(code));
        let mut sorted = Vec::from_iter(known);
        sorted.sort_unstable();
        let mut ranks = vec![0; sorted.len()];
        (sorted.iter().zip(0..)).for_each(|((_, code), rank)| ranks[*code as usize] = rank);
        (codes.iter_mut()).for_each(|code| *code = ranks[*code as usize]);
        let labels = Vec::from_iter(sorted.iter().map(|(key, _)| key.to_string()));
        Self::coded(name.into(), labels.into(), codes)
    }

    /// `codes` are places in `labels`, which are distinct, or [`Self::NONE`].
    pub(crate) fn coded(name: String, labels: GroupLabels, codes: Vec<u32>) -> Self {
        Self {
            name,
            labels,
            codes: Arc::new(codes),
        }
    }

    /// A group for each pair of groups that occurs, as `a^b` makes in a formula. Names and labels
    /// are joined by `^`. One that is part of a label gets a backslash, as does a backslash.
    pub fn crossed(effects: &[Self]) -> Result<Self> {
        let names = Vec::from_iter(effects.iter().map(Self::name));
        let rows = effects.first().map_or(0, |first| first.codes.len());
        (effects.iter()).try_for_each(|effect| effect.check_rows(rows))?;
        if let [only] = effects {
            return Ok(only.clone());
        }
        let (mut codes, mut labels) = (vec![0; rows], vec![String::new()]);
        for (effect, joint) in effects
            .iter()
            .zip([""].into_iter().chain(std::iter::repeat("^")))
        {
            let size = effect.labels.len() as u64;
            let pair = |row: usize| {
                let is_known = codes[row] != Self::NONE && effect.codes[row] != Self::NONE;
                is_known.then(|| u64::from(codes[row]) * size + u64::from(effect.codes[row]))
            };
            let (pairs, ranks) = rank(rows, pair);
            let label = |pair: u64| {
                let own = effect.labels[(pair % size) as usize].replace('\\', "\\\\");
                [
                    &labels[(pair / size) as usize],
                    joint,
                    &own.replace('^', "\\^"),
                ]
                .concat()
            };
            (labels, codes) = (pairs.into_iter().map(label).collect(), ranks);
        }
        Ok(Self::coded(names.join("^"), labels.into(), codes))
    }

    /// The effect's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn labels(&self) -> &GroupLabels {
        &self.labels
    }

    pub(crate) fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The same rows, coded by their places in other labels. [`Self::NONE`] where they have none.
    pub(crate) fn among(&self, labels: &GroupLabels) -> Self {
        let own = HashMap::<&str, usize>::from_iter(self.labels.iter().map(|l| &**l).zip(0..));
        let mut places = vec![Self::NONE; self.labels.len()];
        for (place, label) in (0..).zip(labels.iter()) {
            own.get(&**label).inspect(|&&code| places[code] = place);
        }
        let place = |&code: &u32| places.get(code as usize).copied().unwrap_or(Self::NONE);
        let codes = self.codes.iter().map(place).collect();
        Self::coded(self.name.clone(), labels.clone(), codes)
    }

    pub(crate) fn check_rows(&self, rows: usize) -> Result<()> {
        let (name, own) = (quote(&self.name), self.codes.len());
        match own == rows {
            true if rows < 1 << 31 => Ok(()),
            true => Err(Error::Limit(format!(
                "the fixed effect {name} has over 2^31 rows"
            ))),
            false => Err(Error::Data(format!(
                "there are {rows} rows, but the fixed effect {name} has {own}"
            ))),
        }
    }
}

/// The distinct keys of some rows in rising order, and each row's place among them.
pub fn rank(rows: usize, key: impl Fn(usize) -> Option<u64> + Sync) -> (Vec<u64>, Vec<u32>) {
    const NO_KEYS: (u64, u64) = (u64::MAX, 0);
    let widen = |all: (u64, u64), more: (u64, u64)| (all.0.min(more.0), all.1.max(more.1));
    let ranges = map_blocks(rows, |rows| {
        (rows.filter_map(&key)).fold(NO_KEYS, |all, key| widen(all, (key, key)))
    });
    let (low, high) = ranges.into_iter().fold(NO_KEYS, widen);
    if high.saturating_sub(low) < (4 * rows as u64).min(Groups::NONE.into()) {
        // Keys that are close together, as most are, index a table.
        let occur = Vec::from_iter((0..=high.saturating_sub(low)).map(|_| AtomicBool::new(false)));
        let mut codes = vec![Groups::NONE; rows];
        (codes.par_chunks_mut(TASK_ROWS).enumerate()).for_each(|(block, codes)| {
            for (code, row) in codes.iter_mut().zip(block * TASK_ROWS..) {
                let Some(key) = key(row) else { continue };
                *code = (key - low) as u32;
                // Writing again would pass its cache line from thread to thread.
                if !occur[*code as usize].load(Relaxed) {
                    occur[*code as usize].store(true, Relaxed);
                }
            }
        });
        let (mut places, mut distinct) = (vec![0; occur.len()], Vec::new());
        for offset in (0..occur.len()).filter(|&offset| occur[offset].load(Relaxed)) {
            places[offset] = distinct.len() as u32;
            distinct.push(low + offset as u64);
        }
        if distinct.len() < places.len() {
            let place = |code: u32| places.get(code as usize).copied().unwrap_or(Groups::NONE);
            (codes.par_iter_mut().with_min_len(TASK_ROWS)).for_each(|code| *code = place(*code));
        }
        return (distinct, codes);
    }
    let mut sorted = Vec::from_iter((0..rows).filter_map(|row| Some((key(row)?, row))));
    sorted.par_sort_unstable();
    let (mut distinct, mut codes) = (Vec::new(), vec![Groups::NONE; rows]);
    for (key, row) in sorted {
        distinct.extend((distinct.last() != Some(&key)).then_some(key));
        codes[row] = distinct.len() as u32 - 1;
    }
    (distinct, codes)
}

impl fmt::Debug for Groups {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (groups, rows) = (self.labels.len(), self.codes.len());
        write!(f, "Groups({:?}: {groups} in {rows} rows)", self.name)
    }
}
