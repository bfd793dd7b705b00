//! Each row's curvature, kept from an evaluation or a product with the Hessian to the next product.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::backend::cpu::schedule::Rows;
use crate::backend::{Problem, Query, Sample};
use crate::base::sync::lock;
use crate::math::line::Line;

/// Beyond this many bytes, no more is kept than a fifth of the features' own size.
const ALWAYS_AFFORDABLE: usize = 16 << 20;

/// The curvature at the latest query.
#[derive(Default)]
pub struct Latest(Mutex<Option<Arc<Kept>>>);

pub struct Kept {
    query: Query,
    sample: Sample,
    row_bytes: usize,
    /// How many of the sample's first rows there is room for.
    room: usize,
    /// By each task's first position in the sample.
    shares: Mutex<HashMap<usize, Arc<Share>>>,
}

/// What one task has kept.
#[derive(Default)]
struct Share {
    weight: f64,
    lines: Vec<Line>,
}

/// One task's way through its share, which it either finds or makes.
pub struct Tape<'k> {
    kept: &'k Kept,
    /// The share's key, if there is room for it.
    key: Option<usize>,
    found: Option<Arc<Share>>,
    made: Share,
    position: usize,
}

impl Latest {
    /// Whether products have been asked for that keep this much of each row.
    pub fn keeps(&self, row_bytes: usize) -> bool {
        (lock(&self.0).as_ref()).is_some_and(|kept| kept.row_bytes == row_bytes)
    }

    /// Forgets whatever was kept for other rows or parameters, or in another precision.
    pub fn at(
        &self,
        problem: &Problem<'_>,
        (query, sample): (&Query, Sample),
        row_bytes: usize,
    ) -> Arc<Kept> {
        let mut latest = lock(&self.0);
        latest.take_if(|kept| {
            (kept.query.view, kept.sample, kept.row_bytes) != (query.view, sample, row_bytes)
                || kept.query.theta != query.theta
        });
        // A sparse entry has an index too, and is dearer to read again.
        let entry = problem.features.parts().map_or(1, |_| 10);
        let cells = problem.features.entries().saturating_mul(entry);
        let fresh = || Kept {
            query: query.clone(),
            sample,
            row_bytes,
            room: (cells / 5 * size_of::<f32>()).max(ALWAYS_AFFORDABLE) / row_bytes,
            shares: Mutex::default(),
        };
        latest.get_or_insert_with(|| fresh().into()).clone()
    }
}

impl Kept {
    pub fn tape(&self, rows: &Rows<'_>) -> Tape<'_> {
        let key = match rows {
            Rows::Sampled(_, positions) if positions.end <= self.room => Some(positions.start),
            _ => None,
        };
        let (found, mut made) = (
            key.and_then(|key| lock(&self.shares).get(&key).cloned()),
            Share::default(),
        );
        if key.is_some() && found.is_none() {
            let lines =
                rows.len().next_multiple_of(Sample::RUN) * self.row_bytes / size_of::<Line>();
            made.lines.reserve_exact(lines);
        }
        Tape {
            kept: self,
            key,
            found,
            made,
            position: 0,
        }
    }
}

impl Tape<'_> {
    /// The next `count` lines. Unless they were kept, `make` writes them and returns their weight.
    #[inline]
    pub fn next(&mut self, count: usize, make: impl FnOnce(&mut [Line]) -> f64) -> &[Line] {
        let lines = self.position..self.position + count;
        if self.key.is_some() {
            self.position = lines.end;
        }
        if let Some(found) = &self.found {
            return &found.lines[lines];
        }
        self.made.lines.resize(lines.end, Line::default());
        self.made.weight += make(&mut self.made.lines[lines.clone()]);
        &self.made.lines[lines]
    }

    /// Whether what is made will be kept.
    pub fn is_recording(&self) -> bool {
        self.key.is_some() && self.found.is_none()
    }

    /// Lets `make` write more of the last `count` lines that were made.
    pub fn amend(&mut self, count: usize, make: impl FnOnce(&mut [Line]) -> f64) {
        self.made.weight += make(&mut self.made.lines[self.position - count..]);
    }

    /// Returns the weight of the task's rows.
    pub fn finish(self) -> f64 {
        let weight = self.found.as_deref().unwrap_or(&self.made).weight;
        if let (Some(key), None) = (self.key, self.found) {
            lock(&self.kept.shares).insert(key, self.made.into());
        }
        weight
    }
}
