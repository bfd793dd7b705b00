//! The variants of the shaders, and the constants that make each.

use super::job::HOLE;
use super::product_tile::Tile;
use super::shape::{Fused, Layout, Predict, SLICE_LANES, THREADS, sparse_block};
use super::source::{self, Source};
use super::tiles::Tiles;
use crate::family::Form;

/// A family, how many linear predictors a row has, and what its response holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowLoss {
    pub family: Form,
    pub outputs: u32,
    /// No weights, offsets, resamples or further targets.
    pub target_only: bool,
}

impl RowLoss {
    /// The loss whose curvature is 1, on the same response.
    pub fn of_design(self) -> Self {
        Self {
            family: Form::Linear,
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
    TiledPredict(Tile),
    Residual {
        loss: RowLoss,
        is_product: bool,
    },
    Softmax {
        loss: RowLoss,
        lanes: u32,
        is_product: bool,
    },
    Totals {
        outputs: u32,
    },
    TiledGradient {
        tile: Tile,
        outputs: u32,
    },
    Gradient {
        outputs: u32,
        block: u32,
    },
    SparseSums {
        by_rows: bool,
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

impl Kernel {
    pub fn sparse_sums(by_rows: bool, planes: u32) -> Self {
        let block = sparse_block(planes);
        Self::SparseSums { by_rows, block }
    }

    /// The name of its entry point, and of its file.
    pub fn entry_point(self) -> &'static str {
        match self {
            Self::Fused(_, shape) => pass_of(shape),
            Self::SmallBatches(..) => "small_batches",
            Self::Predict(_) => "predict",
            Self::TiledPredict(_) => "tiled_predict",
            Self::Residual { .. } => "residual",
            Self::Softmax { .. } => "softmax",
            Self::Totals { .. } => "totals",
            Self::TiledGradient { .. } => "tiled_gradient",
            Self::Gradient { .. } => "gradient",
            Self::SparseSums { .. } => "sparse_sums",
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
            Self::Fused(loss, shape) | Self::SmallBatches(loss, shape) => {
                with_loss(fused(shape), loss)
            }
            Self::Predict(shape) => (plain
                .counts([("LANES", shape.lanes), ("BLOCK", shape.block)]))
            .constant("HOLE", format_args!("{HOLE:e}f")),
            Self::TiledPredict(tile) => product(tile),
            Self::Residual { loss, is_product } => {
                with_loss(plain, loss).constant("IS_PRODUCT", is_product)
            }
            Self::Softmax {
                loss,
                lanes,
                is_product,
            } => {
                with_loss(plain.counts([("LANES", lanes)]), loss).constant("IS_PRODUCT", is_product)
            }
            Self::TiledGradient { tile, outputs } => product(tile).counts([("OUTPUTS", outputs)]),
            Self::SparseSums { by_rows, block } => (plain
                .counts([("LANES", SLICE_LANES), ("BLOCK", block)]))
            .constant("BY_ROWS", by_rows)
            .constant("HOLE", format_args!("{HOLE:e}f")),
            Self::Curvature(loss) => with_loss(plain, loss),
            Self::Gradient { outputs, block } => {
                plain.counts([("OUTPUTS", outputs), ("BLOCK", block)])
            }
            Self::Hessian(tiles) => tiled(tiles).counts([
                ("HALF", tiles.half),
                ("TEAMS", tiles.teams),
                ("STAGE_ROWS", tiles.stage_rows),
            ]),
            Self::TensorHessian(tiles, loss) => tensor_hessian(tiles, loss),
            Self::Step { outputs } | Self::Totals { outputs } => {
                plain.counts([("OUTPUTS", outputs)])
            }
            Self::Reduce | Self::Gather | Self::Generate | Self::Read | Self::Multiply => plain,
        };
        source.link(self.entry_point(), self.uses_subgroups())
    }

    fn uses_subgroups(self) -> bool {
        match self {
            Self::Fused(_, shape) | Self::SmallBatches(_, shape) => {
                matches!(shape.layout, Layout::One { subgroups, .. } if subgroups)
            }
            Self::Predict(shape) => shape.subgroups,
            _ => self.fragment().is_some(),
        }
    }

    /// On tensor cores, the side of its cooperative matrices.
    pub fn fragment(self) -> Option<u32> {
        match self {
            Self::TensorHessian(tiles, _) => Some(tiles.half),
            Self::TiledPredict(tile) | Self::TiledGradient { tile, .. } => tile.fragment,
            _ => None,
        }
    }

    /// Whether it reads every feature of the rows of its span.
    pub fn reads_features(self) -> bool {
        use Kernel::*;
        matches!(
            self,
            Fused(..) | SmallBatches(..) | Predict(_) | Gradient { .. } | Gather
        ) || matches!(
            self,
            Hessian(_) | TensorHessian(..) | TiledPredict(_) | TiledGradient { .. }
        )
    }
}

fn pass_of(shape: Fused) -> &'static str {
    match shape.layout {
        Layout::One { .. } => "fused",
        Layout::Many { .. } => "fused_many",
    }
}

fn with_loss(source: Source, loss: RowLoss) -> Source {
    (source.counts([("OUTPUTS", loss.outputs)]))
        .constant("TARGET_ONLY", loss.target_only)
        .choose("{family}", loss.family.shader())
}

fn fused(shape: Fused) -> Source {
    let source = (Source::new(shape.threads).choose("{pass}", source::file(pass_of(shape))))
        .counts([
            ("VECTORS", shape.vectors),
            ("LANES", shape.lanes),
            ("SLICE", shape.slice),
        ]);
    match shape.layout {
        Layout::One { rows, .. } => source.counts([("ROWS", rows)]),
        Layout::Many {
            teams,
            round,
            queries,
            ..
        } => source.counts([("TEAMS", teams), ("ROUND", round), ("QUERIES", queries)]),
    }
}

fn tiled(tiles: Tiles) -> Source {
    (Source::new(tiles.threads).constant("DIAGONAL", tiles.diagonal))
        .counts([("PANELS", tiles.panels), ("TILE_WIDTH", tiles.width())])
}

fn tensor_hessian(tiles: Tiles, loss: Option<RowLoss>) -> Source {
    let (side, lanes) = (tiles.half, tiles.tensor_lanes.unwrap_or(1));
    let unused = RowLoss {
        family: Form::Linear,
        outputs: 1,
        target_only: true,
    };
    let rows = tiles.stage_rows * lanes / tiles.threads;
    with_fragments(with_loss(tiled(tiles), loss.unwrap_or(unused)), side)
        .constant("OWN_ROOTS", loss.is_some())
        .counts([("LANES", lanes), ("ROWS", rows)])
}

fn product(tile: Tile) -> Source {
    let sides = [
        ("DEPTH", tile.depth),
        ("LONG", tile.long),
        ("BROAD", tile.broad),
    ];
    let plain = Source::new(tile.threads).counts(sides);
    match tile.fragment {
        Some(side) => {
            with_fragments(plain, side).choose("{tile}", source::file("shared/tile_tensor"))
        }
        None => plain.choose("{tile}", source::file("shared/tile_portable")),
    }
}

fn with_fragments(mut source: Source, side: u32) -> Source {
    for (name, role) in [("Left", "f16, A"), ("Right", "f16, B"), ("Sum", "f32, C")] {
        source = source.declare(format_args!("alias {name} = coop_mat{side}x{side}<{role}>"));
    }
    source.counts([("SIDE", side)])
}
