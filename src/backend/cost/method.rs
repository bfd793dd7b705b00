//! Whether Newton steps come cheaper from a Hessian or from conjugate gradients.
//!
//! Costs are in multiplies of a float32 matrix product. They follow from the shape alone, so that a
//! fit takes the same way on every machine.

/// The most parameters of a Hessian, and columns of a Gram matrix: 512 MiB a copy.
pub const LARGEST_MATRIX: usize = 8192;
/// A Hessian from this many rows a column is within about 10% in every direction, so each full
/// pass gains more than a digit.
pub const ROWS_PER_COLUMN: usize = 512;
/// A Gram matrix from this many costs conjugate gradients few more products than the true one.
pub const PRECONDITIONING_ROWS_PER_COLUMN: usize = 24;
/// Up to these parameters, or this cost, a Hessian's sureness is worth more than any saving.
const ALWAYS_DIRECT: (usize, f64) = (512, 2e9);
/// What it costs to bring a value from memory, and to centre and scale it.
const READ: f64 = 14.0;

/// What it costs to fetch a sparse entry's parameter and to add to its sum, for each output.
const SCATTER: f64 = 30.0;
/// A sparse row's response costs as much as this many entries, and so do a parameter's vectors.
const OVERHEAD_ENTRIES: f64 = 6.0;
/// A working set's Hessian is always held up to this size.
const SMALL_BLOCK: f64 = 1024.0;

/// The size of a problem.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub rows: usize,
    pub outputs: usize,
    /// 1 + columns.
    pub width: usize,
    /// Whether the Hessian is the same everywhere.
    pub is_quadratic: bool,
    /// The cells that a row stores on average, if the rows are sparse.
    pub row_entries: Option<f64>,
}

impl Size {
    pub fn parameters(self) -> usize {
        self.outputs * self.width
    }

    /// The evaluations and the products that conjugate gradients usually take. Without a ridge,
    /// bounding the error takes two solves more.
    pub fn conjugate_work(self, has_ridge: bool) -> (f64, f64) {
        let products = if self.outputs == 1 { 80.0 } else { 60.0 };
        (
            if self.is_quadratic { 3.0 } else { 10.0 },
            products * if has_ridge { 1.0 } else { 3.0 },
        )
    }

    pub fn prefers_hessian(self, has_ridge: bool) -> bool {
        let (passes, products) = self.conjugate_work(has_ridge);
        let by_products = passes * self.pass() + products * self.product();
        // The search for redundant columns has already paid for a matrix of this size.
        let is_paid_for = !has_ridge && self.outputs == 1;
        self.parameters() <= ALWAYS_DIRECT.0
            || self.parameters() <= LARGEST_MATRIX
                && (is_paid_for || self.by_hessians() <= by_products.max(ALWAYS_DIRECT.1))
    }

    /// A whole fit by Hessians, in products.
    pub fn hessians_in_products(self) -> f64 {
        self.by_hessians() / self.product()
    }

    /// A preconditioner's Gram matrix and the inverses made of it, in products.
    pub fn preconditioner_in_products(self) -> f64 {
        let rows = self.rows.min(PRECONDITIONING_ROWS_PER_COLUMN * self.width);
        let width = self.width as f64;
        let of_row =
            (self.row_entries).map_or(width * width, |entries| SCATTER * entries * entries);
        (0.5 * rows as f64 * of_row + 5.0 * width.powi(3)) / self.product()
    }

    /// What a Hessian of this many parameters costs with its factor, in passes.
    pub fn hessian_in_passes(self, parameters: usize) -> f64 {
        match self.row_entries {
            Some(_) => 1.0 + self.hessian(self.rows as f64) / self.pass(),
            None => 1.0 + parameters as f64 / 40.0,
        }
    }

    /// The largest working set whose Hessian costs no more than a solve by products would.
    pub fn cheap_block(self) -> usize {
        match self.row_entries {
            Some(_) => (8.0 * self.product()).cbrt().max(SMALL_BLOCK) as usize,
            None => usize::MAX,
        }
    }

    /// Whether factorising the rows' inner products beats iterating, given more columns than rows.
    pub fn affords_inner_products(self) -> bool {
        let by_products = self.conjugate_work(false).1 * self.product();
        self.row_entries.is_none() || (self.rows as f64).powi(3) <= by_products.max(ALWAYS_DIRECT.1)
    }

    fn hessian(self, rows: f64) -> f64 {
        let size = self.parameters() as f64;
        let of_row = self.row_entries.map_or(size * size, |entries| {
            SCATTER * ((entries + OVERHEAD_ENTRIES) * self.outputs as f64).powi(2)
        });
        0.5 * rows * of_row + (0.5 * size + 150.0) * size * size
    }

    fn by_hessians(self) -> f64 {
        let (rows, hessian) = (self.rows as f64, |rows| self.hessian(rows));
        let sampled = (ROWS_PER_COLUMN * self.width) as f64;
        if 3.0 * sampled <= rows {
            1.5 * hessian(sampled) + 7.0 * self.pass()
        } else if self.is_quadratic {
            hessian(rows) + 3.0 * self.pass()
        } else {
            3.0 * hessian(rows) + 15.0 * self.pass()
        }
    }

    fn pass(self) -> f64 {
        (self.scattering()).unwrap_or(self.values() * (READ + 2.0 + 4.0 * self.outputs as f64))
    }

    fn product(self) -> f64 {
        (self.scattering()).unwrap_or(self.values() * (READ + 2.0 * self.outputs as f64))
    }

    fn scattering(self) -> Option<f64> {
        let overheads = OVERHEAD_ENTRIES * (self.rows + self.width) as f64;
        let entries = self.rows as f64 * self.row_entries? + overheads;
        Some(entries * (READ + SCATTER * self.outputs as f64))
    }

    fn values(self) -> f64 {
        self.rows as f64 * self.width as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hessian_is_held_where_rows_are_many_for_the_parameters() {
        let prefers = |rows, outputs, width, has_ridge| {
            let size = Size {
                rows,
                outputs,
                width,
                is_quadratic: false,
                row_entries: None,
            };
            size.prefers_hessian(has_ridge)
        };
        assert!(prefers(4_000_000, 1, 129, true) && prefers(1_000_000, 10, 129, true));
        assert!(prefers(10_000_000, 30, 101, true));
        assert!(!prefers(10_000, 10, 201, true) && !prefers(2000, 1, 1537, true));
        assert!(prefers(5000, 1, 3001, false) && !prefers(50_000, 1, 9001, false));
    }
}
