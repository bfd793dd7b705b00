//! Reading rows, a cacheful at a time, into the centred and scaled float64 form of the kernels.

use std::slice::ChunksExact;

use fearless_simd::{Level, dispatch, prelude::*};
use ndarray::{Array2, ArrayView2};

use super::prefetch::{CACHE_LINE, Lookahead, prefetch};
use super::schedule::Rows;
use super::simd::{LANES, Line, Stored};
use crate::data::{Block, Features, Frame, Scratch};

/// A tile leaves room in the first-level cache for parameters and sums.
const TILE_BYTES: usize = 20 << 10;
/// How far past the next two tiles prefetching may run.
const LOOKAHEAD_BYTES: usize = 64 << 10;

/// Eight columns of a group of eight rows: a line for each row.
pub type Panel = [Line; LANES];

/// Features, and the frame to see them in.
pub struct Source<'a> {
    pub features: &'a Features<'a>,
    pub level: Level,
    /// The lines of a row: its columns, then the intercept's 1, then zeros. With the intercept
    /// last, columns keep their alignment.
    pub lines: usize,
    center: Vec<Line>,
    inverse_scale: Vec<Line>,
}

impl<'a> Source<'a> {
    pub fn new(features: &'a Features<'a>, frame: &Frame, level: Level) -> Self {
        let lines = features.columns() / LANES + 1;
        let inverse = frame.scale.iter().map(|scale| scale.recip());
        Self {
            features,
            level,
            lines,
            center: Line::pack(frame.center.iter().copied(), lines),
            inverse_scale: Line::pack(inverse, lines),
        }
    }

    /// Where in a row's lines a parameter is, counting the intercept as parameter 0.
    pub fn position(&self, parameter: usize) -> usize {
        parameter.checked_sub(1).unwrap_or(self.features.columns())
    }

    /// The rows of `theta`, one after another, each laid out like a row of a tile.
    pub fn pack(&self, theta: &Array2<f64>) -> Vec<Line> {
        let mut packed = vec![Line::default(); theta.nrows() * self.lines];
        for (row, lines) in theta.outer_iter().zip(packed.chunks_mut(self.lines)) {
            for (parameter, &value) in row.iter().enumerate() {
                let at = self.position(parameter);
                lines[at / LANES].0[at % LANES] = value;
            }
        }
        packed
    }

    /// The inverse of [`Self::pack`].
    pub fn unpack(&self, packed: &[Line]) -> Array2<f64> {
        let shape = (packed.len() / self.lines, 1 + self.features.columns());
        Array2::from_shape_fn(shape, |(output, parameter)| {
            let at = self.position(parameter);
            packed[output * self.lines + at / LANES].0[at % LANES]
        })
    }
}

/// Some groups of eight rows. The last group is filled up with copies of the last row.
#[derive(Clone, Copy)]
pub struct Tile<'t> {
    /// The index of each row among the features.
    pub rows: &'t [usize],
    pub level: Level,
    pub lines: usize,
    pub ahead: &'t Lookahead,
    panels: &'t [Panel],
}

impl<'t> Tile<'t> {
    /// The panels of each group.
    #[inline(always)]
    pub fn groups(&self) -> ChunksExact<'t, Panel> {
        self.panels.chunks_exact(self.lines)
    }

    /// One value of the tile's `index`th row.
    pub fn value(&self, index: usize, position: usize) -> f64 {
        self.panels[index / LANES * self.lines + position / LANES][index % LANES].0
            [position % LANES]
    }
}

/// One thread's means of walking over rows.
pub struct Reader<'s> {
    stage: Stage<'s>,
    scratch: Scratch,
    kept: Vec<usize>,
}

/// Where a tile is built.
struct Stage<'s> {
    source: &'s Source<'s>,
    panels: Vec<Panel>,
    ahead: Lookahead,
}

impl<'s> Reader<'s> {
    /// A reader for about this many rows at a time.
    pub fn new(source: &'s Source<'s>, rows: usize) -> Self {
        let fitting = TILE_BYTES / (source.lines * size_of::<Panel>());
        let groups = fitting.min(rows.div_ceil(LANES)).clamp(1, 16);
        let mut panels = vec![Panel::default(); 1 << groups.ilog2()].repeat(source.lines);
        let one = source.position(0);
        for group in panels.chunks_mut(source.lines) {
            for line in &mut group[one / LANES] {
                line.0[one % LANES] = 1.0;
            }
        }
        let ahead = Lookahead::default();
        Self {
            stage: Stage {
                source,
                panels,
                ahead,
            },
            scratch: Scratch::default(),
            kept: Vec::new(),
        }
    }

    /// Visits, in order, tiles of those `rows` that `keep` leaves in its list. No other row is
    /// looked at.
    pub fn walk(
        &mut self,
        rows: &Rows<'_>,
        keep: &dyn Fn(&mut Vec<usize>),
        visit: &mut dyn FnMut(Tile<'_>),
    ) {
        let features = self.stage.source.features;
        if let (Rows::Listed(listed), Some(block)) = (rows, features.resident()) {
            self.kept.clear();
            self.kept.extend_from_slice(listed);
            keep(&mut self.kept);
            return self.stage.visit(block, 0, &self.kept, visit);
        }
        for range in rows.reads(features.columns()) {
            self.kept.clear();
            self.kept.extend(range.clone());
            keep(&mut self.kept);
            if !self.kept.is_empty() {
                let block = features.read(range.clone(), &mut self.scratch);
                self.stage.visit(block, range.start, &self.kept, visit);
            }
        }
    }
}

impl Stage<'_> {
    /// Visits some `rows` of a block that starts at row `first`.
    fn visit(
        &mut self,
        block: Block<'_>,
        first: usize,
        rows: &[usize],
        visit: &mut dyn FnMut(Tile<'_>),
    ) {
        match block {
            Block::F32(x) => self.visit_array(x, first, rows, visit),
            Block::F64(x) => self.visit_array(x, first, rows, visit),
        }
    }

    fn visit_array<T: Stored>(
        &mut self,
        x: ArrayView2<'_, T>,
        first: usize,
        mut later: &[usize],
        visit: &mut dyn FnMut(Tile<'_>),
    ) {
        let Source { level, lines, .. } = *self.source;
        let capacity = self.panels.len() / lines * LANES;
        let (stride, row_bytes) = (x.strides()[0] as usize, x.ncols() * size_of::<T>());
        let address = |row: usize| {
            x.as_ptr()
                .wrapping_add(stride.wrapping_mul(row - first))
                .addr()
        };
        let dense =
            2 * later.len() > x.nrows() && stride <= 2 * x.ncols() + LANES && later.is_sorted();
        while !later.is_empty() {
            let rows;
            (rows, later) = later.split_at(capacity.min(later.len()));
            let (end, groups) = (
                address(rows[rows.len() - 1]) + row_bytes,
                rows.len().div_ceil(LANES),
            );
            let tile_bytes = capacity * row_bytes;
            if dense {
                self.ahead.aim(end, 2 * tile_bytes + LOOKAHEAD_BYTES);
            } else {
                self.ahead.aim(end, 0);
                for &row in later.iter().take(capacity) {
                    let start = address(row);
                    (start..start + row_bytes.min(1024) + CACHE_LINE - 1)
                        .step_by(CACHE_LINE)
                        .for_each(prefetch);
                }
            }
            let pace = self
                .ahead
                .lines_until(end + tile_bytes)
                .div_ceil(groups * lines)
                .min(2 * size_of::<T>());
            let (source, ahead, panels) =
                (self.source, &self.ahead, &mut self.panels[..groups * lines]);
            dispatch!(level, simd => {
                for (rows, panels) in rows.chunks(LANES).zip(panels.chunks_mut(lines)) {
                    fill(simd, source, group_of(&x, rows, first), panels, ahead, pace);
                }
            });
            visit(Tile {
                rows,
                level,
                lines,
                ahead,
                panels,
            });
        }
    }
}

/// Eight rows of a block, of which the last is repeated if there are too few.
#[inline(always)]
pub fn group_of<'x, T>(x: &'x ArrayView2<'_, T>, rows: &[usize], first: usize) -> [&'x [T]; LANES] {
    let mut group = [&[][..]; LANES];
    for (lane, slot) in group.iter_mut().enumerate() {
        let row = x.row(rows[lane.min(rows.len() - 1)] - first);
        *slot = &row.to_slice().unwrap_or_default()[..x.ncols()];
    }
    group
}

/// The distance in bytes at which to prefetch, when reading a block's rows eight at a time.
#[inline(always)]
pub fn lookahead<T>(x: &ArrayView2<'_, T>) -> isize {
    let group = x.strides()[0] * (LANES * size_of::<T>()) as isize;
    group * (8192 / group.abs().max(1)).max(1)
}

/// Centres and scales a group of rows, and prefetches `pace` lines for each panel.
#[inline(always)]
fn fill<S: Simd, T: Stored>(
    simd: S,
    source: &Source<'_>,
    group: [&[T]; LANES],
    panels: &mut [Panel],
    ahead: &Lookahead,
    pace: usize,
) {
    let (whole, rest) = (group[0].len() / LANES, group[0].len() % LANES);
    let (center, scale) = (&source.center[..=whole], &source.inverse_scale[..=whole]);
    let panels = &mut panels[..=whole];
    let mut cursor = ahead.take(pace * (whole + 1));
    for j in 0..whole {
        (0..pace).for_each(|_| cursor.advance());
        let (center, scale) = (center[j].load(simd), scale[j].load(simd));
        for (row, line) in group.iter().zip(&mut panels[j]) {
            // Subtracting first keeps the digits of a column that is far from 0.
            line.store((T::widen(simd, &row.as_chunks().0[j]) - center) * scale);
        }
    }
    (0..pace).for_each(|_| cursor.advance());
    for lane in 0..rest {
        let (center, scale) = (center[whole].0[lane], scale[whole].0[lane]);
        for (row, line) in group.iter().zip(&mut panels[whole]) {
            line.0[lane] = (row[whole * LANES + lane].into() - center) * scale;
        }
    }
}
