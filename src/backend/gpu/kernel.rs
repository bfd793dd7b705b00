//! Each shader variant's source: its constants, the shared files it needs, and its own file.

use std::fmt::Display;

use super::pack::HOLE;
use super::shape::{Fused, Layout, Predict, THREADS};
use super::tiles::Tiles;
use crate::family::{Family, Loss};

macro_rules! wgsl {
    ($name:literal) => {
        include_str!(concat!("../../../shaders/", $name, ".wgsl"))
    };
}

/// A family, how many linear predictors a row has, and what its response holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowLoss {
    pub family: Loss,
    pub outputs: u32,
    /// No weights, offsets or folds.
    pub target_only: bool,
}

impl RowLoss {
    /// The loss whose curvature is 1, on the same response.
    pub fn of_design(self) -> Self {
        Self {
            family: Family::Linear.loss(),
            outputs: 1,
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    Fused(RowLoss, Fused),
    SmallBatches(RowLoss, Fused),
    Predict(Predict),
    Residual(RowLoss),
    Gradient {
        outputs: u32,
        block: u32,
    },
    Curvature(RowLoss),
    Hessian(Tiles),
    /// With a loss, it finds the rows' curvature itself.
    TensorHessian(Tiles, Option<RowLoss>),
    Reduce,
    Step {
        outputs: u32,
    },
    Gather,
    Generate,
    Read,
    Multiply,
}

struct Source(String);

impl Source {
    fn new(threads: u32) -> Self {
        Self(wgsl!("shared/job").into()).count("THREADS", threads)
    }

    fn with(mut self, file: &str) -> Self {
        self.0.push_str(file);
        self
    }

    fn constant(self, name: &str, value: impl Display) -> Self {
        self.with(&format!("const {name} = {value};\n"))
    }

    fn count(self, name: &str, value: u32) -> Self {
        self.constant(name, format_args!("{value}u"))
    }

    /// For a kernel that sums across the lanes that share a row.
    fn with_lanes(threads: u32, subgroups: bool) -> Self {
        match subgroups {
            true => Self::new(threads).with(wgsl!("shared/lanes_subgroup")),
            false => Self::new(threads).with(wgsl!("shared/lanes_portable")),
        }
    }

    /// For a kernel that reads rows or parameters, and partial sums.
    fn summing(self) -> Self {
        self.with(wgsl!("shared/rows"))
            .with(wgsl!("shared/partials"))
    }

    fn loss(self, loss: RowLoss) -> Self {
        self.count("OUTPUTS", loss.outputs)
            .constant("TARGET_ONLY", loss.target_only)
            .with(wgsl!("shared/loss"))
            .with(loss.family.facts().shader)
    }

    fn fused(loss: RowLoss, shape: Fused) -> Self {
        let source = match shape.layout {
            Layout::One { rows, subgroups } => Self::with_lanes(shape.threads, subgroups)
                .count("ROWS", rows)
                .with(wgsl!("fused")),
            Layout::Many {
                teams,
                round,
                queries,
                ..
            } => Self::new(shape.threads)
                .count("TEAMS", teams)
                .count("ROUND", round)
                .count("QUERIES", queries)
                .with(wgsl!("fused_many")),
        };
        (source.count("VECTORS", shape.vectors))
            .count("LANES", shape.lanes)
            .count("SLICE", shape.slice)
            .with(wgsl!("shared/gradient"))
            .summing()
            .loss(loss)
    }

    fn tiles(self, tiles: Tiles) -> Self {
        (self.summing().constant("DIAGONAL", tiles.diagonal))
            .count("PANELS", tiles.panels)
            .count("TILE_WIDTH", tiles.width())
            .with(wgsl!("shared/triangle"))
    }

    fn tensor_hessian(tiles: Tiles, loss: Option<RowLoss>) -> Self {
        let (side, lanes) = (tiles.half, tiles.tensor_lanes.unwrap_or(1));
        let unused = RowLoss {
            family: Family::Linear.loss(),
            outputs: 1,
            target_only: true,
        };
        let mut source = Self("enable f16;\nenable wgpu_cooperative_matrix;\n".into());
        for (name, role) in [("Left", "f16, A"), ("Right", "f16, B"), ("Sum", "f32, C")] {
            source = source.with(&format!("alias {name} = coop_mat{side}x{side}<{role}>;\n"));
        }
        (source.with(&Self::with_lanes(tiles.threads, true).0))
            .tiles(tiles)
            .loss(loss.unwrap_or(unused))
            .constant("OWN_ROOTS", loss.is_some())
            .count("SIDE", side)
            .count("LANES", lanes)
            .count("ROWS", tiles.stage_rows * lanes / tiles.threads)
            .with(wgsl!("tensor_hessian"))
    }
}

impl Kernel {
    pub fn entry_point(self) -> &'static str {
        match self {
            Self::Fused(_, shape) => match shape.layout {
                Layout::One { .. } => "fused",
                Layout::Many { .. } => "fused_many",
            },
            Self::SmallBatches(..) => "small_batches",
            Self::Predict(_) => "predict",
            Self::Residual(_) => "residual",
            Self::Gradient { .. } => "gradient",
            Self::Curvature(_) => "curvature",
            Self::Hessian(_) => "hessian",
            Self::TensorHessian(..) => "tensor_hessian",
            Self::Reduce => "reduce",
            Self::Step { .. } => "descent_step",
            Self::Gather => "gather",
            Self::Generate => "generate",
            Self::Read => "plain_read",
            Self::Multiply => "multiply",
        }
    }

    /// Vulkan promises threads each other's writes to storage only if it is marked coherent. One
    /// kernel relies on that, and the others keep their caching.
    pub fn coherent_source(self) -> String {
        const WRITABLE: &str = "var<storage, read_write>";
        match self {
            Self::SmallBatches(..) => self
                .source()
                .replace(WRITABLE, &format!("@coherent {WRITABLE}")),
            _ => self.source(),
        }
    }

    pub fn source(self) -> String {
        let plain = Source::new(THREADS);
        let source = match self {
            Self::Fused(loss, shape) => Source::fused(loss, shape),
            Self::SmallBatches(loss, shape) => Source::fused(loss, shape)
                .with(wgsl!("shared/step"))
                .with(wgsl!("small_batches")),
            Self::Predict(shape) => Source::with_lanes(THREADS, shape.subgroups)
                .count("LANES", shape.lanes)
                .count("BLOCK", shape.block)
                .constant("HOLE", format_args!("{HOLE:e}f"))
                .with(wgsl!("shared/rows"))
                .with(wgsl!("shared/eta"))
                .with(wgsl!("predict")),
            Self::Residual(loss) => (plain.summing().loss(loss))
                .with(wgsl!("shared/eta"))
                .with(wgsl!("residual")),
            Self::Gradient { outputs, block } => (plain.summing())
                .count("OUTPUTS", outputs)
                .count("BLOCK", block)
                .with(wgsl!("shared/eta"))
                .with(wgsl!("gradient")),
            Self::Curvature(loss) => (plain.loss(loss))
                .with(wgsl!("shared/rows"))
                .with(wgsl!("shared/eta"))
                .with(wgsl!("shared/triangle"))
                .with(wgsl!("curvature")),
            Self::Hessian(tiles) => (Source::new(tiles.threads).tiles(tiles))
                .count("HALF", tiles.half)
                .count("TEAMS", tiles.teams)
                .count("STAGE_ROWS", tiles.stage_rows)
                .with(wgsl!("hessian")),
            Self::TensorHessian(tiles, loss) => Source::tensor_hessian(tiles, loss),
            Self::Reduce => plain.summing().with(wgsl!("reduce")),
            Self::Step { outputs } => (plain.summing().count("OUTPUTS", outputs))
                .with(wgsl!("shared/step"))
                .with(wgsl!("step")),
            Self::Gather => plain.with(wgsl!("gather")),
            Self::Generate => plain.with(wgsl!("generate")),
            Self::Read => plain.summing().with(wgsl!("read")),
            Self::Multiply => plain.summing().with(wgsl!("multiply")),
        };
        let entry = match self.uses_subgroups() {
            true => wgsl!("shared/entry_subgroup"),
            false => wgsl!("shared/entry_portable"),
        };
        source.with(&entry.replace("KERNEL", self.entry_point())).0
    }

    pub fn uses_subgroups(self) -> bool {
        match self {
            Self::Fused(_, shape) | Self::SmallBatches(_, shape) => {
                matches!(shape.layout, Layout::One { subgroups, .. } if subgroups)
            }
            Self::Predict(shape) => shape.subgroups,
            Self::TensorHessian(..) => true,
            _ => false,
        }
    }

    /// Whether it reads every feature of the rows of its span.
    pub fn reads_features(self) -> bool {
        use Kernel::*;
        matches!(
            self,
            Fused(..) | SmallBatches(..) | Predict(_) | Gradient { .. } | Gather
        ) || matches!(self, Hessian(_) | TensorHessian(..))
    }
}
