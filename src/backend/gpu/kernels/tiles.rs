//! How the lower triangle of a Hessian is cut into tiles and blocks.

use super::shape::{Capacity, THREADS};

/// The entries in a lower triangle.
pub fn triangle(side: u32) -> u32 {
    side * (side + 1) / 2
}

/// The row and column of an entry in a lower triangle, counted row by row.
pub fn triangle_place(index: u32) -> (usize, usize) {
    let row = ((8 * u64::from(index) + 1).isqrt() as u32 - 1) / 2;
    (row as usize, (index - triangle(row)) as usize)
}

/// The shape of `hessian.wgsl` or `tensor_hessian.wgsl`, for the tiles on the diagonal or for the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiles {
    pub diagonal: bool,
    pub panels: u32,
    /// Half of the vec4s in a panel.
    pub half: u32,
    pub threads: u32,
    pub teams: u32,
    pub stage_rows: u32,
    /// On tensor cores, the lanes that load a row. `half` is then the side of a fragment.
    pub tensor_lanes: Option<u32>,
}

impl Tiles {
    pub fn new(vectors: u32, diagonal: bool, device: &Capacity) -> Self {
        let panels = vectors.div_ceil(32);
        let half = vectors.div_ceil(2 * panels);
        let (blocks, stage_width) = match diagonal {
            true => (triangle(half), 2 * half),
            false => (half * half, 4 * half),
        };
        // More than the usual threads pay only where they make room for a second team.
        let teams = match THREADS / blocks {
            1 => (device.workgroup_threads / blocks).min(2),
            teams => teams,
        };
        let threads = (teams * blocks).next_multiple_of(32);
        let fitting = (device.workgroup_bytes / 16 - threads) / stage_width;
        let rows = (4 * (threads / stage_width)).min(fitting);
        Self {
            diagonal,
            panels,
            half,
            threads,
            teams,
            stage_rows: rows / teams * teams,
            tensor_lanes: None,
        }
    }

    /// `None` where the device has no tensor cores that the kernel fits.
    pub fn tensor(vectors: u32, diagonal: bool, device: &Capacity) -> Option<Self> {
        let (side, threads) = device.tensor_cores()?;
        let lanes = device.subgroup_lanes.clamp(1, 8);
        let rows = if diagonal { 2 } else { 1 };
        Some(Self {
            diagonal,
            panels: vectors.div_ceil(2 * side),
            half: side,
            threads,
            teams: 1,
            stage_rows: (rows * threads / lanes).max(side),
            tensor_lanes: Some(lanes),
        })
    }

    /// Whether the tile has only the blocks of its own lower triangle.
    pub fn is_triangle(&self) -> bool {
        self.diagonal && self.tensor_lanes.is_none()
    }

    /// What a row costs a slow card in one tile, in multiplies of a vec4.
    pub fn uses(&self) -> u64 {
        let speedup = if self.tensor_lanes.is_some() { 8 } else { 1 };
        16 * u64::from(self.blocks()) / speedup
    }

    pub fn blocks(&self) -> u32 {
        match self.is_triangle() {
            true => triangle(self.half),
            false => self.half * self.half,
        }
    }

    /// The vec4s of a tile's sums, the same on and off the diagonal.
    pub fn width(&self) -> u32 {
        let widest = Self {
            diagonal: self.panels == 1,
            ..*self
        };
        1 + 2 * self.half + 16 * widest.blocks()
    }

    /// The most rows for one workgroup in one dispatch, which keeps float32 sums short.
    pub fn rows_per_group(&self) -> u64 {
        match self.tensor_lanes {
            Some(_) => u64::from(128 * self.stage_rows),
            None => u64::from(1024 * self.teams),
        }
    }
}
