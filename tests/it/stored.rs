//! Dense numbers, thinned out and stored by their parts.

use gradfit::internal::data::{Factor, Parts};
use gradfit::{Features, SparseRows};
use ndarray::{Array2, ArrayView1, Axis, s};

/// Keeps about one cell in nine: a number by its own digits, and a NaN by its column.
fn thin(x: &Array2<f32>) -> Array2<f32> {
    Array2::from_shape_fn(x.dim(), |at| {
        let key = if x[at].is_nan() {
            at.1 as u32
        } else {
            x[at].to_bits()
        };
        if key.is_multiple_of(9) { x[at] } else { 0.0 }
    })
}

/// The cells that are not 0, with indices and values of the given types.
pub fn compressed<I, V>(x: &Array2<V>) -> SparseRows<'static>
where
    I: gradfit::SparseIndex + TryFrom<usize, Error: std::fmt::Debug>,
    V: gradfit::SparseValue + PartialEq,
{
    let index = |index: usize| I::try_from(index).unwrap();
    let (mut starts, mut indices, mut values) = (vec![index(0)], Vec::new(), Vec::new());
    for row in x.outer_iter() {
        for (j, &value) in row.indexed_iter().filter(|cell| *cell.1 != V::default()) {
            indices.push(index(j));
            values.push(value);
        }
        starts.push(index(values.len()));
    }
    SparseRows::new(x.ncols(), starts, indices, values).unwrap()
}

pub fn sparse(x: &Array2<f32>) -> Features<'static> {
    compressed::<i32, f32>(&thin(x)).into()
}

pub fn binary(x: &Array2<f32>) -> Features<'static> {
    compressed::<i64, f64>(&thin(x).mapv(|value| f64::from(value != 0.0))).into()
}

/// Of at least 40 columns: a sparse one that is full and near 100, two dense ones, two factors of
/// which one has values, and the rest sparse.
pub fn mixed(x: &Array2<f32>) -> Features<'static> {
    let places = vec![x.ncols() - 1, 1];
    let mut thinned = thin(x).mapv(f64::from);
    thinned.slice_mut(s![.., 1..12]).fill(0.0);
    thinned.column_mut(places[0]).fill(0.0);
    thinned
        .column_mut(0)
        .assign(&x.column(0).mapv(|value| f64::from(value) + 100.0));
    let codes = |column: ArrayView1<'_, f32>, levels: u32| {
        Vec::from_iter(column.iter().map(|value| value.to_bits() % (levels + 1)))
    };
    let values = x.column(11).mapv(f64::from).to_vec();
    let parts = Parts::new(x.nrows(), x.ncols())
        .with_sparse(compressed::<usize, f64>(&thinned))
        .with_dense(x.select(Axis(1), &places), places)
        .with_factor(Factor::new(8..12, codes(x.column(8), 4)).times(values))
        .with_factor(Factor::new(2..8, codes(x.column(2), 6)));
    Features::from_source(parts)
}

/// Every cell.
pub fn expanded(features: &Features<'_>) -> Array2<f64> {
    let cells = (0..features.rows()).flat_map(|row| features.row(row).unwrap());
    Array2::from_shape_vec((features.rows(), features.columns()), cells.collect()).unwrap()
}
