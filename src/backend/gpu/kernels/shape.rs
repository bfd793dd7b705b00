//! How a pass spreads rows of a given width over threads and registers.
//!
//! Shapes depend only on the problem and the device, never on a timing, so sums keep their order.

use super::job::VEC4_BYTES;
use crate::backend::gpu::adapter::{DeviceInfo, DeviceKind};

pub const THREADS: u32 = 256;
/// The pieces of sparse rows or columns that are read side by side.
pub const SLICE_LANES: u32 = 64;
/// The most workgroups in one dimension of a dispatch.
pub const MAX_GROUPS: u32 = 65_535;
/// The most rounds of a fused kernel's main loop, which keeps float32 sums short.
const MAX_TURNS: u32 = 256;
/// What a dispatch may take on a slow card. A display freezes meanwhile, and a watchdog ends it.
pub const MAX_DISPATCH_SECONDS: f64 = 0.1;
const PORTABLE_WORKGROUP_BYTES: u32 = 16 << 10;

/// Lets tests reach, with little data and any adapter, what large data and other adapters do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    /// The most bytes in a chunk of rows.
    pub chunk_bytes: Option<u64>,
    /// The workgroups that share a pass.
    pub groups: Option<u32>,
    /// Uses no subgroups, and only the workgroup sizes that every device has.
    pub portable: bool,
    /// Uses tensor cores even for Hessians too small to repay them.
    pub always_tensor: bool,
}

/// What the kernels may use of a device.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// The lanes that every subgroup has, or 0.
    pub subgroup_lanes: u32,
    pub workgroup_bytes: u32,
    pub workgroup_threads: u32,
    /// Enough workgroups to fill the device several times.
    pub groups: u32,
    /// The loop iterations that a thread can be trusted with.
    pub iterations: u32,
    /// Whether a thread has 256 registers, as on a card, or 128, as on Apple's chips.
    pub is_roomy: bool,
    /// The side of its cooperative matrices.
    pub fragment: Option<u32>,
    pub always_tensor: bool,
    /// Those of the slowest cards of its kind. They decide where dispatches and submissions end.
    pub bytes_per_second: f64,
    pub multiplies_per_second: f64,
}

impl Capacity {
    pub const PORTABLE: Self = Self {
        subgroup_lanes: 0,
        workgroup_bytes: PORTABLE_WORKGROUP_BYTES,
        workgroup_threads: THREADS,
        groups: 256,
        iterations: u32::MAX,
        is_roomy: false,
        fragment: None,
        always_tensor: false,
        bytes_per_second: 1e10,
        multiplies_per_second: 1e11,
    };

    pub fn new(info: &DeviceInfo, tuning: &Tuning) -> Self {
        let mut capacity = Self::PORTABLE;
        if !tuning.portable {
            capacity.subgroup_lanes = info.subgroup_lanes.map_or(0, |(least, _)| least);
            capacity.workgroup_bytes = info.max_workgroup_bytes.min(32 << 10);
            capacity.workgroup_threads = info.max_workgroup_threads.min(320);
        }
        match info.kind {
            DeviceKind::Software => {
                capacity.is_roomy = !tuning.portable;
                capacity.groups = 16;
                // lavapipe ends all loops after 65,535, and a kernel's last sums need some.
                capacity.iterations = 40_000;
            }
            DeviceKind::Discrete | DeviceKind::Virtual => {
                capacity.is_roomy = !tuning.portable;
                capacity.groups = 1056;
                capacity.bytes_per_second = 2e10;
                capacity.multiplies_per_second = 4e11;
            }
            // Apple's larger chips are integrated too.
            _ if info.api == "metal" => capacity.groups = 640,
            _ => {}
        }
        capacity.groups = tuning.groups.unwrap_or(capacity.groups);
        capacity
    }

    /// The side of a fragment and the threads of eight subgroups, if tensor kernels fit here.
    pub fn tensor_cores(&self) -> Option<(u32, u32)> {
        let threads = 8 * self.subgroup_lanes;
        let fits = (1..=THREADS).contains(&threads) && self.workgroup_bytes >= 32 << 10;
        Some((self.fragment.filter(|_| fits)?, threads))
    }

    /// A high guess of the time to read these vec4s and multiply each number `uses` times.
    pub fn seconds(&self, vectors: u64, uses: u64) -> f64 {
        let vectors = vectors as f64;
        vectors * VEC4_BYTES as f64 / self.bytes_per_second
            + 4.0 * vectors * uses as f64 / self.multiplies_per_second
    }

    /// The most rows of such work in one dispatch.
    pub fn rows_in_time(&self, vectors: u32, uses: u64) -> u64 {
        ((MAX_DISPATCH_SECONDS / self.seconds(vectors.into(), uses)) as u64).max(1)
    }
}

/// What a pass for this many outputs costs a number, in a matrix product's multiplies.
pub fn uses_in_pass(outputs: u32) -> u64 {
    4 * u64::from(outputs)
}

/// The planes that share one read of sparse rows.
pub fn sparse_block(planes: u32) -> u32 {
    planes.next_power_of_two().min(4)
}

/// The threads that share a row, for about `slice` vec4s each. Two lanes fill a memory sector.
fn lanes_for(vectors: u32, slice: u32) -> u32 {
    (vectors.div_ceil(slice).next_power_of_two()).max(vectors.min(2))
}

/// The shape of a kernel that reads the rows once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fused {
    pub threads: u32,
    pub vectors: u32,
    pub lanes: u32,
    pub slice: u32,
    pub layout: Layout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// `fused.wgsl`.
    One { rows: u32, subgroups: bool },
    /// `fused_many.wgsl`.
    Many {
        teams: u32,
        round: u32,
        queries: u32,
        outputs: u32,
    },
}

impl Fused {
    /// `None` where a row and its gradients do not fit in a workgroup's registers.
    pub fn new(vectors: u32, outputs: u32, queries: u32, device: &Capacity) -> Option<Self> {
        if outputs == 1 && queries == 1 {
            Self::one(vectors, device)
        } else {
            Self::many(vectors, outputs, queries, device)
        }
    }

    fn one(vectors: u32, device: &Capacity) -> Option<Self> {
        // Every lane repeats the loss, so longer slices mean less arithmetic and more registers.
        let lanes = match vectors {
            0..=16 => lanes_for(vectors, 2),
            129.. if device.is_roomy => lanes_for(vectors, 8),
            _ => lanes_for(vectors, 4),
        };
        let slice = vectors.div_ceil(lanes);
        (lanes <= THREADS).then_some(Self {
            threads: THREADS,
            vectors,
            lanes,
            slice,
            layout: Layout::One {
                rows: 4u32.div_ceil(slice),
                subgroups: lanes <= device.subgroup_lanes,
            },
        })
    }

    fn many(vectors: u32, outputs: u32, queries: u32, device: &Capacity) -> Option<Self> {
        let mut slice = vectors.div_ceil(THREADS);
        // The vec4s of gradient that leave room for two workgroups on a core, and that fit at all.
        let (light, heavy) = match (device.is_roomy, slice) {
            (true, ..=4) => (20, 40),
            (false, 1) => (14, 14),
            (false, 2) => (8, 8),
            _ => return None,
        };
        if outputs > heavy / slice {
            return None;
        }
        // Rounding up lets one pipeline serve as the folds finish one by one.
        let wanted = if queries > 1 {
            queries.next_multiple_of(8)
        } else {
            1
        };
        let queries = wanted.min(light / (outputs * slice)).max(1);
        let planes = queries * outputs;
        // With few outputs there are registers to spare, and longer slices mean fewer barriers.
        if slice == 1 && vectors >= 16 && planes <= 4 {
            slice = 2;
        }
        let lanes = vectors.div_ceil(slice);
        // Half of the workgroup's memory is for partial dot products, and half for their sums.
        let half = device.workgroup_bytes / 2;
        let teams = (THREADS / lanes).min(half / (16 * planes) - 1);
        Some(Self {
            threads: (teams * lanes).next_multiple_of(64),
            vectors,
            lanes,
            slice,
            layout: Layout::Many {
                teams,
                round: planes.min(half / (16 * THREADS)),
                queries,
                outputs,
            },
        })
    }

    /// The same kernel on fewer threads, if one workgroup gets through a batch of this size
    /// sooner than two dispatches would.
    pub fn for_small_batches(mut self, size: usize) -> Option<Self> {
        let turns = size.div_ceil(self.turn() as usize);
        match &mut self.layout {
            Layout::One { rows, .. } if turns <= 8 => {
                let busy = (size as u32).div_ceil(*rows) * self.lanes;
                self.threads = (busy.max(self.vectors).next_power_of_two()).clamp(32, THREADS);
            }
            Layout::Many { teams, .. } if turns <= 2 => {
                *teams = (size as u32).div_ceil(4).next_power_of_two().min(*teams);
                self.threads = (*teams * self.lanes).next_multiple_of(64);
            }
            _ => return None,
        }
        Some(self)
    }

    /// The rows that a workgroup holds at once.
    pub fn turn(&self) -> u32 {
        match self.layout {
            Layout::One { rows, .. } => self.threads / self.lanes * rows,
            Layout::Many { teams, .. } => 4 * teams,
        }
    }

    /// The most queries in one dispatch.
    pub fn queries(&self) -> u32 {
        match self.layout {
            Layout::One { .. } => 1,
            Layout::Many { queries, .. } => queries,
        }
    }

    fn planes(&self) -> u32 {
        match self.layout {
            Layout::One { .. } => 1,
            Layout::Many {
                queries, outputs, ..
            } => queries * outputs,
        }
    }

    /// A bound on a thread's loop iterations in one turn, if no loop is unrolled.
    fn turn_iterations(&self) -> u32 {
        let losses = (self.turn()).div_ceil(self.threads / self.queries());
        120 + self.planes() * (2 * self.slice + self.lanes / 8 + 24 + 6 * losses)
    }

    /// The most rows for one workgroup in one dispatch.
    pub fn rows_per_group(&self, device: &Capacity) -> u64 {
        let turns = (device.iterations / self.turn_iterations()).clamp(1, MAX_TURNS);
        u64::from(turns * self.turn())
    }

    /// The most small batches in one dispatch.
    pub fn steps_per_dispatch(&self, size: usize, device: &Capacity) -> usize {
        let sums = self.planes() * self.slice;
        let rows = (size as u32).div_ceil(self.turn()) * self.turn_iterations();
        let step = self.planes() * (48 + 4 * self.vectors.div_ceil(self.threads));
        let iterations = rows + (sums + 3) * (sums + 44) + step;
        (device.iterations / iterations).clamp(1, 1024 / self.planes()) as usize
    }
}

/// The shape of `predict.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Predict {
    pub lanes: u32,
    pub block: u32,
    pub subgroups: bool,
}

impl Predict {
    pub fn new(vectors: u32, outputs: u32, device: &Capacity) -> Self {
        let lanes = match vectors {
            0..=1024 => lanes_for(vectors, 4).min(32),
            _ => THREADS,
        };
        Self {
            lanes,
            block: if outputs == 1 { 1 } else { 4 },
            subgroups: lanes <= device.subgroup_lanes,
        }
    }

    /// The rows of one workgroup.
    pub fn turn(&self) -> u32 {
        4 * THREADS / self.lanes
    }

    /// The most rows in one dispatch.
    pub fn most_rows(&self, vectors: u32, outputs: u32, device: &Capacity) -> u64 {
        let in_time = device.rows_in_time(vectors, uses_in_pass(outputs));
        in_time.min(u64::from(MAX_GROUPS) * u64::from(self.turn()))
    }

    /// The bytes of the linear predictors, and of the stamp that follows them.
    pub fn output_bytes(outputs: u32, rows: u64) -> u64 {
        4 * (u64::from(outputs) * rows + 1)
    }

    pub fn grid(&self, outputs: u32, rows: u32) -> [u32; 2] {
        [outputs.div_ceil(self.block), rows.div_ceil(self.turn())]
    }
}
