//! Walking over rows: reading them, leaving out those that do not count, and staging the rest.

use fearless_simd::dispatch;
use ndarray::ArrayView2;

use super::lookahead::Lookahead;
use super::schedule::Rows;
use super::stored::Stored;
use super::tile::{Panel, Source, Tile, group_of};
use crate::data::{Block, Features, Scratch};
use crate::math::line::LANES;

/// A tile leaves room in the first-level cache for parameters and sums.
const TILE_BYTES: usize = 20 << 10;

/// Removes the rows that do not count from a list.
pub type Keep<'k> = &'k dyn Fn(&mut Vec<usize>);

/// Some rows of a block.
#[derive(Clone, Copy)]
pub struct Chosen<'c> {
    /// Indices among all the features.
    pub rows: &'c [usize],
    /// The index of the block's first row.
    pub first: usize,
}

/// One thread's means of reading blocks.
#[derive(Default)]
pub struct Blocks {
    scratch: Scratch,
    kept: Vec<usize>,
    is_long: bool,
}

impl Blocks {
    /// For kernels that want many rows at a time, however wide they are.
    pub fn long() -> Self {
        Self {
            is_long: true,
            ..Self::default()
        }
    }

    /// Visits, in order, the blocks that hold the `rows` that `keep` leaves.
    pub fn walk(
        &mut self,
        features: &Features<'_>,
        rows: &Rows<'_>,
        keep: Keep<'_>,
        visit: &mut dyn FnMut(Block<'_>, Chosen<'_>),
    ) {
        if let (Rows::Listed(listed), Some(block)) = (rows, features.resident()) {
            features.meter.host_rows.add(listed.len());
            self.kept.clear();
            self.kept.extend_from_slice(listed);
            keep(&mut self.kept);
            let (rows, first) = (&self.kept, 0);
            return visit(block, Chosen { rows, first });
        }
        // Rows that are borrowed take no room.
        let columns = match features.columns() {
            _ if self.is_long && features.resident().is_some() => 1,
            columns if self.is_long => columns.min(1024).max(columns / 64),
            columns => columns,
        };
        for range in rows.reads(columns) {
            self.kept.clear();
            self.kept.extend(range.clone());
            keep(&mut self.kept);
            let (rows, first) = (&self.kept, range.start);
            if !rows.is_empty() {
                let block = features.read(range, &mut self.scratch);
                visit(block, Chosen { rows, first });
            }
        }
    }
}

impl Chosen<'_> {
    /// Visits runs of `step` rows, with `ahead` aimed at those that follow. The visitor also gets
    /// the number of cache lines by which prefetching is short of the end of the next run.
    #[inline(always)]
    pub fn runs<T>(
        self,
        x: ArrayView2<'_, T>,
        step: usize,
        ahead: &Lookahead,
        mut visit: impl FnMut(&[usize], usize),
    ) {
        let (stride, row_bytes) = (x.strides()[0] as usize, x.ncols() * size_of::<T>());
        let address = |row: usize| {
            let offset = stride.wrapping_mul(row - self.first);
            x.as_ptr().wrapping_add(offset).addr()
        };
        // Prefetching straight through memory pays while most of it is wanted.
        let mut later = self.rows;
        let dense = 2 * later.len() > x.nrows() && stride <= 2 * x.ncols() + LANES;
        let dense = dense && later.is_sorted();
        while !later.is_empty() {
            let rows;
            (rows, later) = later.split_at(step.min(later.len()));
            let missing = if dense {
                ahead.follow(address(rows[rows.len() - 1]) + row_bytes, step * row_bytes)
            } else {
                ahead.jump(later.iter().take(step).map(|&row| address(row)), row_bytes);
                0
            };
            visit(rows, missing);
        }
    }
}

/// One thread's means of reading tiles.
pub struct Reader<'s> {
    blocks: Blocks,
    stage: Stage<'s>,
}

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
        Self {
            blocks: Blocks::default(),
            stage: Stage {
                source,
                // A power of two divides a read.
                panels: source.blank_groups(1 << groups.ilog2()),
                ahead: Lookahead::default(),
            },
        }
    }

    /// Visits, in order, tiles of the `rows` that `keep` leaves. No other row is looked at.
    pub fn walk(&mut self, rows: &Rows<'_>, keep: Keep<'_>, visit: &mut dyn FnMut(Tile<'_>)) {
        let (features, stage) = (self.stage.source.features, &mut self.stage);
        (self.blocks).walk(features, rows, keep, &mut |block, chosen| match block {
            Block::F32(x) => stage.visit(x, chosen, visit),
            Block::F64(x) => stage.visit(x, chosen, visit),
        });
    }
}

impl Stage<'_> {
    fn visit<T: Stored>(
        &mut self,
        x: ArrayView2<'_, T>,
        chosen: Chosen<'_>,
        visit: &mut dyn FnMut(Tile<'_>),
    ) {
        let (source, ahead) = (self.source, &self.ahead);
        let Source { level, lines, .. } = *source;
        let step = self.panels.len() / lines * LANES;
        chosen.runs(x, step, ahead, |rows, missing| {
            let panels = &mut self.panels[..rows.len().div_ceil(LANES) * lines];
            // Staging makes up whatever the other kernels leave to be prefetched.
            let pace = missing.div_ceil(panels.len()).min(2 * size_of::<T>());
            dispatch!(level, simd => {
                for (rows, panels) in rows.chunks(LANES).zip(panels.chunks_mut(lines)) {
                    let cursor = ahead.take(pace * lines);
                    source.stage(simd, group_of(&x, rows, chosen.first), panels, cursor, pace);
                }
            });
            visit(Tile {
                rows,
                level,
                lines,
                ahead,
                panels,
            });
        });
    }
}
