//! Reading rows, a cacheful at a time, into the centred and scaled float64 form of the kernels.

use std::slice::ChunksExact;

use fearless_simd::{Level, dispatch, prelude::*};
use ndarray::{Array2, ArrayView2, Axis};

use super::schedule::Rows;
use super::simd::{LANES, Line, Stored, prefetch};
use crate::data::{Block, Features, Frame, Scratch};

/// A tile leaves room in the first-level cache for parameters and sums.
const TILE_BYTES: usize = 20 << 10;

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
    source: &'s Source<'s>,
    scratch: Scratch,
    panels: Vec<Panel>,
    kept: Vec<usize>,
}

impl<'s> Reader<'s> {
    /// A reader for about this many rows at a time.
    pub fn new(source: &'s Source<'s>, rows: usize) -> Self {
        let fitting = TILE_BYTES / (source.lines * size_of::<Panel>());
        let groups = fitting.min(rows.div_ceil(LANES)).clamp(1, 16);
        let mut panels = vec![Panel::default(); groups * source.lines];
        let one = source.position(0);
        for group in panels.chunks_mut(source.lines) {
            for line in &mut group[one / LANES] {
                line.0[one % LANES] = 1.0;
            }
        }
        Self {
            source,
            scratch: Scratch::default(),
            panels,
            kept: Vec::new(),
        }
    }

    /// Visits, in order, tiles of those `rows` that `keep` accepts. No other row is looked at.
    pub fn walk(
        &mut self,
        rows: &Rows<'_>,
        keep: impl Fn(usize) -> bool,
        visit: &mut dyn FnMut(Tile<'_>),
    ) {
        let (source, features) = (self.source, self.source.features);
        if let Rows::Listed(listed) = rows {
            self.kept.clear();
            self.kept.extend(listed.iter().filter(|&&row| keep(row)));
            return self.walk_scattered(visit);
        }
        for range in rows.reads(features.columns()) {
            self.kept.clear();
            self.kept.extend(range.clone().filter(|&row| keep(row)));
            if self.kept.is_empty() {
                continue;
            }
            let block = features.read(range.clone(), &mut self.scratch);
            for rows in self.kept.chunks(capacity(source, &self.panels)) {
                let indices = Indices::Near(rows, range.start);
                visit(stage(source, block, indices, rows, &mut self.panels));
            }
        }
    }

    fn walk_scattered(&mut self, visit: &mut dyn FnMut(Tile<'_>)) {
        let (source, features) = (self.source, self.source.features);
        let step = capacity(source, &self.panels);
        for (index, rows) in self.kept.chunks(step).enumerate() {
            if let Some(block) = features.resident() {
                let later = &self.kept[index * step + rows.len()..];
                let indices = Indices::Scattered(rows, later);
                visit(stage(source, block, indices, rows, &mut self.panels));
                continue;
            }
            let mut gathered = Array2::zeros((rows.len(), features.columns()));
            for (&row, mut out) in rows.iter().zip(gathered.axis_chunks_iter_mut(Axis(0), 1)) {
                out.assign(&features.read(row..row + 1, &mut self.scratch).to_f64());
            }
            let (block, all) = (Block::F64(gathered.view()), Vec::from_iter(0..rows.len()));
            let indices = Indices::Near(&all, 0);
            visit(stage(source, block, indices, rows, &mut self.panels));
        }
    }
}

fn capacity(source: &Source<'_>, panels: &[Panel]) -> usize {
    panels.len() / source.lines * LANES
}

/// Which rows of a block to stage, and what is known of those that follow.
#[derive(Clone, Copy)]
enum Indices<'i> {
    /// Rising indices, and the index of the block's first row.
    Near(&'i [usize], usize),
    /// Indices in any order, and those that come next.
    Scattered(&'i [usize], &'i [usize]),
}

fn stage<'t>(
    source: &Source<'_>,
    block: Block<'_>,
    indices: Indices<'_>,
    rows: &'t [usize],
    panels: &'t mut [Panel],
) -> Tile<'t> {
    let panels = &mut panels[..rows.len().div_ceil(LANES) * source.lines];
    match block {
        Block::F32(x) => dispatch!(source.level, simd => fill(simd, source, x, indices, panels)),
        Block::F64(x) => dispatch!(source.level, simd => fill(simd, source, x, indices, panels)),
    }
    Tile {
        rows,
        level: source.level,
        lines: source.lines,
        panels,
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

#[inline(always)]
fn fill<S: Simd, T: Stored>(
    simd: S,
    source: &Source<'_>,
    x: ArrayView2<'_, T>,
    indices: Indices<'_>,
    panels: &mut [Panel],
) {
    let (whole, ahead) = (x.ncols() / LANES, lookahead(&x));
    let (center, scale) = (&source.center[..=whole], &source.inverse_scale[..=whole]);
    let (rows, first, later) = match indices {
        Indices::Near(rows, first) => (rows, first, None),
        Indices::Scattered(rows, later) => (rows, 0, Some(later)),
    };
    for &row in later.into_iter().flatten().take(rows.len()) {
        let start = x.row(row).as_ptr().cast::<u8>();
        for offset in (0..(x.ncols() * size_of::<T>()).min(1024) + 63).step_by(64) {
            prefetch(start.wrapping_add(offset));
        }
    }
    let ahead = if later.is_some() { 0 } else { ahead };
    for (rows, panels) in rows.chunks(LANES).zip(panels.chunks_exact_mut(whole + 1)) {
        let group = group_of(&x, rows, first);
        for j in 0..whole {
            let (center, scale) = (center[j].load(simd), scale[j].load(simd));
            for (row, line) in group.iter().zip(&mut panels[j]) {
                let values = &row.as_chunks().0[j];
                prefetch(values.as_ptr().cast::<u8>().wrapping_offset(ahead));
                // Subtracting first keeps the digits of a column that is far from 0.
                line.store((T::widen(simd, values) - center) * scale);
            }
        }
        for lane in 0..x.ncols() % LANES {
            let (center, scale) = (center[whole].0[lane], scale[whole].0[lane]);
            for (row, line) in group.iter().zip(&mut panels[whole]) {
                line.0[lane] = (row[whole * LANES + lane].into() - center) * scale;
            }
        }
    }
}
