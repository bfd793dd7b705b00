//! Dense linear algebra on small matrices.

use faer::linalg::solvers::{DenseSolveCore, Llt, Solve};
use faer::{Col, Mat, MatRef, Side};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, s};

use super::product::{add_product, contiguous};

fn to_faer(matrix: ArrayView2<'_, f64>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[[i, j]])
}

fn from_faer(matrix: MatRef<'_, f64>) -> Array2<f64> {
    Array2::from_shape_fn(matrix.shape(), |(i, j)| matrix[(i, j)])
}

/// The square upper triangular `R` of `rows = Q R`, padded with zeros if there are few rows.
pub fn triangular_factor(rows: ArrayView2<'_, f64>) -> Array2<f64> {
    let size = rows.ncols();
    // After a column that is dependent within rounding, faer moves the later pivots up a row.
    // Rᵀ R is still right, but the diagonal no longer tells which column that was.
    let padded = Mat::from_fn(rows.nrows().max(size), size, |i, j| {
        rows.get([i, j]).copied().unwrap_or(0.0)
    });
    from_faer(padded.qr().thin_R())
}

/// Solves `r x = b` for an upper triangular `r`.
pub fn back_substitute(r: ArrayView2<'_, f64>, b: ArrayView1<'_, f64>) -> Array1<f64> {
    let mut x = b.to_owned();
    for i in (0..x.len()).rev() {
        let known = r.slice(s![i, i + 1..]).dot(&x.slice(s![i + 1..]));
        x[i] = (x[i] - known) / r[[i, i]];
    }
    x
}

/// The Cholesky factor of a symmetric matrix, taken at unit diagonal.
#[derive(Clone)]
pub struct Cholesky {
    factor: Llt<f64>,
    /// One over the root of the diagonal.
    scale: Array1<f64>,
    /// The estimated condition number at unit diagonal. Infinite if the matrix had to be damped.
    pub condition: f64,
}

impl Cholesky {
    /// Factorises `matrix`. If its condition number is over `singular`, its diagonal is first
    /// raised by at least the share `damping`. `None` if the matrix is not finite.
    pub fn new(matrix: ArrayView2<'_, f64>, singular: f64, damping: f64) -> Option<Self> {
        if !matrix.iter().all(|value| value.is_finite()) {
            return None;
        }
        let inverse_root = |d: f64| if d > 0.0 { d.sqrt().recip() } else { 1.0 };
        let scale = matrix.diag().mapv(inverse_root);
        // Its rows lie together, and serve as its columns.
        let entry = |i, j| matrix[[j, i]] * scale[i] * scale[j];
        let mut unit = Mat::from_fn(scale.len(), scale.len(), entry);
        if let Ok(factor) = unit.llt(Side::Lower) {
            let largest = dominant_eigenvalue(scale.len(), |v| &unit * v);
            let condition = largest * dominant_eigenvalue(scale.len(), |v| factor.solve(v));
            if condition <= singular {
                return Some(Self {
                    factor,
                    scale,
                    condition,
                });
            }
        }
        let factor = (0..20).find_map(|attempt| {
            for i in 0..scale.len() {
                unit[(i, i)] += damping * 10f64.powi(attempt);
            }
            unit.llt(Side::Lower).ok()
        })?;
        Some(Self {
            factor,
            scale,
            condition: f64::INFINITY,
        })
    }

    pub fn solve(&self, b: &Array1<f64>) -> Array1<f64> {
        let scaled = Col::from_fn(b.len(), |i| b[i] * self.scale[i]);
        let x = self.factor.solve(scaled);
        Array1::from_shape_fn(b.len(), |i| x[i] * self.scale[i])
    }

    /// `R⁻¹` times each row, which makes noise of equal size in the matrix's own measure.
    pub fn stretch(&self, rows: &Array2<f64>) -> Array2<f64> {
        let mut columns = to_faer(rows.t());
        (self.factor.L().transpose()).solve_upper_triangular_in_place(&mut columns);
        from_faer(columns.transpose()) * &self.scale
    }

    /// `R⁻ᵀ` times each row, which undoes [`Self::stretch`] once the matrix has multiplied it.
    pub fn shrink(&self, rows: &Array2<f64>) -> Array2<f64> {
        let mut columns = to_faer((rows * &self.scale).t());
        (self.factor.L()).solve_lower_triangular_in_place(&mut columns);
        from_faer(columns.transpose())
    }

    /// The upper triangular `R` with `Rᵀ R` equal to the matrix.
    pub fn upper(&self) -> Array2<f64> {
        from_faer(self.factor.L().transpose()) / &self.scale
    }
}

/// The condition number of a symmetric matrix at unit diagonal: infinite if it is singular.
pub fn condition(matrix: ArrayView2<'_, f64>) -> f64 {
    Cholesky::new(matrix, f64::MAX, 1.0).map_or(f64::INFINITY, |factor| factor.condition)
}

/// The rising eigenvalues of a symmetric matrix, and its eigenvectors as the columns of a row-major
/// array. `None` if the matrix is not finite.
pub fn eigen(
    size: usize,
    entry: impl Fn(usize, usize) -> f64,
) -> Option<(Array1<f64>, Array2<f64>)> {
    let matrix = Some(Mat::from_fn(size, size, entry)).filter(|matrix| matrix.is_all_finite());
    let found = matrix?.self_adjoint_eigen(Side::Lower).ok()?;
    let values = found.S().column_vector().iter().copied().collect();
    Some((values, from_faer(found.U())))
}

/// The falling singular values of a matrix, and its right singular vectors as columns. `None` if it
/// is not finite.
pub fn singular(matrix: ArrayView2<'_, f64>) -> Option<(Array1<f64>, Array2<f64>)> {
    let matrix = Some(to_faer(matrix)).filter(|matrix| matrix.is_all_finite());
    let found = matrix?.thin_svd().ok()?;
    let values = found.S().column_vector().iter().copied().collect();
    Some((values, from_faer(found.V())))
}

/// The inverse of an upper triangular matrix.
pub fn invert_upper(r: ArrayView2<'_, f64>) -> Array2<f64> {
    let mut inverse = Mat::identity(r.nrows(), r.nrows());
    to_faer(r).solve_upper_triangular_in_place(&mut inverse);
    from_faer(inverse.as_ref())
}

/// The inverse of a symmetric matrix, or `None` unless it is positive definite.
pub fn inverse(matrix: &Array2<f64>) -> Option<Array2<f64>> {
    let inverse = contiguous(matrix.view())?
        .transpose()
        .llt(Side::Lower)
        .ok()?
        .inverse();
    (inverse.is_all_finite()).then(|| from_faer(inverse.transpose()))
}

/// `a b`, on this thread.
pub fn product(a: &Array2<f64>, b: &Array2<f64>) -> Array2<f64> {
    let mut out = Array2::zeros((a.nrows(), b.ncols()));
    add_product(out.view_mut(), 1.0, a.view(), b.view());
    out
}

/// A start for power iteration that no regular pattern of columns is orthogonal to.
pub fn irregular_vector(size: usize) -> Array1<f64> {
    Array1::from_shape_fn(size, |i| 0.25 + libm::sin(((i + 1) * (i + 1)) as f64))
}

/// Fixed numbers of mean 0 and variance 1, with no pattern.
pub fn noise(shape: (usize, usize)) -> Array2<f64> {
    let value = |(i, j)| libm::sin(((i * shape.1 + j + 1) as f64).powi(2));
    Array2::from_shape_fn(shape, value) * std::f64::consts::SQRT_2
}

/// A few steps of power iteration: enough for the order of magnitude.
fn dominant_eigenvalue(size: usize, times: impl Fn(&Col<f64>) -> Col<f64>) -> f64 {
    let start = irregular_vector(size);
    let mut vector = Col::from_fn(size, |i| start[i]);
    for _ in 0..if size == 0 { 0 } else { 6 } {
        vector = times(&(&vector / vector.norm_l2()));
    }
    vector.norm_l2()
}
