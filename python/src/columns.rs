//! Passes over a numeric target, in parallel. NumPy would sort it to find two labels.
//!
//! Labels are told apart by their bits, so one code serves every type of one width.

use numpy::prelude::*;
use numpy::{Element, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::labels::{LabelTable, MOST_LABELS};
use crate::runner::run;

/// Fixed, so that sums do not depend on the number of threads.
const BLOCK_ROWS: usize = 1 << 16;

/// Evaluates `$work` with `$values` bound to the slice of `$array`, whichever of the types it has.
macro_rules! with_slice {
    ($array:expr, [$($element:ty),*], |$values:ident| $work:expr) => {
        $(if let Ok(typed) = $array.cast::<PyArray1<$element>>() {
            let borrowed = typed.try_readonly()?;
            let $values = borrowed.as_slice()?;
            $work
        } else)* {
            Err(PyTypeError::new_err("the column's type is not supported"))
        }
    };
}

/// The bits of each label among the rows of nonzero weight, with its total weight. Where there are
/// too many labels to be classes, the list ends soon after that is certain.
#[pyfunction]
pub fn tally(
    py: Python<'_>,
    bits: Bound<'_, PyAny>,
    weights: Option<PyReadonlyArray1<'_, f64>>,
    threads: Option<usize>,
) -> PyResult<Vec<(u64, f64)>> {
    let weights = weights.as_ref().map(|w| w.as_slice()).transpose()?;
    with_slice!(bits, [u64, u32, u16, u8], |bits| {
        if weights.is_some_and(|weights| weights.len() != bits.len()) {
            return Err(PyValueError::new_err("each row needs one weight"));
        }
        match bits.len() <= BLOCK_ROWS {
            true => Ok(tally_block(bits, weights)),
            false => run(py, threads, |_| Ok(tally_blocks(bits, weights))),
        }
    })
}

fn tally_blocks<T: Copy + Into<u64> + Sync>(
    bits: &[T],
    weights: Option<&[f64]>,
) -> Vec<(u64, f64)> {
    let blocks = bits.par_chunks(BLOCK_ROWS).enumerate();
    let tallies: Vec<_> = blocks
        .map(|(index, bits)| tally_block(bits, weights.map(|all| &all[index * BLOCK_ROWS..])))
        .collect();
    LabelTable::of(tallies.into_iter().flatten()).entries()
}

fn tally_block<T: Copy + Into<u64>>(bits: &[T], weights: Option<&[f64]>) -> Vec<(u64, f64)> {
    let labels = bits.iter().map(|&label| label.into());
    let table = match weights {
        None => LabelTable::of(labels.map(|label| (label, 1.0))),
        Some(weights) => {
            let rows = labels.zip(weights.iter().copied());
            LabelTable::of(rows.filter(|&(_, weight)| weight != 0.0))
        }
    };
    table.entries()
}

/// For each row the value that goes with its label's bits, or 0 if there is none.
#[pyfunction]
pub fn recode<'py>(
    py: Python<'py>,
    bits: Bound<'py, PyAny>,
    values: Vec<(u64, f64)>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    if values.len() > MOST_LABELS {
        return Err(PyValueError::new_err("there are too many labels"));
    }
    let table = LabelTable::of(values);
    with_slice!(bits, [u64, u32, u16, u8], |bits| {
        map(py, bits, threads, |label| table.value(label))
    })
}

/// The numbers as float64.
#[pyfunction]
pub fn widen<'py>(
    py: Python<'py>,
    numbers: Bound<'py, PyAny>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    with_slice!(
        numbers,
        [f32, i64, i32, i16, i8, u64, u32, u16, u8],
        |numbers| map(py, numbers, threads, |number| number as f64)
    )
}

fn map<'py, T: Element + Copy>(
    py: Python<'py>,
    column: &[T],
    threads: Option<usize>,
    convert: impl Fn(T) -> f64 + Sync,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    // NumPy asks for huge pages, which saves most of the faults of a first write.
    let array = PyArray1::zeros(py, column.len(), false);
    let mut borrowed = array.try_readwrite()?;
    let results = borrowed.as_slice_mut()?;
    let fill = |(results, block): (&mut [f64], &[T])| {
        for (result, &value) in results.iter_mut().zip(block) {
            *result = convert(value);
        }
    };
    if column.len() <= BLOCK_ROWS {
        fill((results, column));
    } else {
        run(py, threads, |_| {
            let blocks = results.par_chunks_mut(BLOCK_ROWS);
            blocks.zip(column.par_chunks(BLOCK_ROWS)).for_each(fill);
            Ok(())
        })?;
    }
    Ok(array)
}
