//! How a matrix product with many outputs is cut into tiles.

use super::shape::Capacity;

const TILED_PLANES: u32 = 16;
const TILED_VECTORS: u32 = 8;
/// With fewer, most of a tensor tile would be padding.
const TENSOR_PLANES: u32 = 48;

/// The shape of `shared/tile_portable.wgsl` or `shared/tile_tensor.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    pub threads: u32,
    pub depth: u32,
    /// The vec4s of rows or columns, and of outputs.
    pub long: u32,
    pub broad: u32,
    /// On tensor cores, the side of a fragment.
    pub fragment: Option<u32>,
}

impl Tile {
    /// `None` where a thread for each column does better.
    pub fn new(vectors: u32, planes: u32, may_round: bool, device: &Capacity) -> Option<Self> {
        let is_trusted = u64::from(vectors) * 24 <= device.iterations.into();
        (planes >= TILED_PLANES && vectors >= TILED_VECTORS && is_trusted).then_some(())?;
        let wants_tensor = may_round && planes >= TENSOR_PLANES;
        if let Some((side, threads)) = device.tensor_cores().filter(|_| wants_tensor) {
            return Some(Self {
                threads,
                depth: 2 * side,
                long: 2 * side,
                broad: 2 * side,
                fragment: Some(side),
            });
        }
        // With fewer threads, each holds more of the next stage in its registers.
        let (least, depth) = if device.is_roomy { (8, 16) } else { (12, 8) };
        let each = planes.div_ceil(planes.div_ceil(128));
        let broad = each.div_ceil(4).next_multiple_of(4).max(least);
        Some(Self {
            threads: 8 * broad,
            depth: (device.workgroup_bytes >> 11).min(depth),
            long: 32,
            broad,
            fragment: None,
        })
    }

    /// The tiles that this many planes take.
    pub fn across(&self, planes: u32) -> u32 {
        planes.div_ceil(4 * self.broad)
    }
}
