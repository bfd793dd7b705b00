//! Cuts rows or columns into short pieces, and interleaves those of one length in slices.
//!
//! A thread of `shaders/sparse_sums.wgsl` sums a piece, and its neighbours read the words beside
//! its own. The pieces of a long list leave partial sums, which are a list of the next round.

use std::ops::Range;

use rayon::prelude::*;

use super::lists::Lists;
use crate::backend::gpu::kernels::shape::SLICE_LANES;

/// The most entries of a piece. Three rounds then sum two million.
pub const PIECE: usize = 128;
const LANES: usize = SLICE_LANES as usize;

const HAS_INDICES: u32 = 256;
const HAS_VALUES: u32 = 512;
const PARTIAL: u32 = 1 << 31;
const NONE: u32 = u32::MAX;

/// A `vec4u`.
pub type Word = [u32; 4];

/// The rounds that sum every row, or every column.
#[derive(Default)]
pub struct Rounds {
    pub all: Vec<Round>,
    /// The partial sums that they keep for each plane.
    pub partials: u32,
}

pub struct Round {
    /// The words that are the headers of its slices.
    pub headers: Range<u32>,
    pub reads_partials: bool,
}

/// Every `stride`th entry of a list. Neighbouring pieces thus fetch neighbouring factors.
#[derive(Clone, Copy)]
struct Piece {
    entries: (u32, u32),
    stride: u32,
    goal: u32,
}

/// Consecutive indices, for which none are stored.
pub struct Run<'g> {
    pub first: u32,
    pub steps: usize,
    pub goals: &'g [u32],
}

pub struct Builder<'w> {
    words: &'w mut Vec<Word>,
    rounds: Rounds,
    /// Of the round in hand.
    headers: Vec<Word>,
    /// Each goal that still waits for some partial sums.
    unfinished: Vec<(u32, Range<u32>)>,
}

impl<'w> Builder<'w> {
    pub fn new(words: &'w mut Vec<Word>) -> Self {
        Self {
            words,
            rounds: Rounds::default(),
            headers: Vec::new(),
            unfinished: Vec::new(),
        }
    }

    /// The goals of `count` pieces whose sums are to be added to `goal`.
    pub fn partials(&mut self, goal: u32, count: usize) -> Range<u32> {
        let own = self.rounds.partials..self.rounds.partials + count as u32;
        self.rounds.partials = own.end;
        self.unfinished.push((goal, own.clone()));
        PARTIAL + own.start..PARTIAL + own.end
    }

    /// Adds a slice for each run. `value` is told the run, the lane and the place in its piece.
    /// Without it, all values are 1.
    pub fn add_runs(
        &mut self,
        runs: &[Run<'_>],
        value: Option<impl Fn(usize, usize, usize) -> f32 + Sync>,
    ) {
        let flags = if value.is_some() { HAS_VALUES } else { 0 };
        let shapes = (runs.iter()).map(|run| (run.goals.len(), run.steps, flags, run.first));
        self.add_slices(shapes, |index, goals, steps| {
            let lanes = runs[index].goals.len();
            goals[..lanes].copy_from_slice(runs[index].goals);
            let Some(value) = &value else { return };
            for (step, words) in steps.chunks_mut(lanes).enumerate() {
                for (lane, word) in words.iter_mut().enumerate() {
                    *word = [0, 1, 2, 3].map(|i| value(index, lane, 4 * step + i).to_bits());
                }
            }
        });
    }

    /// Adds the sum of each list to the goal of its number. With `reaches_all`, each goal gets a
    /// sum in this very round, if only of nothing.
    pub fn add_lists(&mut self, lists: &Lists, reaches_all: bool) {
        let entries = (&lists.indices[..], Some(&lists.values[..]));
        self.add_pieces(lists.spans(), entries, reaches_all);
    }

    pub fn end_round(&mut self) {
        self.close(false);
    }

    pub fn finish(mut self) -> Rounds {
        self.close(false);
        while !self.unfinished.is_empty() {
            let indices: Vec<u32> = (0..self.rounds.partials).collect();
            let lists = std::mem::take(&mut self.unfinished);
            self.add_pieces(lists.into_iter(), (&indices, None), false);
            self.close(true);
        }
        self.rounds
    }

    fn close(&mut self, reads_partials: bool) {
        let first = self.words.len() as u32;
        self.words.append(&mut self.headers);
        let headers = first..self.words.len() as u32;
        self.rounds
            .all
            .extend((!headers.is_empty()).then_some(Round {
                headers,
                reads_partials,
            }));
    }

    fn add_pieces(
        &mut self,
        lists: impl Iterator<Item = (u32, Range<u32>)>,
        (indices, values): (&[u32], Option<&[f32]>),
        reaches_all: bool,
    ) {
        // By their steps, and then by whether they have values.
        let mut kinds = vec![Vec::new(); 2 * (PIECE / 4 + 1)];
        for (goal, span) in lists {
            let own = values.map_or(&[][..], |all| &all[span.start as usize..span.end as usize]);
            let has_values = own.iter().any(|&value| value != 1.0);
            let mut add = |first: u32, stride: u32, goal| {
                let steps = (span.end - first).div_ceil(4 * stride) as usize;
                kinds[2 * steps + usize::from(has_values)].push(Piece {
                    entries: (first, span.end),
                    stride,
                    goal,
                });
            };
            let count = span.len().div_ceil(PIECE);
            if count == 1 {
                add(span.start, 1, goal);
                continue;
            }
            if reaches_all {
                add(span.end, 1, goal);
            }
            if count > 1 {
                let pieces = (span.start..).zip(self.partials(goal, count));
                pieces.for_each(|(first, goal)| add(first, count as u32, goal));
            }
        }

        // The longest go first, so that the short ones fill the gaps at the end.
        let slices: Vec<_> = (kinds.iter().enumerate().rev())
            .flat_map(|(kind, pieces)| pieces.chunks(LANES).map(move |slice| (kind, slice)))
            .collect();
        let flags = |kind: usize| HAS_INDICES + HAS_VALUES * (kind % 2) as u32;
        let shapes = (slices.iter()).map(|&(kind, slice)| (slice.len(), kind / 2, flags(kind), 0));
        self.add_slices(shapes, |index, goals, steps| {
            let (kind, slice) = slices[index];
            let (lanes, values) = (slice.len(), values.filter(|_| kind % 2 == 1));
            let step_words = lanes * (1 + kind % 2);
            for (lane, piece) in slice.iter().enumerate() {
                goals[lane] = piece.goal;
                let mut entries = (piece.entries.0..piece.entries.1).step_by(piece.stride as usize);
                for step in steps.chunks_mut(step_words) {
                    let four = [(); 4].map(|()| entries.next().map(|at| at as usize));
                    step[lane] = four.map(|at| at.map_or(NONE, |at| indices[at]));
                    if let Some(values) = values {
                        step[lanes + lane] = four.map(|at| at.map_or(0, |at| values[at].to_bits()));
                    }
                }
            }
        });
    }

    /// A shape is lanes, steps, flags and a first index. `fill` writes a slice's goals and steps.
    fn add_slices(
        &mut self,
        shapes: impl Iterator<Item = (usize, usize, u32, u32)>,
        fill: impl Fn(usize, &mut [u32], &mut [Word]) + Sync,
    ) {
        let (start, mut sizes) = (self.words.len(), Vec::new());
        let mut end = start;
        for (lanes, steps, flags, first) in shapes {
            let header = [end as u32, steps as u32, lanes as u32 | flags, first];
            self.headers.push(header);
            let goals = lanes.div_ceil(4);
            let size = goals + steps * lanes * flags.count_ones() as usize;
            sizes.push((goals, size));
            end += size;
        }
        self.words.resize(end, Word::default());
        let mut rest = &mut self.words[start..];
        let slices: Vec<_> = (sizes.into_iter())
            .filter_map(|(goals, size)| Some(rest.split_off_mut(..size)?.split_at_mut(goals)))
            .collect();
        (slices.into_par_iter().enumerate().with_min_len(16))
            .for_each(|(index, (goals, steps))| fill(index, goals.as_flattened_mut(), steps));
    }
}
