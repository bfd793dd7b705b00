//! A pass that reads the rows twice: linear predictors, their residuals, and the gradient.

use super::kernel::{Kernel, RowLoss};
use super::product_tile::Tile;
use super::shape::{Capacity, Fused, MAX_GROUPS, Predict, THREADS, uses_in_pass};

/// From this many planes, a matrix product does better than a fused kernel.
const UNFUSED_PLANES: u32 = 24;

/// What a pass sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Loss,
    /// The Hessian times a vector for each query, whose records follow those of all the queries.
    Product,
    /// The same on tensor cores, where they pay.
    HalfProduct,
}

/// One dispatch of a pass.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    pub kernel: Kernel,
    pub first_item: u32,
    pub items: u32,
    pub grid: [u32; 2],
    /// What it costs a number of the rows, in a matrix product's multiplies.
    pub uses: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Stages {
    vectors: u32,
    loss: RowLoss,
    queries: u32,
    is_product: bool,
    thin: Predict,
    predict_tile: Option<Tile>,
    gradient_tile: Option<Tile>,
}

impl Stages {
    pub fn new(vectors: u32, loss: RowLoss, queries: u32, goal: Goal, device: &Capacity) -> Self {
        let (planes, is_product) = (queries * loss.outputs, goal != Goal::Loss);
        let may_round = goal == Goal::HalfProduct;
        let predicted = planes << u32::from(is_product);
        Self {
            vectors,
            loss,
            queries,
            is_product,
            thin: Predict::new(vectors, predicted, device),
            predict_tile: Tile::new(vectors, predicted, may_round, device),
            gradient_tile: Tile::new(vectors, planes, may_round, device),
        }
    }

    /// The kernel that does all of it in one read, if there is one and it is faster.
    pub fn fused(&self, device: &Capacity) -> Option<Fused> {
        let is_tiled = self.gradient_tile.is_some() && self.planes() >= UNFUSED_PLANES;
        Fused::new(self.vectors, self.loss.outputs, self.queries, device)
            .filter(|_| !self.is_product && !is_tiled)
    }

    pub fn planes(&self) -> u32 {
        self.queries * self.loss.outputs
    }

    pub fn predicted_planes(&self) -> u32 {
        self.planes() << u32::from(self.is_product)
    }

    pub fn is_half(&self) -> bool {
        (self.predict_tile).is_some_and(|tile| tile.fragment.is_some())
    }

    /// The slots that fill the device, and the fewest rows that are worth one.
    pub fn slots(&self, device: &Capacity) -> (u32, u32) {
        let across = self.gradient(1).grid[0];
        match self.gradient_tile {
            Some(tile) => ((device.groups / 2 / across).max(1), 4 * tile.depth),
            None => (device.groups.div_ceil(across), 16),
        }
    }

    /// The most rows in one round of dispatches.
    pub fn most_rows(&self, device: &Capacity) -> u64 {
        let stages = self.all(1, 1);
        let in_time = |stage: &Stage| device.rows_in_time(self.vectors, stage.uses);
        let turn = self.thin.turn().min(THREADS / self.softmax_lanes());
        (stages.iter().map(in_time)).fold(u64::from(MAX_GROUPS * turn), u64::min)
    }

    pub fn kernels(&self) -> Vec<Kernel> {
        self.all(1, 1).iter().map(|stage| stage.kernel).collect()
    }

    pub fn all(&self, rows: u32, slots: u32) -> Vec<Stage> {
        let mut all = vec![self.predict(rows)];
        all.extend(self.of_losses(rows, slots));
        all.push(self.gradient(slots));
        all
    }

    /// Those between the two reads, which are the same however the rows are stored.
    pub fn of_losses(&self, rows: u32, slots: u32) -> Vec<Stage> {
        let (loss, is_product, queries) = (self.loss, self.is_product, self.queries);
        let of_rows = |kernel, groups| Stage {
            kernel,
            first_item: self.predicted_planes(),
            items: queries,
            grid: [groups, queries],
            uses: u64::from(16 * self.planes() / self.vectors),
        };
        if loss.family.is_softmax() {
            let (lanes, outputs) = (self.softmax_lanes(), loss.outputs);
            let softmax = Kernel::Softmax {
                loss,
                lanes,
                is_product,
            };
            vec![
                of_rows(softmax, rows.div_ceil(THREADS / lanes)),
                of_rows(Kernel::Totals { outputs }, slots),
            ]
        } else {
            vec![of_rows(Kernel::Residual { loss, is_product }, slots)]
        }
    }

    fn softmax_lanes(&self) -> u32 {
        (self.loss.outputs / 16).next_power_of_two().min(16)
    }

    fn predict(&self, rows: u32) -> Stage {
        let items = self.predicted_planes();
        let (kernel, grid, uses) = match self.predict_tile {
            Some(tile) => (
                Kernel::TiledPredict(tile),
                [tile.across(items), rows.div_ceil(4 * tile.long)],
                items.next_multiple_of(4 * tile.broad).into(),
            ),
            None => (
                Kernel::Predict(self.thin),
                self.thin.grid(items, rows),
                uses_in_pass(items),
            ),
        };
        Stage {
            kernel,
            first_item: 0,
            items,
            grid,
            uses,
        }
    }

    fn gradient(&self, slots: u32) -> Stage {
        let (planes, outputs) = (self.planes(), self.loss.outputs);
        let block = match planes {
            1 => 1,
            2..=4 => 4,
            _ => 8,
        };
        let (kernel, across, uses) = match self.gradient_tile {
            Some(tile) => (
                Kernel::TiledGradient { tile, outputs },
                tile.across(planes) * self.vectors.div_ceil(tile.long),
                planes.next_multiple_of(4 * tile.broad).into(),
            ),
            None => (
                Kernel::Gradient { outputs, block },
                ((self.vectors + 1) * planes.div_ceil(block)).div_ceil(THREADS),
                uses_in_pass(planes),
            ),
        };
        Stage {
            kernel,
            first_item: 0,
            items: self.queries,
            grid: [across, slots],
            uses,
        }
    }
}
