//! Which kernels make a sum of outer products, and where they leave each entry.

use ndarray::ArrayViewMut2;

use super::job::Sum;
use super::kernel::{Kernel, RowLoss};
use super::shape::{Capacity, Predict};
use super::tiles::{Tiles, triangle, triangle_place};

/// Tensor cores repay another kernel from about this many multiplies, and this many vec4s a row.
const TENSOR_MULTIPLIES: f64 = 1e10;
const TENSOR_VECTORS: u32 = 16;

/// The kernels that make one kind of sum.
#[derive(Clone, Copy)]
pub struct GramShape {
    pub loss: RowLoss,
    pub diagonal: Tiles,
    /// Where there are several panels.
    pub off_diagonal: Option<Tiles>,
    pub predict: Predict,
}

impl GramShape {
    pub fn new(vectors: u32, loss: RowLoss, device: &Capacity) -> Self {
        let diagonal = Tiles::new(vectors, true, device);
        Self {
            loss,
            diagonal,
            off_diagonal: (diagonal.panels > 1).then(|| Tiles::new(vectors, false, device)),
            predict: Predict::new(vectors, loss.outputs, device),
        }
    }

    /// `None` where there are no tensor cores, or this many rows would not repay them.
    pub fn tensor(vectors: u32, loss: RowLoss, rows: usize, device: &Capacity) -> Option<Self> {
        let multiplies = rows as f64 * f64::from(4 * vectors * loss.outputs).powi(2);
        let pays = multiplies >= TENSOR_MULTIPLIES && vectors >= TENSOR_VECTORS;
        let diagonal = Tiles::tensor(vectors, true, device)?;
        (pays || device.always_tensor).then(|| Self {
            diagonal,
            off_diagonal: Tiles::tensor(vectors, false, device).filter(|tiles| tiles.panels > 1),
            ..Self::new(vectors, loss, device)
        })
    }

    pub fn kernels(&self) -> Vec<Kernel> {
        let predict = self.needs_eta().then_some(Kernel::Predict(self.predict));
        let curvature = (!self.finds_own_roots()).then_some(Kernel::Curvature(self.loss));
        let products = self.all_tiles().map(|tiles| self.product(tiles));
        predict
            .into_iter()
            .chain(curvature)
            .chain(products)
            .collect()
    }

    fn all_tiles(&self) -> impl Iterator<Item = Tiles> {
        self.off_diagonal.into_iter().chain([self.diagonal])
    }

    fn product(&self, tiles: Tiles) -> Kernel {
        match tiles.tensor_lanes {
            Some(_) => Kernel::TensorHessian(tiles, self.finds_own_roots().then_some(self.loss)),
            None => Kernel::Hessian(tiles),
        }
    }

    /// Tensor cores keep up with memory, so there a second read of the rows doubles the time.
    pub fn finds_own_roots(&self) -> bool {
        self.diagonal.tensor_lanes.is_some() && self.tiles() == 1 && self.loss.outputs == 1
    }

    pub fn needs_eta(&self) -> bool {
        !self.loss.family.is_quadratic() && !self.finds_own_roots()
    }

    /// The tiles of one pair of outputs.
    pub fn tiles(&self) -> u32 {
        triangle(self.diagonal.panels)
    }

    /// Copies a tile's sums into the lower triangle of its pair's block.
    pub fn unpack(&self, tile: u32, sums: &[Sum], mut block: ArrayViewMut2<'_, f64>) {
        let panels = triangle_place(tile);
        let shape = match self.off_diagonal {
            Some(shape) if panels.0 != panels.1 => shape,
            _ => self.diagonal,
        };
        let (half, blocks, width) = (shape.half as usize, shape.blocks() as usize, block.nrows());
        // The parameter of the first number in a panel's vec4.
        let parameter = |panel: usize, vector: usize| 1 + 4 * (panel * 2 * half + vector);
        let mut put = |i: usize, first: usize, values: &[f64]| {
            for (j, &value) in (first..width).zip(values).filter(|_| i < width) {
                block[[i.max(j), i.min(j)]] = value;
            }
        };
        let (border, planes) = sums[1..].split_at(2 * half);
        if shape.diagonal {
            put(0, 0, &sums[0][..1]);
            put(0, parameter(panels.0, 0), border.as_flattened());
        }
        if shape.tensor_lanes.is_some() {
            for (i, row) in planes.as_flattened().chunks(8 * half).enumerate() {
                let wanted = if shape.diagonal { i + 1 } else { row.len() };
                put(
                    parameter(panels.0, 0) + i,
                    parameter(panels.1, 0),
                    &row[..wanted],
                );
            }
            return;
        }
        for index in 0..blocks {
            let (a, b) = match shape.diagonal {
                true => triangle_place(index as u32),
                false => (index / half, index % half),
            };
            for plane in 0..16 {
                let i = parameter(panels.0, a + plane / 8 * half) + plane % 4;
                let first = parameter(panels.1, b + plane / 4 % 2 * half);
                put(i, first, &planes[plane * blocks + index]);
            }
        }
    }
}
